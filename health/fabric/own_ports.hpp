#pragma once
// What only a host can see of its rails: their cables, and on Ethernet the switch at the far end.
#include "health/fabric/map.hpp"

namespace requal::fabric {

// By mlxlink or ethtool, and lldpctl. A port with no link is left out. Nothing if there is no rail.
std::optional<Map> read_own_ports(const fs::path& root, const std::string& only_device);

// From `mlxlink -m -c` or `ethtool -m`. A port may use fewer lanes than its module has, and so one
// that is dark is passed over.
Cable parse_cable(std::string_view text);

}  // namespace requal::fabric
