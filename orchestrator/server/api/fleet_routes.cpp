// The fleet as a whole. No answer grows with it.
#include "orchestrator/server/api/fleet_routes.hpp"

#include <algorithm>
#include <charconv>

#include "orchestrator/remediation/stored_state.hpp"
#include "orchestrator/store/campaign_records.hpp"
#include "orchestrator/store/fleet_records.hpp"
#include "orchestrator/store/part_records.hpp"

namespace requal::api {
namespace {

using remediation::Engine;
using remediation::Node;

constexpr size_t kMattersOfAKind = 3;
constexpr size_t kMostNodesFound = 200;

struct FleetCounts {
  std::vector<HostCount> counts;
  int64_t held = 0;
};
BOOST_DESCRIBE_STRUCT(FleetCounts, (), (counts, held))

struct FleetHost : HostRow {
  int alerts = 0;        // warnings and worse, of it and of its nodes
  std::string found_by;  // "node a/vm-7", where the search met that
};
BOOST_DESCRIBE_STRUCT(FleetHost, (),
                      (name, pool, rack, state, tenant, is_held, ticket, alerts, found_by))

BOOST_DEFINE_ENUM_CLASS(NeedKind, open_breaker, approval, failed_repair, stuck_host, unsettled_host,
                        overdue_ticket, unacknowledged_ticket, paused_campaign, quarantined_host)

struct Matter {
  std::string subject;  // a cluster, a node, a host, or a campaign's series
  int64_t id = 0;       // of its repair, ticket or campaign
  std::string text;
  int64_t since_ms = 0;
};
BOOST_DESCRIBE_STRUCT(Matter, (), (subject, id, text, since_ms))

struct Need {
  NeedKind kind = NeedKind::open_breaker;
  int64_t total = 0;
  std::vector<Matter> matters;  // a few; the oldest, except of quarantined hosts
};
BOOST_DESCRIBE_STRUCT(Need, (), (kind, total, matters))

Refusal bad_cursor() { return {Refusal::Kind::invalid, "'after' must be the 'next' of a page"}; }

// It starts with the lengths of the pool and the rack, since a name may hold any character.
std::string cursor_of(const HostPlace& place) {
  return fmt::format("{}.{}.{}{}{}", place.pool.size(), place.rack.size(), place.pool, place.rack,
                     place.name);
}

HostPlace place_at(const std::string& cursor) {
  const auto [pool_bytes, rest] = split_cursor(cursor);
  const auto [rack_bytes, names] = split_cursor(rest);
  if (pool_bytes > std::ssize(names) || rack_bytes > std::ssize(names) - pool_bytes) {
    throw bad_cursor();
  }
  return {names.substr(0, pool_bytes), names.substr(pool_bytes, rack_bytes),
          names.substr(pool_bytes + rack_bytes)};
}

FleetFilter filter_for(const Call& call) {
  const std::string state = lower(call.argument("state"));
  FleetFilter filter{.pool = call.argument("pool"),
                     .rack = call.argument("rack"),
                     .state = enum_named<HostState>(state),
                     .only_held = call.argument("held") == "true",
                     .only_unsettled = call.argument("unsettled") == "true",
                     .text = std::string(trim(call.argument("search"))),
                     .after = place_at(call.argument("after")),
                     .limit = call.limit()};
  if (!state.empty() && !filter.state) {
    throw Refusal(Refusal::Kind::invalid, unknown_word("state", state, enum_names<HostState>()));
  }
  return filter;
}

// By host. A node is found by how its name starts, which takes no look at the others.
std::map<std::string, std::string> found_by_nodes(Call& call, const std::string& text) {
  std::map<std::string, std::string> found;
  call.core.read_engine([&](const Engine& engine) {
    const auto& nodes = engine.state().nodes;
    for (const auto& [cluster, record] : engine.state().clusters) {
      for (const std::string& start :
           {Node::key_of(cluster, text), Node::key_of(cluster, lower(text))}) {
        auto node = nodes.lower_bound(start);
        for (size_t seen = 0;
             seen < kMostNodesFound && node != nodes.end() && node->first.starts_with(start);
             ++seen, ++node) {
          if (const Node& it = node->second; it.is_present() && !it.host.empty() &&
                                             !it.is_bare_metal() &&
                                             found.size() < kMostNodesFound) {
            found.emplace(it.host, "node " + it.name);
          }
        }
      }
    }
  });
  return found;
}

int count_alerts(const remediation::State& state, const std::string& host) {
  const auto known = state.hosts.find(host);
  if (known == state.hosts.end()) {
    return 0;
  }
  std::set<std::string> summaries;
  const auto add = [&](const remediation::HealthState& health_state) {
    for (const health::Alert& alert : health_state.alerts) {
      if (alert.severity != health::Severity::info) {
        summaries.insert(alert.summary);
      }
    }
  };
  add(known->second.chart);
  for (const std::string& node : known->second.nodes) {
    add(state.nodes.at(node).chart);
  }
  return static_cast<int>(summaries.size());
}

HttpResponse list_hosts(Call& call) {
  FleetFilter filter = filter_for(call);
  std::map<std::string, std::string> found_by;
  if (!filter.text.empty()) {
    found_by = found_by_nodes(call, filter.text);
  }
  std::vector<HostRow> rows;
  call.core.read_store([&](Transaction& store) {
    if (const auto part = filter.text.empty() ? std::nullopt : PartBook(store).find(filter.text);
        part && part->is_in_a_host()) {
      found_by[part->host] = part->kind + " " + part->serial;
    }
    for (const auto& [host, words] : found_by) {
      filter.also_named.push_back(host);
    }
    rows = FleetBook(store).hosts(filter);
  });
  std::vector<FleetHost> hosts;
  call.core.read_engine([&](const Engine& engine) {
    for (const HostRow& row : rows) {
      hosts.push_back({row, count_alerts(engine.state(), row.name), found_by[row.name]});
    }
  });
  return page("hosts", hosts, next_after(call, hosts, cursor_of));
}

HttpResponse show_counts(Call& call) {
  FleetCounts counts;
  call.core.read_store([&](Transaction& store) {
    FleetBook book(store);
    counts = {book.counts(), book.count_held()};
  });
  return json_response(to_json(counts));
}

class Needs {
 public:
  void add(NeedKind kind, Matter matter) {
    Need& need = by_kind_.try_emplace(kind, Need{kind}).first->second;
    ++need.total;
    need.matters.insert(
        std::ranges::upper_bound(need.matters, matter.since_ms, {}, &Matter::since_ms),
        std::move(matter));
    need.matters.resize(std::min(need.matters.size(), kMattersOfAKind));
  }
  // Nothing if there is none of that kind.
  Need* find(NeedKind kind) {
    const auto found = by_kind_.find(kind);
    return found != by_kind_.end() ? &found->second : nullptr;
  }
  [[nodiscard]] std::vector<Need> all() const {
    std::vector<Need> needs;
    std::ranges::transform(by_kind_, std::back_inserter(needs),
                           [](const auto& each) { return each.second; });
    return needs;
  }

