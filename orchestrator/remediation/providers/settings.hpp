#pragma once
// What the readers of providers' settings share. Each throws InputError, naming the line.
#include "orchestrator/validation/command_settings.hpp"

namespace requal::providers {

// Empty if the key is absent.
fs::path file_at(const ConfigNode& settings, std::string_view key, const fs::path& folder);

}  // namespace requal::providers
