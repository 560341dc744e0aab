#include "results/limits.hpp"

#include <algorithm>
#include <cmath>

#include <re2/re2.h>

#include "results/events.hpp"
#include "results/power.hpp"
#include "results/stages.hpp"
#include "results/units.hpp"

namespace requal {
namespace {

Standing standing_of(bool met) { return met ? Standing::met : Standing::missed; }

Standing compare_order(const Value& value, const Requirement& requirement) {
  const auto* number = std::get_if<double>(&value);
  const auto* bound =
      requirement.values.size() == 1 ? std::get_if<double>(&requirement.values.front()) : nullptr;
  if (number == nullptr || bound == nullptr) {
    return Standing::unreadable;
  }
  switch (requirement.comparison) {
    case Comparison::less_than:
      return standing_of(*number < *bound);
    case Comparison::less_than_or_equal:
      return standing_of(*number <= *bound);
    case Comparison::greater_than:
      return standing_of(*number > *bound);
    default:
      return standing_of(*number >= *bound);
  }
}

Standing compare_pattern(const Value& value, const Requirement& requirement) {
  const auto* text = std::get_if<std::string>(&value);
  bool matches = false;
  for (const Value& given : requirement.values) {
    const auto* source = std::get_if<std::string>(&given);
    if (text == nullptr || source == nullptr) {
      return Standing::unreadable;
    }
    const RE2 pattern(*source, RE2::Quiet);
    if (!pattern.ok()) {
      return Standing::unreadable;
    }
    matches = matches || RE2::PartialMatch(*text, pattern);
  }
  return standing_of(matches == (requirement.comparison == Comparison::regex_match));
}

Standing compare_membership(const Value& value, const Requirement& requirement, bool wanted) {
  const auto same_type = [&](const Value& other) { return other.index() == value.index(); };
  if (!std::ranges::all_of(requirement.values, same_type)) {
    return Standing::unreadable;
  }
  return standing_of((std::ranges::count(requirement.values, value) > 0) == wanted);
}

}  // namespace

bool is_readable(const Value& value) {
  if (const auto* text = std::get_if<std::string>(&value)) {
    return !is_one_of(lower(trim(*text)), {"", "nan", "-nan", "inf", "-inf", "infinity"});
  }
  const auto* number = std::get_if<double>(&value);
  return number == nullptr || std::isfinite(*number);
}

Standing compare(const Measurement& measurement, const Limit& limit) {
  const auto* number = std::get_if<double>(&measurement.value);
  const auto value =
      number != nullptr ? convert_unit(*number, measurement.unit, limit.unit) : std::nullopt;
  if (!value || !std::isfinite(*value)) {
    return Standing::unreadable;
  }
  return standing_of(*value >= limit.min.value_or(*value) && *value <= limit.max.value_or(*value));
}

Standing compare(const Measurement& measurement, const Requirement& requirement) {
  if (!is_readable(measurement.value)) {
    return Standing::unreadable;
  }
  switch (requirement.comparison) {
    case Comparison::equal:
    case Comparison::in_set:
      return compare_membership(measurement.value, requirement, true);
    case Comparison::not_equal:
    case Comparison::not_in_set:
      return compare_membership(measurement.value, requirement, false);
    case Comparison::regex_match:
    case Comparison::regex_no_match:
      return compare_pattern(measurement.value, requirement);
    default:
      return compare_order(measurement.value, requirement);
  }
}

Standing compare(const Attempt& attempt, const std::string& part, const Limit& limit) {
  Standing worst = Standing::unjudged;
  for (const Measurement& measurement : attempt.measurements) {
    if (measurement.part == part && measurement.name == limit.figure) {
      worst = std::max(worst, compare(measurement, limit));
    }
  }
  return worst == Standing::unjudged ? Standing::unreadable : worst;
}

bool siblings_bear_out(int64_t rendezvous, int64_t alike) {
  return rendezvous > 0 && 2 * rendezvous >= alike - 1;
}

std::string describe(const Limit& limit) {
  Strings bounds;
  if (limit.min) {
    bounds.push_back("at least " + format_quantity(*limit.min, limit.unit));
  }
  if (limit.max) {
    bounds.push_back("at most " + format_quantity(*limit.max, limit.unit));
  }
  return join(bounds, " and ") + (limit.provisional ? " (provisional)" : "");
}

std::string describe(const Requirement& requirement, const std::string& unit) {
  Strings values;
  for (const Value& value : requirement.values) {
    values.push_back(format_value(value, unit));
  }
  if (requirement.comparison == Comparison::equal) {
    return join(values);
  }
  return replace_all(name_of(requirement.comparison), "_", " ") + " " + join(values);
}

std::vector<Limit> limits_on(const Criteria& criteria, const std::string& check, const Part& part) {
  const bool in_soak = check.starts_with(kSoakPrefix);
  std::vector<Limit> limits;
  std::ranges::copy_if(criteria.limits, std::back_inserter(limits), [&](const Limit& limit) {
    const bool holds_in_soak =
        in_soak && check == kSoakPrefix + limit.check && !measures_speed(limit.unit);
    return limit.kind == part.kind && (applies_to(limit.check, check) || holds_in_soak);
  });
  return limits;
}

bool is_measured_again(const Limit& limit) {
  return !limits_lasting_events(limit) && !states_power_setup(limit);
}

Strings parts_always_low(const RunHeader& header, const std::vector<Attempt>& attempts) {
  Strings low;
  for (const Part& part : header.parts) {
    const auto always_missed = [&](const Limit& limit) {
      return is_measured_again(limit) && std::ranges::all_of(attempts, [&](const Attempt& attempt) {
               return !had_power_brake(attempt) &&
                      compare(attempt, part.name, limit) == Standing::missed;
             });
    };
    if (std::ranges::any_of(limits_on(header.criteria, attempts.at(0).check, part),
                            always_missed)) {
      low.push_back(part.name);
    }
  }
  return low;
}

}  // namespace requal
