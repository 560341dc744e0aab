#include "harness/kit/rendezvous.hpp"

#include <csignal>

#include <fmt/format.h>

#include "harness/kit/secret_proof.hpp"
#include "platform/error.hpp"
#include "platform/json.hpp"

namespace requal {
namespace {

// A stray connection, such as a port scan's, must not use up the time that the hosts have.
constexpr Seconds kTimeToGreet{10};
// The leader's word that a host is missing comes after its own deadline.
constexpr Seconds kTimeToRelay{10};

struct Relayed {
  Strings lines;
  std::string error;
};
BOOST_DESCRIBE_STRUCT(Relayed, (), (lines, error))

std::string greeting(const HostGroup& group, int index) {
  return fmt::format("requal meeting 1: host {} of {}", index, group.size);
}

Deadline next_tick(const Deadline& deadline) {
  return Deadline(std::min(deadline.left(), Seconds(1)));
}

void tell(LineStream& stream, const std::string& line) {
  try {
    stream.send(line, Deadline(kTimeToRelay));
  } catch (const std::runtime_error&) {
    // Ignored: the host is found missing when it is next listened for.
  }
}

}  // namespace

Rendezvous::Rendezvous(HostGroup group, Seconds patience, std::stop_token stop)
    : group_(std::move(group)), stop_(std::move(stop)) {
  std::signal(SIGPIPE, SIG_IGN);
  group_.index == 0 ? gather(patience) : call_leader(patience);
}

std::optional<std::string> Rendezvous::hear(LineStream& stream, const Deadline& deadline) const
    try {
  std::optional<std::string> line = stream.receive(next_tick(deadline));
  while (!line && !deadline.passed() && !stop_.stop_requested()) {
    line = stream.receive(next_tick(deadline));
  }
  return line;
} catch (const StreamClosed&) {
  return std::nullopt;
}

void Rendezvous::call_leader(Seconds patience) {
  for (const Deadline deadline(patience); others_.empty();) {
    try {
      // Long enough for a lossy link to lose a packet or two.
      others_.emplace(
          0, connect_tcp(group_.leader, Deadline(std::min(deadline.left(), kTimeToGreet))));
    } catch (const TimeoutError& error) {  // no check has hung
      if (deadline.passed() || stop_.stop_requested()) {
        throw std::runtime_error(fmt::format("host 0 did not come: {}", error.what()));
      }
    }
  }
  if (!prove_secret(others_.at(0), group_.secret, ProofSide::caller, Deadline(patience))) {
    throw std::runtime_error(fmt::format("whoever listens at {} has another secret, or has left",
                                         describe(group_.leader)));
  }
  tell(others_.at(0), greeting(group_, group_.index));
}

void Rendezvous::gather(Seconds patience) {
  const Deadline deadline(patience);
  const UniqueFd listener = listen_tcp(group_.leader);
  while (std::ssize(others_) < group_.size - 1 && !deadline.passed() && !stop_.stop_requested()) {
    UniqueFd connection = accept_connection(listener, next_tick(deadline));
    if (!connection) {
      continue;
    }
    LineStream stream(std::move(connection));
    if (!prove_secret(stream, group_.secret, ProofSide::listener, Deadline(kTimeToGreet))) {
      continue;
    }
    const auto said = hear(stream, Deadline(kTimeToGreet));
    int index = group_.size - 1;
    while (index > 0 && (said != greeting(group_, index) || others_.contains(index))) {
      --index;
    }
    if (index > 0) {
      others_.emplace(index, std::move(stream));
    } else {
      tell(stream,
           encode(Relayed{.error = "host 0 has another --hosts, or has met this --host-index"}));
    }
  }
}

Strings Rendezvous::relay(const std::string& line, const Deadline& deadline) {
  Relayed relayed{{line}};
  Strings missing;
  for (int index = 1; index < group_.size; ++index) {
    const auto other = others_.find(index);
    const auto heard = other != others_.end() ? hear(other->second, deadline) : std::nullopt;
    relayed.lines.push_back(heard.value_or(""));
    if (!heard) {
      missing.push_back(std::to_string(index));
    }
  }
  if (!missing.empty()) {
    relayed = {.error = "nothing was heard from host " + join(missing)};
  }
  for (auto& other : others_) {
    tell(other.second, encode(relayed));
  }
  if (!missing.empty()) {
    throw std::runtime_error(relayed.error);
  }
  return relayed.lines;
}

Strings Rendezvous::share(const std::string& line, Seconds patience) {
  if (group_.index == 0) {
    return relay(line, Deadline(patience));
  }
  tell(others_.at(0), line);
  const auto heard = hear(others_.at(0), Deadline(patience + kTimeToRelay));
  const auto relayed = heard ? decode<Relayed>(*heard) : Relayed{};
  if (std::ssize(relayed.lines) != group_.size) {
    throw std::runtime_error(relayed.error.empty() ? "nothing was heard from host 0"
                                                   : relayed.error);
  }
  return relayed.lines;
}

}  // namespace requal
