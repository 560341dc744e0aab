#pragma once
// The engine for routes. It learns of a cluster only once a server has taken up that cluster's
// work, and a route may be called before that, or with no server.
#include "orchestrator/server/api/route.hpp"

namespace requal::api {

// With the defaults, if the engine has yet to learn of it.
const remediation::Cluster& cluster_in(const remediation::State& state, const std::string& name);

// As Turn::apply(), for what a person says of `cluster`, or of a host if that is empty. It tells
// the call if a server has yet to act there.
remediation::Reply tell_engine(Call& call, const std::string& cluster,
                               const remediation::Input& input);

}  // namespace requal::api
