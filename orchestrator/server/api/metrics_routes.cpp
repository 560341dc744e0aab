#include "orchestrator/server/api/route.hpp"
#include "platform/log_writer.hpp"
#include "platform/metrics_page.hpp"

namespace requal::api {
namespace {

using Labels = MetricsPage::Labels;

void add_node(MetricsPage& page, const Labels& cluster, const remediation::Node& node) {
  const auto with = [&](Labels labels) {
    labels.insert(labels.begin(), cluster.begin(), cluster.end());
    return labels;
  };
  for (const health::Alert& alert : node.chart.alerts) {
    page.add({"requal_server_alerts", "Alerts that stand"},
             with({{"name", alert.name},
                   {"severity", name_of(alert.severity)},
                   {"mapped", alert.mapped ? "true" : "false"}}),
             1);
  }
  if (const auto& repair = node.repair) {
    page.add({"requal_server_repairs", "Repairs that are open"},
             with({{"phase", name_of(repair->phase)},
                   {"action", name_of(repair->action)},
                   {"held_by", repair->held_by}}),
             1);
  }
}

// Clusters are customers, so only a token that may view them is told them apart.
HttpResponse show_metrics(Call& call) {
  const bool names_them = is_one_of(call.token.role, may::kView);
  const auto labels_of = [&](const std::string& cluster) {
    return names_them ? Labels{{"cluster", cluster}} : Labels();
  };
  MetricsPage page;
  for (const ClusterInfo& cluster : clusters_for(call)) {
    const Labels labels = labels_of(cluster.name);
    page.add({"requal_server_nodes", "Nodes"}, labels, cluster.nodes);
    page.add({"requal_server_nodes_degraded", "Nodes with an alert that is more than information"},
             labels, cluster.degraded);
    page.add({"requal_server_nodes_out", "Nodes that are cordoned for a repair"}, labels,
             cluster.out);
    page.add({"requal_server_breakers_open", "Open breakers"}, labels,
             cluster.breaker.is_open ? 1 : 0);
    page.add({"requal_server_schedulers_lost", "Schedulers that cannot be seen"}, labels,
             cluster.trouble.empty() ? 0 : 1);
  }
  call.core.read_engine([&](const remediation::Engine& engine) {
    std::set<std::string> keys = engine.alerting_nodes();
    keys.insert(engine.busy_nodes().begin(), engine.busy_nodes().end());
    for (const std::string& key : keys) {
      const remediation::Node& node = engine.state().nodes.at(key);
      if (is_one_of(call.token.cluster, {"", node.cluster})) {
        add_node(page, labels_of(node.cluster), node);
      }
    }
  });
  if (call.token.cluster.empty()) {
    call.core.read_store([&](Transaction& store) {
      page.add({"requal_server_validations", "Validations that are running, or wait to"}, {},
               static_cast<double>(QueueBook(store).open_count()));
    });
    page.add({"requal_server_events_total", "Events"}, {},
             static_cast<double>(call.core.last_event_id()));
  }
  const server::WriteHealth& writes = call.core.write_health();
  page.add({"requal_server_failed_writes_total", "Writes that the store did not take"}, {},
           static_cast<double>(writes.failures()));
  page.add({"requal_server_ready", "Whether /readyz answers 200"}, {},
           writes.why_not_ready(call.core.site().state_dir).empty() ? 1 : 0);
  page.add({"requal_server_log_lines_dropped_total", "Log lines that could not be written"}, {},
           static_cast<double>(service_log().dropped_lines()));
  return {200, {{"content-type", MetricsPage::kContentType}}, page.text()};
}

HttpResponse show_readiness(Call& call) {
  const std::string trouble = call.core.write_health().why_not_ready(call.core.site().state_dir);
  return trouble.empty() ? HttpResponse{200, {{"content-type", "text/plain"}}, "ok\n"}
                         : problem(503, trouble);
}

}  // namespace

Routes metrics_routes() {
  return {{"GET", "/readyz", "Whether the server can store what it is told; 503 if not",
           may::kAnyone, show_readiness},
          {"GET", "/metrics", "Prometheus metrics: totals, or with a token by cluster",
           may::kAnyone, show_metrics}};
}

}  // namespace requal::api
