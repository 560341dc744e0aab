#pragma once
// One reading of one network: its switches, its hosts' ports, and the links between them.
#include <array>
#include <cstdint>
#include <optional>
#include <unordered_map>

#include "platform/described.hpp"
#include "platform/file.hpp"
#include "platform/text.hpp"

namespace requal::fabric {

struct PortId {
  uint64_t node = 0;
  int port = 0;

  auto operator<=>(const PortId&) const = default;
};
BOOST_DESCRIBE_STRUCT(PortId, (), (node, port))

struct PortHash {
  size_t operator()(const PortId& id) const { return (id.node * 257) + id.port; }
};
template <class Value>
using ByPort = std::unordered_map<PortId, Value, PortHash>;

// A switch, or one port of an HCA. That goes by its port's GUID, which is all that some tools give.
struct Node {
  uint64_t guid = 0;
  std::string description;
  bool is_switch = false;
  int device_id = 0;
  int lid = 0;
  std::string routes;  // of a switch: the port for each LID, in two hex digits
  // From the store, by GUID, since a tenant can set a description.
  std::string host;
  std::string part;
  std::string position;
};
BOOST_DESCRIBE_STRUCT(Node, (),
                      (guid, description, is_switch, device_id, lid, routes, host, part, position))

// The last two are remembered from an earlier scan. One is `unseen` behind a node that is silent.
BOOST_DEFINE_ENUM_CLASS(LinkState, up, gone, unseen)

struct Link {
  PortId a;  // the host's end, if it has one
  PortId b;
  int lanes = 0;  // this and the next are 0 where they are not known
  double lane_gbps = 0;
  LinkState state = LinkState::up;
  int most_lanes = 0;  // that it has had
  double most_lane_gbps = 0;
  int64_t bytes = -1;     // both ways, since its counters were reset; -1 if they were not read
  std::string port_name;  // of `b`, on Ethernet, where its number is made from this
};
BOOST_DESCRIBE_STRUCT(Link, (),
                      (a, b, lanes, lane_gbps, state, most_lanes, most_lane_gbps, bytes, port_name))

struct CounterKind {
  const char* name;  // as InfiniBand's tools print it
  const char* words;
  int bits;  // where a port has no extended counters
  double most_an_hour;
};

// Those that tell of a cable. Discards and waits tell of congestion, and are left out. Their order
// is stored. 120 symbol errors an hour is the limit of the InfiniBand specification.
inline constexpr auto kCounters = std::to_array<CounterKind>({
    {"SymbolErrorCounter", "symbol errors", 16, 120},
    {"PortRcvErrors", "receive errors", 16, 120},
    {"LinkErrorRecoveryCounter", "link recoveries", 8, 0},
    {"LocalLinkIntegrityErrors", "link integrity errors", 4, 0},
    {"ExcessiveBufferOverrunErrors", "buffer overruns", 4, 0},
    {"LinkDownedCounter", "losses of the link", 8, 1},
});
inline constexpr size_t kLinkDowned = kCounters.size() - 1;

struct Reading {
  PortId at;
  std::vector<int64_t> counts;  // by kCounters
  bool is_extended = false;     // so none of them sticks

  [[nodiscard]] int64_t count(size_t counter) const {
    return counter < counts.size() ? counts[counter] : 0;
  }
  [[nodiscard]] bool is_saturated(size_t counter) const {
    return !is_extended && count(counter) == (int64_t{1} << kCounters.at(counter).bits) - 1;
  }
};
BOOST_DESCRIBE_STRUCT(Reading, (), (at, counts, is_extended))

// A cable, or the transceiver at one end of a fibre.
struct Cable {
  PortId at;
  std::string serial;
  std::string vendor;
  std::string model;
  std::optional<double> received_dbm;  // of its weakest lane in use
  std::optional<double> least_dbm;     // its own alarm threshold
  std::optional<double> raw_ber;
  std::optional<double> effective_ber;  // after error correction

  bool operator==(const Cable&) const = default;
};
BOOST_DESCRIBE_STRUCT(Cable, (),
                      (at, serial, vendor, model, received_dbm, least_dbm, raw_ber, effective_ber))

struct Map {
  int64_t read_ms = 0;
  bool is_ethernet = false;
  bool has_links = true;
  bool has_counters = false;
  std::vector<Node> nodes;
  std::vector<Link> links;
  std::vector<Reading> readings;  // a port that is in neither this nor `uncounted` has all zeros
  std::vector<PortId> uncounted;
  std::vector<PortId> silent;  // up, and the far end does not answer
  std::vector<Cable> cables;
  Strings unread;
};
BOOST_DESCRIBE_STRUCT(Map, (),
                      (read_ms, is_ethernet, has_links, has_counters, nodes, links, readings,
                       uncounted, silent, cables, unread))

// All that one machine has read at one go.
struct Scan {
  static constexpr size_t kMostBytes = 64 * kMiB;

  std::vector<Map> subnets;
  // Its own ports: their cables, and on Ethernet their switches. Only its own agent sends this.
  std::optional<Map> own_ports;
  Strings unread;
};
BOOST_DESCRIBE_STRUCT(Scan, (), (subnets, own_ports, unread))

inline constexpr const char* kScanRoute = "/v1/fabric/scans";

// "0x0002c90300a1b2c3"
std::string format_guid(uint64_t guid);
// With or without "0x" and colons.
std::optional<uint64_t> parse_guid(std::string_view text);
// The same in every scan, whichever end comes first.
std::string key_of(const Link& link);
// "4x NDR", "100 Gb/s"
std::string speed_of(int lanes, double lane_gbps);
// 0 for a name that is not known.
double lane_speed_named(std::string_view name);

// Looks things up in a map, which must outlive it and stay as it is.
class MapIndex {
 public:
  explicit MapIndex(const Map& map);

  [[nodiscard]] const Map& map() const { return map_; }
  [[nodiscard]] const Node* find(uint64_t guid) const;
  // One with no description, if the map lacks it.
  [[nodiscard]] const Node& node(uint64_t guid) const;
  [[nodiscard]] const Link* link_at(const PortId& port) const;
  [[nodiscard]] const Reading* reading_at(const PortId& port) const;
  [[nodiscard]] const Cable* cable_at(const PortId& port) const;
  [[nodiscard]] bool is_between_switches(const Link& link) const {
    return node(link.a.node).is_switch && node(link.b.node).is_switch;
  }

 private:
  const Map& map_;
  Node unknown_;
  std::unordered_map<uint64_t, const Node*> nodes_;
  ByPort<const Link*> links_;
  ByPort<const Reading*> readings_;
  ByPort<const Cable*> cables_;
};

// Puts each link's ends in their order, drops doubles, and makes the texts printable. Any map from
// outside goes through this.
void normalise(Map& map);

}  // namespace requal::fabric
