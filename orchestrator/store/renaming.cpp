// A host's name is the key of its records, so a new name moves them all.
#include <array>

#include <fmt/format.h>

#include "orchestrator/store/migrations.hpp"
#include "orchestrator/store/rows.hpp"
#include "orchestrator/store/store.hpp"

namespace requal {
namespace {

// Where a record's JSON has the name as the member `member`. `rows` picks those that can, with $3
// for the name.
struct NamingRecord {
  const char* table;
  const char* column;
  const char* member;
  const char* rows;
};

constexpr const char* kOwnRows = "host = $3";
constexpr const char* kAllRows = "$3 <> ''";
constexpr const char* kRowsOfOwnParts =
    "serial_key IN (SELECT serial_key FROM parts WHERE host = $3)";
// Run folders, orders and events keep the name that they were written with.
constexpr std::array kNamingRecords{
    NamingRecord{"runs", "journal", "name", kOwnRows},
    NamingRecord{"run_figures", "record", "host", kOwnRows},
    NamingRecord{"figure_histories", "record", "host", kAllRows},
    NamingRecord{"campaign_members", "record", "host", kOwnRows},
    NamingRecord{"campaign_members", "record", "failed_with", "state = 'waiting' AND $3 <> ''"},
    NamingRecord{"campaigns", "record", "host", kAllRows},
    NamingRecord{"part_history", "record", "host", kRowsOfOwnParts},
    NamingRecord{"spare_uses", "record", "host", kAllRows},
    NamingRecord{"parts", "record", "host", kOwnRows},
    NamingRecord{"repairs", "record", "host", kAllRows},
    NamingRecord{"repairs", "record", "target_host", kAllRows},
    NamingRecord{"networks", "survey", "host", kAllRows},
    NamingRecord{"network_hosts", "record", "host", kOwnRows},
    NamingRecord{"tokens", "record", "host", kAllRows}};

// No text can pass for a member, since JSON escapes its quotes.
std::string member_text(const char* member, const std::string& value) {
  return fmt::format("\"{}\":{}", member, encode(value));
}

void rename_in_records(sql::Database& database, const std::string& name,
                       const std::string& new_name) {
  for (const NamingRecord& each : kNamingRecords) {
    database.query(
        fmt::format(
            "UPDATE {0} SET {1} = replace({1}, $1, $2) WHERE {2} AND replace({1}, $1, $2) <> {1}",
            each.table, each.column, each.rows),
        {member_text(each.member, name), member_text(each.member, new_name), name});
  }
  for (const char* table : {"parts", "events"}) {
    database.query(fmt::format("UPDATE {} SET host = $2 WHERE host = $1", table), {name, new_name});
  }
}

// The history of a part with no serial is named "HOST POSITION".
void rename_figure_histories(sql::Database& database, const std::string& name,
                             const std::string& new_name) {
  for (const sql::Row& row : database.query("SELECT name FROM figure_histories WHERE name > $1 AND "
                                            "name < $2 AND replace(record, $3, "
                                            "'') <> record",
                                            {name + " ", name + "!", member_text("host", name)})) {
    const std::string moved = new_name + row.text(0).substr(name.size());
    database.query("DELETE FROM figure_histories WHERE name = $1", {moved});  // a removed host's
    database.query(
        "UPDATE figure_histories SET name = $2, record = replace(record, $3, $4) WHERE name = $1",
        {row.text(0), moved, member_text("name", row.text(0)), member_text("name", moved)});
  }
}

// The schema says which tables refer to a host, so a new one needs no line here.
void move_host_row(sql::Database& database, sql::Database& schema, const std::string& name,
                   const std::string& new_name) {
  const std::string columns =
      join(all_of(schema.query("SELECT name FROM pragma_table_info('hosts') WHERE name <> 'name'"),
                  sql::text_from));
  database.query(
      fmt::format(
          "INSERT INTO hosts (name, {0}) SELECT CAST($2 AS TEXT), {0} FROM hosts WHERE name = $1",
          columns),
      {name, new_name});
  for (const sql::Row& row : schema.query(
           R"(SELECT t.name, k."from" FROM sqlite_master t, pragma_foreign_key_list(t.name) k )"
           R"(WHERE t.type = 'table' AND k."table" = 'hosts')")) {
    database.query(fmt::format("UPDATE {0} SET {1} = $2 WHERE {1} = $1", row.text(0), row.text(1)),
                   {name, new_name});
  }
  database.query("DELETE FROM hosts WHERE name = $1", {name});
}

int64_t last_audit_of_earlier_bearer(sql::Database& database, const std::string& name) {
  return database
      .query("SELECT coalesce(max(last_audit), 0) FROM former_names WHERE name = $1", {name})
      .at(0)
      .number(0);
}

}  // namespace

sql::Conditions sql::audit_of_host(Database& database, const std::string& host) {
  Conditions where{"(host = $1 AND id > $2)", {host, last_audit_of_earlier_bearer(database, host)}};
  for (const Row& row : database.query(
           "SELECT name, past_audit, last_audit FROM former_names WHERE host = $1", {host})) {
    where.parameters.emplace_back(row.text(0));
    where.text += fmt::format(" OR (host = ${} AND id > {} AND id <= {})", where.parameters.size(),
                              row.number(1), row.number(2));
  }
  where.text = "(" + where.text + ")";
  return where;
}

void Transaction::rename_host(const std::string& name, const std::string& new_name) {
  database_.allow_long_work();
  database_.query(
      "INSERT INTO former_names SELECT CAST($1 AS TEXT), CAST($1 AS TEXT), CAST($2 AS BIGINT), "
      "coalesce(max(id), 0) FROM audit",
      {name, last_audit_of_earlier_bearer(database_, name)});
  rename_figure_histories(database_, name, new_name);
  rename_in_records(database_, name, new_name);
  const auto schema = sql::open_sqlite(":memory:");
  sql::migrate(*schema, sql::migrations());
  // Two rows may not differ only in letter case, and no host's name starts with a space.
  const std::string interim = " " + name;
  move_host_row(database_, *schema, name, interim);
  move_host_row(database_, *schema, interim, new_name);
}

}  // namespace requal
