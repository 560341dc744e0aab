#pragma once
// How a test VM's rails get their addresses and routes.
#include "harness/job.hpp"

namespace requal {

inline constexpr uint16_t kPeerPort = 7700;

// A member of a group has a number, and each rail a network of them in 198.18.0.0/16.
inline constexpr int kGroupAddresses = 4094;
std::string group_address(int number, int ordinal);

struct RailNetwork {
  std::vector<Strings> commands;  // that set it up, in order
  Strings interfaces;             // that then have an address
  std::vector<Endpoint> peer_doors;
};

// Changes nothing. Throws std::runtime_error if the site's addresses leave out a rail.
RailNetwork plan_rail_network(const fs::path& root, const Parts& rails, const Fabric& fabric,
                              const std::optional<Peering>& peering,
                              const std::optional<Gathering>& gathering = {});

}  // namespace requal
