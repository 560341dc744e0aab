#pragma once
// Reads the fabric from this machine, in a child process with a deadline.
#include <stop_token>

#include "health/fabric/map.hpp"

namespace requal::fabric {

// Given to requal-fabric as its argument.
struct ScanOrder {
  bool reads_subnets = true;
  bool in_depth = false;  // with routes and traffic, which group runs need
  bool reads_own_ports = false;
  std::string device;  // empty for all
  std::string root = "/";
};
BOOST_DESCRIBE_STRUCT(ScanOrder, (), (reads_subnets, in_depth, reads_own_ports, device, root))

// A Scan, as JSON. Throws std::runtime_error.
std::string scan_here(const fs::path& programs_dir, const ScanOrder& order,
                      const std::stop_token& stop);

}  // namespace requal::fabric
