#pragma once
#include "harness/agent/fabric_reporter.hpp"
#include "health/source.hpp"

namespace requal::agent {

struct WatchOrder {
  std::string name;
  health::Side side = health::Side::host;
  fs::path root;
  fs::path folder;
  fs::path guests_folder;
  health::FaultCatalog catalog;
  std::vector<health::Source> sources;
  std::optional<Server> server;
  bool uses_channel = false;
  UniqueFd metrics_listener;
  bool prints_json = false;
  FabricSchedule fabric;
};

// Until the stop. Throws InputError if it cannot begin.
void watch(WatchOrder order, const std::stop_token& stop);

}  // namespace requal::agent
