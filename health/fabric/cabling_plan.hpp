#pragma once
// Which port is meant to be cabled to which.
#include "platform/text.hpp"

namespace requal::fabric {

struct PlannedEnd {
  std::string node;  // a description, a switch's or a host's name, or a GUID
  std::string port;  // a number, an Ethernet port's name, or a host's HCA
};

struct PlannedCable {
  PlannedEnd from;
  PlannedEnd to;
  size_t line = 0;
};

using CablingPlan = std::vector<PlannedCable>;

// From CSV. Throws InputError, naming `file` and each bad line.
CablingPlan parse_cabling_plan(std::string_view csv, const std::string& file);

}  // namespace requal::fabric
