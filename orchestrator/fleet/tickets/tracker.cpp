#include "orchestrator/fleet/tickets/tracker.hpp"

#include <algorithm>
#include <ctime>

#include <fmt/format.h>

#include "platform/error.hpp"
#include "platform/text_file.hpp"
#include "results/units.hpp"

namespace requal::tickets {
namespace {

// Retry-After is a number of seconds, or a date.
Seconds wait_in(const HttpResponse& response) {
  constexpr Seconds kLongest{3600};
  const auto header = response.headers.find("retry-after");
  if (header == response.headers.end()) {
    return {};
  }
  Seconds wait(parse_number(header->second).value_or(0));
  if (std::tm at{}; strptime(header->second.c_str(), "%a, %d %b %Y %T GMT", &at) != nullptr) {
    wait = std::chrono::milliseconds((timegm(&at) * 1000) - unix_now_ms());
  }
  return std::clamp(wait, Seconds(0), kLongest);
}

}  // namespace

Destination read_destination(const ConfigNode& node, const fs::path& folder) {
  Destination destination;
  const ConfigNode& url = node.at("url");
  const std::string& text = url.text();
  try {
    destination.url = parse_url(text);
  } catch (const InputError& error) {
    url.fail(error.what());
  }
  if (!destination.url.is_private()) {
    url.fail("tickets and secrets are sent only over https, or to this machine");
  }
  if (const ConfigNode* ca_file = node.find("ca_file")) {
    destination.trust.ca_file = folder / ca_file->text();
    try {
      client_tls(destination.trust);
    } catch (const std::runtime_error& error) {
      ca_file->fail(error.what());
    }
  }
  return destination;
}

Seconds read_time(const ConfigNode& node, const char* key, Seconds usual, Seconds least) {
  constexpr Seconds kLongest = std::chrono::days(7);
  const ConfigNode* given = node.find(key);
  if (given == nullptr) {
    return usual;
  }
  const std::string& text = given->text();
  Seconds time{};
  try {
    time = Seconds(parse_quantity(text, "s"));
  } catch (const InputError& error) {
    given->fail(error.what());
  }
  if (time < least || time > kLongest) {
    given->fail(fmt::format("'{}' must be from {} s to 7 d", key, least.count()));
  }
  return time;
}

std::string read_secret(const fs::path& file) {
  std::string secret(trim(read_text_file(file, 4 * kKiB)));
  if (secret.empty() || printable(secret, secret.size()) != secret) {
    throw InputError(file.string() + " must hold the secret alone, on one line");
  }
  return secret;
}

Trouble trouble_in(const HttpResponse& response, const std::string& detail) {
  using Kind = Trouble::Kind;
  const int status = response.status;
  const Kind kind = status == 429                    ? Kind::limited
                    : status == 401                  ? Kind::shut_out
                    : status >= 500 || status == 408 ? Kind::unanswered
                                                     : Kind::refused;
  return {kind,
          fmt::format("it answered with status {}{}", status,
                      detail.empty() ? "" : ": " + printable(detail, 500)),
          wait_in(response)};
}

}  // namespace requal::tickets
