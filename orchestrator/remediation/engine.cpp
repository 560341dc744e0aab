#include "orchestrator/remediation/engine.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "orchestrator/remediation/decision.hpp"

namespace requal::remediation {
namespace {

template <class Records>
std::set<std::string> keys_of(const Records& records) {
  std::set<std::string> keys;
  for (const auto& each : records) {
    keys.insert(keys.end(), each.first);
  }
  return keys;
}

// Gives each input to the part of the engine that it concerns.
class Dispatch {
 public:
  explicit Dispatch(Decision& decision) : decision_(decision), state_(decision.state()) {}

  Reply operator()(const Tick& tick) {
    std::ranges::for_each(decision_.due_nodes(), std::bind_front(&Dispatch::reconcile_node, this));
    std::ranges::for_each(decision_.due_hosts(), std::bind_front(&Dispatch::reconcile_host, this));
    if (tick.forgets_the_old) {
      decision_.forget_the_old();
    }
    return {};
  }

  Reply operator()(const Configured& input) {
    Cluster& cluster = decision_.edit_cluster(input.cluster);
    cluster.provider = input.provider;
    move_hits_to_nodes(decision_, cluster, input.cluster);
    reconcile_cluster(input.cluster);
    return {};
  }

  Reply operator()(const PolicySet& input) {
    static_cast<void>(decision_.cluster(input.cluster));
    Cluster& cluster = decision_.edit_cluster(input.cluster);
    cluster.policy = input.policy;
    cluster.policy_text = input.text;
    decision_.event({.type = "policy.changed",
                     .cluster = input.cluster,
                     .actor = input.actor,
                     .text = "the policy is now: " + input.text});
    reconcile_cluster(input.cluster);
    return {};
  }

  Reply operator()(const NodePlaced& input) {
    const auto known = state_.nodes.find(Node::key_of(input.cluster, input.node));
    if (known != state_.nodes.end() && known->second.host != input.host && known->second.repair &&
        known->second.repair->phase == Phase::acting &&
        decision_.cluster(input.cluster).provider.value_or(ProviderTraits()).uses_our_hosts) {
      throw Refusal(Refusal::Kind::conflict, "the node is being acted on");
    }
    if (decision_.host(input.host).revalidation) {
      throw Refusal(Refusal::Kind::conflict, input.host + " is being validated");
    }
    expect_unreserved(decision_, input.host);
    Node& node = decision_.edit_node(input.cluster, input.node);
    const std::string old_host = node.host;
    place(decision_, node, input.host, input.rack);
    node.awaits_placement = node.awaits_placement && input.host.empty();
    node.leaf_switch = input.leaf_switch;
    node.is_removed = node.is_removed && input.host.empty();
    decision_.event(node, "node.placed", input.host.empty() ? "on no host" : "on " + input.host,
                    input.actor);
    if (!old_host.empty()) {
      reconcile_host(old_host);
    }
    reconcile(decision_, node);
    return {};
  }

  Reply operator()(const HostCabled& input) {
    decision_.edit_host(input.host).switches = input.switches;
    reconcile_host(input.host);
    return {};
  }

  Reply operator()(const Reported& input) {
    return with_health_of(
        input.cluster, input.report.name, [&](HealthState& health_state, Node* node) {
          if (node != nullptr) {
            take_report(decision_, *node, input.report);
            return;
          }
          take_report(decision_, health_state, input.report);
          for (const std::string& key : decision_.host(input.report.name).nodes) {
            if (const Node& own = state_.nodes.at(key); own.is_bare_metal()) {
              take_report(decision_, decision_.edit_node(own.cluster, own.name), input.report);
            }
          }
        });
  }

  Reply operator()(const Signalled& input) {
    return with_health_of(input.cluster, input.name,
                          [&](HealthState& health_state, Node* /*node*/) {
                            take_signal(decision_, health_state, input.signal, input.holds);
                          });
  }

