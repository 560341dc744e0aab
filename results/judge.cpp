#include "results/judge.hpp"

#include <algorithm>
#include <map>
#include <set>

#include <fmt/format.h>

#include "results/events.hpp"
#include "results/inventory.hpp"
#include "results/limits.hpp"
#include "results/outliers.hpp"
#include "results/paths.hpp"
#include "results/power.hpp"
#include "results/siblings.hpp"
#include "results/stages.hpp"
#include "results/units.hpp"

namespace requal {
namespace {

using Attempts = std::vector<const Attempt*>;

bool casts_suspicion(const Finding& finding) {
  return is_one_of(finding.code, {symptom::kHung, symptom::kCrashed, symptom::kGarbage,
                                  symptom::kFlooded, symptom::kVmCrashed, symptom::kVmSilent,
                                  gpu_trouble::kFabricDegraded, kPathSuspect, kPathUnplaced});
}

// Linux logs the reads that a locked drive refuses as errors of its medium.
bool comes_of_a_lock(const RunRecord& record, const Diagnosis& diagnosis) {
  const auto tells_of_lock = [&](const Diagnosis& other) {
    return other.part == diagnosis.part && other.code == symptom::kDriveLocked;
  };
  return is_one_of(diagnosis.code, {"drive-media-error", "io-error"}) &&
         std::ranges::any_of(record.attempts, [&](const Attempt& attempt) {
           return std::ranges::any_of(attempt.diagnoses, tells_of_lock);
         });
}

bool proves_work(const Attempt& attempt, const PlannedCheck& check, const std::string& part) {
  return std::ranges::any_of(attempt.measurements, [&](const Measurement& measurement) {
    const auto* amount = std::get_if<double>(&measurement.value);
    return measurement.part == part && is_one_of(measurement.name, check.work) &&
           amount != nullptr && *amount > 0;
  });
}

// Whether each of several GPUs that got far enough gave the very same wrong values. Hardware does
// not do that, and a mistake of ours would.
bool is_corrupted_alike(const Attempt& attempt) {
  std::map<std::string, Value> signatures;
  for (const Measurement& measurement : attempt.measurements) {
    if (measurement.name == fact::kSignature) {
      signatures.emplace(measurement.part, measurement.value);
    }
  }
  return signatures.size() > 1 &&
         std::ranges::all_of(
             signatures,
             [&](const auto& each) { return each.second == signatures.begin()->second; }) &&
         std::ranges::all_of(attempt.scope.parts, [&](const std::string& part) {
           return std::ranges::count(attempt.diagnoses, part, &Diagnosis::part) > 0;
         });
}

// How one figure of one part fared over all of its attempts.
struct History {
  int low_under_load = 0;
  int met_under_load = 0;
  Standing alone = Standing::unjudged;
  bool unreadable = false;
  Strings values;
};

History history_of(const Attempts& attempts, const Part& part, const Limit& limit) {
  History history;
  for (const Attempt* attempt : attempts) {
    const Standing standing = compare(*attempt, part.name, limit);
    if (standing == Standing::unreadable) {
      history.unreadable = history.unreadable || attempt->complete;
      continue;
    }
    if (attempt->scope.alone) {
      history.alone = standing;
    } else {
      ++(standing == Standing::missed ? history.low_under_load : history.met_under_load);
    }
    const auto shown = std::ranges::find_if(attempt->measurements, [&](const Measurement& each) {
      return each.part == part.name && each.name == limit.figure &&
             compare(each, limit) == standing;
    });
    history.values.push_back(format_value(shown->value, shown->unit) +
                             (attempt->scope.alone ? " alone" : ""));
  }
  return history;
}

class Judge {
 public:
  explicit Judge(const RunRecord& record)
      : record_(record),
        criteria_(record.header.criteria),
        parts_(parts_under_test(criteria_, record.header.parts)) {}

  Judgement run() && {
    result_.findings = judge_inventory(record_.header);
    for (const Problem& problem : record_.problems) {
      doubt(host(), kWholeRun, problem.symptom, problem.message);
    }
    for (const Attempt& attempt : record_.attempts) {
      weigh_attempt(attempt);
    }
    for (const PlannedCheck& check : criteria_.checks) {
      weigh_check(check);
    }
    account_for_unfinished();
    std::ranges::copy(judge_power(record_, result_.findings), std::back_inserter(result_.findings));
    std::ranges::copy(unplaced_faults(record_.header, result_),
                      std::back_inserter(result_.findings));
    account_for_coverage();
    conclude();
    return std::move(result_);
  }

