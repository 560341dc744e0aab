#pragma once
#include <string>
#include <vector>

#include "harness/kit/definition.hpp"
#include "platform/file.hpp"

namespace requal {

struct BuiltInCheck {
  CheckDefinition definition;
  std::string program;  // a file name in the programs' folder
};

using Catalog = std::vector<BuiltInCheck>;

// The programs named requal-*-tests.
std::vector<fs::path> check_programs(const fs::path& programs_dir);
// Asks each check program what it offers, so the harness knows none of them by name.
Catalog read_catalog(const fs::path& programs_dir);

const BuiltInCheck* find_check(const Catalog& catalog, const std::string& name);
Strings check_names(const Catalog& catalog);

}  // namespace requal
