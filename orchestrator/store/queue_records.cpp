#include "orchestrator/store/queue_records.hpp"

#include "orchestrator/store/rows.hpp"

namespace requal {
namespace {

std::vector<ValidationRequest> requests_where(sql::Database& database, const std::string& rest,
                                              const std::vector<sql::Cell>& parameters) {
  return all_of(
      database.query("SELECT record, id, host FROM validation_requests WHERE " + rest, parameters),
      [](const sql::Row& row) {
        auto request = decode<ValidationRequest>(row.text(0));
        request.id = row.number(1);
        request.host = row.text(2);
        return request;
      });
}

}  // namespace

std::optional<ValidationRequest> QueueBook::find(int64_t id) {
  std::vector<ValidationRequest> found = requests_where(database(), "id = $1", {id});
  return found.empty() ? std::nullopt : std::optional(std::move(found.front()));
}

std::vector<ValidationRequest> QueueBook::open() {
  return requests_where(database(), "ended_ms = 0 ORDER BY id", {});
}

std::vector<ValidationRequest> QueueBook::open_after(int64_t id, int limit) {
  return requests_where(database(), "ended_ms = 0 AND id > $1 ORDER BY id LIMIT $2", {id, limit});
}

std::vector<ValidationRequest> QueueBook::open_for(const std::string& host) {
  return requests_where(database(), "host = $1 AND ended_ms = 0 ORDER BY id", {host});
}

int64_t QueueBook::open_count() {
  return database()
      .query("SELECT count(*) FROM validation_requests WHERE ended_ms = 0")
      .at(0)
      .number(0);
}

int64_t QueueBook::save(const ValidationRequest& request) {
  if (request.id != 0) {
    database().query("UPDATE validation_requests SET ended_ms = $1, record = $2 WHERE id = $3",
                     {request.ended_ms, encode(request), request.id});
    return request.id;
  }
  return database()
      .query(
          "INSERT INTO validation_requests (host, ended_ms, record) VALUES ($1, $2, $3) RETURNING "
          "id",
          {request.host, request.ended_ms, encode(request)})
      .at(0)
      .number(0);
}

void QueueBook::remove(int64_t id) {
  database().query("DELETE FROM validation_requests WHERE id = $1", {id});
}

}  // namespace requal
