#pragma once
// What the store keeps.
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "platform/identity.hpp"
#include "results/judgement.hpp"

namespace requal {

BOOST_DEFINE_ENUM_CLASS(HostState, unverified, validating, available, allocated, quarantined,
                        retired)

// A check that failed on a host, and must pass before the host is freed.
struct OwedCheck {
  std::string name;
  std::string fault;  // the part and the finding's code
  std::string plan;
  Strings command;
  PartKind kind = PartKind::host;
  double duration_s = 0;
  double size_bytes = 0;
  Strings limited_figures;
  bool needs_peer = false;  // a link failed, which only traffic to another host can show mended
};
BOOST_DESCRIBE_STRUCT(OwedCheck, (),
                      (name, fault, plan, command, kind, duration_s, size_bytes, limited_figures,
                       needs_peer))

// What a run may take from a host. Drives go by serial, since names and addresses move.
struct Permits {
  std::vector<PartKind> kinds;
  Strings drive_serials;      // these may be erased
  double fills_per_week = 7;  // of each drive's capacity
  // By the position of a drive that has shown no serial. The first that it shows is permitted if
  // its model is one of these.
  std::map<std::string, Strings> pending_drive_models;
};
BOOST_DESCRIBE_STRUCT(Permits, (), (kinds, drive_serials, fills_per_week, pending_drive_models))

// Whose data a drive holds.
BOOST_DEFINE_ENUM_CLASS(
    DriveData,
    tests,       // only what runs wrote
    tenant,      // it is in a tenant's VM
    disposable,  // a departed tenant's, or given up by a person
    unknown)     // no run has had it, and it gained a format while a tenant had the host

struct DriveRecord {
  std::string serial;
  std::string position;  // stands for a serial that has not been read yet
  DriveData data = DriveData::tests;
};
BOOST_DESCRIBE_STRUCT(DriveRecord, (), (serial, position, data))

// The tries since a host's last verdict that came to none.
struct Unsettled {
  int64_t tries = 0;
  std::string reason;  // of the last
  int64_t at_ms = 0;
};
// With this many, the host needs a person.
inline constexpr int64_t kMostUnsettledTries = 3;

struct DriveWrite {
  std::string serial;
  int64_t at_ms = 0;
  double bytes = 0;
};
BOOST_DESCRIBE_STRUCT(DriveWrite, (), (serial, at_ms, bytes))

// libvirt's embedded driver, on the machine that requal runs on.
inline constexpr const char* kEmbeddedUri = "qemu:///embed";

struct Host {
  std::string name;
  std::string profile;
  std::string uri;  // empty for a lab host, and for a real one that gets no test VM
  std::string pool = "default";
  std::string rack;
  HostState state = HostState::unverified;
  std::string emulation;  // the lab's description of its hardware; empty for a real host
  Parts last_seen;
  std::vector<OwedCheck> owed;
  Permits permits;
  std::vector<DriveWrite> recent_writes;
  std::string tenant;               // whom it is allocated to
  Strings vms;                      // the tenants', as last seen
  std::string last_tenant;          // who had it before it was last vacated
  std::vector<DriveRecord> drives;  // the contents of any other are of unknown origin
  bool owes_cable_check = false;    // it was freed with no peer
  Unsettled unsettled;
  std::string folder;  // under hosts/ in the state folder; empty while it follows from the name
  std::string serial;  // that its chassis should have; empty if nobody has said

