#include <algorithm>
#include <climits>

#include "orchestrator/remediation/stored_state.hpp"
#include "orchestrator/server/api/engine_access.hpp"

namespace requal::api {
namespace {

using remediation::Answered;
using remediation::Repair;

constexpr size_t kLongestWords = 4000;

struct Dismissal {
  Remedy expected_action = Remedy::none;
  std::string reason;
};
BOOST_DESCRIBE_STRUCT(Dismissal, (), (expected_action, reason))

// Another cluster's is not said to exist.
Repair repair_for(const Call& call, Transaction& store, int64_t id) {
  const std::optional<Repair> repair = remediation::find_repair(store, id);
  if (!repair || !is_one_of(call.token.cluster, {"", repair->cluster})) {
    throw Refusal(Refusal::Kind::not_found, fmt::format("there is no repair {}", id));
  }
  return *repair;
}

HttpResponse list_repairs(Call& call) {
  std::vector<Repair> repairs;
  const bool skips_open = call.argument("ended") == "true";
  call.core.read_store([&](Transaction& store) {
    Filter filter = call.filter();
    for (bool has_more = true; has_more && std::ssize(repairs) < filter.limit;) {
      std::vector<Repair> found = remediation::find_repairs(store, filter);
      has_more = std::ssize(found) == filter.limit;
      for (Repair& repair : found) {
        filter.past_id = repair.id;
        if (!(skips_open && repair.is_open()) && std::ssize(repairs) < filter.limit) {
          repairs.push_back(std::move(repair));
        }
      }
    }
  });
  return page("repairs", repairs, next_after(call, repairs, &Repair::id));
}

HttpResponse show_repair(Call& call) {
  Repair repair;
  call.core.read_store(
      [&](Transaction& store) { repair = repair_for(call, store, call.number("id")); });
  return json_response(to_json(repair));
}

Explanation explanation_for(Call& call) {
  Explanation it;
  call.core.read_store([&](Transaction& store) {
    it.repair = repair_for(call, store, call.number("id"));
    it.history = store.audit_entries({.repair = it.repair.id, .limit = INT_MAX});
  });
  std::ranges::reverse(it.history);
  for (const remediation::Guard& guard : remediation::all_guards()) {
    it.guard_rule = guard.name == it.repair.held_by ? guard.rule : it.guard_rule;
  }
  return it;
}

HttpResponse request_repair(Call& call) {
  const auto body = call.read_body<RepairRequest>();
  const remediation::Reply reply =
      tell_engine(call, call.cluster(),
                  remediation::Requested{call.cluster(),
                                         expect_line("node", body.node),
                                         {.action = body.action,
                                          .requester = call.token.name,
                                          .is_person = call.token.role != "detector",
                                          .request_id = expect_line("request_id", body.request_id),
                                          .evidence = printable(body.evidence, kLongestWords)}});
  return json_response(to_json(repair_for(call, call.turn->store, reply.id)),
                       reply.is_new ? 201 : 200);
}

HttpResponse answer(Answered::Answer what, Call& call) {
  const auto body = call.read_body<Approval>();
  const int64_t id = call.number("id");
  tell_engine(call, repair_for(call, call.turn->store, id).cluster,
              Answered{id, call.token.name, what, printable(body.reason, kLongestWords),
                       body.action, body.expected_action, body.skip_wait});
  return json_response(to_json(repair_for(call, call.turn->store, id)));
}

}  // namespace

Routes repair_routes() {
  using Answer = Answered::Answer;
  const json::object repair = schema_of<Repair>();
  return {{"GET",
           "/v1/repairs",
           "List repairs, the newest first",
           may::kView,
           list_repairs,
           page_schema<Repair>("repairs"),
           {},
           {"cluster", "node", "open", "ended", "limit", "after"}},
          {"POST",
           "/v1/clusters/{cluster}/repairs",
           "Ask for a repair; a request id that was given before answers 200",
           may::kRequest,
           request_repair,
           repair,
           schema_of<RepairRequest>(),
           {},
           201},
          {"GET", "/v1/repairs/{id}", "Show a repair", may::kView, show_repair, repair},
          {"GET", "/v1/repairs/{id}/explanation",
           "Show a repair's evidence, its rule, the guard that holds it, and its history",
           may::kView, [](Call& call) { return json_response(to_json(explanation_for(call))); },
           schema_of<Explanation>()},
          {"POST", "/v1/repairs/{id}/approve",
           "Approve a repair, perhaps with another action or no wait", may::kApprove,
           std::bind_front(answer, Answer::approve), repair, schema_of<Approval>()},
          {"POST", "/v1/repairs/{id}/reject", "Reject a repair", may::kApprove,
           std::bind_front(answer, Answer::reject), repair, schema_of<Dismissal>()},
          {"POST", "/v1/repairs/{id}/cancel", "Cancel a repair, unless its action has begun",
           may::kOperate, std::bind_front(answer, Answer::cancel), repair, schema_of<Dismissal>()}};
}

}  // namespace requal::api
