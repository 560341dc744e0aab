#include "orchestrator/validation/extra_checks.hpp"

#include <algorithm>
#include <set>

#include "platform/error.hpp"
#include "results/stages.hpp"

namespace requal {
namespace {

constexpr double kTimesLonger = 4;

bool has_parts_in(const Profile& profile, const CheckDefinition& check) {
  Parts expected{{.kind = PartKind::host}};
  for (const ExpectedParts& each : profile.parts) {
    expected.insert(expected.end(), each.count, {.kind = each.kind});
  }
  return !parts_for(check, expected).empty();
}

void lengthen(PlanEntry& entry, Profile& profile) {
  const auto& settings = entry.definition.settings;
  const auto duration = std::ranges::find(settings, kDurationSetting, &Setting::name);
  if (duration == settings.end()) {
    return;
  }
  double& planned_s =
      entry.settings.try_emplace(kDurationSetting, duration->standard).first->second;
  planned_s = std::min(planned_s * kTimesLonger, duration->most);
  if (entry.deadline_s) {
    *entry.deadline_s *= kTimesLonger;
  }
  if (Settings& caps = profile.settings[entry.definition.name]; caps.contains(kDurationSetting)) {
    caps[kDurationSetting] *= kTimesLonger;
  }
}

}  // namespace

void add_extra_checks(const Strings& names, const Catalog& catalog, Plan& plan, Profile& profile) {
  // Several faults may name one check.
  for (const std::string& name : std::set(names.begin(), names.end())) {
    const BuiltInCheck* check = find_check(catalog, name);
    if (check == nullptr) {
      throw InputError(unknown_word("check", name, check_names(catalog)));
    }
    if (!has_parts_in(profile, check->definition)) {
      continue;
    }
    if (const auto planned = std::ranges::find(plan.entries, name, &PlanEntry::name);
        planned != plan.entries.end()) {
      lengthen(*planned, profile);
      if (const auto repeat =
              std::ranges::find(plan.entries, kAfterPrefix + name, &PlanEntry::name);
          repeat != plan.entries.end()) {
        repeat->settings = planned->settings;
        repeat->deadline_s = planned->deadline_s;
      }
    } else {
      // An erasure comes before any load of a drive. So one that then fails goes to its vendor
      // with no tenant's data, and a full one is not measured slow.
      const auto comes_later = [&](const PlanEntry& entry) {
        const std::vector<PartKind>& kinds = entry.definition.kinds;
        return entry.in_soak || (name == kEraseCheck && entry.name() != kInventoryCheck &&
                                 std::ranges::count(kinds, PartKind::drive) > 0);
      };
      plan.entries.insert(std::ranges::find_if(plan.entries, comes_later), entry_for(*check));
    }
  }
}

}  // namespace requal
