#include "harness/document.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>

#include <fmt/format.h>

#include "platform/error.hpp"
#include "platform/text_file.hpp"
#include "results/readings.hpp"
#include "results/units.hpp"

namespace requal {
namespace {

constexpr int kNewestVersion = 1;

Figure figure_of(const ConfigNode& node, const CheckDefinition& check) {
  const ConfigNode& name = node.at("figure");
  if (check.figures.empty()) {
    const std::string bound = node.text_at(node.find("min") != nullptr ? "min" : "max");
    double number = 0;
    const char* unit = std::from_chars(bound.data(), bound.data() + bound.size(), number).ptr;
    return {.name = name.text(), .unit = std::string(trim(unit))};
  }
  Strings names;
  for (const Figure& figure : check.figures) {
    if (figure.name == lower(name.text())) {
      return figure;
    }
    names.push_back(figure.name);
  }
  name.fail(unknown_word("figure of " + check.name, name.text(), names));
}

PartKind kind_of_limit(const ConfigNode& node, const CheckDefinition& check, const Figure& figure) {
  const PartKind usual = figure.total ? PartKind::host : check.kinds.at(0);
  const ConfigNode* named = node.find("part");
  if (named == nullptr) {
    return usual;
  }
  const PartKind kind = read_part_kind(*named, named->text());
  if (figure.total ? kind != usual : std::ranges::count(check.kinds, kind) == 0) {
    named->fail(
        fmt::format("{} does not measure {} on a {}", check.name, figure.name, label_of(kind)));
  }
  return kind;
}

double read_setting(const ConfigNode& given, const Setting& setting) {
  const double value = read_quantity(given, setting.unit);
  const bool is_count = setting.unit.empty();
  if (value < setting.least || value > setting.most || (is_count && value != std::floor(value))) {
    given.fail(fmt::format(
        "{} must be {}from {} to {}", setting.name, is_count ? "a whole number " : "",
        format_quantity(setting.least, setting.unit), format_quantity(setting.most, setting.unit)));
  }
  if (setting.step > 0 && std::fmod(value, setting.step) != 0) {
    given.fail(fmt::format("{} must be a multiple of {}", setting.name,
                           format_quantity(setting.step, setting.unit)));
  }
  return value;
}

}  // namespace

bool names_a_file(const std::string& reference) {
  std::error_code ignored;
  return reference.find_first_of("/.") != std::string::npos || fs::exists(reference, ignored);
}

Document read_document(const std::string& reference, const std::string& kind,
                       const EmbeddedFiles& built_in, const DocumentSources& sources) {
  Document document;
  const std::string wanted = lower(reference);
  if (const auto found = built_in.find(wanted); found != built_in.end()) {
    document = {.reference = wanted, .name = wanted, .text = std::string(found->second)};
  } else if (sources.may_name_files && names_a_file(reference)) {
    const fs::path path = fs::absolute(reference).lexically_normal();
    document = {.reference = path,
                .name = path.stem(),
                .text = read_text_file(reference, kMiB),
                .folder = path.parent_path()};
  } else if (reference.find_first_of("/.") != std::string::npos) {
    throw InputError(fmt::format(
        "a token cannot name a file on the server, such as {0}. An admin can store it under a name "
        "with `requal {1} put`",
        printable(reference, 200), kind));
  } else if (Strings names = sources.stored_names(); is_one_of(wanted, names)) {
    document = {.reference = wanted,
                .name = wanted,
                .text = sources.stored_text(wanted),
                .is_stored = true};
  } else {
    for (const auto& entry : built_in) {
      names.push_back(entry.first);
    }
    throw InputError(unknown_word(kind, reference, names) +
                     (sources.may_name_files ? " (a file is named by its path)" : ""));
  }
  document.root = ConfigNode::parse(document.text, reference, kNewestVersion);
  if (const std::string name = document.root.text_at("name"); !name.empty()) {
    document.name = printable(name, 100);
  }
  return document;
}

double read_quantity(const ConfigNode& node, const std::string& unit) {
  const std::string& text = node.text();
  double value = 0;
  try {
    value = parse_quantity(text, unit);
  } catch (const InputError& error) {
    node.fail(fmt::format("{}: {}", node.key(), error.what()));
  }
  return value;
}

PartKind read_part_kind(const ConfigNode& place, const std::string& word) {
  if (const auto kind = enum_named<PartKind>(lower(word))) {
    return *kind;
  }
  place.fail(unknown_word("kind of part", word, enum_names<PartKind>()));
}

const CheckDefinition& check_named(const ConfigNode& name, const Catalog& catalog) {
  return check_named(name, name.text(), catalog);
}

const CheckDefinition& check_named(const ConfigNode& place, const std::string& name,
                                   const Catalog& catalog) {
  const BuiltInCheck* check = find_check(catalog, lower(name));
  if (check == nullptr) {
    place.fail(unknown_word("check", name, check_names(catalog)));
  }
  return check->definition;
}

Strings setting_names(const CheckDefinition& check) {
  Strings names(check.settings.size());
  std::ranges::transform(check.settings, names.begin(), &Setting::name);
  return names;
}

Settings read_settings(const ConfigNode& node, const CheckDefinition& check) {
  Settings settings;
  ConfigErrors errors;
  for (const Setting& setting : check.settings) {
    errors.attempt_at(node, setting.name, [&](const ConfigNode& given) {
      settings[setting.name] = read_setting(given, setting);
    });
  }
  errors.throw_if_any();
  return settings;
}

void read_limit(const ConfigNode& node, const CheckDefinition& check, std::vector<Limit>& limits) {
  const Figure figure = figure_of(node, check);
  Limit limit{.check = check.name, .figure = figure.name, .unit = figure.unit};
  const auto bound = [&](const ConfigNode& given) {
    const double value = read_quantity(given, figure.unit);
    if (value < 0 && !check.figures.empty()) {
      given.fail(fmt::format("{} of {} cannot be negative", given.key(), figure.name));
    }
    return value;
  };
  ConfigErrors errors;
  errors.attempt([&] { limit.kind = kind_of_limit(node, check, figure); });
  errors.attempt([&] { limit.provisional = node.flag_at("provisional"); });
  errors.attempt([&] { limit.source = node.text_at("source"); });
  errors.attempt_at(node, "min", [&](const ConfigNode& given) { limit.min = bound(given); });
  errors.attempt_at(node, "max", [&](const ConfigNode& given) { limit.max = bound(given); });
  errors.throw_if_any();
  if (!limit.min && !limit.max) {
    node.fail("a limit needs 'min' or 'max'");
  }
  if (limit.min && limit.max && *limit.min > *limit.max) {
    node.fail("'min' is above 'max'");
  }
  if (std::ranges::any_of(limits, [&](const Limit& other) {
        return other.check == limit.check && other.figure == limit.figure &&
               other.kind == limit.kind;
      })) {
    node.fail(fmt::format("{} of {} has a limit already", limit.figure, limit.check));
  }
  limits.push_back(std::move(limit));
}

bool is_for_all_checks(const ConfigNode& limit) {
  const ConfigNode* check = limit.is_mapping() ? limit.find("check") : nullptr;
  std::string name;
  return check != nullptr && ConfigErrors().attempt([&] { name = check->text(); }) &&
         lower(name) == "all";
}

void read_limit_for_all(const ConfigNode& node, const Catalog& catalog,
                        std::vector<Limit>& limits) {
  const ConfigNode& name = node.at("figure");
  std::vector<Limit> read;
  Strings known;
  for (const BuiltInCheck& check : catalog) {
    for (const Figure& figure : check.definition.figures) {
      if (figure.name == lower(name.text())) {
        read_limit(node, check.definition, read);
      }
      if (!is_one_of(figure.name, known)) {
        known.push_back(figure.name);
      }
    }
  }
  if (read.empty()) {
    name.fail(unknown_word("figure", name.text(), known));
  }
  // It gives totals of the past under the names that loads give their gains.
  if (read.size() > 1) {
    std::erase_if(read, [](const Limit& limit) { return limit.check == "gpu-state"; });
  }
  for (Limit& limit : read) {
    if (find_limit(limits, limit.check, limit.figure, limit.kind) == nullptr) {
      limits.push_back(std::move(limit));
    }
  }
}

}  // namespace requal
