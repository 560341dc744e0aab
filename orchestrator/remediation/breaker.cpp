// Rule 23: an alert that spreads has a likelier cause than that many broken hosts.
#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "orchestrator/remediation/decision.hpp"

namespace requal::remediation {
namespace {

constexpr size_t kMostHits = 2000;
constexpr size_t kMostTraits = 32;
constexpr double kChance = 0.05;

Strings traits_of(const Decision& decision, const Node& node) {
  std::set<std::string> traits;
  for (const auto& [what, name] : {std::pair{"rack ", node.rack}, {"switch ", node.leaf_switch}}) {
    if (!name.empty()) {
      traits.insert(what + name);
    }
  }
  for (const health::AgentReport* report :
       {&node.chart.report, &decision.host(node.host).chart.report}) {
    for (const health::Version& each : report->versions) {
      if (traits.size() < kMostTraits) {
        traits.insert(
            fmt::format("{} version {}", each.model.empty() ? each.of : each.model, each.version));
      }
    }
  }
  return {traits.begin(), traits.end()};
}

using Hits = std::vector<const BreakerHit*>;

Hits hits_since(const Cluster& cluster, const std::string& alert, int64_t since_ms) {
  Hits hits;
  for (const BreakerHit& hit : cluster.hits) {
    if (hit.alert == alert && hit.at_ms >= since_ms) {
      hits.push_back(&hit);
    }
  }
  return hits;
}

Hits with_trait(Hits hits, const std::string& trait) {
  std::erase_if(hits, [&](const BreakerHit* hit) { return !is_one_of(trait, hit->traits); });
  return hits;
}

// Nearly all that were hit have the trait, and too few others do for that to be chance.
bool follows(const Decision& decision, const Node& node, const std::string& trait, size_t sharing,
             size_t hit) {
  if (5 * sharing < 4 * hit) {
    return false;
  }
  const std::vector<const Node*> nodes = decision.nodes_of(node.cluster);
  const auto having = std::ranges::count_if(
      nodes, [&](const Node* other) { return is_one_of(trait, traits_of(decision, *other)); });
  return std::pow(static_cast<double>(having) / static_cast<double>(nodes.size()), sharing - 1) <
         kChance;
}

void open(Decision& decision, const std::string& name, const Hits& hits, const std::string& how) {
  Breaker breaker{.is_open = true, .opened_ms = decision.now_ms};
  for (const BreakerHit* hit : hits) {
    breaker.nodes.push_back(hit->node);
  }
  std::ranges::copy_if(
      hits.front()->traits, std::back_inserter(breaker.shared),
      [&](const std::string& trait) { return with_trait(hits, trait).size() == hits.size(); });
  breaker.reason =
      fmt::format("{} hit {} nodes {}{}", hits.front()->alert, hits.size(), how,
                  breaker.shared.empty() ? "" : "; they share " + join(breaker.shared));
  decision.event({.type = "breaker.opened",
                  .cluster = name,
                  .text = breaker.reason,
                  .data = to_json(breaker)});
  decision.edit_cluster(name).breaker = breaker;
  decision.to_sweep.insert(name);
}

}  // namespace

void count_towards_breaker(Decision& decision, const Node& node, const health::Alert& alert) {
  if (decision.cluster(node.cluster).breaker.is_open) {
    return;
  }
  Cluster& cluster = decision.edit_cluster(node.cluster);
  const Policy& policy = cluster.policy;
  const int64_t now_ms = decision.now_ms;
  std::erase_if(cluster.hits, [&](const BreakerHit& hit) {
    return now_ms - hit.at_ms > std::max(policy.breaker_window_ms, policy.breaker_long_window_ms) ||
           (hit.node == node.name && hit.alert == alert.name);
  });
  if (cluster.hits.size() >= kMostHits) {
    cluster.hits.erase(cluster.hits.begin());
  }
  const Strings traits = traits_of(decision, node);
  cluster.hits.push_back({alert.name, node.name, traits, now_ms});
  if (!alert.device.empty()) {
    cluster.hits.back().traits.push_back((alert.name.starts_with("rail-") ? "rail " : "device ") +
                                         alert.device);
  }
  const auto least = static_cast<size_t>(
      std::max(std::min(((decision.size_of(node.cluster) * policy.breaker_percent) + 99) / 100,
                        policy.breaker_most),
               policy.breaker_least));
  if (const Hits hits = hits_since(cluster, alert.name, now_ms - policy.breaker_window_ms);
      hits.size() >= least) {
    open(decision, node.cluster, hits, "within " + duration_text(policy.breaker_window_ms));
    return;
  }
  const Hits hits = hits_since(cluster, alert.name, now_ms - policy.breaker_long_window_ms);
  for (const std::string& trait : traits) {
    if (const Hits sharing = with_trait(hits, trait);
        sharing.size() >= least && follows(decision, node, trait, sharing.size(), hits.size())) {
      open(decision, node.cluster, sharing, "and follows " + trait);
      return;
    }
  }
}

}  // namespace requal::remediation
