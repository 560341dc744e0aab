#include "harness/rail_network.hpp"

#include <fmt/format.h>

#include "harness/kit/interface.hpp"
#include "harness/kit/rail_port.hpp"

namespace requal {
namespace {

constexpr int kRailsPerBlock = 32;
constexpr int kRailsOfAGroup = 16;
constexpr int kFirstRoutingTable = 1000;

// Of one end of one rail. Each rail is a network of two, so that its traffic keeps to it.
std::string block_address(int block, int ordinal, bool serves) {
  const int number = (2 * ((block * kRailsPerBlock) + ordinal)) + (serves ? 0 : 1);
  return fmt::format("198.19.{}.{}", number / 256, number % 256);
}

// Returns the interface that is to have the address. IPoIB's own is in the port's first partition.
std::string bring_up(RailNetwork& network, const std::string& parent, int partition) {
  network.commands.push_back({"ip", "link", "set", parent, "up"});
  std::string name = parent;
  if (partition != 0) {
    const int key = partition | kFullMember;
    name = fmt::format("{}.{:04x}", parent, key);
    network.commands.push_back({"ip", "link", "add", "link", parent, "name", name, "type", "ipoib",
                                "pkey", fmt::format("{:#x}", key)});
    network.commands.push_back({"ip", "link", "set", name, "up"});
  }
  network.interfaces.push_back(name);
  return name;
}

// Each rail has a routing table of its own, or all would leave by the first one's gateway.
void add_site_address(RailNetwork& network, const std::string& interface, const RailAddress& rail,
                      int ordinal) {
  const std::string table = std::to_string(kFirstRoutingTable + ordinal);
  std::vector<Strings>& commands = network.commands;
  // Each address is a GID, and RDMA must find no other.
  commands.push_back({"ip", "-4", "address", "flush", "dev", interface});
  commands.push_back({"ip", "address", "add",
                      rail.address + rail.subnet.substr(rail.subnet.find('/')), "dev", interface});
  commands.push_back({"ip", "route", "add", rail.subnet, "dev", interface, "table", table});
  if (!rail.gateway.empty()) {
    commands.push_back(
        {"ip", "route", "add", "default", "via", rail.gateway, "dev", interface, "table", table});
  }
  commands.push_back({"ip", "rule", "add", "pref", "100", "from", rail.address, "table", table});
  if (!rail.peer_address.empty()) {  // for a connection that has no source address yet
    commands.push_back(
        {"ip", "rule", "add", "pref", "200", "to", rail.peer_address, "table", table});
    network.peer_doors.push_back({rail.peer_address, kPeerPort});
  }
}

}  // namespace

std::string group_address(int number, int ordinal) {
  return fmt::format("198.18.{}.{}", (ordinal * 16) + ((number + 1) / 256), (number + 1) % 256);
}

RailNetwork plan_rail_network(const fs::path& root, const Parts& rails, const Fabric& fabric,
                              const std::optional<Peering>& peering,
                              const std::optional<Gathering>& gathering) {
  RailNetwork network;
  for (const Part& rail : rails) {
    const auto interface = network_interface_of(root, rail);
    if (!interface) {
      continue;
    }
    const std::string parent = interface->filename();
    const RailAddress* given = address_of(fabric, rail);
    const bool is_ethernet = is_roce(root, rail);
    const int partition = is_ethernet ? 0 : fabric.partition;
    if (const auto mtu = given != nullptr && given->mtu ? given->mtu : fabric.mtu;
        mtu && is_ethernet) {
      network.commands.push_back({"ip", "link", "set", parent, "mtu", std::to_string(*mtu)});
    }
    if (given != nullptr) {
      add_site_address(network, bring_up(network, parent, partition), *given, rail.ordinal);
      if (gathering && network.interfaces.size() == 1 && !given->gateway.empty()) {
        network.commands.push_back({"ip", "route", "add", "default", "via", given->gateway});
      }
    } else if (!fabric.rails.empty() && rail.expected) {
      // Its traffic would fail, and that would be laid on its cable.
      throw std::runtime_error(fmt::format("{} has no row for this host's rail {}, at {}",
                                           fabric.address_file, rail.ordinal, rail.position));
    } else if (fabric.rails.empty() && gathering && rail.ordinal < kRailsOfAGroup) {
      const std::string name = bring_up(network, parent, partition);
      network.commands.push_back({"ip", "-4", "address", "flush", "dev", name});
      network.commands.push_back({"ip", "address", "add",
                                  group_address(gathering->address, rail.ordinal) + "/20", "dev",
                                  name});
    } else if (fabric.rails.empty() && peering && rail.ordinal < kRailsPerBlock) {
      const std::string name = bring_up(network, parent, partition);
      const int block = peering->address_block;
      network.commands.push_back({"ip", "address", "add",
                                  block_address(block, rail.ordinal, peering->serves) + "/31",
                                  "dev", name});
      network.peer_doors.push_back({block_address(block, rail.ordinal, true), kPeerPort});
    }
  }
  return network;
}

}  // namespace requal
