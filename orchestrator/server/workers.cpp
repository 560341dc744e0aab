#include "orchestrator/server/workers.hpp"

#include <fmt/format.h>

#include "orchestrator/server/periodic_tasks.hpp"
#include "orchestrator/server/webhooks.hpp"

namespace requal::server {
namespace {

constexpr Seconds kBetweenCatchUps{0.2};
constexpr Seconds kLongestBetweenRolls{3};
constexpr Seconds kBetweenHeartbeatCommits{2};
constexpr int kRollsATakeover = 5;

}  // namespace

Workers::Workers(Core& core, const Settings& settings, const std::string& url, Listener listener)
    : core_(core), settings_(settings), roster_(core, settings, url), endings_(1) {
  for (const Webhook& hook : settings.webhooks) {
    enrol(core, hook);
  }
  core.on_commit([this, listener = std::move(listener)](const remediation::Changes& changes) {
    std::ranges::for_each(changes.tasks, std::bind_front(&Workers::dispatch, this));
    std::ranges::for_each(changes.events, listener);
  });
  try {
    answer_roll();
  } catch (const std::exception&) {
    core.on_commit({});
    throw;
  }
  threads_.emplace_back([this](const std::stop_token& stop) { answer_rolls(stop); });
  threads_.emplace_back([this](const std::stop_token& stop) {
    const auto follow = [&] {
      while (sleep_for(kBetweenCatchUps, stop)) {
        core_.catch_up();
      }
    };
    keep_running("the store", follow, stop);
  });
  threads_.emplace_back([this](const std::stop_token& stop) {
    const auto store = [&] {
      for (bool goes_on = true; goes_on; core_.store_heartbeats()) {
        goes_on = sleep_for(kBetweenHeartbeatCommits, stop);
      }
    };
    keep_running("heartbeats", store, stop);
  });
  threads_.emplace_back([this](const std::stop_token& stop) {
    keep_running("run folders", [&] { prune_own_folders(settings_, core_.site(), stop); }, stop);
  });
}

// The leases are freed last, so that what has just been done is still stored.
Workers::~Workers() {
  std::ranges::for_each(threads_, &std::jthread::request_stop);
  threads_.clear();
  core_.on_commit({});
  for (const auto& [work, worker] : workers_) {
    worker->end();
  }
  workers_.clear();
  try {
    roster_.leave();
  } catch (const std::exception& error) {
    log_line(fmt::format("this server's leases are left to lapse: {}", error.what()));
  }
}

// A task of a cluster that no server's configuration has waits until it is back.
void Workers::dispatch(const remediation::Task& task) {
  const std::scoped_lock lock(mutex_);
  if (const auto own = workers_.find(work_of(task.order.cluster)); own != workers_.end()) {
    own->second->add(task);
  }
}

// With SQLite too, since this write shows whether an idle server could store anything.
void Workers::answer_rolls(const std::stop_token& stop) {
  while (sleep_for(std::min(settings_.takeover / kRollsATakeover, kLongestBetweenRolls), stop)) {
    try {
      answer_roll();
      core_.write_health().note_success();
    } catch (const std::exception& error) {
      log_line(fmt::format("this server's leases were not renewed: {}", error.what()));
    }
  }
}

void Workers::answer_roll() {
  std::map<std::string, int64_t> fences;
  for (const WorkLease& lease : roster_.answer_roll([this](const std::string& work) {
         const std::scoped_lock lock(mutex_);
         return workers_.contains(work) && workers_.at(work)->has_tasks();
       })) {
    fences[lease.work] = lease.fence;
  }
  for (const auto& [name, cluster] : settings_.clusters) {
    align_worker(name, fences[work_of(name)]);
  }
  align_worker("", fences[work_of("")]);
}

void Workers::align_worker(const std::string& cluster, int64_t fence) {
  const std::string work = work_of(cluster);
  if (const std::scoped_lock lock(mutex_); workers_.contains(work)) {
    if (workers_.at(work)->fence() == fence) {
      return;
    }
    log_line("this server no longer does the work of the " + work);
    workers_.at(work)->end();
    endings_.add([worker = std::move(workers_.extract(work).mapped())](
                     const std::stop_token& /*stop*/) mutable { worker.reset(); });
  }
  if (fence == 0) {
    return;
  }
  auto worker = std::make_shared<LeasedWorker>(core_, settings_, cluster, fence);
  // No commit comes between the tasks that there are and those that it is told of.
  core_.read_engine([&](const remediation::Engine& engine) {
    for (const remediation::Task& task : engine.tasks()) {
      if (task.order.cluster == cluster) {
        worker->add(task);
      }
    }
    const std::scoped_lock lock(mutex_);
    workers_[work] = worker;
  });
  if (core_.is_shared()) {
    log_line(fmt::format("this server does the work of the {}, with fence {}", work, fence));
  }
}

}  // namespace requal::server
