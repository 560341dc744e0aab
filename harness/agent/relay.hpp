#pragma once
#include <mutex>

#include "harness/agent/report_sender.hpp"

namespace requal::agent {

// On a host: takes its guests' reports from their channels, and passes them on. A guest is trusted
// for nothing, and its reports get the name of its domain.
class Relay {
 public:
  Relay(std::string host_name, std::optional<Server> server)
      : host_name_(std::move(host_name)), server_(std::move(server)) {}

  void listen_to(const std::vector<health::Guest>& guests);
  // The newest of each guest that has sent one since the last call.
  std::map<std::string, health::AgentReport> take_reports();

 private:
  void serve(const health::Guest& guest, const std::stop_token& stop);
  Receipt take(const std::string& guest, const std::string& line, const ReportSender& sender,
               const std::stop_token& stop);

  const std::string host_name_;
  const std::optional<Server> server_;
  std::mutex mutex_;  // guards reports_
  std::map<std::string, health::AgentReport> reports_;
  std::map<std::pair<std::string, std::string>, std::jthread> listeners_;  // by name and socket
};

}  // namespace requal::agent
