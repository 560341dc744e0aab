#pragma once
// Routes are data: one list gives the dispatch, the checks of access and the OpenAPI document.
#include <fmt/format.h>

#include "orchestrator/server/api/bodies.hpp"
#include "orchestrator/server/api/schema.hpp"
#include "orchestrator/server/core.hpp"
#include "orchestrator/server/settings.hpp"
#include "platform/json_append.hpp"

namespace requal::api {

using remediation::Refusal;
using server::Turn;

// The roles that may call a route.
namespace may {
inline const Strings kAnyone{};
inline const Strings kView{"viewer", "operator", "approver", "admin"};
inline const Strings kOperate{"operator", "approver", "admin"};
inline const Strings kApprove{"approver", "admin"};
inline const Strings kAdminister{"admin"};
inline const Strings kRequest{"detector", "operator", "approver", "admin"};
inline const Strings kDetect{"detector"};
inline const Strings kReport{"agent"};
}  // namespace may

struct Call {
  server::Core& core;
  const server::Settings& settings;
  const HttpRequest& request;
  Token token;                                   // with no name, on a route that needs none
  std::map<std::string, std::string> arguments;  // from its path and its query
  json::value body;
  Turn* turn = nullptr;  // of a route that writes
  std::function<bool()> is_still_let_in;
  // The caller is the state folder's owner, on this machine, and so may name files and programs.
  // No token may.
  bool is_owner = false;
  bool has_server = true;   // false within a command's own process
  bool is_dry_run = false;  // what it writes is taken back, and the engine is told nothing
  std::stop_token stop;
  bool has_left_work = false;

  // Says that a server has yet to do some of this. If none runs, the command tells its user.
  void leave_work_for_a_server() { has_left_work = true; }
  // With the caller as its actor.
  [[nodiscard]] Site site() const;
  [[nodiscard]] std::string argument(const std::string& name) const;
  // These throw Refusal.
  [[nodiscard]] int64_t number(const std::string& name, int64_t usual = 0) const;
  // The one that was named, or else the token's; empty for all.
  [[nodiscard]] std::string cluster() const;
  [[nodiscard]] int limit() const;
  [[nodiscard]] Filter filter() const;

  // Throws Refusal.
  template <class T>
  [[nodiscard]] T read_body() const {
    try {
      return from_json<T>(body);
    } catch (const JsonError& error) {
      throw Refusal(Refusal::Kind::invalid, std::string("the body: ") + error.what());
    }
  }
};

struct Route {
  std::string method;
  std::string path;  // "/v1/repairs/{id}"
  std::string summary;
  Strings roles;
  std::function<HttpResponse(Call&)> answer;
  json::object response;
  // If it lists properties, any other is refused.
  std::optional<json::object> request;
  Strings query;
  int status = 200;
  size_t most_body_bytes = 64 * kKiB;
  bool is_of_the_site = false;  // no token that is limited to a cluster may call it
  bool gives_a_secret = false;  // so its answer is never kept
  // Though it is no GET, and so it holds up no writer. It only reads, or it waits on a host and
  // makes its own transactions.
  bool has_no_turn = false;
  bool has_dry_run = false;  // takes ?dry_run=true
  // Slow work on files, which must hold up no writer.
  std::function<void(Call&)> before_its_turn;
};

using Routes = std::vector<Route>;

// Sets `is_of_the_site` on each.
Routes of_the_site(Routes routes);

Routes cluster_routes();
Routes policy_routes();
Routes signal_routes();
Routes repair_routes();
Routes queue_routes();
Routes run_routes();
Routes validation_routes();
Routes document_routes();
Routes campaign_routes();
Routes fabric_routes();
Routes acceptance_routes();
Routes ticket_routes();
Routes baseline_routes();
Routes capture_routes();
Routes part_routes();
Routes maintenance_routes();
Routes log_routes();
Routes token_routes();
Routes metrics_routes();
// With those of the document itself and of /healthz.
Routes all_routes();
json::value openapi_document(const Routes& routes);

// Those that the token may see.
std::vector<ClusterInfo> clusters_for(const Call& call);

HttpResponse json_response(const json::value& body, int status = 200);
// RFC 9457
HttpResponse problem(int status, const std::string& detail);

HttpResponse page_of_text(const char* name, const std::string& list, const std::string& next);
// `next` is what to give as `after` for more; empty at the end.
template <class Item>
HttpResponse page(const char* name, const std::vector<Item>& items, const std::string& next) {
  std::string list;
  append_json(list, items);  // a tenth of the cost of a tree, which a command would parse again
  return page_of_text(name, list, next);
}
template <class Item>
json::object page_schema(const char* name) {
  return {{"type", "object"},
          {"properties", json::object{{name, schema_of<std::vector<Item>>()},
                                      {"next", schema_of<std::string>()}}}};
}
// Of a page that was cut off at the call's limit.
template <class Item, class Key>
std::string next_after(const Call& call, const std::vector<Item>& items, Key key) {
  return std::ssize(items) < call.limit() ? "" : fmt::to_string(std::invoke(key, items.back()));
}

// Throws Refusal, unless it is one printable line of at most `most_bytes`.
std::string expect_line(const std::string& what, const std::string& text, size_t most_bytes = 253);
// One that the engine does not know yet must also be a sound name. For a call with a turn.
std::string expect_node_name(const Call& call, const std::string& name);

}  // namespace requal::api
