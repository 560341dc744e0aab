#include "orchestrator/validation/passthrough/doctor.hpp"

#include <algorithm>
#include <cstring>

#include <fmt/format.h>

#include "orchestrator/validation/passthrough/vm_size.hpp"
#include "results/units.hpp"

namespace requal {
namespace {

constexpr uint16_t kAcs = 0x000D;
constexpr uint16_t kAts = 0x000F;
// Of ACS's control word. With this on, what an HCA has already translated goes straight to its GPU.
constexpr uint16_t kDirectTranslatedPeerToPeer = 0x40;
constexpr uint16_t kRequestRedirect = 0x04;

// The control word of a PCIe extended capability, or nothing if the device lacks it.
std::optional<uint16_t> control_word(const Snapshot& files, const std::string& address,
                                     uint16_t wanted) {
  constexpr size_t kFirst = 0x100;
  constexpr size_t kControlAt = 6;
  const fs::path file = files.device(address) / "config";
  const std::string config = fs::exists(file) ? read_file(file, 4 * kKiB) : "";
  size_t at = kFirst;
  for (size_t hops = 0; hops < kKiB && at >= kFirst && at + kControlAt + 2 <= config.size();
       ++hops) {
    uint32_t header = 0;
    std::memcpy(&header, &config[at], sizeof header);
    if (static_cast<uint16_t>(header) == wanted) {
      uint16_t control = 0;
      std::memcpy(&control, &config[at + kControlAt], sizeof control);
      return control;
    }
    at = header >> 20U;
  }
  return std::nullopt;
}

std::string in_words(uint64_t mib) { return format_quantity(static_cast<double>(mib * kMiB), "B"); }

class Doctor {
 public:
  Doctor(const Parts& wanted, const Topology& topology, const HostFacts& facts,
         const Snapshot& files)
      : wanted_(wanted), topology_(topology), facts_(facts), files_(files) {}

  Troubles run(const VmSettings& vm) && {
    look_at_hypervisor(vm);
    look_at_memory(vm);
    look_at_huge_pages();
    const bool has_iommu = std::ranges::any_of(
        facts_.devices, [](const HostDevice& device) { return !device.iommu_group.empty(); });
    if (!wanted_.empty() && !has_iommu) {
      add(Gravity::stops, "iommu-off", "the IOMMU is off",
          "turn on VT-d or AMD-Vi in the firmware, and boot with intel_iommu=on iommu=pt");
    }
    if (has(PartKind::gpu) && has(PartKind::hca)) {
      look_at_gpu_direct();
    }
    return std::move(troubles_);
  }

 private:
  [[nodiscard]] bool has(PartKind kind) const {
    return std::ranges::count(wanted_, kind, &Part::kind) > 0;
  }

  void add(Gravity gravity, const std::string& code, const std::string& what,
           const std::string& remedy) {
    troubles_.push_back({gravity, code, {}, what, remedy});
  }

  void add_for_gpu_direct(const Part& hca, const std::string& code, const std::string& what,
                          const std::string& remedy) {
    troubles_.push_back({Gravity::skews,
                         code,
                         {hca.name},
                         describe(hca) + ": " + what,
                         remedy,
                         {"nccl-fabric", "nccl-cluster", "ib-peer"}});
  }

  void look_at_hypervisor(const VmSettings& vm) {
    if (!facts_.domains.empty()) {
      add(Gravity::stops, "not-vacant",
          "the host is not vacant: it has the VM " + printable(join(facts_.domains), 500),
          "move or undefine every VM, even those that are shut off");
    }
    if (!vm.emulated && !facts_.has_kvm) {
      add(Gravity::stops, "no-kvm", "libvirt cannot use KVM",
          "turn on VT-x or AMD-V in the firmware, load kvm_intel or kvm_amd, and let libvirt open "
          "/dev/kvm");
    } else if (!vm.emulated && facts_.is_virtual) {
      add(Gravity::skews, "nested-kvm",
          "the host is itself a VM, where KVM can be slow or not work at all",
          "see whether a guest starts, with `requal doctor --boot`");
    }
    if (!facts_.has_uefi) {
      add(Gravity::stops, "no-uefi", "libvirt finds no UEFI firmware", "install the package ovmf");
    }
    // The window is aligned to its own size, above the guest's memory.
    if (!vm.emulated && facts_.address_bits &&
        2 * topology_.mmio_window_mib >
            (uint64_t{1} << std::clamp(*facts_.address_bits - 20, 0, 63))) {
      add(Gravity::stops, "address-space",
          fmt::format("the devices need a window of {}, too much for a CPU with {} address bits",
                      in_words(topology_.mmio_window_mib), *facts_.address_bits),
          "turn off any limit on address bits in the firmware");
    }
  }

