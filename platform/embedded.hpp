#pragma once
#include <map>
#include <string>
#include <string_view>

namespace requal {

// Files compiled into a program by requal_embed(): the name without its ending, and the text.
using EmbeddedFiles = std::map<std::string, std::string_view>;

}  // namespace requal
