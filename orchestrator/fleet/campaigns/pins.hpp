#pragma once
// The image that each pool pins, and its trial. Each function works inside the caller's
// transaction, and throws InputError before it has changed anything.
#include "orchestrator/store/campaign_records.hpp"

namespace requal::campaigns {

// What asks for a pin. The trial's kind, pool and image are filled in.
struct PinRequest {
  std::string image;
  bool skip_trial = false;
  CampaignSpec trial;
};
BOOST_DESCRIBE_STRUCT(PinRequest, (), (image, skip_trial, trial))

struct PinAnswer {
  std::optional<ImagePin> pin;  // that is in force
  std::optional<Campaign> trial;
};
BOOST_DESCRIBE_STRUCT(PinAnswer, (), (pin, trial))

CampaignSpec trial_for(const std::string& pool, const PinRequest& request);
// `trial` was checked.
PinAnswer ask_for_pin(Transaction& transaction, const CampaignSpec& trial, bool skips_trial,
                      int64_t now_ms);
void unpin_image(Transaction& transaction, const std::string& pool);

// Pins the image if its trial has passed. Returns the campaign's last word.
std::string conclude_trial(Transaction& transaction, const Campaign& trial, const Tally& counts);

}  // namespace requal::campaigns
