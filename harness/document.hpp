#pragma once
// What the readers of profiles and plans share.
#include <functional>
#include <string>

#include "harness/catalog.hpp"
#include "platform/config.hpp"
#include "platform/embedded.hpp"
#include "platform/file.hpp"
#include "results/criteria.hpp"

namespace requal {

struct Plan;
struct Profile;

struct Document {
  std::string reference;  // a built-in or stored name, or an absolute path
  std::string name;
  std::string text;
  fs::path folder;
  ConfigNode root;
  bool is_stored = false;  // it came through the API, and so may name no file or program
};

// Where a name is looked for, once it is no built-in one.
struct DocumentSources {
  bool may_name_files = true;
  // These two are called only for a name that nothing else has.
  std::function<Strings()> stored_names = [] { return Strings(); };
  std::function<std::string(const std::string& name)> stored_text;
};

// Whether it is spelt as a path, or names a file in the working folder.
bool names_a_file(const std::string& reference);
// `reference` is a name or a file's path; `kind` is "profile" or "plan".
Document read_document(const std::string& reference, const std::string& kind,
                       const EmbeddedFiles& built_in, const DocumentSources& sources);
// These throw InputError, with a line for each mistake.
Plan load_plan(const std::string& reference, const Catalog& catalog,
               const DocumentSources& sources);
Profile load_profile(const std::string& reference, const Catalog& catalog,
                     const DocumentSources& sources);

double read_quantity(const ConfigNode& node, const std::string& unit);
PartKind read_part_kind(const ConfigNode& place, const std::string& word);
// The built-in check that is `name`'s value.
const CheckDefinition& check_named(const ConfigNode& name, const Catalog& catalog);
const CheckDefinition& check_named(const ConfigNode& place, const std::string& name,
                                   const Catalog& catalog);
Strings setting_names(const CheckDefinition& check);
// Reads those keys of `node` that are settings of the check.
Settings read_settings(const ConfigNode& node, const CheckDefinition& check);
// Whether a profile's limit says `check: all`, which means every check that has its figure.
bool is_for_all_checks(const ConfigNode& limit);
// Adds such a limit for each of those checks that has none on the figure yet.
void read_limit_for_all(const ConfigNode& node, const Catalog& catalog, std::vector<Limit>& limits);
// Adds a limit on one of the check's figures. A check that lists no figures may have any.
void read_limit(const ConfigNode& node, const CheckDefinition& check, std::vector<Limit>& limits);

}  // namespace requal
