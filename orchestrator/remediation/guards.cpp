#include "orchestrator/remediation/guards.hpp"

#include <fmt/format.h>

namespace requal::remediation {
namespace {

std::string with_setback(const std::string& text, const Node& node, TaskKind kind) {
  const auto setback = node.setbacks.find(name_of(kind));
  return setback == node.setbacks.end() ? text : text + ": " + setback->second.text;
}

std::string evidence(const Case& it) { return it.has_evidence ? "" : "its alerts have cleared"; }

std::string consent(const Case& it) {
  if (it.is_early || it.repair.is_approved_by_person || it.is_automatic) {
    return "";
  }
  return it.repair.needs_person ? "earlier repairs did not help, so only a person can approve it"
                                : "it waits for approval";
}

std::string cooldown(const Case& it) {
  return it.is_early || it.now_ms >= it.node.cooled_ms
             ? ""
             : "the node cools down until " + format_time(it.node.cooled_ms);
}

std::string breaker(const Case& it) {
  return it.cluster.breaker.is_open && (it.is_early || !it.repair.is_approved_by_person)
             ? "the breaker is open, since an alert has spread"
             : "";
}

std::string budget(const Case& it) {
  const int most = ((it.cluster_size * it.cluster.policy.most_out_percent) + 99) / 100;
  return it.node.is_out() || it.others_out < most
             ? ""
             : fmt::format("at most {} of the cluster's {} nodes may be out", most,
                           it.cluster_size);
}

std::string shadow(const Case& it) {
  return it.cluster.policy.mode == Mode::shadow ? "it would go ahead now, but for shadow mode" : "";
}

std::string cordon(const Case& it) {
  return it.node.cordon.is_seen
             ? ""
             : with_setback("the node is not yet cordoned", it.node, TaskKind::cordon);
}

std::string idle(const Case& it) {
  const Policy& policy = it.cluster.policy;
  const int64_t until_ms = it.repair.wait_began_ms + policy.wait_ms;
  if (it.node.progress.is_idle || it.repair.skips_wait ||
      (!policy.never_interrupts && it.now_ms >= until_ms)) {
    return "";
  }
  return with_setback(policy.never_interrupts ? "it waits for jobs to end"
                                              : "it waits for jobs until " + format_time(until_ms),
                      it.node, TaskKind::await_idle);
}

std::string capacity(const Case& it) {
  if (!it.cluster.provider) {
    return "the cluster has no provider to act through";
  }
  if (it.cluster.provider->uses_our_hosts && it.node.host.empty()) {
    return "the node's host is not known; see `requal node place`";
  }
  return it.needs_spare && !it.has_sound_spare
             ? with_setback("it waits for a spare host", it.node, TaskKind::reserve)
             : "";
}

std::string pool(const Case& it) {
  return it.others_at_work < it.cluster.policy.per_pool
             ? ""
             : "another repair is draining or acting in its pool";
}

std::string well(const Case& it) {
  if (!has_booted_anew(it.node, it.repair)) {
    return "it waits for a health report from a new boot";
  }
  return it.node.view.is_ready ? "" : "it waits for the scheduler to call the node ready";
}

}  // namespace

bool has_booted_anew(const Node& node, const Repair& repair) {
  constexpr int64_t kClockSlackMs = 2 * kSecondMs;
  const health::AgentReport& report = node.chart.report;
  if (report.name.empty()) {
    // Slurm's is a time in seconds, which wavers.
    const auto now = parse_number(node.view.boot_id);
    const auto before = parse_number(node.progress.old_scheduler_boot_id);
    return now && before ? *now > *before + 3
                         : node.view.boot_id != node.progress.old_scheduler_boot_id &&
                               !node.view.boot_id.empty();
  }
  return report.boot_id != node.progress.old_boot_id &&
         report.sent_ms - report.uptime_ms >= repair.acted_ms - kClockSlackMs;
}

// Shadow mode comes last at its gate, so that it shows what the others decide.
Guards all_guards() {
  return {{kEvidenceGuard, 1, Gate::cordon, evidence}, {"breaker", 23, Gate::cordon, breaker},
          {"consent", 8, Gate::cordon, consent},       {"cooldown", 21, Gate::cordon, cooldown},
          {kBudgetGuard, 22, Gate::cordon, budget},    {"shadow", 0, Gate::cordon, shadow},
          {"cordon", 15, Gate::drain, cordon},         {kIdleGuard, 10, Gate::drain, idle},
          {kCapacityGuard, 20, Gate::drain, capacity}, {kPoolGuard, 22, Gate::drain, pool},
          {"health", 15, Gate::rejoin, well}};
}

}  // namespace requal::remediation
