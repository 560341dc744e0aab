#include "harness/profile_extends.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "harness/profile.hpp"
#include "platform/json.hpp"

namespace requal {
namespace {

constexpr size_t kMostLevels = 16;

// The same for every path to one file.
std::string identity_of(const Document& document) {
  std::error_code ignored;
  return document.folder.empty() ? document.reference
                                 : fs::weakly_canonical(document.reference, ignored).string();
}

Document read_base(const ConfigNode& extends, const Document& profile, DocumentSources sources) {
  EmbeddedFiles built_in = built_in_profiles();
  built_in.merge(built_in_profile_bases());
  const std::string& name = extends.text();
  const fs::path file = (profile.folder / name).lexically_normal();
  std::error_code ignored;
  if (!built_in.contains(lower(name))) {
    if (!profile.is_stored && fs::is_regular_file(file, ignored)) {
      return read_document(file, "profile", {}, {});
    }
    if (name.find_first_of("/.") != std::string::npos) {
      extends.fail(profile.is_stored
                       ? "a stored profile cannot extend a file; store that one too, and name it"
                       : "there is no file " + printable(file.string()));
    }
    if (Strings names = sources.stored_names(); !is_one_of(lower(name), names)) {
      for (const auto& entry : built_in) {
        names.push_back(entry.first);
      }
      extends.fail(unknown_word("profile", name, names));
    }
  }
  sources.may_name_files = false;
  return read_document(name, "profile", built_in, sources);
}

void expect_no_file_in_stored(const Document& profile) {
  const ConfigNode* fabric = profile.root.find("fabric");
  if (profile.is_stored && fabric != nullptr && fabric->is_mapping() &&
      fabric->find("addresses") != nullptr) {
    fabric->at("addresses")
        .fail("a stored profile cannot name a file; keep this profile in a file on the server");
  }
}

// Empty for one that cannot be read, which the reader of the whole profile reports.
std::string subject_of(const ConfigNode& limit, const Catalog& catalog) {
  std::vector<Limit> read;
  const bool is_for_all = is_for_all_checks(limit);
  ConfigErrors().attempt([&] {
    is_for_all ? read_limit_for_all(limit, catalog, read)
               : read_limit(limit, check_named(limit.at("check"), catalog), read);
  });
  return read.empty()
             ? ""
             : join({is_for_all ? "all" : read[0].check, read[0].figure, name_of(read[0].kind)});
}

// A limit replaces the whole of the one on the same figure, whose source is no longer true of it.
std::vector<ConfigNode> merged_limits(std::vector<ConfigNode> limits,
                                      const std::vector<ConfigNode>& changes,
                                      const Catalog& catalog) {
  Strings subjects;
  for (const ConfigNode& limit : limits) {
    subjects.push_back(subject_of(limit, catalog));
  }
  for (const ConfigNode& limit : changes) {
    const std::string subject = subject_of(limit, catalog);
    if (const auto known = std::ranges::find(subjects, subject);
        !subject.empty() && known != subjects.end()) {
      limits.at(known - subjects.begin()) = limit;
      known->clear();  // so that a second one is refused as a repeat
    } else {
      limits.push_back(limit);
    }
  }
  return limits;
}

// `count` and `usual_count` answer one question, so either replaces both.
void drop_replaced_counts(ConfigNode& base, const ConfigNode& changes) {
  if (base.find("parts") == nullptr) {
    return;
  }
  ConfigNode parts = base.at("parts");
  for (const ConfigNode& change : changes.entries_at("parts")) {
    const ConfigNode* known = parts.find(change.key());
    if (known != nullptr && change.is_mapping() &&
        (change.find("count") != nullptr || change.find("usual_count") != nullptr)) {
      ConfigNode kind = *known;
      kind.erase("count");
      kind.erase("usual_count");
      parts.set(std::move(kind));
    }
  }
  base.set(std::move(parts));
}

ConfigNode merged(ConfigNode base, ConfigNode changes, const Catalog& catalog) {
  for (const char* key : {"name", "description", "end"}) {
    base.erase(key);
  }
  changes.erase("extends");
  changes.erase("name");
  drop_replaced_counts(base, changes);
  if (const ConfigNode* limits = changes.find("limits")) {
    changes.set(
        limits->with_items(merged_limits(base.items_at("limits"), limits->items(), catalog)));
  }
  base.overlay(changes);
  return base;
}

}  // namespace

Document with_extended(Document profile, const Catalog& catalog, const DocumentSources& sources) {
  std::vector<Document> chain{profile};
  Strings seen{identity_of(profile)};
  while (const ConfigNode* extends = chain.back().root.find("extends")) {
    Document base = read_base(*extends, chain.back(), sources);
    const bool is_cycle = is_one_of(identity_of(base), seen);
    seen.push_back(identity_of(base));
    if (is_cycle) {
      extends->fail("these profiles extend each other: " + printable(join(seen, " -> ")));
    }
    if (chain.size() == kMostLevels) {
      extends->fail(fmt::format("at most {} profiles can extend one another", kMostLevels));
    }
    chain.push_back(std::move(base));
  }
  std::ranges::for_each(chain, expect_no_file_in_stored);
  if (chain.size() == 1) {
    return profile;
  }
  profile.root = chain.back().root;
  for (chain.pop_back(); !chain.empty(); chain.pop_back()) {
    profile.root = merged(std::move(profile.root), std::move(chain.back().root), catalog);
  }
  // The copy in a run's folder has another file name and folder, and must mean the same.
  ConfigNode whole = ConfigNode::parse("name: " + encode(profile.name), profile.reference, 1);
  if (const ConfigNode* description = profile.root.find("description")) {
    whole.set(*description);
  }
  whole.overlay(profile.root);
  if (const ConfigNode* fabric = whole.find("fabric");
      fabric != nullptr && fabric->is_mapping() && !fabric->text_at("addresses").empty()) {
    const ConfigNode& table = fabric->at("addresses");
    const fs::path path = fs::absolute(table.file()).parent_path() / table.text();
    whole.overlay(ConfigNode::parse("fabric: {addresses: " + encode(path) + "}", table.file(), 1));
  }
  profile.text = fmt::format("# Merged from {}\n{}", printable(join(seen)), whole.yaml());
  return profile;
}

}  // namespace requal
