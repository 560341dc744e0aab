// Runs that the store knows: to list, show and fetch them, and to end one.
#include <iostream>

#include <fmt/format.h>
#include <unistd.h>

#include "orchestrator/cli/command.hpp"
#include "orchestrator/cli/host_output.hpp"
#include "orchestrator/cli/listing.hpp"
#include "orchestrator/cli/sheet_output.hpp"
#include "orchestrator/cli/validation_follower.hpp"
#include "platform/error.hpp"

namespace requal::cli {
namespace {

struct StoredRunArguments {
  std::string host;
  std::string run;
  std::string output;
  int limit = 100;
};

ExitStatus list_runs(const Session& session, const StoredRunArguments& arguments) {
  return print_list(session,
                    {.path = {"hosts", arguments.host, "runs"},
                     .name = "runs",
                     .heading = {"RUN", "STARTED", "PLAN", "VERDICT"},
                     .row =
                         [](const json::value& run) {
                           const json::value& verdict = member(run, "verdict");
                           return Strings{
                               text_member(run, "id"),
                               format_time(from_json<int64_t>(member(run, "started_ms"))),
                               text_member(run, "plan"),
                               verdict.is_null() ? text_member(run, "step") : as_text(verdict)};
                         },
                     .if_empty = "No runs.",
                     .most = arguments.limit});
}

ExitStatus show_run(const Session& session, const StoredRunArguments& arguments) {
  json::object report = as_object(session.api().call(
      "GET", {"runs", arguments.run}, {}, {{"colour", wants_colour(STDOUT_FILENO) ? "true" : ""}}));
  const std::string text = text_member(report, "text");
  report.erase("text");
  return session.print(report, text);
}

ExitStatus fetch_run(const Session& session, const StoredRunArguments& arguments) {
  std::map<std::string, std::string> contents;
  for (const auto& [file, route] :
       {std::pair{kReportFile, "report"}, {"junit.xml", "junit"}, {kOcpFile, "ocp"}}) {
    contents[file] = session.api().fetch({"runs", arguments.run, route});
  }
  const fs::path folder = arguments.output.empty() ? arguments.run : arguments.output;
  if (std::error_code error; fs::create_directories(folder, error), error) {
    throw InputError(
        fmt::format("the folder {} cannot be made: {}", folder.string(), error.message()));
  }
  Strings files;
  for (const auto& [file, content] : contents) {
    write_output(files.emplace_back(folder / file), content);
  }
  return session.print(json::object{{"run", arguments.run}, {"files", to_json(files)}},
                       "Wrote " + printable(join(files)) + ".\n");
}

// Does nothing to a run that a live process drives. `run` is empty for whichever has the host.
api::RecoveryOutcome recover_run(const Session& session, const std::string& host,
                                 const std::string& run) {
  auto outcome = from_json<api::RecoveryOutcome>(
      session.api()
          .waiting_up_to(kHostCallLimit)
          .call("POST", {"hosts", host, "recover"}, json::object{{"run", run}}));
  for (const std::string& line : outcome.lines) {
    std::cerr << printable(line) << '\n';
  }
  return outcome;
}

ExitStatus recover_host(const Session& session, const StoredRunArguments& arguments) {
  const bool is_held = recover_run(session, arguments.host, "").is_held;
  print_host(session, session.api().call("GET", {"hosts", arguments.host}), false);
  return is_held ? ExitStatus::inconclusive : ExitStatus::done;
}

api::RecoveryOutcome await_rollback(const Session& session, const api::AbortOrder& order) {
  constexpr Seconds kLimit{300};
  for (const Deadline deadline(kLimit); !deadline.passed(); sleep_for(Seconds(0.2))) {
    if (auto outcome = recover_run(session, order.host, order.run); !outcome.is_running) {
      return outcome;
    }
  }
  throw TimeoutError(fmt::format("run {} has been told to end, and has not within {}", order.run,
                                 format_duration(kLimit)));
}

ExitStatus abort_host(const Session& session, const StoredRunArguments& arguments) {
  const auto order =
      from_json<api::AbortOrder>(session.api().call("POST", {"hosts", arguments.host, "abort"}));
  const api::RecoveryOutcome outcome = await_rollback(session, order);
  const std::string state = name_of(outcome.host_state);
  std::string text =
      fmt::format("Run {} has ended, and {} is {}.\n", outcome.run, order.host, state);
  if (outcome.run.empty()) {
    text = fmt::format("The validation of {} is cancelled before its run began.\n", order.host);
  } else if (outcome.is_held) {
    text = order.host + " is held, since its test VM could not be seen gone.\n";
  }
  session.print(json::object{{"host", order.host},
                             {"run", outcome.run},
                             {"verdict", to_json(outcome.verdict)},
                             {"host_state", state}},
                text);
  return outcome.is_held ? ExitStatus::inconclusive : ExitStatus::done;
}

}  // namespace

Commands stored_run_commands() {
  const auto given = std::make_shared<StoredRunArguments>();
  const Option run{"RUN", "The run's id", &given->run, true};
  return {{"abort",
           "End a host's run, whichever process drives it, and roll the host back",
           {{"HOST", "A host that has a run", &given->host, true}},
           given_to(given, abort_host)},
          {"host recover",
           "Finish or roll back a run whose process died",
           {{"HOST", "The host's name", &given->host, true}},
           given_to(given, recover_host)},
          {"runs", "The runs that hosts have had"},
          {"runs list",
           "List a host's runs, the newest first",
           {{"HOST", "The host's name", &given->host, true},
            {"--limit", "How many; by default 100", &given->limit}},
           given_to(given, list_runs)},
          {"runs show", "Print a run's report", {run}, given_to(given, show_run)},
          {"runs fetch",
           "Save a run's report.html, junit.xml and ocp.jsonl",
           {run, {"-o,--output", "The folder for them; by default the run's id", &given->output}},
           given_to(given, fetch_run)}};
}

}  // namespace requal::cli
