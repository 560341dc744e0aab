#pragma once
#include "harness/run_folder.hpp"
#include "orchestrator/store/store.hpp"

namespace requal {

// Adds to an unfinished run what the fabric's scans have against its host's links, whose far end no
// check can see. Errors that were counted wholly within the run fail the rail. Anything else may
// have been mended since, and is only mentioned.
void add_link_evidence(Transaction& transaction, RunFolder& folder);

}  // namespace requal
