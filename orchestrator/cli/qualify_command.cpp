#include <algorithm>
#include <atomic>
#include <memory>
#include <set>
#include <thread>

#include <fmt/format.h>

#include "orchestrator/cli/command.hpp"
#include "orchestrator/cli/documents.hpp"
#include "orchestrator/cli/dry_run.hpp"
#include "orchestrator/cli/validation_follower.hpp"
#include "orchestrator/fleet/host_list.hpp"
#include "platform/error.hpp"
#include "results/reports.hpp"
#include "results/table.hpp"

namespace requal::cli {
namespace {

constexpr int kMostAtOnce = 256;

struct QualifyArguments {
  Strings hosts;
  std::string pool;
  JobArguments job;
  Strings peers;
  bool takes_no_peer = false;
  int at_once = 16;
  bool dry_run = false;
};

json::object document_of(const FinishedValidation& finished) {
  json::object document = finished.report;
  document.erase("text");
  const ValidationResult& result = finished.result;
  document.insert({{"host_state", result.host_state},
                   {"host_state_reason", result.reason},
                   {"ticket", to_json(result.ticket)},
                   {"other_runs", result.other_runs}});
  return document;
}

std::string ticket_text(const std::optional<int64_t>& ticket) {
  return ticket ? std::to_string(*ticket) : "";
}

std::string other_runs_text(const ValidationResult& result) {
  std::vector<Strings> rows{{"OTHER RUNS", "HOST", "PEER", "VERDICT", "STATE", "TICKET"}};
  for (const OtherRun& other : from_json<std::vector<OtherRun>>(result.other_runs)) {
    rows.push_back({other.run, other.host, other.peer, name_of(other.verdict),
                    name_of(other.host_state), ticket_text(other.ticket)});
  }
  return rows.size() == 1 ? "" : "\n" + format_table(rows);
}

std::string command_text(const Session& session, const Strings& words) {
  Strings command = session.program();
  command.insert(command.end(), words.begin(), words.end());
  return shell_words(command);
}

// Its path if the run's folder is in this state folder, or else the command that fetches it.
std::string report_place(const Session& session, const std::string& run, const std::string& shown) {
  return fs::exists(session.site().run_dir(run))
             ? (session.site().run_dir(shown) / kReportFile).string()
             : command_text(session, {"runs", "fetch", shown});
}

ExitStatus qualify_host(const Session& session, const std::string& host,
                        const api::QualifyBody& body) {
  const FinishedValidation finished = follow_validation(session, host, body);
  const ValidationResult& result = finished.result;
  std::string text =
      fmt::format("{}\n{} is {}, because {}.\n", text_member(finished.report, "text"),
                  finished.host, result.host_state, printable(result.reason));
  if (const std::string machine = text_member(finished.report, "surveyed_on"); !machine.empty()) {
    text += fmt::format("It has no remote URI, so the machine that was examined is {}.\n",
                        printable(machine));
  }
  if (const std::string ticket = ticket_text(result.ticket); !ticket.empty()) {
    text +=
        fmt::format("Ticket {}: {}\n", ticket, command_text(session, {"ticket", "show", ticket}));
  }
  text += other_runs_text(result);
  session.print(document_of(finished),
                text + "Report: " + report_place(session, result.run, result.run) + "\n");
  return status_of(result.verdict);
}

struct HostSummary {
  Verdict verdict = Verdict::inconclusive;
  std::string run;
  json::object document;
  Strings row;
};

// What stops one host stops no other.
HostSummary summarise_run(const Session& session, const std::string& host,
                          const api::QualifyBody& body, size_t among) {
  try {
    if (session.stop().stop_requested()) {
      throw std::runtime_error("its run was never started");
    }
    const FinishedValidation finished = follow_validation(session, host, body, among);
    const ValidationResult& result = finished.result;
    const json::value* findings = finished.report.if_contains("findings");
    return {result.verdict,
            result.run,
            document_of(finished),
            {host, upper(name_of(result.verdict)), result.host_state, ticket_text(result.ticket),
             result.run,
             findings == nullptr || as_array(*findings).empty()
                 ? result.finding
                 : describe(from_json<Finding>(findings->at(0)))}};
  } catch (const std::exception& error) {
    return {.document = {{"host", host}, {"error", error.what()}},
            .row = {host, "NO RUN", "", "", "", error.what()}};
  }
}

ExitStatus qualify_hosts(const Session& session, const Strings& hosts, const api::QualifyBody& body,
                         int at_once) {
  std::vector<HostSummary> summaries(hosts.size());
  std::atomic<size_t> next = 0;
  const size_t among = std::min<size_t>(at_once, hosts.size());
  std::vector<std::jthread> threads(among);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      for (size_t own = next++; own < hosts.size(); own = next++) {
        summaries[own] = summarise_run(session, hosts[own], body, among);
      }
    });
  }
  threads.clear();
  json::array runs;
  std::vector<Strings> rows{{"HOST", "VERDICT", "STATE", "TICKET", "RUN", "FIRST FINDING"}};
  Verdict worst = Verdict::pass;
  std::string reports;
  for (const HostSummary& summary : summaries) {
    runs.push_back(summary.document);
    rows.push_back(summary.row);
    worst = worst == Verdict::fail || summary.verdict == Verdict::pass ? worst : summary.verdict;
    if (!summary.run.empty()) {
      reports = "\nReports: " + report_place(session, summary.run, "RUN") + "\n";
    }
  }
  session.print(json::object{{"verdict", name_of(worst)}, {"runs", runs}},
                format_table(rows) + reports);
  return status_of(worst);
}

