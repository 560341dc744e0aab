#include <algorithm>
#include <atomic>
#include <memory>

#include <fmt/format.h>

#include "orchestrator/cli/command.hpp"
#include "orchestrator/cli/dry_run.hpp"
#include "orchestrator/cli/progress.hpp"
#include "orchestrator/cli/remote.hpp"
#include "orchestrator/validation/hooks.hpp"
#include "orchestrator/validation/host_steps.hpp"
#include "orchestrator/validation/host_survey.hpp"
#include "orchestrator/validation/passthrough/vm_size.hpp"
#include "orchestrator/validation/qualify.hpp"
#include "platform/error.hpp"
#include "results/reports.hpp"
#include "results/table.hpp"
#include "results/units.hpp"

namespace requal::cli {
namespace {

constexpr int kMostAtOnce = 256;

struct Arguments {
  Strings hosts;
  JobArguments job;
  Strings peers;
  bool takes_no_peer = false;
  int at_once = 16;
  bool dry_run = false;
};

ExitStatus print_rehearsal(const Session& session, const QualifyRequest& request) {
  Store store = session.open_store();
  Transaction transaction = store.read();
  expect_free(transaction, transaction.host(request.host));
  transaction.commit();
  const Rehearsal rehearsal = rehearse(session.site(), request);
  const Job& job = rehearsal.order.job;
  Strings steps{"lease " + job.header.host + " and record its state"};
  if (const std::string why = why_no_vm(rehearsal.troubles); !why.empty()) {
    steps.insert(steps.end(), {"stop there, and say: " + why, "apply the verdict"});
    return print_dry_run(session, job, steps);
  }
  const bool has_hooks = !Hooks(session.site()).empty();
  if (has_hooks) {
    steps.push_back(fmt::format("call the `before` hook of {}", kHooksFile));
  }
  if (!rehearsal.order.sets_to_stop.empty()) {
    steps.push_back("stop the md and LVM sets on its drives: " +
                    join(rehearsal.order.sets_to_stop));
  }
  const std::vector<PassedDevice> devices = rehearsal.order.topology.devices();
  for (const PassedDevice& device : devices) {
    steps.push_back(fmt::format("take {} from {}, for the guest's {}", device.host_address,
                                device.driver.empty() ? "no driver" : device.driver,
                                device.guest_address));
  }
  const Topology& topology = rehearsal.order.topology;
  const Part* host = find_part(job.header.parts, kHostPart);
  steps.push_back("boot the test VM below" + (topology.cells.empty() || host == nullptr
                                                  ? ""
                                                  : ", with " + describe_size(topology, *host)));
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
  std::ranges::copy(job_steps(job), std::back_inserter(steps));
  steps.push_back(std::string("remove the VM, and see that it is gone") +
                  (devices.empty() ? "" : " and that each device is back"));
  if (has_hooks) {
    steps.emplace_back("call its `after` hook");
  }
  steps.emplace_back(rehearsal.order.short_of_required.empty()
                         ? "apply the verdict"
                         : "apply the verdict; a pass of this plan frees no host");
  return print_dry_run(session, job, steps, rehearsal.domain_xml);
}

json::object outcome_json(const Qualification& result) {
  return {{"host_state", name_of(result.host_state)},
          {"host_state_reason", result.reason},
          {"ticket", to_json(result.ticket)},
          {"other_runs", to_json(result.other_runs)}};
}

std::string other_runs_text(const Qualification& result) {
  std::vector<Strings> rows{{"OTHER RUNS", "HOST", "PEER", "VERDICT", "STATE", "TICKET"}};
  for (const OtherRun& other : result.other_runs) {
    rows.push_back({other.run, other.host, other.peer, name_of(other.verdict),
                    name_of(other.host_state), other.ticket ? std::to_string(*other.ticket) : ""});
  }
  return result.other_runs.empty() ? "" : "\n" + format_table(rows);
}

ExitStatus qualify_host(const Session& session, const QualifyRequest& request) {
  Progress progress;
  progress.leave_a_soak_on_hangup(session.interrupts());
  const Qualification result = qualify(session.site(), request, progress, session.stop());
  progress.close();
  std::string closing = fmt::format("{} is {}, because {}.\n", result.run.record.header.host,
                                    name_of(result.host_state), printable(result.reason));
  if (const std::string& machine = result.run.record.header.surveyed_on; !machine.empty()) {
    closing += fmt::format(
        "It has no remote URI, so the machine that was examined is this one, {}.\n", machine);
  }
  if (result.ticket) {
    Strings show = session.program();
    show.insert(show.end(), {"ticket", "show", std::to_string(*result.ticket)});
    closing += fmt::format("Ticket {}: {}\n", *result.ticket, shell_words(show));
  }
  closing += other_runs_text(result);
  return session.print_run(result.run, result.run_dir, outcome_json(result), closing);
}

struct Summary {
  Verdict verdict = Verdict::inconclusive;
  json::object document;
  Strings row;
};

// What stops one host stops no other.
Summary summarise_run(const Session& session, const QualifyRequest& request) {
  try {
    if (session.stop().stop_requested()) {
      throw std::runtime_error("its run was never started");
    }
    Progress progress(request.host);
    progress.leave_a_soak_on_hangup(session.interrupts());
    const Qualification result = qualify(session.site(), request, progress, session.stop());
    const Judgement& judgement = result.run.judgement;
    json::object document = json_report(result.run.record, judgement);
    document["run_dir"] = result.run_dir.string();
    const json::object outcome = outcome_json(result);
    document.insert(outcome.begin(), outcome.end());
    return {judgement.verdict,
            document,
            {request.host, upper(name_of(judgement.verdict)), name_of(result.host_state),
             result.ticket ? std::to_string(*result.ticket) : "", result.run.record.header.id,
             judgement.findings.empty() ? "" : describe(judgement.findings.front())}};
  } catch (const std::exception& error) {
    return {.document = {{"host", request.host}, {"error", error.what()}},
            .row = {request.host, "NO RUN", "", "", "", error.what()}};
  }
}

ExitStatus qualify_hosts(const Session& session, const std::vector<QualifyRequest>& requests,
                         int at_once) {
  std::vector<Summary> summaries(requests.size());
  std::atomic<size_t> next = 0;
  std::vector<std::jthread> threads(std::min<size_t>(at_once, requests.size()));
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      for (size_t own = next++; own < requests.size(); own = next++) {
        summaries[own] = summarise_run(session, requests[own]);
      }
    });
  }
  threads.clear();
  json::array runs;
  std::vector<Strings> rows{{"HOST", "VERDICT", "STATE", "TICKET", "RUN", "FIRST FINDING"}};
  Verdict worst = Verdict::pass;
  for (const Summary& summary : summaries) {
    runs.push_back(summary.document);
    rows.push_back(summary.row);
    worst = worst == Verdict::fail || summary.verdict == Verdict::pass ? worst : summary.verdict;
  }
  session.print(json::object{{"verdict", name_of(worst)}, {"runs", runs}},
                fmt::format("{}\nReports: {}\n", format_table(rows),
                            (session.site().run_dir("RUN") / kReportFile).string()));
  return status_of(worst);
}

