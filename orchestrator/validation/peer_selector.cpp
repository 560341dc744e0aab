#include "orchestrator/validation/peer_selector.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "orchestrator/store/fabric_records.hpp"
#include "platform/json.hpp"

namespace requal {
namespace {

constexpr int kCandidates = 16;
constexpr Seconds kPeerPoll{1};

bool uses_rails(const Preparation& prepared) {
  return !prepared.peer_checks.empty() ||
         std::ranges::any_of(prepared.order.job.checks, [](const CheckJob& check) {
           return check.kinds == std::vector{PartKind::hca} ||
                  std::ranges::count(check.uses, PartKind::hca) > 0;
         });
}

}  // namespace

// A path that crosses no link between switches can fail only by one of its two hosts. One whose
// link the map finds fault with would fail a sound host's first pairing, and so comes last.
Strings peer_candidates(Transaction& transaction, const Host& host, HostState state) {
  constexpr int kNeighbours = 128;
  FabricBook map(transaction);
  Strings names = map.neighbours_of(host.name, kNeighbours);
  std::erase_if(names, [&](const std::string& name) {
    const Host other = transaction.host(name);
    return other.state != state || other.pool != host.pool;
  });
  Strings others = transaction.idle_hosts_like(host, state, kCandidates);
  std::ranges::stable_partition(others, [&](const std::string& name) {
    return std::ranges::all_of(map.links_of(name),
                               [](auto& links) { return links.findings.empty(); });
  });
  names.insert(names.end(), others.begin(), others.end());
  return names;
}

PeerSelector::PeerSelector(const Site& site, const QualifyRequest& request,
                           const Preparation& prepared, int64_t asked_ms)
    : store_(site.state_dir, site.actor),
      host_(prepared.host),
      admission_(request.admission),
      asked_ms_(asked_ms),
      is_wanted_(!request.takes_no_peer && !prepared.peer_checks.empty()),
      wait_left_(prepared.order.job.fabric.peer_wait_s),
      address_file_(uses_rails(prepared) ? prepared.order.job.fabric.address_file : "") {
  if (!request.peers.empty() && !is_wanted_) {
    throw InputError(request.takes_no_peer ? "--peer and --no-peer exclude each other"
                                           : "--peer: no check of this run has a use for one");
  }
  if (!address_file_.empty()) {
    addresses_ = read_address_table(address_file_);
    if (addresses_of(host_.name).empty()) {
      throw InputError(fmt::format("{} has no address for {}; add a row for each of its rails",
                                   address_file_, host_.name));
    }
  }
  Transaction transaction = store_.read();
  for (const std::string& name : request.peers) {
    named_.push_back(transaction.host(name).name);
  }
  if (named_.size() > 2 || (named_.size() == 2 && named_[0] == named_[1])) {
    throw InputError("--peer names a peer, and then at most one other host");
  }
}

void PeerSelector::expect_named_fit() {
  Transaction transaction = store_.read();
  for (const std::string& name : named_) {
    expect_fit(transaction, name);
  }
}

void PeerSelector::mark_missed(const std::string& host) {
  if (!store_.read().lease(host)) {
    mark_used(host);
  }
}

std::string PeerSelector::next(bool takes_unverified, const std::string& but_not) {
  Transaction transaction = store_.read();
  Strings names = named_;
  for (const HostState state : {HostState::available, HostState::unverified}) {
    if (is_wanted_ && (state == HostState::available || takes_unverified)) {
      std::ranges::copy(peer_candidates(transaction, host_, state), std::back_inserter(names));
    }
  }
  const auto found = std::ranges::find_if(names, [&](const std::string& name) {
    return name != but_not && !is_one_of(name, used_) && is_fit(transaction, name);
  });
  return found != names.end() ? *found : "";
}

// A host that waits has no lease, and only hosts that have one are waited for. So no two hosts can
// wait for each other.
std::optional<std::string> PeerSelector::await_next(bool takes_unverified, Observer& observer,
                                                    const std::stop_token& stop) {
  const Deadline deadline(wait_left_);
  for (bool has_waited = false;; has_waited = true) {
    // In this order, a host that is given back between the two looks is seen by one of them.
    const std::string likely = is_wanted_ ? likely_peer(takes_unverified, deadline.left()) : "";
    std::string peer = next(takes_unverified);
    if (!peer.empty() || likely.empty() || deadline.passed()) {
      wait_left_ = deadline.left();
      if (peer.empty() && (has_waited || !likely.empty())) {
        observer.stage(fmt::format("No peer became free, so {} runs without one", host_.name));
      }
      return peer;
    }
    if (!has_waited) {
      observer.stage(fmt::format("Waiting up to {} for a peer, such as {}, which is in a run",
                                 format_duration(wait_left_), likely));
    }
    if (!sleep_for(std::min(kPeerPoll, deadline.left()), stop)) {
      return std::nullopt;
    }
  }
}

void PeerSelector::assign_addresses(Order& order) const {
  const auto assign = [this](Job& job) {
    job.fabric.rails = addresses_of(job.header.host);
    const std::vector<RailAddress> far_ends = addresses_of(job.header.peer);
    for (size_t i = 0; i < std::min(far_ends.size(), job.fabric.rails.size()); ++i) {
      job.fabric.rails[i].peer_address = far_ends[i].address;
    }
  };
  assign(order.job);
  for (Order& peer : order.peers) {
    assign(peer.job);
  }
}

std::vector<RailAddress> PeerSelector::addresses_of(const std::string& host) const {
  const auto found = addresses_.find(lower(host));
  return found != addresses_.end() && !host.empty() ? found->second : std::vector<RailAddress>();
}

void PeerSelector::expect_fit(Transaction& transaction, const std::string& name) const {
  expect_fit_peer(transaction, host_, name);
  if (addresses_of(name).size() != addresses_of(host_.name).size()) {
    throw PeerNotFree(fmt::format("{} cannot be the peer of {}: {} has {} of its rails, and not {}",
                                  name, host_.name, address_file_, addresses_of(name).size(),
                                  addresses_of(host_.name).size()));
  }
}

bool PeerSelector::is_fit(Transaction& transaction, const std::string& name) const {
  try {
    expect_fit(transaction, name);
    return admission_ == nullptr || was_named(name) || admission_->may_serve(transaction, name);
  } catch (const PeerNotFree&) {
    return false;
  }
}

// One that cannot is refused when its run starts, and that must not come after a long wait.
bool PeerSelector::can_host_run(Transaction& transaction) const {
  const HostState state = transaction.host(host_.name).state;
  const auto lease = transaction.lease(host_.name);
  const bool has_own_run = lease && !is_abandoned(*lease) &&
                           transaction.run(lease->run_id).journal.hosts.front().name == host_.name;
  return !has_own_run && !host_.lacks_uri() &&
         std::ranges::all_of(transaction.holds(host_.name), &Hold::allows_qualify) &&
         state != HostState::allocated && state != HostState::retired;
}

bool PeerSelector::will_be_fit(Transaction& transaction, const std::string& name,
                               bool takes_unverified, Seconds within) const {
  const Host other = transaction.host(name);
  if (name == host_.name || other.pool != host_.pool || other.profile != host_.profile ||
      other.is_emulated() != host_.is_emulated() || other.lacks_uri() || is_one_of(name, used_) ||
      addresses_of(name).size() != addresses_of(host_.name).size()) {
    return false;
  }
  const auto lease = transaction.lease(name);
  if (!lease || is_abandoned(*lease) || !transaction.holds(name).empty()) {
    return false;
  }
  const Run run = transaction.run(lease->run_id);
  const auto member = std::ranges::find(run.journal.hosts, name, &RunHost::name);
  const bool will_do = member->prior_state == HostState::available ||
                       (member->prior_state == HostState::unverified && takes_unverified);
  if (member != run.journal.hosts.begin()) {
    return will_do;  // a peer is given back early, and as it was
  }
  const auto order = decode<Order>(run.order);
  // Hosts that are asked for together also run together, and do not queue behind the quickest.
  const bool may_be_freed = member->prior_state == HostState::unverified &&
                            order.short_of_required.empty() && run.started_ms < asked_ms_;
  const Seconds age(static_cast<double>(unix_now_ms() - run.started_ms) / 1000);
  return (will_do || may_be_freed) &&
         std::ranges::none_of(order.job.checks, [&](const CheckJob& check) {
           return Seconds(check.duration_s()) > age + within;
         });
}

std::string PeerSelector::likely_peer(bool takes_unverified, Seconds within) {
  Transaction transaction = store_.read();
  for (const std::string& name :
       can_host_run(transaction) ? transaction.leased_hosts() : Strings()) {
    if (will_be_fit(transaction, name, takes_unverified, within)) {
      return name;
    }
  }
  return "";
}

}  // namespace requal
