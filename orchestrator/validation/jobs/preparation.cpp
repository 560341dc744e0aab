#include "orchestrator/validation/jobs/preparation.hpp"

#include <fmt/format.h>

#include "harness/agent/job_order.hpp"
#include "harness/schedule.hpp"
#include "orchestrator/validation/baselines/baselines.hpp"
#include "orchestrator/validation/passthrough/drive_history.hpp"
#include "orchestrator/validation/recovery.hpp"
#include "platform/digest.hpp"

namespace requal::jobs {
namespace {

constexpr Seconds kLinger{300};
constexpr size_t kPieceBytes = 64 * kKiB;  // Linux takes no argument above 128 KiB
constexpr size_t kMostOrderBytes = kMiB;

}  // namespace

// Enough to measure every figure three times, and for one check to hang. The worst case would be
// days, which no backfill would find room for.
Seconds time_limit_of(Job job) {
  job.header.parts = {{.name = kHostPart}};
  job.header.criteria.profile.clear();
  for (const ExpectedParts& expected : job.header.criteria.parts) {
    for (int index = 0; expected.kind != PartKind::host && index < expected.count; ++index) {
      job.header.parts.push_back(
          {.kind = expected.kind, .name = name_of(expected.kind) + std::to_string(index)});
    }
  }
  double longest_s = 0;
  for (const CheckJob& check : job.checks) {
    longest_s = std::max(longest_s, check.deadline_s);
  }
  // A member waits through the steps that it has no part in.
  const Gathering group = job.gathering.value_or(Gathering());
  for (const CheckJob& check : job.checks) {
    longest_s =
        std::max(longest_s, group.arrival_s + group.step_s + (3 * group.steps * check.estimate_s));
  }
  return (3 * time_left(job, {.header = job.header}, 0)) + Seconds(longest_s) + kLinger;
}

Strings command_for(const Strings& program, const Job& job, const Host& host) {
  agent::JobOrder order{.job = job, .lingers_s = kLinger.count()};
  order.job.header.last_seen.clear();
  std::vector<DriveGrant>& grants = order.job.drive_grants.emplace();
  for (const Part& drive : parts_of_kinds(host.last_seen, {PartKind::drive})) {
    for (DriveGrant grant : grants_for(host, drive, unix_now_ms())) {
      grant.position.clear();
      // A node is tested while it is in service, and may have put the drive to use since.
      if (!owes_erasure(host)) {
        grant.overwrites = std::min(grant.overwrites, Overwrites::test_data);
      }
      if (!drive.serial.empty() && grant.write_allowance_bytes.value_or(0) > 0) {
        grants.push_back(grant);
      }
    }
  }
  const std::string text = to_base64(encode(order));
  if (text.size() > kMostOrderBytes) {
    throw std::runtime_error("its plan and profile make an order of more than 1 MiB");
  }
  Strings command = program;
  command.emplace_back("job");
  for (size_t start = 0; start < text.size(); start += kPieceBytes) {
    command.push_back(text.substr(start, kPieceBytes));
  }
  return command;
}

Preparation prepare_job(const Site& site, JobScheduler& scheduler, QualifyRequest request) {
  std::map<int, std::string> addresses;
  request.address_of = [&](int member) {
    const std::string node = request.seat.value_or(GroupSeat()).hosts.at(member);
    try {
      return addresses.contains(member) ? addresses[member]
                                        : addresses[member] = scheduler.address_of(node);
    } catch (const std::runtime_error& error) {
      throw InputError(error.what());  // or the others would wait while this is tried again
    }
  };
  Preparation prepared = prepare(site, request, {});
  Order& order = prepared.order;
  RunHeader& header = order.job.header;
  for (const ExpectedParts& expected : header.criteria.parts) {
    if (expected.kind == PartKind::filesystem && expected.count > 0 && !scheduler.image().empty()) {
      throw InputError(fmt::format("the profile {} lists a filesystem, which a pod does not mount",
                                   prepared.profile.name));
    }
  }
  header.in_vm = false;
  header.emulated = prepared.host.is_emulated();
  header.surveyed_on.clear();
  header.image = scheduler.image().empty() ? "bare-metal" : scheduler.image();
  header.last_seen = prepared.host.last_seen;
  order.fingerprint.clear();  // so that `requal qualify` never takes it for a VM's run
  order.command = {
      "requal", "run", "--profile", prepared.host.profile, "--plan", order.plan_reference};
  if (request.choices.duration_s) {
    order.command.push_back(fmt::format("--duration={}s", *request.choices.duration_s));
  }
  return prepared;
}

Run open_job_run(Transaction& transaction, const Site& site, Preparation& prepared) {
  Host host = transaction.host(prepared.host.name);
  expect_no_hold(transaction, host);
  expect_no_run(transaction, host);
  if (host.state == HostState::retired) {
    throw InputError(host.name + " is retired");
  }
  if (host.profile != prepared.host.profile || host.pool != prepared.host.pool) {
    throw InputError(host.name + " was changed while its run was being prepared; try again");
  }
  RunHeader& header = prepared.order.job.header;
  header.criteria.norms = norms_for(transaction, host, prepared.order.job, {});
  Run run{.id = header.id,
          .plan = header.criteria.plan,
          .journal = {.step = kUnsubmitted, .hosts = {{host.name, host.state}}},
          .order = encode(prepared.order),
          .started_ms = unix_now_ms()};
  transaction.save_run(run);
  transaction.audit(host.name, "run started",
                    fmt::format("run {}: plan {}, as a job; the host was {}", run.id, run.plan,
                                name_of(host.state)),
                    {run.id});
  // Tenants have an allocated one for as long as the job waits.
  if (host.state != HostState::allocated) {
    host.state = HostState::validating;
    transaction.save_host(host);
  }
  save_documents(site.run_dir(run.id), prepared.profile, prepared.plan);
  RunFolder::create(site.run_dir(run.id), prepared.order.job);
  return run;
}

}  // namespace requal::jobs
