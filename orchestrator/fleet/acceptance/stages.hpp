#pragma once
// Takes a delivery through inventory, the map, burn-in and the groups. Each stage but the map is a
// campaign, and all that is known is in the store, so any server may take the next step.
#include "orchestrator/fleet/acceptance/document.hpp"
#include "orchestrator/fleet/fabric/fresh_scan.hpp"

namespace requal::acceptance {

// `spec` was checked. One that is open goes on as it is. One that has ended gets another pass, over
// the hosts that did not pass, have other parts now, or are new. Throws InputError.
Acceptance begin(Transaction& transaction, const std::string& name, const CampaignSpec& spec,
                 const std::optional<std::vector<PackedPart>>& packing_list);

// Ends its campaign. What it has found so far still makes a document. Throws InputError.
Acceptance cancel(Transaction& transaction, const std::string& name);

// One step of each that is open. Returns those that are ready for compile() and conclude().
Strings advance(Transaction& transaction, int64_t now_ms,
                const fabric::HasTriedScan& has_tried_scan);
void conclude(Transaction& transaction, const Document& document);

}  // namespace requal::acceptance
