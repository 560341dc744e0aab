#pragma once
#include <string>

#include "harness/job.hpp"
#include "orchestrator/store/group_seat.hpp"
#include "orchestrator/validation/image/image.hpp"
#include "orchestrator/validation/passthrough/trouble.hpp"
#include "orchestrator/validation/vm/topology.hpp"
#include "results/judgement.hpp"

namespace requal {

// What a validation is to do, fixed before the host is touched and stored with the run. Whoever
// finishes the run needs no profile or plan file, which may have changed by then.
struct Order {
  Job job;
  VmSettings vm;
  Image image;
  std::string plan_reference;
  std::string required_plan;
  Strings short_of_required;  // the required plan's checks that this job does not do in full
  Strings command;            // that starts a run of this plan on this host
  std::string fingerprint;    // the same for the same request, whatever its peer
  std::vector<Order> peers;   // at most one
  fs::path peer_dir;          // the state of the host at the far end, where an emulated cable leads
  std::optional<GroupSeat> seat;
  std::vector<fs::path> group_dirs;  // the same of each member of its group
  bool erases_drives = false;        // the host owed that as the run began
  bool lacks_peer = false;           // its plan has checks that need one
  std::vector<Finding> repeat_faults;
  int64_t campaign = 0;
  int64_t ticket_wait_ms = 0;  // for the campaign's breaker, before a ticket is sent
  // The survey adds these, so that any process can see the devices given back.
  Topology topology;
  std::map<std::string, double> fatal_errors;
  Strings sets_to_stop;  // md and LVM devices on its drives

  [[nodiscard]] bool serves() const { return job.peering && job.peering->serves; }
};
BOOST_DESCRIBE_STRUCT(Order, (),
                      (job, vm, image, plan_reference, required_plan, short_of_required, command,
                       fingerprint, peers, peer_dir, erases_drives, repeat_faults, campaign,
                       ticket_wait_ms, topology, fatal_errors, lacks_peer, sets_to_stop, seat,
                       group_dirs))

}  // namespace requal
