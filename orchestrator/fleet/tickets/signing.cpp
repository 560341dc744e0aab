#include "orchestrator/fleet/tickets/signing.hpp"

#include "platform/clock.hpp"
#include "platform/digest.hpp"
#include "platform/error.hpp"
#include "platform/text.hpp"

namespace requal::tickets {

std::string signing_key(const std::string& secret, const fs::path& file) {
  constexpr std::string_view kPrefix = "whsec_";
  constexpr size_t kLeastBytes = 16;
  std::string key;
  try {
    key = secret.starts_with(kPrefix) ? from_base64(secret.substr(kPrefix.size())) : secret;
  } catch (const std::invalid_argument&) {
    throw InputError(file.string() + " must hold base64 after whsec_");
  }
  if (key.size() < kLeastBytes) {
    throw InputError(file.string() + " must hold a secret of at least 16 bytes");
  }
  return key;
}

HttpRequest signed_post(const std::string& target, const std::string& id, const std::string& body,
                        const std::string& key) {
  const std::string time = std::to_string(unix_now_ms() / 1000);
  HttpRequest request{
      "POST",
      target,
      {{"content-type", "application/json"}, {"webhook-id", id}, {"webhook-timestamp", time}},
      body};
  if (!key.empty()) {
    request.headers["webhook-signature"] =
        "v1," + to_base64(hmac_sha256(key, join({id, time, body}, ".")));
  }
  return request;
}

}  // namespace requal::tickets
