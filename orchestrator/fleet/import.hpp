#pragma once
#include "orchestrator/fleet/host_fields.hpp"

namespace requal {

inline constexpr size_t kMostInventoryBytes = 32 * kMiB;

struct ImportSummary {
  int added = 0;
  int updated = 0;
  int unchanged = 0;
  int without_uri = 0;
  Strings ignored_columns;
};
BOOST_DESCRIBE_STRUCT(ImportSummary, (), (added, updated, unchanged, without_uri, ignored_columns))

// Adds the hosts of a CSV text and updates those that are known; a column that it lacks is left as
// it is. Throws InputError, naming `file` and each bad line, and then the caller must not commit.
// `profile` is for each row that names none.
ImportSummary import_hosts(Transaction& transaction, std::string_view csv, const std::string& file,
                           HostChecker& checker, const std::string& profile = "");
// As CSV that import_hosts() reads.
std::string export_hosts(Transaction& transaction);

}  // namespace requal
