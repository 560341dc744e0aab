#include "orchestrator/validation/progress.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "harness/run_signals.hpp"
#include "harness/schedule.hpp"
#include "platform/clock.hpp"
#include "results/judge.hpp"

namespace requal {
namespace {

constexpr size_t kMostProgressLines = 256;

std::string title_of(const Attempt& attempt) {
  const AttemptScope& scope = attempt.scope;
  if (is_one_of(kHostPart, scope.parts) && scope.number == 1) {
    return attempt.check;
  }
  const std::string parts =
      scope.parts.size() > 2 ? fmt::format("{} parts", scope.parts.size()) : join(scope.parts);
  return fmt::format("{} on {}{}", attempt.check, parts,
                     scope.alone ? ", alone" : (scope.number > 1 ? ", again" : ""));
}

// How an attempt went by itself, before any second measurement.
std::string word_for(const RunHeader& header, const Attempt& attempt) {
  const Judgement judgement = judge({.header = header, .attempts = {attempt}});
  for (const Finding& finding : judgement.findings) {
    if (finding.check == attempt.check && finding.code != "not-run") {
      return finding.verdict == Verdict::fail
                 ? "FAILED"
                 : (finding.code.starts_with("limit-") ? "low" : "unsure");
    }
  }
  return attempt.complete ? "ok" : "unsure";
}

}  // namespace

void ProgressTracker::stage(const std::string& text) {
  const std::scoped_lock lock(mutex_);
  if (!record_.attempts.empty()) {
    job_.reset();  // the checks are over
  }
  update(text);
}

void ProgressTracker::job_known(const Job& job, const RunRecord& so_far) {
  const std::scoped_lock lock(mutex_);
  job_ = job;
  record_ = so_far;
  update(job.header.in_vm ? "Running the checks of run " + job.header.id : "");
}

void ProgressTracker::event(const RunEvent& event) {
  const std::scoped_lock lock(mutex_);
  record_.add(event.attempt_id, event.report, unix_now_ms());
  const bool has_ended = std::holds_alternative<AttemptEnd>(event.report);
  if (!has_ended && !std::holds_alternative<AttemptStart>(event.report)) {
    return;
  }
  const Attempt& attempt = *std::ranges::find(record_.attempts, event.attempt_id, &Attempt::id);
  if (attempt.check != kHealthCheck || !attempt.diagnoses.empty()) {
    update(has_ended
               ? fmt::format("  {:<6}  {}", word_for(record_.header, attempt), title_of(attempt))
               : "",
           has_ended);
  }
}

void ProgressTracker::update(const std::string& line, bool ends_attempt) {
  state_.at_ms = unix_now_ms();
  state_.left_s = job_ ? time_left(*job_, record_, state_.at_ms).count() : 0;
  state_.running.clear();
  for (const Attempt& attempt : record_.attempts) {
    if (!attempt.ended && job_) {
      state_.running.push_back(printable(title_of(attempt)));
    }
  }
  if (!line.empty()) {
    state_.lines.push_back({printable(line), ends_attempt ? state_.left_s : 0});
  }
  if (state_.lines.size() > kMostProgressLines) {
    state_.lines.erase(state_.lines.begin());
    ++state_.skipped;
  }
  publish_(state_);
}

std::unique_ptr<Observer> stored_progress(const Site& site, int64_t request) {
  const auto store = std::make_shared<Store>(site.state_dir, site.actor);
  Transaction reading = store->read();
  return std::make_unique<ProgressTracker>(
      [store, request](const ProgressState& state) {
        try {
          Transaction transaction = store->write();
          ProgressRecords(transaction).save(request, state);
          transaction.commit();
        } catch (const std::runtime_error&) {
          // Ignored: no run ends for want of its progress, and the next write has these lines too.
        }
      },
      ProgressRecords(reading).of(request));
}

}  // namespace requal
