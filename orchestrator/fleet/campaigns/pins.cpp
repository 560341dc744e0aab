#include "orchestrator/fleet/campaigns/pins.hpp"

#include <fmt/format.h>

#include "orchestrator/fleet/campaigns/control.hpp"

namespace requal::campaigns {
namespace {

ImagePin pin_image(Transaction& transaction, const std::string& pool, const std::string& image,
                   int64_t trial) {
  CampaignBook book(transaction);
  const ImagePin old = book.pin(pool).value_or(ImagePin());
  ImagePin pin{pool, image, old.image == image ? old.previous : old.image, trial, unix_now_ms()};
  book.save(pin);
  tell(transaction, "image.pinned",
       fmt::format("the pool {} pins the image {}, {}", pool, image,
                   trial == 0 ? "with no trial" : fmt::format("after campaign {}", trial)),
       to_json(pin).as_object());
  return pin;
}

}  // namespace

CampaignSpec trial_for(const std::string& pool, const PinRequest& request) {
  CampaignSpec trial = request.trial;
  trial.kind = CampaignKind::image_trial;
  trial.pool = pool;
  trial.image = request.image;
  return trial;
}

PinAnswer ask_for_pin(Transaction& transaction, const CampaignSpec& trial, bool skips_trial,
                      int64_t now_ms) {
  CampaignBook book(transaction);
  expect_none_open(transaction, series_of(trial));
  if (skips_trial) {
    return {pin_image(transaction, trial.pool, trial.image, 0)};
  }
  if (!transaction.first_allocatable(trial.pool)) {
    throw InputError(fmt::format(
        "the pool {} has no available host to try the image on; qualify one, or skip the trial",
        trial.pool));
  }
  return {book.pin(trial.pool), start_campaign(transaction, trial, now_ms)};
}

void unpin_image(Transaction& transaction, const std::string& pool) {
  CampaignBook book(transaction);
  if (!book.pin(lower(pool))) {
    throw InputError(fmt::format("the pool '{}' pins no image", printable(pool)));
  }
  book.remove_pin(lower(pool));
  tell(transaction, "image.unpinned", "the pool " + lower(pool) + " boots the newest image",
       {{"pool", lower(pool)}});
}

std::string conclude_trial(Transaction& transaction, const Campaign& trial, const Tally& counts) {
  const CampaignSpec& spec = trial.spec;
  const std::string why = why_trial_fails(trial, counts);
  if (why.empty()) {
    pin_image(transaction, spec.pool, spec.image, trial.id);
    return fmt::format("the pool {} now pins the image {}", spec.pool, spec.image);
  }
  std::string text = fmt::format("the image {} is not pinned: {}", spec.image, why);
  tell(transaction, "image.rejected", text,
       {{"pool", spec.pool}, {"image", spec.image}, {"campaign", trial.id}});
  return text;
}

}  // namespace requal::campaigns
