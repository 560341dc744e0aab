#include "orchestrator/remediation/decision.hpp"

#include <algorithm>

#include <fmt/format.h>

namespace requal::remediation {
namespace {

template <class Record, class IsOld>
void forget(std::map<std::string, Record>& records, std::set<std::string>& changed, IsOld is_old) {
  std::erase_if(records, [&](const auto& each) {
    if (!is_old(each.second)) {
      return false;
    }
    changed.insert(each.first);
    return true;
  });
}

}  // namespace

const Cluster& Decision::cluster(const std::string& name) const {
  const auto found = state().clusters.find(name);
  if (found == state().clusters.end()) {
    throw Refusal(Refusal::Kind::not_found,
                  fmt::format("there is no cluster named '{}'", printable(name, 80)));
  }
  return found->second;
}

const HostRecord& Decision::host(const std::string& name) const {
  const auto found = state().hosts.find(name);
  return found != state().hosts.end() ? found->second : no_host_;
}

std::vector<const Node*> Decision::nodes_of(const std::string& cluster) const {
  std::vector<const Node*> nodes;
  for (auto at = state().nodes.lower_bound(Node::key_of(cluster, ""));
       at != state().nodes.end() && at->second.cluster == cluster; ++at) {
    if (at->second.is_present()) {
      nodes.push_back(&at->second);
    }
  }
  return nodes;
}

int Decision::size_of(const std::string& cluster) const {
  return std::max(1, static_cast<int>(engine_.size_of(cluster)));
}

Strings Decision::nodes_with_spare(const std::string& host) const {
  Strings keys;
  const auto& spares = indexed().spares;
  for (auto at = spares.lower_bound({host, ""}); at != spares.end() && at->first == host; ++at) {
    keys.push_back(at->second);
  }
  return keys;
}

std::vector<const Node*> Decision::neighbours_of(const Node& node, size_t most) const {
  const std::set<std::string>& keys = indexed().clusters[node.cluster].present;
  std::vector<const Node*> nodes;
  auto at = keys.upper_bound(node.key());
  for (size_t left = std::min(most, keys.size()); left > 0; --left, ++at) {
    at = at == keys.end() ? keys.begin() : at;
    if (const auto other = state().nodes.find(*at);
        other != state().nodes.end() && &other->second != &node) {
      nodes.push_back(&other->second);
    }
  }
  return nodes;
}

Strings Decision::unfit_hosts() const {
  for (const std::string& name : edited_hosts_) {
    indexed().update_host(state(), name);
  }
  return {indexed().unfit_hosts.begin(), indexed().unfit_hosts.end()};
}

Strings Decision::due_nodes() {
  index_edits();
  return indexed().node_timers.due(now_ms);
}

Strings Decision::due_hosts() {
  index_edits();
  return indexed().host_timers.due(now_ms);
}

Cluster& Decision::edit_cluster(const std::string& name) {
  engine_.changes_.clusters.insert(name);
  return engine_.state_.clusters[name];
}

Node& Decision::edit_node(const std::string& cluster, const std::string& name) {
  static_cast<void>(this->cluster(cluster));
  const std::string key = Node::key_of(cluster, name);
  engine_.changes_.nodes.insert(key);
  edited_nodes_.insert(key);
  const auto [place, is_new] = engine_.state_.nodes.try_emplace(key);
  if (is_new) {
    place->second.cluster = cluster;
    place->second.name = name;
    index(place->second);
  }
  return place->second;
}

HostRecord& Decision::edit_host(const std::string& name) {
  engine_.changes_.hosts.insert(name);
  edited_hosts_.insert(name);
  return engine_.state_.hosts[name];
}

void Decision::erase_host(const std::string& name) {
  edit_host(name);
  engine_.state_.hosts.erase(name);
}

JobRecord& Decision::edit_job(const std::string& key) {
  engine_.changes_.jobs.insert(key);
  return engine_.state_.jobs[key];
}

Memo& Decision::edit_memo(const std::string& key) {
  engine_.changes_.memos.insert(key);
  return engine_.state_.memos[key];
}

void Decision::forget_the_old() {
  State& all = engine_.state_;
  Changes& changes = engine_.changes_;
  forget(all.memos, changes.memos,
         [&](const Memo& memo) { return memo.until_ms != 0 && memo.until_ms <= now_ms; });
  forget(all.jobs, changes.jobs,
         [&](const JobRecord& job) { return !job.task && now_ms - job.seen_ms > 7 * kDayMs; });
  forget(all.nodes, edited_nodes_, [&](const Node& node) {
    return node.view.is_gone && node.host.empty() && !node.task && node.spare.tenant.empty() &&
           node.unannounced.empty() && !indexed().busy_nodes.contains(node.key()) &&
           now_ms - std::max(node.chart.report.sent_ms, node.cooled_ms) > kDayMs;
  });
  changes.nodes.insert(edited_nodes_.begin(), edited_nodes_.end());
}

Task Decision::issue(Task task) {
  task.id = next_number("task");
  return engine_.changes_.tasks.emplace_back(std::move(task));
}

void Decision::index_edits() {
  for (const std::string& key : std::exchange(edited_nodes_, {})) {
    indexed().update_node(state(), key);
  }
  for (const std::string& name : std::exchange(edited_hosts_, {})) {
    indexed().update_host(state(), name);
  }
}

Event& Decision::event(Event event) {
  event.at_ms = now_ms;
  event.actor = event.actor.empty() ? kEngineActor : event.actor;
  return engine_.changes_.events.emplace_back(std::move(event));
}

Event& Decision::event(const Node& node, const std::string& type, const std::string& text,
                       const std::string& actor) {
  return event({.type = type,
                .cluster = node.cluster,
                .node = node.name,
                .host = node.host,
                .repair = node.repair && !type.starts_with("alert.") ? node.repair->id : 0,
                .actor = actor,
                .text = text});
}

void wake_by(int64_t& wake_ms, int64_t at_ms, int64_t now_ms) {
  if (at_ms > now_ms && (wake_ms == 0 || at_ms < wake_ms)) {
    wake_ms = at_ms;
  }
}

void record(Occurrences& occurrences, const Occurrence& added, int64_t kept_ms) {
  constexpr size_t kMost = 1000;
  std::erase_if(occurrences,
                [&](const Occurrence& each) { return added.at_ms - each.at_ms > kept_ms; });
  if (occurrences.size() >= kMost) {
    occurrences.erase(occurrences.begin());
  }
  occurrences.push_back(added);
}

int count_since(const Occurrences& occurrences, const std::string& what, int64_t since_ms) {
  return static_cast<int>(std::ranges::count_if(occurrences, [&](const Occurrence& each) {
    return each.what == what && each.at_ms > since_ms;
  }));
}

}  // namespace requal::remediation
