#include "orchestrator/store/acceptance_records.hpp"

#include "orchestrator/store/rows.hpp"

namespace requal {

std::optional<Acceptance> AcceptanceBook::find(const std::string& name) {
  return first_of(database().query("SELECT record FROM acceptances WHERE name = $1", {name}),
                  sql::record_from<Acceptance>);
}

Strings AcceptanceBook::names(bool only_open) {
  return all_of(database().query("SELECT name FROM acceptances WHERE is_open >= $1 ORDER BY name",
                                 {only_open ? 1 : 0}),
                sql::text_from);
}

void AcceptanceBook::save(const Acceptance& acceptance) {
  database().query(
      "INSERT INTO acceptances VALUES ($1, $2, $3, '') ON CONFLICT (name) DO UPDATE SET is_open = "
      "$2, record = $3",
      {acceptance.name, acceptance.is_open() ? 1 : 0, encode(acceptance)});
}

std::string AcceptanceBook::document(const std::string& name) {
  return first_of(database().query("SELECT document FROM acceptances WHERE name = $1", {name}),
                  sql::text_from)
      .value_or("");
}

void AcceptanceBook::save_document(const std::string& name, const std::string& document) {
  database().query("UPDATE acceptances SET document = $2 WHERE name = $1", {name, document});
}

}  // namespace requal
