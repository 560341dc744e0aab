#pragma once
// What the dispatcher asks of campaigns while it runs their turns.
#include "orchestrator/fleet/campaigns/enrolment.hpp"
#include "orchestrator/validation/runner.hpp"

namespace requal::campaigns {

struct ServerFacts {
  Site site;
  EngineReader read_engine;
  int most_turns = 0;                           // of all campaigns at once
  std::map<std::string, Seconds> job_patience;  // by each cluster that has `jobs`
};

class QueueRules final : public queue::OriginRules {
 public:
  explicit QueueRules(ServerFacts server) : server_(std::move(server)) {}

  bool may_serve(Transaction& transaction, const ValidationRequest& request,
                 const std::string& peer) override;
  bool admit(Transaction& transaction, const ValidationRequest& request,
             const RunHeader& run) override;
  std::string why_withdraw(Transaction& transaction, const ValidationRequest& request) override;
  void ended(Transaction& transaction, const ValidationRequest& request,
             const queue::Outcome& outcome) override;

 private:
  const ServerFacts server_;
};

}  // namespace requal::campaigns
