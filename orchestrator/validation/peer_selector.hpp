#pragma once
#include "harness/fabric_settings.hpp"
#include "orchestrator/validation/launch.hpp"

namespace requal {

// Some of its pool in this state, the best first. They may not be free.
Strings peer_candidates(Transaction& transaction, const Host& host, HostState state);

// Chooses hosts to pair one with, and none of them twice.
class PeerSelector {
 public:
  // Throws InputError if the request names a peer in vain, or the fabric has no address for its
  // host.
  PeerSelector(const Site& site, const QualifyRequest& request, const Preparation& prepared,
               int64_t asked_ms = unix_now_ms());

  // Throws PeerNotFree.
  void expect_named_fit();
  [[nodiscard]] bool was_named(const std::string& host) const { return is_one_of(host, named_); }
  void mark_used(const std::string& host) { used_.push_back(host); }
  // Of a host that was chosen and could not be had. If another run took it first, it stays a
  // choice.
  void mark_missed(const std::string& host);

  // Empty if none is idle. A host that has not passed yet will do only where none has to be sound.
  std::string next(bool takes_unverified, const std::string& but_not = "");
  // The same, but waits for as long as another run is likely to give one back. All the waits of one
  // request together last the profile's `peer_wait` at most. Nothing if `stop` ends the wait.
  std::optional<std::string> await_next(bool takes_unverified, Observer& observer,
                                        const std::stop_token& stop);

  // Gives the order's host and its peer the addresses that the site has for their rails.
  void assign_addresses(Order& order) const;

 private:
  [[nodiscard]] std::vector<RailAddress> addresses_of(const std::string& host) const;
  void expect_fit(Transaction& transaction, const std::string& name) const;
  [[nodiscard]] bool is_fit(Transaction& transaction, const std::string& name) const;
  [[nodiscard]] bool can_host_run(Transaction& transaction) const;
  [[nodiscard]] bool will_be_fit(Transaction& transaction, const std::string& name,
                                 bool takes_unverified, Seconds within) const;
  // Empty if no run is likely to give a peer back.
  std::string likely_peer(bool takes_unverified, Seconds within);

  Store store_;
  Host host_;
  RunAdmission* admission_;
  int64_t asked_ms_;
  bool is_wanted_;
  Seconds wait_left_;
  std::string address_file_;  // empty if the run needs none
  AddressTable addresses_;
  Strings named_;
  Strings used_;
};

}  // namespace requal
