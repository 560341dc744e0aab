#pragma once
// What a host's worker is asked about a tenant's VM. Every call is safe to repeat.
#include "orchestrator/validation/vm/worker_protocol.hpp"

namespace requal {

// In the folder of a host that has the embedded driver.
inline constexpr const char* kVolumesFolder = "volumes";

BOOST_DEFINE_ENUM_CLASS(TenantCall, describe, is_on, define, start, shut_down, power_off, undefine,
                        autostart, make_volume, fill_volume, has_volume, delete_volumes,
                        open_channel, find_volumes)

struct TenantRequest {
  TenantCall call = TenantCall::describe;
  std::string text;  // XML, or the name of a volume, a disk or a channel
  std::string pool;
  std::string file;  // of the worker's machine
  Strings paths;     // of volumes
  uint64_t offset_bytes = 0;
  uint64_t size_bytes = 0;
};
BOOST_DESCRIBE_STRUCT(TenantRequest, (), (call, text, pool, file, paths, offset_bytes, size_bytes))

struct DiskVolume {
  std::string path;
  uint64_t capacity_bytes = 0;  // as the guest sees it
  std::string pool;
};
BOOST_DESCRIBE_STRUCT(DiskVolume, (), (path, capacity_bytes, pool))

struct TenantFacts {
  std::string xml;  // as it would next be started
  bool autostarts = false;
  // By the disk's name, such as vda. A disk that is no file in a pool of the host has none.
  std::map<std::string, DiskVolume> volumes;
};
BOOST_DESCRIBE_STRUCT(TenantFacts, (), (xml, autostarts, volumes))

}  // namespace requal
