#pragma once
// What the engine needs of whatever runs the nodes and powers the hosts.
#include <stdexcept>
#include <stop_token>

#include "platform/described.hpp"
#include "platform/text.hpp"

namespace requal::remediation {

// Lightest first. To withdraw is only to cordon.
BOOST_DEFINE_ENUM_CLASS(Remedy, none, withdraw, reboot, reprovision, migrate, remove)

struct ActionOrder {
  std::string key;  // the same at each try of this action, and at no other; letters, digits and '-'
  Remedy action = Remedy::reboot;
  std::string cluster;
  std::string node;
  std::string host;         // empty if it is not known
  std::string target_host;  // reserved for it; empty where it stays, or the provider chooses
  std::string reason;
  int64_t fence = 0;  // of the server that gives it; one that took over has a higher
};
BOOST_DESCRIBE_STRUCT(ActionOrder, (),
                      (key, action, cluster, node, host, target_host, reason, fence))

// No further try can succeed.
class PermanentError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct ProviderTraits {
  // A second try under one key finishes what the first began, and does nothing twice.
  bool repeats_safely = false;
  // It needs a node's host to be known, and a host of ours reserved to move it to.
  bool uses_our_hosts = false;
};
BOOST_DESCRIBE_STRUCT(ProviderTraits, (), (repeats_safely, uses_our_hosts))

// Any thread may call. Calls have deadlines, and throw PermanentError or another
// std::runtime_error.
class Provider {
 public:
  virtual ~Provider() = default;

  [[nodiscard]] virtual ProviderTraits traits() const = 0;
  // Throws what `act` would refuse the order with, and leaves the node and its target as they are.
  virtual void vet(const ActionOrder& /*order*/, const std::stop_token& /*stop*/) {}
  // Whether an earlier try can be seen to have finished a move or a remove.
  virtual bool has_moved(const ActionOrder& /*order*/, const std::stop_token& /*stop*/) {
    return false;
  }
  // Reboots, reprovisions, migrates or removes. Returns once the new VM has started, and the old
  // one is gone from a host that the node leaves.
  virtual void act(const ActionOrder& order, const std::stop_token& stop) = 0;
  // Tells the site that the node has left its host. Safe to repeat.
  virtual void announce_move(const ActionOrder& /*order*/) {}
  // A try was cut off with its server, and there will be no other.
  virtual void give_up(const ActionOrder& /*order*/) {}
  // The node is in service again, so the disks that its actions replaced can go.
  virtual void delete_old_disks(const ActionOrder& /*order*/, const std::stop_token& /*stop*/) {}
};

class PowerSwitch {
 public:
  virtual ~PowerSwitch() = default;

  // Returns once the host is on again, and libvirt there answers. Throws std::runtime_error.
  virtual void cycle(const std::string& host, const std::stop_token& stop) = 0;
};

}  // namespace requal::remediation
