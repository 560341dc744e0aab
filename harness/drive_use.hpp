#pragma once
#include <string>

#include "platform/file.hpp"

namespace requal {

struct DriveUse {
  std::string in_use_by;  // empty only if the drive is known to be free
  bool holds_system = false;
};

// Follows a block device up through partitions, RAID and LVM to whatever is mounted or swapped on.
DriveUse find_drive_use(const fs::path& root, const std::string& block_name);

}  // namespace requal
