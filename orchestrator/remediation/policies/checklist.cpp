#include "orchestrator/remediation/policies/checklist.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <fnmatch.h>

#include "health/cascade.hpp"
#include "orchestrator/remediation/decision.hpp"
#include "orchestrator/remediation/policies/yaml_editor.hpp"
#include "platform/error.hpp"
#include "platform/json.hpp"

namespace requal::policies {
namespace {

using health::Fix;
using remediation::Consent;
using remediation::read_policy;

constexpr const char* kFile = "the policy";
constexpr const char* kDefaults = "version: 1\nend: true\n";
constexpr int kRecoveryActionXid = 154;

bool is_of_every_fault(const Consent& consent) {
  return consent.faults.empty() && consent.detectors.empty();
}

Remedy remedy_of(const health::Fault& fault) {
  return remediation::remedy_for({.action = fault.fix, .signals = {{.name = fault.name}}});
}

ChecklistFault row_of(const health::Fault& fault) {
  ChecklistFault row{.name = fault.name,
                     .family = fault.name.starts_with("xid-")    ? Family::xid
                               : fault.name.starts_with("sxid-") ? Family::sxid
                                                                 : Family::other,
                     .mnemonic = fault.mnemonic,
                     .text = fault.text,
                     .severity = fault.severity,
                     .action = remedy_of(fault),
                     .is_secondary = fault.secondary,
                     .follows = fault.follows};
  if (row.family != Family::other) {
    row.code = std::stoi(fault.name.substr(fault.name.find('-') + 1));
  }
  const bool asks_for_reset = row.family == Family::xid && row.code == kRecoveryActionXid;
  if (row.action == Remedy::none && (row.family == Family::sxid || asks_for_reset)) {
    row.action =
        remedy_of(health::as_the_line_has_it(fault, asks_for_reset ? Fix::reboot : Fix::migrate));
    row.needs_its_line = row.action != Remedy::none;
  }
  return row;
}

// "79" for xid-79, as people write it.
std::string word_for(const std::string& fault) {
  return fault.starts_with("xid-") ? fault.substr(4) : fault;
}

Strings words_for(Strings faults) {
  std::ranges::transform(faults, faults.begin(), word_for);
  return faults;
}

std::string time_text(int64_t time_ms) {
  for (const auto& [unit, unit_ms] :
       {std::pair{"h", kHourMs}, {"min", kMinuteMs}, {"s", kSecondMs}}) {
    if (time_ms % unit_ms == 0) {
      return fmt::format("{} {}", time_ms / unit_ms, unit);
    }
  }
  return fmt::format("{} ms", time_ms);
}

// Makes each change twice, in the text and in the policy that the text should then be.
class Rewrite {
 public:
  Rewrite(const std::string& text, const health::FaultCatalog& catalog)
      : catalog_(catalog), meant_(read_policy(text, kFile, catalog)), editor_(text) {}

  // Throws UneditableYaml.
  EditedPolicy make(const PolicyEdit& edit) {
    sort_out(edit.automatic);
    if (edit.mode && std::exchange(meant_.mode, *edit.mode) != *edit.mode) {
      editor_.set({}, "mode", name_of(*edit.mode));
    }
    change_consents();
    change_wait(edit);
    std::string text = editor_.text();
    // A file with no key left would be refused as empty.
    if (std::ranges::none_of(split(text, "\n"), [](const std::string& line) {
          return contains(line.substr(0, line.find('#')), ":");
        })) {
      text += text.empty() || text.ends_with('\n') ? "automatic: []\n" : "\nautomatic: []\n";
    }
    try {
      if (encode(read_policy(text, kFile, catalog_)) == encode(meant_)) {
        return {text, meant_, notices_};
      }
    } catch (const InputError&) {
      // Ignored: it is our change that broke the text, which the next line says.
    }
    throw UneditableYaml();
  }

