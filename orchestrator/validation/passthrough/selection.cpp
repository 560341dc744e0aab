#include "orchestrator/validation/passthrough/selection.hpp"

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "harness/drive_use.hpp"
#include "health/nvme_drive.hpp"
#include "orchestrator/validation/passthrough/drive_history.hpp"
#include "orchestrator/validation/passthrough/drive_sets.hpp"
#include "results/units.hpp"

namespace requal {
namespace {

constexpr const char* kNotPermitted = "the host's record does not permit taking it";

struct Refusal {
  std::string code;
  std::string what;
  std::string remedy;
};

class Rules {
 public:
  Rules(const Host& host, const Parts& wanted, const HostFacts& facts, const Snapshot& files,
        int64_t now_ms)
      : host_(host), wanted_(wanted), facts_(facts), files_(files), now_ms_(now_ms) {}

  [[nodiscard]] std::optional<Refusal> refuse(const Part& part, const HostDevice* device) const {
    if (device == nullptr || !part.responds) {
      return Refusal{"off-the-bus", "it does not answer on the PCI bus", "power-cycle the host"};
    }
    if (fs::exists(files_.device(device->address) / "virtfn0")) {
      return Refusal{"in-use", "it has virtual functions", "set its sriov_numvfs to 0"};
    }
    if (const std::string users = users_of({device->address}, false);
        !users.empty() && facts_.domains.empty()) {
      return Refusal{"in-use", "it is held open through VFIO by " + users, "stop that"};
    }
    if (part.kind == PartKind::drive) {
      auto refusal = refuse_drive_in_use(part, *device);
      return refusal ? refusal : refuse_writing(part);
    }
    if (auto refusal = refuse_other(part, *device)) {
      return refusal;
    }
    if (std::ranges::count(host_.permits.kinds, part.kind) == 0) {
      return Refusal{"not-permitted", kNotPermitted, permit("--kind", name_of(part.kind))};
    }
    return std::nullopt;
  }

  // The kernel gives a VM all of an IOMMU group or none of it. Bridges stay with the host.
  [[nodiscard]] std::optional<Refusal> refuse_group(const HostDevice& device,
                                                    const Strings& taken) const {
    Strings strangers;
    for (const std::string& address : device.iommu_group) {
      const HostDevice* mate = facts_.device(address);
      if (!is_one_of(address, taken) && (mate == nullptr || !mate->is_bridge())) {
        strangers.push_back(address);
      }
    }
    if (strangers.empty()) {
      return std::nullopt;
    }
    return Refusal{"iommu-group", "it shares an IOMMU group with " + join(strangers),
                   "turn on ACS in the host's firmware, or move the card to another slot"};
  }

 private:
  [[nodiscard]] std::string permit(const std::string& option, const std::string& value) const {
    return shell_words({"requal", "host", "permit", host_.name, option, value});
  }

  // The processes that have any of these files of /dev open.
  [[nodiscard]] std::string users_of(const Strings& names, bool as_prefixes) const {
    std::set<std::string> users;
    for (const fs::path& file : list_folder(files_.root() / "requal/users")) {
      const std::string open = file.filename();
      if (std::ranges::any_of(names, [&](const std::string& name) {
            return as_prefixes ? open.starts_with(name) : open == name;
          })) {
        const Strings lines = split(read_attribute(file).value_or(""), "\n");
        users.insert(lines.begin(), lines.end());
      }
    }
    return printable(join({users.begin(), users.end()}), 500);
  }

  [[nodiscard]] Refusal unseen(const std::string& what) const {
    return {
        "use-unknown", what + " cannot be seen",
        files_.is_whole() ? "log in as root" : "let requal log in by SSH: " + files_.why_partial()};
  }

  [[nodiscard]] std::optional<Refusal> refuse_drive_in_use(const Part& drive,
                                                           const HostDevice& device) const {
    if (!files_.was_taken_by_root()) {
      return unseen("what uses it");
    }
    if (drive.serial.empty() && !is_one_of(device.driver, {"", kVfioDriver})) {
      return Refusal{"use-unknown",
                     "its serial and its use cannot be seen on the driver " + device.driver,
                     "bind it to the nvme driver, or to vfio-pci"};
    }
    if (const std::string user =
            drive.in_use_by.empty() ? why_sets_must_stay(drive, wanted_, files_) : drive.in_use_by;
        !user.empty()) {
      return Refusal{"in-use", "it is in use by " + user,
                     "free it, or leave it out of the profile"};
    }
    // Any namespace or partition of nvme3n1's drive, by its block or its character device.
    const std::string name = fs::path(drive.device).filename();
    const std::string stem = name.substr(0, name.rfind('n') + 1);
    const Strings layers =
        find_drive_use(files_.root(), health::namespaces_at(files_.root(), drive.position)).layers;
    for (const std::string& users :
         {stem.empty() ? "" : users_of({stem, replace_all(stem, "nvme", "ng")}, true),
          users_of(layers, false)}) {
      if (!users.empty()) {
        return Refusal{"in-use", "it is held open by " + users,
                       "stop that, or leave the drive out of the profile"};
      }
    }
    return std::nullopt;
  }

