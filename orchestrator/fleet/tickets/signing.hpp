#pragma once
// Standard Webhooks, by which both tickets and the server's events are signed.
#include "platform/file.hpp"
#include "platform/http.hpp"

namespace requal::tickets {

// `secret` is the key itself, or whsec_ and its bytes in base64. Throws InputError, naming the
// `file` that it came from, if the key is short.
std::string signing_key(const std::string& secret, const fs::path& file);

// A POST of JSON, stamped with the time. With no `key` it has no signature.
HttpRequest signed_post(const std::string& target, const std::string& id, const std::string& body,
                        const std::string& key);

}  // namespace requal::tickets
