#pragma once
// The routes, answered by a command's own process while no server has the state folder.
#include "health/catalog.hpp"
#include "orchestrator/server/api/client.hpp"
#include "orchestrator/validation/site.hpp"

namespace requal::api {

inline constexpr const char* kServerLockFile = "server.lock";

// Nothing was stored, and the request is for that server to answer.
class ServerStarted : public std::runtime_error {
 public:
  ServerStarted() : std::runtime_error("a server has taken the state folder") {}
};

// Whether a server has the state folder now.
bool is_served(const fs::path& state_dir);

// So that a command decides as the last server did, once that has stopped.
void keep_site_faults(const fs::path& state_dir, const health::SiteFaults& faults);

// Opens the store at its first request. It throws ServerStarted.
Transport within_process(const Site& site);

}  // namespace requal::api
