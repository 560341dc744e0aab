#include "orchestrator/validation/jobs/withdrawal.hpp"

#include <fmt/format.h>

#include "orchestrator/store/event.hpp"
#include "orchestrator/store/job_records.hpp"
#include "orchestrator/validation/queue/queue.hpp"

namespace requal::jobs {
namespace {

constexpr int kWithdrawalsAPage = 500;

bool is_freed(const Host& host) {
  return host.state == HostState::allocated || host.state == HostState::available;
}

void tell_of_node(Transaction& transaction, const Withdrawal& withdrawal, const std::string& type,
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

// For one change to a node, which the scheduler itself cannot fence.
JobScheduler& fenced_scheduler(Store& store, const NodeKeeper& keeper) {
  Transaction transaction = store.read();
  keeper.expect_fence(transaction);
  return keeper.cluster.scheduler();
}

void let_in(Store& store, const NodeKeeper& keeper, const Withdrawal& withdrawal) {
  const Cordon left = fenced_scheduler(store, keeper).uncordon(withdrawal.host);
  fenced_scheduler(store, keeper).end_trial(withdrawal.host);
  Transaction transaction = store.write();
  keeper.expect_fence(transaction);
  if (auto now = JobRecords(transaction).withdrawal(withdrawal.host);
      now && now->run_id == withdrawal.run_id) {
    JobRecords(transaction).end_withdrawal(withdrawal.host);
    tell_of_node(transaction, withdrawal, "node.uncordoned",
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
void keep_out(Store& store, const NodeKeeper& keeper, const Withdrawal& withdrawal,
              const std::string& run_id) {
  if (fenced_scheduler(store, keeper).cordon(withdrawal.host, withdrawal.reason) != Cordon::ours ||
      !run_id.empty()) {
    return;  // a run's own job may still be in the reservation
  }
  fenced_scheduler(store, keeper).end_trial(withdrawal.host);
  Transaction transaction = store.write();
  keeper.expect_fence(transaction);
  if (auto now = withdrawal_for(transaction, withdrawal.host, "")) {
    now->is_cordoned = true;
    if (!std::exchange(now->was_announced, true)) {
      tell_of_node(transaction, *now, "node.cordoned", "no new job lands on it: " + now->reason);
    }
    JobRecords(transaction).save(*now);
  }
  transaction.commit();
}

void align_in(Store& store, const NodeKeeper& keeper, const std::string& host,
              const std::string& run_id) {
  Transaction transaction = store.read();
  const auto withdrawal = withdrawal_for(transaction, host, run_id);
  const bool may_return = withdrawal && run_id.empty() && is_freed(transaction.host(host));
  transaction.commit();
  if (withdrawal && may_return) {
    let_in(store, keeper, *withdrawal);
  } else if (withdrawal && !withdrawal->is_cordoned) {
    keep_out(store, keeper, *withdrawal, run_id);
  }
}

// The key of a job that a server from before the queue began. Empty if none is under way.
std::string key_of_older_job(Transaction& transaction, const Withdrawal& withdrawal) {
  const std::string key = fmt::format("return-{}-{}", withdrawal.run_id, withdrawal.jobs);
  const auto run = JobRecords(transaction).run_of(key);
  return run && !run->verdict ? key : "";
}

std::optional<ValidationRequest> request_owed(Transaction& transaction, const std::string& host) {
  const auto withdrawal = JobRecords(transaction).withdrawal(host);
  if (!withdrawal) {
    return std::nullopt;
  }
  const std::vector<ValidationRequest> open = QueueBook(transaction).open_for(host);
  ValidationRequest request{.host = host,
                            .origin = Origin::withdrawal,
                            .why = "its node is kept out of service",
                            .job_cluster = withdrawal->cluster,
                            .key = key_of_older_job(transaction, *withdrawal)};
  if (!request.key.empty()) {
    request.state = RequestState::running;
    return std::ranges::count(open, request.key, &ValidationRequest::key) == 0
               ? std::optional(request)
               : std::nullopt;
  }
  return open.empty() && !withdrawal->is_given_up() &&
                 transaction.host(host).state == HostState::unverified
             ? std::optional(request)
             : std::nullopt;
}

void keep_node(const NodeKeeper& keeper, Store& store, const std::string& host) {
  if (Transaction looking = store.read(); request_owed(looking, host)) {
    looking.commit();
    Transaction transaction = store.write();
    keeper.expect_fence(transaction);
    if (const auto request = request_owed(transaction, host)) {
      queue::enqueue(transaction, *request);
    }
    transaction.commit();
  }
  align_in(store, keeper, host, "");
}

}  // namespace

void align_node(const NodeKeeper& keeper, const std::string& host, const std::string& run_id) {
  Store store(keeper.site.state_dir, keeper.site.actor);
  align_in(store, keeper, host, run_id);
}

void keep_nodes(const NodeKeeper& keeper, const std::function<void(const std::string&)>& on_trouble,
                const std::stop_token& stop) {
  Store store(keeper.site.state_dir, keeper.site.actor);
  for (std::string last; !stop.stop_requested();) {
    Transaction transaction = store.read();
    const std::vector<Withdrawal> page =
        JobRecords(transaction)
            .withdrawals_after(keeper.cluster.settings().cluster, last, kWithdrawalsAPage);
    transaction.commit();
    for (size_t index = 0; index < page.size() && !stop.stop_requested(); ++index) {
      try {
        keep_node(keeper, store, page[index].host);
      } catch (const LeaseLost&) {
        throw;
      } catch (const std::exception& error) {
        on_trouble(error.what());
      }
    }
    if (page.size() < kWithdrawalsAPage) {
      break;
    }
    last = page.back().host;
  }
}

void WithdrawalRules::ended(Transaction& transaction, const ValidationRequest& request,
                            const queue::Outcome& /*outcome*/) {
  auto withdrawal = JobRecords(transaction).withdrawal(request.host);
  if (!withdrawal || withdrawal->is_given_up() || request.state != RequestState::ended ||
      request.origin == Origin::person || request.job_cluster.empty() ||
      transaction.host(request.host).state != HostState::unverified) {
    return;
  }
  withdrawal->misses = Withdrawal::kMostMisses;
  JobRecords(transaction).save(*withdrawal);
  const ValidationResult result = request.result.value_or(ValidationResult());
  tell_of_node(
      transaction, *withdrawal, "node.kept-out",
      fmt::format("its jobs have not freed its host, the last because {}; `requal qualify` or a "
                  "campaign over it tries again",
                  result.finding.empty() ? result.reason : result.finding));
}

}  // namespace requal::jobs
