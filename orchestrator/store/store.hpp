#pragma once
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "orchestrator/store/records.hpp"
#include "platform/file.hpp"

namespace requal {

namespace sql {
class Database;
}
struct Event;

// Another process has taken the host over, and this one must do nothing more to it.
class LeaseLost : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// All of it happens at commit(), or none of it.
class Transaction {
 public:
  Transaction(sql::Database& database, bool writes, std::string actor);
  Transaction(const Transaction&) = delete;
  Transaction& operator=(const Transaction&) = delete;
  ~Transaction();
  void commit();
  // undo_to_mark() takes back all that was written since the last mark(), and the rest goes on.
  void mark();
  void undo_to_mark();

  // Host names are matched without regard to letter case.
  std::optional<Host> find_host(const std::string& name);
  // Throws InputError if there is none.
  Host host(const std::string& name);
  std::vector<Host> hosts();
  // By name, for lists. They lack their parts and writes, and so must not be saved.
  std::vector<Host> hosts_after(const std::string& name, int limit);
  // Available, with no hold; nothing if the pool has none.
  std::optional<std::string> first_allocatable(const std::string& pool);
  std::optional<Host> host_of_tenant(const std::string& tenant);
  // Some that have its pool and profile, and no lease or hold, in no order.
  Strings idle_hosts_like(const Host& host, HostState state, int limit);
  void save_host(const Host& host);
  // With its runs and tickets. The audit log keeps its entries.
  void remove_host(const std::string& name);
  // In every record but the engine's, and the audit log's, which stay as they were written. The
  // host must have no lease, and no other host may have `new_name`.
  void rename_host(const std::string& name, const std::string& new_name);
  [[nodiscard]] bool has_host_in_folder(const std::string& folder);

  std::string required_plan(const std::string& pool);
  std::map<std::string, std::string> required_plans();
  void set_required_plan(const std::string& pool, const std::string& plan);
  // Whether a host that a tenant leaves owes an erasure. It does unless the pool has opted out.
  bool pool_erases(const std::string& pool);
  void set_pool_erases(const std::string& pool, bool erases);

  std::vector<Hold> holds(const std::string& host);
  void place_hold(const std::string& host, const Hold& hold);
  void lift_hold(const std::string& host, const std::string& owner);

  std::optional<Lease> lease(const std::string& host);
  Strings leased_hosts();
  // Replaces any lease on the host, and returns the new one with its fence.
  Lease grant_lease(Lease lease);
  // These three throw LeaseLost unless `lease` is still the host's.
  void expect_lease(const Lease& lease);
  void update_lease(const Lease& lease);
  void end_lease(const Lease& lease);

  Run run(const std::string& id);
  [[nodiscard]] bool has_run(const std::string& id);
  // Newest first.
  std::vector<Run> runs(const std::string& host, int limit);
  void save_run(const Run& run);
  // For whichever process drives the run to see. The request is empty if there is none.
  void request_abort(const std::string& run_id, const std::string& reason);
  std::string abort_request(const std::string& run_id);

  // Throws InputError if there is none.
  Ticket ticket(int64_t id);
  std::optional<Ticket> newest_ticket(const std::string& host);
  std::vector<Ticket> tickets();
  int64_t save_ticket(const Ticket& ticket);

  void audit(const std::string& host, const std::string& action, const std::string& detail,
             const AuditSubject& subject = {});
  // The newest `limit` entries, oldest first; of every host if `host` is empty.
  std::vector<AuditEntry> audit_log(const std::string& host, int limit);
  // Newest first.
  std::vector<AuditEntry> audit_entries(const Filter& filter);
  [[nodiscard]] const std::string& actor() const { return actor_; }
  void act_as(std::string actor) { actor_ = std::move(actor); }

  // As an event and, unless it is of an alert, in the audit log, with the `run` and the `ticket`
  // of its data.
  void add_event(const Event& event);
  // Oldest first, by cluster and host.
  std::vector<Event> events(const Filter& filter);
  int64_t last_event_id();
  // The last event that a webhook is done with.
  std::optional<int64_t> webhook_place(const std::string& name);
  void set_webhook_place(const std::string& name, int64_t event_id);

  std::optional<Token> find_token(const std::string& hash);
  std::optional<Token> token_named(const std::string& name);
  // By name, of one cluster unless that is empty.
  std::vector<Token> tokens_after(const std::string& name, const std::string& cluster, int limit);
  void add_token(const std::string& hash, const Token& token);
  void update_token(const Token& token);
  std::optional<KeptReply> kept_reply(const std::string& name);
  void keep_reply(const std::string& name, const KeptReply& reply);

 private:
  friend class Book;

  sql::Database& database_;
  std::string actor_;
  bool open_ = true;
};

// The base of each part of the store that has a header of its own. One lasts no longer than its
// transaction.
class Book {
 public:
  explicit Book(Transaction& transaction) : transaction_(transaction) {}

 protected:
  [[nodiscard]] Transaction& transaction() const { return transaction_; }
  [[nodiscard]] sql::Database& database() const { return transaction_.database_; }

 private:
  Transaction& transaction_;
};

// For one thread. Any number of threads and processes may each have one on the same folder.
class Store {
 public:
  Store(const fs::path& state_dir, std::string actor);
  ~Store();

  Transaction read() { return {*database_, false, actor_}; }
  Transaction write() { return {*database_, true, actor_}; }

 private:
  std::unique_ptr<sql::Database> database_;
  std::string actor_;
};

}  // namespace requal
