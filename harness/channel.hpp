#pragma once
// The virtio-serial channel between the orchestrator and the agent: one JSON frame a line.
//
// Results are numbered, and stay in the guest's spool until they are acknowledged. A torn or lost
// line needs no handling of its own: the next `alive` shows the gap, and the host attaches again.
#include <cstdint>
#include <optional>
#include <string>

#include "harness/job.hpp"
#include "platform/json.hpp"

namespace requal {

// Short, since libvirt puts it at the end of a Unix socket's path.
inline constexpr const char* kChannelName = "requal";
inline constexpr int kChannelVersion = 1;

BOOST_DEFINE_ENUM_CLASS(FrameType,
                        alive,     // guest: `number` is the last result sent
                        result,    // guest: one OCP step artifact
                        finished,  // guest: numbered like a result, and the last one
                        attach,    // host: here is the job; send all results after `number`
                        ack)       // host: all results up to `number` are stored

struct Frame {
  int version = kChannelVersion;
  FrameType type = FrameType::alive;
  int64_t number = 0;
  bool has_job = false;
  json::value body;
  std::string file_base64;
};
BOOST_DESCRIBE_STRUCT(Frame, (), (version, type, number, has_job, body, file_base64))

// The leading line end closes whatever a broken connection left half written.
inline std::string write_frame(const Frame& frame) { return "\n" + encode(frame); }

inline std::optional<Frame> read_frame(const std::string& line) {
  try {
    return line.empty() ? std::nullopt : std::optional(decode<Frame>(line));
  } catch (const JsonError&) {
    return std::nullopt;
  }
}

}  // namespace requal
