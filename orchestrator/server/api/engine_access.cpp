#include "orchestrator/server/api/engine_access.hpp"

#include <algorithm>

namespace requal::api {

const remediation::Cluster& cluster_in(const remediation::State& state, const std::string& name) {
  static const remediation::Cluster kUnheardOf;
  const auto found = state.clusters.find(name);
  return found != state.clusters.end() ? found->second : kUnheardOf;
}

remediation::Reply tell_engine(Call& call, const std::string& cluster,
                               const remediation::Input& input) {
  Turn& turn = *call.turn;
  if (!cluster.empty() && !turn.state().clusters.contains(cluster)) {
    turn.apply(remediation::Configured{cluster});
  }
  const remediation::Reply reply = turn.apply(input);
  const auto awaits_server = [&](const auto& entry) {
    const remediation::Node& node = entry.second;
    return (cluster.empty() || node.cluster == cluster) && (node.task || node.repair);
  };
  // A server need not look, and so pays nothing for the size of its fleet.
  if (!call.has_server && std::ranges::any_of(turn.state().nodes, awaits_server)) {
    call.leave_work_for_a_server();
  }
  return reply;
}

}  // namespace requal::api
