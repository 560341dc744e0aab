#pragma once
// The NUMA cells and the PCIe tree of a test VM that is given real devices.
#include <string>
#include <vector>

#include "results/part.hpp"

namespace requal {

// More need an emulated IOMMU in the guest, which would sit between its GPUs and their HCAs.
inline constexpr int kMostVcpus = 255;

struct PassedDevice {
  std::string host_address;
  PartKind kind = PartKind::host;  // for one that only comes along, such as a GPU's audio
  std::string driver;              // the host's, before the run; empty if it had none
  std::string guest_address;
};
BOOST_DESCRIBE_STRUCT(PassedDevice, (), (host_address, kind, driver, guest_address))

// The functions of one card, which share a port.
using Card = std::vector<PassedDevice>;
// What hangs from one root port: a card, or a switch with several.
using Branch = std::vector<Card>;

struct GuestCell {
  int host_node = 0;
  std::vector<int> host_cpus;  // one for each of its vCPUs
  uint64_t memory_mib = 0;
  std::vector<Branch> branches;
  int expander_bus = 0;   // the number of the bus that its root ports are on
  uint64_t huge_mib = 0;  // the part of its memory that is on huge pages
};
BOOST_DESCRIBE_STRUCT(GuestCell, (),
                      (host_node, host_cpus, memory_mib, branches, expander_bus, huge_mib))

struct Topology {
  std::vector<GuestCell> cells;  // empty for a lab host
  uint64_t huge_page_kib = 0;    // 0 for ordinary pages
  uint64_t mmio_window_mib = 0;  // 0 where the firmware's own will do
  bool binds_memory = false;     // to the host's nodes, of which it has several

  [[nodiscard]] std::vector<PassedDevice> devices() const;
  [[nodiscard]] int cpus() const;
  [[nodiscard]] uint64_t memory_mib() const;
};
BOOST_DESCRIBE_STRUCT(Topology, (), (cells, huge_page_kib, mmio_window_mib, binds_memory))

// Gives each cell its bus, and each device the address that the firmware will give it. Throws
// std::runtime_error if they need more buses than there are.
void number_buses(Topology& topology);

}  // namespace requal
