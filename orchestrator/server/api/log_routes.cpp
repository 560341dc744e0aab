// What has happened: events, and the audit log.
#include "orchestrator/server/api/route.hpp"

namespace requal::api {
namespace {

using remediation::Event;

constexpr Seconds kKeepAlive{10};
constexpr long kMostStreams = 64;

std::vector<Event> notes_by(server::Core& core, const Filter& filter) {
  std::vector<Event> events;
  core.read_store([&](Transaction& store) { events = store.events(filter); });
  return events;
}

HttpResponse list_events(Call& call) {
  const std::vector<Event> events = notes_by(call.core, call.filter());
  return page("events", events, next_after(call, events, &Event::id));
}

// Each stream holds a copy of `streams`, which so counts them.
HttpResponse stream_events(const std::shared_ptr<bool>& streams, Call& call) {
  if (streams.use_count() > kMostStreams) {
    return problem(429, fmt::format("at most {} streams are open at once", kMostStreams));
  }
  if (const auto resumed = call.request.headers.find("last-event-id");
      resumed != call.request.headers.end()) {
    call.arguments["after"] = resumed->second;
  }
  const Filter first{.cluster = call.cluster(),
                     .past_id = call.number("after", call.core.last_event_id())};
  return {.headers = {{"content-type", "text/event-stream"}, {"cache-control", "no-store"}},
          .stream = [&core = call.core, first, streams, is_let_in = call.is_still_let_in](
                        const ByteSink& send, const std::stop_token& stop) {
            for (Filter filter = first; !stop.stop_requested() && is_let_in();) {
              const int64_t newest = core.last_event_id();
              const std::vector<Event> events = notes_by(core, filter);
              std::string text = events.empty() ? ":\n\n" : "";
              for (const Event& event : events) {
                text += fmt::format("id: {}\nevent: {}\ndata: {}\n\n", event.id, event.type,
                                    encode(event));
              }
              send(text);
              filter.past_id = events.empty() ? std::max(newest, filter.past_id) : events.back().id;
              core.await_event_past(filter.past_id, Deadline(kKeepAlive), stop);
            }
          }};
}

HttpResponse list_audit(Call& call) {
  std::vector<AuditEntry> entries;
  call.core.read_store([&](Transaction& store) { entries = store.audit_entries(call.filter()); });
  return page("entries", entries, next_after(call, entries, &AuditEntry::id));
}

}  // namespace

Routes log_routes() {
  return {{"GET",
           "/v1/events",
           "List events, the oldest first",
           may::kView,
           list_events,
           page_schema<Event>("events"),
           {},
           {"cluster", "limit", "after"}},
          {"GET",
           "/v1/events/stream",
           "Follow them as server-sent events, from now or from Last-Event-ID",
           may::kView,
           std::bind_front(stream_events, std::make_shared<bool>()),
           {},
           {},
           {"cluster", "after"}},
          {"GET",
           "/v1/audit",
           "List the audit log, the newest first",
           may::kView,
           list_audit,
           page_schema<AuditEntry>("entries"),
           {},
           {"cluster", "node", "host", "repair", "limit", "after"}}};
}

}  // namespace requal::api
