#pragma once
// The queue: every validation that is wanted, whoever wants it.
#include "orchestrator/store/group_seat.hpp"
#include "orchestrator/store/store.hpp"
#include "platform/json.hpp"

namespace requal {

// Of several requests for one host, the earliest of these goes first. A vacated host's is the
// engine's.
BOOST_DEFINE_ENUM_CLASS(Origin, person, engine, ticket, window, withdrawal, campaign)
BOOST_DEFINE_ENUM_CLASS(RequestState, waiting, running, ended)

// What is to be run. The defaults give the pool's whole plan, with a peer if one is idle.
struct RunChoices {
  std::string plan;
  Strings only;
  std::optional<double> duration_s;
  Strings peers;
  bool takes_no_peer = false;
  std::optional<double> longest_boot_s;
  std::string image;
  bool runs_once = false;  // no further run places the blame for a failed path
  std::optional<GroupSeat> seat;

  bool operator==(const RunChoices&) const = default;
};
BOOST_DESCRIBE_STRUCT(RunChoices, (),
                      (plan, only, duration_s, peers, takes_no_peer, longest_boot_s, image,
                       runs_once, seat))

// A fatal fault of a part that has had one before. It gets a ticket, whatever the run finds.
struct RepeatFault {
  std::string serial;
  std::string fault;
  std::string text;

  bool operator==(const RepeatFault&) const = default;
};
BOOST_DESCRIBE_STRUCT(RepeatFault, (), (serial, fault, text))

struct ValidationResult {
  Verdict verdict = Verdict::inconclusive;
  std::string run;         // empty if there was none
  std::string host_state;  // likewise
  std::string reason;      // for that state, or why there was no run
  std::optional<int64_t> ticket;
  bool was_aborted = false;
  Strings not_checked;      // as the run's report has it
  std::string finding;      // the summary of its first
  bool is_refused = false;  // for what was asked, or for the host's state
  json::value other_runs = json::array();
};
BOOST_DESCRIBE_STRUCT(ValidationResult, (),
                      (verdict, run, host_state, reason, ticket, was_aborted, not_checked, finding,
                       is_refused, other_runs))

struct ValidationRequest {
  // Whoever asks gives these.
  std::string host;
  Origin origin = Origin::person;
  std::string requester;  // the actor of its runs
  std::string why;        // "ticket 4 was closed"
  RunChoices choices;
  Strings faults;  // that pick extra checks
  std::vector<RepeatFault> repeat_faults;
  Strings program;      // how requal was called, for a ticket to repeat; empty for "requal"
  std::string cluster;  // whose webhooks hear of it
  int64_t repair = 0;
  int64_t campaign = 0;
  int64_t ticket_wait_ms = 0;
  std::string job_cluster;  // whose scheduler runs it as a job; empty for a test VM
  int64_t start_by_ms = 0;  // of such a job; 0 for the runner's own limit
  // The command that runs it in its own process. No server does while that lives.
  std::optional<ProcessIdentity> owner;

  // The queue keeps these, and fills in those that are not given.
  int64_t id = 0;
  RequestState state = RequestState::waiting;
  int64_t since_ms = 0;  // no run that began before this answers it
  int attempts = 0;      // that have ended
  int64_t not_before_ms = 0;
  std::string waits_for;
  int64_t waiting_since_ms = 0;  // for its host; 0 if that is free
  bool is_announced = false;     // by the event validation.queued
  std::string key;               // of the attempt under way; letters, digits and '-'
  std::string run;               // the last that this attempt opened, which may be its peer's
  std::string cancel_reason;
  int64_t ended_ms = 0;
  std::optional<ValidationResult> result;  // of its last attempt
};
BOOST_DESCRIBE_STRUCT(ValidationRequest, (),
                      (origin, requester, why, choices, faults, repeat_faults, program, cluster,
                       repair, campaign, ticket_wait_ms, job_cluster, start_by_ms, owner, state,
                       since_ms, attempts, not_before_ms, waits_for, waiting_since_ms, is_announced,
                       key, run, cancel_reason, ended_ms, result))

// To add or cancel a request, see validation/queue/queue.hpp.
class QueueBook : public Book {
 public:
  using Book::Book;

  std::optional<ValidationRequest> find(int64_t id);
  // Those that have not ended, oldest first.
  std::vector<ValidationRequest> open();
  std::vector<ValidationRequest> open_after(int64_t id, int limit);
  std::vector<ValidationRequest> open_for(const std::string& host);
  int64_t open_count();
  // Returns its id, which is new if it had none. Does nothing if its host has been removed since.
  int64_t save(const ValidationRequest& request);
  void remove(int64_t id);
};

}  // namespace requal
