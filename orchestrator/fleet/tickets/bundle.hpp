#pragma once
// What a vendor asks for before it takes a part back.
#include "orchestrator/validation/site.hpp"

namespace requal::tickets {

struct BundleLimits {
  size_t file_bytes = 16 * kMiB;  // of a longer file, the end is kept
  size_t total_bytes = 64 * kMiB;
  size_t files = 2000;
  size_t runs = 8;
};

struct Bundle {
  Strings serials;
  Strings lacks;        // in words
  std::string archive;  // the bytes of a .tar.gz
};

// Throws InputError.
Bundle make_bundle(Transaction& transaction, const Site& site, int64_t id,
                   const BundleLimits& limits = {});

}  // namespace requal::tickets
