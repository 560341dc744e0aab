// The queue of validations. Other routes add to it.
#include "orchestrator/server/api/route.hpp"
#include "orchestrator/validation/queue/queue.hpp"

namespace requal::api {
namespace {

struct QueueEntry {
  int64_t id = 0;
  std::string host;
  Origin origin = Origin::person;
  RequestState state = RequestState::waiting;
  std::string requester;
  std::string why;
  std::string plan;  // empty for its pool's
  int64_t asked_ms = 0;
  int attempts = 0;
  int64_t not_before_ms = 0;
  std::string waits_for;
  std::string run;
};
BOOST_DESCRIBE_STRUCT(QueueEntry, (),
                      (id, host, origin, state, requester, why, plan, asked_ms, attempts,
                       not_before_ms, waits_for, run))

QueueEntry queue_entry_of(const ValidationRequest& request) {
  return {request.id,        request.host,          request.origin,       request.state,
          request.requester, request.why,           request.choices.plan, request.since_ms,
          request.attempts,  request.not_before_ms, request.waits_for,    request.run};
}

HttpResponse list_queue(Call& call) {
  std::vector<QueueEntry> entries;
  call.core.read_store([&](Transaction& store) {
    std::ranges::transform(QueueBook(store).open_after(call.number("after"), call.limit()),
                           std::back_inserter(entries), queue_entry_of);
  });
  if (!entries.empty()) {
    call.leave_work_for_a_server();
  }
  return page("validations", entries, next_after(call, entries, &QueueEntry::id));
}

HttpResponse cancel_queued(Call& call) {
  Transaction& store = call.turn->store;
  const int64_t id = call.number("id");
  const std::optional<ValidationRequest> request = QueueBook(store).find(id);
  if (!request || request->state == RequestState::ended) {
    throw Refusal(Refusal::Kind::not_found, fmt::format("the queue has no validation {}", id));
  }
  queue::cancel(store, id, "it was cancelled by " + call.token.name);
  store.audit(request->host, "validation cancelled", fmt::format("validation {}", id));
  QueueEntry entry = queue_entry_of(*request);
  const std::optional<ValidationRequest> now = QueueBook(store).find(id);
  entry.state = now ? now->state : RequestState::ended;
  return json_response(to_json(entry));
}

}  // namespace

Routes queue_routes() {
  return of_the_site({{.method = "GET",
                       .path = "/v1/queue",
                       .summary = "List the validations that run or wait, and why each waits",
                       .roles = may::kView,
                       .answer = list_queue,
                       .response = page_schema<QueueEntry>("validations"),
                       .query = {"limit", "after"}},
                      {.method = "POST",
                       .path = "/v1/queue/{id}/cancel",
                       .summary = "Take a validation off the queue, and abort its run",
                       .roles = may::kOperate,
                       .answer = cancel_queued,
                       .response = schema_of<QueueEntry>()}});
}

}  // namespace requal::api
