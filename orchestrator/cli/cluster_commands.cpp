// Clusters, their breakers, their nodes and alerts.
#include <fmt/format.h>

#include "orchestrator/cli/clusters.hpp"
#include "orchestrator/cli/command.hpp"
#include "orchestrator/cli/listing.hpp"
#include "orchestrator/server/api/bodies.hpp"
#include "platform/error.hpp"
#include "results/table.hpp"

namespace requal::cli {
namespace {

struct ClusterArguments {
  std::string cluster;
  std::string node;
  api::Placement placement;
  api::Clearing clearing;
  bool is_host = false;
};

ExitStatus list_clusters(const Session& session, const ClusterArguments& /*arguments*/) {
  const json::value answer = session.api().call("GET", {"clusters"});
  std::vector<Strings> rows{
      {"CLUSTER", "MODE", "NODES", "DEGRADED", "OUT", "REPAIRS", "BREAKER", "TROUBLE"}};
  for (const auto& it : from_json<std::vector<api::ClusterInfo>>(member(answer, "clusters"))) {
    rows.push_back({it.name, name_of(it.mode), std::to_string(it.nodes),
                    std::to_string(it.degraded), std::to_string(it.out),
                    std::to_string(it.open_repairs), it.breaker.is_open ? "OPEN" : "closed",
                    it.trouble});
  }
  return session.print(answer, format_table(rows));
}

ExitStatus print_breaker(const Session& session, const json::value& answer) {
  const auto breaker = from_json<remediation::Breaker>(answer);
  return session.print(answer,
                       !breaker.is_open
                           ? "The breaker is closed.\n"
                           : fmt::format("The breaker is OPEN since {}: {}\nNodes: {}\n",
                                         format_time(breaker.opened_ms), printable(breaker.reason),
                                         printable(join(breaker.nodes))));
}

ExitStatus show_breaker(const Session& session, const ClusterArguments& arguments) {
  return print_breaker(
      session, session.api().call(
                   "GET", {"clusters", cluster_meant(session, arguments.cluster), "breaker"}));
}

ExitStatus reset_breaker(const Session& session, const ClusterArguments& arguments) {
  return print_breaker(
      session, session.api().call("POST", {"clusters", cluster_meant(session, arguments.cluster),
                                           "breaker", "reset"}));
}

Strings node_heading() { return {"NODE", "STATE", "HOST", "REPAIR", "LAST REPORT", "FIRST ALERT"}; }

Strings node_row(const json::value& item) {
  const auto it = from_json<api::NodeInfo>(item);
  return {it.name,
          it.state,
          it.host,
          it.repair > 0 ? std::to_string(it.repair) : "",
          it.reported_ms > 0 ? format_time(it.reported_ms) : "never",
          it.alerts.empty() ? "" : it.alerts.front().summary};
}

ExitStatus list_nodes(const Session& session, const ClusterArguments& arguments) {
  return print_list(session,
                    {.path = {"clusters", cluster_meant(session, arguments.cluster), "nodes"},
                     .name = "nodes",
                     .heading = node_heading(),
                     .row = node_row,
                     .if_empty = "No nodes."});
}

ExitStatus show_node(const Session& session, const ClusterArguments& arguments) {
  const json::value answer = session.api().call(
      "GET", {"clusters", cluster_meant(session, arguments.cluster), "nodes", arguments.node});
  const auto node = from_json<api::NodeInfo>(answer);
  std::string text = format_table({node_heading(), node_row(answer)}) + "\n";
  for (const health::Alert& alert : node.alerts) {
    text += alert_text(alert);
  }
  for (const health::BlindSpot& spot : node.blind_spots) {
    text += fmt::format("Not seen: {}\n", printable(describe(spot)));
  }
  return session.print(answer, text);
}

ExitStatus place_node(const Session& session, const ClusterArguments& arguments) {
  const json::value answer = session.api().call(
      "PUT",
      {"clusters", cluster_meant(session, arguments.cluster), "nodes", arguments.node, "placement"},
      to_json(arguments.placement));
  const std::string host = text_member(answer, "host");
  return session.print(
      answer, fmt::format("{} is on {}.\n", arguments.node, host.empty() ? "no known host" : host));
}

ExitStatus list_alerts(const Session& session, const ClusterArguments& arguments) {
  const auto row = [](const json::value& item) {
    const auto it = from_json<api::AlertInfo>(item);
    return Strings{it.cluster,
                   it.node,
                   it.host,
                   name_of(it.alert.severity),
                   it.alert.summary,
                   name_of(it.alert.action),
                   format_time(it.alert.since_ms)};
  };
  return print_list(session,
                    {.path = {"alerts"},
                     .name = "alerts",
                     .query = {{"cluster", arguments.cluster}},
                     .heading = {"CLUSTER", "NODE", "HOST", "SEVERITY", "ALERT", "ACTION", "SINCE"},
                     .row = row,
                     .if_empty = "No alerts."});
}

ExitStatus clear_alert(const Session& session, const ClusterArguments& arguments) {
  session.api().call("POST",
                     arguments.is_host
                         ? Strings{"hosts", arguments.node, "clear"}
                         : Strings{"clusters", cluster_meant(session, arguments.cluster), "nodes",
                                   arguments.node, "clear"},
                     to_json(arguments.clearing));
  return session.print(
      to_json(arguments.clearing),
      fmt::format("Cleared {} on {}.\n", arguments.clearing.alert, arguments.node));
}

}  // namespace

std::string cluster_meant(const Session& session, const std::string& given) {
  if (!given.empty()) {
    return given;
  }
  Strings names;
  const json::value answer = session.api().call("GET", {"clusters"});
  for (const json::value& cluster : as_array(member(answer, "clusters"))) {
    names.push_back(text_member(cluster, "name"));
  }
  if (names.size() != 1) {
    throw InputError("give --cluster, one of " + join(names));
  }
  return names.front();
}

Commands cluster_commands() {
  const auto given = std::make_shared<ClusterArguments>();
  const Option cluster{"--cluster", "Needed where there are several", &given->cluster};
  const Option node{"NODE", "The node's name", &given->node, true};
  return {{"cluster", "The server's clusters"},
          {"cluster list", "List the clusters", {}, given_to(given, list_clusters)},
          {"node", "What a scheduler sees"},
          {"node list", "List a cluster's nodes", {cluster}, given_to(given, list_nodes)},
          {"node show",
           "Show a node's alerts and blind spots",
           {node, cluster},
           given_to(given, show_node)},
          {"node place",
           "Say which host a node is on",
           {node,
            {"HOST", "An allocated host; leave it out for none", &given->placement.host},
            {"--switch", "Its leaf switch, for the breaker to name", &given->placement.leaf_switch},
            cluster},
           given_to(given, place_node)},
          {"alert", "The alerts that stand"},
          {"alert list", "List the alerts that stand", {cluster}, given_to(given, list_alerts)},
          {"alert clear",
           "Say that an alert is over",
           {node,
            {"ALERT", "Its name, such as xid-79", &given->clearing.alert, true},
            {"DEVICE", "By default, any", &given->clearing.device},
            {"--host", "The name is a host's", &given->is_host},
            cluster},
           given_to(given, clear_alert)},
          {"breaker", "What stops automatic repairs when an alert spreads"},
          {"breaker show",
           "Show whether a cluster's breaker is open, and why",
           {cluster},
           given_to(given, show_breaker)},
          {"breaker reset",
           "Close a cluster's breaker, and decide afresh",
           {cluster},
           given_to(given, reset_breaker)}};
}

}  // namespace requal::cli
