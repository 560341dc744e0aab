#include "orchestrator/validation/jobs/withdrawal.hpp"

#include <fmt/format.h>

#include "orchestrator/remediation/repair.hpp"
#include "orchestrator/validation/jobs/cluster.hpp"
#include "orchestrator/validation/settlement.hpp"

namespace requal::jobs {
namespace {

constexpr size_t kMostTrials = 16;
constexpr int kPageSize = 500;
constexpr int64_t kTimeToStartMs = 3'600'000;
constexpr int kIntervalsBetweenTries = 6;

bool is_freed(const Host& host) {
  return host.state == HostState::allocated || host.state == HostState::available;
}

void tell(Transaction& transaction, const Withdrawal& withdrawal, const std::string& type,
          const std::string& text) {
  transaction.add_event({.at_ms = unix_now_ms(),
                         .type = type,
                         .cluster = withdrawal.cluster,
                         .node = withdrawal.host,
                         .host = withdrawal.host,
                         .actor = transaction.actor(),
                         .text = text});
}

// Nothing while another run has the host.
std::optional<Withdrawal> withdrawal_for(Transaction& transaction, const std::string& host,
                                         const std::string& run_id) {
  const auto lease = transaction.lease(host);
  return lease && lease->run_id != run_id ? std::nullopt : JobRecords(transaction).withdrawal(host);
}

void let_in(Store& store, JobScheduler& scheduler, const Withdrawal& withdrawal) {
  const Cordon left = scheduler.uncordon(withdrawal.host);
  scheduler.end_trial(withdrawal.host);
  Transaction transaction = store.write();
  if (auto now = JobRecords(transaction).withdrawal(withdrawal.host);
      now && now->run_id == withdrawal.run_id) {
    JobRecords(transaction).end_withdrawal(withdrawal.host);
    tell(transaction, withdrawal, "node.uncordoned",
         left == Cordon::anothers ? "its host is freed; someone else's cordon is left"
                                  : "its host is freed, so it takes jobs again");
  } else if (now) {  // it has failed again meanwhile
    now->is_cordoned = false;
    JobRecords(transaction).save(*now);
  }
  transaction.commit();
}

// Another's cordon may be lifted at any time, so ours stays owed. Once ours is placed it is not
// placed again: an operator who lifts it has the last word.
void keep_out(Store& store, JobScheduler& scheduler, const Withdrawal& withdrawal,
              const std::string& run_id) {
  if (scheduler.cordon(withdrawal.host, withdrawal.reason) != Cordon::ours || !run_id.empty()) {
    return;  // a run's own job may still be in the reservation
  }
  scheduler.end_trial(withdrawal.host);
  Transaction transaction = store.write();
  if (auto now = withdrawal_for(transaction, withdrawal.host, "")) {
    now->is_cordoned = true;
    if (!std::exchange(now->was_announced, true)) {
      tell(transaction, *now, "node.cordoned", "no new job lands on it: " + now->reason);
    }
    JobRecords(transaction).save(*now);
  }
  transaction.commit();
}

std::string key_of(const Withdrawal& withdrawal) {
  return fmt::format("return-{}-{}", withdrawal.run_id, withdrawal.jobs);
}

// The pool's plan frees a host only once each check that failed has passed, as hard as it was run.
QualifyRequest request_for(Transaction& transaction, const Host& host,
                           const Withdrawal& withdrawal) {
  const std::string required = transaction.required_plan(host.pool);
  for (const OwedCheck& owed : host.owed) {
    if (!owed.needs_peer && (owed.plan != required || withdrawal.misses == 1)) {
      return {.host = host.name,
              .plan = owed.plan,
              .choices = {.only = owed_together(host, owed),
                          .duration_s =
                              owed.duration_s > 0 ? std::optional(owed.duration_s) : std::nullopt},
              .program = {"requal"}};
    }
  }
  return {.host = host.name, .program = {"requal"}};
}

// Why the host is not freed, in words that follow "because".
std::string try_to_free(const Site& site, Cluster& cluster, const QualifyRequest& request,
                        const std::string& key, const std::stop_token& stop) {
  try {
    const Qualification result =
        qualify_by_job(site, cluster, request, {key, unix_now_ms() + kTimeToStartMs}, stop);
    const std::vector<Finding>& findings = result.run.judgement.findings;
    return findings.empty() ? result.reason : findings.front().summary;
  } catch (const NeverPlaced& error) {
    return error.what();
  } catch (const InputError& error) {
    return error.what();
  }
}

void run_trial(const Site& site, Cluster& cluster, const QualifyRequest& request,
               const Withdrawal& before, size_t debts_before, const std::stop_token& stop) {
  const std::string why = try_to_free(site, cluster, request, key_of(before), stop);
  Store store(site.state_dir, site.actor);
  Transaction transaction = store.write();
  auto now = JobRecords(transaction).withdrawal(before.host);
  if (!now || key_of(*now) != key_of(before)) {
    return;
  }
  const Host host = transaction.host(before.host);
  ++now->jobs;
  if (!is_freed(host) && host.owed.size() >= debts_before) {
    const Seconds pause = kIntervalsBetweenTries * cluster.settings().interval;
    now->retry_ms = unix_now_ms() + static_cast<int64_t>(pause.count() * 1000);
    ++now->misses;
    if (now->is_given_up()) {
      tell(transaction, *now, "node.kept-out",
           fmt::format("{} jobs have not freed its host, the last because {}; a campaign over it "
                       "tries again",
                       now->misses, why));
    }
  }
  JobRecords(transaction).save(*now);
  transaction.commit();
}

}  // namespace

void align_node(const Site& site, Cluster& cluster, const std::string& host,
                const std::string& run_id) {
  Store store(site.state_dir, site.actor);
  Transaction transaction = store.read();
  const auto withdrawal = withdrawal_for(transaction, host, run_id);
  const bool may_return = withdrawal && run_id.empty() && is_freed(transaction.host(host));
  transaction.commit();
  if (withdrawal && may_return) {
    let_in(store, cluster.scheduler(), *withdrawal);
  } else if (withdrawal && !withdrawal->is_cordoned) {
    keep_out(store, cluster.scheduler(), *withdrawal, run_id);
  }
}

void NodeKeeper::run(const std::function<void(const std::string&)>& on_trouble,
                     const std::stop_token& stop) {
  const auto guarded = [&](const std::function<void()>& work) {
    try {
      work();
    } catch (const std::exception& error) {
      on_trouble(error.what());
    }
  };
  do {
    for (auto trial = trials_.begin(); trial != trials_.end();) {
      const auto each = trial++;
      if (each->second.wait_for(Seconds(0)) == std::future_status::ready) {
        guarded([&] { trials_.extract(each).mapped().get(); });
      }
    }
    guarded([&] {
      Store store(site_.state_dir, site_.actor);
      for (std::string last; !stop.stop_requested();) {
        Transaction transaction = store.read();
        const std::vector<Withdrawal> page =
            JobRecords(transaction).withdrawals_after(cluster_.settings().cluster, last, kPageSize);
        transaction.commit();
        for (size_t index = 0; index < page.size() && !stop.stop_requested(); ++index) {
          guarded([&] { tend(store, page[index]); });
        }
        if (page.size() < kPageSize) {
          break;
        }
        last = page.back().host;
      }
    });
  } while (sleep_for(cluster_.settings().interval, stop));
}

void NodeKeeper::tend(Store& store, const Withdrawal& withdrawal) {
  if (trials_.contains(withdrawal.host)) {
    return;
  }
  Transaction transaction = store.read();
  const Host host = transaction.host(withdrawal.host);
  // A trial that an earlier keeper began is taken up, whatever the host's state is by now.
  const bool is_due = JobRecords(transaction).run_of(key_of(withdrawal)) ||
                      (host.state == HostState::unverified && !withdrawal.is_given_up() &&
                       withdrawal.retry_ms <= unix_now_ms() && !transaction.lease(host.name) &&
                       transaction.holds(host.name).empty());
  const QualifyRequest request = request_for(transaction, host, withdrawal);
  transaction.commit();
  if (is_due && trials_.size() < kMostTrials) {
    trials_[host.name] =
        std::async(std::launch::async, run_trial, std::cref(site_), std::ref(cluster_), request,
                   withdrawal, host.owed.size(), leaving_.get_token());
  } else if (is_freed(host) || !withdrawal.is_cordoned) {
    align_node(site_, cluster_, host.name);
  }
}

}  // namespace requal::jobs
