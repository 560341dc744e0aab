#include "orchestrator/validation/passthrough/facts.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <pugixml.hpp>

#include "platform/pci.hpp"

namespace requal {
namespace {

pugi::xml_document parse(const std::string& text) {
  pugi::xml_document document;
  if (const pugi::xml_parse_result result = document.load_string(text.c_str()); !result) {
    throw std::runtime_error(std::string("libvirt's description of the host is unreadable: ") +
                             result.description());
  }
  return document;
}

HostDevice read_device(const pugi::xml_node& node) {
  const pugi::xml_node pci = node.find_child_by_attribute("capability", "type", "pci");
  // libvirt writes some of these in decimal and some with 0x, and pugixml reads both.
  const auto number = [&](const char* name) { return pci.child(name).text().as_uint(); };
  HostDevice device{
      .address =
          pci_address_from(number("domain"), number("bus"), number("slot"), number("function")),
      .id = fmt::format("{:04x}:{:04x}", pci.child("vendor").attribute("id").as_uint(),
                        pci.child("product").attribute("id").as_uint()),
      .class_code = number("class"),
      .driver = printable(node.child("driver").child_value("name"), 60),
      .numa_node = pci.child("numa").attribute("node").as_int(-1)};
  for (const std::string& step : split(node.child_value("path"), "/")) {
    if (parse_pci_address(step) == step && step != device.address) {
      device.bridges.push_back(step);
    }
  }
  for (const pugi::xml_node mate : pci.child("iommuGroup").children("address")) {
    const auto part = [&](const char* name) { return mate.attribute(name).as_uint(); };
    device.iommu_group.push_back(
        pci_address_from(part("domain"), part("bus"), part("slot"), part("function")));
  }
  const pugi::xml_node link =
      pci.child("pci-express").find_child_by_attribute("link", "validity", "sta");
  device.link_speed_gts = parse_number(link.attribute("speed").value());
  device.link_width = parse_number(link.attribute("width").value());
  const pugi::xml_node fields =
      pci.find_child_by_attribute("capability", "type", "vpd").child("fields");
  device.serial = printable(fields.child_value("serial_number"), 100);
  device.manages_switches = std::ranges::any_of(
      fields.children("vendor_field"),
      [](const auto& field) { return contains(field.child_value(), "SMDL=SW_MNG"); });
  return device;
}

NumaNode read_node(const pugi::xml_node& cell, const std::vector<FreePages>& free_pages) {
  constexpr uint64_t kKibPerMib = 1024;
  NumaNode node{.id = cell.attribute("id").as_int(),
                .memory_mib = cell.child("memory").text().as_ullong() / kKibPerMib};
  for (const pugi::xml_node pages : cell.children("pages")) {
    const uint64_t page_mib = pages.attribute("size").as_ullong() / kKibPerMib;
    node.reserved_mib += page_mib * pages.text().as_ullong();
  }
  std::map<std::string, size_t> core_by_siblings;
  for (const pugi::xml_node cpu : cell.child("cpus").children("cpu")) {
    // One that is offline has no siblings.
    if (const std::string siblings = cpu.attribute("siblings").value(); !siblings.empty()) {
      const size_t core = core_by_siblings.try_emplace(siblings, node.cores.size()).first->second;
      node.cores.resize(core_by_siblings.size());
      node.cores[core].push_back(cpu.attribute("id").as_int());
    }
  }
  for (const FreePages& pages : free_pages) {
    if (pages.node == node.id) {
      node.free_huge_pages[pages.page_kib] = pages.count;
    }
  }
  return node;
}

}  // namespace

std::string pci_address_from(unsigned domain, unsigned bus, unsigned slot, unsigned function) {
  return fmt::format("{:04x}:{:02x}:{:02x}.{:x}", domain, bus, slot, function);
}

const HostDevice* HostFacts::device(const std::string& address) const {
  const auto found = std::ranges::find(devices, address, &HostDevice::address);
  return found != devices.end() ? &*found : nullptr;
}

std::vector<HostDevice> read_devices(const Strings& descriptions) {
  std::vector<HostDevice> devices;
  for (const std::string& description : descriptions) {
    devices.push_back(read_device(parse(description).child("device")));
  }
  std::ranges::sort(devices, {}, &HostDevice::address);
  return devices;
}

HostFacts read_facts(const HostReport& report) {
  const pugi::xml_document capabilities = parse(report.capabilities);
  const auto has = [](const pugi::xml_document& document, const char* path) {
    return static_cast<bool>(document.select_node(path));
  };
  HostFacts facts{.devices = read_devices(report.devices),
                  .has_kvm = has(capabilities, "//guest/arch[@name='x86_64']/domain[@type='kvm']"),
                  .has_uefi = has(parse(report.domain_capabilities),
                                  "//os/enum[@name='firmware'][value='efi']"),
                  .is_virtual = has(capabilities, "//host/cpu/feature[@name='hypervisor']"),
                  .domains = report.domains};
  if (const int bits =
          capabilities.select_node("//host/cpu/maxphysaddr/@bits").attribute().as_int()) {
    facts.address_bits = bits;
  }
  for (const pugi::xpath_node& cell : capabilities.select_nodes("//host/topology/cells/cell")) {
    NumaNode node = read_node(cell.node(), report.free_pages);
    const bool has_both = !node.cores.empty() && node.memory_mib > 0;
    (has_both ? facts.nodes : facts.other_nodes).push_back(std::move(node));
  }
  if (facts.nodes.empty()) {
    throw std::runtime_error("libvirt lists no CPUs or memory on the host");
  }
  return facts;
}

}  // namespace requal
