#pragma once
// Runs that are a scheduler's jobs, and the bare-metal nodes that they took out of service.
#include "orchestrator/store/store.hpp"

namespace requal {

// It lasts from a node's failure until its host is freed.
struct Withdrawal {
  static constexpr int kMostMisses = 3;

  std::string host;
  std::string cluster;
  std::string run_id;  // that failed it
  std::string reason;
  bool is_cordoned = false;  // by us; until then that is owed
  bool was_announced = false;
  int jobs = 0;    // only in records from before the queue, where it is part of a job's key
  int misses = 0;  // attempts that did not free it, once the queue has given up

  // No more jobs are tried unasked.
  [[nodiscard]] bool is_given_up() const { return misses >= kMostMisses; }
};
BOOST_DESCRIBE_STRUCT(Withdrawal, (),
                      (host, cluster, run_id, reason, is_cordoned, was_announced, jobs, misses))

class JobRecords : public Book {
 public:
  using Book::Book;

  std::optional<Run> run_of(const std::string& key);
  // The run must be stored. The key goes when it does.
  void add_key(const std::string& key, const std::string& run_id);
  // For one whose job never started. Its lease must have ended.
  void remove_run(const std::string& run_id);

  std::optional<Withdrawal> withdrawal(const std::string& host);
  // By host.
  std::vector<Withdrawal> withdrawals_after(const std::string& cluster, const std::string& host,
                                            int limit);
  void save(const Withdrawal& withdrawal);
  void end_withdrawal(const std::string& host);
};

}  // namespace requal
