#include "orchestrator/validation/vm/topology.hpp"

#include <stdexcept>

#include <fmt/format.h>

namespace requal {
namespace {

// Lower numbers are left for the root ports that libvirt adds for the VM's own devices.
constexpr int kFirstBus = 32;
constexpr int kLastBus = 255;
constexpr size_t kSlotsOnABus = 32;

}  // namespace

std::vector<PassedDevice> Topology::devices() const {
  std::vector<PassedDevice> all;
  for (const GuestCell& cell : cells) {
    for (const Branch& branch : cell.branches) {
      for (const Card& card : branch) {
        all.insert(all.end(), card.begin(), card.end());
      }
    }
  }
  return all;
}

int Topology::cpus() const {
  size_t count = 0;
  for (const GuestCell& cell : cells) {
    count += cell.host_cpus.size();
  }
  return static_cast<int>(count);
}

uint64_t Topology::memory_mib() const {
  uint64_t total_mib = 0;
  for (const GuestCell& cell : cells) {
    total_mib += cell.memory_mib;
  }
  return total_mib;
}

// The firmware numbers buses depth first, and every port takes one.
void number_buses(Topology& topology) {
  int bus = kFirstBus - 1;
  bool fits = true;
  for (GuestCell& cell : topology.cells) {
    cell.expander_bus = cell.branches.empty() ? 0 : ++bus;
    fits = fits && cell.branches.size() <= kSlotsOnABus;
    for (Branch& branch : cell.branches) {
      bus += branch.size() > 1 ? 2 : 0;  // the root port's, and the one inside the switch
      fits = fits && branch.size() <= kSlotsOnABus;
      for (Card& card : branch) {
        ++bus;
        for (size_t function = 0; function < card.size(); ++function) {
          card[function].guest_address = fmt::format("0000:{:02x}:00.{}", bus, function);
        }
      }
    }
  }
  if (bus > kLastBus || !fits) {
    throw std::runtime_error("the devices need more PCIe ports than one VM can have");
  }
}

}  // namespace requal