 private:
  [[nodiscard]] Part named(const std::string& name) const {
    const Part* found = find_part(record_.header.parts, name);
    return found != nullptr ? *found : Part{.name = name};
  }
  [[nodiscard]] Part host() const { return named(kHostPart); }

  // Adds a finding, unless the same was already found.
  void add(const Finding& finding) {
    const std::string detail = finding.measured.empty() ? finding.summary : "";
    if (seen_.insert(join({finding.check, finding.part, finding.code, detail}, "\n")).second) {
      result_.findings.push_back(finding);
    }
  }

  void add_or_place_blame(const Finding& finding) {
    add(is_of_a_path(record_.header, finding) ? place_blame(record_.header, finding) : finding);
  }

  void doubt(const Part& part, const std::string& check, const std::string& code,
             const std::string& summary) {
    add(finding_on(part, Verdict::inconclusive, check, code, summary));
  }

  [[nodiscard]] bool has_finding(const std::string& check, const std::string& part) const {
    return std::ranges::any_of(result_.findings, [&](const Finding& finding) {
      return finding.check == check && finding.part == part;
    });
  }

  void note_unchecked(const std::string& text) {
    if (!is_one_of(text, result_.not_checked)) {
      result_.not_checked.push_back(text);
    }
  }

  // What an attempt says by itself, whatever became of the others.
  void weigh_attempt(const Attempt& attempt) {
    const bool alike = is_corrupted_alike(attempt);
    for (const Diagnosis& diagnosis : attempt.diagnoses) {
      if (alike && is_one_of(diagnosis.code, {fault::kDataCorrupted, fault::kWrongResult})) {
        doubt(named(diagnosis.part), attempt.check, "corrupted-alike",
              "every GPU went wrong in the same way, which points at no one of them, and may be a "
              "fault of the check: " +
                  diagnosis.message);
      } else if (diagnosis.type != DiagnosisType::pass && !comes_of_a_lock(record_, diagnosis) &&
                 !is_mended_by_reset(record_, attempt, diagnosis)) {
        weigh_diagnosis(attempt, diagnosis);
      }
    }
    for (const Problem& problem : attempt.problems) {
      const Strings& parts = attempt.scope.parts;
      doubt(parts.size() == 1 ? named(parts[0]) : host(), attempt.check, problem.symptom,
            problem.message.empty() ? problem.symptom : problem.message);
    }
    for (const Measurement& measurement : attempt.measurements) {
      weigh_measurement(attempt, measurement);
    }
    for (const std::string& caveat : attempt.caveats) {
      note_unchecked(printable(caveat));
    }
  }

  void weigh_diagnosis(const Attempt& attempt, const Diagnosis& diagnosis) {
    const std::string contrast = contrast_with_siblings(record_, attempt, diagnosis);
    const bool fails = diagnosis.type == DiagnosisType::fail || !contrast.empty();
    const std::string words = diagnosis.message.empty() ? diagnosis.code : diagnosis.message;
    const Finding finding = finding_on(
        named(diagnosis.part), fails ? Verdict::fail : Verdict::inconclusive, attempt.check,
        diagnosis.code, contrast.empty() ? words : words + "; " + contrast);
    add_or_place_blame(finding);
  }

