#include "orchestrator/server/core.hpp"

#include <fmt/format.h>

#include "orchestrator/fleet/hosts.hpp"
#include "orchestrator/fleet/maintenance/windows.hpp"
#include "orchestrator/remediation/revalidation.hpp"
#include "orchestrator/remediation/stored_state.hpp"
#include "orchestrator/store/engine_records.hpp"
#include "orchestrator/store/roster_records.hpp"
#include "orchestrator/store/store_error.hpp"
#include "orchestrator/validation/queue/queue.hpp"
#include "platform/error.hpp"
#include "platform/log_writer.hpp"

namespace requal::server {
namespace {

// In the same commit, so that no host is allocated in between.
// Returns the id of the last validation that was queued, or 0.
int64_t apply_to_hosts(Transaction& transaction, const remediation::Changes& changes) {
  for (const remediation::Event& event : changes.events) {
    if (event.type == remediation::kValidationOwed) {
      maintenance::owe_validation(transaction, event.host, event.text);
    }
  }
  int64_t id = 0;
  for (const remediation::QueueNews& news : changes.for_queue) {
    const ValidationRequest request = remediation::request_for(news.revalidation);
    if (!news.failure.empty()) {
      if (const auto open = queue::open_request(transaction, request.host, Origin::engine)) {
        queue::cancel(transaction, open->id, news.failure);
      }
    } else if (std::optional<Host> host = transaction.find_host(request.host)) {
      // A cluster's policy can ask for it where the pool has opted out. A host that the engine has
      // yet to vacate gets it then.
      if (news.revalidation.order.erases_drives && request.repair == 0) {
        demand_erasure(transaction, *host);
      }
      id = queue::enqueue(transaction, request);
    }
  }
  return id;
}

using remediation::Changes;
using remediation::Engine;

constexpr size_t kMostReaders = 16;
constexpr int kMostEventsTold = 10'000;  // of one commit
constexpr Seconds kWaitForReader{5};

std::vector<remediation::Task> tasks_in(const remediation::State& state) {
  std::vector<remediation::Task> tasks;
  const auto gather = [&](const auto& records) {
    for (const auto& each : records) {
      if (const std::optional<remediation::Task>& task = each.second.task) {
        tasks.push_back(*task);
      }
    }
  };
  gather(state.nodes);
  gather(state.hosts);
  gather(state.jobs);
  return tasks;
}

void merge_keys(Changes& all, Changes& more) {
  all.clusters.merge(more.clusters);
  all.nodes.merge(more.nodes);
  all.hosts.merge(more.hosts);
  all.jobs.merge(more.jobs);
  all.memos.merge(more.memos);
}

}  // namespace

Core::Core(Site site, const health::FaultCatalog& catalog, Use use)
    : site_(std::move(site)),
      catalog_(catalog),
      use_(use),
      writer_(site_.state_dir, site_.actor),
      follower_(site_.state_dir, site_.actor) {
  read_store([&](Transaction& store) { is_shared_ = RosterBook(store).is_shared(); });
  if (use_ == Use::server) {
    writer_.write().commit();  // so that a command's write that began before is in the engine
    catch_up();
  }
}

void Core::on_commit(Committed committed) {
  const std::scoped_lock lock(engine_mutex_);
  committed_ = std::move(committed);
}

void Core::tell_of(const Changes& changes) {
  if (committed_) {
    committed_(changes);
  }
}

Engine& Core::engine_as_of(Transaction& transaction) {
  if (engine_ && is_shared_) {
    Changes keys;
    if (const std::optional<int64_t> newest = changes_since(transaction, version_, keys); !newest) {
      engine_.reset();
    } else if (*newest != version_) {
      remediation::State newer = load_state(transaction, &keys);
      const Changes news{.tasks = tasks_in(newer)};
      engine_->adopt(std::move(newer), keys);
      version_ = *newest;
      tell_of(news);
    }
  }
  if (!engine_) {
    version_ = EngineBook(transaction).version();
    engine_ = std::make_unique<Engine>(catalog_, remediation::load_state(transaction));
    tell_of({.tasks = engine_->tasks()});  // a commit that seemed to fail may have stored some
  }
  return *engine_;
}

Engine& Core::follow() {
  Transaction transaction = follower_.read();
  Engine& engine = engine_as_of(transaction);
  if (const int64_t id = transaction.last_event_id(); id != last_event_id()) {
    forget_tokens();  // someone else has written
    set_last_event_id(id);
  }
  return engine;
}

void Core::catch_up() {
  const std::scoped_lock lock(engine_mutex_);
  follow();
}

void Core::write(const std::function<void(Turn&)>& work) {
  Job job{work};
  {
    const std::scoped_lock lock(mutex_);
    waiting_.push_back(&job);
  }
  const std::scoped_lock writer_lock(writer_mutex_);
  if (!job.is_done) {
    std::unique_lock lock(mutex_);
    const std::vector<Job*> jobs = std::exchange(waiting_, {});
    lock.unlock();
    write_health_.begin_turn();
    try {
      commit(jobs);
    } catch (const std::exception& error) {
      if (use_ == Use::server) {
        log_line(std::string("nothing could be stored: ") + error.what());
      }
      const bool is_of_the_store = dynamic_cast<const StoreError*>(&error) != nullptr;
      if (is_of_the_store) {
        write_health_.note_failure();
      }
      for (Job* each : jobs) {
        each->error = is_of_the_store ? std::make_exception_ptr(StoreError(error.what()))
                                      : std::make_exception_ptr(std::runtime_error(error.what()));
      }
    }
    write_health_.end_turn();
    for (Job* each : jobs) {
      each->is_done = true;
    }
  }
  if (job.error) {
    std::rethrow_exception(job.error);
  }
}

void Core::commit(const std::vector<Job*>& jobs) {
  if (const std::scoped_lock lock(engine_mutex_); !engine_ && use_ == Use::server) {
    follow();  // which takes too long to keep other writers waiting
  }
  Transaction transaction = writer_.write();
  const std::scoped_lock lock(engine_mutex_);
  try {
    decide(transaction, jobs);
  } catch (const std::exception&) {
    engine_.reset();
    throw;
  }
}

void Core::decide(Transaction& transaction, const std::vector<Job*>& jobs) {
  if (use_ == Use::command) {
    engine_.reset();
  }
  Engine* loaded = use_ == Use::server ? &engine_as_of(transaction) : nullptr;
  const auto engine = [&]() -> Engine& {
    return *(loaded = loaded != nullptr ? loaded : &engine_as_of(transaction));
  };
  const int64_t earlier_id = transaction.last_event_id();
  Changes all;
  Turn turn{transaction, [&]() -> const remediation::State& { return engine().state(); },
            [&](const remediation::Input& input) {
              Engine& deciding = engine();
              remediation::Reply reply = deciding.apply(input, unix_now_ms());
              Changes changes = deciding.take_changes();
              save_changes(transaction, deciding.state(), changes);
              const int64_t validation = apply_to_hosts(transaction, changes);
              if (std::holds_alternative<remediation::HostVacated>(input)) {
                reply.id = validation;
              }
              std::ranges::move(changes.tasks, std::back_inserter(all.tasks));
              if (is_shared_) {
                merge_keys(all, changes);
              }
              return reply;
            }};
  for (Job* job : jobs) {
    try {
      job->work(turn);
    } catch (const remediation::Refusal&) {
      job->error = std::current_exception();
    } catch (const InputError&) {
      job->error = std::current_exception();
    }
  }
  if (is_shared_ && loaded != nullptr) {
    version_ = announce_changes(transaction, version_, all);
  }
  const int64_t last_id = transaction.last_event_id();
  if (committed_ && last_id != earlier_id) {  // the queue's and the routes' as well as the engine's
    all.events = transaction.events({.past_id = earlier_id, .limit = kMostEventsTold});
  }
  transaction.commit();
  tell_of(all);
  set_last_event_id(last_id);
}

void Core::set_last_event_id(int64_t id) {
  const std::scoped_lock lock(mutex_);
  if (std::exchange(last_event_id_, id) != id) {
    event_stored_.notify_all();
  }
}

remediation::Reply Core::tell(const remediation::Input& input) {
  remediation::Reply reply;
  write([&](Turn& turn) { reply = turn.apply(input); });
  return reply;
}

void Core::read_engine(const std::function<void(const Engine&)>& look) {
  const std::scoped_lock lock(engine_mutex_);
  look(engine_ && !is_shared_ ? *engine_ : follow());
}

// PostgreSQL has few connections to give. The wait ends, since a reader may need a second.
std::unique_ptr<Store> Core::borrow_reader() {
  std::unique_lock lock(mutex_);
  if (is_shared_) {
    reader_returned_.wait_for(lock, kWaitForReader, [&] { return readers_lent_ < kMostReaders; });
  }
  ++readers_lent_;
  std::unique_ptr<Store> store;
  if (!readers_.empty()) {
    store = std::move(readers_.back());
    readers_.pop_back();
  }
  return store;
}

void Core::return_reader(std::unique_ptr<Store> store) {
  const std::scoped_lock lock(mutex_);
  --readers_lent_;
  if (store && readers_.size() < kMostReaders) {
    readers_.push_back(std::move(store));
  }
  reader_returned_.notify_one();
}

void Core::read_store(const std::function<void(Transaction&)>& look) {
  std::unique_ptr<Store> store = borrow_reader();  // null if none is open yet
  try {
    store = store ? std::move(store) : std::make_unique<Store>(site_.state_dir, site_.actor);
    Transaction transaction = store->read();
    look(transaction);
    transaction.commit();
  } catch (const std::exception&) {
    return_reader(std::move(store));
    throw;
  }
  return_reader(std::move(store));
}

int64_t Core::last_event_id() {
  const std::scoped_lock lock(mutex_);
  return last_event_id_;
}

int64_t Core::await_event_past(int64_t id, const Deadline& deadline, const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  event_stored_.wait_for(lock, stop, deadline.left(), [&] { return last_event_id_ > id; });
  return last_event_id_;
}

void log_line(const std::string& text) {
  service_log().write(format_time(unix_now_ms()) + " " + printable(text));
}

std::string subject_of(const remediation::Event& event) {
  if (event.cluster.empty() && event.host.empty()) {
    return "the site";
  }
  const bool is_of_a_host = event.node.empty() && !event.host.empty();
  return (is_of_a_host ? event.host : join(split(event.cluster + "\n" + event.node, "\n"), "/")) +
         (event.repair > 0 ? fmt::format(", repair {}", event.repair) : "");
}

}  // namespace requal::server
