#pragma once
#include <string>

#include "platform/file.hpp"

namespace requal {

// Reads a file that a person saved, as UTF-8 with \n line ends and no byte order mark. It may be
// UTF-8, UTF-16 or Windows-1252. Throws InputError if it is unreadable, binary or too large.
std::string read_text_file(const fs::path& path, size_t max_bytes);

}  // namespace requal
