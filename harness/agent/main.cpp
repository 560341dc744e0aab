// requal-agent: watches a host or a guest, and runs the checks inside a test VM or a job.
#include <iostream>

#include <malloc.h>
#include <unistd.h>

#include "harness/agent/folder.hpp"
#include "harness/agent/scheduled_job.hpp"
#include "harness/agent/test_vm.hpp"
#include "harness/agent/watch_options.hpp"
#include "health/sources/gpu_reading.hpp"
#include "platform/signals.hpp"

namespace requal::agent {
namespace {

enum class Verb { watch = 1, clear, guest, job, gpus };

int run(int argc, char** argv) {
  WatchOptions given;
  ClearRequest request;
  Strings addresses;
  Strings order;
  std::string sysroot = "/";
  const Option state{"--state", "The agent's folder; by default /var/lib/requal-agent",
                     &given.sources.agent_state};
  std::vector<Option> watch_options = given.options();
  watch_options.push_back(state);
  const auto chosen = parse_command_line(
      "requal-agent",
      {{.help = "Watches the health of a GPU host, or of a VM on one."},
       {"watch", "Print and report alerts as they come", watch_options},
       {"clear",
        "Say that an alert is over",
        {{"NAME", "The alert's, such as xid-79", &request.name, true},
         {"DEVICE", "By default, any", &request.device},
         {"--catalog", "The one that the agent has", &given.sources.catalog},
         state}},
       {"guest", "Run one job for requal; a test VM's init gives this"},
       {"job",
        "Run a plan on this node and print its OCP lines; the server's Slurm or Kubernetes job "
        "gives this",
        {{"ORDER", "As the server wrote it", &order, true},
         {"--sysroot", "Where the host's sys, proc and dev are, as in a container", &sysroot}}},
       {"gpus",
        "Print what NVML says of GPUs, as lines of JSON",
        {{"ADDRESS", "On the PCI bus", &addresses, true}}}},
      "Exit status: 0 done, 2 wrong usage or input, 3 anything else.", argc, argv);
  if (!chosen) {
    return 0;
  }
  switch (static_cast<Verb>(*chosen)) {
    case Verb::watch: {
      mallopt(M_ARENA_MAX, 1);  // or each source's thread would keep a heap of its own
      InterruptWatcher interrupts;
      watch(given.order(), interrupts.token());
      return 0;
    }
    case Verb::clear:
      for (const std::string& summary : clear_by_hand(AgentFolder(given.sources.agent_folder()),
                                                      request, given.sources.faults())) {
        write_all(STDOUT_FILENO, "Cleared " + summary + ".\n", "standard output");
      }
      return 0;
    case Verb::guest:
      return serve_test_vm();
    case Verb::job: {
      InterruptWatcher interrupts;
      return run_scheduled_job(order, sysroot, interrupts.token());
    }
    case Verb::gpus:
      for (const std::string& address : addresses) {
        write_all(STDOUT_FILENO, encode(health::read_gpu(address)) + "\n", "standard output");
      }
      return 0;
  }
  return 3;
}

}  // namespace
}  // namespace requal::agent

int main(int argc, char** argv) try {
  return requal::agent::run(argc, argv);
} catch (const std::exception& error) {
  std::cerr << "requal-agent: " << requal::printable(error.what()) << '\n';
  return dynamic_cast<const requal::InputError*>(&error) != nullptr ? 2 : 3;
}
