#pragma once
#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace requal::server {

// Runs work in order, on up to so many threads, which it starts as they are needed. The engine
// bounds its queue, since each record has at most one task.
class ThreadPool {
 public:
  using Work = std::function<void(const std::stop_token&)>;

  explicit ThreadPool(size_t most_threads) : most_threads_(most_threads) {}
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ~ThreadPool() { stop_.request_stop(); }

  void add(Work work) {
    const std::scoped_lock lock(mutex_);
    queue_.push_back(std::move(work));
    if (queue_.size() > idle_ && threads_.size() < most_threads_) {
      threads_.emplace_back([this] { serve(stop_.get_token()); });
    }
    added_.notify_one();
  }

 private:
  void serve(const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    for (++idle_;
         added_.wait(lock, stop, [&] { return !queue_.empty(); }) && !stop.stop_requested();
         ++idle_) {
      --idle_;
      const Work work = std::move(queue_.front());
      queue_.pop_front();
      lock.unlock();
      work(stop);
      lock.lock();
    }
  }

  const size_t most_threads_;
  std::stop_source stop_;
  std::mutex mutex_;  // guards what follows
  std::condition_variable_any added_;
  std::deque<Work> queue_;
  size_t idle_ = 0;
  std::vector<std::jthread> threads_;
};

}  // namespace requal::server
