#include "health/fabric/saved_output.hpp"

#include <algorithm>
#include <map>
#include <set>

#include <fmt/format.h>
#include <re2/re2.h>

#include "platform/error.hpp"

namespace requal::fabric {
namespace {

// iblinkinfo names a far end by its LID, or with no subnet manager by its description alone.
struct LinkByLid {
  PortId near;
  int far_lid = 0;
  int far_port = 0;
  std::string far_description;
  int lanes = 0;
  double lane_gbps = 0;
};

class OutputReader {
 public:
  void read(const SavedOutput& output) {
    const size_t known_before = known_lines_;
    size_t number = 0;
    for (std::string_view rest = output.text; !rest.empty();) {
      const std::string_view line = rest.substr(0, rest.find('\n'));
      rest.remove_prefix(std::min(rest.size(), line.size() + 1));
      ++number;
      const std::string text(trim(line));
      if (take_topology(text) || take_link_info(text) || take_errors(text)) {
        ++known_lines_;
      } else if (RE2::PartialMatch(text, of_a_port_)) {
        throw InputError(fmt::format("{}:{}: this line of a port cannot be read: {}", output.name,
                                     number, printable(text, 100)));
      } else if (RE2::PartialMatch(text, failure_) && !std::exchange(has_failures_, true)) {
        map_.unread.push_back(fmt::format("{}:{}: {}", output.name, number, printable(text, 200)));
      }
    }
    if (known_lines_ == known_before) {
      throw InputError(output.name +
                       " holds no output of ibnetdiscover, iblinkinfo or ibqueryerrors");
    }
    if (std::exchange(awaits_summary_, false)) {
      throw InputError(output.name + " is cut off: ibqueryerrors ends with a summary");
    }
    map_.read_ms = std::max(map_.read_ms, output.saved_ms);
  }

  Map finish() {
    resolve_lids();
    std::ranges::transform(nodes_, std::back_inserter(map_.nodes),
                           [](const auto& entry) { return entry.second; });
    // Each tool lists a link from both ends, so a node that lacks its own entry was cut off.
    for (const Link& link : map_.links) {
      if (!nodes_.contains(link.b.node)) {
        throw InputError(
            fmt::format("the output is cut off: it has a link to {}, and not that node",
                        format_guid(link.b.node)));
      }
    }
    std::ranges::transform(readings_, std::back_inserter(map_.readings),
                           [](const auto& entry) { return entry.second; });
    return std::move(map_);
  }

 private:
  Node& node_with(uint64_t guid, const std::string& description) {
    Node& node = nodes_[guid];
    node.guid = guid;
    node.description = node.description.empty() ? description : node.description;
    return node;
  }

  void begin_node(bool is_switch, uint64_t guid, const std::string& description) {
    description_ = description;
    switch_ = is_switch ? std::optional(guid) : std::nullopt;
    if (is_switch) {
      node_with(guid, description).is_switch = true;
    }
  }

  bool take_topology(const std::string& line) {
    std::string kind;
    std::string description;
    std::string rest;
    uint64_t guid = 0;
    if (RE2::FullMatch(line, device_id_line_, RE2::Hex(&device_id_))) {
      return true;
    }
    if (RE2::FullMatch(line, node_line_, &kind, RE2::Hex(&guid), &description, &rest)) {
      begin_node(kind == "Switch", guid, description);
      if (switch_) {
        nodes_[guid].device_id = device_id_;
        RE2::PartialMatch(rest, lid_, &nodes_[guid].lid);
      }
      return map_.has_links = true;
    }
    Link link;
    std::string own_guid;
    std::string far_guid;
    if (!RE2::FullMatch(line, port_line_, &link.a.port, &own_guid, RE2::Hex(&link.b.node),
                        &link.b.port, &far_guid, &rest)) {
      return false;
    }
    link.a.node = switch_.value_or(parse_guid(own_guid).value_or(0));
    link.b.node = parse_guid(far_guid).value_or(link.b.node);
    if (!switch_) {
      Node& node = node_with(link.a.node, description_);
      node.device_id = device_id_;
      RE2::PartialMatch(rest, lid_, &node.lid);
    }
    if (std::string speed; RE2::PartialMatch(rest, speed_, &link.lanes, &speed)) {
      link.lane_gbps = lane_speed_named(speed);
    }
    map_.links.push_back(link);
    return true;
  }

