// The fabric's map, and the scans that keep it.
#include <set>

#include "orchestrator/fleet/fabric/intake.hpp"
#include "orchestrator/server/api/fabric_report.hpp"
#include "orchestrator/server/api/route.hpp"
#include "orchestrator/server/fabric_duty.hpp"

namespace requal::api {
namespace {

struct CablingSheet {
  std::string text;  // empty for no plan
  std::string file;  // for errors to name
};
BOOST_DESCRIBE_STRUCT(CablingSheet, (), (text, file))

struct CablingSummary {
  int64_t cables = 0;
};
BOOST_DESCRIBE_STRUCT(CablingSummary, (), (cables))

struct LinkWaiver {
  std::string node;
  std::string port;
  std::string reason;
};
BOOST_DESCRIBE_STRUCT(LinkWaiver, (), (node, port, reason))

void add_network(FabricReport& report, const std::string& name, const fabric::Survey& survey) {
  const fabric::MapIndex index(survey.map);
  NetworkInfo info{name, survey.map.read_ms};
  std::set<uint64_t> switches;
  for (const fabric::Link& link : survey.map.links) {
    if (link.state == fabric::LinkState::up) {
      ++info.links;
      for (const uint64_t guid : {link.a.node, link.b.node}) {
        index.node(guid).is_switch ? void(switches.insert(guid)) : void(++info.host_ports);
      }
    }
  }
  info.switches = std::ssize(switches);
  report.links += info.links;
  report.networks.push_back(info);
  std::ranges::copy(survey.findings, std::back_inserter(report.findings));
  std::ranges::copy(survey.unread, std::back_inserter(report.unread));
  std::ranges::copy(survey.notes, std::back_inserter(report.notes));
}

fabric::Tell teller(Call& call) {
  return [&call](const remediation::Input& input) { call.turn->apply(input); };
}

// A tenant's guest could say anything of the fabric, and so is not heard.
HttpResponse take_fabric_scan(Call& call) {
  const bool is_agent = call.token.role == "agent";
  if (is_agent && call.token.host.empty()) {
    throw Refusal(Refusal::Kind::forbidden, "only a host's agent reports on the fabric");
  }
  auto scan = call.read_body<fabric::Scan>();
  call.body = {};
  if (is_agent && !scan.subnets.empty() && !call.token.scans_fabric) {
    throw Refusal(Refusal::Kind::forbidden,
                  "to report a subnet, an agent needs a token that was made with --scans-fabric");
  }
  FabricReport report;
  std::ranges::transform(scan.unread, std::back_inserter(report.unread),
                         [](const std::string& text) { return printable(text, 400); });
  if (is_agent && scan.subnets.empty() && !report.unread.empty()) {
    throw Refusal(Refusal::Kind::invalid, "no subnet was read: " + report.unread.front());
  }
  const auto write = [&](const std::function<void(Turn&)>& work) {
    if (!call.is_dry_run) {
      call.core.write([&](Turn& turn) {
        turn.store.act_as(call.token.name);
        work(turn);
      });
    }
  };
  for (const fabric::Update& update :
       server::take_scan(call.core, std::move(scan), call.token.host, write)) {
    add_network(report, update.heading.name, update.survey);
  }
  return json_response(to_json(report));
}

HttpResponse show_fabric(Call& call) {
  FabricReport report;
  call.core.read_store([&](Transaction& store) {
    FabricBook book(store);
    for (const NetworkHeading& heading : book.networks()) {
      add_network(report, heading.name, book.survey(heading.name));
    }
  });
  return json_response(to_json(report));
}

// In one page, since a survey is read whole.
HttpResponse list_fabric_links(Call& call) {
  const std::string wanted = lower(call.argument("node"));
  std::vector<LinkInfo> links;
  const auto add_links = [&](const std::string& network, const fabric::Map& map) {
    const fabric::MapIndex index(map);
    for (const fabric::Link& link : map.links) {
      LinkInfo info{network, link.state, fabric::speed_of(link.lanes, link.lane_gbps)};
      bool is_wanted = wanted.empty();
      for (const fabric::PortId& port : {link.a, link.b}) {
        const fabric::End& end = info.ends.emplace_back(end_of(index, port));
        is_wanted = is_wanted || is_one_of(wanted, {lower(end.node), lower(end.host), end.guid}) ||
                    lower(end.node).starts_with(wanted + " ");
        if (const fabric::Cable* cable = index.cable_at(port)) {
          info.cables.push_back(*cable);
        }
      }
      if (is_wanted) {
        links.push_back(std::move(info));
      }
    }
  };
  call.core.read_store([&](Transaction& store) {
    for (const NetworkHeading& heading : FabricBook(store).networks()) {
      add_links(heading.name, FabricBook(store).survey(heading.name).map);
    }
  });
  return page("links", links, "");
}

HttpResponse put_cabling_plan(Call& call) {
  const auto body = call.read_body<CablingSheet>();
  const CablingSummary summary{
      body.text.empty() ? 0
                        : std::ssize(fabric::parse_cabling_plan(
                              body.text, body.file.empty() ? "text" : printable(body.file)))};
  FabricBook(call.turn->store).set_cabling_plan(body.text);
  call.turn->store.audit("", "cabling plan set", fmt::format("{} cables", summary.cables));
  return json_response(to_json(summary));
}

HttpResponse waive_links(Call& call) {
  const auto body = call.read_body<LinkWaiver>();
  return page("findings",
              fabric::waive(call.turn->store, body.node, body.port, body.reason, teller(call)), "");
}

HttpResponse remove_network(Call& call) {
  fabric::forget_network(call.turn->store, lower(call.argument("name")), teller(call));
  return {.status = 204};
}

}  // namespace

Routes fabric_routes() {
  Strings reporters = may::kOperate;
  reporters.emplace_back("agent");
  return of_the_site({{.method = "POST",
                       .path = fabric::kScanRoute,
                       .summary = "Take a scan of the fabric, and give its findings",
                       .roles = reporters,
                       .answer = take_fabric_scan,
                       .response = schema_of<FabricReport>(),
                       .request = json::object{{"allOf", json::array{schema_of<fabric::Scan>()}}},
                       .most_body_bytes = fabric::Scan::kMostBytes,
                       .has_no_turn = true,
                       .has_dry_run = true},
                      {"GET", "/v1/fabric", "Show each network, and the findings of its last scan",
                       may::kView, show_fabric, schema_of<FabricReport>()},
                      {.method = "GET",
                       .path = "/v1/fabric/links",
                       .summary = "List the links, with both ends and their cables",
                       .roles = may::kView,
                       .answer = list_fabric_links,
                       .response = page_schema<LinkInfo>("links"),
                       .query = {"node", "limit", "after"}},
                      {.method = "PUT",
                       .path = "/v1/fabric/cabling",
                       .summary = "Store the cabling plan, as CSV",
                       .roles = may::kAdminister,
                       .answer = put_cabling_plan,
                       .response = schema_of<CablingSummary>(),
                       .request = schema_of<CablingSheet>(),
                       .most_body_bytes = 48 * kMiB,
                       .has_dry_run = true},
                      {.method = "POST",
                       .path = "/v1/fabric/waivers",
                       .summary = "Say that the findings at a node or a port are intended",
                       .roles = may::kApprove,
                       .answer = waive_links,
                       .response = page_schema<fabric::Finding>("findings"),
                       .request = schema_of<LinkWaiver>(),
                       .has_dry_run = true},
                      {.method = "DELETE",
                       .path = "/v1/fabric/networks/{name}",
                       .summary = "Forget a network, so that its next scan is a first one",
                       .roles = may::kAdminister,
                       .answer = remove_network,
                       .status = 204}});
}

}  // namespace requal::api
