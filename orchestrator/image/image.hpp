#pragma once
#include <string>

#include "orchestrator/image/base.hpp"

namespace requal {

struct Image {
  std::string id;
  fs::path kernel;
  fs::path unpacked_kernel;
  fs::path initramfs;
  fs::path root_disk;
  fs::path manifest;
};
BOOST_DESCRIBE_STRUCT(Image, (), (id, kernel, unpacked_kernel, initramfs, root_disk, manifest))

// Finds the guest image in the cache, or builds what is missing of it. Our programs travel in the
// initramfs, so a change to them leaves the base alone. `extra_files` keep their paths in the
// guest.
Image ensure_image(const fs::path& programs_dir, const Strings& extra_files,
                   const BaseOptions& options);

}  // namespace requal
