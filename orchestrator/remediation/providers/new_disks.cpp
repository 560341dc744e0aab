#include "orchestrator/remediation/providers/new_disks.hpp"

#include <fmt/format.h>

#include "orchestrator/remediation/provider.hpp"

namespace requal::providers {

using remediation::PermanentError;

DiskSizes sizes_of(const TenantFacts& old, const Strings& scratch) {
  DiskSizes sizes;
  for (const Disk& disk : Definition(old.xml).disks()) {
    if (disk.role != DiskRole::root && !is_scratch(disk, old, scratch)) {
      continue;
    }
    const auto volume = old.volumes.find(disk.name);
    if (volume == old.volumes.end()) {
      throw PermanentError(
          fmt::format("its disk {} is no file in a storage pool of its host", disk.name));
    }
    if (disk.is_encrypted) {
      throw PermanentError(
          fmt::format("its disk {} is encrypted, and a new one would not be", disk.name));
    }
    if (disk.role == DiskRole::root) {
      sizes.root = disk.name;
      sizes.root_bytes = volume->second.capacity_bytes;
    } else {
      sizes.scratch_bytes[disk.name] = volume->second.capacity_bytes;
    }
  }
  if (sizes.root.empty()) {
    throw PermanentError("it does not boot from a disk of its own on its host");
  }
  return sizes;
}

void define_with_new_disks(TenantVm& vm, Definition& definition, const DiskSizes& sizes,
                           const Recipe& recipe, const std::string& key,
                           const std::function<void()>& before_defining) {
  const std::string instance_id = volume_stem(vm.name(), key);
  const std::string format = image_format(recipe.image);
  const TempDir work;
  const fs::path seed = make_seed(recipe, vm.name(), instance_id, work.path());
  Strings made;
  const auto make = [&](const std::string& name, uint64_t size_bytes) {
    return made.emplace_back(vm.make_blank_volume(instance_id + "-" + name, size_bytes));
  };
  const auto upload = [&](const std::string& name, const fs::path& file) {
    std::string path = make(name, fs::file_size(file));
    vm.fill_volume(path, file);
    return path;
  };
  try {
    definition.set_disk(sizes.root, upload("root.img", recipe.image), format);
    for (const auto& [name, size_bytes] : sizes.scratch_bytes) {
      definition.set_disk(name, make(name + ".img", size_bytes), "raw");
    }
    definition.set_seed(upload("seed.iso", seed));
    if (before_defining) {
      before_defining();
    }
    vm.define(definition.xml());
  } catch (const std::runtime_error&) {
    try {
      vm.delete_volumes(made);  // which spares them if the definition did arrive
    } catch (const std::runtime_error&) {
      // Ignored: the first failure is the one to tell, and the next try replaces them.
    }
    throw;
  }
}

}  // namespace requal::providers
