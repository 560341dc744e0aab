#include "orchestrator/validation/driver.hpp"

#include <algorithm>
#include <future>
#include <thread>

#include <fmt/format.h>

#include "orchestrator/validation/conclusion.hpp"
#include "orchestrator/validation/guest_watch.hpp"
#include "orchestrator/validation/hooked_steps.hpp"
#include "orchestrator/validation/hooks.hpp"
#include "orchestrator/validation/link_evidence.hpp"
#include "orchestrator/validation/machine.hpp"
#include "orchestrator/validation/parts/tracking.hpp"
#include "orchestrator/validation/passthrough/drive_history.hpp"
#include "platform/error.hpp"
#include "platform/json.hpp"
#include "results/judge.hpp"
#include "results/paths.hpp"

namespace requal {
namespace {

constexpr int64_t kLeaseMs = 60'000;
constexpr Seconds kRenewInterval{10};
constexpr Seconds kAbortInterval{1};

// Keeps the leases, and passes on any other command's request to abort.
void tend_leases(const std::stop_token& done, const Site& site, std::vector<Lease> leases,
                 const std::stop_source& abort) {
  std::optional<Store> store;
  Deadline next_renewal(kRenewInterval);
  while (sleep_for(kAbortInterval, done)) {
    try {
      Store& opened = store ? *store : store.emplace(site.state_dir, site.actor);
      if (!opened.read().abort_request(leases.front().run_id).empty()) {
        abort.request_stop();
      }
      if (next_renewal.passed()) {
        Transaction transaction = opened.write();
        for (Lease& lease : leases) {
          lease.expires_ms = unix_now_ms() + kLeaseMs;
          // A peer is given back before the run ends.
          if (const auto now = transaction.lease(lease.host); now && now->fence == lease.fence) {
            transaction.update_lease(lease);
          }
        }
        transaction.commit();
        next_renewal = Deadline(kRenewInterval);
      }
    } catch (const std::exception&) {
      // Ignored: the fence stops the driver at its next step if the lease is lost.
    }
  }
}

// Effects under way, each on a thread of its own, and at most one for a host. Each has a deadline.
class EffectThreads {
 public:
  EffectThreads() = default;
  EffectThreads(const EffectThreads&) = delete;
  EffectThreads& operator=(const EffectThreads&) = delete;
  ~EffectThreads() { keep_to({}); }

  [[nodiscard]] bool is_idle() const { return tasks_.empty(); }

  void start(const Site& site, const Effect& effect, HostSteps& steps,
             const std::stop_token& abort) {
    if (tasks_.contains(effect.host)) {
      return;
    }
    Task& task = tasks_[effect.host];
    task.effect = effect;
    task.outcome = std::async(std::launch::async, [&site, effect, &steps, abort, stop = task.stop] {
      const std::stop_callback on_abort(abort, [&] { stop.request_stop(); });
      try {
        perform_with_hooks(site, steps, effect.action, stop.get_token());
        return ValidationEvent{.effect = effect};
      } catch (const std::exception& error) {
        return ValidationEvent{ValidationEvent::Kind::failed, effect, printable(error.what())};
      }
    });
  }

  // Asks all others to stop.
  void keep_to(const std::vector<Effect>& wanted) {
    for (auto& [host, task] : tasks_) {
      if (std::ranges::count(wanted, task.effect) == 0) {
        task.stop.request_stop();
      }
    }
  }

  ValidationEvent next_event() {
    for (auto task = tasks_.begin();; task = ++task == tasks_.end() ? tasks_.begin() : task) {
      if (task->second.outcome.wait_for(Seconds(0.05)) == std::future_status::ready) {
        return tasks_.extract(task).mapped().outcome.get();
      }
    }
  }

 private:
  struct Task {
    Effect effect;
    std::stop_source stop;
    std::future<ValidationEvent> outcome;
  };
  std::map<std::string, Task> tasks_;
};

class Driver {
 public:
  Driver(const Site& site, Run run, const std::vector<Lease>& leases, Observer& observer)
      : site_(site),
        store_(site.state_dir, site.actor),
        run_(std::move(run)),
        order_(decode<Order>(run_.order)) {
    for (const Lease& lease : leases) {
      hosts_.try_emplace(lease.host, site, lease, order_of(lease.host), observer, peer_sync_);
    }
  }

