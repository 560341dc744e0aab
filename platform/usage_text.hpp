#pragma once
// What is made from a program's usages besides its parser, so that none of it can drift.
#include "platform/options.hpp"

namespace requal {

// In roff, up to the sections that usages cannot give, such as FILES.
std::string manual_page(const std::string& program, const std::vector<Usage>& usages,
                        const std::string& footer);

// In Markdown: each command with what it must be given, and its help.
std::string command_table(const std::vector<Usage>& usages);

// Lines of a word, a tab and its help. `words` follow the program's name, and the last is being
// typed. Nothing where a value is due, for which the shells offer files.
std::string completions(const std::vector<Usage>& usages, Strings words);

}  // namespace requal