  bool take_link_info(const std::string& line) {
    uint64_t guid = 0;
    std::string description;
    if (RE2::FullMatch(line, switch_heading_, RE2::Hex(&guid), &description) ||
        RE2::FullMatch(line, adapter_heading_, &description)) {
      begin_node(guid != 0, guid, description);
      return true;
    }
    LinkByLid link;
    std::string own_guid;
    std::string state;
    std::string far;
    int lid = 0;
    if (line.starts_with("Link info:")) {  // ibqueryerrors -r has only the links with errors
      return true;
    }
    if (!RE2::FullMatch(line, link_line_, &own_guid, &description, &lid, &link.near.port, &state,
                        &far)) {
      return false;
    }
    map_.has_links = true;
    link.near.node = parse_guid(own_guid).value_or(switch_.value_or(0));
    const bool was_listed = nodes_.contains(link.near.node);
    Node& node = node_with(link.near.node,
                           description.empty() ? description_ : std::string(trim(description)));
    // With -l nothing says which is a switch, but only a switch has one GUID on two lines.
    node.is_switch = node.is_switch || (was_listed && last_listed_ == node.guid);
    last_listed_ = node.guid;
    node.lid = lid;
    if (!contains(state, "LinkUp")) {
      return true;
    }
    RE2::PartialMatch(state, lanes_and_speed_, &link.lanes, &link.lane_gbps);
    if (RE2::PartialMatch(far, far_end_, &link.far_lid, &link.far_port, &link.far_description)) {
      by_lid_.push_back(link);
    } else {
      map_.silent.push_back(link.near);
    }
    return true;
  }

  bool take_errors(const std::string& line) {
    std::string guid;
    std::string rest;
    if (RE2::FullMatch(line, errors_heading_, &guid, &description_)) {
      switch_ = parse_guid(guid);
      is_of_traffic_ = line.starts_with("Data");
      return awaits_summary_ = true;
    }
    if (line.starts_with("## Summary:")) {
      awaits_summary_ = false;
      map_.has_counters = !std::exchange(is_of_traffic_, false) || map_.has_counters;
      return true;
    }
    if (RE2::FullMatch(line, filter_line_, &rest)) {
      for (const CounterKind& counter : kCounters) {
        if (contains(rest, counter.name) && !contains(rest, counter.name + std::string(" = 0]"))) {
          map_.unread.push_back(
              fmt::format("{}, which ibqueryerrors was told to leave out in part "
                          "or whole",
                          counter.name));
        }
      }
      return true;
    }
    PortId at;
    std::string port;
    if (!RE2::FullMatch(line, errors_line_, RE2::Hex(&at.node), &port, &rest)) {
      return false;
    }
    if (port != "ALL" && !is_of_traffic_) {
      at.port = std::stoi(port);
      node_with(at.node, description_).is_switch |= switch_.has_value();
      take_counts(at, rest);
    }
    return true;
  }

  void take_counts(const PortId& at, const std::string& text) {
    Reading& reading = readings_[at] = {at, std::vector<int64_t>(kCounters.size())};
    std::string name;
    std::string in_units;
    int64_t count = 0;
    for (re2::StringPiece rest(text);
         RE2::FindAndConsume(&rest, count_, &name, &count, &in_units);) {
      const auto* kind = std::ranges::find(kCounters, name, &CounterKind::name);
      if (kind != kCounters.end()) {
        reading.counts[kind - kCounters.begin()] = count;
        reading.is_extended = !in_units.empty();
      }
    }
  }