  void run_effects(const std::stop_token& stop) {
    try {
      EffectThreads threads;
      while (has_effects() || !threads.is_idle()) {
        threads.keep_to(run_.journal.pending);
        for (const Effect& effect : has_effects() ? run_.journal.pending : std::vector<Effect>{}) {
          threads.start(site_, effect, hosts_.at(effect.host), stop);
        }
        take(threads.next_event());
      }
    } catch (const LeaseLost&) {
      throw;
    } catch (const std::exception&) {
      // With no journal the run cannot go on, and need not load its hosts.
      for (auto& [name, steps] : hosts_) {
        steps.destroy_quietly();
      }
      throw;
    }
  }

  Qualification conclude() {
    Qualification result{.run = judge_folder(), .run_dir = results_dir(site_, order_)};
    result.peer_let_down = run_.journal.peer_let_down;
    for (const Order& peer : order_.peers) {
      if (std::optional<RunFolder> folder = folder_of(peer)) {
        folder->finish();
      }
    }
    result.peer_failures = peer_failures();
    Transaction transaction = store_.write();
    result.was_aborted = !transaction.abort_request(run_.id).empty();
    if (run_.journal.step == Step::judging) {
      journal(transaction, {.effect = run_.journal.pending.front()});
    }
    // A peer that is stuck keeps the run open, and holds up nobody else.
    for (RunHost& host : run_.journal.hosts) {
      if (host.may_have_vm) {
        hold(transaction, host, result);
      } else if (!std::exchange(host.given_back, true)) {
        give_back(transaction, host);
        if (&host == &run_.journal.hosts.front()) {
          const Conclusion conclusion = conclude_run(transaction, run_, order_, result.run);
          result.host_state = conclusion.host_state;
          result.reason = conclusion.reason;
          result.ticket = conclusion.ticket;
        }
      }
    }
    transaction.save_run(run_);
    transaction.commit();
    return result;
  }

 private:
  [[nodiscard]] bool has_effects() const {
    return run_.journal.step != Step::judging && run_.journal.step != Step::held;
  }

  Order& order_of(const std::string& host) {
    return host == run_.journal.hosts.front().name ? order_ : order_.peers.at(0);
  }

  void take(ValidationEvent event) {
    const std::string& host = event.effect.host;
    Order& order = order_of(host);
    std::vector<Order> peers = std::move(order.peers);
    order = hosts_.at(host).order();
    order.peers = std::move(peers);
    Transaction transaction = store_.write();
    if (const std::string asked = transaction.abort_request(run_.id); !asked.empty()) {
      event.reason = replace_all(event.reason, kInterrupted, asked);
      event.is_interruption = true;
    }
    event.is_interruption = event.is_interruption || contains(event.reason, kInterrupted);
    journal(transaction, event);
    transaction.commit();
  }

  void journal(Transaction& transaction, const ValidationEvent& event) {
    const std::vector<RunHost> before = run_.journal.leased_hosts();
    for (const RunHost& host : before) {
      transaction.expect_lease(hosts_.at(host.name).lease());
    }
    run_.journal = decide(run_.journal, event);
    run_.order = encode(order_);
    transaction.save_run(run_);
    const bool failed = event.kind == ValidationEvent::Kind::failed;
    transaction.audit(event.effect.host, "run " + name_of(run_.journal.step),
                      fmt::format("run {}: {} {}", run_.id, name_of(event.effect.action),
                                  failed ? "failed: " + event.reason : "done"),
                      {run_.id});
    for (const RunHost& host : before) {
      if (std::ranges::count(run_.journal.leased_hosts(), host.name, &RunHost::name) == 0) {
        give_back(transaction, host);
      }
    }
  }

  void give_back(Transaction& transaction, const RunHost& member) {
    transaction.lift_hold(member.name, hold_owner(run_.id));
    transaction.end_lease(hosts_.at(member.name).lease());
    Host host = transaction.host(member.name);
    host.state = member.prior_state;
    // It was vacated while the run had it.
    if (host.state == HostState::available && owes_erasure(host)) {
      host.state = HostState::unverified;
    }
    if (member.name != run_.journal.hosts.front().name) {
      // Only a run of its own can condemn it, but it must not be allocated meanwhile.
      const Strings failures = peer_failures();
      host.state = failures.empty() && !peer_was_lost() ? host.state : HostState::unverified;
      transaction.audit(host.name, "host " + name_of(host.state),
                        fmt::format("run {}: it has served as a peer{}", run_.id,
                                    failures.empty() ? "" : ", and failed " + join(failures)),
                        {run_.id});
    }
    transaction.save_host(host);
  }

