#pragma once
#include "health/ledger.hpp"
#include "platform/process.hpp"

namespace requal {

struct HostAgentView {
  std::optional<health::Ledger> ledger;  // its `now_ms` is the host's time as it was read
  std::string why_none;
};

// `shell` takes a script on its standard input.
HostAgentView read_host_agent(Command shell, const std::stop_token& stop = {});

}  // namespace requal
