#include "orchestrator/server/host_pool.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "harness/run_reader.hpp"
#include "orchestrator/fleet/campaigns/enrolment.hpp"
#include "orchestrator/fleet/hosts.hpp"
#include "orchestrator/fleet/maintenance/windows.hpp"
#include "orchestrator/fleet/tenancy.hpp"
#include "orchestrator/store/job_records.hpp"
#include "orchestrator/validation/qualify.hpp"
#include "orchestrator/validation/settlement.hpp"

namespace requal::server {
namespace {

using remediation::PermanentError;
using remediation::RetryLater;
using remediation::Spare;
using remediation::ValidationOrder;
using remediation::ValidationResult;

constexpr Seconds kTimeToComeBack{10};

Host known_host(Transaction& transaction, const std::string& name) {
  if (auto host = transaction.find_host(name)) {
    return std::move(*host);
  }
  throw PermanentError("the host is no longer registered");
}

QualifyRequest request_for(const ValidationOrder& order, const Host& host,
                           const health::FaultCatalog& catalog) {
  QualifyRequest request{.host = host.name,
                         .plan = order.plan,
                         .choices = {.only = order.only, .duration_s = order.duration_s},
                         .program = {"requal"},
                         .peers = order.peers,
                         .takes_no_peer = order.takes_no_peer};
  for (const std::string& fault : order.faults) {
    std::ranges::copy_if(
        catalog.find(fault).checks, std::back_inserter(request.extra_checks),
        [&](const std::string& check) { return !is_one_of(check, request.extra_checks); });
  }
  // A guest's word counts only against a part that the host is known to have.
  for (const remediation::SecondFault& fault : order.second_faults) {
    for (const Part& part : host.last_seen) {
      if (part.serial == fault.serial || part.uuid == fault.serial) {
        request.repeat_faults.push_back(
            finding_on(part, Verdict::fail, "history", fault.fault, fault.text));
      }
    }
  }
  return request;
}

class StoredHosts final : public remediation::HostPool {
 public:
  StoredHosts(Core& core, Strings job_clusters)
      : core_(core), site_(core.site()), job_clusters_(std::move(job_clusters)) {}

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
      expect_free(transaction, transaction.host(host));
      return "";
    } catch (const InputError& error) {
      return error.what();
    }
  }

  ValidationResult validate(const ValidationOrder& order, const std::stop_token& stop) override {
    Store store = open();
    Transaction transaction = store.read();
    const Host host = known_host(transaction, order.host);
    if (const auto earlier = verdict_since(transaction, host, order.since_ms)) {
      return *earlier;
    }
    if (host.state == HostState::allocated || host.state == HostState::retired) {
      throw PermanentError("the host is " + name_of(host.state));
    }
    if (const auto withdrawal = JobRecords(transaction).withdrawal(host.name)) {
      // A validation that waits keeps campaigns off its host.
      if (withdrawal->is_given_up()) {
        throw PermanentError(
            "it is a bare-metal node, which a campaign over its cluster validates");
      }
      throw RetryLater("it is a bare-metal node, which a job validates once its ticket is closed");
    }
    std::string refusal;
    core_.read_engine([&](const remediation::Engine& engine) {
      refusal = campaigns::why_only_a_job_validates(transaction, engine.state(), job_clusters_,
                                                    host.name);
    });
    if (!refusal.empty()) {
      throw PermanentError(refusal);
    }
    const auto lease = transaction.lease(host.name);
    const bool is_left = lease && is_abandoned(*lease);
    transaction.commit();
    if (const std::string why = is_left ? "" : obstacle(host.name); !why.empty()) {
      throw RetryLater(why);
    }
    const Qualification result = qualify_or_note(order, host, stop);
    const std::vector<Finding>& findings = result.run.judgement.findings;
    return {result.run.judgement.verdict,
            result.run.record.header.id,
            name_of(result.host_state),
            result.reason + (findings.empty() ? "" : ": " + findings.front().summary),
            result.ticket,
            result.was_aborted,
            result.run.judgement.not_checked};
  }

 private:
  [[nodiscard]] Store open() const { return {site_.state_dir, "requal"}; }

  [[nodiscard]] Strings muted_faults_of(const std::string& host) const {
    Strings faults;
    core_.read_engine([&](const remediation::Engine& engine) {
      if (const auto file = engine.state().hosts.find(host); file != engine.state().hosts.end()) {
        faults = file->second.muted_faults;
      }
    });
    return faults;
  }

  // A try that never gets its run counts as one that is inconclusive does.
  [[nodiscard]] Qualification qualify_or_note(const ValidationOrder& order, const Host& host,
                                              const std::stop_token& stop) const {
    try {
      Unwatched nobody;
      return qualify(site_, request_for(order, host, core_.catalog()), nobody, stop);
    } catch (const std::runtime_error& error) {
      if (!stop.stop_requested()) {
        Store store = open();
        Transaction transaction = store.write();
        Host now = known_host(transaction, host.name);
        note_unsettled(now, error.what(), host.lacks_uri(), unix_now_ms());
        transaction.save_host(now);
        transaction.commit();
      }
      if (host.lacks_uri()) {
        throw PermanentError(error.what());
      }
      throw;
    }
  }

  // The server may have stopped between a run's end and its own record of that.
  std::optional<ValidationResult> verdict_since(Transaction& transaction, const Host& host,
                                                int64_t since_ms) const {
    for (const Run& run : transaction.runs(host.name, 1)) {
      const Ticket ticket = transaction.newest_ticket(host.name).value_or(Ticket());
      const Verdict verdict = run.verdict.value_or(Verdict::inconclusive);
      if (run.started_ms >= since_ms && verdict != Verdict::inconclusive &&
          host.state != HostState::unverified) {
        ValidationResult result{verdict, run.id, name_of(host.state), "of its last run"};
        if (ticket.state == TicketState::open && ticket.id != 0) {
          result.ticket = ticket.id;
        }
        if (const fs::path dir = site_.run_dir(run.id); fs::exists(dir / kOcpFile)) {
          result.not_checked = RunReader(dir).run().judgement.not_checked;
        }
        return result;
      }
    }
    return std::nullopt;
  }

  Core& core_;
  Site site_;
  Strings job_clusters_;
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

std::unique_ptr<remediation::HostPool> make_host_pool(Core& core, const Settings& settings) {
  return std::make_unique<StoredHosts>(core, job_clusters_of(settings));
}

}  // namespace requal::server
