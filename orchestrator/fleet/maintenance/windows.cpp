// What people do to windows.
#include <algorithm>
#include <climits>
#include <cmath>

#include <fmt/format.h>

#include "orchestrator/fleet/host_list.hpp"
#include "orchestrator/fleet/hosts.hpp"
#include "orchestrator/fleet/maintenance/window_steps.hpp"
#include "orchestrator/validation/recovery.hpp"
#include "platform/calendar.hpp"
#include "platform/error.hpp"

namespace requal::maintenance {
namespace {

constexpr int64_t kLongestMs = 30 * kDayMs;
constexpr int64_t kMostLive = 1000;
constexpr size_t kMostListed = 10'000;
constexpr size_t kMostWorkedOn = 1000;
constexpr size_t kMostListBytes = 32 * kKiB;
constexpr size_t kMostTasks = 50;
constexpr int kMostShown = 1000;
constexpr int64_t kNeverMs = INT64_MAX;

std::string line_of(const std::string& what, const std::string& text) {
  std::string line(trim(text));
  expect_plain_line(what, line);
  return line;
}

int64_t length_ms_of(const std::string& what, double time_s) {
  if (!(time_s >= 1) || time_s * 1000 > kLongestMs) {
    throw InputError(what + " must be from 1 s to 30 d");
  }
  return std::llround(time_s * 1000);
}

Strings names_in(const std::string& list, size_t most) {
  if (list.size() > kMostListBytes) {
    throw InputError("the list of hosts is over 32 KiB; write ranges, as in gpu[001-128]");
  }
  Strings names = expand_host_list(list);
  if (names.empty() || names.size() > most) {
    throw InputError(
        fmt::format("the list must name from 1 to {} hosts, and names {}", most, names.size()));
  }
  return names;
}

// Or its hosts would never be let go.
void expect_gaps(const Schedule& schedule, const Window& window) {
  constexpr int kOccasionsChecked = 100;
  int64_t at_ms = window.starts_ms;
  for (int count = 0; count < kOccasionsChecked; ++count) {
    const int64_t next_ms = schedule.next_after(at_ms);
    if (next_ms - at_ms <= window.length_ms) {
      throw InputError(fmt::format("the occasion at {} would last until the next, at {}",
                                   format_local_time(at_ms, window.zone),
                                   format_local_time(next_ms, window.zone)));
    }
    at_ms = next_ms;
  }
}

void plan_first_occasion(Window& window, const std::string& start, int64_t now_ms) {
  static_cast<void>(format_local_time(now_ms, window.zone));
  const int64_t from_ms = start.empty() ? now_ms : parse_local_time(start, window.zone);
  if (!window.cron.empty()) {
    const Schedule schedule(window.cron, window.zone);
    plan_occasion(window, schedule.next_after(std::max(from_ms, now_ms) - 1));
    expect_gaps(schedule, window);
    return;
  }
  plan_occasion(window, from_ms);
  if (window.ends_ms <= now_ms) {
    throw InputError(fmt::format("the window would have ended at {}, which is past",
                                 format_local_time(window.ends_ms, window.zone)));
  }
}

Window window_for(const WindowRequest& request, const std::string& actor, int64_t now_ms) {
  Window window{.owner = line_of("owner", request.owner.empty() ? actor : request.owner),
                .reason = line_of("reason", request.reason),
                .pool = request.pool.empty() ? "" : lower(line_of("pool", request.pool)),
                .rack = request.rack.empty() ? "" : line_of("rack", request.rack),
                .hosts = request.hosts,
                .cron = request.cron.empty() ? "" : line_of("schedule", request.cron),
                .zone = request.zone,
                .length_ms = length_ms_of("the length", request.length_s),
                .revalidates = request.revalidates};
  if (window.pool.empty() && window.rack.empty() && window.hosts.empty()) {
    throw InputError("a window needs a pool, a rack or a list of hosts");
  }
  if (request.tasks.size() > kMostTasks) {
    throw InputError(fmt::format("a window has at most {} tasks", kMostTasks));
  }
  for (const std::string& task : request.tasks) {
    if (const std::string name = line_of("task", task);
        std::ranges::count(window.tasks, name, &MaintenanceTask::name) == 0) {
      window.tasks.push_back({name});
    }
  }
  plan_first_occasion(window, request.start, now_ms);
  return window;
}

// By the names that the store has.
Strings listed_hosts(Transaction& transaction, const Window& window) {
  Strings listed = window.hosts.empty() ? Strings{} : names_in(window.hosts, kMostListed);
  for (std::string& name : listed) {
    const auto stored = WindowBook(transaction).name_within(window, name);
    if (!stored) {
      const Host host = transaction.host(name);
      throw InputError(fmt::format("{} is not in {}", host.name,
                                   scope_text({.pool = window.pool, .rack = window.rack})));
    }
    name = *stored;
  }
  return listed;
}

Window known_window(Transaction& transaction, int64_t id) {
  if (auto window = WindowBook(transaction).find(id)) {
    return std::move(*window);
  }
  throw InputError(fmt::format("there is no window {}; see `requal window list --all`", id));
}

Replacement replacement_for(const Ticket& ticket, const Window& window) {
  return {ticket.id,    ticket.host,
          ticket.title, ticket.course.impact,
          ticket.state, ticket.course.restore_by_ms,
          window.id,    window.starts_ms};
}

void trim_replacements(WindowView& view) {
  view.has_more_replacements = std::ssize(view.replacements) > kMostShown;
  view.replacements.resize(std::min<size_t>(view.replacements.size(), kMostShown));
  std::ranges::stable_sort(view.replacements, std::greater(), &Replacement::impact);
}

WindowView view_of(Transaction& transaction, const Window& window) {
  WindowBook book(transaction);
  WindowView view{.window = window};
  const bool is_under_way = window.is_open() || window.state == WindowState::closing;
  if (window.due_ms == 0 || window.state == WindowState::open) {
    view.host_count = window.occasions.empty() ? 0 : window.occasions.back().hosts;
  } else {
    view.host_count = window.hosts.empty() ? book.count_within(window)
                                           : std::ssize(book.scope_after(window, "", kMostListed));
  }
  if (window.due_ms == 0) {
    return view;
  }
  view.busy_hosts = book.hosts_with_a_run(window.id, INT_MAX);
  for (const int64_t id :
       book.tickets_within(window, is_under_way ? window.occasions.back().opened_ms : kNeverMs, 0,
                           kMostShown + 1)) {
    view.replacements.push_back(replacement_for(transaction.ticket(id), window));
  }
  trim_replacements(view);
  return view;
}

// A list is not in the store until its window is.
WindowView preview_of(Transaction& transaction, const Window& window, const Strings& listed) {
  if (listed.empty()) {
    return view_of(transaction, window);
  }
  WindowView view{.window = window, .host_count = std::ssize(listed)};
  for (const std::string& host : listed) {
    if (const auto ticket = transaction.newest_ticket(host);
        ticket && ticket->state == TicketState::open &&
        std::ssize(view.replacements) <= kMostShown) {
      view.replacements.push_back(replacement_for(*ticket, window));
    }
  }
  trim_replacements(view);
  return view;
}

void expect(const Window& window, bool holds, const std::string& wanted) {
  if (!holds) {
    throw InputError(
        fmt::format("window {} is {}, and must be {}", window.id, name_of(window.state), wanted));
  }
}

struct Announcement {
  std::string what;
  std::string text;
};

void end_early(Window& window, int64_t now_ms) {
  if (window.state == WindowState::planned) {
    move_on(window, now_ms);
  } else if (window.is_open()) {
    window.state = WindowState::closing;
    window.reached.clear();
    window.ends_ms = std::min(window.ends_ms, now_ms);
    window.due_ms = now_ms;
  }
}

Announcement close(Window& window, int64_t now_ms) {
  expect(window, window.is_open() || window.state == WindowState::planned, "open or planned");
  const std::string text =
      window.is_open() ? "is closed early"
                       : "does not open at " + format_local_time(window.starts_ms, window.zone);
  end_early(window, now_ms);
  return {"changed", text};
}

Announcement cancel(Window& window, int64_t now_ms) {
  expect(window, window.due_ms != 0, "open or planned");
  window.is_cancelled = true;
  end_early(window, now_ms);
  return {"cancelled", "is cancelled"};
}

Announcement extend(Window& window, double by_s) {
  expect(window, window.is_open() || window.state == WindowState::planned, "open or planned");
  window.ends_ms += length_ms_of("the extension", by_s);
  if (window.ends_ms - window.starts_ms > kLongestMs) {
    throw InputError("a window lasts at most 30 d");
  }
  window.due_ms = window.state == WindowState::open ? window.ends_ms : window.due_ms;
  return {"changed", "now lasts until " + format_local_time(window.ends_ms, window.zone)};
}

MaintenanceTask& task_named(Window& window, const std::string& name) {
  Strings names;
  for (MaintenanceTask& task : window.tasks) {
    if (lower(task.name) == lower(trim(name))) {
      return task;
    }
    names.push_back(task.name);
  }
  for (size_t at = 0; at < names.size(); ++at) {
    if (name == std::to_string(at + 1)) {
      return window.tasks[at];
    }
  }
  throw InputError(names.empty() ? fmt::format("window {} has no tasks", window.id)
                                 : unknown_word("task", name, names));
}

// Between two occasions, it is the last one's.
Announcement mark_done(Window& window, const WindowChange& change, const std::string& actor,
                       int64_t now_ms) {
  MaintenanceTask& task = task_named(window, change.task);
  if (window.occasions.empty()) {
    throw InputError(fmt::format("window {} has never been open", window.id));
  }
  task = {task.name, false, now_ms, actor, change.note.empty() ? "" : line_of("note", change.note)};
  std::erase(window.occasions.back().tasks_left, task.name);
  return {"task-done", fmt::format("has a task done: {}{}{}", task.name,
                                   task.note.empty() ? "" : "; ", task.note)};
}

// At once, so that no campaign which is voided meanwhile gives them their pass back.
Announcement mark_worked_on(Transaction& transaction, Window& window, const WindowChange& change) {
  expect(window, window.is_open(), "open; `requal host vacate` makes any host unverified");
  WindowBook book(transaction);
  Strings names = names_in(change.hosts, kMostWorkedOn);
  for (std::string& name : names) {
    const Host host = transaction.host(name);
    if (!book.has(window.id, host.name)) {
      throw InputError(fmt::format("window {} does not hold {}", window.id, host.name));
    }
    expect_no_run(transaction, host);
    name = host.name;
    note_if_bare_metal(transaction, window, name);
  }
  for (const std::string& name : change.dry_run ? Strings{} : names) {
    withdraw_pass(transaction, window, name);
    queue_run(transaction, name, fmt::format("it was worked on in window {}", window.id));
  }
  return {"changed", "had work done on " + printable(change.hosts)};
}

}  // namespace

WindowView add_window(Transaction& transaction, const WindowRequest& request, int64_t now_ms) {
  WindowBook book(transaction);
  Window window = window_for(request, transaction.actor(), now_ms);
  const Strings listed = listed_hosts(transaction, window);
  if (listed.empty() && book.scope_after(window, "", 1).empty()) {
    throw InputError(fmt::format("there is no host in {}", scope_text(window)));
  }
  if (book.live_count() >= kMostLive) {
    throw InputError(fmt::format("at most {} windows are planned or open at once", kMostLive));
  }
  if (request.dry_run) {
    return preview_of(transaction, window, listed);
  }
  window.id = book.add(window, listed);
  announce(transaction, window, "added",
           fmt::format("is planned for {} from {}: {}", scope_text(window),
                       format_local_time(window.starts_ms, window.zone), window.reason),
           now_ms);
  return view_of(transaction, window);
}

WindowView change_window(Transaction& transaction, int64_t id, WindowVerb verb,
                         const WindowChange& change, int64_t now_ms) {
  Window window = known_window(transaction, id);
  const Announcement said = [&] {
    switch (verb) {
      case WindowVerb::close:
        return close(window, now_ms);
      case WindowVerb::cancel:
        return cancel(window, now_ms);
      case WindowVerb::extend:
        return extend(window, change.by_s);
      case WindowVerb::done:
        return mark_done(window, change, transaction.actor(), now_ms);
      default:
        return mark_worked_on(transaction, window, change);
    }
  }();
  if (!change.dry_run) {
    WindowBook book(transaction);
    book.save(window);
    if (verb == WindowVerb::extend) {
      book.add_news_of_all(id);
    }
    announce(transaction, window, said.what, said.text, now_ms);
  }
  return view_of(transaction, window);
}

WindowView view_window(Transaction& transaction, int64_t id) {
  return view_of(transaction, known_window(transaction, id));
}

std::vector<Replacement> backlog(Transaction& transaction, int64_t after, int limit) {
  WindowBook book(transaction);
  std::vector<Replacement> waiting;
  for (const int64_t id : book.tickets_within({}, kNeverMs, after, limit)) {
    const Ticket ticket = transaction.ticket(id);
    waiting.push_back(replacement_for(ticket, book.next_for(ticket.host).value_or(Window())));
  }
  return waiting;
}

std::string scope_text(const Window& window) {
  Strings parts;
  for (const auto& [what, name] :
       {std::pair{"pool ", window.pool}, {"rack ", window.rack}, {"", window.hosts}}) {
    if (!name.empty()) {
      parts.push_back(what + printable(name, 200));
    }
  }
  return join(parts);
}

std::string nodes_text(const WindowOccasion& occasion) {
  return join(occasion.nodes_to_validate) + (occasion.has_more_nodes ? " and more" : "");
}

}  // namespace requal::maintenance
