#pragma once
// Tells whether the files of an image are still as they were built. A file is hashed again only if
// it was touched, or was last hashed over a day ago, so that a run pays for a few `stat` calls.
#include "platform/file.hpp"
#include "platform/text.hpp"

namespace requal {

// Writes `list`, with the size and the hash of each file. They are named from the list's folder.
void record_digests(const fs::path& list, const Strings& files);
// Names the first file that is not as `list` has it, and says how; empty if all are.
std::string find_damage(const fs::path& list);

// The same for a base, which has its list in its folder.
void record_base(const fs::path& base);
// A base from before there were lists gets one, if each file is as long as its own header says.
std::string find_damage_in_base(const fs::path& base);
// Copies each damaged file from `other`, if that has it as it was built.
void restore_base(const fs::path& base, const fs::path& other);

}  // namespace requal
