#include "orchestrator/validation/passthrough/tenant_drives.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <pugixml.hpp>

#include "harness/drive_names.hpp"
#include "health/nvme_drive.hpp"

namespace requal {

Strings drives_of_domain(const std::string& xml, const Parts& parts, const Snapshot& files) {
  pugi::xml_document domain;
  domain.load_string(xml.c_str());
  Strings addresses;
  for (const pugi::xpath_node& found :
       domain.select_nodes("/domain/devices/*[self::hostdev[@type='pci'] or "
                           "self::disk[@type='nvme']]/source/address")) {
    const auto number = [&](const char* name) { return found.node().attribute(name).as_uint(); };
    addresses.push_back(
        pci_address_from(number("domain"), number("bus"), number("slot"), number("function")));
  }
  Strings paths;
  for (const pugi::xpath_node& found :
       domain.select_nodes("/domain/devices/disk[@type='block' and not(readonly)]/source/@dev")) {
    paths.emplace_back(found.attribute().value());
  }
  const auto is_a_disk = [&](const std::string& name) {
    return std::ranges::any_of(BlockDevice(files.root(), name).paths,
                               [&](const std::string& path) { return is_one_of(path, paths); });
  };
  Strings positions;
  for (const Part& drive : parts_of_kinds(parts, {PartKind::drive})) {
    const Strings namespaces = health::namespaces_at(files.root(), drive.position);
    if (is_one_of(drive.position, addresses) ||
        (!namespaces.empty() && std::ranges::all_of(namespaces, is_a_disk))) {
      positions.push_back(drive.position);
    }
  }
  return positions;
}

}  // namespace requal
