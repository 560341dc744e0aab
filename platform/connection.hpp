#pragma once
// Bytes over TCP, with TLS or without. The process must ignore SIGPIPE.
#include <memory>
#include <span>
#include <stop_token>

#include "platform/tcp.hpp"

struct ssl_st;
struct ssl_ctx_st;

namespace requal {

// Whose word a client takes for who a server is.
struct Trust {
  fs::path ca_file;  // empty: the system's authorities
  bool takes_any_certificate = false;
  std::string ca_pem;  // in place of ca_file
  // Who the client is, for a server that asks. The certificate may be followed by its chain.
  std::string certificate_pem;
  std::string key_pem;
  std::string server_name;  // what its certificate must name; empty: the host of the URL
};

// Null for no TLS.
using TlsSettings = std::shared_ptr<ssl_ctx_st>;

// These throw InputError.
void check_trust(const Trust& trust);
TlsSettings server_tls(const fs::path& certificate_file, const fs::path& key_file);

// A server's end. Its calls throw TimeoutError at the deadline or the stop, and otherwise
// std::runtime_error.
class Connection {
 public:
  Connection(UniqueFd fd, const TlsSettings& tls);

  void wait_until(const Deadline& deadline, const std::stop_token& stop);
  // 0 once the other end has closed.
  size_t receive(std::span<char> bytes);
  void send(std::string_view bytes);
  // Says that no more is sent, and drops what comes until the other end closes. To close with bytes
  // unread would reset the connection, and the other end could lose what was sent last.
  void linger();

 private:
  void await(short event) const;
  // After a call of TLS that moved nothing. Returns false if the other end has closed.
  [[nodiscard]] bool await_tls(int result) const;

  UniqueFd fd_;
  std::shared_ptr<ssl_st> tls_;
  Deadline deadline_{Seconds(0)};
  std::stop_token stop_;
};

}  // namespace requal
