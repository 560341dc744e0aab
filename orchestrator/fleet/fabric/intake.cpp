#include "orchestrator/fleet/fabric/intake.hpp"

#include <ranges>
#include <set>

#include <fmt/format.h>

#include "orchestrator/fleet/fabric/link_tickets.hpp"
#include "orchestrator/fleet/hosts.hpp"
#include "orchestrator/validation/parts/fields.hpp"
#include "orchestrator/validation/parts/part_history.hpp"
#include "platform/error.hpp"

namespace requal::fabric {
namespace {

constexpr size_t kMostNetworks = 256;
constexpr const char* kCableKind = "cable";
// Errors come and go, so their alert outlasts a quiet scan.
constexpr int64_t kErrorsStandMs = 2 * kHourMs;

std::vector<uint64_t> switches_in(const Map& map) {
  std::vector<uint64_t> guids;
  for (const Node& node : map.nodes) {
    if (node.is_switch) {
      guids.push_back(node.guid);
    }
  }
  std::ranges::sort(guids);
  return guids;
}

// The one with most of its switches. Counters alone may name none, and then there must be just one.
NetworkHeading subnet_for(const std::vector<NetworkHeading>& networks, const Map& map) {
  const std::vector<uint64_t> switches = switches_in(map);
  std::vector<NetworkHeading> subnets = networks;
  std::erase_if(subnets, [](const NetworkHeading& each) { return each.name == kEthernet; });
  const auto shared = [&](const NetworkHeading& each) {
    return std::ranges::count_if(
        each.switches, [&](uint64_t guid) { return std::ranges::binary_search(switches, guid); });
  };
  if (const auto best = std::ranges::max_element(subnets, {}, shared);
      best != subnets.end() &&
      (shared(*best) > 0 || (subnets.size() == 1 && switches.empty() && !map.has_links) ||
       (best->switches.empty() && subnets.size() == 1))) {
    return *best;
  }
  if (subnets.size() >= kMostNetworks) {
    throw InputError(
        fmt::format("at most {} subnets are kept; see `requal fabric forget`", kMostNetworks));
  }
  for (int number = 1;; ++number) {
    if (std::string name = fmt::format("subnet-{}", number);
        std::ranges::count(subnets, name, &NetworkHeading::name) == 0) {
      return {std::move(name)};
    }
  }
}

// A host that is off has its own alert, and is no fault of a link. Null for that.
const char* fault_for(const std::string& code) {
  if (is_one_of(code, {code::kLinkGone, code::kLinkMissing})) {
    return "fabric-link-gone";
  }
  if (is_one_of(code, {code::kNarrow, code::kSlow})) {
    return "fabric-link-slow";
  }
  return code == code::kHostGone    ? nullptr
         : code == code::kMiscabled ? "fabric-miscabled"
                                    : "fabric-link-errors";
}

void tell_of_findings(const std::string& host, const HostLinks& before, const HostLinks& now,
                      bool has_run, const Tell& tell) {
  const auto signal = [&](const Finding& finding, bool holds) {
    const End& end = finding.ends.front();
    const bool lapses = tells_of_errors(finding.code);
    if (const char* fault = fault_for(finding.code); fault != nullptr && (holds || !lapses)) {
      tell(remediation::Signalled{
          .name = host,
          .signal = {.source = "fabric " + finding.code,
                     .fault = fault,
                     .device = end.position.empty() ? end.part : end.position,
                     .evidence = printable(finding.summary, 400),
                     .until_ms = lapses ? unix_now_ms() + kErrorsStandMs : 0},
          .holds = holds});
    }
  };
  for (const Finding& finding : before.findings) {
    if (std::ranges::count(now.findings, finding.key(), &Finding::key) == 0) {
      signal(finding, false);
    }
  }
  for (const Finding& finding : now.findings) {
    // A reboot takes a link down for a while, and so does a test VM's start.
    if (!is_one_of(finding.code, {code::kLinkGone, code::kLinkMissing}) ||
        (!has_run && std::ranges::count(before.findings, finding.key(), &Finding::key) > 0)) {
      signal(finding, true);
    }
  }
}

std::map<std::string, HostLinks> links_by_host(const Update& update) {
  const MapIndex index(update.survey.map);
  std::map<std::string, std::set<std::string>> switches;
  for (const Link& link : update.survey.map.links) {
    if (const std::string& host = index.node(link.a.node).host; !host.empty()) {
      // Unmanaged switches all have one description.
      switches[host].insert(
          fmt::format("{} ({})", index.node(link.b.node).description, format_guid(link.b.node)));
    }
  }
  std::map<std::string, HostLinks> hosts;
  for (const auto& [host, names] : switches) {
    hosts[host].switches.assign(names.begin(), names.end());
  }
  for (const Finding& finding : update.survey.findings) {
    if (const auto host = hosts.find(finding.host()); host != hosts.end()) {
      host->second.findings.push_back(finding);
      if (finding.code == code::kErrors && update.since_ms != 0) {
        host->second.bursts[finding.ends.front().position] = {finding, update.since_ms};
      }
      host->second.read_ms = update.survey.map.read_ms;
    }
  }
  return hosts;
}

void store_hosts(Transaction& transaction, const std::string& network,
                 std::map<std::string, HostLinks> hosts, const Tell& tell) {
  FabricBook book(transaction);
  std::map<std::string, HostLinks> before = book.hosts_on(network);
  for (const auto& [host, links] : before) {
    hosts.try_emplace(host);
  }
  for (auto& [host, links] : hosts) {
    const HostLinks& old = before[host];
    if ((old.switches == links.switches && old.findings.empty() && links.findings.empty()) ||
        !transaction.find_host(host)) {
      continue;
    }
    links.bursts.insert(old.bursts.begin(), old.bursts.end());
    book.save(network, host, links);
    tell_of_findings(host, old, links, transaction.lease(host).has_value(), tell);
    if (old.switches != links.switches) {
      remediation::HostCabled cabled{host};
      for (const HostLinks& each : book.links_of(host)) {
        cabled.switches.insert(cabled.switches.end(), each.switches.begin(), each.switches.end());
      }
      tell(cabled);
    }
  }
}

// A host calls its own port "gpu1 mlx5_0".
std::string device_of(const Node& port) {
  return port.description.substr(port.description.rfind(' ') + 1);
}

void track_cables(Transaction& transaction, const std::string& host, const Map& ports) {
  PartBook book(transaction);
  PartHistory history(transaction, unix_now_ms());
  const MapIndex index(ports);
  Strings seen;
  for (const Cable& cable : ports.cables) {
    // One twin-port transceiver serves two rails.
    if (!is_real_serial(cable.serial) || is_one_of(serial_key(cable.serial), seen)) {
      continue;
    }
    seen.push_back(serial_key(cable.serial));
    PartRecord part = book.find(cable.serial).value_or(PartRecord{cable.serial, kCableKind});
    if (part.kind == kCableKind) {
      part.reported_model = cable.model;
      part.model = part.model.empty() ? cable.model : part.model;
      part.vendor = part.vendor.empty() ? cable.vendor : part.vendor;
      part.seen_ms = unix_now_ms();
      history.install(part, {host, device_of(index.node(cable.at.node))});
    }
  }
  for (PartRecord old : book.list({.host = host, .kind = kCableKind})) {
    for (const std::string& key : is_one_of(serial_key(old.serial), seen) ? Strings() : seen) {
      if (const auto heir = book.find(key); heir && heir->position == old.position) {
        history.swap_out(old, *heir);
      }
    }
  }
}

// Without what changes from one reading to the next.
std::string layout_of(Map ports) {
  ports.read_ms = 0;
  for (Cable& cable : ports.cables) {
    cable = {cable.at, cable.serial};
  }
  return encode(ports);
}

bool is_at(const Finding& finding, const std::string& node, const std::string& port) {
  return std::ranges::any_of(finding.ends, [&](const End& end) {
    return is_one_of(lower(node), {lower(end.node), lower(end.host), end.guid}) &&
           is_one_of(lower(port),
                     {"", std::to_string(end.port), lower(end.port_name), lower(end.part)});
  });
}

}  // namespace

std::vector<uint64_t> guids_of(const Part& hca) {
  std::vector<uint64_t> guids;
  for (const std::string& text : {hca.port_guid, hca.serial}) {
    if (const auto guid = parse_guid(text); guid && *guid != 0 && contains(text, ":")) {
      guids.push_back(*guid);
    }
  }
  return guids;
}

Owners::Owners(Transaction& transaction) {
  for (const Host& host : transaction.hosts()) {
    for (const Part& part : parts_of_kinds(host.last_seen, {PartKind::hca})) {
      for (const uint64_t guid : guids_of(part)) {
        // A card that was moved is in the host that has it now.
        if (!part.is_gone || !ports_.contains(guid)) {
          ports_[guid] = {.host = host.name, .part = part.name, .position = part.position};
        }
      }
    }
  }
}

void Owners::name_nodes(Map& map) const {
  for (Node& node : map.nodes) {
    if (const auto known = ports_.find(node.guid); known != ports_.end() && !node.is_switch) {
      node.host = known->second.host;
      node.part = known->second.part;
      node.position = known->second.position;
    }
  }
}

std::string Owners::host_of(const Map& map) const {
  for (const Node& node : map.nodes) {
    if (const auto known = ports_.find(node.guid); known != ports_.end()) {
      return known->second.host;
    }
  }
  return "";
}

bool Owners::has_anothers_link(const Map& map, const std::string& host) const {
  const auto is_anothers = [&](const PortId& at) {
    return ports_.contains(at.node) && ports_.at(at.node).host != host;
  };
  return std::ranges::any_of(map.links, is_anothers, &Link::a) ||
         std::ranges::any_of(map.cables, is_anothers, &Cable::at);
}

CablingPlan stored_cabling_plan(Transaction& transaction) {
  const std::string csv = FabricBook(transaction).cabling_plan();
  return csv.empty() ? CablingPlan() : parse_cabling_plan(csv, "the stored cabling plan");
}

Update inspect_subnet(Transaction& transaction, const Owners& owners, Map map,
                      const CablingPlan& plan) {
  FabricBook book(transaction);
  Update update{subnet_for(book.networks(), map)};
  Survey before = book.survey(update.heading.name);
  if (map.read_ms <= before.map.read_ms) {
    update.is_kept = false;
    if (map.read_ms == before.map.read_ms && plan.empty()) {
      update.survey = std::move(before);
      return update;
    }
    before = {.waived = before.waived};
  }
  owners.name_nodes(map);
  const std::vector<Cable> given = std::exchange(map.cables, {});
  const MapIndex index(map);
  std::map<PortId, Cable> cables;
  for (const auto& [host, ports] : book.own_ports()) {
    for (const Cable& cable : ports.cables) {
      if (is_one_of(index.node(cable.at.node).host, {"", host})) {
        cables[cable.at] = cable;
      }
    }
  }
  for (const Cable& cable : given) {
    cables[cable.at] = cable;
  }
  std::erase_if(cables, [&](const auto& each) { return index.link_at(each.first) == nullptr; });
  std::ranges::copy(std::views::values(cables), std::back_inserter(map.cables));
  update.since_ms = map.has_counters ? before.counted_ms : 0;
  update.survey = inspect(std::move(map), before, plan);
  if (!update.is_kept) {
    update.survey.notes.emplace_back(
        "This is no newer than the stored scan, so it is compared with none, and is not kept.");
  }
  return update;
}

Update inspect_ethernet(Transaction& transaction, const Owners& owners, const CablingPlan& plan,
                        const std::optional<Map>& extra) {
  FabricBook book(transaction);
  Update update{.heading = {kEthernet}, .is_kept = !extra};
  for (const NetworkHeading& each : book.networks()) {
    update.heading = each.name == kEthernet ? each : update.heading;
  }
  std::map<std::string, Map> hosts = book.own_ports();
  if (extra) {
    hosts[""] = *extra;
  }
  Map map{.read_ms = unix_now_ms(), .is_ethernet = true};
  std::unordered_map<uint64_t, std::string> reporters;
  for (const auto& [host, ports] : hosts) {
    if (!host.empty() && owners.has_anothers_link(ports, host)) {
      map.unread.push_back(host +
                           ", whose report has a port that another host had at its last run");
      continue;
    }
    for (const Node& node : ports.nodes) {
      reporters[node.guid] = node.is_switch ? "" : host;
      map.nodes.push_back(node);
    }
    map.links.insert(map.links.end(), ports.links.begin(), ports.links.end());
    map.silent.insert(map.silent.end(), ports.silent.begin(), ports.silent.end());
    map.cables.insert(map.cables.end(), ports.cables.begin(), ports.cables.end());
    for (const std::string& text : ports.unread) {
      map.unread.push_back(host.empty() ? text : fmt::format("on {}, {}", host, text));
    }
  }
  normalise(map);
  for (Node& node : map.nodes) {
    node.host = reporters[node.guid];
    node.position = node.part = node.host.empty() ? "" : device_of(node);
  }
  owners.name_nodes(map);
  Survey before = book.survey(kEthernet);
  const MapIndex old(before.map);
  std::vector<Link> kept = before.map.links;
  std::erase_if(kept,
                [&](const Link& link) { return !hosts.contains(old.node(link.a.node).host); });
  before.map.links = std::move(kept);
  update.survey = inspect(std::move(map), before, plan);
  return update;
}

void store_update(Transaction& transaction, Update& update, const Tell& tell) {
  FabricBook book(transaction);
  const std::vector<NetworkHeading> networks = book.networks();
  NetworkHeading& heading = update.heading;
  const auto stored = std::ranges::find(networks, heading.name, &NetworkHeading::name);
  if (!update.is_kept || heading.revision != (stored != networks.end() ? stored->revision : 0)) {
    return;
  }
  ++heading.revision;
  heading.read_ms = update.survey.map.read_ms;
  heading.switches = switches_in(update.survey.map);
  file_link_tickets(transaction, update.survey.findings, heading.read_ms);
  book.save(heading, update.survey);
  store_hosts(transaction, heading.name, links_by_host(update), tell);
}

void store_own_ports(Transaction& transaction, const std::string& host, const Map& ports) {
  FabricBook book(transaction);
  const bool has_changed = layout_of(book.own_ports(host).value_or(Map())) != layout_of(ports);
  book.save_own_ports(host, ports);
  if (has_changed) {
    track_cables(transaction, host, ports);
  }
}

std::vector<Finding> waive(Transaction& transaction, const std::string& node,
                           const std::string& port, const std::string& reason, const Tell& tell) {
  expect_reason("a waiver", reason);
  FabricBook book(transaction);
  std::vector<Finding> waived;
  for (const NetworkHeading& heading : book.networks()) {
    Update update{heading, book.survey(heading.name)};
    const auto erased = std::erase_if(update.survey.findings, [&](const Finding& finding) {
      if (!is_at(finding, node, port)) {
        return false;
      }
      waived.push_back(finding);
      update.survey.waived.push_back(finding.key());
      transaction.audit(finding.host(), "link waived", printable(finding.summary + ": " + reason));
      return true;
    });
    if (erased > 0) {
      store_update(transaction, update, tell);
    }
  }
  if (waived.empty()) {
    throw InputError(fmt::format("no finding is at '{}'{}; see `requal fabric show`",
                                 printable(node, 80),
                                 port.empty() ? "" : " port " + printable(port, 80)));
  }
  return waived;
}

void forget_network(Transaction& transaction, const std::string& name, const Tell& tell) {
  FabricBook book(transaction);
  store_hosts(transaction, name, {}, tell);
  if (!book.remove(name)) {
    throw InputError(
        fmt::format("there is no network '{}'; see `requal fabric show`", printable(name, 80)));
  }
  transaction.audit("", "network forgotten", name);
}

}  // namespace requal::fabric
