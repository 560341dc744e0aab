#pragma once
#include <string>
#include <vector>

#include "platform/text.hpp"

namespace requal {

// Aligned columns for a terminal. Control characters in a cell are shown as spaces.
std::string format_table(const std::vector<Strings>& rows, const std::string& indent = "");

}  // namespace requal
