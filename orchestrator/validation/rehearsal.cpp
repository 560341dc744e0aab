#include "orchestrator/validation/rehearsal.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "harness/schedule.hpp"
#include "orchestrator/validation/hooks.hpp"
#include "orchestrator/validation/host_survey.hpp"
#include "orchestrator/validation/passthrough/vm_size.hpp"
#include "orchestrator/validation/qualify.hpp"
#include "results/inventory.hpp"

namespace requal {
namespace {

Strings steps_before_checks(const Order& order, bool has_hooks) {
  const Job& job = order.job;
  Strings steps;
  if (has_hooks) {
    steps.push_back(fmt::format("call the `before` hook of {}", kHooksFile));
  }
  if (!order.sets_to_stop.empty()) {
    steps.push_back("stop the md and LVM sets on its drives: " + join(order.sets_to_stop));
  }
  for (const PassedDevice& device : order.topology.devices()) {
    steps.push_back(fmt::format("take {} from {}, for the guest's {}", device.host_address,
                                device.driver.empty() ? "no driver" : device.driver,
                                device.guest_address));
  }
  const Part* host = find_part(job.header.parts, kHostPart);
  steps.push_back("boot the test VM below" +
                  (order.topology.cells.empty() || host == nullptr
                       ? ""
                       : ", with " + describe_size(order.topology, *host)));
  for (const RailAddress& rail : job.fabric.rails) {
    steps.push_back(fmt::format(
        "give rail {} the address {} in {}, with {}", rail.rail, rail.address, rail.subnet,
        rail.gateway.empty() ? "no gateway" : "the gateway " + rail.gateway));
  }
  if (!job.header.peer.empty()) {
    steps.push_back(
        fmt::format("lease {} as its peer, and boot one there with its HCAs and any GPUs, until "
                    "the checks that need it are done",
                    job.header.peer));
  }
  return steps;
}

// Of this machine, and not of the host.
Troubles troubles_here(const Site& site, const QualifyRequest& request) {
  const Preparation prepared = prepare(site, request, {});
  ImageChoice image{kept_images_dir(site), prepared.image, needs_gpu_image(prepared.order)};
  for (const CheckJob& check : prepared.order.job.checks) {
    std::ranges::copy(check.files, std::back_inserter(image.extra_files));
  }
  Troubles troubles;
  if (const auto damage = find_damage_in_image(image, site.programs_dir)) {
    troubles.push_back({Gravity::stops,
                        "image-damaged",
                        {},
                        "the guest image is damaged: " + damage->what,
                        damage->remedy});
  }
  try {
    static_cast<void>(Hooks(site));
  } catch (const InputError& error) {
    troubles.push_back({Gravity::stops, "bad-hooks", {}, error.what(), "mend that file"});
  }
  return troubles;
}

}  // namespace

DryRun dry_run_of(const Job& job) {
  DryRun dry{.findings = judge_inventory(job.header), .checks_s = time_left(job, {}, 0).count()};
  const Parts parts = parts_under_test(job.header.criteria, job.header.parts);
  for (const CheckJob& check : job.checks) {
    if (const Strings names = names_of(parts_for(check, parts)); !names.empty()) {
      dry.steps.push_back(fmt::format("run {} on {}", check.name, join(names)));
    }
  }
  for (const Part& part : parts) {
    if (part.kind == PartKind::drive && part.writable) {
      dry.erases.push_back(part.serial.empty() ? part.position : part.serial);
      dry.erased_parts.push_back(describe(part));
    }
  }
  return dry;
}

DryRun dry_run_of(const Site& site, const QualifyRequest& request) {
  Store store(site.state_dir, site.actor);
  Transaction transaction = store.read();
  expect_free(transaction, transaction.host(request.host), request.requester);
  transaction.commit();
  const Rehearsal rehearsal = rehearse(site, request);
  const Order& order = rehearsal.order;
  DryRun dry = dry_run_of(order.job);
  const Strings checks =
      std::exchange(dry.steps, {"lease " + order.job.header.host + " and record its state"});
  Strings& steps = dry.steps;
  if (const std::string why = why_no_vm(rehearsal.troubles); !why.empty()) {
    steps.insert(steps.end(), {"stop there, and say: " + why, "apply the verdict"});
    return dry;
  }
  const bool has_hooks = !Hooks(site).empty();
  std::ranges::move(steps_before_checks(order, has_hooks), std::back_inserter(steps));
  std::ranges::copy(checks, std::back_inserter(steps));
  steps.push_back(std::string("remove the VM, and see that it is gone") +
                  (order.topology.devices().empty() ? "" : " and that each device is back"));
  if (has_hooks) {
    steps.emplace_back("call its `after` hook");
  }
  steps.emplace_back(order.short_of_required.empty()
                         ? "apply the verdict"
                         : "apply the verdict; a pass of this plan frees no host");
  dry.domain = rehearsal.domain_xml;
  return dry;
}

Examination examine(const Site& site, const QualifyRequest& request) {
  Rehearsal rehearsal = rehearse(site, request);
  const RunHeader& header = rehearsal.order.job.header;
  Examination found{.host = header.host,
                    .plan = header.criteria.plan,
                    .troubles = troubles_here(site, request),
                    .findings = judge_inventory(header)};
  std::ranges::move(rehearsal.troubles, std::back_inserter(found.troubles));
  found.ready =
      found.findings.empty() && std::ranges::all_of(found.troubles, [](const SetupTrouble& each) {
        return each.gravity > Gravity::spoils;
      });
  return found;
}

}  // namespace requal
