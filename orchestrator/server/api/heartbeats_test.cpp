// Reports with no news, from the gate to the store.
#include "orchestrator/remediation/stored_state.hpp"
#include "orchestrator/server/api/gate.hpp"
#include "orchestrator/store/testing.hpp"

namespace requal::api {
namespace {

constexpr const char* kOwnersSecret = "the owner's";

class Heartbeats : public OnEachDatabase {
 protected:
  struct Server {
    Server(const Site& site, const server::Settings& settings)
        : core(site, health::FaultCatalog()), gate(core, settings, kOwnersSecret) {}

    HttpResponse post(const std::string& bearer, const std::string& target, const std::string& body,
                      const std::string& method = "POST") {
      return gate.answer({method, target, {{"authorization", "Bearer " + bearer}}, body});
    }

    server::Core core;
    Gate gate;
  };

  Heartbeats() {
    settings.clusters["a"] = {};
    settings.requests_a_second = 10'000;
    own = start();
    own->core.tell(remediation::Configured{"a"});
    const HttpResponse made = own->post(kOwnersSecret, "/v1/tokens",
                                        R"({"name":"n","role":"agent","cluster":"a","node":"n"})");
    secret = as_text(member(parse_json(made.body), "secret"));
    report.episodes = {{.number = 1, .fault = "xid-79", .count = 1},
                       {.number = 2, .fault = "rail-down", .is_condition = true, .count = 1}};
    EXPECT_EQ(send(*own), 204);
  }

  std::unique_ptr<Server> start() {
    return std::make_unique<Server>(Site{.state_dir = path(), .actor = "test"}, settings);
  }
  int send(Server& to) { return to.post(secret, health::kReportRoute, encode(report)).status; }
  remediation::Node stored() {
    Transaction transaction = store.read();
    return remediation::load_state(transaction).nodes.at("a/n");
  }
  // Returns the time that the stored report now has.
  int64_t restart_after(int64_t pause_ms) {
    own.reset();
    Transaction transaction = store.write();
    remediation::State state = remediation::load_state(transaction);
    const int64_t sent_ms = state.nodes.at("a/n").chart.report.sent_ms -= pause_ms;
    save_changes(transaction, state, {.nodes = {"a/n"}});
    transaction.commit();
    own = start();
    return sent_ms;
  }
  static bool is_silent_to(Server& server) {
    bool is_silent = false;
    server.core.read_engine([&](const remediation::Engine& engine) {
      is_silent = !engine
                       .health_of(engine.state().nodes.at("a/n"),
                                  unix_now_ms() + kMinuteMs + (15 * kSecondMs))
                       .blind_spots.empty();
    });
    return is_silent;
  }

  server::Settings settings;
  std::unique_ptr<Server> own;
  std::string secret;
  health::AgentReport report{.side = health::Side::guest, .boot_id = "first"};
};
TEST_ON_EACH_DATABASE(Heartbeats);

TEST_P(Heartbeats, OneIsTakenWhileAnotherWritesAndThenEveryServerKnowsOfIt) {
  const int64_t before_ms = restart_after(50 * kSecondMs);
  const std::unique_ptr<Server> other = start();
  ++report.episodes[1].count;
  {
    const Transaction writers = store.write();
    EXPECT_EQ(send(*own), 204);
  }
  EXPECT_EQ(stored().chart.report.sent_ms, before_ms);
  EXPECT_TRUE(is_silent_to(*other));
  own->core.store_heartbeats();
  EXPECT_GE(stored().chart.report.sent_ms, before_ms + (50 * kSecondMs));
  EXPECT_FALSE(is_silent_to(own->core.is_shared() ? *other : *start()));
}

TEST_P(Heartbeats, SilenceOutlastsARestartAndEndsAtOnceWithTheNextReport) {
  restart_after(10 * kMinuteMs);
  EXPECT_TRUE(is_silent_to(*own));
  EXPECT_EQ(send(*own), 204);
  EXPECT_FALSE(is_silent_to(*start()));
}

TEST_P(Heartbeats, NewsOfAnyKindIsStoredBeforeItIsAnswered) {
  const std::vector<std::function<void()>> kinds{
      [&] { ++report.episodes[0].count; },
      [&] { report.episodes[1].last_ms += kHourMs; },
      [&] { report.episodes.push_back({.number = 3, .fault = "xid-13", .count = 1}); },
      [&] { report.episodes[2].is_dismissed = true; },
      [&] { report.versions.push_back({"kernel", "", "6.1"}); },
      [&] { report.blind_spots.push_back({"gpus", "", "no driver"}); },
      [&] { report.boot_id = "second"; },
      [&] { report.episodes[1].ended_ms = 1; }};
  for (const auto& news : kinds) {
    news();
    report.uptime_ms += kSecondMs;
    EXPECT_EQ(send(*own), 204);
    EXPECT_EQ(stored().chart.report.uptime_ms, report.uptime_ms);
  }
}

TEST_P(Heartbeats, OneThatWaitsToBeStoredUndoesNoLaterNews) {
  restart_after(30 * kSecondMs);
  EXPECT_EQ(send(*own), 204);
  report.versions = {{"kernel", "", "6.1"}};
  EXPECT_EQ(send(*own), 204);
  own->core.store_heartbeats();
  EXPECT_EQ(stored().chart.report.versions, report.versions);
}

TEST_P(Heartbeats, ARevokedTokenIsRefusedAtOnceByEveryServer) {
  const std::unique_ptr<Server> other = start();
  EXPECT_EQ(send(*own), 204);
  EXPECT_EQ(send(*other), 204);
  ASSERT_TRUE(own->post(kOwnersSecret, "/v1/tokens/n", "", "DELETE").is_success());
  EXPECT_EQ(send(*own), 401);
  if (!other->core.is_shared()) {
    other->core.catch_up();  // SQLite has one server, and this is what it sees of any other writer
  }
  EXPECT_EQ(send(*other), 401);
}

}  // namespace
}  // namespace requal::api
