#include "platform/connection.hpp"

#include <array>
#include <cstring>
#include <vector>

#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>
#include <poll.h>
#include <unistd.h>

#include "platform/error.hpp"

namespace requal {
namespace {

constexpr Seconds kLongestPoll{0.5};

std::string tls_complaint() {
  const unsigned long error = ERR_get_error();
  const char* reason = ERR_SYSTEM_ERROR(error) ? std::strerror(ERR_GET_REASON(error))
                                               : ERR_reason_error_string(error);
  ERR_clear_error();
  return reason != nullptr ? reason : "the connection broke";
}

TlsSettings new_settings(const SSL_METHOD* method) {
  ERR_clear_error();
  TlsSettings tls(SSL_CTX_new(method), SSL_CTX_free);
  if (!tls) {
    throw std::runtime_error("TLS cannot start: " + tls_complaint());
  }
  SSL_CTX_set_min_proto_version(tls.get(), TLS1_2_VERSION);
  // HTTP says by itself where a message ends.
  SSL_CTX_set_options(tls.get(), SSL_OP_IGNORE_UNEXPECTED_EOF);
  return tls;
}

void expect_loaded(int result, const fs::path& file) {
  if (result != 1) {
    throw InputError(file.string() + " cannot be used for TLS: " + tls_complaint());
  }
}

std::shared_ptr<BIO> reader_of(const std::string& pem) {
  return {BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size())), BIO_free};
}

// Without this, OpenSSL would ask at the terminal.
int no_passphrase(char* /*buffer*/, int /*size*/, int /*is_writing*/, void* /*data*/) { return -1; }

std::vector<std::shared_ptr<X509>> certificates_in(const std::string& pem, const char* name) {
  const auto reader = reader_of(pem);
  std::vector<std::shared_ptr<X509>> certificates;
  while (X509* next = PEM_read_bio_X509(reader.get(), nullptr, no_passphrase, nullptr)) {
    certificates.emplace_back(next, X509_free);
  }
  expect_loaded(certificates.empty() ? 0 : 1, name);
  ERR_clear_error();
  return certificates;
}

void use_identity(SSL_CTX* tls, const Trust& trust) {
  const char* name = "the client's certificate";
  const auto chain = certificates_in(trust.certificate_pem, name);
  expect_loaded(SSL_CTX_use_certificate(tls, chain[0].get()), name);
  const std::shared_ptr<EVP_PKEY> key(
      PEM_read_bio_PrivateKey(reader_of(trust.key_pem).get(), nullptr, no_passphrase, nullptr),
      EVP_PKEY_free);
  expect_loaded(key ? SSL_CTX_use_PrivateKey(tls, key.get()) : 0, "the client's key");
  expect_loaded(SSL_CTX_check_private_key(tls), "the client's key");
}

}  // namespace

void check_trust(const Trust& trust) {
  const TlsSettings tls = new_settings(TLS_client_method());
  if (!trust.certificate_pem.empty() || !trust.key_pem.empty()) {
    use_identity(tls.get(), trust);
  }
  if (!trust.ca_pem.empty()) {
    certificates_in(trust.ca_pem, "the authority's certificate");
  } else if (!trust.ca_file.empty()) {
    expect_loaded(SSL_CTX_load_verify_file(tls.get(), trust.ca_file.c_str()), trust.ca_file);
  }
}

TlsSettings server_tls(const fs::path& certificate_file, const fs::path& key_file) {
  TlsSettings tls = new_settings(TLS_server_method());
  expect_loaded(SSL_CTX_use_certificate_chain_file(tls.get(), certificate_file.c_str()),
                certificate_file);
  expect_loaded(SSL_CTX_use_PrivateKey_file(tls.get(), key_file.c_str(), SSL_FILETYPE_PEM),
                key_file);
  return tls;
}

Connection::Connection(UniqueFd fd, const TlsSettings& tls)
    : fd_(std::move(fd)), tls_(tls ? SSL_new(tls.get()) : nullptr, SSL_free) {
  fcntl(fd_.get(), F_SETFL, O_NONBLOCK);
  const int yes = 1;
  setsockopt(fd_.get(), IPPROTO_TCP, TCP_NODELAY, &yes, sizeof yes);
  if (!tls) {
    return;
  }
  if (!tls_ || SSL_set_fd(tls_.get(), fd_.get()) != 1) {
    throw std::runtime_error("TLS cannot start: " + tls_complaint());
  }
  SSL_set_accept_state(tls_.get());
}

void Connection::wait_until(const Deadline& deadline, const std::stop_token& stop) {
  deadline_ = deadline;
  stop_ = stop;
}

void Connection::await(short event) const {
  pollfd wanted{.fd = fd_.get(), .events = event};
  while (!deadline_.passed() && !stop_.stop_requested()) {
    if (poll(&wanted, 1, deadline_.poll_ms(kLongestPoll)) > 0) {
      return;
    }
  }
  throw TimeoutError("no answer came in time");
}

bool Connection::await_tls(int result) const {
  const int error = SSL_get_error(tls_.get(), result);
  if (error == SSL_ERROR_WANT_READ || error == SSL_ERROR_WANT_WRITE) {
    await(error == SSL_ERROR_WANT_READ ? POLLIN : POLLOUT);
    return true;
  }
  if (error == SSL_ERROR_ZERO_RETURN) {
    return false;
  }
  throw std::runtime_error("TLS failed: " + tls_complaint());
}

size_t Connection::receive(std::span<char> bytes) {
  while (!deadline_.passed()) {
    if (size_t count = 0; tls_) {
      ERR_clear_error();
      const int result = SSL_read_ex(tls_.get(), bytes.data(), bytes.size(), &count);
      if (result == 1 || !await_tls(result)) {
        return count;
      }
    } else if (const ssize_t got = read(fd_.get(), bytes.data(), bytes.size()); got >= 0) {
      return got;
    } else if (errno == EAGAIN || errno == EINTR) {
      await(POLLIN);
    } else {
      throw_errno("the connection broke");
    }
  }
  throw TimeoutError("no answer came in time");
}

void Connection::send(std::string_view bytes) {
  while (!bytes.empty()) {
    if (size_t count = 0; tls_) {
      ERR_clear_error();
      const int result = SSL_write_ex(tls_.get(), &bytes.front(), bytes.size(), &count);
      if (result != 1 && !await_tls(result)) {
        throw std::runtime_error("the other end hung up");
      }
      bytes.remove_prefix(count);
    } else if (const ssize_t put = write(fd_.get(), &bytes.front(), bytes.size()); put >= 0) {
      bytes.remove_prefix(put);
    } else if (errno == EAGAIN || errno == EINTR) {
      await(POLLOUT);
    } else {
      throw_errno("the connection broke");
    }
  }
}

void Connection::linger() {
  if (tls_) {
    SSL_shutdown(tls_.get());
  }
  shutdown(fd_.get(), SHUT_WR);
  std::array<char, 16 * kKiB> dropped;
  do {
    await(POLLIN);
  } while (read(fd_.get(), dropped.data(), dropped.size()) > 0);
}

}  // namespace requal
