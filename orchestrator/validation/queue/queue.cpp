#include "orchestrator/validation/queue/queue.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "orchestrator/store/event.hpp"
#include "orchestrator/validation/queue/decisions.hpp"
#include "platform/clock.hpp"
#include "platform/error.hpp"

namespace requal::queue {
namespace {

// Only people can ask without end: each other origin's requests join.
constexpr size_t kMostRequestsAHost = 16;

}  // namespace

void drop_if_commands_died(Transaction& transaction, const std::string& host) {
  for (const ValidationRequest& request : QueueBook(transaction).open_for(host)) {
    if (request.owner && is_known_dead(*request.owner)) {
      store_change(transaction, request,
                   after_attempt(request, AttemptEnd::aborted, {.reason = "its command died"},
                                 unix_now_ms()));
    }
  }
}

int64_t enqueue(Transaction& transaction, ValidationRequest request) {
  QueueBook book(transaction);
  request.host = transaction.host(request.host).name;
  request.requester = request.requester.empty() ? transaction.actor() : request.requester;
  request.why = request.why.empty() ? "it was asked for" : request.why;
  if (request.origin == Origin::person) {
    drop_if_commands_died(transaction, request.host);  // this one takes over their run
  }
  const std::vector<ValidationRequest> open = book.open_for(request.host);
  ValidationRequest after = joined(open, std::move(request), unix_now_ms());
  const auto older = std::ranges::find(open, after.id, &ValidationRequest::id);
  if (older == open.end() && after.origin == Origin::person && open.size() >= kMostRequestsAHost) {
    throw InputError(fmt::format("{} has {} validations queued already", after.host, open.size()));
  }
  return store_change(transaction, older != open.end() ? *older : ValidationRequest(),
                      std::move(after));
}

void cancel(Transaction& transaction, int64_t id, const std::string& reason) {
  const std::optional<ValidationRequest> request = QueueBook(transaction).find(id);
  if (!request || request->state == RequestState::ended || !request->cancel_reason.empty()) {
    return;
  }
  if (transaction.has_run(request->run) && !transaction.run(request->run).verdict &&
      transaction.abort_request(request->run).empty()) {
    transaction.request_abort(request->run, reason);
  }
  ValidationRequest after = *request;
  if (const auto served = sharing_attempt(QueueBook(transaction).open_for(after.host), after.key);
      after.state == RequestState::running && served.front().id != id) {
    after.state = RequestState::waiting;  // the run is another's, and goes on
  }
  store_change(transaction, *request, cancelled(after, reason, unix_now_ms()));
}

std::optional<ValidationRequest> open_request(Transaction& transaction, const std::string& host,
                                              Origin origin) {
  const std::vector<ValidationRequest> open = QueueBook(transaction).open_for(host);
  const auto found = std::ranges::find(open, origin, &ValidationRequest::origin);
  return found != open.end() ? std::optional(*found) : std::nullopt;
}

int64_t store_change(Transaction& transaction, const ValidationRequest& before,
                     ValidationRequest after) {
  QueueBook book(transaction);
  after.id = book.save(after);
  const bool has_ended = after.state == RequestState::ended;
  for (const Announcement& each : announcements(before, after)) {
    const bool is_first = each.type == "validation.queued";
    json::value data = has_ended && !is_first ? to_json(after.result) : json::object();
    data.as_object()["validation"] = after.id;
    transaction.add_event({.at_ms = unix_now_ms(),
                           .type = each.type,
                           .cluster = after.cluster,
                           .host = after.host,
                           .repair = after.repair,
                           .actor = is_first ? after.requester : "requal",
                           .text = each.text,
                           .data = std::move(data)});
  }
  // Nobody was given its id.
  if (has_ended && !after.is_announced) {
    book.remove(after.id);
    if (after.origin != Origin::campaign && after.result && after.result->is_refused) {
      transaction.audit(after.host, "validation not queued", after.result->reason);
    }
  }
  return after.id;
}

}  // namespace requal::queue
