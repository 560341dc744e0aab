#include "orchestrator/validation/passthrough/vm_size.hpp"

#include <algorithm>
#include <numeric>
#include <thread>

#include <fmt/format.h>

#include "platform/memory.hpp"
#include "results/units.hpp"

namespace requal {
namespace {

constexpr uint64_t kSmallHugePageMib = 2;

using Amounts = std::vector<uint64_t>;  // one for each node

uint64_t sum_of(const Amounts& amounts) { return std::reduce(amounts.begin(), amounts.end()); }

// As evenly as the limits allow. What they cannot hold is left out.
Amounts share_out(uint64_t total, const Amounts& limits) {
  std::vector<size_t> nodes(limits.size());
  std::iota(nodes.begin(), nodes.end(), 0);
  std::ranges::stable_sort(nodes, {}, [&](size_t node) { return limits[node]; });
  Amounts shares(limits.size());
  for (size_t nodes_left = nodes.size(); const size_t node : nodes) {
    shares[node] = std::min(limits[node], total / nodes_left--);
    total -= shares[node];
  }
  return shares;
}

// One CPU of each core before any second one. The first core comes last, for the host's own work.
std::vector<int> cpus_by_preference(const NumaNode& node) {
  std::vector<std::vector<int>> cores = node.cores;
  std::ranges::rotate(cores, cores.begin() + 1);
  const size_t threads = std::ranges::max(cores, {}, &std::vector<int>::size).size();
  std::vector<int> cpus;
  for (size_t thread = 0; thread < threads; ++thread) {
    for (const std::vector<int>& core : cores) {
      if (thread < core.size()) {
        cpus.push_back(core[thread]);
      }
    }
  }
  return cpus;
}

Amounts cpus_of_cells(const VmSettings& vm, const HostFacts& facts) {
  Amounts cores;
  Amounts second_threads;
  for (const NumaNode& node : facts.nodes) {
    cores.push_back(node.cores.size());
    second_threads.push_back(cpus_by_preference(node).size() - node.cores.size());
  }
  const uint64_t asked = vm.cpus ? static_cast<uint64_t>(*vm.cpus) : sum_of(cores);
  const uint64_t wanted = std::max<uint64_t>(std::min<uint64_t>(asked, kMostVcpus), cores.size());
  Amounts cpus = share_out(wanted, cores);
  std::ranges::transform(cpus, share_out(wanted - sum_of(cpus), second_threads), cpus.begin(),
                         std::plus());
  return cpus;
}

uint64_t free_huge_mib(const NumaNode& node, uint64_t page_mib) {
  const auto free = node.free_huge_pages.find(page_mib * kKiB);
  return free != node.free_huge_pages.end() ? free->second * page_mib : 0;
}

uint64_t ordinary_mib(const NumaNode& node) {
  const uint64_t reserved_mib = std::max(
      node.reserved_mib, free_huge_mib(node, kMibPerGib) + free_huge_mib(node, kSmallHugePageMib));
  return node.memory_mib - std::min(reserved_mib, node.memory_mib);
}

// The VM's memory is bound to its nodes and pinned, so each must keep enough for the host: for
// QEMU, the page tables of the VM and the IOMMU, and the kernel's own reserves.
uint64_t ordinary_spare_mib(const NumaNode& node, const Snapshot& files) {
  const uint64_t margin_mib = (node.memory_mib / 32) + (2 * kMibPerGib);
  const fs::path meminfo =
      files.root() / fmt::format("sys/devices/system/node/node{}/meminfo", node.id);
  // Where the host's use cannot be read, it is taken to be as much again as the margin.
  uint64_t available_mib = ordinary_mib(node) - std::min(margin_mib, ordinary_mib(node) / 4);
  if (auto bytes = meminfo_bytes(meminfo, "MemFree")) {
    for (const char* reclaimable : {"Active(file)", "Inactive(file)", "SReclaimable"}) {
      *bytes += meminfo_bytes(meminfo, reclaimable).value_or(0);
    }
    available_mib =
        std::min(ordinary_mib(node), static_cast<uint64_t>(std::max(*bytes, 0.0)) / kMiB);
  }
  return available_mib - std::min(margin_mib, available_mib / 2);
}

uint64_t wanted_mib(const VmSettings& vm, size_t gpus) {
  // The guest's kernel takes its part, and the memory test leaves a margin.
  constexpr double kPerByteTested = 1.15;
  constexpr double kAllBytes = 1e15;
  return vm.memory_bytes
             ? static_cast<uint64_t>(*vm.memory_bytes) / kMiB
             : working_memory_mib(gpus) +
                   (static_cast<uint64_t>(kPerByteTested * vm.tested_bytes.value_or(kAllBytes)) /
                    kMiB);
}

// A few pages are not worth a cell, unless they are all that is wanted.
uint64_t usable_huge_mib(const NumaNode& node, uint64_t page_mib, uint64_t cell_mib) {
  constexpr uint64_t kLeastMib = 8 * kMibPerGib;
  const uint64_t free_mib = free_huge_mib(node, page_mib);
  return cell_mib >= page_mib && free_mib >= std::min(kLeastMib, cell_mib / page_mib * page_mib)
             ? free_mib
             : 0;
}

// The size that holds most of the VM; the larger, if both do.
uint64_t best_page_mib(const HostFacts& facts, uint64_t cell_mib) {
  return std::ranges::max({kMibPerGib, kSmallHugePageMib}, {}, [&](uint64_t page_mib) {
    uint64_t held_mib = 0;
    for (const NumaNode& node : facts.nodes) {
      held_mib += std::min(usable_huge_mib(node, page_mib, cell_mib), cell_mib);
    }
    return held_mib;
  });
}

}  // namespace

double memory_tested_by(const Job& job) {
  double bytes = 0;
  for (const CheckJob& check : job.checks) {
    if (std::ranges::count(check.kinds, PartKind::host) > 0 &&
        check.settings.contains(kSizeSetting)) {
      bytes = std::max(bytes, check.settings.at(kSizeSetting));
    }
  }
  return bytes;
}

uint64_t working_memory_mib(size_t gpus) { return (16 + (30 * gpus)) * kMibPerGib; }

uint64_t ordinary_limit_mib(const NumaNode& node) { return ordinary_mib(node) * 9 / 10; }

Topology size_cells(const VmSettings& vm, size_t gpus, const HostFacts& facts,
                    const Snapshot& files) {
  const size_t nodes = facts.nodes.size();
  const uint64_t total_mib = wanted_mib(vm, gpus);
  const uint64_t page_mib = best_page_mib(facts, total_mib / nodes);
  Amounts huge_mib;
  Amounts limits_mib;
  for (const NumaNode& node : facts.nodes) {
    huge_mib.push_back(usable_huge_mib(node, page_mib, total_mib / nodes));
    limits_mib.push_back(huge_mib.back() + (vm.memory_bytes ? ordinary_limit_mib(node)
                                                            : ordinary_spare_mib(node, files)));
  }
  // A profile gets what it asks for, or the doctor's word that it cannot.
  const Amounts memory_mib = vm.memory_bytes && total_mib > sum_of(limits_mib)
                                 ? Amounts(nodes, total_mib / nodes)
                                 : share_out(total_mib, limits_mib);
  const Amounts cpus = cpus_of_cells(vm, facts);
  Topology topology{.binds_memory = nodes > 1};
  for (size_t number = 0; number < nodes; ++number) {
    GuestCell cell{.host_node = facts.nodes[number].id,
                   .host_cpus = cpus_by_preference(facts.nodes[number]),
                   .memory_mib = memory_mib[number] / kSmallHugePageMib * kSmallHugePageMib};
    cell.host_cpus.resize(cpus[number]);
    cell.huge_mib = std::min(huge_mib[number], cell.memory_mib / page_mib * page_mib);
    if (cell.huge_mib > 0) {
      topology.huge_page_kib = page_mib * kKiB;
      cell.memory_mib =
          cell.memory_mib - cell.huge_mib < page_mib ? cell.huge_mib : cell.memory_mib;
    }
    topology.cells.push_back(std::move(cell));
  }
  return topology;
}

void size_for_this_machine(VmSettings& vm) {
  if (!vm.cpus) {
    vm.cpus = std::clamp(static_cast<int>(std::thread::hardware_concurrency()), 1, kMostVcpus);
  }
  if (!vm.memory_bytes) {
    vm.memory_bytes = std::min(static_cast<double>(wanted_mib(vm, 0) * kMiB),
                               read_memory_state("/").spare_bytes());
  }
}

// QEMU's own measurement of clearing is 40 to 70 s a TiB, on 16 and 8 threads. VFIO then pins from
// one thread, for which the rest is a guess.
MappingTime mapping_time(const Topology& topology) {
  const double tib =
      topology.devices().empty() ? 0 : static_cast<double>(topology.memory_mib()) / kMiB;
  return {Seconds(60 * tib), Seconds(180 * tib)};
}

std::string describe_size(const Topology& topology, const Part& host) {
  const auto bytes = static_cast<double>(topology.memory_mib() * kMiB);
  std::string text = fmt::format("{} vCPUs", topology.cpus());
  if (host.cores) {
    text += fmt::format(" for the host's {} cores,", *host.cores);
  }
  text += " and " + format_quantity(bytes, "B") + " of memory";
  if (host.capacity_bytes.value_or(0) > 0) {
    text += fmt::format(", {:.0f}% of the host's", 100 * bytes / host.capacity_bytes.value_or(1));
  }
  if (const MappingTime time = mapping_time(topology); time.least >= Seconds(1)) {
    text += fmt::format("; mapping it is likely to add {} to {} to the boot",
                        format_duration(time.least), format_duration(time.most));
  }
  return text;
}

}  // namespace requal
