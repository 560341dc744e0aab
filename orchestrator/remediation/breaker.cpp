// Rule 23: an alert that spreads has a likelier cause than that many broken hosts.
#include <algorithm>
#include <bit>

#include <fmt/format.h>

#include "orchestrator/remediation/decision.hpp"

namespace requal::remediation {
namespace {

Population population_in(const StateIndex::OfCluster& cluster) {
  return {cluster.present.size(), [&cluster](const std::string& trait) {
            const auto found = cluster.traits.find(trait);
            return found != cluster.traits.end() ? found->second : 0;
          }};
}

void describe_spread(Breaker& breaker, const std::string& alert, const Spread& spread,
                     const Population& all, const std::string& how) {
  breaker.alert = alert;
  breaker.count = std::ssize(spread);
  breaker.shared = spread.shared(all);
  breaker.reason =
      fmt::format("{} hit {} nodes {}{}", alert, spread.size(), how, spread.shared_text(all));
}

void open_if_tripped(Decision& decision, const std::string& name, const std::string& alert,
                     Spread& spread, const Population& all) {
  const Policy& policy = decision.cluster(name).policy;
  const auto trip = spread.trip({policy.breaker_percent, policy.breaker_least, policy.breaker_most,
                                 policy.breaker_window_ms, policy.breaker_long_window_ms},
                                all, decision.now_ms);
  if (!trip) {
    return;
  }
  spread.forget_before(trip->since_ms);
  Breaker& breaker = decision.edit_cluster(name).breaker;
  breaker = {.is_open = true,
             .opened_ms = decision.now_ms,
             .nodes = spread.members(),
             .since_ms = trip->since_ms};
  describe_spread(breaker, alert, spread, all, trip->how);
  decision.event({.type = "breaker.opened",
                  .cluster = name,
                  .text = breaker.reason,
                  .data = to_json(breaker)});
  decision.to_sweep.insert(name);
}

// The breaker tells of whichever alert has hit the most nodes. People hear again when that is
// another alert, when the nodes share something else, and as their number doubles.
void follow_storm(Decision& decision, const std::string& name, const std::string& alert,
                  Spread& spread, const Population& all) {
  const Breaker& known = decision.cluster(name).breaker;
  spread.forget_before(known.since_ms);
  const int64_t count = std::max(known.count, std::ssize(known.nodes));
  if (std::ssize(spread) <= count && alert != known.alert) {
    return;
  }
  const std::string old_alert = known.alert;
  const Strings old_shared = known.shared;
  Breaker& breaker = decision.edit_cluster(name).breaker;
  describe_spread(breaker, alert, spread, all, "so far");
  if (breaker.alert != old_alert || breaker.shared != old_shared ||
      (breaker.count > count && std::has_single_bit(spread.size()))) {
    decision.event({.type = "breaker.changed",
                    .cluster = name,
                    .text = breaker.reason,
                    .data = json::object{{"alert", breaker.alert},
                                         {"count", breaker.count},
                                         {"shared", to_json(breaker.shared)}}});
  }
}

}  // namespace

void count_towards_breaker(Decision& decision, Node& node, const health::Alert& alert) {
  const Cluster& cluster = decision.cluster(node.cluster);
  const Policy& policy = cluster.policy;
  const int64_t oldest_ms =
      cluster.breaker.is_open
          ? cluster.breaker.since_ms
          : decision.now_ms - std::max(policy.breaker_window_ms, policy.breaker_long_window_ms);
  std::erase_if(node.hits, [&](const BreakerHit& hit) {
    return hit.at_ms < oldest_ms || hit.alert == alert.name;
  });
  node.hits.push_back({alert.name, node.name, traits_of(decision.state(), node), decision.now_ms});
  // One rail of many nodes has a switch in common. One PCI address of many nodes has nothing.
  if (alert.name.starts_with("rail-") && !alert.device.empty()) {
    node.hits.back().traits.push_back("rail " + alert.device);
  }
  decision.index(node);
  StateIndex::OfCluster& indexed = decision.indexed().clusters[node.cluster];
  (cluster.breaker.is_open ? follow_storm : open_if_tripped)(
      decision, node.cluster, alert.name, indexed.spreads[alert.name], population_in(indexed));
}

void reset_breaker(Decision& decision, const BreakerReset& input) {
  if (!decision.cluster(input.cluster).breaker.is_open) {
    throw Refusal(Refusal::Kind::conflict, "the breaker is not open");
  }
  Cluster& cluster = decision.edit_cluster(input.cluster);
  decision.event({.type = "breaker.reset",
                  .cluster = input.cluster,
                  .actor = input.actor,
                  .text = "the breaker was reset; it was open since " + cluster.breaker.reason});
  cluster.breaker = {};
  cluster.hits.clear();
  for (const auto& [key, node] : decision.state().nodes) {
    if (node.cluster == input.cluster && !node.hits.empty()) {
      decision.edit_node(node.cluster, node.name).hits.clear();
    }
  }
  decision.to_sweep.insert(input.cluster);
}

void move_hits_to_nodes(Decision& decision, Cluster& cluster, const std::string& name) {
  for (BreakerHit& hit : std::exchange(cluster.hits, {})) {
    std::erase_if(hit.traits,
                  [](const std::string& trait) { return trait.starts_with("device "); });
    if (cluster.breaker.is_open && is_one_of(hit.node, cluster.breaker.nodes) &&
        cluster.breaker.reason.starts_with(hit.alert + " hit ") && cluster.breaker.alert.empty()) {
      cluster.breaker.alert = hit.alert;
      cluster.breaker.count = std::ssize(cluster.breaker.nodes);
      cluster.breaker.since_ms = hit.at_ms;
    }
    if (decision.state().nodes.contains(Node::key_of(name, hit.node))) {
      Node& node = decision.edit_node(name, hit.node);
      node.hits.push_back(hit);
      decision.index(node);
    }
  }
}

}  // namespace requal::remediation
