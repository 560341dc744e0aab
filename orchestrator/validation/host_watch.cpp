#include "orchestrator/validation/host_watch.hpp"

#include "harness/run_signals.hpp"

namespace requal {
namespace {

constexpr Seconds kHostHealthPoll{10};
// An agent saves an event within this time.
constexpr Seconds kTimeToSave{7};

}  // namespace

HostWatch::HostWatch(Command shell, const std::stop_source& halt)
    : shell_(std::move(shell)), halt_(halt) {
  look({});
  if (last_seen_) {
    thread_ = std::jthread([this](const std::stop_token& stop) {
      while (sleep_for(kHostHealthPoll, stop)) {
        look(stop);
      }
    });
  }
}

void HostWatch::look(const std::stop_token& stop) {
  HostAgentView view = read_host_agent(shell_, stop);
  why_unseen_ = view.why_none;
  if (!view.ledger) {
    return;
  }
  host_ahead_ms_ = view.ledger->now_ms - unix_now_ms();
  if (forbids_load(*view.ledger)) {
    halt_.request_stop();
  }
  last_seen_ = std::move(view.ledger);
}

std::vector<Report> HostWatch::conclude(const Job& job, int64_t began_ms) {
  thread_ = {};
  if (last_seen_ && sleep_for(kTimeToSave, halt_.get_token())) {
    look({});
  }
  std::vector<Report> reports;
  if (last_seen_) {
    const health::FaultCatalog catalog(job.site_faults);
    reports =
        reports_on({.episodes = episodes_since(*last_seen_, began_ms + host_ahead_ms_, catalog),
                    .blind_spots = last_seen_->blind_spots(),
                    .now_ms = last_seen_->now_ms},
                   job.header, catalog);
  }
  if (!why_unseen_.empty() && !(last_seen_ && halt_.stop_requested())) {
    reports.emplace_back(Caveat{"the host's own log, memory errors and BMC: " + why_unseen_});
  }
  return reports;
}

}  // namespace requal
