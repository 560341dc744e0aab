#include "orchestrator/store/document_records.hpp"

#include <algorithm>

#include "orchestrator/store/rows.hpp"

namespace requal {

DocumentRecords::DocumentRecords(Transaction& transaction, DocumentKind kind)
    : Book(transaction), kind_(name_of(kind)), holds_plans_(kind == DocumentKind::plan) {}

Strings DocumentRecords::names() {
  Strings names = all_of(database().query("SELECT name FROM documents WHERE kind = $1", {kind_}),
                         sql::text_from);
  std::ranges::sort(names);
  return names;
}

std::optional<std::string> DocumentRecords::text(const std::string& name) {
  return first_of(database().query("SELECT content FROM documents WHERE kind = $1 AND name = $2",
                                   {kind_, name}),
                  sql::text_from);
}

void DocumentRecords::save(const std::string& name, const std::string& text) {
  database().query(
      "INSERT INTO documents (kind, name, content) VALUES ($1, $2, $3) ON CONFLICT (kind, name) DO "
      "UPDATE SET content = $3",
      {kind_, name, text});
}

void DocumentRecords::remove(const std::string& name) {
  database().query("DELETE FROM documents WHERE kind = $1 AND name = $2", {kind_, name});
}

std::optional<std::string> DocumentRecords::first_user(const std::string& name) {
  return first_of(
      holds_plans_
          ? database().query("SELECT name FROM pools WHERE plan = $1 ORDER BY name LIMIT 1", {name})
          : database().query("SELECT name FROM hosts WHERE profile = $1 ORDER BY name LIMIT 1",
                             {name}),
      sql::text_from);
}

Strings DocumentRecords::profiles_of_hosts() {
  return all_of(database().query("SELECT DISTINCT profile FROM hosts"), sql::text_from);
}

}  // namespace requal
