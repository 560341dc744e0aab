// Rule 17: a host that was left is vacated, perhaps power-cycled, and validated.
#include <algorithm>

#include <fmt/format.h>

#include "orchestrator/remediation/decision.hpp"

namespace requal::remediation {
namespace {

using Status = TaskResult::Status;

constexpr int64_t kRetryMs = kMinuteMs;

Event& say(Decision& decision, const Revalidation& it, const std::string& type,
           const std::string& text) {
  return decision.event({.type = type,
                         .cluster = it.cluster,
                         .host = it.order.host,
                         .repair = it.repair,
                         .text = text,
                         .data = json::object{{"validation", it.id}}});
}

bool has_lost_a_device(const Decision& decision, const Strings& faults) {
  return std::ranges::any_of(
      faults, [&](const std::string& fault) { return decision.catalog.find(fault).loses_device; });
}

void weigh_serial(Decision& decision, const Repair& repair, const health::Alert& alert,
                  ValidationOrder& order) {
  const std::string& serial = alert.serial.empty() ? alert.uuid : alert.serial;
  if (!alert.hardware || alert.severity != health::Severity::critical || serial.empty()) {
    return;
  }
  // By host too, since a tenant's word must count against no other host's part.
  Memo& last = decision.edit_memo(fmt::format("serial/{}/{}", order.host, serial));
  if (last.number != 0 && last.number != repair.id && last.until_ms > decision.now_ms) {
    order.second_faults.push_back(
        {serial, alert.name,
         fmt::format("{} is its second fatal fault; the first led to repair {}", alert.summary,
                     last.number)});
  }
  last = {repair.id,
          decision.now_ms + decision.cluster(repair.cluster).policy.second_fault_window_ms};
}

// No verdict from before this answers them.
void take_up_muted_faults(Decision& decision, ValidationOrder& order) {
  std::ranges::move(std::exchange(decision.edit_host(order.host).muted_faults, {}),
                    std::back_inserter(order.faults));
  order.since_ms = decision.now_ms;
}

int64_t begin(Decision& decision, Revalidation it, const std::string& why) {
  const std::string name = it.order.host;
  take_up_muted_faults(decision, it.order);
  if (it.step == TaskKind::vacate) {
    it.power_cycles = !it.cluster.empty() && decision.cluster(it.cluster).policy.power_cycles &&
                      has_lost_a_device(decision, it.order.faults);
    // With no cluster named, the tenant may have been any one's.
    for (const auto& [cluster, record] : decision.state().clusters) {
      it.order.erases_drives = it.order.erases_drives || (record.policy.erases_drives &&
                                                          is_one_of(it.cluster, {"", cluster}));
    }
  }
  it.id = decision.next_number("validation");
  say(decision, it, "validation.queued", why).actor = it.order.requester;
  HostRecord& host = decision.edit_host(name);
  host.revalidation = it;
  host.retry_ms = 0;
  host.deferred.reset();
  return it.id;
}

void conclude(Decision& decision, HostRecord& host, const Revalidation& it,
              const ValidationResult& result) {
  const bool has_passed = result.verdict == Verdict::pass;
  Event& event =
      say(decision, it,
          has_passed                        ? "validation.passed"
          : result.verdict == Verdict::fail ? "validation.failed"
                                            : "validation.inconclusive",
          fmt::format(
              "{}{}{}",
              result.host_state.empty() ? "" : "the host is " + result.host_state + ", because ",
              result.reason, result.ticket ? fmt::format("; see ticket {}", *result.ticket) : ""));
  event.data = to_json(result);
  event.data.as_object()["validation"] = it.id;
  // A pass answers the events from before it. A condition that still holds stands.
  for (health::Episode& episode : host.chart.report.episodes) {
    episode.is_dismissed = episode.is_dismissed || (has_passed && !episode.is_condition &&
                                                    episode.last_ms < it.order.since_ms);
  }
  host.revalidation.reset();
}

}  // namespace

void revalidate_after(Decision& decision, const Repair& repair, const std::string& host) {
  if (host.empty() || decision.host(host).revalidation) {
    return;
  }
  HostRecord& file = decision.edit_host(host);
  Revalidation& it = file.deferred ? *file.deferred : file.deferred.emplace();
  it.cluster = repair.cluster;
  it.repair = repair.id;
  it.order.host = host;
  it.order.requester = kEngineActor;
  it.order.left_nodes.push_back(repair.node);
  for (const health::Alert& alert : repair.evidence) {
    std::ranges::transform(alert.signals, std::back_inserter(it.order.faults),
                           &health::AlertCause::name);
    weigh_serial(decision, repair, alert, it.order);
  }
  if (!file.nodes.empty()) {
    say(decision, it, "validation.deferred",
        "it is validated once these have left too: " + join(file.nodes));
  }
  reconcile(decision, host, file);
}

Reply take_validation(Decision& decision, const ValidationAsked& input) {
  const HostRecord& host = decision.host(input.order.host);
  if (!input.cluster.empty()) {
    static_cast<void>(decision.cluster(input.cluster));
  }
  expect_unreserved(decision, input.order.host);
  if (std::optional<Revalidation> queued = host.revalidation) {
    if (input.is_owed && !host.task) {
      take_up_muted_faults(decision, queued->order);
      queued->tries_left = Revalidation().tries_left;
      decision.edit_host(input.order.host).revalidation = queued;
    } else if (!input.vacates) {
      throw Refusal(Refusal::Kind::conflict, input.order.host + " is being validated already");
    }
    return {.id = queued->id};
  }
  for (const std::string& key : host.nodes) {
    const Node& node = decision.state().nodes.at(key);
    if (!input.vacates || (node.repair && node.repair->phase == Phase::acting)) {
      throw Refusal(Refusal::Kind::conflict,
                    fmt::format("the node {} is {} {}", node.name,
                                input.vacates ? "being acted on, on" : "on", input.order.host));
    }
  }
  for (const std::string& key : Strings(host.nodes)) {
    const Node& found = decision.state().nodes.at(key);
    Node& node = decision.edit_node(found.cluster, found.name);
    place(decision, node, "", "");
    reconcile(decision, node);
  }
  Revalidation it{.cluster = input.cluster,
                  .step = input.vacates ? TaskKind::vacate : TaskKind::validate,
                  .tries_left = input.vacates || input.is_owed ? Revalidation().tries_left : 1,
                  .order = input.order};
  HostRecord& file = decision.edit_host(input.order.host);
  if (file.deferred) {
    std::ranges::copy(file.deferred->order.faults, std::back_inserter(it.order.faults));
    it.order.second_faults = file.deferred->order.second_faults;
  }
  const int64_t id =
      begin(decision, it, input.vacates ? "its tenant has left" : "it was asked for");
  reconcile(decision, input.order.host, file);
  return {.id = id, .is_new = true};
}

void reconcile(Decision& decision, const std::string& name, HostRecord& host) {
  host.wake_ms = 0;
  refresh_alerts(decision, name, host);
  if (host.deferred && host.nodes.empty() && !host.revalidation &&
      !decision.awaits_announcement(name)) {
    begin(decision, *host.deferred,
          fmt::format("rule 17: repair {} left the host", host.deferred->repair));
  }
  if (!host.revalidation || host.task) {
    return;
  }
  wake_by(host.wake_ms, host.retry_ms, decision.now_ms);
  if (host.retry_ms <= decision.now_ms) {
    host.task = decision.issue(
        {.kind = host.revalidation->step, .subject = name, .validation = host.revalidation->order});
  }
}

void end_task(Decision& decision, HostRecord& host, const TaskEnded& input) {
  host.task.reset();
  if (!host.revalidation) {
    return;
  }
  Revalidation& it = *host.revalidation;
  const TaskResult& result = input.result;
  const bool is_done = result.status == Status::done;
  if (it.step == TaskKind::power_cycle) {  // once, however it went
    say(decision, it, is_done ? "host.power-cycled" : "host.not-power-cycled",
        is_done ? "it had lost a device: " + join(it.order.faults) : result.text);
    it.step = TaskKind::validate;
  } else if (it.step == TaskKind::vacate && is_done) {
    it.step = it.power_cycles ? TaskKind::power_cycle : TaskKind::validate;
  } else if (is_done && (result.validation.verdict != Verdict::inconclusive ||
                         result.validation.was_aborted)) {
    conclude(decision, host, it, result.validation);
  } else if (result.status == Status::not_yet && decision.now_ms < it.order.since_ms + kDayMs) {
    if (host.retry_ms == 0) {
      say(decision, it, "validation.deferred", "it waits for up to a day: " + result.text);
    }
    host.retry_ms = decision.now_ms + kRetryMs;
  } else if (result.status != Status::hopeless && --it.tries_left > 0) {
    say(decision, it, "validation.retried", is_done ? result.validation.reason : result.text);
    host.retry_ms = decision.now_ms + kRetryMs;
  } else {
    conclude(decision, host, it,
             is_done ? result.validation : ValidationResult{.reason = result.text});
  }
}

}  // namespace requal::remediation
