#pragma once
#include <string>

#include "harness/kit/rendezvous.hpp"
#include "health/outputs/perftest.hpp"
#include "ib-tests/rail.hpp"
#include "platform/process.hpp"

namespace requal::ib {

inline const Figure kOperations{"operations_completed", ""};

using PerftestResult = outputs::PerftestRow;

struct Exchange {
  ProcessResult client;
  ProcessResult server;
};

// It lists the options of this release and build.
std::string perftest_help(const std::string& tool, const Deadline& deadline);

// Runs a command as a server and as its client.
using Ends = std::function<Exchange(const Strings& argv, const Deadline& deadline)>;
Ends looped_back();
// Host 0 is the server. Both hosts get the same answer, and so decide alike what to run next.
Ends across_hosts(Rendezvous& rendezvous, const HostGroup& group);

// Throws PartFault if the transport fails twice, and reports a doubt if it fails once.
PerftestResult run_perftest(CheckContext& context, const Rail& rail, const std::string& tool,
                            const Strings& options, const Ends& ends = looped_back());

// Whether a verbs completion status is the HCA's or the link's doing, rather than software's.
bool blames_hardware(int completion_status);

}  // namespace requal::ib
