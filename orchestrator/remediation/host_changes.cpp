// A host gets a new name, or leaves the fleet.
#include "orchestrator/remediation/host_changes.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "orchestrator/remediation/decision.hpp"

namespace requal::remediation {
namespace {

[[noreturn]] void refuse_host_change(const std::string& why) {
  throw Refusal(Refusal::Kind::conflict, why);
}

void rename_fault_memos(Decision& decision, const HostRenamed& input) {
  const std::string start = fmt::format("serial/{}/", input.host);
  const auto& memos = decision.state().memos;
  Strings serials;
  for (auto at = memos.lower_bound(start); at != memos.end() && at->first.starts_with(start);
       ++at) {
    serials.push_back(at->first.substr(start.size()));
  }
  for (const std::string& serial : serials) {
    const Memo memo =
        std::exchange(decision.edit_memo(start + serial), {.until_ms = decision.now_ms});
    decision.edit_memo(fmt::format("serial/{}/{}", input.new_name, serial)) = memo;
  }
}

}  // namespace

void expect_forgettable(const State& state, const std::string& host) {
  for (const auto& [key, node] : state.nodes) {
    const bool is_source = node.host == host && node.repair && node.repair->phase == Phase::acting;
    const bool is_unannounced = std::ranges::any_of(node.unannounced, [&](const Move& move) {
      return move.order.host == host || move.order.target_host == host;
    });
    if (is_source || is_unannounced || node.spare.host == host) {
      refuse_host_change(fmt::format("a repair of the node {} is using {}", key, host));
    }
  }
}

void expect_renameable(const State& state, const std::string& host) {
  expect_forgettable(state, host);
  const auto known = state.hosts.find(host);
  if (known == state.hosts.end()) {
    return;
  }
  if (const std::optional<Task>& task = known->second.task; task && task->has_begun) {
    refuse_host_change(host + " is being vacated; try again in a moment");
  }
  for (const std::string& key : known->second.nodes) {
    const Node& node = state.nodes.at(key);
    if (node.repair || node.task) {
      refuse_host_change(fmt::format("the node {} on {} is being repaired", key, host));
    }
    if (node.is_bare_metal() && node.is_present()) {
      refuse_host_change(fmt::format(
          "{} is the bare-metal node {}, and so must have its name; rename the node first", host,
          key));
    }
  }
}

void take_renaming(Decision& decision, const HostRenamed& input) {
  expect_renameable(decision.state(), input.host);
  // A host that had the new name before may have left a record.
  take_forgetting(decision, {input.new_name});
  rename_fault_memos(decision, input);
  if (!decision.state().hosts.contains(input.host)) {
    return;
  }
  HostRecord& host = decision.edit_host(input.new_name) = decision.host(input.host);
  decision.erase_host(input.host);
  for (const std::string& key : host.nodes) {
    const Node& node = decision.state().nodes.at(key);
    decision.edit_node(node.cluster, node.name).host = input.new_name;
  }
  if (!host.chart.report.name.empty()) {
    host.chart.report.name = input.new_name;
  }
  for (std::optional<Revalidation>* each : {&host.deferred, &host.revalidation}) {
    if (*each) {
      (*each)->order.host = input.new_name;
    }
  }
  host.task.reset();  // it is issued again, under the new name
  reconcile(decision, input.new_name, host);
}

void take_forgetting(Decision& decision, const HostForgotten& input) {
  expect_forgettable(decision.state(), input.host);
  for (const std::string& key : Strings(decision.host(input.host).nodes)) {
    const Node& found = decision.state().nodes.at(key);
    Node& node = decision.edit_node(found.cluster, found.name);
    place(decision, node, "", "");
    reconcile(decision, node);
  }
  decision.erase_host(input.host);
}

}  // namespace requal::remediation
