#pragma once
// A profile drafted from what is stored of a host.
#include "orchestrator/validation/site.hpp"

namespace requal {

// From its last survey, with limits from its newest whole pass if that run's folder is kept. Throws
// InputError.
std::string draft_from_host(Transaction& transaction, const Site& site, const Host& host,
                            const std::string& profile_name);

}  // namespace requal
