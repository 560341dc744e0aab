#include "harness/guest_link.hpp"

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "harness/channel.hpp"
#include "platform/digest.hpp"
#include "platform/error.hpp"
#include "results/ocp.hpp"

namespace requal {
namespace {

constexpr size_t kMaxSpoolBytes = 64 * kMiB;
constexpr Seconds kHeartbeat{1};
// Each time the agent wakes, it takes a CPU from the load that is being measured.
constexpr Seconds kTick{0.2};
constexpr Seconds kResultSendLimit{10};

// Results that the host has not acknowledged yet.
class Spool {
 public:
  // Waits for room, which holds the checks back rather than lose what they say.
  void add(Frame frame, const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    if (!room_.wait(lock, stop, [&] { return bytes_ < kMaxSpoolBytes; })) {
      return;
    }
    frame.number = acknowledged_ + std::ssize(lines_) + 1;
    finished_ = frame.type == FrameType::finished;
    bytes_ += lines_.emplace_back(write_frame(frame)).size();
  }

  void acknowledge(int64_t number) {
    const std::scoped_lock lock(mutex_);
    for (; acknowledged_ < number && !lines_.empty(); ++acknowledged_) {
      bytes_ -= lines_.front().size();
      lines_.pop_front();
    }
    room_.notify_all();
  }

  // The line that follows result `number`, which is moved on to that line's.
  std::optional<std::string> next_after(int64_t& number) {
    const std::scoped_lock lock(mutex_);
    number = std::max(number, acknowledged_);
    if (number - acknowledged_ >= std::ssize(lines_)) {
      return std::nullopt;
    }
    return lines_[number++ - acknowledged_];
  }

  bool is_collected() {
    const std::scoped_lock lock(mutex_);
    return finished_ && lines_.empty();
  }

 private:
  std::mutex mutex_;
  std::condition_variable_any room_;
  std::deque<std::string> lines_;
  size_t bytes_ = 0;
  int64_t acknowledged_ = 0;
  bool finished_ = false;
};

class GuestLink {
 public:
  GuestLink(LineStream& channel, const JobWork& work) : channel_(channel), work_(work) {}

  bool serve(Seconds patience) {
    Deadline give_up(patience);
    while (!spool_.is_collected() && !give_up.passed()) {
      try {
        send_what_is_due();
        for (auto line = channel_.receive(Deadline(kTick)); line;
             line = channel_.receive(Deadline(Seconds(0)))) {
          if (const auto frame = read_frame(*line)) {
            obey(*frame);
            give_up = Deadline(patience);
          }
        }
      } catch (const StreamClosed&) {
        sleep_for(kTick);  // the port outlives the host's connection
      } catch (const TimeoutError&) {
        // Ignored: the host asks again for whatever it missed.
      }
    }
    return spool_.is_collected();
  }

 private:
  void send_what_is_due() {
    while (true) {
      if (heartbeat_.passed()) {
        channel_.send(write_frame({.number = sent_, .has_job = worker_.joinable()}),
                      Deadline(kResultSendLimit));
        heartbeat_ = Deadline(kHeartbeat);
        return;  // acknowledgements need reading too
      }
      const auto line = spool_.next_after(sent_);
      if (!line) {
        return;
      }
      channel_.send(*line, Deadline(kResultSendLimit));
    }
  }

  void obey(const Frame& frame) {
    spool_.acknowledge(frame.number);
    if (frame.type != FrameType::attach) {
      return;
    }
    sent_ = frame.number;
    if (!worker_.joinable()) {
      worker_ =
          std::jthread([this, job = frame.body](const std::stop_token& stop) { run(job, stop); });
    }
  }

  void run(const json::value& job, const std::stop_token& stop) {
    const EventSink sink = [&](const RunEvent& event) {
      spool_.add({.type = FrameType::result,
                  .body = ocp::write_report(event.attempt_id, event.report),
                  .file_base64 = to_base64(event.file_content)},
                 stop);
    };
    Frame last{.type = FrameType::finished};
    try {
      work_(from_json<Job>(job), sink, stop);
    } catch (const std::exception& error) {
      last.body = error.what();
    }
    spool_.add(last, stop);
  }

  LineStream& channel_;
  const JobWork& work_;
  Spool spool_;
  int64_t sent_ = 0;
  Deadline heartbeat_{Seconds(0)};
  std::jthread worker_;
};

}  // namespace

bool serve_one_job(LineStream& channel, const JobWork& work, Seconds patience) {
  return GuestLink(channel, work).serve(patience);
}

}  // namespace requal
