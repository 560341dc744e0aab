// Clusters, their breakers, and their nodes.
#include "orchestrator/server/api/engine_access.hpp"
#include "orchestrator/store/names.hpp"

namespace requal::api {
namespace {

using remediation::Engine;
using remediation::Node;

NodeInfo info_of(const Engine& engine, const Node& node) {
  health::NodeHealth health = engine.health_of(node, unix_now_ms());
  return {node.cluster,
          node.name,
          node.host,
          node.view.is_gone ? "gone"
          : node.is_removed ? "removed"
          : node.is_out()   ? "out"
          : health.degraded ? "degraded"
                            : "healthy",
          node.repair ? node.repair->id : 0,
          node.chart.report.sent_ms,
          std::move(health.alerts),
          std::move(health.blind_spots)};
}

HttpResponse list_clusters(Call& call) { return page("clusters", clusters_for(call), ""); }

HttpResponse show_breaker(Call& call) {
  json::value breaker;
  call.core.read_engine(
      [&](const Engine& engine) { breaker = to_json(engine.breaker_of(call.cluster())); });
  return json_response(breaker);
}

HttpResponse reset_breaker(Call& call) {
  tell_engine(call, call.cluster(), remediation::BreakerReset{call.cluster(), call.token.name});
  return json_response(to_json(call.turn->state().clusters.at(call.cluster()).breaker));
}

HttpResponse list_nodes(Call& call) {
  const std::string cluster = call.cluster();
  std::vector<NodeInfo> nodes;
  call.core.read_engine([&](const Engine& engine) {
    const auto& all = engine.state().nodes;
    for (auto at = all.upper_bound(Node::key_of(cluster, call.argument("after")));
         at != all.end() && at->second.cluster == cluster && std::ssize(nodes) < call.limit();
         ++at) {
      nodes.push_back(info_of(engine, at->second));
    }
  });
  return page("nodes", nodes, next_after(call, nodes, &NodeInfo::name));
}

HttpResponse show_node(Call& call) {
  json::value info;
  call.core.read_engine([&](const Engine& engine) {
    const auto found =
        engine.state().nodes.find(Node::key_of(call.cluster(), call.argument("node")));
    if (found == engine.state().nodes.end()) {
      throw Refusal(Refusal::Kind::not_found,
                    fmt::format("the cluster has no node named '{}'", call.argument("node")));
    }
    info = to_json(info_of(engine, found->second));
  });
  return json_response(info);
}

HttpResponse place_node(Call& call) {
  const auto body = call.read_body<Placement>();
  const Host host = body.host.empty() ? Host() : call.turn->store.host(body.host);
  // Or a run, or a repair that needs a spare, could take it from under the node.
  if (!body.host.empty() && host.state != HostState::allocated) {
    throw Refusal(Refusal::Kind::conflict, fmt::format("{} is {}; adopt or allocate it first",
                                                       host.name, name_of(host.state)));
  }
  expect_all_visible("leaf switch", body.leaf_switch);
  tell_engine(call, call.cluster(),
              remediation::NodePlaced{call.cluster(), expect_node_name(call, call.argument("node")),
                                      call.token.name, host.name, host.rack,
                                      expect_line("leaf_switch", body.leaf_switch)});
  return json_response(to_json(Placement{host.name, body.leaf_switch}));
}

}  // namespace

std::vector<ClusterInfo> clusters_for(const Call& call) {
  std::map<std::string, ClusterInfo> by_name;
  call.core.read_engine([&](const Engine& engine) {
    for (const auto& [name, settings] : call.settings.clusters) {
      if (is_one_of(call.token.cluster, {"", name})) {
        const remediation::Cluster& cluster = cluster_in(engine.state(), name);
        by_name[name] = {.name = name,
                         .mode = cluster.policy.mode,
                         .breaker = engine.breaker_of(name),
                         .trouble = cluster.trouble};
        by_name[name].nodes = static_cast<int>(engine.size_of(name));
      }
    }
    const auto count = [&](const std::set<std::string>& keys, int ClusterInfo::* total,
                           auto counts) {
      for (const std::string& key : keys) {
        const Node& node = engine.state().nodes.at(key);
        if (const auto own = by_name.find(node.cluster);
            own != by_name.end() && node.is_present() && counts(node)) {
          ++(own->second.*total);
        }
      }
    };
    count(engine.alerting_nodes(), &ClusterInfo::degraded,
          [](const Node& node) { return health::health_from(node.chart.alerts, {}).degraded; });
    count(engine.busy_nodes(), &ClusterInfo::out, std::mem_fn(&Node::is_out));
    count(engine.busy_nodes(), &ClusterInfo::open_repairs,
          [](const Node& node) { return node.repair.has_value(); });
  });
  std::vector<ClusterInfo> clusters;
  std::ranges::transform(by_name, std::back_inserter(clusters),
                         [](const auto& each) { return each.second; });
  return clusters;
}

Routes cluster_routes() {
  const std::string base = "/v1/clusters/{cluster}";
  const json::object breaker = schema_of<remediation::Breaker>();
  return {
      {"GET", "/v1/clusters", "List the clusters", may::kView, list_clusters,
       page_schema<ClusterInfo>("clusters")},
      {"GET", base + "/breaker", "Show the breaker", may::kView, show_breaker, breaker},
      {"POST", base + "/breaker/reset", "Close the breaker, and decide afresh", may::kApprove,
       reset_breaker, breaker},
      {"GET",
       base + "/nodes",
       "List the nodes",
       may::kView,
       list_nodes,
       page_schema<NodeInfo>("nodes"),
       {},
       {"limit", "after"}},
      {"GET", base + "/nodes/{node}", "Show a node", may::kView, show_node, schema_of<NodeInfo>()},
      {.method = "PUT",
       .path = base + "/nodes/{node}/placement",
       .summary = "Say which host a node is on",
       .roles = may::kAdminister,
       .answer = place_node,
       .response = schema_of<Placement>(),
       .request = schema_of<Placement>(),
       .is_of_the_site = true}};
}

}  // namespace requal::api
