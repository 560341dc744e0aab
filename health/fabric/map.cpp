#include "health/fabric/map.hpp"

#include <algorithm>
#include <charconv>
#include <unordered_set>

#include <fmt/format.h>

namespace requal::fabric {
namespace {

constexpr size_t kLongestText = 128;
constexpr size_t kMostUnread = 20;

constexpr auto kSpeeds = std::to_array<std::pair<std::string_view, double>>({{"SDR", 2.5},
                                                                             {"DDR", 5},
                                                                             {"QDR", 10},
                                                                             {"FDR10", 10},
                                                                             {"FDR", 14.0625},
                                                                             {"EDR", 25.78125},
                                                                             {"HDR", 53.125},
                                                                             {"NDR", 106.25},
                                                                             {"XDR", 212.5}});

template <class Table>
typename Table::mapped_type pointer_in(const Table& table, const typename Table::key_type& key) {
  const auto found = table.find(key);
  return found != table.end() ? found->second : nullptr;
}

}  // namespace

std::string format_guid(uint64_t guid) { return fmt::format("{:#018x}", guid); }

std::optional<uint64_t> parse_guid(std::string_view text) {
  std::string digits(text.substr(text.starts_with("0x") || text.starts_with("0X") ? 2 : 0));
  std::erase(digits, ':');
  uint64_t guid = 0;
  const char* end = digits.data() + digits.size();
  const auto [stop, error] = std::from_chars(digits.data(), end, guid, 16);
  return error == std::errc() && stop == end ? std::optional(guid) : std::nullopt;
}

std::string key_of(const Link& link) {
  const auto [first, second] = std::minmax(link.a, link.b);
  return fmt::format("{:x}:{}-{:x}:{}", first.node, first.port, second.node, second.port);
}

std::string speed_of(int lanes, double lane_gbps) {
  const auto* named =
      std::ranges::find_if(kSpeeds, [&](auto& it) { return it.second == lane_gbps; });
  return lanes > 0 && named != kSpeeds.end()
             ? fmt::format("{}x {}", lanes, named->first)
             : fmt::format("{:g} Gb/s", std::max(lanes, 1) * lane_gbps);
}

double lane_speed_named(std::string_view name) {
  const auto* named = std::ranges::find_if(kSpeeds, [&](auto& it) { return it.first == name; });
  return named != kSpeeds.end() ? named->second : 0;
}

MapIndex::MapIndex(const Map& map) : map_(map) {
  nodes_.reserve(map.nodes.size());
  links_.reserve(2 * map.links.size());
  for (const Node& node : map.nodes) {
    nodes_.emplace(node.guid, &node);
  }
  for (const Link& link : map.links) {
    links_.emplace(link.a, &link);
    links_.emplace(link.b, &link);
  }
  for (const Reading& reading : map.readings) {
    readings_.emplace(reading.at, &reading);
  }
  for (const Cable& cable : map.cables) {
    cables_.emplace(cable.at, &cable);
  }
}

const Node* MapIndex::find(uint64_t guid) const { return pointer_in(nodes_, guid); }

const Node& MapIndex::node(uint64_t guid) const {
  const Node* found = find(guid);
  return found != nullptr ? *found : unknown_;
}

const Link* MapIndex::link_at(const PortId& port) const { return pointer_in(links_, port); }

const Reading* MapIndex::reading_at(const PortId& port) const {
  return pointer_in(readings_, port);
}

const Cable* MapIndex::cable_at(const PortId& port) const { return pointer_in(cables_, port); }

void normalise(Map& map) {
  std::unordered_map<uint64_t, bool> switches;
  std::erase_if(map.nodes, [&](const Node& node) {
    return !switches.emplace(node.guid, node.is_switch).second;
  });
  for (Node& node : map.nodes) {
    node.description = printable(trim(node.description), kLongestText);
    node.host = node.part = node.position = "";
  }
  std::unordered_set<PortId, PortHash> used;
  std::erase_if(map.links, [&](const Link& link) {
    return !switches.contains(link.a.node) || !switches.contains(link.b.node) ||
           !used.insert(link.a).second || !used.insert(link.b).second;
  });
  for (Link& link : map.links) {
    if (std::pair(switches[link.b.node], link.b) < std::pair(switches[link.a.node], link.a)) {
      std::swap(link.a, link.b);
    }
    link.state = LinkState::up;
    link.port_name = printable(link.port_name, kLongestText);
  }
  std::ranges::sort(map.links, {}, &Link::a);
  for (Reading& reading : map.readings) {
    reading.counts.resize(kCounters.size());
    for (int64_t& count : reading.counts) {
      count = std::max<int64_t>(count, 0);
    }
  }
  for (Cable& cable : map.cables) {
    for (std::string* text : {&cable.serial, &cable.vendor, &cable.model}) {
      *text = printable(*text, kLongestText);
    }
  }
  map.unread.resize(std::min(map.unread.size(), kMostUnread));
  for (std::string& text : map.unread) {
    text = printable(text, 400);
  }
}

}  // namespace requal::fabric