  // The test VM has the last word, since only it can read a drive that is on vfio-pci.
  [[nodiscard]] std::optional<Refusal> refuse_writing(const Part& drive) const {
    const std::vector<DriveGrant> grants = grants_for(host_, drive, now_ms_);
    if (grants.empty()) {
      return Refusal{"not-permitted", kNotPermitted,
                     (drive.serial.empty() ? permit("--drive-model", "PATTERN")
                                           : permit("--drive-serial", drive.serial)) +
                         ", which lets runs ERASE it"};
    }
    const DriveGrant& grant = grants.front();
    if (!drive.contents.empty() && grant.overwrites != Overwrites::anything) {
      return Refusal{symptom::kUnknownContents,
                     fmt::format("it holds {} of unknown origin", drive.contents),
                     permit("--discard", drive.serial) + ", which has that ERASED"};
    }
    if (grants.size() == 1 && grant.write_allowance_bytes.value_or(1) <= 0) {
      return Refusal{
          "write-cap",
          fmt::format("runs have written {} to it in a week, which is its cap",
                      format_quantity(bytes_written_this_week(host_, grant.serial, now_ms_), "B")),
          "wait, or raise the cap with `requal host permit --fills-per-week`"};
    }
    return std::nullopt;
  }

  [[nodiscard]] std::optional<Refusal> refuse_other(const Part& part,
                                                    const HostDevice& device) const {
    if (read_attribute(files_.device(device.address) / "boot_vga") == "1") {
      return Refusal{"in-use", "it is the host's display", "leave it out of the profile"};
    }
    if (device.driver.empty() || device.driver == kVfioDriver) {
      return std::nullopt;
    }
    if (part.kind == PartKind::hca || device.class_code >> 16U == 0x02) {
      return refuse_network(device);
    }
    // Detaching a GPU that is open blocks until its last user has gone.
    if (!files_.was_taken_by_root()) {
      Refusal refusal = unseen("what has it open");
      refusal.remedy = "bind it to vfio-pci at boot, or " + refusal.remedy;
      return refusal;
    }
    // This user is in the kernel, and has no file open.
    if (part.kind == PartKind::gpu && device.driver == "nvidia" &&
        read_attribute(files_.root() / "sys/module/nvidia_drm/parameters/modeset") == "Y") {
      return Refusal{"in-use", "nvidia_drm holds it with modeset, so detaching it would never end",
                     "run `modprobe -r nvidia_drm nvidia_modeset`, and boot with "
                     "nvidia_drm.modeset=0; or bind the GPUs to vfio-pci at boot"};
    }
    if (const std::string users = users_of({"nvidia"}, true); !users.empty()) {
      return Refusal{"in-use", "the host's GPUs are held open by " + users,
                     "stop those, or bind the GPUs to vfio-pci at boot"};
    }
    return std::nullopt;
  }

  // Any of these may be how the host is managed.
  [[nodiscard]] std::optional<Refusal> refuse_network(const HostDevice& device) const {
    if (!files_.is_whole()) {
      return unseen("whether the host is reached through it");
    }
    for (const fs::path& entry : list_folder(files_.device(device.address) / "net")) {
      const std::string name = entry.filename();
      const bool is_stacked = !list_folder(files_.root() / "sys/class/net" / name).empty();
      if (is_stacked || is_routed(name)) {
        return Refusal{
            "in-use", fmt::format("the host's network uses its interface {}", printable(name)),
            "remove the interface's addresses, bonds and VLANs, or leave it out of the profile"};
      }
    }
    Strings nodes;
    for (const char* kind : {"infiniband_verbs", "infiniband_mad"}) {
      for (const fs::path& entry : list_folder(files_.device(device.address) / kind)) {
        nodes.push_back(entry.filename());
      }
    }
    if (const std::string users = users_of(nodes, false); !users.empty()) {
      return Refusal{"in-use", "it is held open by " + users,
                     "stop that, or leave it out of the profile"};
    }
    return std::nullopt;
  }

  [[nodiscard]] bool is_routed(const std::string& interface) const {
    for (const char* table : {"proc/net/route", "proc/net/ipv6_route"}) {
      for (const std::string& line :
           split(read_attribute(files_.root() / table).value_or(""), "\n")) {
        // Every interface that is up has link-local and multicast routes for IPv6.
        if (!line.starts_with("fe80") && !line.starts_with("ff00") &&
            is_one_of(interface, split(line, " \t"))) {
          return true;
        }
      }
    }
    return false;
  }

  const Host& host_;
  const Parts& wanted_;
  const HostFacts& facts_;
  const Snapshot& files_;
  int64_t now_ms_;
};

}  // namespace

Selection select_devices(const Host& host, const Parts& wanted, const HostFacts& facts,
                         const Snapshot& files, int64_t now_ms) {
  const Rules rules(host, wanted, facts, files, now_ms);
  Selection selection;
  const auto note = [&](const Part& part, const Refusal& refusal) {
    selection.troubles.push_back({Gravity::stops,
                                  refusal.code,
                                  {part.name},
                                  describe(part) + ": " + refusal.what,
                                  refusal.remedy});
  };
  Strings taken;
  const auto take = [&](const HostDevice& device, PartKind kind) {
    if (!is_one_of(device.address, taken)) {  // an HCA is one part for each of its ports
      taken.push_back(device.address);
      selection.devices.push_back({device.address, kind, device.driver});
    }
  };
  for (const Part& part : wanted) {
    const HostDevice* device = facts.device(part.position);
    if (const auto refusal = rules.refuse(part, device)) {
      note(part, *refusal);
      continue;
    }
    take(*device, part.kind);
    for (const HostDevice& other : facts.devices) {
      if (part.kind == PartKind::gpu && other.card() == device->card()) {
        take(other, PartKind::host);
      }
    }
  }
  // What was refused is no stranger to its group: its own refusal says what to do.
  Strings meant = taken;
  std::ranges::transform(wanted, std::back_inserter(meant), &Part::position);
  for (const Part& part : wanted) {
    if (const HostDevice* device = facts.device(part.position)) {
      if (const auto refusal = rules.refuse_group(*device, meant)) {
        note(part, *refusal);
      }
    }
  }
  return selection;
}

}  // namespace requal
