#pragma once
#include <optional>
#include <string>
#include <vector>

#include "harness/plan.hpp"
#include "harness/profile.hpp"
#include "health/catalog.hpp"
#include "results/drive_grant.hpp"
#include "results/record.hpp"

namespace requal {

struct CheckJob {
  std::string name;
  bool built_in = true;
  bool read_only = false;
  Strings command;
  Strings files;
  std::vector<PartKind> kinds;
  bool in_turn = false;
  bool exclusive = false;
  bool in_pairs = false;
  std::vector<PartKind> uses;
  std::vector<PartKind> may_use;
  bool with_peer = false;
  bool in_soak = false;
  bool confined = false;
  double bytes_per_s = 0;
  HostGroup group;
  std::optional<int> step;  // of the job's gathering
  Settings settings;
  double estimate_s = 0;  // of one attempt, as is the deadline
  double deadline_s = 0;

  [[nodiscard]] double duration_s() const;
  // As its program knows it.
  [[nodiscard]] std::string own_name() const;
};
BOOST_DESCRIBE_STRUCT(CheckJob, (),
                      (name, built_in, read_only, command, files, kinds, in_turn, exclusive,
                       in_pairs, uses, may_use, with_peer, in_soak, confined, bytes_per_s, group,
                       step, settings, estimate_s, deadline_s))

// A guest's part in a run of two hosts.
struct Peering {
  bool serves = false;            // it runs a check with a peer only when the other asks for it
  int address_block = 0;          // no other run on the fabric has the same
  bool stops_at_trouble = false;  // on a path, since the plan will be run again with another peer
  std::string secret;
};
BOOST_DESCRIBE_STRUCT(Peering, (), (serves, address_block, stops_at_trouble, secret))

// A host's part in a run of a group. Its checks with no step come first. Then all members go
// through the steps together, so that no step's traffic slows another's.
struct Gathering {
  HostGroup group;
  int steps = 0;
  double arrival_s = 0;  // how long the first to come waits for the last
  double step_s = 0;     // the longest that any member's check can take
  int address = 0;       // of a guest's rails; see group_address()
};
BOOST_DESCRIBE_STRUCT(Gathering, (), (group, steps, arrival_s, step_s, address))

// A plan and a profile made into one order, with nothing left to look up. A guest gets this.
struct Job {
  RunHeader header;
  std::vector<CheckJob> checks;
  std::string nccl_topology;  // XML that tells NCCL what a guest's emulated ports hide
  std::optional<Peering> peering;
  std::optional<Gathering> gathering;
  health::SiteFaults site_faults;
  Fabric fabric;
  // With these, the machine that has the drives settles which of them are written.
  std::optional<std::vector<DriveGrant>> drive_grants;
};
BOOST_DESCRIBE_STRUCT(Job, (),
                      (header, checks, nccl_topology, peering, gathering, site_faults, fabric,
                       drive_grants))

inline constexpr const char* kPartialPlanSuffix = " (in part)";

// What a person asked for on top of the plan.
struct JobChoices {
  Strings only;
  std::optional<double> duration_s;
  HostGroup group;
  bool has_peer = false;  // with no other host, checks that need one run only if `only` names them
};

// The header's parts are still to be filled in. Throws InputError for an unknown check in `only`.
Job make_job(const Plan& plan, const Profile& profile, const JobChoices& choices,
             const Catalog& catalog);

// The names of its checks that need a peer, and have parts to run on by the profile.
Strings peer_checks(const Job& job);

// The checks of `required` that `job` leaves out or runs more lightly. Content counts, not names.
Strings checks_falling_short(const Job& job, const Job& required);

// "20260131-093000-4f2a9c": sorts by time.
std::string new_run_id();

// One thing that a running job has to say.
struct RunEvent {
  std::string attempt_id;
  Report report;
  std::string file_content;  // of a RawFile
};

}  // namespace requal
