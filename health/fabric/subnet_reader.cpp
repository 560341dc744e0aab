#include "health/fabric/subnet_reader.hpp"

#include <algorithm>
#include <memory>
#include <set>
#include <span>

#include <endian.h>
#include <fmt/format.h>
#include <infiniband/ibnetdisc.h>
#include <infiniband/umad.h>

#include "health/fabric/mad_port.hpp"
#include "health/rail_port.hpp"

namespace requal::fabric {
namespace {

constexpr unsigned kDiscoveryQueriesAtOnce = 8;
constexpr unsigned kLinkUp = 5;
constexpr unsigned kActive = 4;
constexpr int kAllPorts = 0xff;
constexpr size_t kLidsABlock = 64;
constexpr size_t kMostRouteEntries = 16 * kMiB;

// Bits of the capability masks, as the InfiniBand specification numbers them.
constexpr unsigned kHasExtendedSpeeds = 1U << 14U;
constexpr unsigned kHasSecondMask = 1U << 15U;
constexpr unsigned kHasXdr = 1U << 11U;
constexpr unsigned kSumsAllPorts = 1U << 8U;
constexpr unsigned kHasExtendedErrors = 1U << 1U;

// By kCounters.
constexpr std::array kBasicFields{IB_PC_ERR_SYM_F,        IB_PC_ERR_RCV_F,
                                  IB_PC_LINK_RECOVERS_F,  IB_PC_ERR_LOCALINTEG_F,
                                  IB_PC_ERR_EXCESS_OVR_F, IB_PC_LINK_DOWNED_F};
constexpr std::array kExtendedFields{IB_PC_EXT_ERR_SYM_F,        IB_PC_EXT_ERR_RCV_F,
                                     IB_PC_EXT_LINK_RECOVERS_F,  IB_PC_EXT_ERR_LOCALINTEG_F,
                                     IB_PC_EXT_ERR_EXCESS_OVR_F, IB_PC_EXT_LINK_DOWNED_F};

unsigned field(uint8_t* bytes, MAD_FIELDS name) { return mad_get_field(bytes, 0, name); }

int64_t long_field(uint8_t* bytes, MAD_FIELDS name) {
  return static_cast<int64_t>(std::min<uint64_t>(mad_get_field64(bytes, 0, name), INT64_MAX / 8));
}

bool is_switch(const ibnd_node& node) { return node.type == IB_NODE_SWITCH; }

PortId id_of(const ibnd_port& port) {
  return {is_switch(*port.node) ? port.node->guid : port.guid, port.portnum};
}

int lanes_of(ibnd_port& port) {
  constexpr auto kWidths =
      std::to_array<std::pair<unsigned, int>>({{1, 1}, {2, 4}, {4, 8}, {8, 12}, {16, 2}});
  const auto* found = std::ranges::find(kWidths, field(port.info, IB_PORT_LINK_WIDTH_ACTIVE_F),
                                        &std::pair<unsigned, int>::first);
  return found != kWidths.end() ? found->second : 0;
}

double lane_gbps_of(ibnd_port& port) {
  ibnd_port* able = is_switch(*port.node) ? port.node->ports[0] : &port;
  const unsigned mask = able != nullptr ? field(able->info, IB_PORT_CAPMASK_F) : 0;
  // LinkSpeedExtActive2, which Debian 12's libibmad has no name for: bits 449 and 450.
  const bool is_xdr = (mask & kHasSecondMask) != 0 &&
                      (field(able->info, IB_PORT_CAPMASK2_F) & kHasXdr) != 0 &&
                      ((port.info[56] >> 5U) & 3U) == 1;
  const unsigned extended =
      (mask & kHasExtendedSpeeds) != 0 ? field(port.info, IB_PORT_LINK_SPEED_EXT_ACTIVE_F) : 0;
  const unsigned bit =
      extended != 0 ? extended << 3U : field(port.info, IB_PORT_LINK_SPEED_ACTIVE_F);
  constexpr std::array kNames{"SDR", "DDR", "QDR", "FDR", "EDR", "HDR", "NDR"};
  const auto index = static_cast<size_t>(std::countr_zero(bit));
  return lane_speed_named(is_xdr ? "XDR" : index < kNames.size() ? kNames.at(index) : "");
}

Node node_of(ibnd_node& node, uint64_t guid, int lid) {
  return {.guid = guid,
          .description = {node.nodedesc, strnlen(node.nodedesc, IB_SMP_DATA_SIZE)},
          .is_switch = is_switch(node),
          .device_id = static_cast<int>(field(node.info, IB_NODE_DEVID_F)),
          .lid = lid};
}

Reading reading_in(uint8_t* data, const PortId& at) {
  Reading reading{at};
  for (const MAD_FIELDS name : kBasicFields) {
    reading.counts.push_back(field(data, name));
  }
  return reading;
}

bool counts_any(const Reading& reading) {
  return std::ranges::any_of(reading.counts, [](int64_t count) { return count != 0; });
}

using Discovery = std::unique_ptr<ibnd_fabric_t, decltype(&ibnd_destroy_fabric)>;

Discovery discover(std::string device, int port) {
  MadPort(device, port).finish();  // which says why it cannot be opened, as the library does not
  ibnd_config config{};
  config.max_smps = kDiscoveryQueriesAtOnce;
  Discovery found(ibnd_discover_fabric(device.data(), port, nullptr, &config), ibnd_destroy_fabric);
  if (!found) {
    throw std::runtime_error("the subnet does not answer");
  }
  return found;
}

class SubnetReader {
 public:
  SubnetReader(const std::string& device, int port)
      : found_(discover(device, port)), mads_(device, port) {}

