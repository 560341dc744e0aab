// What agents and other monitors say, and the alerts that come of it.
#include <algorithm>

#include "orchestrator/server/api/engine_access.hpp"
#include "platform/error.hpp"
#include "platform/pci.hpp"

namespace requal::api {
namespace {

using Kind = Refusal::Kind;
using remediation::Node;

// Alertmanager says again that an alert fires, by default every 4 hours.
constexpr int64_t kUnrepeatedMs = 13 * kHourMs;

// The token says whose report it is. A host's agent also speaks for the nodes on that host.
HttpResponse take_report(Call& call) {
  remediation::Reported input{.cluster = call.token.cluster};
  try {
    input.report = health::report_from(std::move(call.body));
  } catch (const JsonError& error) {
    throw Refusal(Kind::invalid, error.what());
  }
  health::AgentReport& report = input.report;
  if (!call.token.node.empty() || report.relayed_by.empty()) {
    report.name = call.token.node + call.token.host;
    report.side = call.token.node.empty() ? health::Side::host : report.side;
    report.relayed_by.clear();
  } else {
    call.core.read_engine([&](const remediation::Engine& engine) {
      const remediation::State& state = engine.state();
      const auto host = state.hosts.find(call.token.host);
      for (const std::string& key : host != state.hosts.end() ? host->second.nodes : Strings()) {
        const Node& node = state.nodes.at(key);
        input.cluster = node.name == report.name ? node.cluster : input.cluster;
      }
    });
    if (input.cluster.empty()) {
      throw Refusal(Kind::forbidden, fmt::format("no node named '{}' is placed on {}", report.name,
                                                 call.token.host));
    }
    report.side = health::Side::guest;
    report.relayed_by = call.token.host;
  }
  if (!call.core.take_heartbeat(input)) {
    call.core.write([&](Turn& turn) {
      turn.store.act_as(call.token.name);
      turn.apply(input);
    });
  }
  return {.status = 204};
}

std::string text_in(const json::value& alert, const char* group, const Strings& keys) {
  const json::value* texts = alert.is_object() ? find_member(alert, group) : nullptr;
  if (texts == nullptr || !texts->is_object()) {
    return "";
  }
  for (const std::string& key : keys) {
    if (const json::value* found = find_member(*texts, key);
        found != nullptr && found->is_string()) {
      return printable(as_text(*found), 400);
    }
  }
  return "";
}

std::string fault_in(const json::value& alert, const Call& call) {
  const auto& names = call.turn->state().clusters.at(call.cluster()).policy.names;
  if (const auto named = names.find(lower(text_in(alert, "labels", {"alertname"})));
      named != names.end()) {
    return named->second;
  }
  try {
    return remediation::fault_named(text_in(alert, "labels", {"requal_fault"}),
                                    call.core.catalog());
  } catch (const InputError&) {
    return "outside-alert";
  }
}

remediation::Signalled signal_in(const json::value& alert, const Call& call) {
  const std::string name = text_in(alert, "labels", {"alertname"});
  std::string node =
      text_in(alert, "labels", {"node", "kubernetes_node", "Hostname", "hostname", "instance"});
  node = node.substr(0, node.rfind(':'));
  const std::string fault = fault_in(alert, call);
  // dcgm-exporter's domain has eight digits.
  const std::string device = text_in(alert, "labels", {"pci_bus_id", "device"});
  const json::value* starts = alert.is_object() ? find_member(alert, "startsAt") : nullptr;
  const std::string start = starts != nullptr && starts->is_string() ? as_text(*starts) : "";
  return {
      call.cluster(),
      node,
      {.source = "alertmanager " + name,
       .fault = fault,
       .device =
           fault == "outside-alert"
               ? name
               : parse_pci_address(device.substr(device.size() == 16 ? 4 : 0)).value_or(device),
       .evidence = join({name, text_in(alert, "annotations", {"summary", "description"})}, ": "),
       .since_ms = parse_time(start).value_or(0),
       .until_ms = unix_now_ms() + kUnrepeatedMs},
      !alert.is_object() || find_member(alert, "status") == nullptr ||
          alert.at("status") != "resolved"};
}

// One that names no node of ours is no error, or Alertmanager would send the others again and
// again.
HttpResponse take_alertmanagers(Call& call) {
  const json::value* alerts = find_member(call.body, "alerts");
  if (alerts == nullptr || !alerts->is_array()) {
    throw Refusal(Kind::invalid, "the body has no list of `alerts`");
  }
  Intake intake;
  for (const json::value& alert : alerts->as_array()) {
    const remediation::Signalled input = signal_in(alert, call);
    if (call.turn->state().nodes.contains(Node::key_of(input.cluster, input.name))) {
      call.turn->apply(input);
      ++intake.taken;
    } else if (constexpr size_t kMostTold = 20; intake.passed_over.size() < kMostTold) {
      intake.passed_over.push_back(
          fmt::format("{}: there is no node named '{}'", input.signal.source, input.name));
    }
  }
  return json_response(to_json(intake));
}

// A page ends with all alerts of its last node or host.
HttpResponse list_alerts(Call& call) {
  const std::string cluster = call.cluster();
  const std::string after = call.argument("after");
  std::vector<AlertInfo> alerts;
  std::string last;
  // `about` fills in whose the alerts are, and gives them.
  const auto add = [&](const std::string& kind, const std::string& prefix,
                       const std::set<std::string>& keys, auto about) {
    const std::string start = std::max(after, kind + prefix);
    for (auto at = start.starts_with(kind) ? keys.upper_bound(start.substr(kind.size()))
                                           : keys.end();
         at != keys.end() && at->starts_with(prefix) && std::ssize(alerts) < call.limit(); ++at) {
      last = kind + *at;
      for (AlertInfo info; const health::Alert& alert : about(*at, info)) {
        alerts.emplace_back(info).alert = alert;
      }
    }
  };
  call.core.read_engine([&](const remediation::Engine& engine) {
    if (cluster.empty()) {
      add("host/", "", engine.alerting_hosts(),
          [&](const std::string& name, AlertInfo& info) -> auto& {
            info.host = name;
            return engine.state().hosts.at(name).chart.alerts;
          });
    }
    add("node/", cluster.empty() ? "" : Node::key_of(cluster, ""), engine.alerting_nodes(),
        [&](const std::string& key, AlertInfo& info) -> auto& {
          const Node& node = engine.state().nodes.at(key);
          info = {node.cluster, node.name, node.host};
          return node.chart.alerts;
        });
  });
  return page("alerts", alerts, std::ssize(alerts) < call.limit() ? "" : last);
}

HttpResponse clear_alert(Call& call) {
  const auto body = call.read_body<Clearing>();
  const std::string host = call.argument("host");
  tell_engine(
      call, call.cluster(),
      remediation::AlertCleared{
          call.cluster(), host.empty() ? call.argument("node") : call.turn->store.host(host).name,
          call.token.name, lower(body.alert), body.device, call.token.cluster.empty()});
  return {.status = 204};
}

}  // namespace

Routes signal_routes() {
  return {{.method = "POST",
           .path = health::kReportRoute,
           .summary = "Take an agent's report",
           .roles = may::kReport,
           .answer = take_report,
           .request = json::object{{"allOf", json::array{schema_of<health::AgentReport>()}}},
           .status = 204,
           .most_body_bytes = health::AgentReport::kMostBytes,
           .has_no_turn = true},
          {.method = "POST",
           .path = "/v1/clusters/{cluster}/alertmanager",
           .summary = "Take Alertmanager's webhook",
           .roles = may::kDetect,
           .answer = take_alertmanagers,
           .response = schema_of<Intake>(),
           .request = json::object{{"type", "object"}},
           .most_body_bytes = 2 * kMiB},
          {.method = "GET",
           .path = "/v1/alerts",
           .summary = "List the alerts that stand",
           .roles = may::kView,
           .answer = list_alerts,
           .response = page_schema<AlertInfo>("alerts"),
           .query = {"cluster", "limit", "after"}},
          {.method = "POST",
           .path = "/v1/clusters/{cluster}/nodes/{node}/clear",
           .summary = "Say that a node's alert is over",
           .roles = may::kApprove,
           .answer = clear_alert,
           .request = schema_of<Clearing>(),
           .status = 204},
          {.method = "POST",
           .path = "/v1/hosts/{host}/clear",
           .summary = "Say that a host's alert is over",
           .roles = may::kApprove,
           .answer = clear_alert,
           .request = schema_of<Clearing>(),
           .status = 204,
           .is_of_the_site = true}};
}

}  // namespace requal::api
