#pragma once
#include "harness/agent/watch.hpp"
#include "health/sources/choices.hpp"

namespace requal::agent {

// The command line of `requal-agent watch`.
struct WatchOptions {
  health::SourceChoices sources;
  std::string name;
  std::string server;
  std::string token_file;
  std::string ca_file;
  bool uses_channel = false;
  std::string metrics;
  std::string guests;
  std::string redfish;
  std::string redfish_credentials;
  std::string redfish_ca_file;
  bool redfish_takes_any_certificate = false;
  Strings ipmitool_options;
  std::string scan_fabric;
  std::string scan_ports;
  bool prints_json = false;

  std::vector<Option> options();
  // Throws InputError.
  [[nodiscard]] WatchOrder order() const;
};

}  // namespace requal::agent