  // All views are taken before any is acted on, so that a budget is of the whole cluster.
  Reply operator()(const NodesSeen& input) {
    Strings changed;
    std::set<std::string> seen;
    const auto take = [&](const NodeView& view) {
      const auto known = state_.nodes.find(Node::key_of(input.cluster, view.name));
      if (known == state_.nodes.end() ? !view.is_gone : known->second.view != view) {
        Node& node = decision_.edit_node(input.cluster, view.name);
        take_view(decision_, node, view, false);
        decision_.index(node);
        changed.push_back(node.key());
      }
    };
    for (const NodeView& view : input.views) {
      seen.insert(view.name);
      take(view);
    }
    for (const Node* node : input.is_all ? decision_.nodes_of(input.cluster) : NodeList()) {
      if (!seen.contains(node->name)) {
        take({.name = node->name, .is_gone = true});
      }
    }
    std::ranges::for_each(changed, std::bind_front(&Dispatch::reconcile_node, this));
    return {};
  }

  Reply operator()(const SchedulerTrouble& input) {
    if (decision_.cluster(input.cluster).trouble.empty() != input.text.empty()) {
      decision_.event({.type = input.text.empty() ? "scheduler.seen" : "scheduler.lost",
                       .cluster = input.cluster,
                       .text = input.text.empty() ? "the scheduler answers again" : input.text});
    }
    if (decision_.cluster(input.cluster).trouble != input.text) {
      decision_.edit_cluster(input.cluster).trouble = input.text;
    }
    return {};
  }

  Reply operator()(const JobFailed& input) {
    take_failed_job(decision_, input);
    return {};
  }
  Reply operator()(const Requested& input) { return take_request(decision_, input); }
  Reply operator()(const HostVacated& input) { return take_vacated_host(decision_, input); }

  Reply operator()(const MutedFaultsTaken& input) {
    decision_.edit_host(input.host).muted_faults.clear();
    return {};
  }

  Reply operator()(const HostPassed& input) { return take_pass(decision_, input); }
  Reply operator()(const Answered& input) {
    take_answer(decision_, input);
    return {.id = input.repair};
  }

  Reply operator()(const AlertCleared& input) {
    const auto node = state_.nodes.find(Node::key_of(input.cluster, input.name));
    const bool is_node = node != state_.nodes.end();
    const std::string host = is_node ? node->second.host : "";
    Strings causes;
    for (const health::Alert& alert :
         (is_node ? node->second.chart
                  : decision_.host(input.cluster.empty() ? input.name : "").chart)
             .alerts) {
      if (alert.name == input.alert && (input.device.empty() || alert.device == input.device)) {
        std::ranges::transform(alert.signals, std::back_inserter(causes), health::summary_of);
      }
    }
    if (causes.empty()) {
      throw Refusal(Refusal::Kind::not_found, "no such alert stands");
    }
    const auto is_meant = [&](const auto& cause) { return is_one_of(summary_of(cause), causes); };
    if (HealthState hosts = decision_.host(host).chart;
        !input.may_clear_hosts && dismiss(hosts, is_meant)) {
      throw Refusal(Refusal::Kind::forbidden,
                    "the alert is its host's, which belongs to the whole site");
    }
    decision_.event({.type = "clear.asked",
                     .cluster = input.cluster,
                     .node = is_node ? input.name : "",
                     .host = is_node ? host : input.name,
                     .actor = input.actor,
                     .text = "cleared by hand: " + join(causes)});
    if (!host.empty() && dismiss(decision_.edit_host(host).chart, is_meant)) {
      reconcile_host(host);
    }
    return with_health_of(
        input.cluster, input.name,
        [&](HealthState& health_state, Node* /*node*/) { dismiss(health_state, is_meant); });
  }

  Reply operator()(const HostMuted& input) {
    HostRecord& host = decision_.edit_host(input.host);
    if (host.muted_until_ms > decision_.now_ms || input.until_ms > decision_.now_ms) {
      host.muted_from_ms =
          host.muted_until_ms > decision_.now_ms ? host.muted_from_ms : decision_.now_ms;
      host.muted_until_ms = std::max(input.until_ms, decision_.now_ms);
    }
    reconcile_host(input.host);
    return {};
  }

  Reply operator()(const HostRenamed& input) {
    take_renaming(decision_, input);
    return {};
  }
  Reply operator()(const HostForgotten& input) {
    take_forgetting(decision_, input);
    return {};
  }

