#include "health/fabric/own_ports.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <re2/re2.h>

#include "health/rail_port.hpp"
#include "platform/digest.hpp"
#include "platform/identity.hpp"
#include "platform/json.hpp"
#include "platform/locations.hpp"
#include "platform/process.hpp"

namespace requal::fabric {
namespace {

constexpr Seconds kLongestTool{20};
constexpr double kDarkDbm = -30;

// Empty if it is not installed, or fails.
std::string output_of(Strings argv) {
  const auto program = find_program(argv.front());
  if (!program) {
    return "";
  }
  argv.front() = *program;
  const ProcessResult result = run_process({.argv = argv}, kLongestTool);
  return result.succeeded() ? result.out : "";
}

// ethtool gives "0.79 mW / -1.00 dBm".
std::optional<double> dbm_in(const std::string& value) {
  std::string number;
  return RE2::PartialMatch(value, R"((\S+) dBm)", &number) ? parse_number(number) : std::nullopt;
}

void note_lane(Cable& cable, std::optional<double> dbm) {
  if (dbm && *dbm > kDarkDbm) {
    cable.received_dbm = std::min(cable.received_dbm.value_or(*dbm), *dbm);
  }
}

void take_cable_line(Cable& cable, const std::string& name, const std::string& value) {
  if (is_one_of(name, {"vendor sn", "vendor serial number"})) {
    cable.serial = value;
  } else if (is_one_of(name, {"vendor pn", "vendor part number"})) {
    cable.model = value;
  } else if (name == "vendor name") {
    cable.vendor = value;
  } else if (name == "raw physical ber") {
    cable.raw_ber = parse_number(value);
  } else if (name == "effective physical ber") {
    cable.effective_ber = parse_number(value);
  } else if (name == "laser rx power low alarm threshold") {
    cable.least_dbm = dbm_in(value);
  } else if (name.starts_with("rcvr signal") || name.starts_with("receiver signal")) {
    note_lane(cable, dbm_in(value));
  } else if (name == "rx power current [dbm]") {  // "0.8,0.6,0.9,-14.2 [-11.1..4.0]"
    for (const std::string& lane : split(value.substr(0, value.find('[')), ", ")) {
      note_lane(cable, parse_number(lane));
    }
    if (std::string least; RE2::PartialMatch(value, R"(\[(\S+?)\.\.)", &least)) {
      cable.least_dbm = parse_number(least);
    }
  }
}

// Soft-RoCE has no device of its own.
std::string interface_of(const fs::path& device, const fs::path& port) {
  for (const fs::path& file : {port / "gid_attrs/ndevs/0", device / "parent"}) {
    if (const auto name = read_attribute(file); name && !name->empty()) {
      return *name;
    }
  }
  const std::vector<fs::path> interfaces = list_folder(device / "device/net");
  return interfaces.empty() ? "" : interfaces.front().filename().string();
}

Cable read_cable(const std::string& device, const std::string& interface) {
  for (const char* tool : {"mlxlink", "mstlink"}) {
    if (const std::string text = output_of({tool, "-d", device, "-m", "-c"}); !text.empty()) {
      return parse_cable(text);
    }
  }
  return interface.empty() ? Cable() : parse_cable(output_of({"ethtool", "-m", interface}));
}

std::string lldp_text(const json::value& neighbour, const char* pointer) {
  boost::system::error_code absent;
  const json::value* found = neighbour.find_pointer(pointer, absent);
  return found != nullptr && found->is_string() ? as_text(*found) : "";
}

void add_neighbour(Map& map, const PortId& own, const std::string& interface, double rate_gbps) {
  const std::string text = output_of({"lldpctl", "-f", "json0", interface});
  const json::value all = text.empty() ? json::value() : parse_json(text);
  boost::system::error_code absent;
  const json::value* neighbour = all.find_pointer("/lldp/0/interface/0", absent);
  const std::string chassis =
      neighbour != nullptr ? lldp_text(*neighbour, "/chassis/0/id/0/value") : "";
  if (neighbour == nullptr || chassis.empty()) {
    map.silent.push_back(own);
    map.unread.push_back(fmt::format(
        "the switch of {}: {}", interface,
        text.empty() ? "lldpctl does not answer; install and start lldpd" : "it sends no LLDP"));
    return;
  }
  const std::string name = lldp_text(*neighbour, "/chassis/0/name/0/value");
  const std::string description = lldp_text(*neighbour, "/port/0/descr/0/value");
  const bool is_address = lldp_text(*neighbour, "/port/0/id/0/type") == "mac";
  const std::string port = is_address && !description.empty()
                               ? description
                               : lldp_text(*neighbour, "/port/0/id/0/value");
  const PortId far{parse_guid(content_id(chassis)).value_or(0),
                   static_cast<int>(parse_guid(content_id(port)).value_or(0) % INT32_MAX)};
  map.nodes.push_back({far.node, name.empty() ? chassis : name, true});
  map.links.push_back({.a = own, .b = far, .lane_gbps = rate_gbps, .port_name = port});
}

void add_own_port(Map& map, const fs::path& device, const fs::path& port, bool has_infiniband) {
  const health::PortStatus status = health::read_port_status(port);
  const bool is_ethernet = read_attribute(port / "link_layer") == "Ethernet";
  // A port's GUID is the second half of its first GID. On Ethernet only the node's is a name.
  const std::string gid = read_attribute(port / "gids/0").value_or("");
  const auto guid = parse_guid(is_ethernet ? read_attribute(device / "node_guid").value_or("")
                                           : gid.substr(std::min<size_t>(gid.size(), 20)));
  if (status.physical_state != "LinkUp" || !guid) {
    return;
  }
  const PortId own{*guid, static_cast<int>(parse_number(port.filename().string()).value_or(1))};
  const std::string name = device.filename();
  const std::string interface = interface_of(device, port);
  map.nodes.push_back({*guid, this_host_name() + " " + name});
  if (Cable cable = read_cable(name, interface); cable != Cable()) {
    cable.at = own;
    map.cables.push_back(cable);
  }
  // Beside InfiniBand, an Ethernet port is no rail.
  if (is_ethernet && !has_infiniband && !interface.empty()) {
    add_neighbour(map, own, interface, status.rate_gbps.value_or(0));
  }
}

}  // namespace

Cable parse_cable(std::string_view text) {
  Cable cable;
  std::string plain(text);
  RE2::GlobalReplace(&plain, "\x1b\\[[0-9;]*m", "");  // mlxlink colours even a pipe
  for (const std::string& line : split(plain, "\r\n")) {
    if (const size_t colon = line.find(':'); colon != std::string::npos) {
      if (const std::string value(trim(line.substr(colon + 1))); value != "N/A") {
        take_cable_line(cable, lower(trim(line.substr(0, colon))), value);
      }
    }
  }
  return cable;
}

std::optional<Map> read_own_ports(const fs::path& root, const std::string& only_device) {
  Map map{.read_ms = unix_now_ms(), .is_ethernet = true};
  std::vector<fs::path> devices = list_folder(root / "sys/class/infiniband");
  // A virtual function has no cable of its own.
  std::erase_if(devices, [&](const fs::path& device) {
    return fs::exists(device / "device/physfn") || health::manages_nvswitches(device) ||
           !is_one_of(only_device, {"", device.filename().string()});
  });
  const bool has_infiniband = std::ranges::any_of(devices, [](const fs::path& device) {
    return read_attribute(device / "ports/1/link_layer") == "InfiniBand" &&
           contains(read_attribute(device / "ports/1/phys_state").value_or(""), "LinkUp");
  });
  for (const fs::path& device : devices) {
    for (const fs::path& port : list_folder(device / "ports")) {
      try {
        add_own_port(map, device, port, has_infiniband);
      } catch (const std::runtime_error& error) {
        map.unread.push_back(fmt::format("{}: {}", device.filename().string(), error.what()));
      }
    }
  }
  return devices.empty() ? std::nullopt : std::optional(map);
}

}  // namespace requal::fabric