  void weigh_measurement(const Attempt& attempt, const Measurement& measurement) {
    const Part part = named(measurement.part);
    JudgedMeasurement judged{.check = attempt.check,
                             .measurement = measurement,
                             .attempt = attempt.scope.number,
                             .alone = attempt.scope.alone};
    Strings expected;
    for (const Requirement& requirement : measurement.requirements) {
      const Standing standing = compare(measurement, requirement);
      judged.standing = std::max(judged.standing, standing);
      expected.push_back(describe(requirement, measurement.unit));
      if (standing == Standing::missed) {
        Finding finding = finding_on(part, Verdict::fail, attempt.check, "bad-" + measurement.name,
                                     measurement.name + " is not as it must be");
        finding.measured = format_value(measurement.value, measurement.unit);
        finding.expected = expected.back();
        add(finding);
      }
    }
    for (const Limit& limit : limits_on(criteria_, attempt.check, part)) {
      if (limit.figure == measurement.name) {
        judged.standing = std::max(judged.standing, compare(measurement, limit));
        expected.push_back(describe(limit));
        judged.source = limit.source;
      }
    }
    judged.expected = join(expected, " and ");
    if (judged.standing == Standing::unreadable || !is_readable(measurement.value)) {
      judged.standing = Standing::unreadable;
      doubt(part, attempt.check, "figure-unreadable",
            fmt::format("{} came as '{}', which cannot be judged", measurement.name,
                        format_value(measurement.value, measurement.unit)));
    }
    result_.measurements.push_back(std::move(judged));
  }

  [[nodiscard]] Attempts attempts_of(const PlannedCheck& check, const Part& part) const {
    Attempts attempts;
    for (const Attempt& attempt : record_.attempts) {
      // A total belongs to the attempts that loaded all parts together.
      const bool total = part.kind == PartKind::host && !attempt.scope.alone;
      if (attempt.check == check.name && (total || is_one_of(part.name, attempt.scope.parts))) {
        attempts.push_back(&attempt);
      }
    }
    return attempts;
  }

  void weigh_check(const PlannedCheck& check) {
    const Parts parts = parts_for(check, parts_);
    for (const Finding& finding : judge_lasting_events(record_, check.name, parts)) {
      add_or_place_blame(finding);
    }
    for (const Part& part : parts) {
      weigh_part(check, part, parts);
    }
    // A total says nothing new once one of its parts is missing or at fault.
    const bool all_sound = std::ranges::none_of(result_.findings, [&](const Finding& finding) {
      return std::ranges::count(check.kinds, finding.kind) > 0 &&
             (finding.verdict == Verdict::fail || finding.check == check.name);
    });
    if (all_sound && !parts.empty() && find_part(parts, kHostPart) == nullptr) {
      for (const Limit& limit : limits_on(criteria_, check.name, host())) {
        weigh_limit(check, host(), limit, {});
      }
    }
    const bool was_braked = std::ranges::any_of(record_.attempts, [&](const Attempt& attempt) {
      return attempt.check == check.name && had_power_brake(attempt);
    });
    for (Finding& finding : judge_outliers(record_, check)) {
      if (!has_finding(check.name, finding.part) && !was_braked) {
        result_.marginal.push_back(std::move(finding));
      }
    }
  }

  void weigh_part(const PlannedCheck& check, const Part& part, const Parts& siblings) {
    const Attempts attempts = attempts_of(check, part);
    Outcome outcome{.check = check.name, .part = part.name, .verdict = Verdict::pass};
    bool finished = !attempts.empty();
    for (const Attempt* attempt : attempts) {
      outcome.duration_s += static_cast<double>(attempt->ended_ms - attempt->started_ms) / 1000;
      finished = finished && attempt->complete;
      if (!attempt->complete || proves_work(*attempt, check, part.name)) {
        continue;
      }
      outcome.verdict = Verdict::inconclusive;
      if (!has_finding(check.name, part.name) && !has_finding(check.name, kHostPart)) {
        doubt(part, check.name, "no-work",
              fmt::format("the check proved no work: it gave no {} above 0",
                          join(check.work, " or ")));
      }
    }
    for (const Limit& limit : limits_on(criteria_, check.name, part)) {
      weigh_limit(check, part, limit, siblings);
    }
    if (!finished) {
      unfinished_[part.name].push_back(check.name);
      outcome.verdict = Verdict::inconclusive;
    }
    result_.outcomes.push_back(outcome);
  }

  [[nodiscard]] bool siblings_meet(const PlannedCheck& check, const Part& part, const Limit& limit,
                                   const Parts& parts) const {
    const Parts alike = parts_of_kinds(parts, {part.kind});
    const auto rendezvous = std::ranges::count_if(alike, [&](const Part& sibling) {
      const History history = history_of(attempts_of(check, sibling), sibling, limit);
      return history.met_under_load > 0 && history.low_under_load == 0;
    });
    return siblings_bear_out(rendezvous, std::ssize(alike));
  }

