#include "health/catalog.hpp"

#include <set>

#include "platform/config.hpp"
#include "platform/error.hpp"
#include "platform/locations.hpp"
#include "platform/text_file.hpp"
#include "results/units.hpp"

namespace requal::health {
namespace {

template <class Enum>
void read_word(const ConfigNode& entry, const char* key, Enum& target) {
  const ConfigNode* node = entry.find(key);
  if (node == nullptr) {
    return;
  }
  const auto named = enum_named<Enum>(lower(node->text()));
  if (!named) {
    Strings known;
    for_each_enumerator<Enum>([&](Enum, const char* name) { known.emplace_back(name); });
    node->fail(unknown_word(key, node->text(), known));
  }
  target = *named;
}

double read_time_s(const ConfigNode& node) {
  constexpr double kYearS = 365 * 86400;
  double time_s = 0;
  try {
    time_s = parse_quantity(node.text(), "s");
  } catch (const InputError& error) {
    node.fail(error.what());
  }
  if (time_s < 0 || time_s > kYearS) {
    node.fail("the time must be from 0 s to 365 d");
  }
  return time_s;
}

// A key that is absent leaves its value as it was.
void read_entry(const ConfigNode& entry, Fault& fault) {
  entry.allow_only({"mnemonic", "text", "severity", "fix", "hardware", "secondary", "follows",
                    "times", "within", "quiet", "latches", "lasts", "lull", "grace", "checks",
                    "never_muted", "loses_device"});
  read_word(entry, "severity", fault.severity);
  read_word(entry, "fix", fault.fix);
  for (const auto& [key, text] : {std::pair{"mnemonic", &fault.mnemonic}, {"text", &fault.text}}) {
    *text = entry.find(key) != nullptr ? entry.text_at(key) : *text;
  }
  for (const auto& [key, flag] : {std::pair{"hardware", &fault.hardware},
                                  {"secondary", &fault.secondary},
                                  {"quiet", &fault.quiet},
                                  {"latches", &fault.latches},
                                  {"never_muted", &fault.never_muted},
                                  {"loses_device", &fault.loses_device}}) {
    *flag = entry.find(key) != nullptr ? entry.flag_at(key) : *flag;
  }
  for (const auto& [key, names] :
       {std::pair{"follows", &fault.follows}, {"checks", &fault.checks}}) {
    if (entry.find(key) != nullptr) {
      *names = split(lower(join(entry.texts_at(key), "\n")), "\n");
    }
  }
  if (const ConfigNode* times = entry.find("times")) {
    fault.times = times->integer(1, 1000);
  }
  for (const auto& [key, time_s] : {std::pair{"within", &fault.within_s},
                                    {"lasts", &fault.lasts_s},
                                    {"lull", &fault.lull_s},
                                    {"grace", &fault.grace_s}}) {
    if (const ConfigNode* node = entry.find(key)) {
      *time_s = read_time_s(*node);
    }
  }
  if (fault.times > 1 && fault.within_s <= 0) {
    entry.fail("'times' needs 'within', such as 1 h");
  }
}

std::string code_of(const ConfigNode& entry) {
  const std::string& key = entry.key();
  if (key.empty() || key.size() > 6 || key.find_first_not_of("0123456789") != std::string::npos) {
    entry.fail("'" + printable(key, 80) + "' is no code; write its number alone");
  }
  return std::to_string(std::stoi(key));
}

}  // namespace

SiteFaults read_site_faults(const fs::path& file) {
  const fs::path path = file.empty() ? fs::path(environment("REQUAL_CATALOG")) : file;
  if (path.empty()) {
    return {};
  }
  SiteFaults site{path, read_text_file(path, kMiB)};
  const FaultCatalog tried(site);  // now, and not in a guest
  return site;
}

FaultCatalog::FaultCatalog(const SiteFaults& site) {
  for (const auto& [name, text] : built_in_faults()) {
    read(text, "the built-in " + std::string(name), true);
  }
  if (!site.file.empty()) {
    read(site.text, site.file, false);
  }
}

void FaultCatalog::read(std::string_view text, const std::string& file, bool may_add_names) {
  const ConfigNode root = ConfigNode::parse(text, file, 1);
  ConfigErrors errors;
  if (may_add_names && root.find("sxid_checks") != nullptr) {
    sxid_checks_ = root.texts_at("sxid_checks");
  } else {
    errors.attempt([&] { root.allow_only({"version", "xids", "sxids", "faults", "end"}); });
  }
  std::vector<std::pair<std::string, ConfigNode>> named;
  for (const std::string family : {"xid", "sxid"}) {
    errors.attempt_entries(root, family + "s", [&](const ConfigNode& entry) {
      named.emplace_back(family + "-" + code_of(entry), entry);
    });
  }
  Strings known;
  std::set<std::string> checks;
  for (const auto& [name, fault] : entries_) {
    checks.insert(fault.checks.begin(), fault.checks.end());
    if (fault.mnemonic.empty()) {
      known.push_back(name);
    }
  }
  errors.attempt_entries(root, "faults", [&](const ConfigNode& entry) {
    if (!may_add_names && !is_one_of(entry.key(), known)) {  // nothing would ever raise it
      entry.fail(unknown_word("fault", entry.key(), known));
    }
    named.emplace_back(entry.key(), entry);
  });
  for (const auto& each : named) {
    Fault& fault = entries_.try_emplace(each.first, blank(each.first)).first->second;
    errors.attempt([&] { read_entry(each.second, fault); });
  }
  for (const auto& [name, entry] : named) {
    Fault& fault = entries_.at(name);
    if (fault.text.empty()) {
      fault.text = may_add_names ? "NVIDIA lists this code as not in use, and asks to hear of it."
                                 : "This site's catalog lists it.";
    }
    for (const std::string& cause : may_add_names ? Strings{} : fault.follows) {
      if (!entries_.contains(cause)) {
        errors.attempt([&, &place = entry] { place.fail(unknown_word("fault", cause, known)); });
      }
    }
    // A misspelt one would otherwise show only when a host is to be validated.
    for (const std::string& check : may_add_names ? Strings{} : fault.checks) {
      if (!checks.contains(check)) {
        errors.attempt([&, &place = entry] {
          place.fail(unknown_word("check", check, Strings(checks.begin(), checks.end())));
        });
      }
    }
  }
  errors.throw_if_any();
}

FaultCatalog FaultCatalog::with_no_wait_for_hardware() const {
  FaultCatalog hasty = *this;
  for (auto& [name, fault] : hasty.entries_) {
    fault.lasts_s = fault.hardware ? 0 : fault.lasts_s;
  }
  return hasty;
}

Fault FaultCatalog::blank(const std::string& name) const {
  return {.name = name, .checks = name.starts_with("sxid-") ? sxid_checks_ : Strings()};
}

Fault FaultCatalog::find(const std::string& name) const {
  if (const auto found = entries_.find(name); found != entries_.end()) {
    return found->second;
  }
  Fault unknown = blank(name);
  unknown.text = "The catalog does not have this code.";
  unknown.known = false;
  return unknown;
}

}  // namespace requal::health