  [[nodiscard]] bool is_emulated() const { return !emulation.empty(); }
  [[nodiscard]] bool lacks_uri() const { return !is_emulated() && uri.empty(); }
  [[nodiscard]] bool is_embedded() const { return uri.empty() || uri == kEmbeddedUri; }
  [[nodiscard]] bool is_this_machine() const {
    return uri.starts_with("qemu:///") || uri.starts_with("qemu+unix:///");
  }
  [[nodiscard]] bool needs_person() const { return unsettled.tries >= kMostUnsettledTries; }
};

// It stays the same when the host is renamed.
std::string folder_of(const Host& host);

struct Hold {
  std::string owner;
  std::string reason;
  int64_t placed_ms = 0;
  bool allows_qualify = false;  // by its owner
};

// The right to act on a host. Each new holder gets a higher fence, and both the store and the
// host's worker refuse a lower one.
struct Lease {
  std::string host;
  std::string run_id;
  int64_t fence = 0;
  std::optional<ProcessIdentity> owner;  // nothing once it has let go
  int64_t expires_ms = 0;
};

BOOST_DEFINE_ENUM_CLASS(TicketState, open, closed)

struct TicketFault {
  Finding finding;     // as last seen
  std::string run_id;  // that last saw it
  int times_seen = 1;
};
BOOST_DESCRIBE_STRUCT(TicketFault, (), (finding, run_id, times_seen))

// An outage keeps its host out of service. A degradation does not, and waits for a window.
BOOST_DEFINE_ENUM_CLASS(Impact, outage, degradation)
// What was done to the part. A voided ticket should never have been filed.
BOOST_DEFINE_ENUM_CLASS(Resolution, unknown, replaced, reseated, sound, voided)

// How a ticket is handled. A time is 0 where there is none.
struct TicketCourse {
  Impact impact = Impact::outage;
  Resolution resolution = Resolution::unknown;
  int64_t campaign = 0;           // whose run opened it
  int64_t withheld_until_ms = 0;  // no tracker hears of it before
  int64_t respond_by_ms = 0;
  int64_t restore_by_ms = 0;
  int64_t responded_ms = 0;
  int64_t restored_ms = 0;
  std::string first_host_name;  // if its host has been renamed since, for the ticket's key
  std::string fabric_subject;   // the link or the switch, where it has no host
};
BOOST_DESCRIBE_STRUCT(TicketCourse, (),
                      (impact, resolution, campaign, withheld_until_ms, respond_by_ms,
                       restore_by_ms, responded_ms, restored_ms, first_host_name, fabric_subject))

struct Ticket {
  int64_t id = 0;    // 0 until it is stored
  std::string host;  // empty for a switch, or a link between two
  TicketState state = TicketState::open;
  std::string title;
  std::string reproduce;
  std::vector<TicketFault> faults;
  int64_t opened_ms = 0;
  int64_t closed_ms = 0;
  std::string note;
  bool repair_proven = false;  // the host was freed after it
  TicketCourse course;
};

BOOST_DEFINE_ENUM_CLASS(Step, recording, booting, checking, tearing_down, held, judging, finished)
BOOST_DEFINE_ENUM_CLASS(Action, record_host, boot_vm, run_plan, remove_vm, judge)

// Something that a decision calls for. It is carried out at least once, so doing it again is safe.
struct Effect {
  Action action = Action::record_host;
  std::string host;
  bool operator==(const Effect&) const = default;
};
BOOST_DESCRIBE_STRUCT(Effect, (), (action, host))

struct RunHost {
  std::string name;
  HostState prior_state = HostState::unverified;
  bool may_have_vm = false;
  std::string stuck_reason;  // why its VM could not be seen gone
  bool given_back = false;   // the run may go on without it
};
BOOST_DESCRIBE_STRUCT(RunHost, (), (name, prior_state, may_have_vm, stuck_reason, given_back))

// The state machine of a run. The first host is the one that is judged; any others are its peers.
struct Journal {
  Step step = Step::recording;
  std::vector<RunHost> hosts;
  std::vector<Effect> pending;
  std::string abort_reason;
  bool peer_let_down = false;  // and that is the reason
  int address_block = -1;      // of its guests' rails, if it has a peer

  [[nodiscard]] std::vector<RunHost> leased_hosts() const {
    std::vector<RunHost> leased = hosts;
    std::erase_if(leased, [](const RunHost& host) { return host.given_back; });
    return leased;
  }
};
BOOST_DESCRIBE_STRUCT(Journal, (),
                      (step, hosts, pending, abort_reason, peer_let_down, address_block))

struct Run {
  std::string id;
  std::string plan;
  Journal journal;
  std::string order;  // all that another process needs to finish it; opaque to the store
  std::optional<Verdict> verdict;
  int64_t started_ms = 0;
  int64_t ended_ms = 0;
};

// What an entry of the audit log is about, beside its host.
struct AuditSubject {
  std::string run;
  int64_t ticket = 0;
};

struct AuditEntry {
  int64_t at_ms = 0;
  std::string actor;
  std::string host;
  std::string action;
  std::string detail;
  int64_t id = 0;
  std::string cluster;
  std::string node;
  int64_t repair = 0;
  std::string run;
  int64_t ticket = 0;
};
BOOST_DESCRIBE_STRUCT(AuditEntry, (),
                      (id, at_ms, actor, cluster, node, host, repair, run, ticket, action, detail))

// Which entries of a log are wanted. What is empty or 0 lets all through.
struct Filter {
  std::string cluster;
  std::string node;
  std::string host;
  int64_t repair = 0;
  bool only_open = false;
  int64_t past_id = 0;  // in the order of the answer
  int limit = 100;
};

struct Token {
  std::string name;
  std::string role;
  std::string cluster;  // empty for all
  std::string node;     // an agent has this or a host
  std::string host;
  int64_t created_ms = 0;
  int64_t revoked_ms = 0;
  bool scans_fabric = false;  // its agent may report whole subnets, and so speak of other hosts
};
BOOST_DESCRIBE_STRUCT(Token, (),
                      (name, role, cluster, node, host, created_ms, revoked_ms, scans_fabric))

// The answer to a request that had an idempotency key.
struct KeptReply {
  std::string request_hash;
  int status = 0;
  std::string body;
};
BOOST_DESCRIBE_STRUCT(KeptReply, (), (request_hash, status, body))

}  // namespace requal
