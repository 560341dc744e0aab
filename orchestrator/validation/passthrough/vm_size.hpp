#pragma once
// How many of its host's CPUs, and how much of its memory, a test VM gets.
#include "harness/job.hpp"
#include "orchestrator/validation/passthrough/snapshot.hpp"
#include "orchestrator/validation/vm/topology.hpp"

namespace requal {

inline constexpr uint64_t kMibPerGib = 1024;

// The most memory that any check of the job is set to test.
double memory_tested_by(const Job& job);

// What the checks need for their own work, on top of any memory that is tested.
uint64_t working_memory_mib(size_t gpus);

// The most that a profile's `vm.memory` may take of a node, outside its huge pages.
uint64_t ordinary_limit_mib(const NumaNode& node);

// A cell for each of the host's nodes, with its CPUs and memory and no device yet.
Topology size_cells(const VmSettings& vm, size_t gpus, const HostFacts& facts,
                    const Snapshot& files);

// Fills in what the profile leaves open, for a VM that shares this machine with its other work.
void size_for_this_machine(VmSettings& vm);

// What it is likely to take QEMU to clear and pin the VM's memory, which it does before the guest
// starts if it has a device.
struct MappingTime {
  Seconds least;
  Seconds most;
};
MappingTime mapping_time(const Topology& topology);

// "112 vCPUs and 1.89 TiB of memory, ...", with the host's own figures and the mapping time.
std::string describe_size(const Topology& topology, const Part& host);

}  // namespace requal
