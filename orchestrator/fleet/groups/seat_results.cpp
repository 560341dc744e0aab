#include "orchestrator/fleet/groups/seat_results.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "orchestrator/validation/seating.hpp"
#include "results/inventory.hpp"
#include "results/judge.hpp"
#include "results/limits.hpp"
#include "results/paths.hpp"
#include "results/power.hpp"

namespace requal::groups {
namespace {

bool has_problem(const Attempt& attempt, const char* symptom) {
  return std::ranges::count(attempt.problems, symptom, &Problem::symptom) > 0;
}

// One test's one or two attempts.
class TestReader {
 public:
  TestReader(const RunHeader& header, GroupTest& test, std::vector<Attempt> attempts)
      : header_(header),
        parts_(parts_under_test(header.criteria, header.parts)),
        test_(test),
        attempts_(std::move(attempts)) {}

  void read(bool is_measured) {
    const Attempt& last = attempts_.back();
    for (const std::string& part :
         attempts_.size() > 1 ? parts_always_low(header_, attempts_) : Strings()) {
      note(part, GroupTrouble::slow, figures_of(part));
    }
    for (const Attempt& attempt : attempts_) {
      for (const Diagnosis& found : attempt.diagnoses) {
        note(found.part, trouble_of(found), found.message);
      }
      for (const Problem& problem : attempt.problems) {
        note(kHostPart,
             problem.symptom == symptom::kHung ? GroupTrouble::hung : GroupTrouble::error,
             problem.message);
      }
    }
    // What was low once and not measured again is not sound.
    const bool is_settled = attempts_.size() > 1 || parts_always_low(header_, attempts_).empty();
    test_.reports += last.complete && is_settled && is_measured && !had_power_brake(last) ? 1 : 0;
  }

 private:
  static GroupTrouble trouble_of(const Diagnosis& found) {
    if (found.type == DiagnosisType::unknown) {
      return found.code == symptom::kHung     ? GroupTrouble::hung
             : found.code == symptom::kUnused ? GroupTrouble::none
                                              : GroupTrouble::error;
    }
    // Any other failure is its own host's, and its run has dealt with that.
    return found.code == fault::kDataCorrupted ? GroupTrouble::corrupted
           : found.code == fault::kRdmaFailed  ? GroupTrouble::slow
                                               : GroupTrouble::none;
  }

  [[nodiscard]] std::string figures_of(const std::string& name) const {
    const Part* part = find_part(parts_, name);
    for (const Limit& limit :
         limits_on(header_.criteria, attempts_.back().check, part != nullptr ? *part : Part())) {
      for (const Measurement& it : attempts_.back().measurements) {
        if (it.part == name && it.name == limit.figure && compare(it, limit) == Standing::missed) {
          return fmt::format("{} was {}, and must be {}", it.name, format_value(it.value, it.unit),
                             describe(limit));
        }
      }
    }
    return "a figure missed its limit twice";
  }

  void note(const std::string& name, GroupTrouble trouble, const std::string& words) {
    const Part* part = find_part(parts_, name);
    // A GPU that lags its siblings is its own host's matter.
    if (trouble == GroupTrouble::none ||
        (part != nullptr && part->kind == PartKind::gpu && trouble == GroupTrouble::slow)) {
      return;
    }
    if (trouble > test_.trouble) {
      test_.trouble = trouble;
      test_.words = printable(fmt::format("{}: {}", attempts_.back().check, words), 300);
    }
    for (const Part& rail :
         test_.load == GroupLoad::rdma ? parts_of_kinds(parts_, {PartKind::hca}) : Parts()) {
      const bool is_meant =
          part == nullptr || part->kind != PartKind::hca || part->name == rail.name;
      if (is_meant && std::ranges::count(test_.bad_rails, rail.ordinal) == 0) {
        test_.bad_rails.push_back(rail.ordinal);
      }
    }
  }

  const RunHeader& header_;
  const Parts parts_;
  GroupTest& test_;
  const std::vector<Attempt> attempts_;
};

}  // namespace

std::vector<SeatTest> tests_of(const Group& group, int host) {
  std::vector<SeatTest> tests;
  for (const GroupTest& test : group.tests) {
    if (std::ranges::count(test.hosts, host) > 0) {
      SeatTest& own = tests.emplace_back(test.step, test.load);
      for (const int member : test.hosts) {
        own.members.push_back(
            static_cast<int>(std::ranges::find(group.hosts, member) - group.hosts.begin()));
      }
    }
  }
  return tests;
}

Attendance take_results(Group& group, int host, const JudgedRun& run) {
  const RunHeader& header = run.record.header;
  std::vector<std::vector<Attempt>> tests;
  Attendance attendance = Attendance::whole;
  for (const Attempt& attempt : run.record.attempts) {
    if (has_problem(attempt, symptom::kGroupUnreachable)) {
      attendance = Attendance::unreached;
    } else if (has_problem(attempt, symptom::kGroupBroken)) {
      attendance = Attendance::let_down;
    } else if (is_with_peer(header, attempt.check) && attempt.ended) {
      (attempt.scope.number == 1 || tests.empty() ? tests.emplace_back() : tests.back())
          .push_back(attempt);
    }
  }
  const size_t wanted = tests_of(group, host).size();
  if (tests.empty() && !unfitness_as_peer(header, run.judgement).empty()) {
    return Attendance::absent;
  }
  // A test that it left out would shift the rest.
  if (tests.size() != wanted || attendance != Attendance::whole) {
    return attendance == Attendance::whole ? Attendance::absent : attendance;
  }
  Strings unmeasured;
  for (const Finding& finding : run.judgement.findings) {
    if (is_one_of(finding.code, {"no-work", "figure-missing", "figure-unreadable"})) {
      unmeasured.push_back(finding.check);
    } else if (contains(finding.summary, kExcusedBySetUp)) {
      group.skewed.push_back(host);
    }
  }
  for (auto next = tests.begin(); GroupTest & test : group.tests) {
    if (std::ranges::count(test.hosts, host) > 0) {
      TestReader(header, test, *next++).read(!is_one_of(check_for(test.load), unmeasured));
    }
  }
  return Attendance::whole;
}

}  // namespace requal::groups
