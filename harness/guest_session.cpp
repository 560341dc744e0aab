#include "harness/guest_session.hpp"

#include <fmt/format.h>

#include "harness/channel.hpp"
#include "platform/digest.hpp"
#include "results/ocp.hpp"

namespace requal {
namespace {

constexpr Seconds kOrderSendLimit{30};
// Acknowledging every line could fill the channel's other direction while the guest is sending.
constexpr int64_t kResultsPerAck = 64;

std::string file_in(const Frame& frame) try {
  return from_base64(frame.file_base64);
} catch (const std::invalid_argument&) {
  throw std::runtime_error(
      fmt::format("the file in the guest's result {} is not base64", frame.number));
}

}  // namespace

bool GuestSession::pump(LineStream& channel, const Deadline& deadline) {
  const auto frame = read_frame(channel.receive(deadline).value_or(""));
  if (!frame) {
    return false;
  }
  if (frame->version != kChannelVersion) {
    throw std::runtime_error(
        fmt::format("the guest's agent speaks version {} of the channel, not {}", frame->version,
                    kChannelVersion));
  }
  const auto send = [&](FrameType type, json::value body = {}) {
    channel.send(write_frame({.type = type, .number = stored_, .body = std::move(body)}),
                 Deadline(kOrderSendLimit));
  };
  if (frame->type == FrameType::alive) {
    const bool in_step = frame->has_job && frame->number <= stored_;
    in_step ? send(FrameType::ack) : send(FrameType::attach, to_json(job_));
    return true;
  }
  if (frame->number != stored_ + 1) {
    return true;
  }
  finished_ = frame->type == FrameType::finished;
  if (finished_ && frame->body.is_string()) {
    throw std::runtime_error("the guest's agent failed: " + as_text(frame->body));
  }
  if (const auto report = finished_ ? std::nullopt : ocp::read_report(frame->body)) {
    sink_({text_member(frame->body, "testStepId"), *report, file_in(*frame)});
  }
  if (++stored_ % kResultsPerAck == 0 || finished_) {
    send(FrameType::ack);
  }
  return true;
}

}  // namespace requal
