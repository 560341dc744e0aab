#pragma once
#include <functional>
#include <stop_token>

#include "platform/clock.hpp"
#include "platform/config.hpp"
#include "platform/file.hpp"

namespace requal::providers {

// Turns a host off and on again. Throws std::runtime_error.
using PowerCycle =
    std::function<void(const std::string& host, const Deadline&, const std::stop_token&)>;

// Through the host's BMC. Throws InputError for bad settings.
PowerCycle redfish_power_cycle(const ConfigNode& settings, const fs::path& folder);

}  // namespace requal::providers
