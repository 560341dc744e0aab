#pragma once
// What the fault that emptied a host adds to its validation.
#include "harness/job.hpp"
#include "orchestrator/validation/passthrough/drive_history.hpp"

namespace requal {

// Adds each check to the plan, or makes it longer if it is there, lifting the profile's cap on it.
// One that has no part to run on is dropped. Throws InputError if one is not built in.
void add_extra_checks(const Strings& names, const Catalog& catalog, Plan& plan, Profile& profile);

}  // namespace requal
