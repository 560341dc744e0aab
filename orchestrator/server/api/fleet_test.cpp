#include "orchestrator/server/api/testing.hpp"
#include "orchestrator/store/campaign_records.hpp"
#include "orchestrator/store/figure_records.hpp"
#include "orchestrator/store/fleet_records.hpp"
#include "orchestrator/store/part_records.hpp"

namespace requal {
namespace {

using testing::IsEmpty;

constexpr const char* kGpuAt = "0000:3b:00.0";  // where report() has its fault

class FleetApi : public ServerTest {
 protected:
  void change(const std::function<void(Transaction&)>& work) const {
    Store opened = store();
    Transaction transaction = opened.write();
    work(transaction);
    transaction.commit();
  }
  void start(const std::vector<Host>& hosts) {
    change([&](Transaction& it) {
      for (const Host& host : hosts) {
        it.save_host(host);
      }
    });
    script("provider", "exit 2");
    serve("clusters: {a: {command: {command: ./provider}}}\nrequests_a_second: 100000");
  }
  void place(const std::string& node, const std::string& host) const {
    ASSERT_LT(send(admin, "PUT", "/v1/clusters/a/nodes/" + node + "/placement",
                   encode(api::Placement{host}))
                  .status,
              300);
  }
  void strike(const api::TokenRequest& agent, const std::string& fault) const {
    ASSERT_EQ(send(token_for(agent), "POST", health::kReportRoute, report(fault)).status, 204);
  }
  // Of each item of a list, the values at some JSON pointers. It follows `next` to the end.
  [[nodiscard]] Strings rows(const std::string& target, const char* list,
                             const Strings& pointers) const {
    Strings found;
    for (std::string after;;) {
      const json::value page =
          parse_json(get(after.empty() ? target : join({target, after}, "&after=")));
      for (const json::value& item : as_array(member(page, list))) {
        Strings cells;
        for (const std::string& pointer : pointers) {
          cells.push_back(replace_all(dump_json(item.at_pointer(pointer)), "\"", ""));
        }
        found.push_back(join(cells, " "));
      }
      if (after = text_member(page, "next"); after.empty()) {
        return found;
      }
    }
  }
};

TEST_F(FleetApi, HostsArePagedAndFoundByNodeOrSerial) {
  start({{.name = "1.b", .rack = "2."},
         {.name = "z", .state = HostState::allocated},
         {.name = "c", .pool = "other"}});
  place("vm-7", "z");
  strike({"agent", "agent", "a", "vm-7"}, "xid-79");
  change([](Transaction& it) {
    PartBook(it).save({.serial = "SN9", .kind = "psu", .state = PartState::installed, .host = "c"});
  });
  const auto found = [&](const std::string& query) {
    return rows("/v1/fleet/hosts?" + query, "hosts", {"/name", "/alerts", "/found_by"});
  };
  EXPECT_THAT(found("limit=1"), ElementsAre("z 1 ", "1.b 0 ", "c 0 "));
  EXPECT_THAT(found("search=VM-"), ElementsAre("z 1 node vm-7"));
  EXPECT_THAT(found("search=sn9%20"), ElementsAre("c 0 psu SN9"));
  EXPECT_THAT(found("search=sn9&state=allocated"), IsEmpty());
  EXPECT_THAT(get("/v1/fleet"), HasSubstr(R"({"pool":"other","state":"unverified","hosts":1})"));
  EXPECT_THAT(get("/v1/fleet/hosts?state=alocated"), HasSubstr("did you mean 'allocated'"));
  for (const std::string after : {"x", "9.9.ab", "1", "-1.0.a", "1.9223372036854775807.ab"}) {
    EXPECT_THAT(get("/v1/fleet/hosts?after=" + after), HasSubstr("the 'next' of a page")) << after;
  }
}

TEST_F(FleetApi, WhatNeedsAPersonComesByUrgencyWithTotals) {
  start({{.name = "stuck"}, {.name = "seen"}, {.name = "withheld"}});
  const auto needs = [&] {
    return rows("/v1/fleet/needs", "needs",
                {"/kind", "/total", "/matters/0/subject", "/matters/0/id"});
  };
  EXPECT_THAT(needs(), IsEmpty());
  strike({"n0", "agent", "a", "n0"}, "xid-119");
  ASSERT_EQ(send(admin, "POST", "/v1/repairs/1/approve").status, 200);
  ASSERT_TRUE(shows("/v1/repairs/1", R"("phase":"failed")"));
  EXPECT_THAT(needs(), ElementsAre("approval 1 a/n0 2", "failed_repair 1 a/n0 1"));
  for (const char* node : {"n1", "n2", "n3", "n4"}) {
    strike({node, "agent", "a", node}, "xid-79");
  }
  change([](Transaction& it) {
    for (const std::string host : {"q1", "q2", "q3", "q4"}) {
      it.save_host({.name = host, .state = HostState::quarantined});
      it.save_ticket({.host = host, .course = {.respond_by_ms = host == "q2" ? 1 : 0}});
    }
    it.save_ticket({.host = "seen", .course = {.respond_by_ms = 1, .responded_ms = 2}});
    it.save_ticket({.host = "withheld", .course = {.withheld_until_ms = unix_now_ms() + kWeekMs}});
    it.save_run({.id = "r", .journal = {.step = Step::held, .hosts = {{.name = "stuck"}}}});
    it.grant_lease({"stuck", "r", 0, this_process(), unix_now_ms() + kWeekMs});
    it.place_hold("stuck", {"run r", "its VM stays"});
    CampaignBook(it).save(Campaign{.series = "nightly", .state = CampaignState::paused});
  });
  EXPECT_THAT(needs(), ElementsAre("open_breaker 1 a 0", "approval 5 a/n0 2",
                                   "failed_repair 1 a/n0 1", "stuck_host 1 stuck 0",
                                   "overdue_ticket 1 q2 2", "unacknowledged_ticket 3 q1 1",
                                   "paused_campaign 1 nightly 1", "quarantined_host 4 q1 1"));
  EXPECT_EQ(parse_json(get("/v1/fleet/needs")).at_pointer("/needs/1/matters").as_array().size(), 3);
  EXPECT_THAT(get("/v1/hosts/STUCK"),
              AllOf(HasSubstr(R"("run":{"id":"r")"), HasSubstr("its VM stays"),
                    HasSubstr(R"("required_plan":"revalidate")")));
}

TEST_F(FleetApi, APartShowsWhereItIsAndWhatIsHeldAgainstIt) {
  start({{.name = "h",
          .state = HostState::allocated,
          .last_seen = {
              {.kind = PartKind::gpu, .name = "gpu0", .position = kGpuAt},
              {.kind = PartKind::gpu, .name = "gpu1", .position = "g1"},
              {.kind = PartKind::hca, .name = "mlx5_0", .serial = "H", .position = "h0"},
              {.kind = PartKind::drive, .name = "nvme0", .serial = "NEW", .position = "d0"}}}});
  change([](Transaction& it) {
    FleetBook(it).add_wiring("h", {{kGpuAt, {1, {"port"}}}});
    PartBook(it).save({.serial = "G1",
                       .kind = "gpu",
                       .state = PartState::missing,
                       .host = "h",
                       .position = "g1"});
    FigureRecords(it).save_history(
        {.name = "H", .host = "h", .part = "mlx5_0", .flags = {{.summary = "slow"}}});
    it.save_ticket(
        {.host = "h",
         .faults = {
             {{.part = "nvme0", .kind = PartKind::drive, .serial = "OLD", .position = "d0"}}}});
  });
  const auto parts = [&] {
    return rows("/v1/hosts/h/parts", "parts", {"/name", "/serial", "/condition", "/place"});
  };
  place("vm", "h");
  strike({"guest", "agent", "a", "vm"}, "xid-79");
  EXPECT_THAT(parts(),
              ElementsAre("gpu0  no_fault {numa_node:1,bridges:[port]}", "gpu1 G1 missing null",
                          "mlx5_0 H slow null", "nvme0 NEW no_fault null", "nvme0 OLD faulty null"))
      << "a guest's address is not the host's";
  health::AgentReport own = decode<health::AgentReport>(report("xid-79"));
  own.side = health::Side::host;
  send(token_for({.name = "own", .role = "agent", .host = "h"}), "POST", health::kReportRoute,
       encode(own));
  EXPECT_THAT(parts().at(0), HasSubstr("alerting"));
  EXPECT_EQ(send(admin, "GET", "/v1/hosts/none/parts").status, 404);
}

TEST_F(FleetApi, ATimelineAndRunsComeNewestFirstInPagesOfAnySize) {
  start({{.name = "h", .state = HostState::allocated}});
  change([](Transaction& it) {
    for (const std::string id : {"r1", "r2"}) {
      it.save_run({id, "quick", {Step::finished, {{.name = "h"}}}, "", Verdict::fail, 5, 6});
    }
    it.audit("h", "run started", "run r1: plan quick", {.run = "r1"});
    it.audit("h", "run booting", "run r1: record_host done", {.run = "r1"});
    it.audit("h", "ticket opened", "ticket 4: a drive", {.ticket = 4});
    it.audit("h", "hold placed", "run away: a person's words");
  });
  place("vm", "h");
  strike({"guest", "agent", "a", "vm"}, "xid-119");
  const Strings columns{"/kind", "/what", "/run", "/repair", "/ticket"};
  const Strings whole = rows("/v1/hosts/h/timeline?limit=100", "moments", columns);
  EXPECT_THAT(whole, testing::IsSupersetOf(
                         {"repair repair recommended  1 null", "alert alert raised  null null"}));
  ASSERT_GT(whole.size(), 5);
  EXPECT_THAT(Strings(whole.end() - 3, whole.end()),
              ElementsAre("host hold placed  null null", "ticket ticket opened  null 4",
                          "run run started r1 null null"));
  EXPECT_THAT(rows("/v1/hosts/h/timeline?limit=1", "moments", columns),
              testing::IsSupersetOf(whole));
  EXPECT_THAT(
      rows("/v1/hosts/h/runs?limit=1", "runs", {"/id", "/plan", "/verdict", "/step", "/ended_ms"}),
      ElementsAre("r2 quick fail finished 6", "r1 quick fail finished 6"));
}

}  // namespace
}  // namespace requal
