#include <sys/resource.h>
#include <sys/socket.h>

#include "orchestrator/server/api/testing.hpp"
#include "orchestrator/server/write_health.hpp"
#include "orchestrator/store/location.hpp"

namespace requal {
namespace {

TEST(WriteHealth, NamesAFullDiskAndAFailureUntilAWriteSucceeds) {
  const Scratch state;
  EXPECT_THAT(server::WriteHealth(Seconds(10), SIZE_MAX).why_not_ready(state.path()),
              HasSubstr("the disk of the state folder"));
  server::WriteHealth health(Seconds(10), 0);
  health.note_failure();
  EXPECT_THAT(health.why_not_ready(state.path()), HasSubstr("writes to the store fail"));
  health.note_success();
  EXPECT_EQ(health.why_not_ready(state.path()), "");
  EXPECT_EQ(health.failures(), 1);
}

using Readiness = ServerTest;

TEST_F(Readiness, IsLostWhileAnIdleServersStoreIsLockedAndHealthStays) {
  serve("");
  EXPECT_EQ(send("", "GET", "/readyz").status, 200);
  const auto other = sql::open_database(site.state_dir);
  other->begin(true);
  ASSERT_TRUE(shows("/readyz", "a write to the store has not ended"));
  EXPECT_EQ(send("", "GET", "/readyz").status, 503);
  EXPECT_EQ(send("", "GET", "/healthz").status, 200);
  EXPECT_THAT(get("/metrics"),
              AllOf(HasSubstr("\nrequal_server_ready 0"), HasSubstr("_failed_writes_total")));
  other->roll_back();
  EXPECT_TRUE(shows("/readyz", "ok\n"));
}

TEST_F(Readiness, AWriteThatTheDiskRefusesIsCounted) {
  std::signal(SIGXFSZ, SIG_IGN);  // which the server inherits, so that its writes fail instead
  serve("");
  const rlimit full{1, RLIM_INFINITY};
  ASSERT_TRUE(server && prlimit(server->pid(), RLIMIT_FSIZE, &full, nullptr) == 0);
  EXPECT_EQ(send(admin, "POST", "/v1/tokens", R"({"name":"t","role":"viewer"})").status, 503);
  EXPECT_THAT(get("/metrics"), testing::ContainsRegex("\nrequal_server_failed_writes_total [1-9]"));
  EXPECT_EQ(send("", "GET", "/readyz").status, 503);
}

TEST_F(Readiness, MoreIdleConnectionsThanTheLimitLockNobodyOut) {
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = std::max(files.rlim_cur, std::min<rlim_t>(files.rlim_max, 4096));
  ASSERT_EQ(setrlimit(RLIMIT_NOFILE, &files), 0);
  serve("");
  std::vector<UniqueFd> idle(1100);
  std::ranges::generate(idle, [&] { return connect_tcp(at, Deadline(Seconds(60))); });
  EXPECT_EQ(send(admin, "GET", "/v1/whoami").status, 200);
  const auto is_closed = [](const UniqueFd& each) {
    char byte = 0;
    return recv(each.get(), &byte, 1, MSG_DONTWAIT) >= 0;
  };
  EXPECT_TRUE(is_closed(idle.front()));
  EXPECT_FALSE(is_closed(idle.at(500))) << "room was made, and no timeout was waited for";
}

TEST_F(Readiness, AStoreCommandActsOnlyOnTheFolderOfTheServerThatIsNamed) {
  serve("");
  ok({"--server", url(), "store", "show"});
  const std::string other = "http://" + describe(Endpoint{"127.0.0.1", free_port()});
  const auto refused = call({"--server", other, "store", "backup", *this / "backup"});
  EXPECT_EQ(refused.status, 2);
  EXPECT_FALSE(fs::exists(*this / "backup"));
}

}  // namespace
}  // namespace requal
