#pragma once
// The engine and its store, for many threads. Nothing that the engine decides is seen, answered or
// carried out before it is on disk. Where servers share a store, each has an engine, which takes in
// the others' changes before it is read or told anything.
#include <condition_variable>
#include <mutex>

#include "orchestrator/remediation/engine.hpp"
#include "orchestrator/server/write_health.hpp"
#include "orchestrator/validation/site.hpp"

namespace requal::server {

// A writer's turn. It must refuse, by an exception, before it has changed anything.
struct Turn {
  Transaction& store;
  // These two load the engine, which is slow in a command's own process.
  std::function<const remediation::State&()> state;
  std::function<remediation::Reply(const remediation::Input&)> apply;
};

class Core {
 public:
  using Committed = std::function<void(const remediation::Changes&)>;

  // A server keeps its engine loaded. A command is one of many that may write, so it loads the
  // engine only for a turn that needs it.
  enum class Use { server, command };

  Core(Site site, const health::FaultCatalog& catalog, Use use = Use::server);

  // Told of each commit from now on, and of the tasks in what other servers commit. It may be told
  // of a task that has no result yet more than once, and must not call back.
  void on_commit(Committed committed);

  // Returns once it is stored. Those who wait meanwhile share the next commit.
  void write(const std::function<void(Turn&)>& work);
  remediation::Reply tell(const remediation::Input& input);
  void read_engine(const std::function<void(const remediation::Engine&)>& look);
  void read_store(const std::function<void(Transaction&)>& look);

  // Takes a report that has no news, with no turn, to be stored with others by store_heartbeats().
  // Returns false, and leaves it as it is, if it needs a turn.
  bool take_heartbeat(remediation::Reported& input);
  void store_heartbeats();

  // An agent's is remembered, unless other servers share the store and could revoke it.
  std::optional<Token> find_token(const std::string& hash);
  // For whoever may have changed one, before they answer.
  void forget_tokens();

  // Takes in what other processes have stored.
  void catch_up();
  // Whether other servers may have the store too.
  [[nodiscard]] bool is_shared() const { return is_shared_; }

  [[nodiscard]] int64_t last_event_id();
  // Returns the last id, once that is past `id` or at the deadline or the stop.
  int64_t await_event_past(int64_t id, const Deadline& deadline, const std::stop_token& stop);

  [[nodiscard]] WriteHealth& write_health() { return write_health_; }
  [[nodiscard]] const Site& site() const { return site_; }
  [[nodiscard]] const health::FaultCatalog& catalog() const { return catalog_; }

 private:
  struct Job {
    const std::function<void(Turn&)>& work;
    std::exception_ptr error;
    bool is_done = false;
  };

  void commit(const std::vector<Job*>& jobs);
  std::unique_ptr<Store> borrow_reader();
  void return_reader(std::unique_ptr<Store> store);
  // These need the engine's mutex.
  void decide(Transaction& transaction, const std::vector<Job*>& jobs);
  remediation::Engine& follow();
  remediation::Engine& engine_as_of(Transaction& transaction);
  void tell_of(const remediation::Changes& changes);
  void set_last_event_id(int64_t id);

  const Site site_;
  const health::FaultCatalog catalog_;
  const Use use_;
  WriteHealth write_health_;
  // Locks are taken in this order: the writer's, the database's, the engine's, the last. So one
  // who has a transaction of their own may read the engine.
  std::mutex writer_mutex_;
  Store writer_;
  bool is_shared_ = false;
  std::mutex engine_mutex_;  // guards the next four, and is held through a commit
  Store follower_;
  std::unique_ptr<remediation::Engine> engine_;  // null once it may be ahead of the store
  int64_t version_ = 0;                          // of a shared store's records that it has
  Committed committed_;
  std::mutex mutex_;  // guards what follows
  std::vector<Job*> waiting_;
  std::map<std::string, remediation::Reported> heartbeats_;  // the last of each known agent
  std::map<std::string, Token> agent_tokens_;                // by hash
  int64_t times_tokens_forgotten_ = 0;
  std::vector<std::unique_ptr<Store>> readers_;
  size_t readers_lent_ = 0;
  std::condition_variable reader_returned_;
  int64_t last_event_id_ = 0;
  std::condition_variable_any event_stored_;
};

// One line on standard error. It never waits for the reader.
void log_line(const std::string& text);
// "gpu1, repair 4"
std::string subject_of(const remediation::Event& event);

}  // namespace requal::server
