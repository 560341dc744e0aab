// RDMA write and read bandwidth between two hosts, on all rails at once, from GPU memory where
// there is any. Both hosts run it, and both report the figures of the path, with their own
// counters.
#include <algorithm>

#include <fmt/format.h>

#include "ib-tests/bandwidth.hpp"
#include "ib-tests/checks.hpp"
#include "ib-tests/counters.hpp"

namespace requal::ib {
namespace {

// The one that shares the most bridges with the rail; among equals, each rail has another.
const Part* nearest_gpu(const fs::path& root, const Part& rail, const Parts& gpus) {
  const auto place_of = [&](const Part& part) {
    return fs::weakly_canonical(root / "sys/bus/pci/devices" / part.address);
  };
  const fs::path own = place_of(rail);
  const Part* nearest = nullptr;
  int64_t most_shared = -1;
  for (size_t i = 0; i < gpus.size(); ++i) {
    const Part& gpu = gpus[(i + rail.ordinal) % gpus.size()];
    const fs::path other = place_of(gpu);
    const int64_t shared = std::distance(own.begin(), std::ranges::mismatch(own, other).in1);
    if (shared > most_shared) {
      most_shared = shared;
      nearest = &gpu;
    }
  }
  return nearest;
}

// Only a build for CUDA lists these.
bool takes_gpu_memory(bool needs_dma_buf, const Deadline& deadline) {
  const std::string help = perftest_help("ib_write_bw", deadline);
  return contains(help, "--use_cuda_bus_id") &&
         (!needs_dma_buf || contains(help, "--use_cuda_dmabuf"));
}

void run(CheckContext& context) {
  Parts gpus = parts_of_kinds(context.partners(), {PartKind::gpu});
  // Debian's kernel has no peer-memory interface, and NVIDIA's closed driver has no dma-buf.
  const bool needs_dma_buf = !fs::exists(context.root() / "sys/module/nvidia_peermem");
  if (!gpus.empty() && !takes_gpu_memory(needs_dma_buf, context.deadline())) {
    context.not_checked("RDMA from GPU memory: this perftest was built without CUDA");
    gpus.clear();
  }
  context.for_each_part_at_once([&](const Part& part) {
    HostGroup group = context.group();
    if (group.size != 2) {
      throw std::runtime_error("it needs one other host: a peer, or --leader with --hosts 2");
    }
    group.leader.port += part.ordinal;
    Strings options;
    const Part* gpu = nearest_gpu(context.root(), part, gpus);
    if (gpu != nullptr) {
      options = {"--use_cuda_bus_id=" + gpu->address};
      if (needs_dma_buf) {
        options.emplace_back("--use_cuda_dmabuf");
      }
    }
    context.state(part.name, "memory", gpu != nullptr ? gpu->name : kHostPart);
    Rendezvous rendezvous(group, Seconds(context.setting(kRendezvousLimit)));
    load_rail(context, part, [&](const Rail& rail) {
      measure_bandwidth(context, rail, options, across_hosts(rendezvous, group));
    });
  });
}

}  // namespace

Check peer_check() {
  CheckDefinition definition = with_bandwidth(
      {.name = "ib-peer",
       .summary = "RDMA write and read bandwidth to a second host, on all rails at once",
       .may_use = {PartKind::gpu},
       .with_peer = true,
       .needs = {"gpu-state", "ib-port"}});
  definition.settings.push_back(kRendezvousLimit);
  definition.grace_s += kRendezvousLimit.most;
  return {definition, run};
}

}  // namespace requal::ib