  Reply operator()(const BreakerReset& input) {
    reset_breaker(decision_, input);
    return {};
  }

  Reply operator()(const TaskBegins& input) {
    if (Node* node = node_with(input.task)) {
      return begin_task(decision_, *node, input);
    }
    if (!has(state_.hosts, input.task)) {
      return {};
    }
    std::optional<Task>& task = decision_.edit_host(input.task.subject).task;
    return {.may_begin = true, .had_begun = task && std::exchange(task->has_begun, true)};
  }

  Reply operator()(const TaskEnded& input) {
    const std::string& subject = input.task.subject;
    if (Node* node = node_with(input.task)) {
      end_task(decision_, *node, input);
      reconcile(decision_, *node);
    } else if (has(state_.hosts, input.task)) {
      end_task(decision_, decision_.edit_host(subject), input);
      reconcile_host(subject);
    } else if (has(state_.jobs, input.task)) {
      end_task(decision_, decision_.edit_job(subject), input);
    }
    return {};
  }

  // The oldest repair has the first claim on what was freed.
  void sweep() {
    StateIndex& index = decision_.indexed();
    for (decision_.index_edits(); !decision_.to_sweep.empty() || !index.freed.empty();
         decision_.index_edits()) {
      if (decision_.to_sweep.empty()) {
        offer_places(index.waiting[index.freed.extract(index.freed.begin()).value()]);
        continue;
      }
      const std::string cluster = decision_.to_sweep.extract(decision_.to_sweep.begin()).value();
      for (const auto& [id, key] : StateIndex::ByAge(index.repairs)) {
        if (state_.nodes.at(key).cluster == cluster) {
          reconcile_node(key);
        }
      }
    }
  }

 private:
  using NodeList = std::vector<const Node*>;

  template <class Records>
  static bool has(const Records& records, const Task& task) {
    const auto found = records.find(task.subject);
    if (found == records.end()) {
      return false;
    }
    const std::optional<Task>& current = found->second.task;
    return current && current->id == task.id;
  }

  Node* node_with(const Task& task) {
    return has(state_.nodes, task) ? &decision_.edit_node(task.order.cluster, task.order.node)
                                   : nullptr;
  }

  void reconcile_node(const std::string& key) {
    const Node& node = state_.nodes.at(key);
    reconcile(decision_, decision_.edit_node(node.cluster, node.name));
  }

  // Once one has to go on waiting, so have all behind it.
  void offer_places(const StateIndex::ByAge& waiting) {
    while (!waiting.empty()) {
      const auto [id, key] = *waiting.begin();
      reconcile_node(key);
      if (waiting.contains(id)) {
        return;
      }
    }
  }

  void reconcile_host(const std::string& name) {
    reconcile(decision_, name, decision_.edit_host(name));
    for (const std::string& key : Strings(decision_.host(name).nodes)) {
      reconcile_node(key);
    }
    for (const std::string& key : decision_.nodes_with_spare(name)) {
      reconcile_node(key);
    }
  }

  void reconcile_cluster(const std::string& cluster) {
    for (const Node* node : decision_.nodes_of(cluster)) {
      if (!node->repair && (!node->chart.outside.empty() || node->view.request)) {
        reconcile_node(node->key());
      }
    }
    decision_.to_sweep.insert(cluster);
  }

  Reply with_health_of(const std::string& cluster, const std::string& name,
                       const std::function<void(HealthState&, Node*)>& change) {
    if (cluster.empty()) {
      change(decision_.edit_host(name).chart, nullptr);
      reconcile_host(name);
    } else {
      Node& node = decision_.edit_node(cluster, name);
      change(node.chart, &node);
      reconcile(decision_, node);
    }
    return {};
  }

