#include "orchestrator/server/dispatcher.hpp"

#include <atomic>
#include <thread>

#include <fmt/format.h>

#include "orchestrator/fleet/hosts.hpp"
#include "orchestrator/server/attempt.hpp"
#include "orchestrator/server/host_facts.hpp"
#include "orchestrator/server/host_pool.hpp"
#include "orchestrator/validation/queue/queue.hpp"

namespace requal::server {
namespace {

using Requests = std::vector<ValidationRequest>;

constexpr Seconds kQueueTick{0.2};
// A long queue is looked through less often, so that this takes at most a fifth of a core.
constexpr double kRestPerLook = 4;
constexpr size_t kHostsATurn = 100;
// Longer than a command waits for a peer or builds an image.
constexpr int64_t kOwnerSilenceMs = 3 * kHourMs;

// One on another machine cannot be seen dead.
bool has_lost_owner(Transaction& transaction, const ValidationRequest& request) {
  if (!request.owner || is_known_dead(*request.owner)) {
    return request.owner.has_value();
  }
  const auto lease = transaction.lease(request.host);
  const int64_t seen_ms =
      std::max(request.since_ms,
               transaction.has_run(request.run) ? transaction.run(request.run).ended_ms : 0);
  return (!lease || is_abandoned(*lease)) && unix_now_ms() - seen_ms > kOwnerSilenceMs;
}

// Those that a command runs count only once they have their host.
Requests steps_of_server(Requests open, const queue::Outlook& outlook) {
  std::erase_if(open, [](const ValidationRequest& request) {
    return request.owner && request.state == RequestState::waiting;
  });
  return queue::next_steps(std::move(open), outlook);
}

// Its pass goes as soon as the request is seen, so that no tenant gets it while that waits.
void answer_muted_faults(Turn& turn, const ValidationRequest& request) {
  const auto record = turn.state().hosts.find(request.host);
  if (record == turn.state().hosts.end() || record->second.muted_faults.empty()) {
    return;
  }
  if (Host host = turn.store.host(request.host); host.state == HostState::available) {
    set_state(turn.store, host, HostState::unverified,
              "a maintenance window muted " + join(record->second.muted_faults));
  }
  if (request.state == RequestState::running) {
    turn.apply(remediation::MutedFaultsTaken{request.host});
  }
}

void store_step(const DutyContext& duty, Turn& turn, const ValidationRequest& before,
                const ValidationRequest& after) {
  if (after.state == RequestState::ended) {
    const ValidationResult result = after.result.value_or(ValidationResult());
    store_outcome(
        duty, turn, before, after,
        {.end = result.was_aborted ? queue::AttemptEnd::withdrawn : queue::AttemptEnd::not_started,
         .reason = result.reason,
         .is_refused = result.is_refused});
    return;
  }
  queue::store_change(turn.store, before, after);
  if (queue::takes_up_muted_faults(after)) {
    answer_muted_faults(turn, after);
  }
}

// With no server, a command takes only the steps that concern it. Returns those.
Requests step_host(const DutyContext& duty, Turn& turn, const std::string& host,
                   const std::function<bool(const ValidationRequest&)>& is_wanted) {
  const Requests open = QueueBook(turn.store).open_for(host);
  const auto facts_of = [&](const ValidationRequest& request) {
    return facts_for(duty.core.site(), turn.store, turn.state(), {}, request);
  };
  Requests steps = queue::next_steps(open, {.now_ms = unix_now_ms(), .facts_of = facts_of});
  std::erase_if(steps, std::not_fn(is_wanted));
  for (const ValidationRequest& after : steps) {
    store_step(duty, turn, *std::ranges::find(open, after.id, &ValidationRequest::id), after);
  }
  return steps;
}

class Dispatcher {
 public:
  explicit Dispatcher(const DutyContext& duty)
      : duty_(duty), job_clusters_(job_clusters_of(duty.settings)) {}

  // Returns whether anything changed, so that more may be due.
  bool tick() {
    // Before the queue is read, or an attempt that ends in between would be started again.
    std::erase_if(workers_, [](const auto& each) { return each.second.is_done.load(); });
    Requests open;
    std::set<std::string> hosts;
    duty_.core.read_store([&](Transaction& store) {
      open = QueueBook(store).open();
      hosts = hosts_to_change(store, open);
    });
    tend_attempts(open);
    if (hosts.empty()) {
      return false;
    }
    std::erase_if(open, [&](const ValidationRequest& request) {
      return request.state != RequestState::running || hosts.contains(request.host);
    });
    duty_.write([&](Turn& turn) { change(turn, hosts, open); });
    return true;
  }

 private:
  struct Worker {
    std::atomic<bool> is_done = false;
    std::stop_source cancelled;
    std::jthread thread;
  };

