#include "orchestrator/cli/remote.hpp"

#include "orchestrator/server/api/bodies.hpp"
#include "platform/error.hpp"

namespace requal::cli {

api::Client connect(const Session& session) { return session.api(); }

std::string cluster_meant(api::Client& client, const std::string& given) {
  if (!given.empty()) {
    return given;
  }
  Strings names;
  for (const auto& cluster : from_json<std::vector<api::ClusterInfo>>(
           member(client.call("GET", {"clusters"}), "clusters"))) {
    names.push_back(cluster.name);
  }
  if (names.size() != 1) {
    throw InputError("give --cluster, one of " + join(names));
  }
  return names.front();
}

}  // namespace requal::cli
