#include "platform/http.hpp"

#include <boost/url/parse.hpp>
#include <fmt/format.h>

#include "platform/error.hpp"
#include "platform/text.hpp"

namespace requal {
namespace {

// A password, a path or a query may be a secret.
std::string without_secrets(const std::string& url) {
  const size_t scheme_end = url.find("://");
  const size_t start = scheme_end == std::string::npos ? 0 : scheme_end + 3;
  const size_t end = contains(url, "@") ? start : url.find_first_of("/?#", start);
  return printable(url.substr(0, end), 100) + (end < url.size() ? "..." : "");
}

}  // namespace

Url parse_url(const std::string& text) {
  const auto url = boost::urls::parse_uri(text);
  if (url && url->has_userinfo()) {
    throw InputError("a URL may hold no user name or password, which anyone could see");
  }
  const std::string scheme = url ? lower(url->scheme()) : "";
  if (!is_one_of(scheme, {"http", "https"}) || url->host().empty() || url->has_query() ||
      (url->has_port() && url->port_number() == 0) ||
      // Boost 1.81 reads 10.0.0.1.example as an address and a path.
      !(url->path().empty() || url->is_path_absolute())) {
    throw InputError(fmt::format("'{}' is no URL such as https://HOST:PORT{}",
                                 without_secrets(text),
                                 contains(text, "?") ? "; it may have no query" : ""));
  }
  const uint16_t usual_port = scheme == "https" ? 443 : 80;
  const std::string path(url->encoded_path());
  return {.has_tls = scheme == "https",
          .endpoint = {url->host_address(), url->has_port() ? url->port_number() : usual_port},
          .path = path.substr(0, path.find_last_not_of('/') + 1)};
}

}  // namespace requal
