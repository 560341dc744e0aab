#pragma once
// Starts one run.
#include "orchestrator/validation/extra_checks.hpp"
#include "orchestrator/validation/recovery.hpp"
#include "orchestrator/validation/seating.hpp"
#include "platform/error.hpp"

namespace requal {

// Keeps the runs of one request within a budget. Each is called on the thread of that request.
class RunAdmission {
 public:
  virtual ~RunAdmission() = default;
  // Whether a host that nobody named may be chosen as a peer. The transaction only reads.
  virtual bool may_serve(Transaction& transaction, const std::string& peer) = 0;
  // In the transaction that would open the run, whose hosts are free. False if there will be room
  // for it later. Throws InputError, or PeerNotFree, if there will not.
  virtual bool admit(Transaction& transaction, const RunHeader& run) = 0;
};

struct QualifyRequest {
  std::string host;
  std::string plan;  // empty: what the host's pool requires
  JobChoices choices;
  Strings program;  // how this program was called, up to its command, for a ticket to repeat
  Strings peers;    // the first, and then the third host; where it ends, the pool's are taken
  bool takes_no_peer = false;
  std::optional<double> longest_boot_s;  // shortens the profile's deadline
  Strings extra_checks;                  // built in; each is added to the plan, or made longer
  std::vector<Finding> repeat_faults;    // these get a ticket, whatever the run finds
  int64_t campaign = 0;
  int64_t ticket_wait_ms = 0;
  std::string image;       // empty: the one that the pool pins, or else the newest
  bool runs_once = false;  // whatever comes of the run, no other follows it
  RunAdmission* admission = nullptr;
  std::string requester;  // only where a person asked for it, whose own hold may then allow it
  std::optional<GroupSeat> seat;
  AddressOf address_of;  // of its members; by default in test VMs
};

struct PeerTerms {
  std::string peer;  // empty for none
  std::vector<Pairing> pairings;
  bool stops_at_trouble = false;
};

class PeerNotFree : public InputError {
 public:
  using InputError::InputError;
};

struct Preparation {
  Host host;
  Profile profile;
  Plan plan;
  Order order;          // all but its image
  Strings peer_checks;  // that it has, or would have with a peer
  std::string image;    // that was asked for, or is pinned; empty for the newest
  RunAdmission* admission = nullptr;
  std::string requester;
};

// Changes nothing. Throws InputError for a bad profile or plan.
Preparation prepare(const Site& site, const QualifyRequest& request, const PeerTerms& terms);
bool needs_gpu_image(const Order& order);
// Where the images that pools pin are kept.
fs::path kept_images_dir(const Site& site);

// Waits while the host serves another as its peer. Throws InputError if it is not free then, and
// PeerNotFree.
Qualification launch(const Site& site, Preparation prepared, Observer& observer,
                     const std::stop_token& stop);

// Throws PeerNotFree, with the reason.
void expect_fit_peer(Transaction& transaction, const Host& host, const std::string& peer_name);

}  // namespace requal