 private:
  void sort_out(const std::map<std::string, bool>& automatic) {
    std::map<std::string, bool> wanted;
    for (const auto& [word, is_automatic] : automatic) {
      wanted[remediation::fault_named(word, catalog_)] = is_automatic;
    }
    rows_ = checklist_of(meant_, catalog_);
    for (const ChecklistFault& row : rows_) {
      const auto wish =
          row.action == Remedy::none ? decltype(wanted)::node_type() : wanted.extract(row.name);
      if (wish && wish.mapped() && !row.is_automatic) {
        ticked_[row.action].push_back(row.name);
      } else if (wish && !wish.mapped() && row.is_automatic) {
        unticked_[row.name] = row.action;
      }
    }
    if (!wanted.empty()) {
      throw InputError(fmt::format("{} calls for no repair, so the checklist has no box for it",
                                   wanted.begin()->first));
    }
  }

  // No entry can say "all but these", so it must name the others. Returns false if there is none.
  bool narrow(Consent& consent, const YamlEditor::Path& path) {
    if (std::ranges::none_of(unticked_,
                             [&](const auto& each) { return each.second <= consent.up_to; })) {
      return true;
    }
    for (const ChecklistFault& row : rows_) {
      if (row.action != Remedy::none && row.action <= consent.up_to &&
          !unticked_.contains(row.name)) {
        consent.faults.push_back(row.name);
      }
    }
    if (!consent.faults.empty()) {
      editor_.set(path, "faults", "[" + join(words_for(consent.faults)) + "]");
      notices_.push_back(fmt::format(
          "The entry for every fault, up to {}, now names the {} that are still ticked. It no "
          "longer covers a fault that the catalog lacks or gains later.",
          name_of(consent.up_to), consent.faults.size()));
    }
    return !consent.faults.empty();
  }

  // Returns false if nothing is left of it.
  bool change_faults(Consent& consent, YamlEditor::Path path) {
    std::set<size_t> dropped;
    for (size_t at = 0; at < consent.faults.size(); ++at) {
      if (unticked_.contains(consent.faults[at])) {
        dropped.insert(at);
      }
    }
    std::erase_if(consent.faults, [&](const auto& fault) { return unticked_.contains(fault); });
    Strings added;
    if (auto ticked = ticked_.find(consent.up_to);
        ticked != ticked_.end() && consent.detectors.empty()) {
      added = std::move(ticked_.extract(ticked).mapped());
      consent.faults.insert(consent.faults.end(), added.begin(), added.end());
    }
    if (consent.faults.empty() && !dropped.empty() && !consent.detectors.empty()) {
      editor_.remove(path, "faults");
    } else if (!consent.faults.empty() && (!dropped.empty() || !added.empty())) {
      path.emplace_back("faults");
      editor_.edit_list(path, dropped, words_for(added));
    }
    return !is_of_every_fault(consent);
  }

  void change_consents() {
    std::vector<Consent> kept;
    std::set<size_t> dropped;
    for (size_t at = 0; at < meant_.automatic.size(); ++at) {
      Consent& consent = meant_.automatic[at];
      const YamlEditor::Path path{"automatic", std::to_string(at)};
      if (!consent.nodes.empty() ||
          (is_of_every_fault(consent) ? narrow(consent, path) : change_faults(consent, path))) {
        kept.push_back(consent);
      } else {
        dropped.insert(at);
      }
    }
    Strings added;
    for (const auto& [action, faults] : ticked_) {
      kept.push_back({.faults = faults, .up_to = action});
      added.push_back(
          fmt::format("{{faults: [{}], up_to: {}}}", join(words_for(faults)), name_of(action)));
    }
    meant_.automatic = kept;
    if (dropped.empty() && added.empty()) {
      return;
    }
    if (kept.empty()) {
      editor_.remove({}, "automatic");
    } else if (editor_.has({"automatic"})) {
      editor_.edit_list({"automatic"}, dropped, added);
    } else {
      editor_.set({}, "automatic", "[" + join(added) + "]");
    }
  }

