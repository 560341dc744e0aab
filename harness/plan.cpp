#include "harness/plan.hpp"

#include <algorithm>
#include <span>

#include <fmt/format.h>

#include "harness/document.hpp"
#include "harness/run_signals.hpp"
#include "platform/locations.hpp"
#include "results/judgement.hpp"
#include "results/stages.hpp"

namespace requal {
namespace {

constexpr size_t kMaxChecks = 64;

std::string read_own_name(const ConfigNode& node, const Catalog& catalog) {
  std::string name = lower(node.text());
  if (name.empty() || name.size() > 64 ||
      name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_") != std::string::npos) {
    node.fail("a check's name is up to 64 letters, digits, '-' and '_'");
  }
  if (find_check(catalog, name_before_soak(name)) != nullptr || name == kWholeRun ||
      name == kHealthCheck || name.starts_with(kSoakPrefix)) {
    node.fail(fmt::format("the name '{}' is built in; give this command another", name));
  }
  return name;
}

// Paths are taken from the plan's own folder, so a plan means the same wherever it is run from.
void read_command(const ConfigNode& node, const fs::path& folder, PlanEntry& entry) {
  const ConfigNode& command = node.at("command");
  entry.command = command.texts();
  const std::string first = entry.command.empty() ? "" : entry.command.front();
  const auto program = find_program(contains(first, "/") ? (folder / first).string() : first);
  if (!program) {
    command.fail(
        fmt::format("'{}' is not a program that can be run; a command is a list such as "
                    "[./diag, --fast]",
                    printable(first, 200)));
  }
  entry.command.front() = program->lexically_normal();
  entry.files = {entry.command.front()};
  std::error_code ignored;
  for (const ConfigNode& file : node.items_at("files")) {
    const fs::path path = (folder / file.text()).lexically_normal();
    if (!fs::is_regular_file(path, ignored)) {
      file.fail(fmt::format("there is no file {}", printable(path.string())));
    }
    entry.files.push_back(path);
    std::ranges::replace(entry.command, file.text(), path.string());
  }
}

PlanEntry read_outside_check(const ConfigNode& node, const fs::path& folder, const Catalog& catalog,
                             std::vector<Limit>& limits, ConfigErrors& errors) {
  errors.attempt([&] {
    node.allow_only({"check", "command", "files", "parts", "read_only", "work", "duration",
                     "deadline", "limits"});
  });
  const ConfigNode* parts = node.find("parts");
  PlanEntry entry{.definition = {.name = read_own_name(node.at("check"), catalog),
                                 .kinds = {parts != nullptr ? read_part_kind(*parts, parts->text())
                                                            : PartKind::host},
                                 .in_turn = true,
                                 .work = node.texts_at("work"),
                                 .settings = {duration_setting(10)}},
                  .built_in = false,
                  .read_only = node.flag_at("read_only")};
  if (entry.definition.work.empty()) {
    entry.definition.work = {"bytes_verified", "operations_verified"};
  }
  errors.attempt([&] { read_command(node, folder, entry); });
  errors.attempt_each(node, "limits", [&](const ConfigNode& limit) {
    limit.allow_only({"figure", "min", "max", "provisional", "source"});
    read_limit(limit, entry.definition, limits);
  });
  return entry;
}

PlanEntry read_built_in_check(const ConfigNode& node, const Catalog& catalog,
                              ConfigErrors& errors) {
  if (node.is_mapping() && node.find("check") == nullptr) {
    node.allow_only({"check"});  // names a misspelt one
  }
  const ConfigNode& name = node.is_mapping() ? node.at("check") : node;
  const BuiltInCheck* check = find_check(catalog, lower(name.text()));
  if (check == nullptr) {
    for (const ConfigNode& key : node.is_mapping() ? node.entries() : std::vector<ConfigNode>{}) {
      if (is_near(key.key(), "command")) {
        key.fail(unknown_word("key", key.key(), {"command"}));
      }
    }
    name.fail(unknown_word("check", name.text(), check_names(catalog)));
  }
  if (node.is_mapping()) {
    Strings keys = setting_names(check->definition);
    keys.insert(keys.end(), {"check", "deadline"});
    errors.attempt([&] { node.allow_only(keys); });
  }
  return entry_for(*check);
}

PlanEntry read_entry(const ConfigNode& node, const Document& document, const Catalog& catalog,
                     std::vector<Limit>& limits, ConfigErrors& errors) {
  if (!node.is_mapping()) {
    return read_built_in_check(node, catalog, errors);
  }
  if (const ConfigNode* command = node.find("command"); command != nullptr && document.is_stored) {
    command->fail("a stored plan cannot name a program; keep this plan in a file on the server");
  }
  PlanEntry entry = node.find("command") != nullptr
                        ? read_outside_check(node, document.folder, catalog, limits, errors)
                        : read_built_in_check(node, catalog, errors);
  errors.attempt([&] { entry.settings = read_settings(node, entry.definition); });
  errors.attempt_at(node, "deadline", [&](const ConfigNode& deadline) {
    entry.deadline_s = read_quantity(deadline, "s");
    const auto duration = entry.settings.find(kDurationSetting);
    if (entry.deadline_s <= (duration != entry.settings.end() ? duration->second : 0) ||
        entry.deadline_s > 90 * 86400) {
      deadline.fail("deadline must be longer than duration, and at most 90 d");
    }
  });
  return entry;
}

// Two loads on one part would spoil each other's data. The host's memory and CPUs can be shared.
void expect_fit_for_soak(const ConfigNode& item, const Plan& plan, const PlanEntry& entry) {
  const CheckDefinition& check = entry.definition;
  if (check.with_peer || check.name == kInventoryCheck) {
    item.fail(fmt::format("'{}' cannot be part of a soak", check.name));
  }
  for (const PlanEntry& other : plan.entries) {
    for (const PartKind kind : check.kinds) {
      if (other.in_soak && kind != PartKind::host &&
          std::ranges::count(other.definition.kinds, kind) > 0) {
        item.fail(fmt::format("the soak has {} to load each {} already", other.definition.name,
                              label_of(kind)));
      }
    }
  }
}

void add_entry(const ConfigNode& item, PlanEntry entry, Plan& plan) {
  if (entry.in_soak) {
    expect_fit_for_soak(item, plan, entry);
  }
  if (std::ranges::count(plan.entries, entry.name(), &PlanEntry::name) > 0) {
    item.fail(fmt::format("the check '{}' is in the plan twice", entry.definition.name));
  }
  // It would be held to the other's limits, and be shown as its repeat.
  const auto passes_for_a_repeat = [&](const PlanEntry& other) {
    return applies_to(other.name(), entry.name()) || applies_to(entry.name(), other.name());
  };
  if (std::ranges::any_of(plan.entries, passes_for_a_repeat)) {
    item.fail(fmt::format("the name '{}{}' is kept for after_soak; give this command another",
                          kAfterPrefix, name_before_soak(entry.name())));
  }
  plan.entries.push_back(std::move(entry));
}

// It has the load that it had before the soak, or the two could not be compared.
void add_repeat(const ConfigNode& item, Plan& plan) {
  if (item.is_mapping()) {
    item.fail("after_soak lists only names; each check runs as it does under 'checks'");
  }
  Strings known;
  for (const PlanEntry& entry : plan.entries) {
    if (!entry.in_soak && !follows_soak(entry.name())) {
      known.push_back(entry.name());
    }
  }
  const std::string name = lower(item.text());
  if (!is_one_of(name, known)) {
    item.fail(unknown_word("check", item.text(), known) + " (it must be under 'checks' too)");
  }
  PlanEntry entry = *std::ranges::find(plan.entries, name, &PlanEntry::name);
  // A peer would be held through the soak, and the inventory is of one survey.
  if (entry.definition.with_peer || name == kInventoryCheck) {
    item.fail(fmt::format("'{}' cannot be repeated after a soak", name));
  }
  entry.definition.name = kAfterPrefix + name;
  if (std::ranges::count(plan.entries, entry.name(), &PlanEntry::name) > 0) {
    item.fail(fmt::format("the check '{}' is under after_soak twice", name));
  }
  plan.entries.push_back(std::move(entry));
}

}  // namespace

PlanEntry entry_for(const BuiltInCheck& check) {
  return {.definition = check.definition, .command = {check.program, "--request-on-stdin"}};
}

Plan load_plan(const std::string& reference, const Catalog& catalog) {
  return load_plan(reference, catalog, {});
}

Plan load_plan(const std::string& reference, const Catalog& catalog,
               const DocumentSources& sources) {
  const Document document = read_document(reference, "plan", built_in_plans(), sources);
  const ConfigNode& root = document.root;
  Plan plan{.reference = document.reference, .name = document.name, .text = document.text};
  const std::string wrong_size = fmt::format("a plan has from 1 to {} checks", kMaxChecks);
  ConfigErrors errors;
  const bool knows_keys = errors.attempt([&] {
    root.allow_only(
        {"version", "name", "description", "every_part", "checks", "soak", "after_soak", "end"});
  });
  errors.attempt([&] { plan.description = root.text_at("description"); });
  errors.attempt([&] { plan.every_part = root.flag_at("every_part"); });
  errors.attempt([&] {
    const size_t count = knows_keys ? root.at("checks").items().size() : 1;
    if (count == 0 || count > kMaxChecks) {
      root.at("checks").fail(wrong_size);
    }
  });
  errors.attempt_each(root, "checks", [&](const ConfigNode& item) {
    add_entry(item, read_entry(item, document, catalog, plan.limits, errors), plan);
  });
  errors.attempt_each(root, "soak", [&](const ConfigNode& item) {
    const size_t other_limits = plan.limits.size();
    PlanEntry entry = read_entry(item, document, catalog, plan.limits, errors);
    entry.in_soak = true;
    for (Limit& limit : std::span(plan.limits).subspan(other_limits)) {
      limit.check = entry.name();
    }
    add_entry(item, std::move(entry), plan);
    if (plan.entries.size() == kMaxChecks + 1) {
      item.fail(wrong_size);
    }
  });
  // A check that could not be read would be reported again here, as unknown.
  errors.throw_if_any();
  errors.attempt_each(root, "after_soak", [&](const ConfigNode& item) {
    add_repeat(item, plan);
    if (plan.entries.size() == kMaxChecks + 1) {
      item.fail(wrong_size);
    }
  });
  errors.attempt_at(root, "after_soak", [&](const ConfigNode& repeats) {
    if (!repeats.items().empty() && std::ranges::none_of(plan.entries, &PlanEntry::in_soak)) {
      repeats.fail("after_soak needs a soak");
    }
  });
  errors.throw_if_any();
  return plan;
}

}  // namespace requal
