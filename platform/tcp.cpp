#include "platform/tcp.hpp"

#include <array>
#include <cmath>
#include <memory>

#include <arpa/inet.h>
#include <fmt/format.h>
#include <netdb.h>
#include <poll.h>
#include <sys/socket.h>

#include "platform/error.hpp"
#include "platform/text.hpp"

namespace requal {
namespace {

constexpr Seconds kLongestSocketPoll{60};
constexpr Seconds kBetweenTries{0.1};
constexpr Seconds kLongestTry{2};
constexpr int kBacklog = 4096;

using Addresses = std::unique_ptr<addrinfo, decltype(&freeaddrinfo)>;

Addresses resolve(const Endpoint& endpoint) {
  const addrinfo wanted{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int error = getaddrinfo(endpoint.host.c_str(), std::to_string(endpoint.port).c_str(),
                                    &wanted, &found)) {
    throw std::runtime_error(fmt::format("{}: {}", printable(endpoint.host), gai_strerror(error)));
  }
  return {found, freeaddrinfo};
}

UniqueFd socket_for(const addrinfo& address) {
  return UniqueFd(socket(address.ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
}

// The events that came; none at the deadline.
short await(const UniqueFd& fd, short event, const Deadline& deadline) {
  pollfd wanted{.fd = fd.get(), .events = event};
  while (poll(&wanted, 1, deadline.poll_ms(kLongestSocketPoll)) <= 0 && !deadline.passed()) {
  }
  return wanted.revents;
}

// Sets errno where no address answers. Each has a share of the time, as one may drop packets.
UniqueFd connect_to_any(const addrinfo* address, const Deadline& deadline) {
  for (; address != nullptr; address = address->ai_next) {
    UniqueFd fd = socket_for(*address);
    int error = connect(fd.get(), address->ai_addr, address->ai_addrlen) == 0 ? 0 : errno;
    const Deadline share(deadline.left() / (address->ai_next != nullptr ? 2 : 1));
    if (socklen_t size = sizeof error; error == EINPROGRESS && await(fd, POLLOUT, share) != 0) {
      getsockopt(fd.get(), SOL_SOCKET, SO_ERROR, &error, &size);
    }
    if (error == 0) {
      return fd;
    }
    fd.reset();
    errno = error == EINPROGRESS ? ETIMEDOUT : error;
  }
  return {};
}

}  // namespace

Endpoint parse_endpoint(const std::string& text) {
  const size_t colon = text.rfind(':');
  const double port =
      colon == std::string::npos ? 0 : parse_number(text.substr(colon + 1)).value_or(0);
  std::string host = text.substr(0, colon);
  const bool bracketed = host.starts_with('[') && host.ends_with(']');
  if (bracketed) {
    host = host.substr(1, host.size() - 2);
  }
  if (host.empty() || (contains(host, ":") && !bracketed) || port < 1 || port > UINT16_MAX ||
      port != std::floor(port)) {
    throw InputError(fmt::format("'{}' is not an address and a port, as gpu1:7700 or [::1]:7700 is",
                                 printable(text, 100)));
  }
  return {host, static_cast<uint16_t>(port)};
}

std::string describe(const Endpoint& endpoint) {
  return contains(endpoint.host, ":") ? fmt::format("[{}]:{}", endpoint.host, endpoint.port)
                                      : fmt::format("{}:{}", endpoint.host, endpoint.port);
}

bool is_loopback(const Endpoint& endpoint) {
  in_addr address{};
  return is_one_of(lower(endpoint.host), {"localhost", "::1"}) ||
         (endpoint.host.starts_with("127.") &&
          inet_pton(AF_INET, endpoint.host.c_str(), &address) == 1);
}

std::string numeric_address(const std::string& host) {
  const Addresses found = resolve({host});
  std::array<char, NI_MAXHOST> text{};
  getnameinfo(found->ai_addr, found->ai_addrlen, text.data(), text.size(), nullptr, 0,
              NI_NUMERICHOST);
  return text.data();
}

UniqueFd listen_tcp(const Endpoint& endpoint) {
  const Addresses address = resolve(endpoint);
  UniqueFd fd = socket_for(*address);
  const int yes = 1;
  if (setsockopt(fd.get(), SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes) != 0 ||
      bind(fd.get(), address->ai_addr, address->ai_addrlen) != 0 ||
      listen(fd.get(), kBacklog) != 0) {
    throw_errno("cannot listen on " + describe(endpoint));
  }
  return fd;
}

uint16_t port_of(const UniqueFd& listener) {
  sockaddr_in6 address{};  // an IPv4 one has its port in the same place
  socklen_t size = sizeof address;
  getsockname(listener.get(), reinterpret_cast<sockaddr*>(&address), &size);
  return ntohs(address.sin6_port);
}

UniqueFd accept_connection(const UniqueFd& listener, const Deadline& deadline) {
  UniqueFd fd;
  while (!fd && await(listener, POLLIN, deadline) == POLLIN) {
    fd = UniqueFd(accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC));
    if (!fd && (deadline.passed() || !sleep_for(kBetweenTries))) {  // descriptors may have run out
      break;
    }
  }
  return fd;
}

std::string peer_address(const UniqueFd& connection) {
  sockaddr_storage storage{};
  auto* address = reinterpret_cast<sockaddr*>(&storage);
  socklen_t size = sizeof storage;
  std::array<char, NI_MAXHOST> host{};
  if (getpeername(connection.get(), address, &size) != 0 ||
      getnameinfo(address, size, host.data(), host.size(), nullptr, 0, NI_NUMERICHOST) != 0) {
    return "";
  }
  return host.data();
}

UniqueFd connect_tcp_once(const Endpoint& endpoint, const Deadline& deadline) {
  const Addresses addresses = resolve(endpoint);
  UniqueFd fd = connect_to_any(addresses.get(), deadline);
  if (!fd) {
    throw_errno("cannot reach " + describe(endpoint));
  }
  return fd;
}

UniqueFd connect_tcp(const Endpoint& endpoint, const Deadline& deadline) {
  const Addresses addresses = resolve(endpoint);
  for (; !deadline.passed(); sleep_for(kBetweenTries)) {
    if (UniqueFd fd =
            connect_to_any(addresses.get(), Deadline(std::min(deadline.left(), kLongestTry)))) {
      return fd;
    }
  }
  throw TimeoutError("nothing answered at " + describe(endpoint));
}

}  // namespace requal
