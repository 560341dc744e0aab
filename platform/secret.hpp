#pragma once
#include "platform/file.hpp"

namespace requal {

enum class SecretLines { one, any };

// A token, password or key: the bytes of its file, never decoded, without the blanks around them
// or an editor's UTF-8 mark. Throws InputError, which quotes nothing of it.
std::string read_secret(const fs::path& file, SecretLines lines = SecretLines::one);

}  // namespace requal
