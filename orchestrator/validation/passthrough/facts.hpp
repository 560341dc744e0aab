#pragma once
// What libvirt says of a host, as types.
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "orchestrator/validation/vm/worker_protocol.hpp"

namespace requal {

inline constexpr const char* kVfioDriver = "vfio-pci";

struct HostDevice {
  std::string address;
  std::string id;  // 10de:2330
  uint32_t class_code = 0;
  std::string driver;
  int numa_node = -1;
  Strings bridges;      // above it, from the root port down
  Strings iommu_group;  // itself too; empty with no IOMMU
  std::optional<double> link_speed_gts;
  std::optional<double> link_width;
  std::string serial;
  bool manages_switches = false;

  // An NVSwitch has a bridge's base class, and is none.
  [[nodiscard]] bool is_bridge() const { return class_code >> 8U == 0x0604; }
  // "0000:3b:00", which its card's functions share.
  [[nodiscard]] std::string card() const { return address.substr(0, address.rfind('.')); }
};

struct NumaNode {
  int id = 0;
  std::vector<std::vector<int>> cores;  // each one's CPUs
  uint64_t memory_mib = 0;
  uint64_t reserved_mib = 0;                     // in huge pages, free or not
  std::map<uint64_t, uint64_t> free_huge_pages;  // by their size in KiB
};

struct HostFacts {
  std::vector<HostDevice> devices;  // by address
  std::vector<NumaNode> nodes;      // those that have both CPUs and memory
  std::vector<NumaNode> other_nodes;
  bool has_kvm = false;
  bool has_uefi = false;
  bool is_virtual = false;
  std::optional<int> address_bits;
  Strings domains;

  [[nodiscard]] const HostDevice* device(const std::string& address) const;
};

std::string pci_address_from(unsigned domain, unsigned bus, unsigned slot, unsigned function);

// Throws std::runtime_error for XML that is not libvirt's.
HostFacts read_facts(const HostReport& report);
std::vector<HostDevice> read_devices(const Strings& descriptions);

}  // namespace requal
