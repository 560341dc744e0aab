// Rule 17: a host that was left is vacated, perhaps power-cycled, and left to the queue.
#include "orchestrator/remediation/revalidation.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "orchestrator/remediation/decision.hpp"

namespace requal::remediation {
namespace {

using Status = TaskResult::Status;

constexpr int64_t kRetryMs = kMinuteMs;

void say(Decision& decision, const Revalidation& it, const std::string& type,
         const std::string& text) {
  decision.event({.type = type,
                  .cluster = it.cluster,
                  .host = it.order.host,
                  .repair = it.repair,
                  .text = text});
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

void begin(Decision& decision, Revalidation it, bool is_vacated) {
  HostRecord& host = decision.edit_host(it.order.host);
  std::ranges::move(std::exchange(host.muted_faults, {}), std::back_inserter(it.order.faults));
  it.order.since_ms = decision.now_ms;
  it.power_cycles = !it.cluster.empty() && decision.cluster(it.cluster).policy.power_cycles &&
                    has_lost_a_device(decision, it.order.faults);
  // With no cluster named, the tenant may have been any one's.
  for (const auto& [cluster, record] : decision.state().clusters) {
    it.order.erases_drives = it.order.erases_drives ||
                             (record.policy.erases_drives && is_one_of(it.cluster, {"", cluster}));
  }
  decision.tell_queue({it});
  it.step = is_vacated ? TaskKind::power_cycle : TaskKind::vacate;
  host.revalidation = !is_vacated || it.power_cycles ? std::optional(it) : std::nullopt;
  host.retry_ms = 0;
  host.deferred.reset();
}

}  // namespace

void revalidate_after(Decision& decision, const Repair& repair, const std::string& host) {
  if (host.empty() || decision.host(host).revalidation) {
    return;
  }
  HostRecord& record = decision.edit_host(host);
  Revalidation& it = record.deferred ? *record.deferred : record.deferred.emplace();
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
  if (!record.nodes.empty()) {
    say(decision, it, "validation.deferred",
        "it is validated once these have left too: " + join(record.nodes));
  }
  reconcile(decision, host, record);
}

Reply take_vacated_host(Decision& decision, const HostVacated& input) {
  const HostRecord& host = decision.host(input.order.host);
  if (!input.cluster.empty()) {
    static_cast<void>(decision.cluster(input.cluster));
  }
  expect_unreserved(decision, input.order.host);
  for (const std::string& key : host.nodes) {
    const Node& node = decision.state().nodes.at(key);
    if (node.repair && node.repair->phase == Phase::acting) {
      throw Refusal(Refusal::Kind::conflict, fmt::format("the node {} is being acted on, on {}",
                                                         node.name, input.order.host));
    }
  }
  for (const std::string& key : Strings(host.nodes)) {
    const Node& found = decision.state().nodes.at(key);
    Node& node = decision.edit_node(found.cluster, found.name);
    place(decision, node, "", "");
    reconcile(decision, node);
  }
  Revalidation it{.cluster = input.cluster, .order = input.order};
  HostRecord& record = decision.edit_host(input.order.host);
  if (record.deferred) {
    std::ranges::copy(record.deferred->order.faults, std::back_inserter(it.order.faults));
    it.order.second_faults = record.deferred->order.second_faults;
  }
  begin(decision, it, true);
  reconcile(decision, input.order.host, record);
  return {.is_new = true};
}

// A condition that still holds stands.
Reply take_pass(Decision& decision, const HostPassed& input) {
  if (!decision.host(input.host).chart.report.episodes.empty()) {
    HostRecord& host = decision.edit_host(input.host);
    for (health::Episode& episode : host.chart.report.episodes) {
      episode.is_dismissed |= !episode.is_condition && episode.last_ms < input.asked_ms;
    }
    reconcile(decision, input.host, host);
  }
  return {};
}

void reconcile(Decision& decision, const std::string& name, HostRecord& host) {
  host.wake_ms = 0;
  refresh_alerts(decision, name, host);
  if (host.deferred && host.nodes.empty() && !host.revalidation &&
      !decision.awaits_announcement(name)) {
    begin(decision, *host.deferred, false);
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
    host.revalidation.reset();
  } else if (is_done && it.power_cycles) {
    it.step = TaskKind::power_cycle;
  } else if (is_done) {
    host.revalidation.reset();
  } else if (result.status != Status::failed_for_good && --it.tries_left > 0) {
    say(decision, it, "validation.retried", result.text);
    host.retry_ms = decision.now_ms + kRetryMs;
  } else {
    decision.tell_queue({it, result.text});
    host.revalidation.reset();
  }
}

ValidationRequest request_for(const Revalidation& revalidation) {
  const ValidationOrder& order = revalidation.order;
  ValidationRequest request{
      .host = order.host,
      .origin = Origin::engine,
      .requester = order.requester,
      .why = revalidation.repair == 0
                 ? "its tenant has left"
                 : fmt::format("rule 17: repair {} left the host", revalidation.repair),
      .faults = order.faults,
      .cluster = revalidation.cluster,
      .repair = revalidation.repair,
      .since_ms = order.since_ms};
  for (const SecondFault& fault : order.second_faults) {
    request.repeat_faults.push_back({fault.serial, fault.fault, fault.text});
  }
  return request;
}

void add_engine_facts(const State& state, const std::string& host, queue::HostFacts& facts) {
  const auto found = state.hosts.find(host);
  if (found == state.hosts.end()) {
    return;
  }
  const HostRecord& record = found->second;
  facts.is_being_vacated = record.revalidation.has_value();
  facts.muted_faults = record.muted_faults;
  if (!record.nodes.empty()) {
    facts.occupant =
        fmt::format("the node {} is on {}", state.nodes.at(record.nodes.front()).name, host);
  }
}

}  // namespace requal::remediation
