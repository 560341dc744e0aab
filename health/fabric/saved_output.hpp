#pragma once
// What ibnetdiscover, iblinkinfo and ibqueryerrors printed.
#include "health/fabric/map.hpp"

namespace requal::fabric {

struct SavedOutput {
  std::string name;
  std::string text;  // of one tool, or of several in a row
  int64_t saved_ms = 0;
};

// All are of one subnet at one time. Throws InputError, naming the file and the line.
Map parse_saved_outputs(const std::vector<SavedOutput>& outputs);

}  // namespace requal::fabric