  Map read(bool in_depth) {
    for (ibnd_node* node = found_->nodes; node != nullptr; node = node->next) {
      add(*node);
    }
    if (map_.links.empty()) {
      throw std::runtime_error("nothing answers at the far end of its cable");
    }
    if (in_depth) {
      ask_traffic();
      ask_routes();
    }
    mads_.finish();
    return std::move(map_);
  }

 private:
  void add(ibnd_node& node) {
    std::vector<PortId> counted;
    if (is_switch(node)) {
      paths_.emplace_back(map_.nodes.size(), &node);
      map_.nodes.push_back(node_of(node, node.guid, node.smalid));
    }
    for (ibnd_port* port : std::span(node.ports + 1, node.numports)) {
      if (port == nullptr) {
        continue;
      }
      const PortId id = id_of(*port);
      if (!is_switch(node)) {
        map_.nodes.push_back(node_of(node, port->guid, port->base_lid));
      }
      if (port->remoteport == nullptr) {
        if (field(port->info, IB_PORT_PHYS_STATE_F) == kLinkUp) {
          map_.silent.push_back(id);
        }
        continue;
      }
      // Its own PortInfo may have gone unanswered.
      ibnd_port& far = *port->remoteport;
      if (std::pair(is_switch(*far.node), id_of(far)) < std::pair(is_switch(node), id)) {
        map_.links.push_back({id_of(far), id, std::max(lanes_of(*port), lanes_of(far)),
                              std::max(lane_gbps_of(*port), lane_gbps_of(far))});
        link_lids_.push_back(port->base_lid);
      }
      if (port->base_lid == 0 || field(port->info, IB_PORT_STATE_F) != kActive) {
        map_.uncounted.push_back(id);
      } else if (is_switch(node)) {
        counted.push_back(id);
      } else {
        ask_errors(port->base_lid, id);
      }
    }
    if (!counted.empty()) {
      ask_switch_errors(node.smalid, counted);
    }
  }

  // One query clears all ports of a switch that can sum them, and has no error.
  void ask_switch_errors(int lid, const std::vector<PortId>& ports) {
    const auto ask_each = [this, lid, ports] {
      std::ranges::for_each(ports, std::bind_front(&SubnetReader::ask_errors, this, lid));
    };
    mads_.ask_counters(lid, CLASS_PORT_INFO, 0, [=, this](uint8_t* abilities) {
      if (abilities == nullptr) {
        map_.uncounted.insert(map_.uncounted.end(), ports.begin(), ports.end());
      } else if ((field(abilities, IB_CPI_CAPMASK_F) & kSumsAllPorts) == 0) {
        ask_each();
      } else {
        mads_.ask_counters(lid, IB_GSI_PORT_COUNTERS, kAllPorts, [=](uint8_t* sums) {
          if (sums == nullptr || counts_any(reading_in(sums, {}))) {
            ask_each();
          }
        });
      }
    });
  }

  void ask_errors(int lid, const PortId& at) {
    mads_.ask_counters(lid, IB_GSI_PORT_COUNTERS, at.port, [=, this](uint8_t* data) {
      if (data == nullptr) {
        map_.uncounted.push_back(at);
      } else if (const Reading reading = reading_in(data, at); counts_any(reading)) {
        map_.readings.push_back(reading);
        for (size_t counter = 0; counter < kCounters.size(); ++counter) {
          if (reading.is_saturated(counter)) {
            ask_extended_errors(lid, map_.readings.size() - 1);
            break;
          }
        }
      }
    });
  }

