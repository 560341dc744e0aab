// Opens and closes windows, a few hosts at a time. All that a step needs is in the store, so any
// process may take the next.
#include "orchestrator/fleet/maintenance/window_steps.hpp"

#include <fmt/format.h>

#include "orchestrator/fleet/hosts.hpp"
#include "orchestrator/remediation/repair.hpp"
#include "orchestrator/store/campaign_records.hpp"
#include "orchestrator/validation/queue/queue.hpp"
#include "platform/calendar.hpp"

namespace requal::maintenance {
namespace {

constexpr int kHostsAStep = 200;
constexpr size_t kOccasionsKept = 12;
constexpr size_t kNodesNamed = 100;
constexpr int64_t kRetryMs = 2000;
// For an aborted run to give its host back.
constexpr int64_t kPatienceMs = 600'000;

std::string hold_owner_of(const Window& window) { return window_hold_owner(window.id); }

std::string hosts_text(int64_t count) {
  return fmt::format("{} host{}", count, count == 1 ? "" : "s");
}

class Stepper {
 public:
  Stepper(Transaction& transaction, Window window, int64_t now_ms)
      : transaction_(transaction),
        book_(transaction),
        window_(std::move(window)),
        now_ms_(now_ms) {}

  void step() {
    const bool is_over = now_ms_ >= window_.ends_ms;
    if (window_.state == WindowState::planned) {
      is_over ? miss() : begin_opening();
    } else if (window_.is_open() && is_over) {
      window_.state = WindowState::closing;
      window_.reached.clear();
    }
    if (window_.state == WindowState::opening) {
      hold_more();
    } else if (window_.state == WindowState::closing) {
      release_more();
    }
    book_.save(window_);
  }

 private:
  WindowOccasion& occasion() { return window_.occasions.back(); }

  void say(const std::string& what, const std::string& text) {
    announce(transaction_, window_, what, text, now_ms_);
  }

  void miss() {
    const std::string planned = format_local_time(window_.starts_ms, window_.zone);
    move_on(window_, now_ms_);
    say("missed", fmt::format("did not open at {}, as no server ran until its end", planned));
  }

  void begin_opening() {
    window_.state = WindowState::opening;
    window_.reached.clear();
    if (window_.occasions.size() >= kOccasionsKept) {
      window_.occasions.erase(window_.occasions.begin());
    }
    window_.occasions.push_back({.opened_ms = now_ms_});
    for (MaintenanceTask& task : window_.tasks) {
      task.is_due = true;
    }
  }

  void hold_more() {
    const Strings hosts = book_.scope_after(window_, window_.reached, kHostsAStep);
    const Hold hold{hold_owner_of(window_), fmt::format("{} ({})", window_.reason, window_.owner),
                    now_ms_};
    for (const std::string& host : hosts) {
      book_.enter(window_.id, host);
      book_.add_news(host);
      transaction_.place_hold(host, hold);
      transaction_.audit(host, "hold placed", fmt::format("{}: {}", hold.owner, hold.reason));
      abort_run_on(host);
      window_.reached = host;
    }
    occasion().hosts += std::ssize(hosts);
    if (std::ssize(hosts) < kHostsAStep) {
      window_.state = WindowState::open;
      window_.due_ms = window_.ends_ms;
      say("opened", fmt::format("holds {} until {}: {}", hosts_text(occasion().hosts),
                                format_local_time(window_.ends_ms, window_.zone), window_.reason));
    }
  }

  // A pulled cable would fail a sound part, and a chassis must not be opened under load.
  void abort_run_on(const std::string& host) {
    const auto lease = transaction_.lease(host);
    if (!lease) {
      return;
    }
    queue_run(transaction_, host, "a maintenance window aborted its run");
    if (transaction_.abort_request(lease->run_id).empty()) {
      transaction_.request_abort(
          lease->run_id,
          fmt::format("{}{} opened on {}", WindowBook::kAbortPrefix, window_.id, host));
      transaction_.audit(host, "abort requested", "run " + lease->run_id, {lease->run_id});
      ++occasion().runs_aborted;
      // The host may be only the peer of one that this window never holds.
      if (const std::string judged = transaction_.run(lease->run_id).journal.hosts.at(0).name;
          judged != host) {
        queue_run(transaction_, judged, "a maintenance window aborted its run");
      }
    }
  }

  void release_more() {
    const std::vector<WindowHost> hosts =
        book_.hosts_after(window_.id, window_.reached, kHostsAStep);
    for (const WindowHost& host : hosts) {
      release(host);
      window_.reached = host.name;
    }
    if (std::ssize(hosts) == kHostsAStep) {
      return;
    }
    window_.reached.clear();
    if (!book_.hosts_after(window_.id, "", 1).empty()) {
      window_.due_ms = now_ms_ + kRetryMs;
      return;
    }
    finish();
  }

  // A ticket that is still open may have had its part changed all the same.
  bool had_a_ticket(const std::string& host) {
    const auto ticket = transaction_.newest_ticket(host);
    if (!ticket || ticket->state == TicketState::open) {
      return ticket.has_value();
    }
    const Resolution resolution = ticket->course.resolution;
    return ticket->closed_ms >= occasion().opened_ms && resolution != Resolution::sound &&
           resolution != Resolution::voided;
  }

