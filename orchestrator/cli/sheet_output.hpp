#pragma once
#include "orchestrator/cli/session.hpp"

namespace requal::cli {

// Writes a file that the user named, whole or not at all. Throws InputError.
void write_output(const fs::path& file, std::string_view bytes);

// Writes CSV to `file`, or to standard output if that is empty. Throws InputError.
ExitStatus put_sheet(const Session& session, const std::string& csv, const std::string& file);

}  // namespace requal::cli
