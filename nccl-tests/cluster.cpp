// Collectives across hosts.
#include <algorithm>

#include "nccl-tests/checks.hpp"
#include "nccl-tests/hosts.hpp"
#include "nccl-tests/network.hpp"

namespace requal::nccl {
namespace {

const Figure kRanks{"ranks", "", Better::neither, true};

void run(CheckContext& context) {
  std::optional<Strings> environment = network_environment(context);
  if (!environment) {
    return;
  }
  if (context.group().size == 2) {
    // A tree between two hosts sends so little that its speed says little of the network.
    environment->emplace_back("NCCL_ALGO=Ring");
  }
  run_collective_check(context, *environment, [&](CollectiveCheck& check) {
    if (context.group().size < 2) {
      throw std::runtime_error(
          "it needs other hosts: a peer, or --leader, --hosts and --host-index");
    }
    const Trial sweep = run_across_hosts(context, check, check.load());
    check.add(sweep);
    context.measure(kHostPart, kRanks, static_cast<double>(sweep.members.size()));
    if (!sweep.is_sound()) {
      check.try_pairs();
      return;
    }
    // Only the ranks at the ends of a ring use the network.
    if (std::ranges::all_of(sweep.members, [](const Member& member) {
          return !member.is_here() || avoids_rdma(member.report.transport);
        })) {
      context.not_checked("RDMA between the hosts: NCCL did not use it");
    }
    report_gpudirect(context, sweep);
    check.report_bandwidth(sweep);
  });
}

}  // namespace

Check cluster_check() {
  return {with_collectives({.name = "nccl-cluster",
                            .summary = "the same collectives across hosts, each of which runs it",
                            .uses = {PartKind::hca},
                            .with_peer = true,
                            .needs = {"gpu-state", "ib-port"},
                            .settings = {kRendezvousLimit},
                            .figures = {kRanks},
                            .overhead_s = 30},
                           5, 8.0 * 1024 * kMiB),
          run};
}

}  // namespace requal::nccl
