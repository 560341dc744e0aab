#include "orchestrator/validation/passthrough/drive_sets.hpp"

#include <fmt/format.h>

#include "harness/drive_use.hpp"
#include "health/nvme_drive.hpp"

namespace requal {
namespace {

constexpr Seconds kStopLimit{120};

// As if they were one drive, so that a set on several comes once, and in its turn.
DriveUse use_of(const Parts& drives, const Snapshot& files) {
  Strings namespaces;
  for (const Part& drive : parts_of_kinds(drives, {PartKind::drive})) {
    std::ranges::copy(health::namespaces_at(files.root(), drive.position),
                      std::back_inserter(namespaces));
  }
  return find_drive_use(files.root(), namespaces);
}

}  // namespace

Strings sets_on(const Parts& drives, const Snapshot& files) { return use_of(drives, files).sets; }

std::string why_sets_must_stay(const Part& drive, const Parts& drives, const Snapshot& files) {
  const Strings sets = sets_on({drive}, files);
  const Strings going = sets.empty() ? Strings{} : use_of(drives, files).layers;
  for (const std::string& set : sets) {
    for (const fs::path& member : list_folder(files.root() / "sys/class/block" / set / "slaves")) {
      if (!is_one_of(member.filename().string(), going)) {
        return printable(
            fmt::format("the set {}, which also has {}", set, member.filename().string()));
      }
    }
  }
  return "";
}

void stop_sets(const Strings& sets, Command shell) {
  if (sets.empty()) {
    return;
  }
  shell.input = fmt::format("set -- {}\n{}", shell_words(sets), host_scripts().at("stop_sets"));
  try {
    run_tool(shell, kStopLimit);
  } catch (const std::runtime_error& error) {
    throw std::runtime_error(fmt::format("the sets on its drives ({}) could not be stopped: {}",
                                         join(sets), error.what()));
  }
}

}  // namespace requal
