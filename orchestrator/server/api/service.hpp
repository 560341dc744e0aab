#pragma once
#include <memory>

#include "orchestrator/server/api/bodies.hpp"
#include "orchestrator/server/settings.hpp"

namespace requal::api {

// The whole server, from its making to its end.
class Service {
 public:
  using Listener = std::function<void(const remediation::Event&)>;

  // Throws InputError, as when another server has the state folder.
  Service(const Site& site, server::Settings settings, const health::FaultCatalog& catalog,
          Listener listener);
  Service(const Service&) = delete;
  Service& operator=(const Service&) = delete;
  ~Service();

  [[nodiscard]] const LocalAccess& access() const { return access_; }

 private:
  struct Running;

  fs::path access_file_;
  UniqueFd lock_;
  LocalAccess access_;
  std::unique_ptr<Running> running_;
};

}  // namespace requal::api
