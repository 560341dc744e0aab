#pragma once
#include <functional>
#include <string>

#include "harness/job.hpp"
#include "orchestrator/store/store.hpp"
#include "orchestrator/validation/attachment.hpp"
#include "platform/digest.hpp"

namespace requal {

// Whoever is watching a run. A host and its peer call it from threads of their own.
class Observer {
 public:
  virtual ~Observer() = default;
  virtual void stage(const std::string& text) = 0;
  // With what an earlier process had taken from the run, if any had.
  virtual void job_known(const Job& job, const RunRecord& so_far) = 0;
  virtual void event(const RunEvent& event) = 0;
};

// Where state lives, and who is acting on it.
struct Site {
  fs::path state_dir;
  fs::path programs_dir;
  std::string actor;
  std::function<std::unique_ptr<Attachment>(const Host&, const fs::path& host_dir)> attach;
  // Gives a new host the hardware of one of the lab's.
  std::function<void(Transaction&, Host&)> emulate;

  [[nodiscard]] fs::path run_dir(const std::string& run_id) const {
    return state_dir / "runs" / run_id;
  }
  // A host's name is free text, and so no name for a folder.
  [[nodiscard]] fs::path host_dir(const Host& host) const {
    return state_dir / "hosts" / folder_of(host);
  }
  [[nodiscard]] WorkerAddress worker_of(const Host& host) const {
    return {programs_dir, host_dir(host), host.is_embedded() ? "" : host.uri};
  }
  [[nodiscard]] TestVm test_vm(const Host& host, const Lease& lease) const {
    return {worker_of(host), domain_name(lease.run_id), lease.fence};
  }
  static std::string domain_name(const std::string& run_id) { return kTestVmPrefix + run_id; }
};

}  // namespace requal
