#include "orchestrator/store/host_briefs.hpp"

#include "orchestrator/store/rows.hpp"

namespace requal {

HostBrief HostBriefBook::brief(const std::string& name) {
  const auto rows = database().query(
      "SELECT name, state, substr(emulation, 1, 1) FROM hosts WHERE lower(name) = lower($1)",
      {name});
  if (rows.empty()) {
    return {transaction().host(name).name};  // which throws
  }
  const sql::Row& row = rows.front();
  return {row.text(0), sql::word<HostState>(row.text(1)), !row.text(2).empty()};
}

}  // namespace requal
