#include "orchestrator/remediation/providers/old_disks.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <fnmatch.h>

#include "platform/digest.hpp"

namespace requal::providers {
namespace {

constexpr std::string_view kStemPrefix = "tenant-";

bool is_of_our_making(const fs::path& path) {
  const std::string pattern = fmt::format(
      "{}{}-*", kStemPrefix, replace_all(std::string(content_id("").size(), '?'), "?", "[0-9a-f]"));
  return fnmatch(pattern.c_str(), path.filename().c_str(), 0) == 0;
}

Strings own_volumes(const TenantFacts& facts, const Strings& scratch, bool disposable) {
  Strings paths;
  for (const Disk& disk : Definition(facts.xml).disks()) {
    if (const auto volume = facts.volumes.find(disk.name);
        disk.is_own() && volume != facts.volumes.end() &&
        is_disposable(volume->second.path, scratch) == disposable) {
      paths.push_back(volume->second.path);
    }
  }
  return paths;
}

// One path on two hosts may be two files, of which the other is another tenant's. A file that is
// made beside the first shows beside the second only if the hosts share that folder.
bool is_one_file(TenantVm& vm, const DiskVolume& here, TenantVm& copy, const DiskVolume& there) {
  constexpr uint64_t kProbeBytes = 512;
  const std::string name = volume_stem(vm.name(), random_hex(8)) + "-probe";
  const std::string probe = vm.make_blank_volume(name, kProbeBytes, here.pool);
  bool is_seen = false;
  try {
    is_seen = copy.has_volume(fs::path(there.path).replace_filename(name));
  } catch (const std::runtime_error&) {
    vm.delete_volumes({probe});
    throw;
  }
  vm.delete_volumes({probe});
  return is_seen;
}

}  // namespace

std::string volume_stem(const std::string& node, const std::string& key) {
  return std::string(kStemPrefix) + content_id(node + "\n" + key);
}

bool is_disposable(const std::string& path, const Strings& scratch) {
  return is_of_our_making(path) || std::ranges::any_of(scratch, [&](const std::string& pattern) {
           return fnmatch(pattern.c_str(), path.c_str(), FNM_PATHNAME) == 0;
         });
}

bool is_scratch(const Disk& disk, const TenantFacts& facts, const Strings& scratch) {
  const auto volume = facts.volumes.find(disk.name);
  return disk.role == DiskRole::data && volume != facts.volumes.end() &&
         is_disposable(volume->second.path, scratch);
}

Strings disposable_volumes(const TenantFacts& facts, const Strings& scratch) {
  return own_volumes(facts, scratch, true);
}

Strings lasting_volumes(const TenantFacts& facts, const Strings& scratch) {
  return own_volumes(facts, scratch, false);
}

std::string why_disks_cannot_follow(TenantVm& vm, const TenantFacts& old, TenantVm& copy,
                                    const Strings& scratch) {
  const std::map<std::string, DiskVolume> there = copy.find_volumes(old.xml);
  for (const Disk& disk : Definition(old.xml).disks()) {
    if ((disk.role != DiskRole::data && disk.role != DiskRole::shared) ||
        is_scratch(disk, old, scratch)) {
      continue;
    }
    if (disk.role == DiskRole::data && disk.is_encrypted) {
      return fmt::format(
          "its disk {} is encrypted, and the secret stays with the old host's libvirt", disk.name);
    }
    const auto here = old.volumes.find(disk.name);
    const bool is_known = here != old.volumes.end();
    const auto match = there.find(disk.name);
    if (match != there.end() &&
        (disk.is_read_only || (is_known && is_one_file(vm, here->second, copy, match->second)))) {
      continue;
    }
    return fmt::format(
        "its disk {}{} {}", disk.name, is_known ? " (" + printable(here->second.path) + ")" : "",
        disk.is_read_only
            ? "is in no storage pool there"
            : "is in no storage pool that both hosts share. Put it in one, or if its data may be "
              "lost, name it under the provider's `scratch`");
  }
  return "";
}

}  // namespace requal::providers
