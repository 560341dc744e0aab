#include "orchestrator/store/engine_records.hpp"

#include <fmt/format.h>

#include "orchestrator/store/rows.hpp"

namespace requal {

void EngineBook::read(const char* kind, const std::set<std::string>* names, const Reader& take) {
  constexpr size_t kNamesAQuery = 500;
  const auto select = [&](const std::string& also, const std::vector<sql::Cell>& parameters) {
    for (const sql::Row& row : database().query(
             "SELECT name, record FROM engine_records WHERE kind = $1" + also, parameters)) {
      take(row.text(0), row.text(1));
    }
  };
  if (names == nullptr) {
    select("", {kind});
    return;
  }
  for (auto name = names->begin(); name != names->end();) {
    std::vector<sql::Cell> parameters{kind};
    Strings marks;
    while (name != names->end() && marks.size() < kNamesAQuery) {
      parameters.emplace_back(*name++);
      marks.push_back(fmt::format("${}", parameters.size()));
    }
    select(" AND name IN (" + join(marks) + ")", parameters);
  }
}

Strings EngineBook::cluster_names() {
  return all_of(
      database().query("SELECT name FROM engine_records WHERE kind = 'cluster' ORDER BY name"),
      sql::text_from);
}

void EngineBook::save(const char* kind, const std::string& name, std::string record) {
  database().query(
      "INSERT INTO engine_records VALUES ($1, $2, $3) ON CONFLICT (kind, name) DO UPDATE SET "
      "record = $3 WHERE engine_records.record <> $3",
      {kind, name, std::move(record)});
}

void EngineBook::remove(const char* kind, const std::string& name) {
  database().query("DELETE FROM engine_records WHERE kind = $1 AND name = $2", {kind, name});
}

void EngineBook::save(RepairRow repair) {
  database().query(
      "INSERT INTO repairs VALUES ($1, $2, $3, $4, $5) ON CONFLICT (id) DO UPDATE SET is_open = "
      "$4, record = $5 WHERE repairs.record <> $5",
      {repair.id, repair.cluster, repair.node, repair.is_open ? 1 : 0, std::move(repair.record)});
}

std::optional<std::string> EngineBook::repair(int64_t id) {
  return first_of(database().query("SELECT record FROM repairs WHERE id = $1", {id}),
                  sql::text_from);
}

Strings EngineBook::repairs(const Filter& filter) {
  sql::Conditions where;
  where.add("cluster = {}", filter.cluster)
      .add("node = {}", filter.node)
      .add("is_open = {}", filter.only_open ? 1 : 0)
      .add("id < {}", filter.past_id);
  return all_of(
      database().query(fmt::format("SELECT record FROM repairs WHERE {} ORDER BY id DESC LIMIT {}",
                                   where.text, filter.limit),
                       where.parameters),
      sql::text_from);
}

int64_t EngineBook::version() {
  return database().query("SELECT coalesce(max(version), 0) FROM engine_changes").at(0).number(0);
}

void EngineBook::announce(int64_t version, const std::string& changed) {
  constexpr int64_t kVersionsKept = 50'000;
  constexpr int64_t kVersionsDroppedAtOnce = 500;
  database().query("INSERT INTO engine_changes VALUES ($1, $2)", {version, changed});
  if (version % kVersionsDroppedAtOnce == 0) {
    database().query("DELETE FROM engine_changes WHERE version <= $1", {version - kVersionsKept});
  }
}

Strings EngineBook::announced_since(int64_t version) {
  return all_of(database().query("SELECT record FROM engine_changes WHERE version > $1", {version}),
                sql::text_from);
}

}  // namespace requal