  // What in the host's set-up could have made the part slow; empty if nothing could.
  [[nodiscard]] std::string excuse_for(const PlannedCheck& check, const Part& part,
                                       const Limit& limit, const Parts& siblings) const {
    if (limit.figure == gpu_fact::kLinksUp && has_as_many_links_as_any(record_, part, siblings)) {
      return "no GPU has more, which points at Fabric Manager or the far end of the links";
    }
    if (std::string shortage = shortage_of_power(record_, check.name, part, limit);
        !shortage.empty()) {
      return shortage;
    }
    for (const Skew& skew : record_.header.skews) {
      // What weighs on the whole host cannot explain a part that is slower than its siblings.
      const bool explains = skew.parts.empty()
                                ? !siblings_meet(check, part, limit, siblings)
                                : part.kind != PartKind::hca || is_one_of(part.name, skew.parts);
      if (explains && measures_speed(limit.unit) &&
          (skew.checks.empty() || is_one_of(name_before_soak(check.name), skew.checks))) {
        return skew.cause;
      }
    }
    return "";
  }

  void weigh_limit(const PlannedCheck& check, const Part& part, const Limit& limit,
                   const Parts& siblings) {
    const History history = history_of(attempts_of(check, part), part, limit);
    if (history.unreadable && !has_finding(check.name, part.name)) {
      doubt(part, check.name, "figure-missing", limit.figure + " has a limit and was not measured");
    }
    if (states_power_setup(limit) || !is_measured_again(limit) ||
        (history.low_under_load == 0 && history.alone != Standing::missed)) {
      return;
    }
    const auto found = [&](Verdict verdict, const std::string& how) {
      Finding finding = finding_on(part, verdict, check.name, "limit-" + limit.figure,
                                   limit.figure + " missed its limit " + how);
      finding.measured = join(history.values, ", then ");
      finding.expected = describe(limit);
      return finding;
    };
    const bool confirmed = history.low_under_load >= 2 && history.alone == Standing::missed;
    if (history.low_under_load < 2 && history.met_under_load > 0) {
      result_.marginal.push_back(found(Verdict::pass, history.met_under_load == 1
                                                          ? "once, and met it once"
                                                          : "once, and met it twice"));
    } else if (const std::string excuse = excuse_for(check, part, limit, siblings);
               !excuse.empty()) {
      result_.host_is_suspect = true;
      add(found(Verdict::inconclusive, kExcusedBySetUp + excuse));
    } else if (check.with_peer && part.kind != PartKind::gpu &&
               (confirmed || (part.kind == PartKind::host && history.low_under_load >= 2))) {
      add(place_blame(record_.header, found(Verdict::fail, "each time")));
    } else if (confirmed && (!limit.provisional || siblings_meet(check, part, limit, siblings))) {
      add(found(Verdict::fail, "twice, and again alone"));
    } else {
      result_.host_is_suspect = true;
      add(found(Verdict::inconclusive,
                confirmed ? "each time, but the limit is provisional and no siblings bear it out"
                : history.low_under_load < 2 ? "and was not measured again"
                                             : "twice under load, and no part could be blamed"));
    }
  }

  // A check that did not finish on a part rules out a pass. It gets a finding of its own only where
  // no other explains it.
  void account_for_unfinished() {
    for (const auto& [part, checks] : unfinished_) {
      note_unchecked(fmt::format("{}: {} did not finish{}", part, join(checks),
                                 has_failed(result_, part) ? ", since it had failed" : ""));
      const bool explained = std::ranges::any_of(result_.findings, [&, &name = part](auto& found) {
        return found.part == name || found.check == kWholeRun ||
               (found.part == kHostPart && checks.size() == 1 && found.check == checks[0]);
      });
      if (!explained) {
        doubt(named(part), checks.front(), "not-run", join(checks) + " did not finish on it");
      }
    }
  }

  [[nodiscard]] bool is_exercised(PartKind kind) const {
    return std::ranges::any_of(criteria_.checks, [&](const PlannedCheck& check) {
      // NVSwitches can be loaded only together, by what GPUs send each other.
      const bool crosses_switches = check.in_pairs && check.uses.empty();
      return check.name != kInventoryCheck && !parts_for(check, parts_).empty() &&
             (std::ranges::count(check.kinds, kind) > 0 ||
              (kind == PartKind::nvswitch && crosses_switches));
    });
  }

