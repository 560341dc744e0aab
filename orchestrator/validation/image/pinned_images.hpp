#pragma once
// Keeps an image for a pin, where the caller cannot wait for a build.
#include "platform/file.hpp"

namespace requal {

// Mends one that is kept already. Throws InputError if there is no such image, and TimeoutError
// if the cache stays locked for `patience`.
void keep_image(const fs::path& kept_dir, const std::string& id, Seconds patience);

}  // namespace requal
