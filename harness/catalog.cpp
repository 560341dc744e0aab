#include "harness/catalog.hpp"

#include <algorithm>

#include "platform/json.hpp"
#include "platform/process.hpp"

namespace requal {

std::vector<fs::path> check_programs(const fs::path& programs_dir) {
  std::vector<fs::path> programs = list_folder(programs_dir);
  std::erase_if(programs, [](const fs::path& path) {
    const std::string name = path.filename();
    return !name.starts_with("requal-") || !name.ends_with("-tests");
  });
  return programs;
}

Catalog read_catalog(const fs::path& programs_dir) {
  Catalog catalog;
  for (const fs::path& program : check_programs(programs_dir)) {
    const std::string description = run_tool({.argv = {program, "--describe"}}, Seconds(30));
    for (CheckDefinition& definition : decode<std::vector<CheckDefinition>>(description)) {
      catalog.push_back({std::move(definition), program.filename()});
    }
  }
  if (catalog.empty()) {
    throw std::runtime_error("the check programs (requal-*-tests) are missing from " +
                             programs_dir.string());
  }
  return catalog;
}

const BuiltInCheck* find_check(const Catalog& catalog, const std::string& name) {
  const auto found = std::ranges::find_if(
      catalog, [&](const BuiltInCheck& check) { return check.definition.name == name; });
  return found == catalog.end() ? nullptr : &*found;
}

Strings check_names(const Catalog& catalog) {
  Strings names;
  for (const BuiltInCheck& check : catalog) {
    names.push_back(check.definition.name);
  }
  return names;
}

}  // namespace requal
