// Tickets are of hosts, which belong to the site.
#include "orchestrator/fleet/tickets/bundle.hpp"
#include "orchestrator/fleet/tickets/handling.hpp"
#include "orchestrator/server/api/route.hpp"
#include "orchestrator/store/queue_records.hpp"
#include "orchestrator/validation/recovery.hpp"
#include "orchestrator/validation/ticketing.hpp"
#include "platform/error.hpp"

namespace requal::api {
namespace {

using Kind = Refusal::Kind;
using tickets::CloseRequest;
using tickets::OpenRequest;
using tickets::SiteDeadlines;
using tickets::TicketView;

struct EncodedBundle {
  Strings serials;
  Strings lacks;
  std::string archive;  // in base64
};
BOOST_DESCRIBE_STRUCT(EncodedBundle, (), (serials, lacks, archive))

// A tracker gives the key too, since after a restore a number may be another ticket's.
Ticket ticket_for(const Call& call, Transaction& store) {
  std::optional<Ticket> ticket = TicketBook(store).find(call.number("id"));
  if (!ticket || !is_one_of(call.argument("key"), {"", key_of(*ticket)})) {
    throw Refusal(Kind::not_found, fmt::format("there is no ticket {}{}", call.number("id"),
                                               ticket ? " with that key" : ""));
  }
  return std::move(*ticket);
}

Ticket open_ticket_for(const Call& call) {
  Ticket ticket = ticket_for(call, call.turn->store);
  if (ticket.state == TicketState::closed) {
    throw Refusal(Kind::conflict, fmt::format("ticket {} is closed already", ticket.id));
  }
  return ticket;
}

json::value shown(const Call& call, Transaction& store, const Ticket& ticket) {
  return json_of(tickets::view_of(store, call.core.site(), ticket));
}

HttpResponse changed(const Call& call, int64_t id, int status = 200) {
  return json_response(shown(call, call.turn->store, call.turn->store.ticket(id)), status);
}

HttpResponse list_tickets(Call& call) {
  std::vector<Ticket> found;
  std::vector<TicketView> views;
  call.core.read_store([&](Transaction& store) {
    Filter filter = call.filter();
    filter.host = filter.host.empty() ? "" : store.host(filter.host).name;
    found = TicketBook(store).tickets(filter);
    views.reserve(found.size());
    for (const Ticket& ticket : found) {
      views.push_back(tickets::view_of(store, call.core.site(), ticket));
    }
  });
  return page("tickets", views, next_after(call, found, &Ticket::id));
}

HttpResponse show_ticket(Call& call) {
  json::value view;
  call.core.read_store(
      [&](Transaction& store) { view = shown(call, store, ticket_for(call, store)); });
  return json_response(view);
}

HttpResponse open_ticket(Call& call) {
  return changed(call, tickets::open_by_hand(call.turn->store, call.read_body<OpenRequest>()), 201);
}

HttpResponse acknowledge(Call& call) {
  const int64_t id = open_ticket_for(call).id;
  tickets::acknowledge(call.turn->store, id);
  return changed(call, id);
}

HttpResponse close(Call& call) {
  Transaction& store = call.turn->store;
  const auto body = call.read_body<CloseRequest>();
  const Ticket ticket = open_ticket_for(call);
  Closing closing = tickets::closing_for(ticket, body);
  closing.validates = true;
  try {
    expect_no_run(store, {.name = ticket.host});
  } catch (const InputError& error) {
    throw Refusal(Kind::conflict, error.what());
  }
  close_ticket(store, ticket.id, body.note, closing);
  if (!QueueBook(store).open_for(ticket.host).empty()) {
    call.leave_work_for_a_server();
  }
  return changed(call, ticket.id);
}

// They are made one at a time, so that viewers cannot take more than a core and one bundle's
// memory.
HttpResponse show_bundle(const std::shared_ptr<std::timed_mutex>& turn, Call& call) {
  constexpr Seconds kLongestWaitForABundle{30};
  const std::string format = call.argument("format");
  if (!is_one_of(format, {"", "json"})) {
    throw Refusal(Kind::invalid, "'format' must be json, or be left out for the archive itself");
  }
  const std::unique_lock lock(*turn, std::chrono::system_clock::now() + kLongestWaitForABundle);
  if (!lock) {
    return problem(429, "other bundles are being made; try again");
  }
  tickets::Bundle bundle;
  call.core.read_store([&](Transaction& store) {
    bundle = tickets::make_bundle(store, call.core.site(), ticket_for(call, store).id);
  });
  if (format == "json") {
    return json_response(
        to_json(EncodedBundle{bundle.serials, bundle.lacks, to_base64(bundle.archive)}));
  }
  return {200,
          {{"content-type", "application/gzip"},
           {"content-disposition",
            fmt::format("attachment; filename=\"ticket-{}.tar.gz\"", call.number("id"))}},
          std::move(bundle.archive)};
}

HttpResponse show_deadlines(Call& call) {
  SiteDeadlines deadlines;
  call.core.read_store([&](Transaction& store) { deadlines = tickets::set_deadlines(store, {}); });
  return json_response(to_json(deadlines));
}

HttpResponse set_deadlines(Call& call) {
  for (const auto& impact : as_object(call.body)) {
    for (const auto& time : as_object(impact.value())) {
      if (const Strings known{"respond_s", "restore_s"}; !is_one_of(time.key(), known)) {
        throw Refusal(Kind::invalid, unknown_word("member", time.key(), known));
      }
    }
  }
  return json_response(
      to_json(tickets::set_deadlines(call.turn->store, call.read_body<SiteDeadlines>())));
}

}  // namespace

Routes ticket_routes() {
  const std::string one = "/v1/tickets/{id}";
  const json::object ticket = schema_of<TicketView>();
  const json::object deadlines = schema_of<SiteDeadlines>();
  Routes routes{
      {"GET",
       "/v1/tickets",
       "List the tickets, newest first",
       may::kView,
       list_tickets,
       page_schema<TicketView>("tickets"),
       {},
       {"host", "open", "limit", "after"}},
      {.method = "POST",
       .path = "/v1/tickets",
       .summary = "Open a degradation ticket, or add to the host's open one",
       .roles = may::kOperate,
       .answer = open_ticket,
       .response = ticket,
       .request = schema_of<OpenRequest>(),
       .status = 201,
       .has_dry_run = true},
      {"GET", one, "Show a ticket", may::kView, show_ticket, ticket, {}, {"key"}},
      {.method = "GET",
       .path = one + "/bundle",
       .summary = "Gather a ticket's RMA bundle, as a .tar.gz or with format=json in base64",
       .roles = may::kView,
       .answer = std::bind_front(show_bundle, std::make_shared<std::timed_mutex>()),
       .response = schema_of<EncodedBundle>(),
       .query = {"key", "format"}},
      {.method = "POST",
       .path = one + "/acknowledge",
       .summary = "Say that someone has taken a ticket up",
       .roles = may::kOperate,
       .answer = acknowledge,
       .response = ticket,
       .query = {"key"}},
      {.method = "POST",
       .path = one + "/close",
       .summary = "Close a ticket, and queue a validation of its host",
       .roles = may::kOperate,
       .answer = close,
       .response = ticket,
       .request = schema_of<CloseRequest>(),
       .query = {"key"},
       .has_dry_run = true},
      {"GET", "/v1/ticket-deadlines",
       "Show the time that a ticket allows to respond and to restore", may::kView, show_deadlines,
       deadlines},
      {"PUT", "/v1/ticket-deadlines", "Set the time to respond and to restore, for new tickets",
       may::kAdminister, set_deadlines, deadlines, deadlines}};
  return of_the_site(std::move(routes));
}

}  // namespace requal::api
