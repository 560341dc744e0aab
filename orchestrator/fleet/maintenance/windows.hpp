#pragma once
// Maintenance windows. As in fleet/hosts.hpp, each function works inside the caller's transaction,
// and throws InputError before it has changed anything.
#include "orchestrator/store/window_records.hpp"

namespace requal::maintenance {

struct WindowRequest {
  std::string owner;  // by default, who asks
  std::string reason;
  std::string pool;
  std::string rack;
  std::string hosts;
  std::string start;  // by default now; with `cron`, no occasion begins before it
  std::string cron;
  std::string zone;
  double length_s = 0;
  Strings tasks;
  bool revalidates = false;
  bool dry_run = false;
};
BOOST_DESCRIBE_STRUCT(WindowRequest, (),
                      (owner, reason, pool, rack, hosts, start, cron, zone, length_s, tasks,
                       revalidates, dry_run))

// `close` ends the occasion under way, or leaves out the next. `cancel` also ends all later ones.
BOOST_DEFINE_ENUM_CLASS(WindowVerb, close, cancel, extend, done, worked)

struct WindowChange {
  double by_s = 0;    // to extend
  std::string task;   // that is done: its name or its number
  std::string note;   // on that
  std::string hosts;  // that were worked on
  bool dry_run = false;
};
BOOST_DESCRIBE_STRUCT(WindowChange, (), (by_s, task, note, hosts, dry_run))

// A ticket, as work for a window.
struct Replacement {
  int64_t ticket = 0;
  std::string host;
  std::string title;
  Impact impact = Impact::outage;
  TicketState state = TicketState::open;
  int64_t restore_by_ms = 0;
  int64_t window = 0;  // 0 if its host has none to come
  int64_t window_starts_ms = 0;
};
BOOST_DESCRIBE_STRUCT(Replacement, (),
                      (ticket, host, title, impact, state, restore_by_ms, window, window_starts_ms))

struct WindowView {
  Window window;
  int64_t host_count = 0;
  Strings busy_hosts;  // whose runs have yet to end, so that no chassis may be opened
  std::vector<Replacement> replacements;  // up to 1000, with degradations first
  bool has_more_replacements = false;
};
BOOST_DESCRIBE_STRUCT(WindowView, (),
                      (window, host_count, busy_hosts, replacements, has_more_replacements))

// A dry run's has the id 0.
WindowView add_window(Transaction& transaction, const WindowRequest& request, int64_t now_ms);
// Holds change only at the next step.
WindowView change_window(Transaction& transaction, int64_t id, WindowVerb verb,
                         const WindowChange& change, int64_t now_ms);
WindowView view_window(Transaction& transaction, int64_t id);
// The open tickets, by id, each with the next window of its host.
std::vector<Replacement> backlog(Transaction& transaction, int64_t after, int limit);
// "pool training, rack r12"
std::string scope_text(const Window& window);
// "gpu1, gpu2 and more"
std::string nodes_text(const WindowOccasion& occasion);

// For a host on which a window has muted a fatal fault, even a window that is over. It loses its
// pass, and is validated once nothing holds it.
void owe_validation(Transaction& transaction, const std::string& name, const std::string& why);

// Takes one short step in opening or closing a window. Returns false if none was due.
bool step_windows(Transaction& transaction, int64_t now_ms);

}  // namespace requal::maintenance
