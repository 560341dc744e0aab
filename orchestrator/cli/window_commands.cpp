#include <algorithm>
#include <iostream>

#include <fmt/format.h>

#include "orchestrator/cli/command.hpp"
#include "orchestrator/cli/listing.hpp"
#include "orchestrator/fleet/maintenance/windows.hpp"
#include "platform/calendar.hpp"
#include "results/table.hpp"

namespace requal::cli {
namespace {

using maintenance::Replacement;
using maintenance::WindowVerb;
using maintenance::WindowView;

struct WindowArguments {
  maintenance::WindowRequest request;
  maintenance::WindowChange change;
  int id = 0;
  std::string length;
  std::string host;
  bool shows_all = false;
  bool dry_run = false;
};

std::string time_in(const Window& window, int64_t at_ms) {
  return format_local_time(at_ms, window.zone);
}

std::string length_of(const Window& window) {
  return format_duration(std::chrono::milliseconds(window.ends_ms - window.starts_ms));
}

std::string section(const std::vector<Strings>& rows) {
  return rows.size() > 1 ? "\n" + format_table(rows) : "";
}

std::string work_text(const WindowView& view) {
  const Window& window = view.window;
  std::vector<Strings> tickets{{"TICKET", "HOST", "IMPACT", "STATE", "FAULT"}};
  for (const Replacement& each : view.replacements) {
    tickets.push_back({std::to_string(each.ticket), each.host, name_of(each.impact),
                       name_of(each.state), printable(each.title, 100)});
  }
  std::vector<Strings> tasks{{"TASK", "WHAT", "STATE", "LAST DONE"}};
  for (const MaintenanceTask& task : window.tasks) {
    tasks.push_back({std::to_string(tasks.size()), task.name, task.is_due ? "due" : "done",
                     task.done_ms == 0
                         ? "never"
                         : fmt::format("{} by {}{}{}", time_in(window, task.done_ms), task.done_by,
                                       task.note.empty() ? "" : ": ", task.note)});
  }
  std::vector<Strings> past{{"OPENED", "CLOSED", "HOSTS", "TO VALIDATE", "NOT DONE"}};
  for (const WindowOccasion& each : window.occasions) {
    if (each.closed_ms != 0) {
      past.push_back({time_in(window, each.opened_ms), time_in(window, each.closed_ms),
                      std::to_string(each.hosts), std::to_string(each.hosts_to_validate),
                      join(each.tasks_left, "; ")});
    }
  }
  return section(tickets) +
         (view.has_more_replacements ? "There are more; see `requal window backlog`.\n" : "") +
         section(tasks) + section(past);
}

ExitStatus print_view(const Session& session, const WindowView& view, bool is_dry_run) {
  const Window& window = view.window;
  std::vector<Strings> facts{
      {"Window", fmt::format("{}, {}", window.id == 0 ? "new" : std::to_string(window.id),
                             name_of(window.state))},
      {"Reason", window.reason},
      {"Owner", window.owner},
      {"Hosts", fmt::format("{}: {}", view.host_count, maintenance::scope_text(window))},
      {"From", time_in(window, window.starts_ms)},
      {"Until", fmt::format("{} ({})", time_in(window, window.ends_ms), length_of(window))}};
  if (!window.cron.empty()) {
    facts.push_back({"Recurs", fmt::format("{} in {}", window.cron,
                                           window.zone.empty() ? "UTC" : window.zone)});
  }
  if (window.revalidates) {
    facts.push_back(
        {"After it", "each vacant host must pass again, and bare metal needs a campaign"});
  }
  if (!window.occasions.empty() && !window.occasions.back().nodes_to_validate.empty()) {
    facts.push_back(
        {"Bare metal", "worked on, and validated only by `requal campaign start --cluster`: " +
                           maintenance::nodes_text(window.occasions.back())});
  }
  if (!view.busy_hosts.empty()) {
    facts.push_back({"Wait", "a run has yet to end on " + join(view.busy_hosts)});
  }
  json::object document = as_object(to_json(view));
  document["dry_run"] = is_dry_run;
  return session.print(document, (is_dry_run ? "Dry run: nothing was changed.\n" : "") +
                                     format_table(facts) + work_text(view));
}

// A server would do so within seconds. Whoever has just changed a window should not have to wait
// for that before opening a chassis.
void open_and_close_due_windows(const Session& session) {
  while (as_bool(member(session.api().call("POST", {"windows", "sync"}), "more"))) {
  }
}

ExitStatus post_window_change(const Session& session, const Strings& path, const json::value& body,
                              bool is_dry_run) {
  auto view = from_json<WindowView>(session.api().call("POST", path, body));
  if (!is_dry_run) {
    open_and_close_due_windows(session);
    view = from_json<WindowView>(
        session.api().call("GET", {"windows", std::to_string(view.window.id)}));
  }
  return print_view(session, view, is_dry_run);
}

ExitStatus add_window(const Session& session, const WindowArguments& arguments) {
  maintenance::WindowRequest request = arguments.request;
  request.length_s = seconds_of("--for", arguments.length);
  request.dry_run = arguments.dry_run;
  return post_window_change(session, {"windows"}, to_json(request), request.dry_run);
}

ExitStatus change(const Session& session, const WindowArguments& arguments, WindowVerb verb) {
  maintenance::WindowChange wanted = arguments.change;
  wanted.by_s = verb == WindowVerb::extend ? seconds_of("--by", arguments.length) : 0;
  wanted.dry_run = arguments.dry_run;
  // A route refuses the members of another's change.
  json::object body = as_object(to_json(wanted));
  const json::object usual = as_object(to_json(maintenance::WindowChange()));
  for (const auto& each : usual) {
    if (body.at(each.key()) == each.value()) {
      body.erase(each.key());
    }
  }
  return post_window_change(session, {"windows", std::to_string(arguments.id), name_of(verb)}, body,
                            wanted.dry_run);
}

ExitStatus show_window(const Session& session, const WindowArguments& arguments) {
  return print_view(
      session,
      from_json<WindowView>(session.api().call("GET", {"windows", std::to_string(arguments.id)})),
      false);
}

ExitStatus list_windows(const Session& session, const WindowArguments& arguments) {
  const auto row = [](const json::value& item) {
    const auto window = from_json<Window>(item);
    return Strings{std::to_string(window.id),
                   name_of(window.state),
                   time_in(window, window.starts_ms),
                   length_of(window),
                   window.cron,
                   printable(maintenance::scope_text(window), 40),
                   window.owner,
                   printable(window.reason, 60)};
  };
  bool is_late = false;
  const auto note_lateness = [&](const json::value& item) {
    const auto due_ms = from_json<int64_t>(member(item, "due_ms"));
    is_late = is_late || (due_ms != 0 && due_ms < unix_now_ms() - kMinuteMs);
  };
  print_list(session,
             {.path = {"windows"},
              .name = "windows",
              .query = {{"host", arguments.host}, {"all", arguments.shows_all ? "true" : ""}},
              .heading = {"ID", "STATE", "FROM", "FOR", "RECURS", "HOSTS", "OWNER", "REASON"},
              .row = row,
              .if_empty = "No windows. See `requal window add`.",
              .adjust = note_lateness});
  if (is_late) {
    std::cerr
        << "A window is late to open or close. If no server runs, see `requal window sync`.\n";
  }
  return ExitStatus::done;
}

ExitStatus sync_windows(const Session& session, const WindowArguments& arguments) {
  if (!arguments.dry_run) {
    open_and_close_due_windows(session);
    return list_windows(session, arguments);
  }
  json::array due;
  std::string text;
  for (const Window& window :
       from_json<std::vector<Window>>(session.api().list({"windows"}, "windows"))) {
    if (const int64_t now_ms = unix_now_ms(); window.due_ms <= now_ms) {
      due.push_back(to_json(window));
      text += fmt::format("Window {} would {}.\n", window.id,
                          now_ms < window.ends_ms                ? "open"
                          : window.state == WindowState::planned ? "be marked as missed"
                                                                 : "close");
    }
  }
  return session.print(json::object{{"windows", due}}, due.empty() ? "Nothing is due.\n" : text);
}

ExitStatus show_backlog(const Session& session) {
  std::vector<Replacement> waiting;
  session.api().for_each({"replacements"}, "replacements", [&](const json::value& item) {
    waiting.push_back(from_json<Replacement>(item));
  });
  std::ranges::stable_sort(waiting, std::greater(), &Replacement::impact);
  std::vector<Strings> rows{{"TICKET", "HOST", "IMPACT", "NEXT WINDOW", "FAULT"}};
  for (const Replacement& each : waiting) {
    const bool is_too_late = each.restore_by_ms != 0 && each.window_starts_ms > each.restore_by_ms;
    rows.push_back({std::to_string(each.ticket), each.host, name_of(each.impact),
                    each.window == 0 ? "none"
                                     : fmt::format("{}, at {}{}", each.window,
                                                   format_local_time(each.window_starts_ms, ""),
                                                   is_too_late ? ", past its deadline" : ""),
                    printable(each.title, 100)});
  }
  return session.print(json::object{{"replacements", to_json(waiting)}},
                       waiting.empty() ? "No ticket is open.\n" : format_table(rows));
}

}  // namespace

Commands window_commands() {
  const auto given = std::make_shared<WindowArguments>();
  maintenance::WindowRequest& request = given->request;
  const Option id{"ID", "The window's number", &given->id, true};
  const Option dry_run{"--dry-run", "Say what would happen, and change nothing", &given->dry_run};
  const auto changing = [given](WindowVerb verb) {
    return [given, verb](Session& session) { return change(session, *given, verb); };
  };
  return {
      {"window", "Plan maintenance windows, which hold hosts and mute their alerts"},
      {"window add",
       "Plan a window, once or on a schedule",
       {{"--pool", "For the hosts of this pool", &request.pool},
        {"--rack", "For the hosts of this rack", &request.rack},
        {"--hosts", "For these hosts, such as gpu[001-128]", &request.hosts},
        {"--reason", "Why", &request.reason, true},
        {"--for", "How long it lasts, such as 4h", &given->length, true},
        {"--at", "When it starts, such as '2026-01-31 22:00'; by default now", &request.start},
        {"--cron", "When it recurs, such as '0 22 * * tue'", &request.cron},
        {"--zone", "The time zone of those, such as Europe/Berlin; by default UTC", &request.zone},
        {"--task", "Work that is due each time; may be repeated", &request.tasks},
        {"--revalidate", "Each vacant host must pass again after it", &request.revalidates},
        {"--owner", "Whose window it is; by default yours", &request.owner},
        dry_run},
       given_to(given, add_window)},
      {"window list",
       "List the windows that are planned or open",
       {{"--host", "Only those for this host", &given->host},
        {"--all", "Also those that are over", &given->shows_all}},
       given_to(given, list_windows)},
      {"window show",
       "Show a window, its replacements and its tasks",
       {id},
       given_to(given, show_window)},
      {"window backlog",
       "List the open tickets, each with the next window of its host",
       {},
       show_backlog},
      {"window done",
       "Mark a task as done",
       {id,
        {"TASK", "Its name or its number", &given->change.task, true},
        {"--note", "What was found", &given->change.note},
        dry_run},
       changing(WindowVerb::done)},
      {"window worked",
       "Say which hosts were worked on, so that the vacant ones must pass again",
       {id, {"HOSTS", "Such as gpu[001-004]", &given->change.hosts, true}, dry_run},
       changing(WindowVerb::worked)},
      {"window extend",
       "Put off the end of this or the next occasion",
       {id, {"--by", "Such as 30min", &given->length, true}, dry_run},
       changing(WindowVerb::extend)},
      {"window close",
       "End a window early, or leave out its next occasion",
       {id, dry_run},
       changing(WindowVerb::close)},
      {"window cancel",
       "End a window, and all its later occasions",
       {id, dry_run},
       changing(WindowVerb::cancel)},
      {"window sync",
       "Open and close the windows that are due, as a server does by itself",
       {dry_run},
       given_to(given, sync_windows)}};
}

}  // namespace requal::cli
