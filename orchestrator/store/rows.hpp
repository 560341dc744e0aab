#pragma once
// What the store's own files make of rows, with all_of() and first_of().
#include "orchestrator/store/database.hpp"
#include "orchestrator/store/records.hpp"
#include "platform/json.hpp"

namespace requal::sql {

// These three read the first column.
template <class Record>
Record record_from(const Row& row) {
  return decode<Record>(row.text(0));
}
inline std::string text_from(const Row& row) { return row.text(0); }
inline int64_t number_from(const Row& row) { return row.number(0); }

// Throws JsonError if it names no enumerator.
template <class Enum>
Enum word(const std::string& text) {
  return from_json<Enum>(json::string(text));
}

inline constexpr const char* kSelectAudit =
    "SELECT at_ms, actor, host, action, detail, id, cluster, node, repair, run, ticket FROM audit ";
inline AuditEntry audit_entry_from(const Row& row) {
  return {row.number(0), row.text(1), row.text(2),   row.text(3), row.text(4),   row.number(5),
          row.text(6),   row.text(7), row.number(8), row.text(9), row.number(10)};
}
// Lets through the entries of this host under each name that it has had, and none of another host
// that had its name before.
Conditions audit_of_host(Database& database, const std::string& host);

}  // namespace requal::sql
