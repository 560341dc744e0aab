#include "harness/guest_setup.hpp"

#include <algorithm>

#include "harness/discovery.hpp"
#include "harness/drive_admission.hpp"
#include "harness/gpu_start.hpp"
#include "harness/rail_network.hpp"
#include "platform/locations.hpp"
#include "platform/process.hpp"
#include "results/inventory.hpp"

namespace requal {
namespace {

constexpr Seconds kDeviceWait{30};
constexpr Seconds kPoll{0.05};
constexpr Seconds kToolLimit{60};

// Drivers take their time over the devices that the host handed in.
Parts await_parts(const Parts& host_parts, const std::stop_token& stop) {
  const auto is_settled = [](const Part& part) {
    const bool needs_device = part.kind == PartKind::drive || part.kind == PartKind::hca;
    return part.address.empty() || (part.reachable && (!needs_device || !part.device.empty()));
  };
  const Deadline deadline(kDeviceWait);
  while (true) {
    Parts parts = locate_parts(host_parts, discover_parts("/"));
    if (std::ranges::all_of(parts, is_settled) || deadline.passed() || !sleep_for(kPoll, stop)) {
      return parts;
    }
  }
}

// A lab host is its VM, so only the guest knows its size.
void size_emulated_host(RunHeader& header) {
  for (Part& part : header.parts) {
    if (header.emulated && part.kind == PartKind::host && !part.capacity_bytes) {
      const Part here = parts_of_kinds(discover_parts("/"), {PartKind::host}).at(0);
      part.capacity_bytes = here.capacity_bytes;
      part.cores = here.cores;
    }
  }
}

void set_up_rails(const Job& job, Machine& machine) {
  const auto run = [](const Strings& argv) { run_tool({.argv = argv}, kToolLimit); };
  if (job.peering || job.gathering || !job.fabric.rails.empty()) {
    run({"modprobe", "ib_ipoib"});
    // Or any rail would answer for all.
    run({"sysctl", "-w", "net.ipv4.conf.all.arp_ignore=1"});
  }
  const RailNetwork network = plan_rail_network(
      "/", parts_of_kinds(parts_under_test(job.header.criteria, job.header.parts), {PartKind::hca}),
      job.fabric, job.peering, job.gathering);
  std::ranges::for_each(network.commands, run);
  machine.peer_doors = network.peer_doors;
  if (!network.interfaces.empty()) {  // NCCL's ranks meet by these, and not by their parents
    machine.environment.push_back("NCCL_SOCKET_IFNAME==" + join(network.interfaces, ","));
  }
}

}  // namespace

Machine set_up_guest(Job& job, const EventSink& sink, const std::stop_token& stop) {
  Parts gpus =
      parts_of_kinds(parts_under_test(job.header.criteria, job.header.parts), {PartKind::gpu});
  std::erase_if(gpus, [](const Part& gpu) { return gpu.address.empty(); });
  if (!gpus.empty()) {
    start_gpus({.argv = {"sh", kGpuStarter}}, gpus, sink, stop);
  }
  job.header.parts = await_parts(job.header.parts, stop);
  size_emulated_host(job.header);
  admit_drives("/", job, sink);
  if (!job.nccl_topology.empty()) {  // where NCCL looks by itself
    write_file("/var/run/nvidia-topologyd/virtualTopology.xml", job.nccl_topology);
  }
  Machine machine{.programs_dir = programs_dir(), .peer_door = {"0.0.0.0", kPeerPort}};
  set_up_rails(job, machine);
  return machine;
}

}  // namespace requal
