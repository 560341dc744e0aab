#pragma once
#include <map>
#include <memory>

#include "platform/config.hpp"
#include "platform/file.hpp"

namespace requal::tickets {

class Tracker;

struct Settings {
  std::map<std::string, std::shared_ptr<Tracker>> trackers;  // by kind
  int64_t alert_lasts_ms = 300'000;                          // before it gets a ticket
  int alert_tickets_an_hour = 60;
};

// From `tickets` in the server's configuration. Throws InputError.
std::shared_ptr<const Settings> read_settings(const ConfigNode& node, const fs::path& folder);

}  // namespace requal::tickets
