#include "harness/agent/report_sender.hpp"

#include <fmt/format.h>

#include "harness/agent/port.hpp"
#include "platform/error.hpp"
#include "platform/line_stream.hpp"

namespace requal::agent {
namespace {

constexpr Seconds kServerLimit{5};
constexpr Seconds kChannelLimit = kServerLimit + Seconds(3);  // the host waits for the server

// The port may still hold the receipt for an earlier report, or half of one.
void await_receipt(LineStream& channel, int64_t sent_ms, const Deadline& deadline,
                   const std::stop_token& stop) {
  while (!deadline.passed() && !stop.stop_requested()) {
    const std::string line = channel.receive(Deadline(Seconds(0.2))).value_or("");
    Receipt receipt;
    try {
      receipt = decode<Receipt>(line);
    } catch (const JsonError&) {
      continue;
    }
    if (receipt.sent_ms != sent_ms) {
      continue;
    }
    if (!receipt.refusal.empty()) {
      throw std::runtime_error("the host says: " + printable(receipt.refusal, 300));
    }
    return;
  }
  throw TimeoutError("the host's agent does not answer");
}

void post_by(HttpClient& client, const Server& server, const std::string& route, std::string body,
             Seconds limit, const std::stop_token& stop) {
  HttpHeaders headers{{"content-type", "application/json"}};
  if (!server.token.empty()) {
    headers["authorization"] = "Bearer " + server.token;
  }
  const HttpResponse response = client.send(
      {"POST", client.url().path + route, headers, std::move(body)}, Deadline(limit), stop);
  if (!response.is_success()) {
    throw std::runtime_error(fmt::format("the server answered with status {}: {}", response.status,
                                         printable(response.body, 200)));
  }
}

}  // namespace

void post(const Server& server, const std::string& route, std::string body, Seconds limit,
          const std::stop_token& stop) {
  HttpClient client(server.url, server.trust);
  post_by(client, server, route, std::move(body), limit, stop);
}

ReportSender http_sender(const Server& server) {
  return [client = std::make_shared<HttpClient>(server.url, server.trust), server](
             const health::AgentReport& report, const std::stop_token& stop) {
    post_by(*client, server, health::kReportRoute, encode(report), kServerLimit, stop);
  };
}

ReportSender channel_sender(const fs::path& root) {
  return [root](const health::AgentReport& report, const std::stop_token& stop) {
    UniqueFd port = open_virtio_port(root, health::kHealthChannel);
    if (!port) {
      throw std::runtime_error(
          fmt::format("this guest has no virtio-serial port named {}", health::kHealthChannel));
    }
    LineStream channel(std::move(port));
    const Deadline deadline(kChannelLimit);
    try {
      channel.send("\n" + encode(report), deadline);  // which ends a line that was cut off
      await_receipt(channel, report.sent_ms, deadline, stop);
    } catch (const StreamClosed&) {
      throw std::runtime_error("no agent on the host has the channel open");
    }
  };
}

}  // namespace requal::agent
