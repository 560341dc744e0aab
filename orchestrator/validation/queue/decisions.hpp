#pragma once
// What the queue does next, as pure functions. The dispatcher and the simulation both run them.
#include <functional>

#include "orchestrator/store/queue_records.hpp"

namespace requal::queue {

// An automatic run that is inconclusive is tried twice more.
inline constexpr int kMostAttempts = 3;

// The request to store when `added` is asked for, given the host's open ones. It has the id of one
// of those if that serves for both.
ValidationRequest joined(const std::vector<ValidationRequest>& open, ValidationRequest added,
                         int64_t now_ms);

// What stands between a request and its host. Each text is empty where nothing does.
struct HostFacts {
  HostState state = HostState::unverified;
  bool is_being_vacated = false;
  std::string obstacle;                           // that passes: a hold, or a run
  std::string occupant;                           // a node that is placed on it
  std::string refusal;                            // why it gets no test VM
  Strings muted_faults;                           // fatal ones that a maintenance window hid
  std::string job_cluster;                        // if only that cluster's jobs can validate it
  std::optional<ValidationResult> newer_verdict;  // of a run that began after the request
};

struct Outlook {
  int64_t now_ms = 0;
  int at_once = 16;  // hosts; campaigns get as many again
  std::function<HostFacts(const ValidationRequest&)> facts_of;
};

// The open requests that change now: those that start, end, or wait for another reason. Those of
// one host that start together have one key.
std::vector<ValidationRequest> next_steps(std::vector<ValidationRequest> open,
                                          const Outlook& outlook);

// A run of someone's choosing may be too narrow to answer them.
bool takes_up_muted_faults(const ValidationRequest& request);
// Those that one attempt serves. The first says what is run.
std::vector<ValidationRequest> sharing_attempt(std::vector<ValidationRequest> open,
                                               const std::string& key);

enum class AttemptEnd {
  judged,
  aborted,
  put_off,       // a maintenance window stopped its run
  not_started,   // and another attempt may fare better
  never_placed,  // by its scheduler
  fell_short,    // its job ran, and its node is still kept out
  withdrawn,     // before its job started
  impossible,
};

// It has ended, or waits for its next attempt.
ValidationRequest after_attempt(ValidationRequest request, AttemptEnd end,
                                const ValidationResult& result, int64_t now_ms);
// One that waits ends at once, unless its campaign or its withdrawal has yet to hear of that.
ValidationRequest cancelled(ValidationRequest request, const std::string& reason, int64_t now_ms);

struct Announcement {
  std::string type;  // "validation.queued"
  std::string text;
};
// The events of a request's change. A new one comes from a default `before`.
std::vector<Announcement> announcements(const ValidationRequest& before,
                                        const ValidationRequest& after);

}  // namespace requal::queue
