#include <deque>

#include <fmt/format.h>

#include "orchestrator/fleet/tickets/handling.hpp"
#include "orchestrator/fleet/tickets/settings.hpp"
#include "orchestrator/fleet/tickets/tracker_sync.hpp"
#include "orchestrator/server/duties.hpp"
#include "orchestrator/validation/ticketing.hpp"

namespace requal::server {
namespace {

constexpr Seconds kTick{0.25};
constexpr Seconds kBetweenSweeps{2};
constexpr int kTicketsATurn = 50;
constexpr size_t kHostsASweep = 200;

// Returns whether more may be due.
bool tend_due(const DutyContext& duty, const tickets::Settings& settings) {
  std::vector<int64_t> due;
  duty.core.read_store([&](Transaction& store) {
    due = TicketBook(store).due_tickets(unix_now_ms(), kTicketsATurn);
  });
  if (!due.empty()) {
    duty.write([&](Turn& turn) {
      turn.store.act_as("requal");
      Strings trackers;
      for (const auto& [name, tracker] : settings.trackers) {
        trackers.push_back(name);
      }
      for (const int64_t id : due) {
        tickets::tend(turn.store, id, unix_now_ms(), trackers);
      }
    });
  }
  return std::ssize(due) == kTicketsATurn;
}

// Goes round the hosts that have alerts. A host's record has only what its own side has seen, and
// nothing that a tenant's guest has said.
class AlertSweep {
 public:
  AlertSweep(const DutyContext& duty, const tickets::Settings& settings)
      : duty_(duty), settings_(settings) {}

  void go_on() {
    const int64_t now_ms = unix_now_ms();
    while (!opened_ms_.empty() && opened_ms_.front() <= now_ms - kHourMs) {
      opened_ms_.pop_front();
    }
    for (const auto& each : next_hosts(now_ms)) {
      if (std::ssize(opened_ms_) >= settings_.alert_tickets_an_hour) {
        return;
      }
      const auto ticket_in = [&](Transaction& store) {
        return tickets::ticket_for_alerts(store, each.first, each.second, now_ms);
      };
      std::optional<Ticket> ticket;
      duty_.core.read_store([&](Transaction& store) { ticket = ticket_in(store); });
      if (!ticket) {
        continue;
      }
      opened_ms_.insert(opened_ms_.end(), ticket->id == 0 ? 1 : 0, now_ms);
      duty_.write([&](Turn& turn) {
        if (const std::optional<Ticket> fresh = ticket_in(turn.store)) {
          turn.store.act_as("requal");
          file_ticket(turn.store, *fresh);
        }
      });
    }
  }

 private:
  std::map<std::string, std::vector<health::Alert>> next_hosts(int64_t now_ms) {
    std::map<std::string, std::vector<health::Alert>> found;
    duty_.core.read_engine([&](const remediation::Engine& engine) {
      const std::set<std::string>& names = engine.alerting_hosts();
      auto name = names.upper_bound(last_host_);
      for (size_t seen = 0; name != names.end() && seen < kHostsASweep; ++name, ++seen) {
        const remediation::HostRecord& host = engine.state().hosts.at(*name);
        for (const health::Alert& alert : host.chart.alerts) {
          // One that a maintenance window may have caused must last anew after it.
          const int64_t since_ms = std::max(alert.since_ms, host.muted_until_ms);
          if (tickets::is_degradation(alert) && since_ms + settings_.alert_lasts_ms <= now_ms) {
            found[*name].push_back(alert);
          }
        }
      }
      last_host_ = name == names.end() ? "" : *std::prev(name);
    });
    return found;
  }

  const DutyContext& duty_;
  const tickets::Settings& settings_;
  std::string last_host_;
  std::deque<int64_t> opened_ms_;  // in the last hour
};

void deliver(const DutyContext& duty, const std::string& name, tickets::Tracker& tracker,
             const std::stop_token& stop) {
  using Work = tickets::SyncContext::Work;
  tickets::TrackerSync sync(
      {duty.core.site(), [&](const Work& work) { duty.core.read_store(work); },
       [&](const Work& work) { duty.write([&](Turn& turn) { work(turn.store); }); }},
      name, tracker, stop);
  for (Seconds rest{}; sleep_for(rest, stop) && !stop.stop_requested();) {
    try {
      rest = sync.step() ? Seconds(0) : kTick;
    } catch (const LeaseLost&) {
      return;
    } catch (const std::exception& error) {
      log_line(fmt::format("tickets for {}: {}", name, error.what()));
      rest = kAfterAnError;
    }
  }
}

}  // namespace

void tend_tickets(const DutyContext& duty) {
  const tickets::Settings settings =
      duty.settings.tickets ? *duty.settings.tickets : tickets::Settings();
  // The configuration may have gained a tracker, or been mended.
  duty.write([](Turn& turn) { TicketBook(turn.store).wake_all(); });
  // A thread each, so that a tracker that hangs holds up no other, and no deadline.
  std::vector<std::jthread> syncs;
  syncs.reserve(settings.trackers.size());
  for (const auto& each : settings.trackers) {
    syncs.emplace_back([&duty, &each](const std::stop_token& stop) {
      deliver(duty, each.first, *each.second, stop);
    });
  }
  AlertSweep sweep(duty, settings);
  for (Deadline next_sweep(Seconds(0)); !duty.stop.stop_requested();) {
    if (next_sweep.passed()) {
      sweep.go_on();
      next_sweep = Deadline(kBetweenSweeps);
    }
    if (!tend_due(duty, settings)) {
      sleep_for(kTick, duty.stop);
    }
  }
}

}  // namespace requal::server
