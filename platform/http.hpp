#pragma once
#include <functional>
#include <map>
#include <optional>
#include <thread>

#include "platform/connection.hpp"

namespace requal {

// By name, in lower case.
using HttpHeaders = std::map<std::string, std::string>;

struct HttpRequest {
  std::string method = "GET";
  std::string target;
  HttpHeaders headers;
  std::string body;
  // The server fills in these two.
  std::string peer;  // the client's address
  std::function<bool()> has_client_left;
};

using ByteSink = std::function<void(std::string_view)>;

struct HttpResponse {
  int status = 200;
  HttpHeaders headers;
  std::string body;
  // In place of the body, for a server. Each `send` has a deadline of its own, and throws once the
  // client is gone. It must return at `stop`, and the connection then closes.
  std::function<void(const ByteSink& send, const std::stop_token& stop)> stream;

  [[nodiscard]] bool is_success() const { return status / 100 == 2; }
};

struct Url {
  bool has_tls = false;
  Endpoint endpoint;
  std::string path;  // with no slash at its end

  // Whether a secret that is sent there cannot be read on the way.
  [[nodiscard]] bool is_private() const { return has_tls || is_loopback(endpoint); }
};

// Throws InputError.
Url parse_url(const std::string& text);

// Talks to one server through libcurl, and keeps its connection. It follows no redirect. It uses
// the proxy that the environment names, but never for loopback. For one thread at a time.
class HttpClient {
 public:
  static constexpr size_t kMostBodyBytes = 16 * kMiB;

  // Throws InputError.
  explicit HttpClient(Url url, Trust trust = {}, size_t most_body_bytes = kMostBodyBytes);

  [[nodiscard]] const Url& url() const { return url_; }
  // The request may arrive twice. Throws std::runtime_error if there is no response, and at
  // once at `stop`.
  HttpResponse send(const HttpRequest& request, const Deadline& deadline,
                    const std::stop_token& stop = {});
  // Hands over the body of a success as it comes, on a connection of its own, and returns at its
  // end or at `stop`. Any other body is returned. Throws std::runtime_error, as at a longer
  // silence.
  HttpResponse stream(const HttpRequest& request, const ByteSink& on_bytes, Seconds longest_silence,
                      const std::stop_token& stop) const;

 private:
  Url url_;
  Trust trust_;
  size_t most_body_bytes_;
  std::shared_ptr<void> pool_;  // of connections; null before the first request
};

struct HttpLimits {
  // And no more than half of the files that the process may open. One more takes the place of the
  // one that has waited longest for its request, and is closed only if all are being answered.
  size_t connections = 8;
  size_t body_bytes = 64 * kKiB;
  Seconds request{10};  // to arrive whole
  // The answer to what is too large (413) or no HTTP (400). Unset, it has no body.
  std::function<HttpResponse(int status)> refusal;
  // Asked, with the head alone, about a body that may be over `body_bytes`.
  std::function<size_t(const HttpRequest& head)> larger_body_bytes;
};

// Serves until it is destroyed, with a thread for each connection.
class HttpServer {
 public:
  using Handler = std::function<HttpResponse(const HttpRequest&)>;

  HttpServer(UniqueFd listener, Handler handler, HttpLimits limits = {}, TlsSettings tls = {});

 private:
  std::jthread acceptor_;
};

}  // namespace requal
