// A repair's way through its phases: cordon, wait, drain, act, rejoin.
#include <algorithm>

#include <fmt/format.h>

#include "orchestrator/remediation/decision.hpp"

namespace requal::remediation {
namespace {

using health::Alert;
using health::Fix;

bool calls_for(const HealthState& health_state, Fix least) {
  return std::ranges::any_of(health_state.alerts,
                             [&](const Alert& alert) { return alert.action >= least; });
}

Case case_of(const Decision& decision, const Node& node, const Repair& repair) {
  const StateIndex& index = decision.indexed();
  return {.node = node,
          .repair = repair,
          .cluster = decision.cluster(node.cluster),
          .now_ms = decision.now_ms,
          .has_evidence = !repair.requests.empty() || !live_alerts(node).empty(),
          .is_automatic = is_automatic(decision, node, repair),
          .needs_spare = needs_spare(decision, node, repair),
          .has_sound_spare =
              !node.spare.host.empty() && !is_unfit_spare(decision.host(node.spare.host)),
          .cluster_size = decision.size_of(node.cluster),
          .others_out = index.others_within(budget_limit_of(node), node.key()),
          .others_at_work = index.others_within(pool_limit_of(node), node.key())};
}

struct Objection {
  std::string guard;
  std::string reason;

  explicit operator bool() const { return !guard.empty(); }
};

Objection objection_at(Gate gate, const Decision& decision, const Case& it) {
  for (const Guard& guard : decision.guards) {
    if (std::string reason = guard.gate == gate ? guard.objection(it) : ""; !reason.empty()) {
      return {guard.name, std::move(reason)};
    }
  }
  return {};
}

void show_hold(Decision& decision, Node& node, Repair& repair, const Objection& objection) {
  repair.held_by = objection.guard;
  repair.held_because = objection.reason;
  Progress& progress = node.progress;
  // These pass within moments, unless there is a setback to tell of.
  const bool is_passing = (objection.guard == "cordon" || objection.guard == kIdleGuard ||
                           (objection.guard == kCapacityGuard &&
                            needs_spare(decision, node, repair) && !node.host.empty())) &&
                          node.setbacks.empty();
  if (!objection || is_passing || repair.phase == Phase::rejoining) {
    return;
  }
  const int64_t remind_ms = decision.policy(node).remind_ms;
  if (std::exchange(progress.announced_hold, objection.guard) != objection.guard) {
    decision.event(node, "repair.held", objection.reason);
    progress.reminded_ms = decision.now_ms;
  } else if (decision.now_ms >= progress.reminded_ms + remind_ms && objection.guard != "shadow") {
    decision.event(
        node, "repair.reminder",
        fmt::format("{} for {}: {}", name_of(repair.action), repair.summary, objection.reason));
    progress.reminded_ms = decision.now_ms;
  }
  wake_by(node.wake_ms, progress.reminded_ms + remind_ms, decision.now_ms);
}

// Returns false if the phase has run past it, and the repair has failed.
bool is_within(Decision& decision, Node& node, const Repair& repair, int64_t limit_ms,
               TaskKind kind) {
  wake_by(node.wake_ms, repair.phase_ms + limit_ms, decision.now_ms);
  // A provider that is at work has a deadline of its own, and its result is awaited.
  if (decision.now_ms < repair.phase_ms + limit_ms || (node.task && node.task->has_begun)) {
    return true;
  }
  const auto setback = node.setbacks.find(name_of(kind));
  const std::string& why = setback != node.setbacks.end() && repair.held_because.empty()
                               ? setback->second.text
                               : repair.held_because;
  end_repair(decision, node, Phase::failed,
             fmt::format("it was still {} after {}{}", name_of(repair.phase),
                         duration_text(limit_ms), why.empty() ? "" : ": " + why));
  return false;
}

void fall_back(Decision& decision, Node& node, Repair& repair, Phase phase,
               const Objection& objection) {
  if (repair.phase > phase) {
    node.progress.is_drained = false;
    repair.approved_by = repair.is_approved_by_person ? repair.approved_by : "";
    enter(decision, node, repair, phase, "it steps back, since " + objection.reason);
  }
  show_hold(decision, node, repair, objection);
}

void approach_action(Decision& decision, Node& node, Repair& repair) {
  const Policy& policy = decision.policy(node);
  const Case it = case_of(decision, node, repair);
  wake_by(node.wake_ms, node.cooled_ms, decision.now_ms);
  if (const Objection objection = objection_at(Gate::cordon, decision, it)) {
    if (objection.guard == kEvidenceGuard) {
      end_repair(decision, node, Phase::withdrawn, objection.reason);
    } else {
      fall_back(decision, node, repair, Phase::recommended, objection);
    }
    return;
  }
  if (repair.phase == Phase::recommended) {
    repair.wait_began_ms = decision.now_ms;
    enter(decision, node, repair, Phase::waiting,
          join({repair.is_approved_by_person ? "it was approved" : "rule 8: the policy consents",
                join(policy.warnings(), "; ")},
               policy.warnings().empty() ? "" : "; "));
  }
  wake_by(node.wake_ms, repair.wait_began_ms + policy.wait_ms, decision.now_ms);
  if (const Objection objection =
          repair.action == Remedy::withdraw
              ? Objection{"withdrawal", "the node stays cordoned while its alert stands"}
              : objection_at(Gate::drain, decision, it)) {
    fall_back(decision, node, repair, Phase::waiting, objection);
    return;
  }
  show_hold(decision, node, repair, {});
  if (repair.phase == Phase::waiting) {
    repair.approved_by = repair.is_approved_by_person ? repair.approved_by : "policy";
    enter(decision, node, repair, Phase::draining,
          node.progress.is_idle ? "the node is idle"
          : repair.skips_wait   ? "the approver skipped the wait"
                                : "rule 10: the wait is over");
  }
  repair.target_host = it.needs_spare ? node.spare.host : "";
  if (repair.phase == Phase::draining && node.progress.is_drained) {
    enter(decision, node, repair, Phase::acting,
          fmt::format("{}{}; it loses {}", name_of(repair.action),
                      repair.target_host.empty() ? "" : " on " + repair.target_host,
                      repair.data_lost));
  }
  const bool drains = repair.phase == Phase::draining;
  const TaskKind draining_task =
      node.setbacks.contains(name_of(TaskKind::vet)) ? TaskKind::vet : TaskKind::drain;
  is_within(decision, node, repair, drains ? policy.drain_limit_ms : policy.act_limit_ms,
            drains ? draining_task : TaskKind::act);
}

void rejoin(Decision& decision, Node& node, Repair& repair) {
  const Objection objection = objection_at(Gate::rejoin, decision, case_of(decision, node, repair));
  show_hold(decision, node, repair, objection);
  const std::vector<Alert> alerts = live_alerts(node);
  if (!alerts.empty() && alerts.front().action != Fix::none && has_booted_anew(node, repair)) {
    end_repair(decision, node, Phase::failed, "after the new boot there is " + alerts[0].summary);
  } else if (!objection) {
    const auto& provider = decision.cluster(node.cluster).provider;
    node.rejoined_ms = provider && provider->uses_our_hosts ? decision.now_ms : 0;
    end_repair(decision, node, Phase::done, "the node is healthy on a new boot");
  } else {
    is_within(decision, node, repair, decision.policy(node).rejoin_limit_ms, TaskKind::look);
  }
}

void advance(Decision& decision, Node& node, Repair& repair) {
  if (repair.acted_ms == 0) {
    approach_action(decision, node, repair);
  } else if (repair.phase == Phase::acting) {
    is_within(decision, node, repair, decision.policy(node).act_limit_ms, TaskKind::act);
  } else {
    rejoin(decision, node, repair);
  }
}

bool wants_cordon(Decision& decision, Node& node) {
  const Policy& policy = decision.policy(node);
  node.progress.cordon_awaits_budget = false;
  const bool is_unwell =
      node.cordon.is_for_a_request || !node.view.is_ready || !live_alerts(node).empty();
  node.is_removed =
      node.is_removed && (node.awaits_placement || node.view.is_gone || !node.view.is_ready ||
                          node.view.boot_id == node.progress.old_scheduler_boot_id);
  node.cordon.is_kept =
      node.cordon.is_kept && is_unwell && !node.view.is_gone && node.cordon.is_seen;
  node.cordon.is_for_a_request = node.cordon.is_for_a_request && node.cordon.is_kept;
  if (!node.repair || node.cordon.is_kept) {
    return node.cordon.is_kept || (node.is_removed && !node.cordon.mark.empty());
  }
  const Repair& repair = *node.repair;
  if (repair.phase != Phase::recommended) {
    return true;
  }
  const bool is_urgent = (policy.cordons_at_once &&
                          std::ranges::any_of(repair.evidence,
                                              [](const Alert& alert) {
                                                return alert.severity == health::Severity::critical;
                                              })) ||
                         (policy.requeues_jobs && has_fatal_fault(repair));
  if (!is_urgent || policy.mode == Mode::shadow || node.is_out()) {
    return is_urgent && policy.mode != Mode::shadow;
  }
  Case it = case_of(decision, node, repair);
  it.is_early = true;
  const Objection objection = objection_at(Gate::cordon, decision, it);
  node.progress.cordon_awaits_budget = objection.guard == kBudgetGuard;
  return !objection;
}

}  // namespace

bool has_fatal_fault(const Repair& repair) {
  return std::ranges::any_of(repair.evidence, [](const Alert& alert) {
    return alert.hardware && alert.severity == health::Severity::critical;
  });
}

bool may_requeue_jobs(const Decision& decision, const Node& node) {
  const Cluster& cluster = decision.cluster(node.cluster);
  return cluster.policy.requeues_jobs && cluster.policy.mode == Mode::active &&
         !cluster.breaker.is_open && node.cordon.is_seen && node.repair &&
         node.repair->phase < Phase::draining && has_fatal_fault(*node.repair) &&
         !node.progress.has_requeued;
}

bool needs_spare(const Decision& decision, const Node& node, const Repair& repair) {
  const std::optional<ProviderTraits>& provider = decision.cluster(node.cluster).provider;
  const bool is_host_sick = calls_for(node.chart, Fix::migrate) ||
                            calls_for(decision.host(node.host).chart, Fix::migrate);
  return provider && provider->uses_our_hosts &&
         (repair.action == Remedy::migrate ||
          (repair.action == Remedy::reprovision && is_host_sick));
}

void enter(Decision& decision, Node& node, Repair& repair, Phase phase, const std::string& text,
           const std::string& actor) {
  const bool steps_back = phase < repair.phase;
  repair.phase = phase;
  repair.phase_ms = decision.now_ms;
  repair.held_by.clear();
  repair.held_because.clear();
  node.progress.announced_hold.clear();
  decision.event(node, steps_back ? "repair.paused" : "repair." + name_of(phase), text, actor);
}

void expect_unreserved(const Decision& decision, const std::string& host) {
  if (const Strings keys = decision.nodes_with_spare(host); !keys.empty()) {
    throw Refusal(Refusal::Kind::conflict,
                  fmt::format("{} is reserved as the spare of {}", host, keys.front()));
  }
}

void end_repair(Decision& decision, Node& node, Phase phase, const std::string& outcome,
                const std::string& actor) {
  if (!node.repair) {
    return;
  }
  Repair& repair = *node.repair;
  const bool was_acting = repair.phase == Phase::acting && repair.acted_ms != 0;
  repair.outcome = outcome;
  repair.ended_ms = decision.now_ms;
  node.cooled_ms = decision.now_ms + decision.policy(node).cooldown_ms;
  if (phase != Phase::withdrawn) {
    node.cordon.is_kept = phase == Phase::failed;
    node.cordon.is_for_a_request = node.cordon.is_kept && !repair.requests.empty();
  }
  if (phase == Phase::failed && was_acting) {
    node.mending = {};
    // Something of the node may be on its spare by now.
    if (!repair.target_host.empty() && repair.target_host == node.spare.host) {
      revalidate_after(decision, {.id = repair.id, .cluster = repair.cluster, .node = repair.node},
                       std::exchange(node.spare, {}).host);
    }
  }
  if (repair.acted_ms != 0) {
    node.last_action_failed =
        phase == Phase::failed && (was_acting || !has_booted_anew(node, repair));
  }
  enter(decision, node, repair, phase, outcome, actor);
  decision.keep(repair);
  node.repair.reset();
  std::erase_if(node.setbacks, [](const auto& each) {
    return !is_one_of(each.first, {name_of(TaskKind::uncordon), name_of(TaskKind::announce_move)});
  });
}

void reconcile(Decision& decision, Node& node) {
  node.wake_ms = 0;
  refresh_alerts(decision, node);
  // A fault that outlives a repair opens the next.
  for (int round = 0; round < 2; ++round) {
    take_label(decision, node);
    recommend(decision, node);
    if (!node.repair) {
      break;
    }
    advance(decision, node, *node.repair);
    if (node.repair) {
      decision.keep(*node.repair);
      break;
    }
  }
  give_next_task(decision, node, wants_cordon(decision, node));
  decision.index(node);
}

}  // namespace requal::remediation
