#pragma once
// A node that failed takes no job until its host is freed.
#include "orchestrator/validation/jobs/cluster.hpp"
#include "orchestrator/validation/runner.hpp"

namespace requal::jobs {

struct NodeKeeper {
  const Site& site;
  Cluster& cluster;
  // Throws LeaseLost once another server has the work. It comes before each change to a node.
  std::function<void(Transaction&)> expect_fence;
};

// Cordons the host's node if that is owed, and lifts the cordon once the host is freed. A host that
// another run than `run_id` has is left to that run. Throws std::runtime_error.
void align_node(const NodeKeeper& keeper, const std::string& host, const std::string& run_id = "");

// Aligns each withdrawn node of the cluster, and asks for a validation of each whose host is
// unverified. Trouble with one holds up no other. Throws LeaseLost.
void keep_nodes(const NodeKeeper& keeper, const std::function<void(const std::string&)>& on_trouble,
                const std::stop_token& stop);

// Once the queue has given up on a withdrawn host, it is not asked again and a person is told.
class WithdrawalRules final : public queue::OriginRules {
 public:
  void ended(Transaction& transaction, const ValidationRequest& request,
             const queue::Outcome& outcome) override;
};

}  // namespace requal::jobs