  void account_for_kind(PartKind kind) {
    Parts found = parts_of_kinds(record_.header.parts, {kind});
    std::erase_if(found, [](const Part& part) { return part.holds_system; });
    const bool under_test = !parts_of_kinds(parts_, {kind}).empty();
    if (under_test ? is_exercised(kind) : (kind == PartKind::nvswitch && found.empty())) {
      return;
    }
    const bool overlooked =
        !found.empty() && std::ranges::count(criteria_.parts, kind, &ExpectedParts::kind) == 0;
    const std::string text = fmt::format(
        "no {} was checked: {}", label_of(kind),
        under_test      ? "no check of this plan loads one"
        : found.empty() ? "none was found"
        : overlooked    ? "the profile does not mention them; list them, or give a count of 0"
                        : "the profile asks for none of those found");
    note_unchecked(text);
    // A B200's switch manager is seen only by root, so its profile cannot list it.
    const bool must_be_listed = kind != PartKind::nvswitch;
    if ((under_test || (overlooked && must_be_listed)) && criteria_.every_part &&
        !criteria_.profile.empty()) {
      doubt({.kind = kind, .name = name_of(kind)}, kWholeRun, "kind-not-checked", text);
    }
  }

  void account_for_coverage() {
    for (const PartKind kind :
         {PartKind::gpu, PartKind::nvswitch, PartKind::hca, PartKind::drive}) {
      account_for_kind(kind);
    }
    if (is_exercised(PartKind::hca) &&
        !std::ranges::any_of(criteria_.checks, &PlannedCheck::with_peer)) {
      note_unchecked(
          "cables and switch ports under load: RDMA traffic was looped back, with no peer");
    }
    Strings idle;
    for (const PlannedCheck& check : criteria_.checks) {
      if (parts_for(check, parts_).empty()) {
        idle.push_back(check.name);
      }
    }
    if (!idle.empty()) {
      note_unchecked("with no part to run on: " + join(idle));
    }
    for (const Part& part : record_.header.parts) {
      if (find_part(parts_, part.name) == nullptr) {
        note_unchecked(describe(part) + (part.holds_system ? ": the host runs from it"
                                                           : ": the profile does not list it"));
      }
    }
    if (criteria_.profile.empty()) {
      doubt(host(), kWholeRun, "no-profile",
            "with no profile, nothing says what this host must contain or reach; draft one from a "
            "known-good host with `requal profile capture`");
    }
    // A plan that frees hosts must do more than count their parts.
    const bool did_work = std::ranges::any_of(result_.outcomes, [&](const Outcome& outcome) {
      return !criteria_.every_part || outcome.check != kInventoryCheck;
    });
    if (!did_work && result_.findings.empty()) {
      doubt(host(), kWholeRun, "nothing-checked", "no check of the plan had a part to load");
    }
  }

  void conclude() {
    std::ranges::stable_sort(result_.findings, {}, &Finding::verdict);
    result_.verdict = result_.findings.empty() ? Verdict::pass : result_.findings.front().verdict;
    result_.host_is_suspect =
        result_.host_is_suspect || std::ranges::any_of(result_.findings, casts_suspicion);
    for (Outcome& outcome : result_.outcomes) {
      const auto worst = std::ranges::find_if(result_.findings, [&](const Finding& finding) {
        return finding.check == outcome.check && finding.part == outcome.part;
      });
      if (worst != result_.findings.end()) {
        outcome.verdict = worst->verdict;
      }
    }
  }

  const RunRecord& record_;
  const Criteria& criteria_;
  Parts parts_;
  std::map<std::string, Strings> unfinished_;  // checks, by part
  std::set<std::string> seen_;
  Judgement result_;
};

}  // namespace

Judgement judge(const RunRecord& record) { return Judge(record).run(); }

bool has_failed(const Judgement& judgement, const std::string& part) {
  return std::ranges::any_of(judgement.findings, [&](const Finding& finding) {
    return finding.verdict == Verdict::fail && finding.part == part;
  });
}

}  // namespace requal
