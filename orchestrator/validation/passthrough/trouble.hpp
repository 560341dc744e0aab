#pragma once
#include <vector>

#include "platform/described.hpp"
#include "platform/text.hpp"

namespace requal {

BOOST_DEFINE_ENUM_CLASS(Gravity,
                        stops,    // no test VM is made
                        spoils,   // the VM is made, and some of its checks cannot pass
                        skews,    // sound parts may measure slow
                        unknown)  // it could not be looked at

// Something about a host's set-up that a run should not meet unawares.
struct SetupTrouble {
  Gravity gravity = Gravity::stops;
  std::string code;  // stable, for scripts
  Strings parts;     // empty if it concerns the whole host
  std::string what;
  std::string remedy;
  Strings checks;  // those that it skews; empty for all
};
BOOST_DESCRIBE_STRUCT(SetupTrouble, (), (gravity, code, parts, what, remedy, checks))

using Troubles = std::vector<SetupTrouble>;

}  // namespace requal
