#include "orchestrator/store/ticket_records.hpp"

#include <fmt/format.h>

#include "orchestrator/store/rows.hpp"
#include "platform/error.hpp"

namespace requal {
namespace {

using sql::Row;

const std::string kSelectTickets =
    "SELECT id, host, state, title, reproduce, faults, opened_ms, closed_ms, note, repair_proven, "
    "course "
    "FROM tickets ";

Ticket ticket_from(const Row& row) {
  return {row.number(0),
          row.text(1),
          sql::word<TicketState>(row.text(2)),
          row.text(3),
          row.text(4),
          decode<std::vector<TicketFault>>(row.text(5)),
          row.number(6),
          row.number(7),
          row.text(8),
          row.number(9) != 0,
          decode<TicketCourse>(row.text(10))};
}

const std::string kSelectDeliveries =
    "SELECT record, ticket, tracker, due_ms FROM ticket_deliveries ";

Delivery delivery_from(const Row& row) {
  auto delivery = decode<Delivery>(row.text(0));
  delivery.ticket = row.number(1);
  delivery.tracker = row.text(2);
  delivery.due_ms = row.number(3);
  return delivery;
}

}  // namespace

Ticket Transaction::ticket(int64_t id) {
  if (auto found = TicketBook(*this).find(id)) {
    return std::move(*found);
  }
  throw InputError(fmt::format("there is no ticket {}; see `requal ticket list`", id));
}

std::optional<Ticket> Transaction::newest_ticket(const std::string& host) {
  return first_of(
      database_.query(kSelectTickets + "WHERE host = $1 ORDER BY id DESC LIMIT 1", {host}),
      ticket_from);
}

std::vector<Ticket> Transaction::tickets() {
  return all_of(database_.query(kSelectTickets + "ORDER BY id"), ticket_from);
}

int64_t Transaction::save_ticket(const Ticket& ticket) {
  std::vector<sql::Cell> cells{
      ticket.host,          name_of(ticket.state), ticket.title,
      ticket.reproduce,     encode(ticket.faults), ticket.opened_ms,
      ticket.closed_ms,     ticket.note,           ticket.repair_proven ? 1 : 0,
      encode(ticket.course)};
  const std::string columns =
      "(host, state, title, reproduce, faults, opened_ms, closed_ms, note, repair_proven, course, "
      "due_ms)";
  const std::string values = "(nullif($1, ''), $2, $3, $4, $5, $6, $7, $8, $9, $10, 1)";
  if (ticket.id == 0) {
    return database_
        .query(fmt::format("INSERT INTO tickets {} VALUES {} RETURNING id", columns, values), cells)
        .at(0)
        .number(0);
  }
  cells.emplace_back(ticket.id);
  database_.query(fmt::format("UPDATE tickets SET {} = {} WHERE id = $11", columns, values), cells);
  return ticket.id;
}

std::optional<Ticket> TicketBook::find(int64_t id) {
  return first_of(database().query(kSelectTickets + "WHERE id = $1", {id}), ticket_from);
}

std::vector<Ticket> TicketBook::tickets(const Filter& filter) {
  sql::Conditions where;
  where.add("host = {}", filter.host)
      .add("state = {}", filter.only_open ? name_of(TicketState::open) : "")
      .add("id < {}", filter.past_id);
  return all_of(database().query(fmt::format("{}WHERE {} ORDER BY id DESC LIMIT {}", kSelectTickets,
                                             where.text, filter.limit),
                                 where.parameters),
                ticket_from);
}

std::vector<Ticket> TicketBook::of_the_fabric(int64_t closed_since_ms) {
  return all_of(database().query(kSelectTickets + "WHERE host IS NULL AND (state = 'open' OR "
                                                  "closed_ms >= $1) ORDER BY id",
                                 {closed_since_ms}),
                ticket_from);
}

Allowance TicketBook::allowance(Impact impact) {
  const auto rows = database().query(
      "SELECT respond_ms, restore_ms FROM ticket_deadlines WHERE impact = $1", {name_of(impact)});
  if (!rows.empty()) {
    return {rows.front().number(0), rows.front().number(1)};
  }
  return impact == Impact::outage ? Allowance{kHourMs, kDayMs} : Allowance{3 * kDayMs, 30 * kDayMs};
}

void TicketBook::set_allowance(Impact impact, const Allowance& allowance) {
  database().query(
      "INSERT INTO ticket_deadlines VALUES ($1, $2, $3) ON CONFLICT (impact) DO UPDATE SET "
      "respond_ms = $2, restore_ms = $3",
      {name_of(impact), allowance.respond_ms, allowance.restore_ms});
}

TicketSchedule TicketBook::tending(int64_t id) {
  const auto rows = database().query("SELECT tending FROM tickets WHERE id = $1", {id});
  return rows.empty() ? TicketSchedule() : decode<TicketSchedule>(rows.front().text(0));
}

void TicketBook::save_tending(int64_t id, const TicketSchedule& tending) {
  database().query("UPDATE tickets SET tending = $2 WHERE id = $1", {id, encode(tending)});
}

void TicketBook::set_due(int64_t id, int64_t due_ms) {
  database().query("UPDATE tickets SET due_ms = $2 WHERE id = $1", {id, due_ms});
}

std::vector<int64_t> TicketBook::due_tickets(int64_t now_ms, int limit) {
  return all_of(
      database().query(
          "SELECT id FROM tickets WHERE due_ms > 0 AND due_ms <= $1 ORDER BY due_ms, id LIMIT $2",
          {now_ms, limit}),
      sql::number_from);
}

void TicketBook::wake_all() {
  database().query("UPDATE tickets SET due_ms = 1 WHERE state = 'open'");
  database().query("UPDATE ticket_deliveries SET due_ms = 1 WHERE due_ms > 1");
}

void TicketBook::wake_delivery(int64_t id, const std::string& tracker) {
  database().query(
      "INSERT INTO ticket_deliveries VALUES ($1, $2, 1, 0, '{}') ON CONFLICT (ticket, tracker) DO "
      "UPDATE SET due_ms = 1 WHERE ticket_deliveries.due_ms = 0",
      {id, tracker});
}

void TicketBook::save_delivery(const Delivery& delivery) {
  const bool is_watched = !delivery.issue.id.empty() && delivery.told.state == TicketState::open;
  database().query(
      "UPDATE ticket_deliveries SET due_ms = $3, is_watched = $4, record = $5 WHERE ticket = $1 "
      "AND tracker = $2",
      {delivery.ticket, delivery.tracker, delivery.due_ms, is_watched ? 1 : 0, encode(delivery)});
}

std::vector<Delivery> TicketBook::deliveries(int64_t id) {
  return all_of(database().query(kSelectDeliveries + "WHERE ticket = $1 ORDER BY tracker", {id}),
                delivery_from);
}

std::optional<Delivery> TicketBook::due_delivery(const std::string& tracker, int64_t now_ms) {
  return first_of(
      database().query(kSelectDeliveries + "WHERE tracker = $1 AND due_ms > 0 AND due_ms <= $2 "
                                           "ORDER BY due_ms, ticket LIMIT 1",
                       {tracker, now_ms}),
      delivery_from);
}

std::vector<Delivery> TicketBook::watched_after(const std::string& tracker, int64_t id, int limit) {
  return all_of(
      database().query(kSelectDeliveries + "WHERE tracker = $1 AND is_watched = 1 AND ticket > $2 "
                                           "ORDER BY ticket LIMIT $3",
                       {tracker, id, limit}),
      delivery_from);
}

json::array TicketBook::reported_versions(const std::string& host) {
  for (const Row& row : database().query(
           "SELECT record FROM engine_records WHERE kind = 'host' AND name = $1", {host})) {
    const json::value record = parse_json(row.text(0));
    boost::system::error_code absent;
    if (const json::value* versions = record.find_pointer("/chart/report/versions", absent)) {
      return as_array(*versions);
    }
  }
  return {};
}

}  // namespace requal
