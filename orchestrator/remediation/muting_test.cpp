// What a maintenance window does to the alerts of a host and of the nodes on it.
#include "orchestrator/remediation/testing.hpp"
#include "platform/testing.hpp"

namespace requal::remediation {
namespace {

using health::Episode;

class Muting : public testing::Test, public World {
 protected:
  Muting() { build(10, 1); }

  void mute(const std::string& host, int minutes) {
    now_ms += kSecondMs;
    tell(HostMuted{host, now_ms + (minutes * kMinuteMs)});
  }
  void wait(int minutes) {
    now_ms += minutes * kMinuteMs;
    tell(Tick{});
  }
  void fault(const std::string& node, const std::string& what) {
    strike(node, what);
    tell(report_of(node));
  }
  // As an agent folds it into the node's one episode.
  void happen(const std::string& node, const std::string& what, bool is_latched = false) {
    std::vector<Episode>& episodes = nodes.at(node).episodes;
    Episode& event = episodes.empty() ? strike(node, what) : episodes.front();
    event.is_condition = false;
    event.is_latched = is_latched;
    event.last_ms = now_ms;
    event.recent.push_back({now_ms, 1});
    event.count = std::ssize(event.recent);
    tell(report_of(node));
  }
  [[nodiscard]] Strings alerts_of(const std::string& name) const {
    const HealthState& health_state =
        name.starts_with('h') ? engine->state().hosts.at(name).chart : record_of(name).chart;
    Strings names;
    std::ranges::transform(health_state.alerts, std::back_inserter(names), &health::Alert::name);
    return names;
  }
  [[nodiscard]] size_t alert_events() const {
    return std::ranges::count_if(events,
                                 [](auto& event) { return event.type.starts_with("alert."); });
  }
};

TEST_F(Muting, ARackOfFaultsRaisesNothingThenOrLaterAndAnotherHostsFaultDoes) {
  for (const std::string number : {"0", "1", "2", "3", "4"}) {
    mute("h" + number, 60);
    fault("n" + number, "xid-79");
  }
  wait(90);
  restart(true);
  mute("h0", 5);  // which takes the place of the first window's record
  wait(10);
  tell(report_of("n0"));
  tell(report_of("n1"));
  EXPECT_EQ(alert_events(), 0);
  EXPECT_THAT(repairs, IsEmpty());
  EXPECT_THAT(engine->state().clusters.at(kCluster).hits, IsEmpty());
  fault("n5", "xid-79");
  EXPECT_EQ(repairs.size(), 1);
}

TEST_F(Muting, AFatalHardwareEventIsOwedAValidationOnceEvenIfItIsReportedLate) {
  for (const char* host : {"h0", "h1", "h2", "h3"}) {
    mute(host, 60);
  }
  const int64_t within_ms = now_ms;
  happen("n0", "xid-79");
  happen("n0", "xid-79");
  strike("n1", "xid-79").recent = {{now_ms, 1}};
  happen("n3", "xid-13");  // an application's
  happen("n4", "xid-79");  // in no window
  wait(90);
  restart(true);
  tell(report_of("n0"));
  tell(report_of("n1"));
  tell(report_of("n1"));
  tell(Signalled{"", "h2", {"alertmanager", "xid-79", kGpu, "", within_ms}});
  const auto owing = [&] {
    Strings names;
    for (const Event& event : events) {
      names.insert(names.end(), event.type == "validation.owed" ? 1 : 0, event.host);
    }
    return names;
  };
  EXPECT_THAT(owing(), ElementsAre("h0", "h1", "h2"));

  mute("h1", 60);
  happen("n1", "xid-79");
  tell(HostVacated{.order = {.host = "h0"}});
  run_tasks();
  tell(report_of("n0"));
  EXPECT_THAT(validations.at(0).faults, ElementsAre("xid-79"));
  EXPECT_THAT(owing(), ElementsAre("h0", "h1", "h2", "h1"));
}

TEST_F(Muting, AnOwedValidationHasThreeTriesAndJoinsOneThatIsQueued) {
  const auto runs_of = [&](const std::string& host) {
    hosts[host] = {.state = "unverified", .verdict = Verdict::inconclusive};
    mute(host, 1);
    tell(Signalled{"", host, {"alertmanager", "xid-79", kGpu, "", now_ms}});
    enqueue({.host = host, .origin = Origin::window});
    for (int minutes = 0; minutes < 10; ++minutes, wait(1)) {
      run_tasks();
    }
    return std::ranges::count_if(validations, [&](const ValidationRequest& order) {
      return order.host == host && order.faults == Strings{"xid-79"};
    });
  };
  EXPECT_EQ(runs_of("idle"), 3);
  enqueue({.host = "queued", .origin = Origin::ticket});
  EXPECT_EQ(runs_of("queued"), 3);
  EXPECT_THAT(stored.hosts.at("queued").muted_faults, IsEmpty());
}

TEST_F(Muting, AnEventCountsByWhenItHappenedAndNotByWhenItIsReported) {
  strike("n0", "xid-79");
  mute("h0", 60);
  mute("h1", 60);
  strike("n1", "xid-79");
  tell(report_of("n0"));
  EXPECT_THAT(alerts_of("n0"), ElementsAre("xid-79"));
  const int64_t within_ms = now_ms;
  wait(600);
  tell(report_of("n1"));
  tell(Signalled{kCluster, "n1", {"alertmanager", "xid-119", kGpu, "", within_ms}});
  EXPECT_THAT(alerts_of("n1"), IsEmpty());
  happen("n1", "xid-79");
  happen("n1", "xid-79");
  EXPECT_THAT(alerts_of("n1"), ElementsAre("xid-79"));
}

TEST_F(Muting, AnAlertThatStoodBeforeStaysAlsoIfItsAgentLosesItsLedger) {
  happen("n0", "xid-79");
  fault("n1", "rail-down");
  mute("h0", 60);
  mute("h1", 60);
  happen("n0", "xid-79");
  nodes.at("n0").episodes.clear();
  fault("n0", "xid-79");
  wait(10);
  tell(report_of("n1"));
  EXPECT_THAT(alerts_of("n0"), ElementsAre("xid-79"));
  EXPECT_THAT(alerts_of("n1"), ElementsAre("rail-down"));
  EXPECT_TRUE(repairs.at(1).is_open());
}

TEST_F(Muting, AConditionThatOutlastsTheWindowIsRaisedAtItsEnd) {
  for (const std::string number : {"0", "1", "2"}) {
    mute("h" + number, 60);
    fault("n" + number, "rail-down");
  }
  tell(Signalled{"", "h0", {"probe", "host-unreachable"}});
  wait(59);
  nodes.at("n1").episodes.clear();
  tell(report_of("n0"));
  tell(report_of("n1"));
  EXPECT_EQ(alert_events(), 0);
  wait(2);
  EXPECT_THAT(alerts_of("h0"), ElementsAre("host-unreachable"));
  EXPECT_THAT(alerts_of("n0"), ElementsAre("rail-down", "host-unreachable"));
  EXPECT_THAT(alerts_of("n1"), IsEmpty());
  EXPECT_THAT(alerts_of("n2"), IsEmpty()) << "its agent has not seen that for an hour";
  tell(report_of("n2"));
  EXPECT_THAT(alerts_of("n2"), ElementsAre("rail-down"));
}

TEST_F(Muting, AHostsOwnReportsAreMutedForItsGuestAndOnBareMetalUntilItIsEnded) {
  tell(NodePlaced{kCluster, "h9", "admin", "h9"});
  for (const char* host : {"h0", "h9"}) {
    mute(host, 60);
    const Episode event{
        .number = 1, .fault = "drive-failed", .first_ms = now_ms, .last_ms = now_ms};
    Episode condition = event;
    condition.number = 2;
    condition.fault = "fan-failed";
    condition.device = "fan 1";
    condition.is_condition = true;
    tell(Reported{"", {.name = host, .sent_ms = now_ms, .episodes = {event, condition}}});
  }
  EXPECT_EQ(alert_events(), 0);
  wait(1);
  tell(HostMuted{"h0", 0});
  tell(HostMuted{"h9", 0});
  EXPECT_THAT(alerts_of("h0"), ElementsAre("fan-failed"));
  EXPECT_THAT(alerts_of("n0"), ElementsAre("fan-failed"));
  EXPECT_EQ(record_of("h9").chart.alerts.size(), 1);
}

TEST_F(Muting, WhatHappenedInTheWindowAddsNothingToACount) {
  happen("n0", "rail-flapping");
  mute("h0", 5);
  mute("h1", 5);
  for (int count = 1; count <= 3; ++count) {
    wait(1);
    happen("n0", "rail-flapping");
    happen("n1", "hung-task", count == 3);
  }
  wait(3);
  happen("n0", "rail-flapping");
  happen("n1", "hung-task", true);
  EXPECT_THAT(repairs, IsEmpty());
  happen("n0", "rail-flapping");
  EXPECT_THAT(alerts_of("n0"), ElementsAre("rail-flapping"));
}

TEST_F(Muting, WarningsInTheWindowRaiseNoSuspicion) {
  happen("n0", "xid-13");
  mute("h0", 120);
  mute("h1", 120);
  for (int count = 0; count < 4; ++count) {
    wait(20);
    for (const char* node : {"n0", "n1", "n2"}) {
      happen(node, "xid-13");
    }
  }
  EXPECT_EQ(record_of("n0").warnings.size(), 1);
  EXPECT_EQ(record_of("n1").warnings.size(), 0);
  EXPECT_EQ(record_of("n2").warnings.size(), 4);
}

TEST_F(Muting, ALeakAndAFaultOfMemoryAreNeverMuted) {
  mute("h0", 60);
  mute("h1", 60);
  fault("n0", "coolant-leak");
  fault("n1", "xid-64");
  EXPECT_THAT(alerts_of("n0"), ElementsAre("coolant-leak"));
  EXPECT_THAT(alerts_of("n1"), ElementsAre("xid-64"));
  EXPECT_EQ(repairs.size(), 2);
}

}  // namespace
}  // namespace requal::remediation
