#pragma once
// What a person asks of a campaign.
#include "orchestrator/store/campaign_records.hpp"
#include "orchestrator/validation/site.hpp"
#include "platform/error.hpp"

namespace requal::campaigns {

// Returns it as it is stored, once its figures, its hosts and its plan are seen to be sound. It
// only reads, and starts the check programs to do so.
CampaignSpec checked(const Site& site, Transaction& transaction, CampaignSpec spec,
                     bool may_name_files);
// "pool a, rack r1"
std::string scope_of(const CampaignSpec& spec);
// Equal for campaigns started by hand that do the same.
std::string series_of(const CampaignSpec& spec);

}  // namespace requal::campaigns
