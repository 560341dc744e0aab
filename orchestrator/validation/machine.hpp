#pragma once
// The decisions of a validation, as pure functions.
//
//   recording -> booting -> checking -> tearing_down -> judging -> finished
//       \___________\___________\____abort___^  |  ^
//                                               held
//
// A peer whose work is done has its VM removed, and is given back, while the checks go on.
#include <string>
#include <vector>

#include "orchestrator/store/records.hpp"

namespace requal {

struct ValidationEvent {
  enum class Kind {
    done,
    failed,
    taken_over,  // by a new process, the old one being gone
  };
  Kind kind = Kind::done;
  Effect effect;
  std::string reason;
  bool is_interruption = false;  // someone asked for the run to end
};

Journal begin_validation(std::vector<RunHost> hosts);
// An event about an effect that is not pending changes nothing.
Journal decide(Journal journal, const ValidationEvent& event);

}  // namespace requal
