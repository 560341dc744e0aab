// Older records are read as JSON, since no struct describes them any more.
#include "orchestrator/store/queue_migration.hpp"

#include <fmt/format.h>

#include "orchestrator/store/queue_records.hpp"
#include "platform/clock.hpp"

namespace requal::sql {
namespace {

constexpr int kTriesOfVersion4 = 3;

template <class Value>
Value old_member(const json::value& record, const char* name) {
  const json::value* found = find_member(record, name);
  return found != nullptr && !found->is_null() ? from_json<Value>(*found) : Value();
}

void insert_request(Database& database, const ValidationRequest& request) {
  database.query(
      "INSERT INTO validation_requests (id, host, ended_ms, record) SELECT CAST($1 AS BIGINT), "
      "name, 0, CAST($2 AS TEXT) FROM hosts WHERE name = $3",
      {request.id, encode(request), request.host});
}

// It keeps its id, by which a client may be waiting for it. A person's, a ticket's and a window's
// looked alike unless they had choices, so they become the engine's with the tries that they had.
ValidationRequest request_of_engine(const std::string& host, const json::value& revalidation) {
  const json::value& order = member(revalidation, "order");
  const auto choices = from_json<RunChoices>(order);
  return {.host = host,
          .origin = choices == RunChoices() ? Origin::engine : Origin::person,
          .requester = text_member(order, "requester"),
          .why = "it was queued before the upgrade",
          .choices = choices,
          .faults = old_member<Strings>(order, "faults"),
          .repeat_faults = old_member<std::vector<RepeatFault>>(order, "second_faults"),
          .cluster = text_member(revalidation, "cluster"),
          .repair = old_member<int64_t>(revalidation, "repair"),
          .id = old_member<int64_t>(revalidation, "id"),
          .since_ms = old_member<int64_t>(order, "since_ms"),
          .attempts = kTriesOfVersion4 - old_member<int>(revalidation, "tries_left"),
          .is_announced = true};
}

// The engine goes on with one whose host has yet to be vacated or power-cycled.
void move_engine_debts(Database& database) {
  for (const Row& row :
       database.query("SELECT name, record FROM engine_records WHERE kind = 'host' AND record LIKE "
                      "'%\"revalidation\":{%'")) {
    json::value record = parse_json(row.text(1));
    const json::value revalidation = member(record, "revalidation");
    ValidationRequest request = request_of_engine(row.text(0), revalidation);
    if (text_member(revalidation, "step") == "validate") {
      for (const Row& run : database.query(
               "SELECT r.id FROM leases AS l JOIN runs AS r ON r.id = l.run_id WHERE l.host = $1 "
               "AND r.host = $1 AND r.started_ms >= $2",
               {request.host, request.since_ms})) {
        request.state = RequestState::running;
        request.key = fmt::format("q{}-{}", request.id, request.since_ms);
        request.run = run.text(0);
      }
      record.as_object()["revalidation"] = nullptr;
      record.as_object()["task"] = nullptr;
      database.query("UPDATE engine_records SET record = $1 WHERE kind = 'host' AND name = $2",
                     {dump_json(record), request.host});
    }
    insert_request(database, request);
  }
}

// A ticket whose first try the engine had is served by the same run as that.
std::vector<ValidationRequest> debts_of_tickets(Database& database) {
  std::vector<ValidationRequest> requests;
  for (const Row& row :
       database.query("SELECT id, host, closed_ms, tending FROM tickets WHERE state = 'closed' AND "
                      "tending NOT LIKE '%\"validations_left\":0,%' ORDER BY id")) {
    const json::value tending = parse_json(row.text(3));
    if (const int left = old_member<int>(tending, "validations_left"); left > 0) {
      requests.push_back({.host = row.text(1),
                          .origin = Origin::ticket,
                          .requester = text_member(tending, "validation_asker"),
                          .why = fmt::format("ticket {} was closed", row.number(0)),
                          .since_ms = row.number(2),
                          .attempts = kTriesOfVersion4 - left});
    }
  }
  return requests;
}

std::vector<ValidationRequest> debts_of_windows(Database& database) {
  return all_of(
      database.query("SELECT host FROM window_debts UNION SELECT host FROM window_hosts WHERE "
                     "owes_run = 1 UNION SELECT host FROM window_news WHERE wants_run = 1"),
      [](const Row& row) {
        return ValidationRequest{.host = row.text(0),
                                 .origin = Origin::window,
                                 .requester = "requal",
                                 .why = "a maintenance window made it necessary",
                                 .since_ms = unix_now_ms()};
      });
}

}  // namespace

void move_debts_to_queue(Database& database) {
  move_engine_debts(database);
  int64_t last_id = 0;  // events have the results of earlier validations, by their ids
  for (const Row& row : database.query(
           "SELECT record FROM engine_records WHERE kind = 'memo' AND name = 'last/validation'")) {
    last_id = old_member<int64_t>(parse_json(row.text(0)), "number");
  }
  for (const auto& debts : {debts_of_tickets(database), debts_of_windows(database)}) {
    for (ValidationRequest request : debts) {
      request.id = ++last_id;
      insert_request(database, request);
    }
  }
  if (last_id > 0) {
    database.set_last_id("validation_requests", "id", last_id);
  }
  database.run_script(
      "DROP TABLE window_debts; ALTER TABLE window_hosts DROP COLUMN owes_run; ALTER TABLE "
      "window_news DROP COLUMN wants_run");
}

}  // namespace requal::sql
