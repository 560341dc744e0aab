// Takes campaigns on. The dispatcher runs their turns.
#include "orchestrator/fleet/acceptance/stages.hpp"
#include "orchestrator/fleet/campaigns/progress.hpp"
#include "orchestrator/fleet/campaigns/turns.hpp"
#include "orchestrator/server/fabric_duty.hpp"
#include "orchestrator/server/host_pool.hpp"
#include "orchestrator/validation/jobs/job_runner.hpp"

namespace requal::server {
namespace {

using campaigns::Needs;

constexpr Seconds kCampaignTick{0.5};
constexpr Seconds kBetweenBusyTicks{0.02};  // for other writers to get a turn
constexpr Seconds kBetweenTidyings{600};
constexpr int64_t kMembersKeptMs = 14 * kDayMs;

Needs needs_for(const DutyContext& duty, const CampaignSpec& spec, const std::string& host) {
  if (!spec.cluster.empty() && !is_one_of(spec.cluster, job_clusters_of(duty.settings))) {
    return {.error = jobs::why_no_jobs(spec.cluster)};
  }
  return campaigns::needs_of(duty.core.site(), spec, host);
}

class CampaignDuty {
 public:
  explicit CampaignDuty(const DutyContext& duty) : duty_(duty) {}

  // Returns whether there is more to do at once.
  bool tick() {
    bool has_work = false;
    duty_.core.read_store([&](Transaction& store) {
      CampaignBook book(store);
      has_work = !book.open().empty() || !book.schedules_due(unix_now_ms()).empty() ||
                 !AcceptanceBook(store).names(true).empty();
    });
    const bool has_more = has_work && advance();
    return (next_tidying_.passed() && tidy()) || has_more;
  }

 private:
  using NeedsKey = std::tuple<int64_t, std::string, std::string>;  // campaign, pool and profile

  bool advance() {
    std::map<NeedsKey, std::pair<CampaignSpec, std::string>> unknown;
    const auto needs = [&](const Campaign& campaign, const HostSlot& slot) -> const Needs* {
      const NeedsKey key{campaign.id, slot.pool, slot.profile};
      if (const auto found = needs_.find(key); found != needs_.end()) {
        return &found->second;
      }
      unknown.try_emplace(key, campaign.spec, slot.name);
      return nullptr;
    };
    bool has_more = false;
    bool wants_scan = false;
    const auto has_tried_scan = [&](int64_t since_ms) {
      wants_scan = wants_scan || scan_tried_ms_ < since_ms;
      return scan_tried_ms_ >= since_ms;
    };
    Strings to_report;
    duty_.write([&](Turn& turn) {
      turn.store.act_as("requal");
      has_more = campaigns::advance(
          turn.store, {turn.state(), needs, duty_.settings.validations_at_once, unix_now_ms(),
                       job_clusters_of(duty_.settings), has_tried_scan});
      to_report = acceptance::advance(turn.store, unix_now_ms(), has_tried_scan);
    });
    if (wants_scan) {
      scan_tried_ms_ = unix_now_ms();
      scan_from_here(duty_);
    }
    std::ranges::for_each(to_report, std::bind_front(&CampaignDuty::report, this));
    for (const auto& [key, sample] : unknown) {
      needs_[key] = needs_for(duty_, sample.first, sample.second);
    }
    return has_more;
  }

  // Its runs are read while no writer waits.
  void report(const std::string& name) const {
    acceptance::Document document;
    duty_.core.read_store([&](Transaction& store) {
      document = acceptance::compile(store, duty_.core.site(), name);
    });
    duty_.write([&](Turn& turn) {
      turn.store.act_as("requal");
      acceptance::conclude(turn.store, document);
    });
  }

  bool tidy() {
    bool has_more = false;
    Strings images;
    duty_.write([&](Turn& turn) {
      CampaignBook book(turn.store);
      has_more = book.forget_some(unix_now_ms() - kMembersKeptMs,
                                  unix_now_ms() - duty_.settings.keeps_runs_ms);
      for (const ImagePin& pin : book.pins()) {
        images.insert(images.end(), {pin.image, pin.previous});
      }
      for (const Campaign& campaign : book.open()) {
        images.push_back(campaign.spec.image);
      }
    });
    if (!has_more) {
      drop_kept_images(kept_images_dir(duty_.core.site()), images);
      needs_.clear();  // a pool's plan may have changed
      next_tidying_ = Deadline(kBetweenTidyings);
    }
    return has_more;
  }

  const DutyContext& duty_;
  std::map<NeedsKey, Needs> needs_;
  int64_t scan_tried_ms_ = 0;
  Deadline next_tidying_{Seconds(60)};
};

}  // namespace

void run_campaigns(const DutyContext& duty) {
  CampaignDuty campaigns(duty);
  while (sleep_for(campaigns.tick() ? kBetweenBusyTicks : kCampaignTick, duty.stop)) {
  }
}

}  // namespace requal::server
