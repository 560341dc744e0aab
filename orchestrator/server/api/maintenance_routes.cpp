// Maintenance windows, and the report on a period.
#include "orchestrator/fleet/maintenance/report.hpp"
#include "orchestrator/fleet/maintenance/windows.hpp"
#include "orchestrator/server/api/route.hpp"

namespace requal::api {
namespace {

using maintenance::Replacement;
using maintenance::WindowChange;
using maintenance::WindowVerb;
using maintenance::WindowView;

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

HttpResponse add_window(Call& call) {
  const auto request = call.read_body<maintenance::WindowRequest>();
  return json_response(to_json(maintenance::add_window(call.turn->store, request, unix_now_ms())),
                       request.dry_run ? 200 : 201);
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
                return json_response(to_json(
                    maintenance::change_window(store, window_id(call, store), verb,
                                               call.read_body<WindowChange>(), unix_now_ms())));
              },
          .response = schema_of<WindowView>(),
          .request = json::object{{"type", "object"}, {"properties", properties}}};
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
       .status = 201},
      {.method = "GET",
       .path = "/v1/windows/{id}",
       .summary = "Show a window and its work",
       .roles = may::kView,
       .answer = show_window,
       .response = schema_of<WindowView>()},
      change_route(WindowVerb::close, "End a window early, or leave out its next occasion", {}),
      change_route(WindowVerb::cancel, "End a window, and all its later occasions", {}),
      change_route(WindowVerb::extend, "Put off the end of this or the next occasion", {"by_s"}),
      change_route(WindowVerb::done, "Mark a task as done", {"task", "note"}),
      change_route(WindowVerb::worked, "Say which hosts must pass again", {"hosts"}),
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
