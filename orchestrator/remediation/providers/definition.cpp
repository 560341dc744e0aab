#include "orchestrator/remediation/providers/definition.hpp"

#include <climits>

#include <fmt/format.h>

#include "orchestrator/remediation/provider.hpp"
#include "orchestrator/validation/vm/xml.hpp"
#include "platform/json.hpp"

namespace requal::providers {
namespace {

using xml::add;

constexpr const char* kProgressElement = "requal:action";
constexpr const char* kSeedSerial = "cidata";

std::string attribute_of(pugi::xml_node node, const char* name) {
  return node.attribute(name).value();
}

void set_attribute(pugi::xml_node node, const char* name, const std::string& value) {
  (node.attribute(name) ? node.attribute(name) : node.append_attribute(name)) = value.c_str();
}

std::string name_of_disk(pugi::xml_node disk) { return attribute_of(disk.child("target"), "dev"); }

DiskRole role_of(pugi::xml_node disk) {
  if (is_one_of(attribute_of(disk, "device"), {"cdrom", "floppy"})) {
    return DiskRole::medium;
  }
  if (attribute_of(disk, "type") == "network") {
    return DiskRole::network;
  }
  if (disk.child("readonly") && std::string_view(disk.child_value("serial")) == kSeedSerial) {
    return DiskRole::seed;
  }
  return disk.child("readonly") || disk.child("shareable") ? DiskRole::shared : DiskRole::data;
}

std::string address_of(pugi::xml_node hostdev) {
  const pugi::xml_node address = hostdev.child("source").child("address");
  const auto number = [&](const char* name) { return address.attribute(name).as_uint(); };
  return fmt::format("{:04x}:{:02x}:{:02x}.{}", number("domain"), number("bus"), number("slot"),
                     number("function"));
}

}  // namespace

Definition::Definition(const std::string& xml) {
  if (!document_.load_string(xml.c_str()) || !devices()) {
    throw std::runtime_error("libvirt's definition of the domain cannot be read");
  }
}

std::string Definition::xml() const { return xml::text_of(document_); }

Progress Definition::progress() const {
  const pugi::xml_node kept = document_.child("domain").child("metadata").child(kProgressElement);
  return kept ? decode<Progress>(kept.child_value()) : Progress{};
}

void Definition::set_progress(const Progress& progress) {
  const pugi::xml_node domain = document_.child("domain");
  pugi::xml_node metadata =
      domain.child("metadata") ? domain.child("metadata") : add(domain, "metadata");
  metadata.remove_child(kProgressElement);
  add(metadata, kProgressElement, {{"xmlns:requal", "urn:requal:action:1"}}, encode(progress));
}

// The root is the disk that the firmware tries first.
std::vector<Disk> Definition::disks() const {
  std::vector<Disk> disks;
  std::optional<std::pair<unsigned, size_t>> first;
  for (const pugi::xml_node disk : devices().children("disk")) {
    const DiskRole role = role_of(disk);
    const std::pair place(disk.child("boot").attribute("order").as_uint(UINT_MAX), disks.size());
    if (role != DiskRole::medium && role != DiskRole::seed && (!first || place < *first)) {
      first = place;
    }
    disks.push_back({name_of_disk(disk), role,
                     static_cast<bool>(disk.select_node("encryption | source/encryption")),
                     static_cast<bool>(disk.child("readonly"))});
  }
  if (first && disks[first->second].role == DiskRole::data) {
    disks[first->second].role = DiskRole::root;
  }
  return disks;
}

pugi::xml_node Definition::disk_named(const std::string& name) const {
  return devices().find_child([&](pugi::xml_node device) {
    return std::string_view(device.name()) == "disk" && name_of_disk(device) == name;
  });
}

void Definition::set_disk(const std::string& name, const std::string& path,
                          const std::string& format) {
  pugi::xml_node disk = disk_named(name);
  set_attribute(disk, "type", "file");
  disk.remove_child("source");
  disk.remove_child("backingStore");
  add(disk, "source", {{"file", path}});
  pugi::xml_node driver =
      disk.child("driver") ? disk.child("driver") : add(disk, "driver", {{"name", "qemu"}});
  set_attribute(driver, "type", format);
  if (format != "qcow2") {
    driver.remove_child("metadata_cache");
  }
}

void Definition::set_seed(const std::string& path) {
  std::string name;
  for (const Disk& disk : disks()) {
    if (disk.role == DiskRole::medium) {
      devices().remove_child(disk_named(disk.name));
    } else if (disk.role == DiskRole::seed) {
      name = disk.name;
    }
  }
  if (name.empty()) {
    // The last of the names, so that the guest's other disks keep theirs.
    for (name = "vdz"; disk_named(name); name += 'z') {
    }
    const pugi::xml_node disk = add(devices(), "disk", {{"device", "disk"}});
    add(disk, "target", {{"dev", name}, {"bus", "virtio"}});
    add(disk, "readonly");
    add(disk, "serial", {}, kSeedSerial);
  }
  set_disk(name, path, "raw");
}

Strings Definition::host_devices() const {
  if (const pugi::xpath_node other =
          devices().select_node("hostdev[not(@type='pci')] | interface[@type='hostdev']")) {
    throw remediation::PermanentError(
        fmt::format("its <{} type='{}'> cannot be matched on another host", other.node().name(),
                    attribute_of(other.node(), "type")));
  }
  Strings addresses;
  for (const pugi::xml_node hostdev : devices().children("hostdev")) {
    addresses.push_back(address_of(hostdev));
  }
  return addresses;
}

void Definition::replace_host_devices(const std::map<std::string, std::string>& new_by_old,
                                      const HostFacts& new_host) {
  for (const pugi::xml_node hostdev : devices().children("hostdev")) {
    const std::string& address = new_by_old.at(address_of(hostdev));
    // Such as vfio-pci, or mlx5_vfio_pci.
    if (const HostDevice* device = new_host.device(address);
        device == nullptr || !contains(device->driver, "vfio")) {
      set_attribute(hostdev, "managed", "yes");
    }
    const Strings fields = split(address, ":.");
    size_t field = 0;
    for (const char* name : {"domain", "bus", "slot", "function"}) {
      set_attribute(hostdev.child("source").child("address"), name, "0x" + fields.at(field++));
    }
  }
}

}  // namespace requal::providers