  // Nothing if the run ended before it had one.
  [[nodiscard]] std::optional<RunFolder> folder_of(const Order& peer) const {
    try {
      return RunFolder(results_dir(site_, peer));
    } catch (const InputError&) {
      return std::nullopt;
    }
  }

  [[nodiscard]] bool peer_was_lost() const {
    const auto folder = order_.peers.empty() ? std::nullopt : folder_of(order_.peers.front());
    return folder && std::ranges::any_of(folder->read().problems, [](const Problem& problem) {
             return is_one_of(problem.symptom, {symptom::kVmCrashed, symptom::kVmSilent});
           });
  }

  // The checks that found evidence against the peer.
  [[nodiscard]] Strings peer_failures() const {
    Strings checks;
    const auto folder = order_.peers.empty() ? std::nullopt : folder_of(order_.peers.front());
    const RunRecord record = folder ? folder->read() : RunRecord{};
    for (const Finding& finding : unfitness_as_peer(record.header, judge(record))) {
      if (finding.verdict == Verdict::fail && !is_one_of(finding.check, checks)) {
        checks.push_back(finding.check);
      }
    }
    return checks;
  }

  JudgedRun judge_folder() {
    const fs::path dir = results_dir(site_, order_);
    std::optional<RunFolder> folder;
    try {
      folder.emplace(dir);
    } catch (const InputError& error) {
      // Results that are lost must not strand the host. Whatever is left of them is kept.
      std::error_code absent;
      fs::rename(dir / kOcpFile, dir / "ocp.damaged", absent);
      RunFolder::create(dir, order_.job);
      folder.emplace(dir);
      if (run_.journal.abort_reason.empty()) {
        folder->add_problem({"results-lost", error.what()});
      }
    }
    if (!run_.journal.abort_reason.empty()) {
      folder->add_problem({"aborted", run_.journal.abort_reason});
    }
    if (const RunHost& host = run_.journal.hosts.front(); host.may_have_vm) {
      folder->add_problem({"teardown-failed", stuck_message(host)});
    }
    Transaction transaction = store_.read();
    charge_returned_parts(transaction, *folder);
    add_link_evidence(transaction, *folder);
    return folder->finish();
  }

  static std::string stuck_message(const RunHost& host) {
    if (host.stuck_reason.starts_with(kAfterHookFailed)) {
      return fmt::format("the ports of {} may still be set up for its test VM: {}", host.name,
                         host.stuck_reason);
    }
    return fmt::format("the test VM of {} could not be seen gone, with its devices back: {}",
                       host.name, host.stuck_reason);
  }

  void hold(Transaction& transaction, const RunHost& host, Qualification& result) {
    Lease lease = hosts_.at(host.name).lease();
    lease.owner.reset();
    transaction.update_lease(lease);
    transaction.place_hold(host.name, {hold_owner(run_.id), stuck_message(host), unix_now_ms()});
    transaction.audit(host.name, "hold placed", stuck_message(host));
    result.reason +=
        fmt::format("{}{}; it is held until `{}` succeeds", result.reason.empty() ? "" : "; and ",
                    stuck_message(host), shell_words({"requal", "host", "recover", host.name}));
  }

  const Site& site_;
  Store store_;
  Run run_;
  Order order_;
  PeerSync peer_sync_;
  std::map<std::string, HostSteps> hosts_;
};

}  // namespace

Lease new_lease(const std::string& host, const std::string& run_id) {
  return {.host = host,
          .run_id = run_id,
          .owner = this_process(),
          .expires_ms = unix_now_ms() + kLeaseMs};
}

bool is_abandoned(const Lease& lease) {
  return !lease.owner || is_known_dead(*lease.owner) || lease.expires_ms < unix_now_ms();
}

std::string hold_owner(const std::string& run_id) { return "run " + run_id; }

std::vector<Lease> take_leases(Transaction& transaction, const Run& run) {
  std::vector<Lease> leases;
  std::ranges::transform(run.journal.leased_hosts(), std::back_inserter(leases),
                         [&](const RunHost& member) {
                           return transaction.grant_lease(new_lease(member.name, run.id));
                         });
  return leases;
}

Qualification drive(const Site& site, Run run, std::vector<Lease> leases, Observer& observer,
                    const std::stop_token& stop) {
  Driver driver(site, std::move(run), leases, observer);
  {
    const std::stop_source abort;
    const std::stop_callback on_stop(stop, [&] { abort.request_stop(); });
    const std::jthread tender(tend_leases, std::cref(site), std::move(leases), abort);
    driver.run_effects(abort.get_token());
  }
  return driver.conclude();
}

}  // namespace requal
