#include "orchestrator/validation/passthrough/survey.hpp"

#include <algorithm>

#include "harness/discovery.hpp"
#include "orchestrator/validation/passthrough/doctor.hpp"
#include "orchestrator/validation/passthrough/drive_history.hpp"
#include "orchestrator/validation/passthrough/drive_sets.hpp"
#include "orchestrator/validation/passthrough/layout.hpp"
#include "orchestrator/validation/passthrough/selection.hpp"
#include "results/inventory.hpp"

namespace requal {
namespace {

// A GPU cannot start without its switches, so they go wherever it does.
Parts parts_wanted(const Criteria& criteria, const Parts& parts) {
  std::vector<PartKind> kinds;
  for (const PlannedCheck& check : criteria.checks) {
    kinds.insert(kinds.end(), check.kinds.begin(), check.kinds.end());
    kinds.insert(kinds.end(), check.uses.begin(), check.uses.end());
  }
  std::erase_if(
      kinds, [](PartKind kind) { return kind == PartKind::host || kind == PartKind::filesystem; });
  Parts wanted = parts_of_kinds(parts_under_test(criteria, parts), kinds);
  if (std::ranges::count(wanted, PartKind::gpu, &Part::kind) > 0) {
    for (const Part& part : parts_of_kinds(parts, {PartKind::nvswitch})) {
      if (find_part(wanted, part.name) == nullptr) {
        wanted.push_back(part);
      }
    }
  }
  return wanted;
}

}  // namespace

Parts parts_in(const Snapshot& files) {
  Parts parts = discover_parts(files.root());
  for (Part& part : parts) {
    part.address.clear();
    part.device.clear();
  }
  return parts;
}

Survey plan_passthrough(Host host, const Criteria& criteria, const VmSettings& vm,
                        const HostFacts& facts, const Snapshot& files) {
  // A drive that has come back from a tenant's VM may show its serial for the first time.
  remember_parts(host, parts_in(files));
  const Parts wanted = parts_wanted(criteria, discover_parts(files.root()));
  const Selection selection = select_devices(host, wanted, facts, files, unix_now_ms());
  Survey survey{.parts = parts_in(files), .topology = lay_out(selection.devices, vm, facts, files)};
  survey.nccl_topology = nccl_topology(survey.topology, facts);
  survey.troubles = examine_setup(wanted, survey.topology, vm, facts, files);
  survey.troubles.insert(survey.troubles.end(), selection.troubles.begin(),
                         selection.troubles.end());
  if (!files.is_whole()) {
    survey.troubles.push_back(
        {Gravity::unknown,
         "no-ssh",
         {},
         "only what libvirt says of the host is known: " + files.why_partial(),
         "let requal log in by SSH, with no password"});
  }
  std::ranges::stable_sort(survey.troubles, {}, &SetupTrouble::gravity);
  Parts drives;
  for (const PassedDevice& device : survey.topology.devices()) {
    for (Part& part : survey.parts) {
      if (part.position == device.host_address) {
        part.address = device.guest_address;
        part.writable = part.kind == PartKind::drive;
        if (part.writable) {
          std::ranges::copy(grants_for(host, part, unix_now_ms()),
                            std::back_inserter(survey.drive_grants));
          drives.push_back(part);
        }
      }
    }
  }
  survey.sets_to_stop = sets_on(drives, files);
  survey.fatal_errors = count_fatal_errors(survey.parts, facts, files);
  return survey;
}

}  // namespace requal
