#pragma once
// The disks of a node that is built anew.
#include <functional>

#include "orchestrator/remediation/providers/old_disks.hpp"
#include "orchestrator/remediation/providers/recipe.hpp"
#include "orchestrator/validation/vm/tenant_vm.hpp"

namespace requal::providers {

struct DiskSizes {
  std::string root;
  uint64_t root_bytes = 0;
  std::map<std::string, uint64_t> scratch_bytes;  // by the disk's name
};

// Of the root disk, and of the others that are disposable. Throws remediation::PermanentError if
// one of them cannot be replaced.
DiskSizes sizes_of(const TenantFacts& old, const Strings& scratch);

// Makes a root disk, blank scratch disks and a seed on the VM's host, and defines the VM with them.
// The volumes are named for `key`, so a second try replaces those of the first, and one that fails
// leaves none. `before_defining` is called once they are all there.
void define_with_new_disks(TenantVm& vm, Definition& definition, const DiskSizes& sizes,
                           const Recipe& recipe, const std::string& key,
                           const std::function<void()>& before_defining = {});

}  // namespace requal::providers
