// One host as a person looks at it: how it stands, its parts, and its past.
#include <algorithm>

#include "harness/plan.hpp"
#include "orchestrator/server/api/fleet_routes.hpp"
#include "orchestrator/server/api/host_info.hpp"
#include "orchestrator/server/api/host_parts.hpp"
#include "orchestrator/store/document_records.hpp"

namespace requal::api {
namespace {

struct HostStanding : HostInfo {
  std::string reason;  // for its state
  int64_t since_ms = 0;
  std::optional<RunSummary> run;  // that has it now, perhaps as a peer
  std::string peer_of;            // the host that this run is for, if that is another
  bool is_aborting = false;
  std::vector<int64_t> repairs;  // that are open
  std::vector<HostAlert> alerts;
  Strings must_pass;  // checks that failed before
  std::string required_plan;
  Strings plans;  // that a run through the server may ask for
};
BOOST_DESCRIBE_STRUCT(HostStanding, (),
                      (name, state, profile, uri, pool, rack, serial, tenant, vms, nodes, permits,
                       emulated, needs_person, holds, ticket, validation, has_abandoned_run, notes,
                       reason, since_ms, run, peer_of, is_aborting, repairs, alerts, must_pass,
                       required_plan, plans))

struct HostRun : RunSummary {
  std::string run_dir;  // on the server's machine
};
BOOST_DESCRIBE_STRUCT(HostRun, (), (id, plan, verdict, step, started_ms, ended_ms, run_dir))

BOOST_DEFINE_ENUM_CLASS(MomentKind, host, alert, repair, run, ticket)

struct Moment {
  int64_t at_ms = 0;
  MomentKind kind = MomentKind::host;
  std::string what;  // "repair approved"
  std::string text;
  std::string actor;
  std::string node;
  std::string run;  // these three say what it is about
  std::optional<int64_t> repair;
  std::optional<int64_t> ticket;
};
BOOST_DESCRIBE_STRUCT(Moment, (), (at_ms, kind, what, text, actor, node, run, repair, ticket))

// Adds what the engine knows.
void add_watched(Call& call, HostStanding& host) {
  const auto add_alerts = [&](const std::string& node,
                              const remediation::HealthState& health_state) {
    for (const health::Alert& alert : health_state.alerts) {
      if (std::ranges::none_of(host.alerts, [&](const HostAlert& known) {
            return known.node.empty() && known.alert.summary == alert.summary;
          })) {
        host.alerts.push_back({node, alert});
      }
    }
  };
  call.core.read_engine([&](const remediation::Engine& engine) {
    const auto known = engine.state().hosts.find(host.name);
    if (known == engine.state().hosts.end()) {
      return;
    }
    const remediation::HostRecord& record = known->second;
    add_alerts("", record.chart);
    for (const std::string& key : record.nodes) {
      const remediation::Node& node = engine.state().nodes.at(key);
      add_alerts(node.name, node.chart);
      if (node.repair) {
        host.repairs.push_back(node.repair->id);
      }
    }
  });
}

HostStanding standing_of(Transaction& store, const Host& host) {
  HostStanding it{describe_hosts(store, {host}).front()};
  if (const auto cause = FleetBook(store).cause_of_state(host.name, host.state)) {
    it.reason =
        cause->action == "host added" ? "it has had no run since it was added" : cause->detail;
    it.since_ms = cause->at_ms;
  }
  if (const auto lease = store.lease(host.name)) {
    const Run run = store.run(lease->run_id);
    it.run = {run.id, run.plan, run.verdict, run.journal.step, run.started_ms, run.ended_ms};
    const std::string& subject = run.journal.hosts.front().name;
    it.peer_of = subject == host.name ? "" : subject;
    it.is_aborting = !store.abort_request(run.id).empty();
  }
  for (const OwedCheck& check : host.owed) {
    if (!is_one_of(check.name, it.must_pass)) {
      it.must_pass.push_back(check.name);
    }
  }
  it.required_plan = store.required_plan(host.pool);
  for (const auto& [name, text] : built_in_plans()) {
    it.plans.emplace_back(name);
  }
  std::ranges::move(DocumentRecords(store, DocumentKind::plan).names(),
                    std::back_inserter(it.plans));
  return it;
}

HttpResponse show_host(Call& call) {
  HostStanding host;
  call.core.read_store(
      [&](Transaction& store) { host = standing_of(store, host_for(call, store)); });
  add_watched(call, host);
  return json_response(to_json(host));
}

HttpResponse list_parts(Call& call) {
  std::vector<HostPart> parts;
  call.core.read_store([&](Transaction& store) {
    const Host host = host_for(call, store);
    HostStanding watched{{host.name}};
    add_watched(call, watched);
    parts = parts_of_host(store, host, watched.alerts);
  });
  return page("parts", parts, "");
}

HttpResponse list_runs(Call& call) {
  const auto after = split_cursor(call.argument("after"));
  std::vector<HostRun> runs;
  call.core.read_store([&](Transaction& store) {
    for (const RunSummary& run : FleetBook(store).runs(host_for(call, store).name, after.first,
                                                       after.second, call.limit())) {
      runs.push_back({run, call.core.site().run_dir(run.id)});
    }
  });
  return page("runs", runs, next_after(call, runs, [](const RunSummary& run) {
                return fmt::format("{}.{}", run.started_ms, run.id);
              }));
}

Moment moment_of(Transaction& store, const AuditEntry& entry) {
  Moment moment{entry.at_ms, MomentKind::host, entry.action, entry.detail, entry.actor, entry.node};
  if (!entry.run.empty() && store.has_run(entry.run)) {
    moment.run = entry.run;
  }
  if (entry.ticket != 0) {
    moment.ticket = entry.ticket;
  }
  if (entry.repair != 0) {
    moment.repair = entry.repair;
  }
  if (entry.action.starts_with("ticket ")) {
    moment.kind = MomentKind::ticket;
  } else if (!moment.run.empty() || entry.action.starts_with("validation ")) {
    moment.kind = MomentKind::run;
  } else if (moment.repair) {
    moment.kind = MomentKind::repair;
  }
  return moment;
}

// Alerts are events alone, and the rest is in the audit log, so its place is an id in each.
HttpResponse show_timeline(Call& call) {
  const auto cursor = split_cursor(call.argument("after"));
  int64_t audit_id = cursor.first;
  int64_t event_id = cursor.second.empty() ? 0 : split_cursor(cursor.second).first;
  std::vector<Moment> moments;
  call.core.read_store([&](Transaction& store) {
    const std::string host = host_for(call, store).name;
    FleetBook book(store);
    const auto entries = book.milestones(host, audit_id, call.limit());
    const auto events = book.alert_events(host, event_id, call.limit());
    auto entry = entries.begin();
    auto event = events.begin();
    while (std::ssize(moments) < call.limit() &&
           (entry != entries.end() || event != events.end())) {
      // In one moment, an alert is the cause and so the older.
      if (event == events.end() || (entry != entries.end() && entry->at_ms >= event->at_ms)) {
        moments.push_back(moment_of(store, *entry));
        audit_id = entry++->id;
      } else {
        moments.push_back({event->at_ms, MomentKind::alert, replace_all(event->type, ".", " "),
                           event->text, event->actor, event->node});
        event_id = event++->id;
      }
    }
  });
  return page("moments", moments, next_after(call, moments, [&](const Moment&) {
                return fmt::format("{}.{}.", audit_id, event_id);
              }));
}

}  // namespace

Routes host_view_routes() {
  const std::string base = kHostPath;
  const Strings paging{"limit", "after"};
  Routes routes{
      {"GET", base, "Show a host, with why it is in its state", may::kView, show_host,
       schema_of<HostStanding>()},
      {"GET", base + "/parts", "Show its parts, where each is connected, and what is wrong with it",
       may::kView, list_parts, page_schema<HostPart>("parts")},
      {"GET",
       base + "/runs",
       "List its runs, the newest first",
       may::kView,
       list_runs,
       page_schema<HostRun>("runs"),
       {},
       paging},
      {"GET",
       base + "/timeline",
       "List its alerts, repairs, runs and tickets, the newest first",
       may::kView,
       show_timeline,
       page_schema<Moment>("moments"),
       {},
       paging}};
  return of_the_site(std::move(routes));
}

}  // namespace requal::api
