#pragma once
// The two ways by which a report leaves its machine.
#include "health/report.hpp"
#include "platform/http.hpp"

namespace requal::agent {

// Returns once the other end has taken the report. Throws std::runtime_error.
using ReportSender = std::function<void(const health::AgentReport&, const std::stop_token&)>;

struct Server {
  Url url;
  Trust trust;
  std::string token;
};

// Throws std::runtime_error unless the server takes it.
void post(const Server& server, const std::string& route, std::string body, Seconds limit,
          const std::stop_token& stop);
ReportSender http_sender(const Server& server);
// To the agent of this guest's host.
ReportSender channel_sender(const fs::path& root);

// The line with which a host answers a report that came over the channel.
struct Receipt {
  int64_t sent_ms = 0;  // the report's
  std::string refusal;  // empty if it was taken
};
BOOST_DESCRIBE_STRUCT(Receipt, (), (sent_ms, refusal))

}  // namespace requal::agent
