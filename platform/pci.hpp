#pragma once
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "platform/file.hpp"

namespace requal {

// `root` is "/" on a real machine, and a folder with sys/ and proc/ in tests.

struct PciDevice {
  std::string address;  // 0000:3b:00.0
  std::string id;       // 10de:2330
  uint32_t class_code = 0;
  bool responds = true;
  std::optional<double> link_speed_gts;
  std::optional<double> link_width;
  fs::path folder;
};

std::vector<PciDevice> list_pci_devices(const fs::path& root);
std::optional<PciDevice> read_pci_device(const fs::path& root, const std::string& address);

// The address of the PCI function that a sysfs device hangs from; empty if there is none.
std::string pci_address_of(const fs::path& sysfs_device);
// "3B:00.0" as "0000:3b:00.0"; nothing if it is no PCI address.
std::optional<std::string> parse_pci_address(const std::string& text);

// The keywords of the Vital Product Data, such as SN. Empty without root's rights.
std::map<std::string, std::string> read_vpd(const PciDevice& device);

// Keeps this thread, and children that it starts, on the CPUs nearest to a device.
void run_near(const PciDevice& device);

}  // namespace requal
