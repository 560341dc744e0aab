#include "orchestrator/remediation/policies/preview.hpp"

#include <algorithm>

#include "platform/error.hpp"

namespace requal::policies {
namespace {

using remediation::PastFault;

std::vector<HandOver> hand_overs_in(const remediation::Trace& trace,
                                    const std::vector<ChecklistFault>& before,
                                    const std::vector<ChecklistFault>& after) {
  std::map<std::string, Strings> nodes_by_fault;
  for (const PastFault& past : trace.faults) {
    nodes_by_fault[past.fault].push_back(past.node);
  }
  std::vector<HandOver> found;
  for (size_t at = 0; at < before.size(); ++at) {
    for (const bool becomes_automatic : {true, false}) {
      const ChecklistFault& with = becomes_automatic ? after[at] : before[at];
      const ChecklistFault& without = becomes_automatic ? before[at] : after[at];
      const auto times = std::ranges::count_if(nodes_by_fault[with.name], [&](const auto& node) {
        return is_automatic_on(with, node) && !is_automatic_on(without, node);
      });
      if (times > 0 || (with.is_automatic && !without.is_automatic)) {
        found.push_back({with.name, with.action, becomes_automatic, static_cast<int>(times)});
      }
    }
  }
  std::ranges::stable_sort(found, std::greater(), &HandOver::times);
  return found;
}

}  // namespace

void History::add(const remediation::Event& event) {
  if (event.type == "repair.acting") {
    for (auto at = open_.lower_bound({event.node, ""});
         at != open_.end() && at->first.first == event.node; ++at) {
      mended_.insert(at->second);
    }
  }
  if (!event.type.starts_with("alert.") || event.node.empty()) {
    return;
  }
  const auto alert = from_json<health::Alert>(event.data);
  const std::pair key(event.node, alert.summary);
  if (event.type == "alert.cleared") {
    if (const auto ended = open_.extract(key); ended && !mended_.contains(ended.mapped())) {
      trace.faults[ended.mapped()].end_ms = event.at_ms;
    }
  } else if ((alert.action != health::Fix::none || event.type == "alert.unmapped") &&
             open_.try_emplace(key, trace.faults.size()).second) {
    trace.faults.push_back({event.node, alert.name, alert.device,
                            std::clamp(alert.since_ms, event.at_ms - kHourMs, event.at_ms)});
  }
}

Comparison compare(remediation::Trace trace, const Policy& present, const Policy& proposed,
                   const health::FaultCatalog& catalog, const Deadline& deadline) {
  Comparison it{.is_cut_short = trace.faults.size() > Comparison::kMostFaults};
  std::ranges::stable_sort(trace.faults, {}, &PastFault::start_ms);
  if (it.is_cut_short) {
    trace.faults.erase(trace.faults.begin(), trace.faults.end() - Comparison::kMostFaults);
  }
  it.since_ms = trace.faults.empty() ? 0 : trace.faults.front().start_ms;
  it.hand_overs =
      hand_overs_in(trace, checklist_of(present, catalog), checklist_of(proposed, catalog));
  try {
    const auto before = replay(trace, present, it.assumptions, catalog, deadline);
    it.proposed = encode(present) == encode(proposed)
                      ? before
                      : replay(trace, proposed, it.assumptions, catalog, deadline);
    it.present = before;
  } catch (const TimeoutError&) {
    // Ignored: the rest holds without the figures, and their absence says why.
  }
  return it;
}

}  // namespace requal::policies
