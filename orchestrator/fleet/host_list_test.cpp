#include "orchestrator/fleet/host_list.hpp"

#include "platform/testing.hpp"

namespace requal {
namespace {

TEST(HostList, ExpandsAsSlurmDoes) {
  EXPECT_THAT(expand_host_list("gpu[009-010,7], r[1-2]-n[1-2],GPU7,"),
              ElementsAre("gpu009", "gpu010", "gpu7", "r1-n1", "r1-n2", "r2-n1", "r2-n2"));
  EXPECT_EQ(expand_host_list("n[1-200000]").size(), 200'000);
}

TEST(HostList, FollowsANewNameAndStaysShort) {
  EXPECT_EQ(replace_in_host_list("gpu[001-128], r1", "GPU064", "new"),
            "gpu[001-063],new,gpu[065-128],r1");
  EXPECT_EQ(replace_in_host_list("n[8-12]", "n12", ""), "n[8-11]");
  EXPECT_EQ(replace_in_host_list("7,8,x", "x", ""), "[7-8]");
  EXPECT_EQ(replace_in_host_list("n[1-2], m", "n3", "x"), "n[1-2], m");
}

TEST(HostList, NamesWhatIsWrong) {
  for (const auto& [list, cause] : {std::pair{"g[1-", "pair up"},
                                    {"g1]", "pair up"},
                                    {"g[]", "empty"},
                                    {"g[3-1]", "backwards"},
                                    {"g[a-c]", "no number"},
                                    {"g[0-4000000000]", "over 200000"},
                                    {"a[1-999]b[1-999]", "over 200000"}}) {
    EXPECT_THAT(refusal([text = list] { expand_host_list(text); }), HasSubstr(cause));
  }
}

}  // namespace
}  // namespace requal
