#include "harness/peer_link.hpp"

#include "harness/kit/secret_proof.hpp"
#include "platform/error.hpp"
#include "platform/json.hpp"

namespace requal {
namespace {

// Enough for a lossy link to lose a packet or two.
constexpr Seconds kTimeForADoor{5};
constexpr Seconds kTimeToProve{20};
constexpr Seconds kTick{1};
constexpr Seconds kSendLimit{60};

}  // namespace

PeerLink::PeerLink(const std::vector<Endpoint>& doors, const std::string& secret, Seconds patience,
                   const std::stop_token& stop) {
  const Deadline deadline(patience);
  for (size_t tries = 0; !doors.empty() && !deadline.passed() && !stop.stop_requested(); ++tries) {
    try {
      door_ = doors[tries % doors.size()];
      stream_.emplace(connect_tcp(door_, Deadline(kTimeForADoor)));
      if (prove_secret(*stream_, secret, ProofSide::caller, Deadline(kTimeToProve))) {
        return;
      }
      stream_.reset();
      sleep_for(kTick, stop);
    } catch (const TimeoutError&) {
      // Ignored: another rail may reach it, or it may not be listening yet.
    }
  }
  throw std::runtime_error(doors.empty() ? "no rail has a network interface"
                                         : "nothing answered within " + format_duration(patience));
}

Endpoint PeerLink::ask(PeerRequest request, Seconds patience) {
  request.leader = {door_.host, static_cast<uint16_t>(door_.port + 1)};
  const Deadline deadline(patience);
  if (stream_) {
    stream_->send(encode(request), deadline);
    if (stream_->receive(deadline) == request.check) {
      return request.leader;
    }
  }
  stream_.reset();  // a late answer must not be taken for the next one's
  throw std::runtime_error("it did not answer within " + format_duration(patience));
}

void serve_peer_requests(const Endpoint& door, const std::string& secret,
                         const std::stop_token& stop,
                         const std::function<void(const PeerRequest&)>& obey) {
  const UniqueFd listener = listen_tcp(door);
  std::optional<LineStream> stream;
  try {
    while (!stop.stop_requested()) {
      if (!stream) {
        if (UniqueFd connection = accept_connection(listener, Deadline(kTick))) {
          stream.emplace(std::move(connection));
          if (!prove_secret(*stream, secret, ProofSide::listener, Deadline(kTimeToProve))) {
            stream.reset();
          }
        }
      } else if (const auto line = stream->receive(Deadline(kTick))) {
        const auto request = decode<PeerRequest>(*line);
        stream->send(request.check, Deadline(kSendLimit));
        obey(request);
      }
    }
  } catch (const StreamClosed&) {
    // Ignored: this is how the other host says that it is done.
  }
}

}  // namespace requal
