// Parts and spares belong to the site, and to no cluster.
#include "orchestrator/fleet/parts/drift.hpp"
#include "orchestrator/fleet/parts/handling.hpp"
#include "orchestrator/fleet/parts/sheets.hpp"
#include "orchestrator/server/api/route.hpp"
#include "orchestrator/validation/parts/part_history.hpp"

namespace requal::api {
namespace {

PartRecord part_for(const Call& call, Transaction& store) {
  if (auto part = PartBook(store).find(expect_line("name", call.argument("name")))) {
    return std::move(*part);
  }
  throw Refusal(Refusal::Kind::not_found,
                fmt::format("no part has the serial '{}'", call.argument("name")));
}

PartFilter part_filter_of(const Call& call, Transaction& store, const std::string& state) {
  return part_filter(store, call.argument("host"), call.argument("kind"), state,
                     call.argument("faulty") == "true");
}

HttpResponse list_parts(Call& call, const char* name, const std::string& state) {
  std::vector<PartRecord> parts;
  call.core.read_store([&](Transaction& store) {
    PartFilter filter = part_filter_of(call, store, state);
    filter.after = expect_line("after", call.argument("after"));
    filter.limit = call.limit();
    parts = PartBook(store).list(filter);
  });
  return page(name, parts, next_after(call, parts, &PartRecord::serial));
}

Route reading(const std::string& path, const std::string& summary, json::object response,
              const std::function<HttpResponse(Call&, Transaction&)>& look, Strings query = {}) {
  const auto answer = [look](Call& call) {
    HttpResponse reply;
    call.core.read_store([&](Transaction& store) { reply = look(call, store); });
    return reply;
  };
  return {"GET", path, summary, may::kView, answer, std::move(response), {}, std::move(query)};
}

template <class Result, class Body>
Route posting(const std::string& path, const char* summary,
              Result (*change)(Transaction&, const Body&)) {
  const auto answer = [change](Call& call) {
    return json_response(to_json(change(call.turn->store, call.read_body<Body>())));
  };
  return {.method = "POST",
          .path = path,
          .summary = summary,
          .roles = may::kOperate,
          .answer = answer,
          .response = schema_of<Result>(),
          .request = schema_of<Body>(),
          .has_dry_run = true};
}

template <class Body>
Route acting(const std::string& path, const char* summary,
             PartRecord (*change)(Transaction&, const std::string&, const Body&),
             const Strings& roles = may::kOperate) {
  const auto answer = [change](Call& call) {
    Transaction& store = call.turn->store;
    return json_response(
        to_json(change(store, part_for(call, store).serial, call.read_body<Body>())));
  };
  return {.method = "POST",
          .path = path,
          .summary = summary,
          .roles = roles,
          .answer = answer,
          .response = schema_of<PartRecord>(),
          .request = schema_of<Body>(),
          .has_dry_run = true};
}

Route sheet_import(const std::string& name, Sheet sheet) {
  const auto answer = [sheet](Call& call) {
    return json_response(
        to_json(import_sheet(call.turn->store, sheet, call.read_body<SheetText>())));
  };
  return {.method = "POST",
          .path = "/v1/sheets/" + name,
          .summary = fmt::format("Add or update {} from CSV text: all rows or none", name),
          .roles = may::kOperate,
          .answer = answer,
          .response = schema_of<SheetSummary>(),
          .request = schema_of<SheetText>(),
          .most_body_bytes = 3 * SheetText::kMostBytes,  // with room for UTF-8 and escapes
          .has_dry_run = true};
}

Route sheet_export(const std::string& name, Sheet sheet, Strings query) {
  const auto look = [sheet](Call& call, Transaction& store) {
    return HttpResponse{
        200,
        {{"content-type", "text/csv; charset=utf-8"}},
        export_sheet(store, sheet, part_filter_of(call, store, call.argument("state")))};
  };
  return reading("/v1/sheets/" + name, fmt::format("Export the {} as CSV", name), {}, look,
                 std::move(query));
}

HttpResponse show_drift(Call& call, Transaction& store) {
  const StateReader read_state = [&](const auto& look) {
    call.core.read_engine([&](const remediation::Engine& engine) { look(engine.state()); });
  };
  return json_response(to_json(
      find_drift(store, {expect_line("pool", call.argument("pool")), call.cluster()}, read_state)));
}

}  // namespace

Routes part_routes() {
  const std::string part = "/v1/parts/{name}";
  const std::string spare = "/v1/spares/{name}";
  Routes routes{
      {"GET",
       "/v1/parts",
       "List the parts, by serial",
       may::kView,
       [](Call& call) { return list_parts(call, "parts", call.argument("state")); },
       page_schema<PartRecord>("parts"),
       {},
       {"host", "kind", "state", "faulty", "limit", "after"}},
      posting("/v1/parts", "Add a part to the inventory, or change its details", set_part),
      reading(part, "Show the part that has this serial", schema_of<PartRecord>(),
              [](Call& call, Transaction& store) {
                return json_response(to_json(part_for(call, store)));
              }),
      reading(part + "/history", "Show a part's history, oldest first, in one page",
              page_schema<PartEvent>("history"),
              [](Call& call, Transaction& store) {
                return page("history", PartBook(store).history(part_for(call, store).serial), "");
              }),
      acting(part + "/condemn", "Mark a part as faulty", condemn_part),
      acting(part + "/clear", "Trust a faulty part again", clear_part, may::kApprove),
      acting(part + "/remove", "Take a part out of its host, or of the spares", remove_part),
      {"GET",
       "/v1/spares",
       "List the spares, by serial",
       may::kView,
       [](Call& call) { return list_parts(call, "spares", name_of(PartState::spare)); },
       page_schema<PartRecord>("spares"),
       {},
       {"kind", "limit", "after"}},
      posting("/v1/spares", "Put a part among the spares", add_spare),
      acting(spare + "/test", "Record a spare's bench test", test_spare),
      acting(spare + "/use", "Say that a spare has gone into a host", use_spare),
      sheet_import("parts", Sheet::inventory),
      sheet_export("parts", Sheet::inventory, {"host", "kind", "state", "faulty"}),
      sheet_import("spares", Sheet::spares),
      sheet_export("spares", Sheet::spares, {"kind"}),
      reading("/v1/stock", "Count the spares by kind and model, in one page",
              page_schema<StockLevel>("stock"),
              [](Call&, Transaction& store) { return page("stock", stock_levels(store), ""); }),
      posting("/v1/stock/minimums", "Set how many spares must be ready; 0 removes the minimum",
              set_minimum),
      reading("/v1/drift", "Show the versions that differ in a cluster, a pool, or each pool",
              schema_of<DriftReport>(), show_drift, {"cluster", "pool"})};
  return of_the_site(std::move(routes));
}

}  // namespace requal::api
