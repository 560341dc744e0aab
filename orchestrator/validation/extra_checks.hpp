#pragma once
// What the fault that emptied a host adds to its validation.
#include "harness/job.hpp"
#include "orchestrator/validation/passthrough/drive_history.hpp"

namespace requal {

// By the fault's name in the catalog, such as xid-79. Empty if the usual plan is enough.
Strings extra_checks_for(const std::string& fault);

// Adds each check to the plan, or makes it longer if it is there, lifting the profile's cap on it.
// One that has no part to run on is dropped. Throws InputError if one is not built in.
void add_extra_checks(const Strings& names, const Catalog& catalog, Plan& plan, Profile& profile);

}  // namespace requal
