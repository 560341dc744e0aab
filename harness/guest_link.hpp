#pragma once
#include <functional>
#include <stop_token>

#include "harness/supervisor.hpp"
#include "platform/line_stream.hpp"

namespace requal {

using JobWork = std::function<void(const Job&, const EventSink&, const std::stop_token&)>;

// The guest's end of the channel. Takes one job, gives it to `work` on another thread, and returns
// true once the host has acknowledged every result, or false once it has been silent for
// `patience`.
bool serve_one_job(LineStream& channel, const JobWork& work, Seconds patience);

}  // namespace requal
