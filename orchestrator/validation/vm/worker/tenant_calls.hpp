#pragma once
#include "orchestrator/validation/vm/tenant_protocol.hpp"
#include "orchestrator/validation/vm/worker/hypervisor.hpp"

namespace requal {

// The worker's side of a TenantVm. Volumes lie in `volumes_dir`, or if that is empty in libvirt's
// pools. Returns the reply's text.
std::string serve_tenant(Hypervisor& hypervisor, const fs::path& volumes_dir,
                         const std::string& name, const TenantRequest& request,
                         std::optional<GuestPort>& port);

}  // namespace requal
