#include "harness/kit/rendezvous.hpp"

#include <csignal>

#include <fmt/format.h>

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

std::optional<std::string> hear(LineStream& stream, const Deadline& deadline) {
  try {
    return stream.receive(deadline);
  } catch (const StreamClosed&) {
    return std::nullopt;
  }
}

void tell(LineStream& stream, const std::string& line) {
  try {
    stream.send(line, Deadline(kTimeToRelay));
  } catch (const std::runtime_error&) {
    // Ignored: the host is found missing when it is next listened for.
  }
}

}  // namespace

Rendezvous::Rendezvous(const HostGroup& group, Seconds patience) : group_(group) {
  std::signal(SIGPIPE, SIG_IGN);
  if (group.index == 0) {
    gather(patience);
    return;
  }
  try {
    others_.emplace(0, connect_tcp(group.leader, Deadline(patience)));
  } catch (const TimeoutError& error) {  // no check has hung
    throw std::runtime_error(fmt::format("host 0 did not come: {}", error.what()));
  }
  tell(others_.at(0), greeting(group, group.index));
}

void Rendezvous::gather(Seconds patience) {
  const Deadline deadline(patience);
  const UniqueFd listener = listen_tcp(group_.leader);
  while (std::ssize(others_) < group_.size - 1) {
    UniqueFd connection = accept_connection(listener, deadline);
    if (!connection) {
      return;
    }
    LineStream stream(std::move(connection));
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
