#include "orchestrator/store/migrations.hpp"

#include <fmt/format.h>

#include "orchestrator/store/queue_migration.hpp"
#include "platform/embedded.hpp"
#include "platform/error.hpp"

namespace requal {
EmbeddedFiles schema_scripts();
}

namespace requal::sql {

Strings migrations() {
  Strings scripts;
  for (const auto& [name, text] : schema_scripts()) {
    const size_t version = std::stoul(name);
    scripts.resize(std::max(scripts.size(), version));
    scripts[version - 1] += text;
  }
  return scripts;
}

void apply_migrations(Database& database, const Strings& scripts, size_t from_version) {
  for (size_t next = from_version; next < scripts.size(); ++next) {
    database.change_schema(scripts[next], next + 1);
    if (next + 1 == kQueueVersion) {
      move_debts_to_queue(database);
    }
  }
}

void migrate(Database& database, const Strings& scripts) {
  if (database.version() == scripts.size()) {
    return;
  }
  database.begin(true);
  try {
    database.allow_long_work();
    const size_t version = database.version();  // another process may have been first
    if (version > scripts.size()) {
      throw InputError(fmt::format("{} has version {}, and this requal reads up to {}; upgrade it",
                                   database.name(), version, scripts.size()));
    }
    if (version != 0 && version < kOldestVersion) {
      throw InputError(fmt::format(
          "{} has version {}, which no release wrote (this requal reads {} to {}); move it away to "
          "start with an empty store",
          database.name(), version, kOldestVersion, scripts.size()));
    }
    apply_migrations(database, scripts, version);
    database.commit();
  } catch (const std::exception&) {
    database.roll_back();
    throw;
  }
}

}  // namespace requal::sql
