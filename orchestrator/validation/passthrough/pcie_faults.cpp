#include "orchestrator/validation/passthrough/pcie_faults.hpp"

#include "health/devices.hpp"

namespace requal {
namespace {

double errors_of(const Snapshot& files, const std::string& address, const char* file) {
  return health::read_aer_total(files.device(address) / file).value_or(0);
}

}  // namespace

FatalErrors count_fatal_errors(const Parts& parts, const HostFacts& facts, const Snapshot& files) {
  FatalErrors counts;
  for (const Part& part : parts) {
    if (!part.address.empty() && files.is_whole()) {
      const HostDevice* device = facts.device(part.position);
      const bool has_port = device != nullptr && !device->bridges.empty();
      for (const auto& [mark, file] : {std::pair{"", "aer_dev_fatal"}, {"+", "aer_dev_nonfatal"}}) {
        counts[part.position + mark] =
            errors_of(files, part.position, file) +
            (has_port ? errors_of(files, device->bridges.back(), file) : 0);
      }
    }
  }
  return counts;
}

std::vector<Diagnosis> find_pcie_faults(const Parts& parts, const FatalErrors& before,
                                        const HostFacts& facts, const Snapshot& files,
                                        bool is_paused) {
  const FatalErrors now = count_fatal_errors(parts, facts, files);
  const auto has_grown = [&](const std::string& key) {
    return before.contains(key) && now.at(key) > before.at(key);
  };
  std::vector<Diagnosis> faults;
  for (const Part& part : parts) {
    if (!now.contains(part.position) || !before.contains(part.position)) {
      continue;
    }
    if (const auto device = read_pci_device(files.root(), part.position);
        !device || !device->responds) {
      faults.push_back({part.name, DiagnosisType::fail, fault::kOffTheBus,
                        "it left the PCI bus during the run"});
    } else if (has_grown(part.position) || (is_paused && has_grown(part.position + "+"))) {
      faults.push_back({part.name, DiagnosisType::fail, "pcie-fatal-error",
                        "the host counted an uncorrectable PCIe error on its link during the run"});
    }
  }
  if (is_paused && faults.empty()) {
    faults.push_back({kHostPart, DiagnosisType::unknown, symptom::kHung,
                      "the test VM was paused, as it is by a PCIe error, and the host has counted "
                      "none; see QEMU's log and the BMC's event log there"});
  }
  return faults;
}

}  // namespace requal
