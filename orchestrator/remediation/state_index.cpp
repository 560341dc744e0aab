#include "orchestrator/remediation/state_index.hpp"

#include <algorithm>

#include "orchestrator/remediation/decision.hpp"

namespace requal::remediation {
namespace {

constexpr size_t kMostTraits = 32;

// Returns whether that changed anything.
bool set_member(StateIndex::Keys& keys, const std::string& key, bool is_in) {
  return is_in ? keys.insert(key).second : keys.erase(key) > 0;
}

bool is_busy(const Node& node) { return node.repair || !node.cordon.mark.empty(); }

// A task that has begun keeps its place, whatever has become of its repair.
bool drains_or_acts(const Node& node) {
  return (node.repair &&
          (node.repair->phase == Phase::draining || node.repair->phase == Phase::acting)) ||
         (is_busy(node) && node.task && node.task->has_begun && node.task->kind == TaskKind::drain);
}

void replace_traits(StateIndex::OfCluster& cluster, const Strings& old, const Strings& now) {
  for (const std::string& trait : now) {
    ++cluster.traits[trait];
  }
  for (const std::string& trait : old) {
    if (--cluster.traits[trait] == 0) {
      cluster.traits.erase(trait);
    }
  }
}

void replace_hits(StateIndex::OfCluster& cluster, const std::vector<BreakerHit>& old,
                  const std::vector<BreakerHit>& now) {
  for (const BreakerHit& hit : old) {
    Spread& spread = cluster.spreads[hit.alert];
    spread.remove(hit.node);
    if (spread.size() == 0) {
      cluster.spreads.erase(hit.alert);
    }
  }
  for (const BreakerHit& hit : now) {
    cluster.spreads[hit.alert].add({hit.node, hit.traits, hit.at_ms});
  }
}

}  // namespace

std::string budget_limit_of(const Node& node) { return node.cluster; }

std::string pool_limit_of(const Node& node) { return node.cluster + "/" + node.view.pool; }

Strings traits_of(const State& state, const Node& node) {
  Strings traits;
  const auto add = [&](std::string trait) {
    if (traits.size() < kMostTraits && !is_one_of(trait, traits)) {
      traits.push_back(std::move(trait));
    }
  };
  const auto add_versions = [&](const HealthState& health_state) {
    for (const health::Version& each : health_state.report.versions) {
      add((each.model.empty() ? each.of : each.model) + " version " + each.version);
    }
  };
  if (!node.rack.empty()) {
    add("rack " + node.rack);
  }
  if (!node.leaf_switch.empty()) {
    add("switch " + node.leaf_switch);
  }
  const auto host = state.hosts.find(node.host);
  for (const std::string& name : host != state.hosts.end() ? host->second.switches : Strings()) {
    add("switch " + name);
  }
  add_versions(node.chart);
  if (host != state.hosts.end()) {
    add_versions(host->second.chart);
  }
  return traits;
}

void StateIndex::Timers::set(const std::string& key, int64_t at_ms) {
  if (const auto old = times_.find(key); old != times_.end()) {
    if (old->second == at_ms) {
      return;
    }
    by_time_.erase({old->second, key});
    times_.erase(old);
  }
  if (at_ms != 0) {
    times_[key] = at_ms;
    by_time_.emplace(at_ms, key);
  }
}

Strings StateIndex::Timers::due(int64_t now_ms) const {
  Strings keys;
  for (auto at = by_time_.begin(); at != by_time_.end() && at->first <= now_ms; ++at) {
    keys.push_back(at->second);
  }
  std::ranges::sort(keys);
  return keys;
}

int64_t StateIndex::Timers::next_ms() const {
  return by_time_.empty() ? 0 : by_time_.begin()->first;
}

StateIndex::Entry StateIndex::entry_for(const State& state, const Node& node) {
  Entry entry{.spare = is_busy(node) ? node.spare.host : "",
              .traits = node.is_present() ? traits_of(state, node) : Strings(),
              .hits = node.hits};
  if (node.is_out()) {
    entry.limits.push_back(budget_limit_of(node));
  }
  if (drains_or_acts(node)) {
    entry.limits.push_back(pool_limit_of(node));
  }
  if (node.repair) {
    entry.repair = node.repair->id;
    if (node.repair->held_by == kBudgetGuard || node.progress.cordon_awaits_budget) {
      entry.awaited = budget_limit_of(node);
    } else if (node.repair->held_by == kPoolGuard) {
      entry.awaited = pool_limit_of(node);
    }
  }
  for (const Move& move : node.unannounced) {
    entry.left_hosts.push_back(move.order.host);
  }
  return entry;
}

void StateIndex::update_limits(const std::string& key, const Entry& old, const Entry& now) {
  for (const std::string& limit : now.limits) {
    ++taken_[limit];
  }
  for (const std::string& limit : old.limits) {
    --taken_[limit];
    if (!is_one_of(limit, now.limits)) {
      freed.insert(limit);
    }
  }
  if (old.repair == now.repair && old.awaited == now.awaited) {
    return;
  }
  repairs.erase(old.repair);
  if (now.repair != 0) {
    repairs[now.repair] = key;
  }
  if (!old.awaited.empty()) {
    waiting[old.awaited].erase(old.repair);
  }
  if (!now.awaited.empty()) {
    waiting[now.awaited][now.repair] = key;
  }
}

void StateIndex::update_node(const State& state, const std::string& key) {
  const auto found = state.nodes.find(key);
  const Node* node = found != state.nodes.end() ? &found->second : nullptr;
  const std::string name_of_cluster = key.substr(0, key.find('/'));
  OfCluster& cluster = clusters[name_of_cluster];
  node_timers.set(key, node != nullptr ? node->wake_ms : 0);
  set_member(alerting_nodes, key, node != nullptr && !node->chart.alerts.empty());
  set_member(busy_nodes, key, node != nullptr && is_busy(*node));
  if (set_member(cluster.present, key, node != nullptr && node->is_present()) && node != nullptr) {
    freed.insert(budget_limit_of(*node));  // which is a share of the cluster
  }
  Entry& now = entries_[key];
  const Entry old = std::exchange(now, node != nullptr ? entry_for(state, *node) : Entry());
  update_limits(key, old, now);
  if (old.spare != now.spare) {
    spares.erase({old.spare, key});
    if (!now.spare.empty()) {
      spares.emplace(now.spare, key);
    }
  }
  for (const std::string& host : old.left_hosts) {
    unannounced.erase(unannounced.find(host));
  }
  unannounced.insert(now.left_hosts.begin(), now.left_hosts.end());
  if (old.traits != now.traits) {
    replace_traits(cluster, old.traits, now.traits);
  }
  if (old.hits != now.hits) {
    replace_hits(cluster, old.hits, now.hits);
  }
  if (node == nullptr) {
    entries_.erase(key);
  }
}

void StateIndex::update_host(const State& state, const std::string& name) {
  const auto found = state.hosts.find(name);
  const HostRecord* host = found != state.hosts.end() ? &found->second : nullptr;
  host_timers.set(name, host != nullptr ? host->wake_ms : 0);
  set_member(alerting_hosts, name, host != nullptr && !host->chart.alerts.empty());
  set_member(unfit_hosts, name,
             host != nullptr && host->nodes.empty() && (host->revalidation || is_sick(*host)));
}

int StateIndex::others_within(const std::string& limit, const std::string& key) const {
  const auto taken = taken_.find(limit);
  const auto own = entries_.find(key);
  return (taken != taken_.end() ? taken->second : 0) -
         (own != entries_.end() && is_one_of(limit, own->second.limits) ? 1 : 0);
}

}  // namespace requal::remediation
