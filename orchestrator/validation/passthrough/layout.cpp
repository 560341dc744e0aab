#include "orchestrator/validation/passthrough/layout.hpp"

#include <algorithm>
#include <bit>

#include <fmt/format.h>

#include "orchestrator/validation/passthrough/vm_size.hpp"
#include "orchestrator/validation/vm/xml.hpp"

namespace requal {
namespace {

constexpr uint64_t kFirmwaresWindowMib = 32 * kMibPerGib;
// A B300's, which is the largest that we know of.
constexpr uint64_t kLargestGpuBarMib = 512 * kMibPerGib;

bool holds(const Branch& branch, PartKind kind) {
  return std::ranges::any_of(branch, [&](const Card& card) { return card.front().kind == kind; });
}

// A host that is itself a VM may show no tree. Its vendor's GPUs and HCAs then pair up in order.
void pair_in_order(std::vector<Branch>& branches, const HostFacts& facts) {
  const auto is_loose = [&](const Branch& branch, PartKind kind) {
    return branch.size() == 1 && holds(branch, kind) &&
           facts.device(branch.front().front().host_address)->bridges.empty();
  };
  for (Branch& branch : branches) {
    const auto hca = std::ranges::find_if(
        branches, [&](const Branch& other) { return is_loose(other, PartKind::hca); });
    if (is_loose(branch, PartKind::gpu) && hca != branches.end()) {
      branch.push_back(std::exchange(*hca, {}).front());
    }
  }
  std::erase_if(branches, [](const Branch& branch) { return branch.empty(); });
}

// What is under one root port of the host goes under one switch of the guest.
std::vector<Branch> branches_of(std::vector<PassedDevice> devices, const HostFacts& facts) {
  std::ranges::sort(devices, {}, &PassedDevice::host_address);
  std::map<std::string, std::map<std::string, Card>> tree;
  for (const PassedDevice& passed : devices) {
    const HostDevice& device = *facts.device(passed.host_address);
    tree[device.bridges.empty() ? device.card() : device.bridges.front()][device.card()].push_back(
        passed);
  }
  std::vector<Branch> branches;
  for (const auto& [root_port, cards] : tree) {
    Branch& branch = branches.emplace_back();
    for (const auto& [name, card] : cards) {
      branch.push_back(card);
    }
  }
  pair_in_order(branches, facts);
  return branches;
}

uint64_t largest_bar_mib(const PassedDevice& device, const Snapshot& files) {
  const auto resources = read_attribute(files.device(device.host_address) / "resource");
  if (!resources) {
    return device.kind == PartKind::gpu ? kLargestGpuBarMib : 1;
  }
  uint64_t largest_mib = 1;
  for (const std::string& line : split(*resources, "\n")) {  // start, end, flags
    char* rest = nullptr;
    const uint64_t start = std::strtoull(line.c_str(), &rest, 16);
    largest_mib =
        std::max<uint64_t>(largest_mib, (std::strtoull(rest, nullptr, 16) - start + 1) / kMiB);
  }
  return largest_mib;
}

// A BAR is aligned to its size, so a device's small ones can cost as much again as its largest.
uint64_t mmio_window_mib(const std::vector<PassedDevice>& devices, const Snapshot& files) {
  uint64_t total_mib = 0;
  for (const PassedDevice& device : devices) {
    total_mib += 2 * largest_bar_mib(device, files);
  }
  return total_mib > kFirmwaresWindowMib / 2 ? std::bit_ceil(total_mib) : 0;
}

void add_for_nccl(pugi::xml_node parent, const std::string& bus_id, uint32_t class_code,
                  const HostDevice& link) {
  // An idle GPU's link is slow, so the speed of the HCA beside it is the truer.
  xml::add(parent, "pci",
           {{"busid", bus_id},
            {"class", fmt::format("{:#08x}", class_code)},
            {"link_speed", fmt::format("{:.1f} GT/s PCIe", link.link_speed_gts.value_or(16))},
            {"link_width", fmt::to_string(link.link_width.value_or(16))}});
}

}  // namespace

Topology lay_out(const std::vector<PassedDevice>& devices, const VmSettings& vm,
                 const HostFacts& facts, const Snapshot& files) {
  Topology topology =
      size_cells(vm, std::ranges::count(devices, PartKind::gpu, &PassedDevice::kind), facts, files);
  topology.mmio_window_mib = mmio_window_mib(devices, files);
  for (GuestCell& cell : topology.cells) {
    std::vector<PassedDevice> own = devices;
    std::erase_if(own, [&](const PassedDevice& device) {
      const int home = facts.device(device.host_address)->numa_node;
      const bool is_known = std::ranges::count(facts.nodes, home, &NumaNode::id) > 0;
      return (is_known ? home : facts.nodes.front().id) != cell.host_node;
    });
    cell.branches = branches_of(own, facts);
  }
  number_buses(topology);
  return topology;
}

std::string nccl_topology(const Topology& topology, const HostFacts& facts) {
  constexpr uint32_t kBridge = 0x060400;
  if (std::ranges::count(topology.devices(), PartKind::gpu, &PassedDevice::kind) == 0) {
    return "";
  }
  pugi::xml_document document;
  const pugi::xml_node system = xml::add(document, "system", {{"version", "1"}});
  int bridges = 0;
  for (size_t number = 0; number < topology.cells.size(); ++number) {
    const pugi::xml_node cpu = xml::add(system, "cpu", {{"numaid", std::to_string(number)}});
    for (const Branch& branch : topology.cells[number].branches) {
      std::vector<std::pair<std::string, const HostDevice*>> members;
      for (const Card& card : branch) {
        for (const PassedDevice& device : card) {
          if (device.kind == PartKind::gpu || device.kind == PartKind::hca) {
            members.emplace_back(device.guest_address, facts.device(device.host_address));
          }
        }
      }
      if (members.empty()) {
        continue;
      }
      const HostDevice& fastest = *std::ranges::max(members, {}, [](const auto& each) {
                                     return each.second->link_speed_gts;
                                   }).second;
      add_for_nccl(cpu, fmt::format("ffff:ff:{:02x}.0", ++bridges), kBridge, fastest);
      for (const auto& [guest_address, device] : members) {
        add_for_nccl(cpu.last_child(), guest_address, device->class_code, fastest);
      }
    }
  }
  return xml::text_of(document);
}

}  // namespace requal
