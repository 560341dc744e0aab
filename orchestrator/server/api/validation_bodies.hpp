#pragma once
// What the routes that start, follow and end a validation take and give.
#include "orchestrator/store/progress_records.hpp"
#include "orchestrator/store/queue_records.hpp"

namespace requal::api {

struct QualifyBody {
  std::string plan;
  Strings only;
  std::optional<double> duration_s;
  Strings peers;
  bool no_peer = false;
  std::optional<double> longest_boot_s;  // shortens the profile's deadline
  Strings program;  // how requal was called, for a ticket to repeat; only from the folder's owner
};
BOOST_DESCRIBE_STRUCT(QualifyBody, (),
                      (plan, only, duration_s, peers, no_peer, longest_boot_s, program))

struct QueuedValidation {
  int64_t id = 0;
  std::string host;
  std::optional<ValidationResult> result;  // always null, as that of one that has not ended
  bool has_soak = false;
  bool caller_runs_it = false;  // the route ran within a command, and no server will
};
BOOST_DESCRIBE_STRUCT(QueuedValidation, (), (id, host, result, has_soak, caller_runs_it))

struct ValidationStatus {
  int64_t id = 0;
  std::string host;
  RequestState state = RequestState::waiting;
  std::string waits_for;
  std::string run;  // the last that it opened, which may be its peer's
  ProgressState progress;
  std::optional<ValidationResult> result;
};
BOOST_DESCRIBE_STRUCT(ValidationStatus, (), (id, host, state, waits_for, run, progress, result))

struct AbortOrder {
  std::string host;
  std::string run;                   // that was told to end; empty if none had begun
  std::vector<int64_t> validations;  // that were cancelled
};
BOOST_DESCRIBE_STRUCT(AbortOrder, (), (host, run, validations))

struct RecoveryOutcome {
  std::string host;
  HostState host_state = HostState::unverified;
  std::string run;  // empty if there was none to recover
  std::optional<Verdict> verdict;
  bool is_running = false;  // a live process drives it
  bool is_held = false;     // its test VM could not be seen gone
  Strings lines;            // of what was done
};
BOOST_DESCRIBE_STRUCT(RecoveryOutcome, (),
                      (host, host_state, run, verdict, is_running, is_held, lines))

}  // namespace requal::api
