#include "orchestrator/validation/passthrough/snapshot.hpp"

#include <algorithm>
#include <charconv>

#include <boost/url/parse.hpp>
#include <fcntl.h>
#include <fmt/format.h>

#include "platform/error.hpp"
#include "platform/pci.hpp"

namespace requal {
namespace {

constexpr Seconds kScriptLimit{120};
constexpr size_t kMostBytes = 32 * kMiB;
constexpr size_t kMostFiles = 100'000;

// Nothing that the host says may reach outside the copy.
bool is_safe(const fs::path& path) {
  return path.is_relative() && !path.empty() &&
         std::ranges::none_of(path, [](const fs::path& step) { return step == ".."; });
}

// With no fsync, of which thousands would take seconds.
void put(const fs::path& file, std::string_view content) {
  fs::create_directories(file.parent_path());
  write_all(open_file(file, O_WRONLY | O_CREAT | O_TRUNC).get(), content, file);
}

std::string from_hex(std::string_view hex) {
  std::string bytes;
  for (; hex.size() >= 2; hex.remove_prefix(2)) {
    uint8_t byte = 0;
    std::from_chars(&hex.front(), &hex.front() + 2, byte, 16);
    bytes += static_cast<char>(byte);
  }
  return bytes;
}

// The read-only fields of PCI product data, as far as libvirt has told them.
std::string product_data(const HostDevice& device) {
  std::string fields;
  for (const auto& [key, value] : {std::pair<std::string, std::string>{"SN", device.serial},
                                   {"VA", device.manages_switches ? "SMDL=SW_MNG" : ""}}) {
    fields += fmt::format("{}{}{}", key, static_cast<char>(value.size()), value);
  }
  return std::string{'\x90', static_cast<char>(fields.size()), '\0'} + fields;
}

}  // namespace

Command shell_for(const std::string& uri) {
  const auto url = boost::urls::parse_uri(uri);
  if (!url || url->host().starts_with('-') || url->user().starts_with('-') ||
      // Boost 1.81 reads 10.0.0.1.example as an address and a path.
      !(url->path().empty() || url->is_path_absolute())) {
    throw InputError(
        fmt::format("'{}' is no libvirt URI such as qemu+ssh://HOST/system", printable(uri, 100)));
  }
  if (url->host().empty()) {
    return {.argv = {"sh", "-s"}};
  }
  Strings argv{"ssh", "-T", "-oBatchMode=yes", "-oConnectTimeout=20", "-oServerAliveInterval=10"};
  // With any other transport, the port and the options are libvirt's own.
  if (contains(url->scheme(), "ssh")) {
    if (url->has_port()) {
      argv.insert(argv.end(), {"-p", std::string(url->port())});
    }
    for (const auto& option : url->params()) {
      if (option.key == "command") {
        argv.front() = option.value;
      } else if (option.key == "keyfile") {
        argv.insert(argv.end(), {"-i", option.value});
      } else if (option.key == "no_verify" && option.value != "0") {
        argv.emplace_back("-oStrictHostKeyChecking=no");
      }
    }
  }
  if (!url->user().empty()) {
    argv.insert(argv.end(), {"-l", url->user()});
  }
  argv.insert(argv.end(), {"--", url->host_address(), "sh", "-s"});
  return {.argv = argv};
}

Snapshot::Snapshot(const std::string& uri, const HostFacts& facts)
    : Snapshot(shell_for(uri), facts) {}

Snapshot::Snapshot(Command shell, const HostFacts& facts) {
  shell.input = host_scripts().at("snapshot");
  shell.max_output_bytes = kMostBytes;
  try {
    unpack(run_tool(shell, kScriptLimit));
  } catch (const std::runtime_error& error) {
    why_partial_ = printable(error.what(), 300);
    folder_ = std::make_unique<TempDir>();
    make_up_from(facts);
  }
  for (const HostDevice& each : facts.devices) {  // only root can read the real thing
    const fs::path file = device(each.address) / "vpd";
    if (fs::exists(file.parent_path()) && (!fs::exists(file) || fs::is_empty(file))) {
      put(file, product_data(each));
    }
    // As in sysfs, a device's real path names the bridges above it.
    if (!each.is_bridge() && !each.bridges.empty() && fs::exists(device(each.address))) {
      const fs::path real = root() / "sys/devices" / join(each.bridges, "/") / each.address;
      fs::create_directories(real.parent_path());
      fs::rename(device(each.address), real);
      fs::create_directory_symlink(real, device(each.address));
    }
  }
}

void Snapshot::unpack(const std::string& output) const {
  std::map<std::string, std::string> files;
  for (const std::string& line : split(output, "\n")) {
    // A login script may have printed a line of its own.
    if (const size_t end = line.find('\0'); end != std::string::npos) {
      files[line.substr(0, end)] += line.substr(end + 1) + "\n";
    }
  }
  // Half of the mounts would make a drive look free.
  if (!files.contains("requal/end") || files.size() > kMostFiles ||
      !std::ranges::all_of(files, [](const auto& file) { return is_safe(file.first); })) {
    throw std::runtime_error("the host's files did not arrive whole");
  }
  std::map<fs::path, std::string> links;
  for (const auto& [name, content] : files) {
    const fs::path stem = root() / name.substr(0, name.size() - 1);
    if (name.ends_with('@')) {
      links[stem] = fs::path(trim(content)).filename();
    } else {
      name.ends_with('#') ? put(stem, from_hex(trim(content))) : put(root() / name, content);
    }
  }
  // Last, so that no file is written through one, and only ever to a PCI device of the copy.
  for (const auto& [link, address] : links) {
    if (parse_pci_address(address) == address) {
      fs::create_directories(link.parent_path());
      fs::create_directory_symlink(device(address), link);
    }
  }
}

void Snapshot::make_up_from(const HostFacts& facts) const {
  uint64_t memory_mib = 0;
  std::vector<NumaNode> nodes = facts.nodes;
  nodes.insert(nodes.end(), facts.other_nodes.begin(), facts.other_nodes.end());
  for (const NumaNode& node : nodes) {
    memory_mib += node.memory_mib;
    for (const std::vector<int>& core : node.cores) {
      put(root() / fmt::format("sys/devices/system/cpu/cpu{}/topology/thread_siblings_list",
                               core.front()),
          fmt::format("{}", fmt::join(core, ",")));
    }
  }
  put(root() / "proc/meminfo", fmt::format("MemTotal: {} kB\n", memory_mib * kKiB));
  for (const HostDevice& each : facts.devices) {
    const fs::path folder = device(each.address);
    put(folder / "vendor", "0x" + each.id.substr(0, 4));
    put(folder / "device", "0x" + each.id.substr(5));
    put(folder / "class", fmt::format("{:#08x}", each.class_code));

    if (each.link_speed_gts && each.link_width) {
      put(folder / "current_link_speed", fmt::to_string(*each.link_speed_gts));
      put(folder / "current_link_width", fmt::to_string(*each.link_width));
    }
  }
}

bool Snapshot::was_taken_by_root() const { return read_attribute(root() / "requal/user") == "0"; }

}  // namespace requal