  Decision& decision_;
  const State& state_;
};

}  // namespace

Engine::Engine(const health::FaultCatalog& catalog, State state, Guards guards)
    : catalog_(&catalog), guards_(std::move(guards)), state_(std::move(state)) {
  reindex(keys_of(state_.nodes), keys_of(state_.hosts));
}

Reply Engine::apply(const Input& input, int64_t now_ms) {
  Decision decision(*this, now_ms);
  Dispatch dispatch(decision);
  const Reply reply = std::visit(dispatch, input);
  dispatch.sweep();
  return reply;
}

void Engine::adopt(State newer, const Changes& keys) {
  const auto replace = [](auto& own, auto& theirs, const std::set<std::string>& names) {
    for (const std::string& name : names) {
      own.erase(name);
    }
    own.merge(theirs);
  };
  replace(state_.clusters, newer.clusters, keys.clusters);
  replace(state_.nodes, newer.nodes, keys.nodes);
  replace(state_.hosts, newer.hosts, keys.hosts);
  replace(state_.jobs, newer.jobs, keys.jobs);
  replace(state_.memos, newer.memos, keys.memos);
  reindex(keys.nodes, keys.hosts);
}

// Whoever stored the records has offered the places that they freed.
void Engine::reindex(const std::set<std::string>& nodes, const std::set<std::string>& hosts) {
  for (const std::string& key : nodes) {
    index_.update_node(state_, key);
  }
  for (const std::string& name : hosts) {
    index_.update_host(state_, name);
  }
  index_.freed.clear();
}

size_t Engine::size_of(const std::string& cluster) const {
  const auto found = index_.clusters.find(cluster);
  return found != index_.clusters.end() ? found->second.present.size() : 0;
}

std::optional<int64_t> Engine::time_of_same(const Reported& input) const {
  const auto has_news_for = [&](const Node& node) {
    return (node.repair && node.repair->acted_ms != 0) ||
           has_news(node.chart.report, input.report, *catalog_);
  };
  if (!input.cluster.empty()) {
    const auto node = state_.nodes.find(Node::key_of(input.cluster, input.report.name));
    return node == state_.nodes.end() || has_news_for(node->second)
               ? std::nullopt
               : std::optional(node->second.chart.report.sent_ms);
  }
  const auto host = state_.hosts.find(input.report.name);
  if (host == state_.hosts.end() || has_news(host->second.chart.report, input.report, *catalog_) ||
      std::ranges::any_of(host->second.nodes, [&](const std::string& key) {
        const Node& node = state_.nodes.at(key);
        return node.is_bare_metal() && has_news_for(node);
      })) {
    return std::nullopt;
  }
  return host->second.chart.report.sent_ms;
}

Breaker Engine::breaker_of(const std::string& cluster) const {
  const auto known = state_.clusters.find(cluster);
  Breaker breaker = known != state_.clusters.end() ? known->second.breaker : Breaker();
  if (const auto own = index_.clusters.find(cluster);
      own != index_.clusters.end() && own->second.spreads.contains(breaker.alert)) {
    breaker.nodes = own->second.spreads.at(breaker.alert).members(breaker.since_ms);
  }
  return breaker;
}

std::vector<Task> Engine::tasks() const {
  std::vector<Task> found;
  const auto gather = [&](const auto& records) {
    for (const auto& each : records) {
      if (const std::optional<Task>& task = each.second.task) {
        found.push_back(*task);
      }
    }
  };
  gather(state_.nodes);
  gather(state_.hosts);
  gather(state_.jobs);
  return found;
}

int64_t Engine::next_wake_ms() const {
  int64_t next_ms = index_.node_timers.next_ms();
  wake_by(next_ms, index_.host_timers.next_ms(), 0);
  return next_ms;
}

health::NodeHealth Engine::health_of(const Node& node, int64_t now_ms) const {
  std::vector<health::BlindSpot> spots;
  if (node.chart.report.name.empty()) {
    spots.push_back({"agent", "", "it has never reported"});
  } else {
    add_blind_spots(node.chart.report, now_ms, "", spots);
  }
  if (const auto host = state_.hosts.find(node.host);
      host != state_.hosts.end() && !host->second.chart.report.name.empty()) {
    add_blind_spots(host->second.chart.report, now_ms, "host ", spots);
  }
  if (const std::string& trouble = state_.clusters.at(node.cluster).trouble; !trouble.empty()) {
    spots.push_back({"scheduler", "", trouble});
  }
  return health_from(node.chart.alerts, std::move(spots));
}

}  // namespace requal::remediation
