#pragma once
// How the guest of a host under test has its peer's guest run a check with it. They talk over their
// rails, so that they need neither a management network nor the orchestrator.
#include <functional>
#include <stop_token>
#include <vector>

#include "platform/line_stream.hpp"
#include "platform/tcp.hpp"

namespace requal {

struct PeerRequest {
  std::string check;
  std::vector<int> ordinals;  // of the parts that it is to run on
  Endpoint leader;            // where the peer's check is to listen
};
BOOST_DESCRIBE_STRUCT(PeerRequest, (), (check, ordinals, leader))

// The peer is free to go once this is closed. Throws std::runtime_error.
class PeerLink {
 public:
  // By the first of `doors` that opens.
  PeerLink(const std::vector<Endpoint>& doors, const std::string& secret, Seconds patience,
           const std::stop_token& stop);

  // Returns, with the leader, once the peer is starting the check.
  Endpoint ask(PeerRequest request, Seconds patience);

 private:
  Endpoint door_;
  std::optional<LineStream> stream_;
};

// The peer's end. It waits for as long as the guest lives, which the agent's patience bounds.
void serve_peer_requests(const Endpoint& door, const std::string& secret,
                         const std::stop_token& stop,
                         const std::function<void(const PeerRequest&)>& obey);

}  // namespace requal
