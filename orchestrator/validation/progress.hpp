#pragma once
// A run's events, as the lines that a person reads.
#include <mutex>

#include "orchestrator/store/progress_records.hpp"
#include "orchestrator/validation/site.hpp"

namespace requal {

// Makes a line of each stage, and of each attempt that ends. It keeps only the newest lines.
class ProgressTracker final : public Observer {
 public:
  // Called at each change, by one thread at a time.
  using Publish = std::function<void(const ProgressState&)>;

  explicit ProgressTracker(Publish publish, ProgressState so_far = {})
      : publish_(std::move(publish)), state_(std::move(so_far)) {}

  void stage(const std::string& text) override;
  void job_known(const Job& job, const RunRecord& so_far) override;
  void event(const RunEvent& event) override;

 private:
  void update(const std::string& line, bool ends_attempt = false);

  Publish publish_;
  std::mutex mutex_;  // guards what follows
  ProgressState state_;
  std::optional<Job> job_;
  RunRecord record_;
};

// Keeps a request's progress in the store, after any that an earlier process left there.
std::unique_ptr<Observer> stored_progress(const Site& site, int64_t request);

}  // namespace requal
