// Maintenance windows, and the report on a period.
#include "orchestrator/fleet/maintenance/report.hpp"
#include "orchestrator/fleet/maintenance/windows.hpp"
#include "orchestrator/server/api/client.hpp"
#include "orchestrator/server/api/route.hpp"

namespace requal::api {
namespace {

using maintenance::Replacement;
using maintenance::WindowChange;
using maintenance::WindowVerb;
using maintenance::WindowView;

struct WindowSync {
  bool more = false;  // call again
};
BOOST_DESCRIBE_STRUCT(WindowSync, (), (more))

int64_t window_id(const Call& call, Transaction& store) {
  const int64_t id = call.number("id");
  if (!WindowBook(store).find(id)) {
    throw Refusal(Refusal::Kind::not_found, fmt::format("there is no window {}", id));
  }
  return id;
}

HttpResponse list_windows(Call& call) {
  const WindowFilter filter{call.argument("host"), call.argument("all") != "true",
                            call.number("after"), call.limit()};
  std::vector<Window> windows;
  call.core.read_store([&](Transaction& store) {
    if (!filter.host.empty()) {
      store.host(filter.host);
    }
    windows = WindowBook(store).list(filter);
  });
  return page("windows", windows, next_after(call, windows, &Window::id));
}

HttpResponse changed_window(const Call& call, const WindowView& view, int status) {
  HttpResponse response = json_response(to_json(view), call.is_dry_run ? 200 : status);
  if (!call.has_server && !call.is_dry_run && view.window.due_ms != 0) {
    response.headers[kNoticeHeader] =
        "With no server, windows open and close only at `requal window sync`, and the validations "
        "after them stay queued.";
  }
  return response;
}

// The body, with a dry run if either it or the query asks for one.
template <class Body>
Body window_body(Call& call) {
  auto body = call.read_body<Body>();
  body.dry_run = call.is_dry_run = body.dry_run || call.is_dry_run;
  return body;
}

HttpResponse add_window(Call& call) {
  const auto request = window_body<maintenance::WindowRequest>(call);
  return changed_window(call, maintenance::add_window(call.turn->store, request, unix_now_ms()),
                        201);
}

HttpResponse sync_windows(Call& call) {
  call.turn->store.act_as("requal");  // as when a server takes the step
  return json_response(
      to_json(WindowSync{maintenance::step_windows(call.turn->store, unix_now_ms())}));
}

HttpResponse show_window(Call& call) {
  WindowView view;
  call.core.read_store(
      [&](Transaction& store) { view = maintenance::view_window(store, window_id(call, store)); });
  return json_response(to_json(view));
}

// `members` are those of a WindowChange that the verb reads.
Route change_route(WindowVerb verb, const std::string& summary, const Strings& members) {
  const json::object all = schema_of<WindowChange>().at("properties").as_object();
  json::object properties{{"dry_run", all.at("dry_run")}};
  for (const std::string& name : members) {
    properties[name] = all.at(name);
  }
  return {.method = "POST",
          .path = "/v1/windows/{id}/" + name_of(verb),
          .summary = summary,
          .roles = may::kOperate,
          .answer =
              [verb](Call& call) {
                Transaction& store = call.turn->store;
                const auto change = window_body<WindowChange>(call);
                return changed_window(call,
                                      maintenance::change_window(store, window_id(call, store),
                                                                 verb, change, unix_now_ms()),
                                      200);
              },
          .response = schema_of<WindowView>(),
          .request = json::object{{"type", "object"}, {"properties", properties}},
          .has_dry_run = true};
}

HttpResponse list_backlog(Call& call) {
  std::vector<Replacement> waiting;
  call.core.read_store([&](Transaction& store) {
    waiting = maintenance::backlog(store, call.number("after"), call.limit());
  });
  return page("replacements", waiting, next_after(call, waiting, &Replacement::ticket));
}

HttpResponse show_report(Call& call) {
  using maintenance::ReportFormat;
  const std::string named = call.argument("format");
  const ReportFormat format = named.empty() ? ReportFormat::json : maintenance::format_named(named);
  const int64_t now_ms = unix_now_ms();
  const maintenance::Period period = maintenance::period_of(
      {call.argument("period"), call.argument("from"), call.argument("to"), call.argument("zone")},
      now_ms);
  maintenance::Report report;
  call.core.read_store([&](Transaction& store) {
    report = maintenance::make_report(store, period, call.argument("pool"), now_ms);
  });
  const std::string type = format == ReportFormat::json ? "application/json"
                           : format == ReportFormat::text
                               ? "text/plain; charset=utf-8"
                               : "text/" + name_of(format) + "; charset=utf-8";
  return {200, {{"content-type", type}}, maintenance::format_report(report, format)};
}

}  // namespace

Routes maintenance_routes() {
  Routes routes{
      {.method = "GET",
       .path = "/v1/windows",
       .summary = "List the maintenance windows that are planned or open, or with all=true all",
       .roles = may::kView,
       .answer = list_windows,
       .response = page_schema<Window>("windows"),
       .query = {"host", "all", "limit", "after"}},
      {.method = "POST",
       .path = "/v1/windows",
       .summary = "Plan a window; 200 for a dry run",
       .roles = may::kOperate,
       .answer = add_window,
       .response = schema_of<WindowView>(),
       .request = schema_of<maintenance::WindowRequest>(),
       .status = 201,
       .has_dry_run = true},
      {.method = "POST",
       .path = "/v1/windows/sync",
       .summary = "Take one step in opening or closing a window that is due; repeat while `more`",
       .roles = may::kOperate,
       .answer = sync_windows,
       .response = schema_of<WindowSync>()},
      {.method = "GET",
       .path = "/v1/windows/{id}",
       .summary = "Show a window and its work",
       .roles = may::kView,
       .answer = show_window,
       .response = schema_of<WindowView>()},
      change_route(WindowVerb::close, "End a window early, or leave out its next occasion", {}),
      change_route(WindowVerb::cancel, "End a window, and all its later occasions", {}),
      change_route(WindowVerb::extend, "Put off the end of a window's present or next occasion",
                   {"by_s"}),
      change_route(WindowVerb::done, "Mark a window's task as done", {"task", "note"}),
      change_route(WindowVerb::worked,
                   "Say which of a window's hosts were worked on, and must pass again", {"hosts"}),
      {.method = "GET",
       .path = "/v1/replacements",
       .summary = "List the open tickets, each with the next window of its host",
       .roles = may::kView,
       .answer = list_backlog,
       .response = page_schema<Replacement>("replacements"),
       .query = {"limit", "after"}},
      {.method = "GET",
       .path = "/v1/report",
       .summary = "Failures, repairs, deadlines and spares of a period, as json, html, csv or text",
       .roles = may::kView,
       .answer = show_report,
       .response = schema_of<maintenance::Report>(),
       .query = {"period", "from", "to", "zone", "pool", "format"}}};
  return of_the_site(std::move(routes));
}

}  // namespace requal::api