  void look_at_memory(const VmSettings& vm) {
    constexpr uint64_t kLeastMib = 512;
    // A tenant's VM holds the memory for now, and is a trouble of its own.
    if (!vm.memory_bytes && facts_.domains.empty() && topology_.memory_mib() < kLeastMib) {
      add(Gravity::stops, "too-little-memory",
          fmt::format("the host has only {} to spare for the test VM",
                      in_words(topology_.memory_mib())),
          "stop what uses its memory");
    }
    for (size_t number = 0; vm.memory_bytes && number < topology_.cells.size(); ++number) {
      const GuestCell& cell = topology_.cells[number];
      const uint64_t most_mib = cell.huge_mib + ordinary_limit_mib(facts_.nodes[number]);
      if (cell.memory_mib > most_mib) {
        add(Gravity::stops, "too-little-memory",
            fmt::format("the test VM needs {} of NUMA node {}, which can give {}",
                        in_words(cell.memory_mib), cell.host_node, in_words(most_mib)),
            "lower vm.memory in the profile, or leave it out");
      }
    }
  }

  // Memory that is only tested can be on any pages.
  void look_at_huge_pages() {
    const size_t gpus = parts_of_kinds(wanted_, {PartKind::gpu}).size();
    const uint64_t working_mib = working_memory_mib(gpus) / topology_.cells.size();
    const uint64_t page_mib = topology_.huge_page_kib / kKiB;
    for (const GuestCell& cell : topology_.cells) {
      const uint64_t needed_mib = std::min(working_mib, cell.memory_mib);
      if (gpus > 0 && cell.huge_mib + page_mib <= needed_mib) {
        add(Gravity::skews, "huge-pages", "there are too few free huge pages for the test VM",
            fmt::format("reserve {} of 1 GiB pages on each NUMA node", in_words(needed_mib)));
        return;
      }
    }
  }

  // In a VM, traffic between a GPU and its HCA goes up through the IOMMU unless both of these hold.
  void look_at_gpu_direct() {
    if (!files_.was_taken_by_root()) {
      add(Gravity::unknown, "acs-unknown", "ACS and ATS cannot be read",
          "let requal log in as root");
      return;
    }
    for (const Part& hca : parts_of_kinds(wanted_, {PartKind::hca})) {
      const HostDevice* device = facts_.device(hca.position);
      const Strings parts = device != nullptr ? gpus_beside(*device) : Strings{};
      if (device == nullptr || parts.empty()) {
        continue;
      }

      if (!control_word(files_, hca.position, kAts)) {
        add_for_gpu_direct(hca, "ats-off", "ATS is off, which slows RDMA from " + join(parts),
                           "mlxconfig -d " + hca.position + " set ATS_ENABLED=true, and reboot");
      }
      const auto acs = control_word(files_, device->bridges.back(), kAcs);
      if (acs && (*acs & kRequestRedirect) != 0 && (*acs & kDirectTranslatedPeerToPeer) == 0) {
        add_for_gpu_direct(hca, "acs-redirects",
                           "ACS sends its traffic for " + join(parts) + " up through the CPU",
                           "setpci -s " + device->bridges.back() + " ECAP_ACS+6.w=005d");
      }
    }
  }

  [[nodiscard]] Strings gpus_beside(const HostDevice& hca) const {
    Strings names;
    for (const Part& gpu : parts_of_kinds(wanted_, {PartKind::gpu})) {
      const HostDevice* device = facts_.device(gpu.position);
      if (device != nullptr && !device->bridges.empty() && !hca.bridges.empty() &&
          device->bridges.front() == hca.bridges.front()) {
        names.push_back(gpu.name);
      }
    }
    return names;
  }

  const Parts& wanted_;
  const Topology& topology_;
  const HostFacts& facts_;
  const Snapshot& files_;
  Troubles troubles_;
};

}  // namespace

Troubles examine_setup(const Parts& wanted, const Topology& topology, const VmSettings& vm,
                       const HostFacts& facts, const Snapshot& files) {
  return Doctor(wanted, topology, facts, files).run(vm);
}

}  // namespace requal