ExitStatus qualify_all(const Session& session, const Arguments& arguments) {
  if (arguments.at_once < 1 || arguments.at_once > kMostAtOnce) {
    throw InputError(fmt::format("--at-once must be from 1 to {}", kMostAtOnce));
  }
  if (session.names_a_server() && !arguments.dry_run) {
    return qualify_by_server(session, arguments.hosts,
                             {"",
                              arguments.job.plan,
                              arguments.job.choices(),
                              {},
                              arguments.peers,
                              arguments.takes_no_peer});
  }
  Store store = session.open_store();
  std::vector<QualifyRequest> requests;
  for (const std::string& given : arguments.hosts) {
    if (const std::string name = store.read().host(given).name;
        std::ranges::count(requests, name, &QualifyRequest::host) == 0) {
      requests.push_back({name, arguments.job.plan, arguments.job.choices(), session.program(),
                          arguments.peers, arguments.takes_no_peer});
    }
  }
  if (arguments.hosts.size() == 1) {
    return (arguments.dry_run ? print_rehearsal : qualify_host)(session, requests.front());
  }
  if (arguments.dry_run || !arguments.peers.empty()) {
    throw InputError(std::string(arguments.dry_run ? "--dry-run" : "--peer") +
                     " takes one host at a time");
  }
  // A mistake in the plan is one of usage, and not each host's own.
  if (!arguments.job.plan.empty()) {
    load_plan(arguments.job.plan, session.catalog());
  }
  return qualify_hosts(session, requests, arguments.at_once);
}

ExitStatus abort_host(const Session& session, const std::string& name) {
  if (session.names_a_server()) {
    return abort_by_server(session, name);
  }
  Progress progress;
  const std::string run_id = abort_run(session.site(), name, progress);
  progress.close();
  Store store = session.open_store();
  Transaction transaction = store.read();
  const Host host = transaction.host(name);
  const Run run = transaction.run(run_id);
  const auto lease = transaction.lease(host.name);
  const bool is_free = !lease || lease->run_id != run_id;
  session.print(
      json::object{{"host", host.name},
                   {"run", run_id},
                   {"verdict", to_json(run.verdict)},
                   {"host_state", name_of(host.state)}},
      is_free
          ? fmt::format("Run {} has ended, and {} is {}.\n", run_id, host.name, name_of(host.state))
          : fmt::format("{} is held, since its test VM could not be seen gone.\n", host.name));
  return is_free ? ExitStatus::done : ExitStatus::inconclusive;
}

}  // namespace

Commands qualify_commands() {
  const auto arguments = std::make_shared<Arguments>();
  std::vector<Option> options =
      arguments->job.options("A built-in plan or a file; by default what the host's pool requires");
  options.push_back({"HOST", "One or more registered hosts", &arguments->hosts, true});
  options.push_back({"--peer",
                     "The host at the far end of its rails; by default an idle one of its pool. A "
                     "second names the third host that tells whose fault a bad link is",
                     &arguments->peers});
  options.push_back(
      {"--no-peer", "Lease no other host, and so load no cable", &arguments->takes_no_peer});
  options.push_back(
      {"--at-once", "How many of them at a time; by default 16", &arguments->at_once});
  options.push_back(
      {"--dry-run", "Print the steps and the domain, and change nothing", &arguments->dry_run});
  const auto aborted = std::make_shared<std::string>();
  return {{"qualify", "Validate hosts in test VMs, and apply the verdicts", options,
           [arguments](Session& session) { return qualify_all(session, *arguments); }},
          {"abort",
           "End a host's run, whichever process drives it, and roll the host back",
           {{"HOST", "A host that has a run", aborted.get(), true}},
           [aborted](Session& session) { return abort_host(session, *aborted); }}};
}

}  // namespace requal::cli
