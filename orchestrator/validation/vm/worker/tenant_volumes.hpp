#pragma once
#include <set>

#include <pugixml.hpp>

#include "orchestrator/validation/vm/worker/hypervisor.hpp"

namespace requal {

// The files that hold tenants' disks on a host, each known by its path.
class TenantVolumes {
 public:
  virtual ~TenantVolumes() = default;

  // The volume that a disk's <source> names. Empty if it is none of these.
  virtual std::string path_of(pugi::xml_node source) = 0;
  virtual bool has(const std::string& path) = 0;
  // Empty where there are no pools.
  virtual std::string pool_of(const std::string& path) = 0;
  virtual uint64_t capacity_bytes(const std::string& path) = 0;
  // The files that any volume is an overlay of.
  virtual std::set<std::string> backing_files() = 0;
  // The path that a new volume would have.
  virtual std::string place_for(const std::string& pool, const std::string& name) = 0;
  // Raw and sparse.
  virtual void create(const std::string& pool, const std::string& name, uint64_t size_bytes) = 0;
  virtual void write(const std::string& path, uint64_t offset_bytes, std::string_view bytes) = 0;
  // Does nothing if there is no such volume.
  virtual void remove(const std::string& path) = 0;
};

// Those of libvirt's pools that are folders.
std::unique_ptr<TenantVolumes> volumes_in_pools(virConnectPtr connection);
// For the embedded driver, which has no storage driver.
std::unique_ptr<TenantVolumes> volumes_in_folder(const fs::path& folder);

}  // namespace requal