  void ask_extended_errors(int lid, size_t index) {
    const auto take = [this, index](uint8_t* data) {
      Reading& reading = map_.readings[index];
      reading.is_extended = data != nullptr;
      for (size_t counter = 0; reading.is_extended && counter < kCounters.size(); ++counter) {
        reading.counts[counter] = long_field(data, kExtendedFields.at(counter));
      }
    };
    mads_.ask_counters(lid, CLASS_PORT_INFO, 0, [=, this](uint8_t* abilities) {
      if (abilities != nullptr && (field(abilities, IB_CPI_CAPMASK2_F) & kHasExtendedErrors) != 0) {
        mads_.ask_counters(lid, IB_GSI_PORT_COUNTERS_EXT, map_.readings[index].at.port, take);
      }
    });
  }

  void ask_traffic() {
    for (size_t index = 0; index < map_.links.size(); ++index) {
      if (link_lids_[index] == 0) {
        continue;
      }
      Link& link = map_.links[index];
      mads_.ask_counters(link_lids_[index], IB_GSI_PORT_COUNTERS_EXT, link.b.port,
                         [&link](uint8_t* data) {
                           if (data != nullptr) {  // it counts in words of four bytes
                             link.bytes = 4 * (long_field(data, IB_PC_EXT_XMT_BYTES_F) +
                                               long_field(data, IB_PC_EXT_RCV_BYTES_F));
                           }
                         });
    }
  }

  void ask_routes() {
    const auto blocks =
        static_cast<size_t>((std::ranges::max(map_.nodes, {}, &Node::lid).lid / kLidsABlock) + 1);
    if (paths_.size() * blocks * kLidsABlock > kMostRouteEntries) {
      return;
    }
    for (const auto& [index, node] : paths_) {
      std::string& routes = map_.nodes[index].routes;
      routes.assign(2 * blocks * kLidsABlock, 'f');
      for (size_t block = 0; block < blocks; ++block) {
        mads_.ask_switch(node->path_portid, IB_ATTR_LINEARFORWTBL, block,
                         [&routes, block](const uint8_t* ports) {
                           if (ports != nullptr) {
                             fmt::format_to(&routes[2 * block * kLidsABlock], "{:02x}",
                                            fmt::join(std::span(ports, kLidsABlock), ""));
                           }
                         });
      }
    }
  }

  Discovery found_;
  MadPort mads_;
  Map map_{.read_ms = unix_now_ms(), .has_counters = true};
  std::vector<int> link_lids_;                        // of each link's `b`
  std::vector<std::pair<size_t, ibnd_node*>> paths_;  // each switch, by its place in the map
};

struct LocalPort {
  std::string device;
  int number = 0;
  uint64_t guid = 0;
};

std::vector<LocalPort> linked_ports(const std::string& wanted) {
  std::vector<LocalPort> ports;
  const std::unique_ptr<umad_device_node, decltype(&umad_free_ca_device_list)> devices(
      umad_get_ca_device_list(), umad_free_ca_device_list);
  for (const umad_device_node* device = devices.get(); device != nullptr; device = device->next) {
    umad_ca_t adapter{};
    if (!is_one_of(wanted, {"", device->ca_name}) ||
        health::manages_nvswitches(fs::path("/sys/class/infiniband") / device->ca_name) ||
        umad_get_ca(device->ca_name, &adapter) < 0) {
      continue;
    }
    for (const umad_port_t* port : adapter.ports) {
      if (port != nullptr && port->phys_state == kLinkUp &&
          std::string_view(port->link_layer) != "Ethernet") {
        ports.push_back({device->ca_name, port->portnum, be64toh(port->port_guid)});
      }
    }
    umad_release_ca(&adapter);
  }
  return ports;
}

}  // namespace

void read_subnets(const ScanOrder& order, Scan& scan) {
  std::set<uint64_t> seen;
  for (const LocalPort& port : linked_ports(order.device)) {
    try {
      if (!seen.contains(port.guid)) {
        scan.subnets.push_back(SubnetReader(port.device, port.number).read(order.in_depth));
        std::ranges::transform(scan.subnets.back().nodes, std::inserter(seen, seen.end()),
                               &Node::guid);
      }
    } catch (const std::runtime_error& error) {
      scan.unread.push_back(
          fmt::format("the subnet at {} port {}: {}", port.device, port.number, error.what()));
    }
  }
}

}  // namespace requal::fabric
