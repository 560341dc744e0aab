#include "harness/agent/relay.hpp"

#include <algorithm>

#include "platform/line_stream.hpp"

namespace requal::agent {
namespace {

constexpr size_t kMostGuests = 256;
// Between a guest's lines, and between tries of its socket.
constexpr Seconds kPause{0.5};
constexpr Seconds kRelayTick{1};
constexpr Seconds kSendLimit{2};

}  // namespace

void Relay::listen_to(const std::vector<health::Guest>& guests) {
  decltype(listeners_) wanted;
  for (const health::Guest& guest : guests) {
    if (guest.channel_socket.empty() || guest.name == host_name_ || wanted.size() >= kMostGuests) {
      continue;
    }
    const std::pair key(guest.name, guest.channel_socket);
    if (auto listening = listeners_.extract(key)) {
      wanted.insert(std::move(listening));
    } else {
      wanted.try_emplace(key, [this, guest](const std::stop_token& stop) { serve(guest, stop); });
    }
  }
  listeners_ = std::move(wanted);
}

std::map<std::string, health::AgentReport> Relay::take_reports() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(reports_, {});
}

void Relay::serve(const health::Guest& guest, const std::stop_token& stop) {
  ReportSender sender;
  std::optional<LineStream> channel;
  while (sleep_for(channel ? Seconds(0) : kPause, stop)) {
    try {
      if (!channel) {
        sender = server_ && !sender ? http_sender(*server_) : sender;
        if (UniqueFd socket = connect_unix(guest.channel_socket)) {
          channel.emplace(std::move(socket));
        }
      } else if (const auto line = channel->receive(Deadline(kRelayTick))) {
        if (!line->empty()) {
          channel->send(encode(take(guest.name, *line, sender, stop)), Deadline(kSendLimit));
        }
        sleep_for(kPause, stop);
      }
    } catch (const std::runtime_error&) {
      channel.reset();
    }
  }
}

Receipt Relay::take(const std::string& guest, const std::string& line, const ReportSender& sender,
                    const std::stop_token& stop) {
  Receipt receipt;
  try {
    health::AgentReport report = health::read_report(line);
    receipt.sent_ms = report.sent_ms;
    report.name = guest;
    report.side = health::Side::guest;
    report.relayed_by = host_name_;
    report.guests.clear();
    {
      const std::scoped_lock lock(mutex_);
      reports_[guest] = report;
    }
    if (sender) {
      sender(report, stop);
    }
  } catch (const std::runtime_error& error) {
    receipt.refusal = error.what();
  }
  return receipt;
}

}  // namespace requal::agent
