// Saved output and cabling plans, as they come from sites.
#include "health/fabric/saved_output.hpp"
#include "orchestrator/fleet/fabric/ibsim_testing.hpp"

namespace requal::fabric {
namespace {

// In the format of ibnetdiscover on NDR hardware, whose descriptions hold what a shell would take.
constexpr const char* kTopology = R"txt(#
# Topology file: generated on Mon Jan  4 10:00:00 2027
#
vendid=0x2c9
devid=0xd2f2
switchguid=0xfc6a1c0300aa0001(fc6a1c0300aa0001)
Switch	65 "S-fc6a1c0300aa0001"		# "MF0;leaf1:MQM9700/U1" enhanced port 0 lid 2 lmc 0
[1]	"H-a088c20300bb0010"[1](a088c20300bb0010) 		# "gpu1 mlx5_0" lid 5 4xNDR
[2]	"H-a088c20300bb0020"[1](a088c20300bb0020) 		# "gpu2 mlx5_0" lid 6 4xNDR
[3]	"H-a088c20300bb0030"[1](a088c20300bb0030) 		# "<b>"x" $(id)" lid 7 2xNDR

devid=0x1021
Ca	1 "H-a088c20300bb0010"		# "gpu1 mlx5_0"
[1](a088c20300bb0010) 	"S-fc6a1c0300aa0001"[1]		# lid 5 lmc 0 "MF0;leaf1:MQM9700/U1" lid 2 4xNDR

devid=0x1021
Ca	1 "H-a088c20300bb0020"		# "gpu2 mlx5_0"
[1](a088c20300bb0020) 	"S-fc6a1c0300aa0001"[2]		# lid 6 lmc 0 "MF0;leaf1:MQM9700/U1" lid 2 4xNDR

devid=0x1021
Ca	1 "H-a088c20300bb0030"		# "<b>"x" $(id)"
[1](a088c20300bb0030) 	"S-fc6a1c0300aa0001"[3]		# lid 7 lmc 0 "MF0;leaf1:MQM9700/U1" lid 2 2xNDR
)txt";

using SavedScan = ProgramTest;

TEST_F(SavedScan, ReadsTheSameAsWindowsSavesItAndADryRunKeepsNothing) {
  write("net.txt", "\xef\xbb\xbf" + replace_all(kTopology, "\n", "\r\n"));
  const Answer answer = call({"fabric", "scan", "net.txt", "--dry-run"});
  EXPECT_EQ(answer.status, 1);
  EXPECT_THAT(named(answer),
              ElementsAre("link-narrow: <b>\"x\" $(id) port 1 | MF0;leaf1:MQM9700/U1 port 3"));
  EXPECT_THAT(answer.dump(), HasSubstr("2x NDR, and links like it at 4x NDR"));
  EXPECT_THAT(call({"fabric", "show"}).list("networks"), IsEmpty());
}

TEST_F(SavedScan, APlanMayNameASwitchAndARailAsPeopleDo) {
  write("net.txt", replace_all(kTopology, "2xNDR", "4xNDR"));
  write("plan.csv",
        "Host;Rail;Switch;Switch Port\nGPU1;mlx5_0;leaf1;1\ngpu2;mlx5_0;leaf1;9\n"
        "gpu4;mlx5_0;leaf1;4\n");
  ok({"fabric", "plan", "plan.csv"});
  EXPECT_THAT(named(call({"fabric", "scan", "net.txt"})),
              ElementsAre("link-missing: gpu4 port mlx5_0 | MF0;leaf1:MQM9700/U1 port 4",
                          "miscabled: gpu2 mlx5_0 port 1 | MF0;leaf1:MQM9700/U1 port 2"));
  write("plan.csv", "from,from_port,to,to_port\na,1,leaf1,1\nb,1,leaf1,1\n");
  EXPECT_THAT(refused({"fabric", "plan", "plan.csv"}),
              AllOf(HasSubstr("plan.csv:3"), HasSubstr("another cable on line 2")));
}

TEST(SavedOutput, ThatIsCutOffOrOfAnotherToolIsRefusedAndNotTakenForLostLinks) {
  const auto refusal_of = [](const std::string& text) {
    return refusal([&] { parse_saved_outputs({{"net.txt", text}}); });
  };
  const std::string whole = kTopology;
  EXPECT_THAT(refusal_of(whole.substr(0, whole.rfind("devid"))), HasSubstr("cut off"));
  EXPECT_THAT(refusal_of(whole.substr(0, whole.find("00bb0020"))), HasSubstr("net.txt:9"));
  EXPECT_THAT(refusal_of("Errors for 0x1 \"leaf1\"\n"), HasSubstr("ends with a summary"));
  EXPECT_THAT(refusal_of("CA 'mlx5_0'\n"), HasSubstr("net.txt holds no output"));
}

// A host on a leaf, and above that a spine with its SHARP node.
Map with_spine(uint64_t spine, int64_t read_ms) {
  Map map{
      .read_ms = read_ms,
      .has_counters = true,
      .nodes = {{1, "gpu1 mlx5_0"}, {2, "leaf", true}, {spine, "spine", true}, {spine + 1, "AN"}},
      .links = {{{1, 1}, {2, 1}}, {{2, 2}, {spine, 1}}, {{spine + 1, 1}, {spine, 65}}}};
  normalise(map);
  return map;
}

TEST(Inspection, ForgetsASwitchThatWasReplaced) {
  const Survey after = inspect(with_spine(20, 2000), inspect(with_spine(10, 1000), {}, {}), {});
  EXPECT_THAT(after.findings, IsEmpty());
  EXPECT_EQ(after.map.links.size(), 3);
}

TEST(Inspection, ComparesNoBasicCounterWithAnExtendedOne) {
  Map first = with_spine(10, 1000);
  first.readings = {{{2, 2}, {70'000}, true}};
  Map second = with_spine(10, 2000);
  second.readings = {{{2, 2}, {65'535}}};
  EXPECT_THAT(inspect(second, inspect(first, {}, {}), {}).findings, IsEmpty());
}

TEST(SavedOutput, WithQueriesThatFailedLeavesTheScanIncomplete) {
  const Map map = parse_saved_outputs(
      {{"net.txt", kTopology},
       {"errors.txt", "ibwarn: [7] _do_madrpc: recv failed: Connection timed out\n## Summary: 4"}});
  EXPECT_THAT(inspect(map, {}, {}).unread, ElementsAre(HasSubstr("errors.txt:1")));
}

}  // namespace
}  // namespace requal::fabric