  void change_wait(const PolicyEdit& edit) {
    std::vector<std::pair<std::string, std::string>> changed;
    if (edit.wait_ms && *edit.wait_ms != meant_.wait_ms) {
      meant_.wait_ms = *edit.wait_ms;
      changed.emplace_back("limit", time_text(meant_.wait_ms));
    }
    if (edit.never_interrupts && *edit.never_interrupts != meant_.never_interrupts) {
      meant_.never_interrupts = *edit.never_interrupts;
      changed.emplace_back("do_not_interrupt", meant_.never_interrupts ? "true" : "false");
    }
    if (edit.checkpoint_ms && *edit.checkpoint_ms != meant_.checkpoint_ms) {
      meant_.checkpoint_ms = *edit.checkpoint_ms;
      changed.emplace_back("checkpoint_interval", time_text(meant_.checkpoint_ms));
    }
    Strings missing;
    for (const auto& [key, value] : changed) {
      if (editor_.has({"wait"})) {
        editor_.set({"wait"}, key, value);
      } else {
        missing.push_back(fmt::format("{}: {}", key, value));
      }
    }
    if (!missing.empty()) {
      editor_.set({}, "wait", "{" + join(missing) + "}");
    }
  }

  const health::FaultCatalog& catalog_;
  Policy meant_;
  YamlEditor editor_;
  std::vector<ChecklistFault> rows_;
  std::map<Remedy, Strings> ticked_;        // that no entry has taken yet, by their action
  std::map<std::string, Remedy> unticked_;  // with their actions
  Strings notices_;
};

void expect_within(const char* what, std::optional<int64_t> time_ms, int64_t most_ms) {
  if (time_ms && (*time_ms < 0 || *time_ms > most_ms)) {
    throw InputError(fmt::format("{} must be from 0 to {}", what, time_text(most_ms)));
  }
}

}  // namespace

std::vector<ChecklistFault> checklist_of(const Policy& policy,
                                         const health::FaultCatalog& catalog) {
  std::vector<ChecklistFault> rows;
  for (const auto& [name, fault] : catalog.entries()) {
    ChecklistFault& row = rows.emplace_back(row_of(fault));
    for (const Consent& consent : policy.automatic) {
      if (!is_of_every_fault(consent) && !is_one_of(name, consent.faults)) {
        continue;
      }
      if (consent.nodes.empty()) {
        row.up_to = std::max(row.up_to, consent.up_to);
      } else if (row.action != Remedy::none && row.action <= consent.up_to) {
        row.automatic_on.insert(row.automatic_on.end(), consent.nodes.begin(), consent.nodes.end());
      }
    }
    row.is_automatic = row.action != Remedy::none && row.action <= row.up_to;
  }
  std::ranges::stable_sort(
      rows, {}, [](const ChecklistFault& row) { return std::pair(row.family, row.code); });
  return rows;
}

bool is_automatic_on(const ChecklistFault& fault, const std::string& node) {
  return fault.is_automatic || std::ranges::any_of(fault.automatic_on, [&](const auto& pattern) {
           return fnmatch(pattern.c_str(), node.c_str(), 0) == 0;
         });
}

EditedPolicy edit_policy(const std::string& text, const PolicyEdit& edit,
                         const health::FaultCatalog& catalog) {
  expect_within("the wait", edit.wait_ms, kDayMs);
  expect_within("the checkpoint interval", edit.checkpoint_ms, 366 * kDayMs);
  const std::string given = text.empty() ? kDefaults : text;
  try {
    return Rewrite(given, catalog).make(edit);
  } catch (const UneditableYaml&) {
    // Ignored: a plainer form of it is tried next.
  }
  try {
    EditedPolicy edited = Rewrite(plain_yaml(given), catalog).make(edit);
    edited.notices.emplace_back(
        "The policy uses YAML that cannot be changed in place, such as an anchor. It is written "
        "anew with the same settings, and its comments are gathered at the top.");
    return edited;
  } catch (const UneditableYaml&) {
    throw InputError(
        "the checklist cannot change this policy; edit its file for `requal policy set`");
  }
}

}  // namespace requal::policies
