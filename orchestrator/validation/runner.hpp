#pragma once
// What the dispatcher hands a request to: a test VM, or a scheduler's job.
#include "orchestrator/validation/launch.hpp"
#include "orchestrator/validation/queue/decisions.hpp"

namespace requal::queue {

// One try at a request. After a crash the next dispatcher gives the runner the same one again, with
// the same `request.key`.
struct Attempt {
  Site site;  // with the requester as its actor
  ValidationRequest request;
  QualifyRequest job;  // what to run
  Observer* observer = nullptr;
  // Throws LeaseLost once another server dispatches.
  std::function<void(Transaction&)> expect_fence;
  // Why a job that has not started should wait no longer; empty if it should.
  std::function<std::string(Transaction&)> why_withdraw;
  std::stop_token cancelled;  // the request was, so its run must end
  std::stop_token stop;       // the dispatcher is leaving
};

struct Outcome {
  AttemptEnd end = AttemptEnd::judged;
  std::string reason;  // where there was no run, or of its abort
  std::optional<Qualification> last;
  bool is_refused = false;  // the reason is that of an InputError
  std::string refused_run;  // by the origin's rules: "of gpu1, was refused: ..."
  Strings busy_hosts;       // for which its group's job waited in vain
};

class Runner {
 public:
  virtual ~Runner() = default;
  // Takes up whatever an earlier call for this attempt left. An exception leaves the attempt under
  // way, for another call; so does any outcome but a pass or a failure after `attempt.stop`.
  virtual Outcome run(const Attempt& attempt) = 0;
};

// Judged, aborted or put off, as its run was.
Outcome outcome_of(const Site& site, Qualification last);
// Ends the attempt's last run if nobody drives that, so that no host is left under test.
void clear_up(const Attempt& attempt, const std::string& run_id);

class VmRunner final : public Runner {
 public:
  Outcome run(const Attempt& attempt) override;
};

// What an origin adds to the queue's own rules. Any thread may call.
class OriginRules {
 public:
  virtual ~OriginRules() = default;

  // As RunAdmission has them.
  virtual bool may_serve(Transaction& /*transaction*/, const ValidationRequest& /*request*/,
                         const std::string& /*peer*/) {
    return true;
  }
  virtual bool admit(Transaction& /*transaction*/, const ValidationRequest& /*request*/,
                     const RunHeader& /*run*/) {
    return true;
  }
  virtual std::string why_withdraw(Transaction& /*transaction*/,
                                   const ValidationRequest& /*request*/) {
    return "";
  }
  // In the fenced transaction that ends an attempt, or a request that got none. `request` is as it
  // is then stored: ended, or waiting for its next attempt.
  virtual void ended(Transaction& /*transaction*/, const ValidationRequest& /*request*/,
                     const Outcome& /*outcome*/) {}
};

}  // namespace requal::queue
