#pragma once
#include "orchestrator/fleet/acceptance/document.hpp"
#include "results/html.hpp"

namespace requal::acceptance {

// Of the links that the batch's hosts have or may use. Adds what went unchecked to `not_checked`.
FabricPicture picture_of(Transaction& transaction, const Acceptance& acceptance,
                         const Criteria& criteria, Strings& not_checked);

html::Html draw(const FabricPicture& picture);

}  // namespace requal::acceptance