 private:
  std::map<NeedKind, Need> by_kind_;
};

void add_from_engine(Needs& needs, const Engine& engine, const server::Settings& settings) {
  for (const auto& [name, cluster] : engine.state().clusters) {
    if (cluster.breaker.is_open && settings.clusters.contains(name)) {
      needs.add(NeedKind::open_breaker,
                {name, 0, cluster.breaker.reason, cluster.breaker.opened_ms});
    }
  }
  for (const std::string& key : engine.busy_nodes()) {
    const Node& node = engine.state().nodes.at(key);
    if (!settings.clusters.contains(node.cluster)) {
      continue;
    }
    // A person's approval also takes a repair past the breaker.
    if (const auto& repair = node.repair; repair && !repair->is_approved_by_person &&
                                          is_one_of(repair->held_by, {"consent", "breaker"})) {
      needs.add(
          NeedKind::approval,
          {key, repair->id, name_of(repair->action) + ": " + repair->summary, repair->opened_ms});
    }
    if (node.cordon.is_kept) {
      // The cooldown began as its repair ended.
      needs.add(NeedKind::failed_repair, {key, 0, "", node.cooled_ms});
    }
  }
}

// The engine forgets a repair as it ends.
void look_up_failures(Need& failures, Transaction& store) {
  for (Matter& matter : failures.matters) {
    const size_t slash = matter.subject.find('/');
    Filter filter{.cluster = matter.subject.substr(0, slash),
                  .node = matter.subject.substr(slash + 1),
                  .limit = 1};
    for (auto found = remediation::find_repairs(store, filter); !found.empty();
         found = remediation::find_repairs(store, filter)) {
      const remediation::Repair& repair = found.front();
      if (repair.phase == remediation::Phase::failed) {
        matter = {matter.subject, repair.id, repair.outcome, repair.ended_ms};
        break;
      }
      filter.past_id = repair.id;
    }
  }
}

void add_tickets(Needs& needs, FleetBook& book, int64_t now_ms) {
  const auto is_late = [&](int64_t by_ms, int64_t done_ms) {
    return by_ms != 0 && done_ms == 0 && now_ms > by_ms;
  };
  for (const OpenTicket& ticket : book.open_tickets()) {
    const TicketCourse& course = ticket.course;
    const bool is_overdue = is_late(course.respond_by_ms, course.responded_ms) ||
                            is_late(course.restore_by_ms, course.restored_ms);
    if (course.withheld_until_ms <= now_ms && (is_overdue || course.responded_ms == 0)) {
      needs.add(is_overdue ? NeedKind::overdue_ticket : NeedKind::unacknowledged_ticket,
                {ticket.host.empty() ? "the fabric" : ticket.host, ticket.id, ticket.title,
                 ticket.opened_ms});
    }
  }
}

void add_from_store(Needs& needs, Transaction& store) {
  FleetBook book(store);
  if (Need* failures = needs.find(NeedKind::failed_repair)) {
    look_up_failures(*failures, store);
  }
  for (const HostHold& hold : book.holds_of_runs()) {
    needs.add(NeedKind::stuck_host, {hold.host, 0, hold.reason, hold.placed_ms});
  }
  for (const UnsettledHost& host : book.unsettled(kMattersOfAKind)) {
    needs.add(NeedKind::unsettled_host, {host.host, 0, host.reason, host.at_ms});
  }
  if (Need* unsettled = needs.find(NeedKind::unsettled_host)) {
    unsettled->total = book.count_unsettled();
  }
  add_tickets(needs, book, unix_now_ms());
  for (const Campaign& campaign : CampaignBook(store).open()) {
    if (campaign.state == CampaignState::paused) {
      needs.add(NeedKind::paused_campaign,
                {campaign.series, campaign.id, campaign.reason, campaign.started_ms});
    }
  }
  for (const HostRow& host :
       book.hosts({.state = HostState::quarantined, .limit = kMattersOfAKind})) {
    const AuditEntry cause = book.cause_of_state(host.name, host.state).value_or(AuditEntry());
    needs.add(NeedKind::quarantined_host,
              {host.name, host.ticket.value_or(0),
               host.ticket ? store.ticket(*host.ticket).title : cause.detail, cause.at_ms});
  }
  if (Need* quarantined = needs.find(NeedKind::quarantined_host)) {
    quarantined->total = book.count(HostState::quarantined);
  }
}

HttpResponse list_needs(Call& call) {
  Needs needs;
  call.core.read_engine(
      [&](const Engine& engine) { add_from_engine(needs, engine, call.settings); });
  call.core.read_store([&](Transaction& store) { add_from_store(needs, store); });
  return page("needs", needs.all(), "");
}

}  // namespace

std::pair<int64_t, std::string> split_cursor(const std::string& cursor) {
  if (cursor.empty()) {
    return {};
  }
  int64_t number = 0;
  const auto [end, error] = std::from_chars(cursor.data(), cursor.data() + cursor.size(), number);
  if (error != std::errc() || number < 0 || *end != '.') {
    throw bad_cursor();
  }
  return {number, cursor.substr(end - cursor.data() + 1)};
}

Routes fleet_routes() {
  Routes routes{
      {"GET", "/v1/fleet", "Count the hosts by pool and state", may::kView, show_counts,
       schema_of<FleetCounts>()},
      {"GET",
       "/v1/fleet/hosts",
       "List hosts by pool and rack; a search is of names, racks, tenants, nodes and serials",
       may::kView,
       list_hosts,
       page_schema<FleetHost>("hosts"),
       {},
       {"search", "pool", "rack", "state", "held", "unsettled", "limit", "after"}},
      {"GET", "/v1/fleet/needs",
       "List what needs a person, the most urgent kind first, in one page", may::kView, list_needs,
       page_schema<Need>("needs")}};
  return of_the_site(std::move(routes));
}

}  // namespace requal::api
