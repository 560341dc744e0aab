// The list of all routes, and their OpenAPI document.
#include "orchestrator/server/api/fleet_routes.hpp"

namespace requal::api {
namespace {

json::object content(const char* type, const json::object& schema) {
  return {{type, json::object{{"schema", schema}}}};
}

json::array parameters_of(const Route& route) {
  json::array parameters;
  const auto add = [&](const std::string& name, const std::string& in) {
    parameters.push_back(json::object{{"name", name},
                                      {"in", in},
                                      {"required", in == "path"},
                                      {"schema", schema_of<std::string>()}});
  };
  for (const std::string& piece : split(route.path, "/")) {
    if (piece.starts_with('{')) {
      add(piece.substr(1, piece.size() - 2), "path");
    }
  }
  for (const std::string& name : route.query) {
    add(name, "query");
  }
  if (route.has_dry_run) {
    add("dry_run", "query");
  }
  if (route.method != "GET" && !route.gives_a_secret && !route.has_no_turn) {
    add("Idempotency-Key", "header");
  }
  return parameters;
}

json::object operation_of(const Route& route) {
  json::object success{{"description", "Done"}};
  if (!route.response.empty()) {
    success["content"] = content("application/json", route.response);
  }
  const json::object failure{
      {"description", "A problem"},
      {"content", content("application/problem+json", {{"$ref", "#/components/schemas/Problem"}})}};
  json::object operation{
      {"summary", route.summary},
      {"parameters", parameters_of(route)},
      {"responses", json::object{{std::to_string(route.status), success}, {"default", failure}}},
      {"x-roles", to_json(route.roles)},
      {"x-site-wide", route.is_of_the_site}};
  if (route.roles.empty()) {
    operation["security"] = json::array();
  }
  if (route.request) {
    operation["requestBody"] =
        json::object{{"content", content("application/json", *route.request)}};
  }
  return operation;
}

}  // namespace

json::value openapi_document(const Routes& routes) {
  json::value document =
      parse_json(R"({"openapi": "3.1.0", "info": {"title": "requal", "version": "1"},
      "security": [{"token": []}], "paths": {},
      "components": {"securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        "schemas": {"Problem": {"type": "object", "properties": {"type": {"type": "string"},
          "title": {"type": "string"}, "status": {"type": "integer"}, "detail": {"type": "string"}}}}}})");
  for (const Route& route : routes) {
    json::value& path = document.at("paths").as_object()[route.path];
    (path.is_null() ? path.emplace_object() : path.as_object())[lower(route.method)] =
        operation_of(route);
  }
  return document;
}

Routes all_routes() {
  Routes routes{{"GET", "/healthz", "Whether the server can read its store", may::kAnyone,
                 [](Call& call) {
                   call.core.read_store([](Transaction& store) { store.last_event_id(); });
                   return HttpResponse{200, {{"content-type", "text/plain"}}, "ok\n"};
                 }},
                {"GET", "/openapi.json", "This document", may::kAnyone,
                 [](Call& /*call*/) { return json_response(openapi_document(all_routes())); }}};
  for (const auto group :
       {metrics_routes,    signal_routes,    cluster_routes,   policy_routes,      repair_routes,
        validation_routes, host_view_routes, inventory_routes, permit_routes,      tenancy_routes,
        fleet_routes,      run_routes,       document_routes,  campaign_routes,    ticket_routes,
        baseline_routes,   capture_routes,   part_routes,      maintenance_routes, log_routes,
        token_routes,      queue_routes,     fabric_routes,    acceptance_routes}) {
    std::ranges::move(group(), std::back_inserter(routes));
  }
  return routes;
}

}  // namespace requal::api
