#include "orchestrator/server/host_pool.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "orchestrator/fleet/hosts.hpp"
#include "orchestrator/fleet/maintenance/windows.hpp"
#include "orchestrator/fleet/tenancy.hpp"
#include "orchestrator/validation/recovery.hpp"
#include "platform/error.hpp"

namespace requal::server {
namespace {

using remediation::PermanentError;
using remediation::Spare;
using remediation::ValidationOrder;

constexpr Seconds kTimeToComeBack{10};

Host known_host(Transaction& transaction, const std::string& name) {
  if (auto host = transaction.find_host(name)) {
    return std::move(*host);
  }
  throw PermanentError("the host is no longer registered");
}

class StoredHosts final : public remediation::HostPool {
 public:
  explicit StoredHosts(Core& core) : core_(core), site_(core.site()) {}

  std::optional<Spare> reserve(const std::string& like, const std::string& tenant,
                               const Strings& avoid) override {
    Store store = open();
    // A host that takes longer to come back from a campaign is kept for the engine's next try.
    for (const Deadline deadline(kTimeToComeBack);; sleep_for(Seconds(0.5))) {
      Transaction transaction = store.write();
      const Host model = transaction.host(like);
      std::optional<Host> spare = transaction.host_of_tenant(tenant);
      for (const std::string& name : transaction.idle_hosts_like(
               model, HostState::available, static_cast<int>(avoid.size()) + 1)) {
        if (!spare && !is_one_of(name, avoid)) {
          spare = allocate_host(transaction, name, tenant);
        }
      }
      const bool is_on_its_way =
          !spare && recall_any_host(transaction, tenant, [&](const Host& host) {
            return host.pool == model.pool && host.profile == model.profile &&
                   !is_one_of(host.name, avoid);
          });
      transaction.commit();
      if (!is_on_its_way || deadline.passed()) {
        return spare ? std::optional(Spare{spare->name, spare->rack, tenant}) : std::nullopt;
      }
    }
  }

  void give_back(const std::string& tenant) override {
    Store store = open();
    Transaction transaction = store.write();
    if (std::optional<Host> host = transaction.host_of_tenant(tenant);
        host && host->state == HostState::allocated) {
      host->tenant.clear();
      set_state(transaction, *host, HostState::available, "it was reserved, and not used");
      // A window that ended meanwhile took it for a host that a tenant would vacate.
      if (const Strings muted = muted_faults_of(host->name); !muted.empty()) {
        maintenance::owe_validation(transaction, host->name,
                                    "a maintenance window muted " + join(muted));
      }
    }
    transaction.commit();
  }

  void vacate(const ValidationOrder& order) override {
    Store store = open();
    Transaction transaction = store.write();
    Host host = known_host(transaction, order.host);
    std::erase_if(host.vms, [&](const std::string& vm) {
      return order.left_nodes.empty() || is_one_of(vm, order.left_nodes);
    });
    if (!host.vms.empty()) {
      throw PermanentError(fmt::format(
          "it was adopted with other VMs ({}); vacate it once they have left", join(host.vms)));
    }
    if (host.state == HostState::allocated) {
      host = vacate_host(transaction, order.host, order.tenant);
    } else if (!order.left_nodes.empty()) {
      host = vacate_host(transaction, order.host, "");
    }
    // A cluster's policy can ask for it where the pool has opted out.
    if (order.erases_drives) {
      demand_erasure(transaction, host);
    }
    transaction.commit();
  }

  std::string obstacle(const std::string& host) override {
    Store store = open();
    Transaction transaction = store.read();
    try {
      const Host record = transaction.host(host);
      expect_free(transaction, record);
      return record.state == HostState::available ? "it has passed meanwhile" : "";
    } catch (const InputError& error) {
      return error.what();
    }
  }

 private:
  [[nodiscard]] Store open() const { return {site_.state_dir, "requal"}; }

  [[nodiscard]] Strings muted_faults_of(const std::string& host) const {
    Strings faults;
    core_.read_engine([&](const remediation::Engine& engine) {
      if (const auto record = engine.state().hosts.find(host);
          record != engine.state().hosts.end()) {
        faults = record->second.muted_faults;
      }
    });
    return faults;
  }

  Core& core_;
  Site site_;
};

}  // namespace

Strings job_clusters_of(const Settings& settings) {
  Strings names;
  for (const auto& [name, cluster] : settings.clusters) {
    if (cluster.jobs) {
      names.push_back(name);
    }
  }
  return names;
}

std::unique_ptr<remediation::HostPool> make_host_pool(Core& core) {
  return std::make_unique<StoredHosts>(core);
}

}  // namespace requal::server