  void resolve_lids() {
    std::map<int, uint64_t> by_lid;
    std::multimap<std::string, uint64_t> by_description;
    for (const auto& [guid, node] : nodes_) {
      by_lid[node.lid] = guid;
      by_description.emplace(node.description, guid);
    }
    for (const LinkByLid& link : by_lid_) {
      const std::string description(trim(link.far_description));
      const bool has_lid = link.far_lid != 0 && by_lid.contains(link.far_lid);
      if (!has_lid && !by_description.contains(description)) {
        throw InputError(
            fmt::format("the output is cut off: it has a link to \"{}\", and not that node",
                        printable(description, 80)));
      }
      if (has_lid || by_description.count(description) == 1) {  // or its other end lists it
        const uint64_t far =
            has_lid ? by_lid[link.far_lid] : by_description.find(description)->second;
        map_.links.push_back({link.near, {far, link.far_port}, link.lanes, link.lane_gbps});
      }
    }
  }

  const RE2 device_id_line_{"devid=0x([0-9a-f]{1,4})"};
  const RE2 node_line_{R"re((Switch|Ca|Rt)\s+\d+\s+"[SHR]-([0-9a-f]{1,16})"\s+#\s+"(.*)"(.*))re"};
  const RE2 port_line_{
      R"re(\[(\d{1,3})\](?:\[ext \d+\])?(?:\(([0-9a-f]{1,16})\))?\s+"[SHR]-([0-9a-f]{1,16})")re"
      R"re(\[(\d{1,3})\](?:\[ext \d+\])?(?:\(([0-9a-f]{1,16})\))?\s*(.*))re"};
  const RE2 lid_{R"(\blid (\d{1,5}))"};
  const RE2 speed_{R"re(" lid \d+ (\d{1,2})x(\w+))re"};
  const RE2 switch_heading_{"Switch: 0x([0-9a-f]{16}) (.*):"};
  const RE2 adapter_heading_{"(?:CA|Router): (.*):"};
  const RE2 link_line_{R"re((0x[0-9a-f]{16})?\s*(?:"(.*?)")?\s*(\d{1,5})\s+(\d{1,3})\[[ \d]*\] )re"
                       R"re(==\((.*?)\)==>(.*))re"};
  const RE2 lanes_and_speed_{R"((\d{1,2})X\s+(\d[\d.]*) Gbps)"};
  const RE2 far_end_{R"re((\d{1,5})\s+(\d{1,3})\[[ \d]*\] "(.*)")re"};
  const RE2 errors_heading_{R"re((?:Errors|Data Counters) for (?:0x([0-9a-f]{1,16}) )?"(.*)")re"};
  const RE2 errors_line_{R"(GUID 0x([0-9a-f]{1,16}) port (ALL|\d{1,3}):(.*))"};
  const RE2 count_{R"(\[(\w+) == (\d{1,18})( \()?)"};
  const RE2 filter_line_{"## (?:Thresholds|Suppressed):(.*)"};
  const RE2 of_a_port_{R"(^\[\d+\][\s(\[]+["0-9a-f]|\] ==\(|^GUID 0x)"};
  const RE2 failure_{"^ibwarn:.*(failed|timed out)|bad status|PMA query failures"};

  Map map_{.has_links = false};
  std::map<uint64_t, Node> nodes_;
  std::map<PortId, Reading> readings_;
  std::vector<LinkByLid> by_lid_;
  size_t known_lines_ = 0;
  // Of the node whose lines these are.
  std::string description_;
  std::optional<uint64_t> switch_;
  int device_id_ = 0;
  uint64_t last_listed_ = 0;
  bool is_of_traffic_ = false;
  bool awaits_summary_ = false;
  bool has_failures_ = false;
};

}  // namespace

Map parse_saved_outputs(const std::vector<SavedOutput>& outputs) {
  OutputReader reader;
  for (const SavedOutput& output : outputs) {
    reader.read(output);
  }
  Map map = reader.finish();
  normalise(map);
  return map;
}

}  // namespace requal::fabric
