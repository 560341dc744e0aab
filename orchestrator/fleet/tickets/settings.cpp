#include "orchestrator/fleet/tickets/settings.hpp"

#include <algorithm>

#include "orchestrator/fleet/tickets/tracker.hpp"

namespace requal::tickets {

std::shared_ptr<const Settings> read_settings(const ConfigNode& node, const fs::path& folder) {
  Strings keys{"from_alerts"};
  std::ranges::transform(tracker_makers(), std::back_inserter(keys),
                         [](const auto& maker) { return maker.first; });
  node.allow_only(keys);
  auto settings = std::make_shared<Settings>();
  for (const auto& [kind, make] : tracker_makers()) {
    if (const ConfigNode* tracker = node.find(kind)) {
      settings->trackers[kind] = make(*tracker, folder);
    }
  }
  if (const ConfigNode* alerts = node.find("from_alerts")) {
    alerts->allow_only({"lasts", "most_an_hour"});
    const Seconds usual = std::chrono::milliseconds(settings->alert_lasts_ms);
    settings->alert_lasts_ms =
        static_cast<int64_t>(read_time(*alerts, "lasts", usual, {}).count() * 1000);
    if (const ConfigNode* most = alerts->find("most_an_hour")) {
      settings->alert_tickets_an_hour = most->integer(0, 100'000);
    }
  }
  return settings;
}

}  // namespace requal::tickets
