#include "orchestrator/store/part_records.hpp"

#include <fmt/format.h>

#include "orchestrator/store/rows.hpp"
#include "platform/json_append.hpp"

namespace requal {
namespace {

constexpr const char* kInsertPartEvent =
    "INSERT INTO part_history (serial_key, record) VALUES ($1, $2)";

// As encode(), but fast enough for each row of an import.
template <class Record>
std::string part_json(const Record& record) {
  std::string text;
  append_json(text, record);
  return text;
}

}  // namespace

std::string serial_key(const std::string& serial) {
  const std::string key = lower(trim(serial));
  const bool is_a_number = key.find_first_not_of("0123456789") == std::string::npos;
  const size_t start = key.find_first_not_of('0');
  return is_a_number && start != std::string::npos ? key.substr(start) : key;
}

std::optional<PartRecord> PartBook::find(const std::string& serial) {
  return first_of(
      database().query("SELECT record FROM parts WHERE serial_key = $1", {serial_key(serial)}),
      sql::record_from<PartRecord>);
}

std::vector<PartRecord> PartBook::list(const PartFilter& filter) {
  // A host has few parts, so its index must be the one that is used.
  const std::string equals = filter.host.empty() ? " = {}" : " || '' = {}";
  sql::Conditions where;
  where.add("host = {} AND state || '' IN ('installed', 'missing')", filter.host)
      .add("kind" + equals, filter.kind)
      .add("state" + equals, filter.state ? name_of(*filter.state) : "")
      .add("serial_key > {}", serial_key(filter.after));
  return all_of(
      database().query(
          fmt::format("SELECT record FROM parts WHERE {}{} ORDER BY serial_key LIMIT {}",
                      where.text, filter.only_faulty ? " AND trust = 'faulty'" : "", filter.limit),
          where.parameters),
      sql::record_from<PartRecord>);
}

Strings PartBook::serial_keys_in(const std::string& host) {
  return all_of(database().query("SELECT serial_key FROM parts WHERE host = $1 AND state || '' IN "
                                 "('installed', 'missing') ORDER BY serial_key",
                                 {host}),
                sql::text_from);
}

std::vector<PartRecord> PartBook::last_in(const std::string& host) {
  return all_of(
      database().query("SELECT record FROM parts WHERE host = $1 ORDER BY serial_key", {host}),
      sql::record_from<PartRecord>);
}

void PartBook::save(const PartRecord& part) {
  database().query(
      "INSERT INTO parts VALUES ($1, $2, $3, $4, $5, $6, $7, (SELECT name FROM hosts WHERE name = "
      "$8), $9) ON CONFLICT (serial_key) DO UPDATE SET kind = excluded.kind, model_key = "
      "excluded.model_key, state = excluded.state, host = excluded.host, trust = excluded.trust, "
      "is_ready = excluded.is_ready, lab_host = excluded.lab_host, record = excluded.record",
      {serial_key(part.serial), part.kind, lower(part.model), name_of(part.state), part.host,
       name_of(part.trust), part.is_ready_spare() ? 1 : 0, part.emulated ? part.host : "",
       part_json(part)});
}

void PartBook::add(const PartRecord& part, const std::vector<PartEvent>& history) {
  save(part);
  const std::string key = serial_key(part.serial);
  for (const PartEvent& event : history) {
    database().query(kInsertPartEvent, {key, part_json(event)});
  }
}

void PartBook::add_event(const std::string& serial, const PartEvent& event) {
  const std::string key = serial_key(serial);
  database().query(kInsertPartEvent, {key, part_json(event)});
  database().query(
      fmt::format("DELETE FROM part_history WHERE serial_key = $1 AND id <= (SELECT id FROM "
                  "part_history WHERE serial_key = $1 ORDER BY id DESC LIMIT 1 OFFSET {})",
                  kMostEventsOfAPart),
      {key});
}

std::vector<PartEvent> PartBook::history(const std::string& serial) {
  return all_of(
      database().query("SELECT record FROM part_history WHERE serial_key = $1 ORDER BY id",
                       {serial_key(serial)}),
      sql::record_from<PartEvent>);
}

void PartBook::add_use(const SpareUse& use) {
  database().query("INSERT INTO spare_uses VALUES ($1, $2, $3) ON CONFLICT DO NOTHING",
                   {serial_key(use.serial), use.at_ms, encode(use)});
  database().query("DELETE FROM spare_uses WHERE at_ms < $1", {use.at_ms - kUsesKeptMs});
}

void PartBook::withdraw_use(const std::string& serial, int64_t at_ms) {
  database().query("DELETE FROM spare_uses WHERE serial_key = $1 AND at_ms = $2",
                   {serial_key(serial), at_ms});
}

std::vector<SpareUse> PartBook::spares_used(int64_t from_ms, int64_t to_ms) {
  return all_of(database().query("SELECT record FROM spare_uses WHERE at_ms >= $1 AND at_ms < $2 "
                                 "ORDER BY at_ms, serial_key",
                                 {from_ms, to_ms}),
                sql::record_from<SpareUse>);
}

std::vector<StockLevel> PartBook::spare_counts() {
  return all_of(database().query("SELECT min(record), CAST(sum(is_ready) AS BIGINT), count(*) FROM "
                                 "parts WHERE state = 'spare' GROUP BY kind, model_key"),
                [](const sql::Row& row) {
                  const auto sample = sql::record_from<PartRecord>(row);
                  return StockLevel{.kind = sample.kind,
                                    .model = sample.model,
                                    .ready = row.number(1),
                                    .untested = row.number(2) - row.number(1)};
                });
}

std::vector<StockLevel> PartBook::minimums() {
  return all_of(database().query("SELECT record FROM stock_minimums ORDER BY kind, model_key"),
                sql::record_from<StockLevel>);
}

void PartBook::save_minimum(const StockLevel& level) {
  if (level.minimum == 0) {
    database().query("DELETE FROM stock_minimums WHERE kind = $1 AND model_key = $2",
                     {level.kind, lower(level.model)});
    return;
  }
  database().query(
      "INSERT INTO stock_minimums VALUES ($1, $2, $3) ON CONFLICT (kind, model_key) DO UPDATE SET "
      "record = excluded.record",
      {level.kind, lower(level.model), encode(level)});
}

Strings PartBook::pools() {
  return all_of(database().query("SELECT DISTINCT pool FROM hosts ORDER BY pool"), sql::text_from);
}

Strings PartBook::hosts_of_pool(const std::string& pool) {
  return all_of(database().query("SELECT name FROM hosts WHERE pool = $1 ORDER BY name", {pool}),
                sql::text_from);
}

}  // namespace requal