// A host's own name may have brackets or commas, and then it is meant.
Strings hosts_meant(const Session& session, const QualifyArguments& arguments) {
  if (arguments.hosts.empty() == arguments.pool.empty()) {
    throw InputError("give one or more hosts, a range such as 'gpu[001-064]', or --pool");
  }
  const bool has_ranges = std::ranges::any_of(arguments.hosts, [](const std::string& word) {
    return word.find_first_of("[,") != word.npos;
  });
  Strings hosts;
  std::set<std::string> known;
  if (has_ranges || !arguments.pool.empty()) {
    session.api().for_each({"hosts"}, "hosts", [&](json::value& host) {
      known.insert(lower(text_member(host, "name")));
      if (text_member(host, "pool") == lower(arguments.pool) &&
          !is_one_of(text_member(host, "state"), {"allocated", "retired"})) {
        hosts.push_back(text_member(host, "name"));
      }
    });
  }
  for (const std::string& word : arguments.hosts) {
    std::ranges::copy(
        !has_ranges || known.contains(lower(word)) ? Strings{word} : expand_host_list(word),
        std::back_inserter(hosts));
  }
  if (hosts.empty()) {
    throw InputError(
        fmt::format("the pool '{}' has no vacant host", printable(arguments.pool, 80)));
  }
  return hosts;
}

ExitStatus qualify_all(const Session& session, const QualifyArguments& arguments) {
  if (arguments.at_once < 1 || arguments.at_once > kMostAtOnce) {
    throw InputError(fmt::format("--at-once must be from 1 to {}", kMostAtOnce));
  }
  const JobChoices choices = arguments.job.choices();
  const api::QualifyBody body{.plan = document_reference(arguments.job.plan),
                              .only = choices.only,
                              .duration_s = choices.duration_s,
                              .peers = arguments.peers,
                              .no_peer = arguments.takes_no_peer,
                              .program = session.program()};
  const Strings meant = hosts_meant(session, arguments);
  const std::string& first = meant.front();
  if (meant.size() == 1 && arguments.dry_run) {
    return print_dry_run(
        session, from_json<DryRun>(session.api()
                                       .waiting_up_to(kHostCallLimit)
                                       .call("POST", {"hosts", first, "rehearse"}, to_json(body))));
  }
  // A script gets one shape of document from a pool or a range, however many hosts that has.
  if (meant.size() == 1 && meant == arguments.hosts) {
    return qualify_host(session, first, body);
  }
  if (arguments.dry_run || !arguments.peers.empty()) {
    throw InputError(std::string(arguments.dry_run ? "--dry-run" : "--peer") +
                     " takes one host at a time");
  }
  // A mistake in a name or in the plan is one of usage, and not each host's own.
  Strings hosts;
  for (const std::string& given : meant) {
    if (std::string name = text_member(session.api().call("GET", {"hosts", given}), "name");
        !is_one_of(name, hosts)) {
      hosts.push_back(std::move(name));
    }
  }
  if (!body.plan.empty()) {
    session.api().call("GET", {"plans", body.plan});
  }
  return qualify_hosts(session, hosts, body, arguments.at_once);
}

}  // namespace

Commands qualify_commands() {
  const auto given = std::make_shared<QualifyArguments>();
  std::vector<Option> options = given->job.options(
      "A built-in or stored plan, or a file; by default what the host's pool requires");
  options.push_back(
      {"HOST", "One or more registered hosts, or a range such as 'gpu[001-064]'", &given->hosts});
  options.push_back({"--pool", "All vacant hosts of this pool", &given->pool});
  options.push_back({"--peer",
                     "The host at the far end of its rails; by default an idle one of its pool. A "
                     "second names the third host that tells whose fault a bad link is",
                     &given->peers});
  options.push_back(
      {"--no-peer", "Lease no other host, and so load no cable", &given->takes_no_peer});
  options.push_back({"--at-once", "How many of them at a time; by default 16", &given->at_once});
  options.push_back(
      {"--dry-run", "Print the steps and the domain, and change nothing", &given->dry_run});
  return {{"qualify", "Validate hosts in test VMs, and apply the verdicts", options,
           given_to(given, qualify_all)}};
}

}  // namespace requal::cli
