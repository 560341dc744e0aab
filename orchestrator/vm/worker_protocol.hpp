#pragma once
// What is said on a host worker's socket: one JSON request a line, and one reply to each.
#include <cstdint>
#include <string>

#include "platform/described.hpp"
#include "platform/text.hpp"

namespace requal {

inline constexpr const char* kWorkerSocket = "worker.sock";

BOOST_DEFINE_ENUM_CLASS(VmCall, list, create_paused, resume, suspend, destroy, state, monitor,
                        open_channel)  // after its reply, the socket is the guest's channel
BOOST_DEFINE_ENUM_CLASS(VmState, absent, running, paused, stopped)

struct WorkerRequest {
  VmCall call = VmCall::list;
  int64_t fence = 0;
  std::string domain;
  std::string text;  // the domain's XML, a QMP command or the channel's name
};
BOOST_DESCRIBE_STRUCT(WorkerRequest, (), (call, fence, domain, text))

struct WorkerReply {
  std::string error;
  VmState state = VmState::absent;
  Strings domains;
};
BOOST_DESCRIBE_STRUCT(WorkerReply, (), (error, state, domains))

}  // namespace requal
