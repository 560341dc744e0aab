#pragma once
// What becomes of the disks that a node has: which may be deleted, and which go on with it.
#include "orchestrator/remediation/providers/definition.hpp"
#include "orchestrator/validation/vm/tenant_vm.hpp"

namespace requal::providers {

// How the name of each volume that we make for this node, under this key, begins.
std::string volume_stem(const std::string& node, const std::string& key);

// Only a volume that we made, or whose path fits one of the site's `scratch` patterns, is ever
// replaced by a blank one or deleted.
bool is_disposable(const std::string& path, const Strings& scratch);
// Whether a rebuild gives the node a blank disk in this one's place.
bool is_scratch(const Disk& disk, const TenantFacts& facts, const Strings& scratch);
// The disposable volumes of the node's own disks.
Strings disposable_volumes(const TenantFacts& facts, const Strings& scratch);
// Its other own disks' volumes.
Strings lasting_volumes(const TenantFacts& facts, const Strings& scratch);

// Why `copy`, a domain of another host, would lack a disk that is to go on with the node. Empty if
// it would have them all. It need not be defined yet.
std::string why_disks_cannot_follow(TenantVm& vm, const TenantFacts& old, TenantVm& copy,
                                    const Strings& scratch);

}  // namespace requal::providers
