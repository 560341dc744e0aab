#pragma once
#include <functional>

#include "orchestrator/validation/vm/tenant_protocol.hpp"
#include "orchestrator/validation/vm/worker_client.hpp"

namespace requal {

// A domain that is not ours, and its host's volumes, through that host's worker. It need not exist.
class TenantVm {
 public:
  // `pool` takes the new volumes. The embedded driver has no pools, and uses a folder instead.
  // `before_change` may throw, to keep a call from being made.
  TenantVm(WorkerAddress worker, std::string name, std::string pool = kPoolName,
           std::stop_token stop = {}, std::function<void()> before_change = {});

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] HostReport inspect_host();
  [[nodiscard]] Strings host_domains();

  // Nothing if there is no such domain.
  std::optional<TenantFacts> describe();
  // What the disks of this definition would be on this host, by their names. Without capacities.
  std::map<std::string, DiskVolume> find_volumes(const std::string& xml);
  void define(const std::string& xml);
  // Does nothing if it runs. Before the guest runs, `disk` is grown to `size_bytes`.
  void start(const std::string& disk = "", uint64_t size_bytes = 0);
  // Presses its power button, and after `grace` pulls the plug. Returns once it is seen to be off.
  void power_off(Seconds grace);
  void set_autostart();
  // It must be off. Deletes these volumes first, as delete_volumes() would without it.
  void undefine(const Strings& volumes);

  // Returns the volume's path. Replaces one of that name that no domain has.
  std::string make_blank_volume(const std::string& name, uint64_t size_bytes,
                                const std::string& other_pool = "");
  bool has_volume(const std::string& path);
  // With a file of this machine.
  void fill_volume(const std::string& path, const fs::path& file);
  // Spares any that a domain has, or that backs another volume.
  void delete_volumes(const Strings& paths);

  LineStream open_channel(const std::string& channel);

 private:
  std::string call(const TenantRequest& request);
  bool is_on();
  void expect_no_stop() const;

  WorkerLink link_;
  std::string name_;
  std::string pool_;
  std::stop_token stop_;
  std::function<void()> before_change_;
};

}  // namespace requal