  // Most looks change nothing, and so hold up no writer.
  std::set<std::string> hosts_to_change(Transaction& store, const Requests& open) const {
    const auto facts_of = [&](const ValidationRequest& request) {
      queue::HostFacts facts;
      duty_.core.read_engine([&](const remediation::Engine& engine) {
        facts = facts_for(duty_.core.site(), store, engine.state(), job_clusters_, request);
      });
      return facts;
    };
    Requests due =
        steps_of_server(open, {unix_now_ms(), duty_.settings.validations_at_once, facts_of});
    std::ranges::stable_partition(
        due, [](const ValidationRequest& each) { return each.state != RequestState::waiting; });
    std::ranges::copy_if(open, std::back_inserter(due),
                         std::bind_front(has_lost_owner, std::ref(store)));
    std::set<std::string> hosts;
    for (size_t index = 0; index < due.size() && hosts.size() < kHostsATurn; ++index) {
      hosts.insert(due[index].host);
    }
    return hosts;
  }

  // `open` has the running requests of all other hosts.
  void change(Turn& turn, const std::set<std::string>& hosts, Requests open) const {
    turn.store.act_as("requal");
    QueueBook book(turn.store);
    std::map<int64_t, ValidationRequest> before;
    for (const std::string& host : hosts) {
      for (ValidationRequest request : book.open_for(host)) {
        if (has_lost_owner(turn.store, request)) {
          request.owner.reset();
          book.save(request);
          queue::cancel(turn.store, request.id, "its command died");
        }
      }
      for (const ValidationRequest& request : book.open_for(host)) {
        before.emplace(request.id, request);
      }
    }
    std::ranges::copy(std::views::values(before), std::back_inserter(open));
    const auto facts_of = [&](const ValidationRequest& request) {
      return facts_for(duty_.core.site(), turn.store, turn.state(), job_clusters_, request);
    };
    for (const ValidationRequest& after :
         steps_of_server(open, {unix_now_ms(), duty_.settings.validations_at_once, facts_of})) {
      store_step(duty_, turn, before.at(after.id), after);
    }
  }

  // One that has no worker was just started, or was left by an earlier dispatcher.
  void tend_attempts(Requests open) {
    std::erase_if(open, [](const ValidationRequest& request) {
      return request.state != RequestState::running || request.owner;
    });
    std::ranges::stable_sort(open, {}, &ValidationRequest::origin);
    std::set<std::string> keys;
    for (const ValidationRequest& request : open) {
      if (!keys.insert(request.key).second) {
        continue;  // another's attempt serves it
      }
      Worker& worker = workers_[request.key];
      if (!request.cancel_reason.empty()) {
        worker.cancelled.request_stop();
      }
      if (!worker.thread.joinable()) {
        worker.thread = std::jthread([this, request, &worker] { work(request, worker); });
      }
    }
  }

  void work(const ValidationRequest& request, Worker& worker) const {
    try {
      run_attempt(duty_, request, worker.cancelled.get_token());
    } catch (const std::exception& error) {
      if (!duty_.stop.stop_requested()) {
        log_line(fmt::format("validation {} of {}: {}", request.id, request.host, error.what()));
      }
      sleep_for(kAfterAnError, duty_.stop);
    }
    worker.is_done = true;
  }

  const DutyContext& duty_;
  const Strings job_clusters_;
  std::map<std::string, Worker> workers_;  // by key
};

std::optional<ValidationRequest> stored_request(Core& core, int64_t id) {
  std::optional<ValidationRequest> request;
  core.read_store([&](Transaction& store) { request = QueueBook(store).find(id); });
  return request;
}

}  // namespace

void dispatch_queue(const DutyContext& duty) {
  Dispatcher dispatcher(duty);
  for (Seconds pause(0); sleep_for(pause, duty.stop) && !duty.stop.stop_requested();) {
    try {
      const Stopwatch watch;
      const bool has_more = dispatcher.tick();
      pause = has_more ? watch.elapsed() : std::max(kQueueTick, kRestPerLook * watch.elapsed());
    } catch (const std::exception& error) {
      // To start afresh would wait for every run under way. A lost lease stops the duty.
      log_line(std::string("the queue: ") + error.what());
      pause = kAfterAnError;
    }
  }
}

void carry_out(Core& core, int64_t id, const std::stop_token& stop) {
  const Settings settings;
  const DutyContext duty{.core = core,
                         .settings = settings,
                         .write = std::bind_front(&Core::write, &core),
                         .expect_fence = [](Transaction& /*transaction*/) {}};
  Requests started;
  core.write([&](Turn& turn) {
    if (const auto request = QueueBook(turn.store).find(id); request && request->owner) {
      started = step_host(duty, turn, request->host,
                          [id](const ValidationRequest& after) { return after.id == id; });
    }
  });
  if (started.empty() || started.front().state != RequestState::running) {
    return;
  }
  std::stop_source cancelled;
  const std::stop_callback at_stop(stop, [&cancelled] { cancelled.request_stop(); });
  const std::jthread watcher([&](const std::stop_token& done) {
    while (sleep_for(Seconds(0.5), done)) {
      try {
        if (const auto now = stored_request(core, id); !now || !now->cancel_reason.empty()) {
          cancelled.request_stop();
        }
      } catch (const std::runtime_error&) {
        // Ignored: the run has the same store, and says what is wrong with it.
      }
    }
  });
  run_attempt(duty, started.front(), cancelled.get_token());
  // Its verdict may answer requests that were waiting for a server.
  core.write([&](Turn& turn) {
    step_host(duty, turn, started.front().host, [](const ValidationRequest& after) {
      return after.state == RequestState::ended && after.result && !after.result->run.empty();
    });
  });
}

}  // namespace requal::server
