#pragma once
// Reads InfiniBand subnets through this machine's ports. It sets nothing.
#include "health/fabric/scanner.hpp"

namespace requal::fabric {

// Each subnet once, however many ports lead to it. What cannot be read goes into `scan.unread`.
void read_subnets(const ScanOrder& order, Scan& scan);

}  // namespace requal::fabric
