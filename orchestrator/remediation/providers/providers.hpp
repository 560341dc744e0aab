#pragma once
// What carries out a repair's action, and what powers a host, each made from its settings. Relative
// paths are taken from `folder`. Bad settings throw InputError.
#include <memory>

#include "orchestrator/remediation/provider.hpp"
#include "orchestrator/validation/site.hpp"
#include "platform/config.hpp"

namespace requal {

// A node is the domain of its name, on a host of the site's store.
std::unique_ptr<remediation::Provider> make_libvirt_provider(const ConfigNode& settings,
                                                             const fs::path& folder,
                                                             const Site& site);
std::unique_ptr<remediation::Provider> make_command_provider(const ConfigNode& settings,
                                                             const fs::path& folder,
                                                             const Site& site);
std::unique_ptr<remediation::PowerSwitch> make_power_switch(const ConfigNode& settings,
                                                            const fs::path& folder,
                                                            const Site& site);

}  // namespace requal
