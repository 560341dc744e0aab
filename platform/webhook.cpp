#include "platform/webhook.hpp"

#include <algorithm>
#include <ctime>

#include "platform/config.hpp"
#include "platform/digest.hpp"
#include "platform/error.hpp"
#include "platform/secret.hpp"

namespace requal {
namespace {

// The file holds the key itself, or whsec_ and its bytes in base64.
std::string signing_key(const fs::path& file) {
  constexpr std::string_view kPrefix = "whsec_";
  constexpr size_t kLeastBytes = 16;
  std::string key = read_secret(file, SecretLines::any);
  try {
    key = key.starts_with(kPrefix) ? from_base64(key.substr(kPrefix.size())) : key;
  } catch (const std::invalid_argument&) {
    throw InputError(file.string() + " must hold base64 after whsec_");
  }
  if (key.size() < kLeastBytes) {
    throw InputError(file.string() + " must hold a secret of at least 16 bytes");
  }
  return key;
}

// Gives an error the place of the value that caused it.
void read_in_place(const ConfigNode& node, const std::function<void(const std::string&)>& read) {
  const std::string& text = node.text();
  try {
    read(text);
  } catch (const InputError& error) {
    node.fail(error.what());
  }
}

}  // namespace

Destination read_destination(const ConfigNode& node, const fs::path& folder) {
  Destination to;
  read_in_place(node.at("url"), [&](const std::string& text) { to.url = parse_url(text); });
  if (!to.url.is_private()) {
    node.at("url").fail("secrets and messages are sent only over https, or to this machine");
  }
  if (const ConfigNode* ca_file = node.find("ca_file")) {
    read_in_place(*ca_file, [&](const std::string& file) {
      to.trust.ca_file = folder / file;
      check_trust(to.trust);
    });
  }
  return to;
}

// It is a number of seconds, or a date.
Seconds retry_after(const HttpResponse& response) {
  const auto header = response.headers.find("retry-after");
  if (header == response.headers.end()) {
    return {};
  }
  Seconds wait(parse_number(header->second).value_or(0));
  if (std::tm at{}; strptime(header->second.c_str(), "%a, %d %b %Y %T GMT", &at) != nullptr) {
    wait = std::chrono::milliseconds((timegm(&at) * kSecondMs) - unix_now_ms());
  }
  return std::clamp<Seconds>(wait, Seconds(0), std::chrono::hours(1));
}

WebhookTarget read_webhook_target(const ConfigNode& node, const fs::path& folder,
                                  bool needs_secret) {
  WebhookTarget target{read_destination(node, folder)};
  // A path may need the slash that it ends with.
  std::string& path = target.to.url.path;
  path += path.empty() || node.text_at("url").ends_with('/') ? "/" : "";
  if (needs_secret || node.find("secret_file") != nullptr) {
    read_in_place(node.at("secret_file"), [&](const std::string& file) {
      target.secret_file = folder / file;
      signing_key(target.secret_file);
    });
  }
  return target;
}

WebhookSender::WebhookSender(const WebhookTarget& target)
    : client_(target.to.url, target.to.trust, kMiB), secret_file_(target.secret_file) {}

HttpResponse WebhookSender::post(const std::string& id, const std::string& body,
                                 const Deadline& deadline, const std::stop_token& stop) {
  const std::string time = std::to_string(unix_now_ms() / kSecondMs);
  HttpRequest request{
      "POST",
      client_.url().path,
      {{"content-type", "application/json"}, {"webhook-id", id}, {"webhook-timestamp", time}},
      body};
  if (!secret_file_.empty()) {
    request.headers["webhook-signature"] =
        "v1," + to_base64(hmac_sha256(signing_key(secret_file_), join({id, time, body}, ".")));
  }
  return client_.send(request, deadline, stop);
}

}  // namespace requal
