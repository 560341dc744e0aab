#include "orchestrator/server/leased_worker.hpp"

#include <fmt/format.h>

#include "orchestrator/server/dispatcher.hpp"
#include "orchestrator/server/fabric_duty.hpp"
#include "orchestrator/server/host_pool.hpp"
#include "orchestrator/server/periodic_tasks.hpp"
#include "orchestrator/server/webhooks.hpp"

namespace requal::server {
namespace {

using remediation::Task;
using remediation::TaskKind;
using remediation::TaskResult;

constexpr size_t kCallsAtOnce = 8;
constexpr size_t kActionsAtOnce = 64;

}  // namespace

void keep_running(const std::string& name, const std::function<void()>& work,
                  const std::stop_token& stop) {
  do {
    try {
      work();
    } catch (const std::exception& error) {
      log_line(fmt::format("{}: {}", name, error.what()));
    }
  } while (sleep_for(kAfterAnError, stop));
}

LeasedWorker::LeasedWorker(Core& core, const Settings& settings, std::string cluster, int64_t fence)
    : cluster_(std::move(cluster)),
      fence_(fence),
      duty_{core, settings, std::bind_front(&LeasedWorker::write, this), end_.get_token(),
            std::bind_front(&LeasedWorker::expect_lease, this)},
      own_(cluster_.empty() ? ClusterSettings() : settings.clusters.at(cluster_)),
      hosts_(make_host_pool(core)),
      call_pool_(kCallsAtOnce),
      action_pool_(kActionsAtOnce) {
  if (cluster_.empty()) {
    start_site_duties();
    return;
  }
  tell(remediation::Configured{
      cluster_, own_.provider ? std::optional(own_.provider->traits()) : std::nullopt});
  if (own_.scheduler) {
    start("cluster " + cluster_, std::bind_front(&LeasedWorker::watch, this));
  }
}

void LeasedWorker::start_site_duties() {
  for (const auto& [name, work] : {std::pair{"the clock", &keep_time},
                                   {"the queue", &dispatch_queue},
                                   {"campaigns", &run_campaigns},
                                   {"nodes", &keep_failed_nodes},
                                   {"the fabric", &keep_ethernet_map},
                                   {"tickets", &tend_tickets},
                                   {"windows", &keep_windows},
                                   {"retention", &prune_store}}) {
    start(name, work);
  }
  for (const Webhook& hook : duty_.settings.webhooks) {
    start("webhook " + hook.name, [&hook](const DutyContext& duty) { deliver_events(duty, hook); });
  }
  if (duty_.settings.probe_port != 0) {
    start("the probes", probe_hosts);
  }
}

void LeasedWorker::start(const std::string& name,
                         const std::function<void(const DutyContext&)>& work) {
  threads_.emplace_back(
      [this, name, work] { keep_running(name, [&] { work(duty_); }, duty_.stop); });
}

void LeasedWorker::expect_lease(Transaction& store) {
  RosterBook(store).expect_lease(work_of(cluster_), fence_);
}

// The refusal is carried past the commit, which others share.
void LeasedWorker::write(const std::function<void(Turn&)>& work) {
  std::exception_ptr loss;
  duty_.core.write([&](Turn& turn) {
    try {
      expect_lease(turn.store);
    } catch (const LeaseLost&) {
      loss = std::current_exception();
      return;
    }
    work(turn);
  });
  if (loss) {
    end();
    std::rethrow_exception(loss);
  }
}

remediation::Reply LeasedWorker::tell(const remediation::Input& input) {
  remediation::Reply reply;
  write([&](Turn& turn) { reply = turn.apply(input); });
  return reply;
}

void LeasedWorker::watch(const DutyContext& duty) {
  using remediation::NodesSeen;
  own_.scheduler->watch({[&](const auto& views) { tell(NodesSeen{cluster_, views, true}); },
                         [&](const auto& view) { tell(NodesSeen{cluster_, {view}}); },
                         [&](const auto& job) { tell(remediation::JobFailed{cluster_, job}); },
                         [&](const auto& text) {
                           tell(remediation::SchedulerTrouble{cluster_, printable(text, 400)});
                         }},
                        duty.stop);
}

void LeasedWorker::add(const Task& task) {
  if (const std::scoped_lock lock(mutex_); !task_ids_.insert(task.id).second) {
    return;
  }
  const bool is_providers = task.kind == TaskKind::vet || task.kind == TaskKind::act ||
                            task.kind == TaskKind::announce_move ||
                            task.kind == TaskKind::delete_old_disks;
  ThreadPool& pool = is_providers || cluster_.empty() ? action_pool_ : call_pool_;
  pool.add([this, task](const std::stop_token& /*stop*/) {
    if (!duty_.stop.stop_requested()) {
      run(task);
    }
    const std::scoped_lock lock(mutex_);
    task_ids_.erase(task.id);
  });
}

bool LeasedWorker::has_tasks() {
  const std::scoped_lock lock(mutex_);
  return !task_ids_.empty();
}

// It may have waited in its thread pool while the server was frozen.
TaskResult LeasedWorker::attempt(Task task) {
  try {
    duty_.core.read_store(std::bind_front(&LeasedWorker::expect_lease, this));
  } catch (const std::runtime_error& error) {
    return {TaskResult::Status::failed, error.what()};
  }
  task.order.fence = fence_;
  return execute(
      task,
      {own_.scheduler.get(), own_.provider.get(), hosts_.get(), duty_.settings.power.get(),
       [this](const remediation::TaskBegins& begins) { return tell(begins); }},
      duty_.stop);
}

void LeasedWorker::run(const Task& task) {
  const remediation::TaskEnded ended{task, attempt(task)};
  if (duty_.stop.stop_requested() && ended.result.status != TaskResult::Status::done) {
    return;
  }
  do {
    try {
      tell(ended);
      return;
    } catch (const LeaseLost& error) {
      log_line(fmt::format("the result of task {} is dropped: {}", task.id, error.what()));
    } catch (const std::exception& error) {
      log_line(fmt::format("the result of task {} waits to be stored: {}", task.id, error.what()));
    }
  } while (sleep_for(kAfterAnError, duty_.stop));
}

}  // namespace requal::server
