// What people and detectors ask for, and approvers' answers.
#include <algorithm>

#include <fmt/format.h>

#include "orchestrator/remediation/decision.hpp"

namespace requal::remediation {
namespace {

using Kind = Refusal::Kind;

constexpr int64_t kRequestKeptMs = 30 * kDayMs;
constexpr size_t kMostRequests = 32;  // of one repair

std::string memo_key(const std::string& cluster, const Request& request) {
  return "request/" + encode(Strings{cluster, request.requester, request.request_id});
}

std::string subject_of(const std::string& node, const Request& request) {
  return fmt::format("{} of {}", name_of(request.action), node);
}

// The repair that took it, if it was made before; else 0.
int64_t repair_of(const Decision& decision, const std::string& cluster, const std::string& node,
                  const Request& request) {
  const auto memo = decision.state().memos.find(memo_key(cluster, request));
  if (memo != decision.state().memos.end() && memo->second.subject != subject_of(node, request)) {
    throw Refusal(Kind::conflict, "that request id was given for the " + memo->second.subject);
  }
  return memo != decision.state().memos.end() ? memo->second.number : 0;
}

void expect_sound(const Request& request) {
  if (request.action < Remedy::reboot) {
    throw Refusal(Kind::invalid, "the action must be reboot, reprovision, migrate or remove");
  }
  if (trim(request.evidence).empty()) {
    throw Refusal(Kind::invalid, "rule 1: a request needs evidence");
  }
  if (request.requester.empty() || request.request_id.empty()) {
    throw Refusal(Kind::invalid, "rule 13: a request needs a detector and a request id");
  }
  if (request.action == Remedy::remove && !request.is_person) {
    throw Refusal(Kind::forbidden, "rule 14: only a person asks for remove");
  }
}

// Empty if the node can take a request now.
std::string obstacle_on(const Node& node) {
  return node.view.is_gone || node.is_removed ? "the node is gone"
         : node.repair && node.repair->acted_ms != 0
             ? fmt::format("repair {} is acting on the node; ask once it ends", node.repair->id)
         : node.repair && node.repair->requests.size() >= kMostRequests
             ? fmt::format("repair {} has {} requests already", node.repair->id, kMostRequests)
             : "";
}

int64_t add_request(Decision& decision, Node& node, const Request& request) {
  Repair& repair = node.repair ? *node.repair : open_repair(decision, node);
  repair.requests.push_back(request);
  decision.edit_memo(memo_key(node.cluster, request)) = {
      repair.id, decision.now_ms + kRequestKeptMs, subject_of(node.name, request)};
  if (!request.is_person) {
    count_towards_breaker(decision, node, {.name = "requests of " + request.requester});
  }
  decision.event(node, "repair.requested",
                 fmt::format("{}, as request {}: {}", name_of(request.action), request.request_id,
                             request.evidence),
                 request.requester + (request.is_external ? " (external)" : ""));
  return repair.id;
}

void approve(Decision& decision, Node& node, Repair& repair, const Answered& input) {
  if (repair.was_upgraded && input.expected == Remedy::none && input.action == Remedy::none) {
    throw Refusal(Kind::conflict,
                  fmt::format("its action has become {0}, which loses {1}; say that you expect {0}",
                              name_of(repair.action), repair.data_lost));
  }
  if (input.action == Remedy::withdraw && repair.recommended != Remedy::withdraw) {
    throw Refusal(Kind::invalid, "the action must be reboot, reprovision, migrate or remove");
  }
  if (input.action != Remedy::none && input.action != repair.action) {
    repair.rule = fmt::format("rule 8: {} chose {} over {}", input.actor, name_of(input.action),
                              name_of(repair.recommended));
    repair.action = allowed_action(decision, node, input.action, repair.rule);
    repair.data_lost = data_lost_by(repair.action);
  }
  node.progress.approved_for.clear();
  std::ranges::transform(repair.evidence, std::back_inserter(node.progress.approved_for),
                         &health::Alert::summary);
  repair.was_upgraded = false;
  repair.approved_by = input.actor;
  repair.is_approved_by_person = true;
  repair.skips_wait = repair.skips_wait || input.skips_wait;
  decision.event(node, "repair.approved",
                 fmt::format("{}{}, which loses {}{}", name_of(repair.action),
                             repair.skips_wait ? " with no wait" : "", repair.data_lost,
                             input.reason.empty() ? "" : ": " + input.reason),
                 input.actor);
}

}  // namespace

Reply take_request(Decision& decision, const Requested& input) {
  expect_sound(input.request);
  const State& state = decision.state();
  const auto known = state.nodes.find(Node::key_of(input.cluster, input.node));
  if (const int64_t id = repair_of(decision, input.cluster, input.node, input.request); id != 0) {
    return {.id = id};
  }
  if (known == state.nodes.end()) {
    throw Refusal(Kind::not_found, fmt::format("the cluster has no node named '{}'", input.node));
  }
  if (const std::string obstacle = obstacle_on(known->second); !obstacle.empty()) {
    throw Refusal(Kind::conflict, obstacle);
  }
  Node& node = decision.edit_node(input.cluster, input.node);
  const int64_t id = add_request(decision, node, input.request);
  reconcile(decision, node);
  return {.id = id, .is_new = true};
}

// A label stays on its node, so one that cannot be taken now is taken later.
void take_label(Decision& decision, Node& node) {
  if (!node.view.request || encode(*node.view.request) == node.label_seen ||
      !obstacle_on(node).empty()) {
    return;
  }
  const LabelRequest label = *node.view.request;
  const Request request{.action = enum_named<Remedy>(lower(label.action)).value_or(Remedy::none),
                        .requester = printable(label.detector, 100),
                        .is_external = true,
                        .request_id = printable(label.request_id, 200),
                        .evidence = printable(label.evidence)};
  try {
    expect_sound(request);
    const int most = decision.policy(node).label_requests_an_hour;
    if (most == 0) {
      throw Refusal(Kind::forbidden, "the policy takes no request by label");
    }
    if (repair_of(decision, node.cluster, node.name, request) == 0) {
      const Occurrences& taken = decision.cluster(node.cluster).label_requests;
      if (count_since(taken, "", decision.now_ms - kHourMs) >= most) {
        wake_by(node.wake_ms, taken[taken.size() - most].at_ms + kHourMs, decision.now_ms);
        return;
      }
      record(decision.edit_cluster(node.cluster).label_requests, {"", decision.now_ms}, kHourMs);
      add_request(decision, node, request);
    }
  } catch (const Refusal& refusal) {
    decision.event(node, "request.refused", std::string("its label: ") + refusal.what());
  }
  node.label_seen = encode(label);
}

void take_answer(Decision& decision, const Answered& input) {
  const auto open = decision.indexed().repairs.find(input.repair);
  const Node* found =
      open != decision.indexed().repairs.end() ? &decision.state().nodes.at(open->second) : nullptr;
  if (found == nullptr || !found->repair) {
    throw Refusal(Kind::conflict, fmt::format("repair {} has ended", input.repair));
  }
  if (found->repair->acted_ms != 0) {
    throw Refusal(Kind::conflict, "its action has begun, and cannot be taken back");
  }
  if (input.expected != Remedy::none && input.expected != found->repair->action) {
    throw Refusal(Kind::conflict,
                  fmt::format("its action has become {}, which loses {}",
                              name_of(found->repair->action), found->repair->data_lost));
  }
  Node& node = decision.edit_node(found->cluster, found->name);
  if (input.answer == Answered::Answer::approve && node.repair) {
    approve(decision, node, *node.repair, input);
  } else {
    decline_alerts(node);
    end_repair(decision, node,
               input.answer == Answered::Answer::reject ? Phase::rejected : Phase::cancelled,
               input.reason.empty() ? "no reason was given" : input.reason, input.actor);
  }
  reconcile(decision, node);
}

}  // namespace requal::remediation
