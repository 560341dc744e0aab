#pragma once
#include <cstdint>
#include <string>

#include "platform/described.hpp"
#include "platform/file.hpp"

namespace requal {

struct Endpoint {
  std::string host;
  uint16_t port = 0;
};
BOOST_DESCRIBE_STRUCT(Endpoint, (), (host, port))

// Reads "gpu1:7700" or "[::1]:7700". Throws InputError.
Endpoint parse_endpoint(const std::string& text);
std::string describe(const Endpoint& endpoint);

// Whether its host is localhost, or a loopback address written as numbers.
bool is_loopback(const Endpoint& endpoint);

// The first address of a host's name. A machine's own name is often a loopback address to itself
// alone, so it cannot be left to look that up. Throws std::runtime_error.
std::string numeric_address(const std::string& host);

// On that address alone. Throws std::runtime_error.
UniqueFd listen_tcp(const Endpoint& endpoint);
// Which the system chose, if it was asked for port 0.
uint16_t port_of(const UniqueFd& listener);
// An empty descriptor at the deadline, or once the listener is shut down.
UniqueFd accept_connection(const UniqueFd& listener, const Deadline& deadline);
// The address of the other end, without its port; empty if it has gone.
std::string peer_address(const UniqueFd& connection);
// Throws std::runtime_error with the cause.
UniqueFd connect_tcp_once(const Endpoint& endpoint, const Deadline& deadline);
// Tries until something listens there. Throws TimeoutError.
UniqueFd connect_tcp(const Endpoint& endpoint, const Deadline& deadline);

}  // namespace requal