  void release(const WindowHost& host) {
    const bool was_worked_on = window_.revalidates || had_a_ticket(host.name);
    // The run's rollback would make it available again, on a pass from before the work.
    const bool must_wait = was_worked_on && host.state == HostState::validating;
    if (must_wait && now_ms_ < window_.ends_ms + kPatienceMs) {
      return;
    }
    book_.leave(window_.id, host.name);
    transaction_.lift_hold(host.name, hold_owner_of(window_));
    transaction_.audit(host.name, "hold lifted", hold_owner_of(window_));
    if (must_wait) {
      hold_host(transaction_, host.name,
                {"after " + hold_owner_of(window_),
                 "its run outlasted the work; vacate it before this hold is lifted", now_ms_});
    }
    const bool loses_pass = was_worked_on && host.state == HostState::available;
    if (was_worked_on) {
      note_if_bare_metal(transaction_, window_, host.name);
      withdraw_pass(transaction_, window_, host.name);
    }
    const bool owes_run =
        was_worked_on || queue::open_request(transaction_, host.name, Origin::window);
    const bool needs_run = loses_pass || (host.state == HostState::unverified && owes_run);
    // No closing would queue a quarantined host's run if its campaign's ticket is voided.
    if (was_worked_on &&
        (needs_run ||
         (host.state == HostState::quarantined &&
          transaction_.newest_ticket(host.name).value_or(Ticket()).course.campaign != 0))) {
      queue_run(transaction_, host.name, fmt::format("it was worked on in window {}", window_.id));
    }
    occasion().hosts_to_validate += needs_run ? 1 : 0;
    book_.add_news(host.name);
  }

  void finish() {
    WindowOccasion& ended = occasion();
    ended.closed_ms = now_ms_;
    for (const MaintenanceTask& task : window_.tasks) {
      if (task.is_due) {
        ended.tasks_left.push_back(task.name);
      }
    }
    move_on(window_, now_ms_);
    say("closed",
        fmt::format("has let go of {}, with {} to validate{}{}", hosts_text(ended.hosts),
                    ended.hosts_to_validate,
                    ended.nodes_to_validate.empty()
                        ? ""
                        : "; bare metal that needs a campaign: " + nodes_text(ended),
                    ended.tasks_left.empty() ? "" : "; not done: " + join(ended.tasks_left, "; ")));
  }

  Transaction& transaction_;
  WindowBook book_;
  Window window_;
  const int64_t now_ms_;
};

}  // namespace

void announce(Transaction& transaction, const Window& window, const std::string& what,
              const std::string& text, int64_t now_ms) {
  transaction.add_event({.at_ms = now_ms,
                         .type = "window." + what,
                         .actor = transaction.actor(),
                         .text = fmt::format("window {} {}", window.id, text),
                         .data = to_json(window)});
}

void plan_occasion(Window& window, int64_t starts_ms) {
  window.state = WindowState::planned;
  window.starts_ms = starts_ms;
  window.due_ms = starts_ms;
  window.ends_ms = starts_ms + window.length_ms;
}

void move_on(Window& window, int64_t now_ms) {
  if (window.is_cancelled || window.cron.empty()) {
    window.state = window.is_cancelled ? WindowState::cancelled : WindowState::ended;
    window.due_ms = 0;
    return;
  }
  plan_occasion(window, Schedule(window.cron, window.zone)
                            .next_after(std::max(window.starts_ms, now_ms - window.length_ms)));
}

void note_if_bare_metal(Transaction& transaction, Window& window, const std::string& name) {
  WindowOccasion& occasion = window.occasions.back();
  const HostState state = transaction.host(name).state;
  if (state == HostState::quarantined || state == HostState::retired ||
      is_one_of(name, occasion.nodes_to_validate) || !WindowBook(transaction).is_bare_metal(name)) {
    return;
  }
  if (occasion.nodes_to_validate.size() < kNodesNamed) {
    occasion.nodes_to_validate.push_back(name);
  } else {
    occasion.has_more_nodes = true;
  }
}

void queue_run(Transaction& transaction, const std::string& name, const std::string& why) {
  queue::enqueue(transaction,
                 {.host = name, .origin = Origin::window, .requester = "requal", .why = why});
}

void withdraw_pass(Transaction& transaction, const Window& window, const std::string& name) {
  transaction.audit(name, "host worked on", fmt::format("in window {}", window.id));
  CampaignBook(transaction).note_work_on(name);
  if (Host host = transaction.host(name); host.state == HostState::available) {
    set_state(transaction, host, HostState::unverified,
              fmt::format("it was worked on in window {}", window.id));
  }
}

void owe_validation(Transaction& transaction, const std::string& name, const std::string& why) {
  std::optional<Host> host = transaction.find_host(name);
  if (!host) {
    return;
  }
  WindowBook book(transaction);
  queue_run(transaction, host->name, why);
  if (std::optional<Window> window = book.next_for(host->name);
      window && book.has(window->id, host->name)) {
    note_if_bare_metal(transaction, *window, host->name);
    book.save(*window);
  }
  if (host->state == HostState::available) {
    set_state(transaction, *host, HostState::unverified, why);
  }
}

bool step_windows(Transaction& transaction, int64_t now_ms) {
  std::optional<Window> due = WindowBook(transaction).first_due(now_ms);
  if (!due) {
    return false;
  }
  Stepper(transaction, std::move(*due), now_ms).step();
  return true;
}

}  // namespace requal::maintenance
