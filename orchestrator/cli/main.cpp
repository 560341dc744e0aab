#include <iostream>

#include "orchestrator/cli/command.hpp"
#include "platform/error.hpp"
#include "platform/locations.hpp"
#include "platform/signals.hpp"

namespace requal::cli {
namespace {

// A group, such as "host", must come before its commands.
Commands all_commands() {
  Commands commands;
  for (const auto group :
       {qualify_commands,  doctor_commands,  run_commands,        preflight_commands,
        judge_commands,    diff_commands,    check_commands,      health_commands,
        host_commands,     tenancy_commands, stored_run_commands, ticket_commands,
        document_commands, pool_commands,    serve_commands,      cluster_commands,
        repair_commands,   policy_commands,  record_commands,     campaign_commands,
        baseline_commands, part_commands,    window_commands,     report_commands,
        store_commands,    lab_commands,     image_pin_commands,  demo_commands,
        capture_commands,  queue_commands,   fabric_commands,     acceptance_commands}) {
    std::ranges::move(group(), std::back_inserter(commands));
  }
  return commands;
}

// With --json, standard output holds one document even when there is no result.
ExitStatus complain(const std::string& message, ExitStatus status, bool json) {
  for (const std::string& line : split(message, "\n")) {
    std::cerr << "requal: " << printable(line) << '\n';
  }
  if (json) {
    std::cout << pretty_json(json::object{{"error", message}});
  }
  return status;
}

ExitStatus run(int argc, char** argv, bool json) {
  InterruptWatcher interrupts;
  std::string state_dir = environment("REQUAL_STATE");
  ServerChoice server{environment("REQUAL_SERVER")};
  bool is_flagged = false;
  std::vector<Usage> usages{
      {.help = "Decides whether a GPU host is fit to take work, and acts on the answer.",
       .options = {
           {"--state", "Folder of the database and runs; by default $REQUAL_STATE", &state_dir},
           {"--server", "The URL of a `requal serve`; by default $REQUAL_SERVER", &server.url},
           {"--token-file", "Holds a token of that server; by default $REQUAL_TOKEN is it",
            &server.token_file},
           {"--ca-file", "The authority that signed its certificate", &server.ca_file},
           {"--json", "Print one JSON document on standard output", &is_flagged}}}};
  const Commands commands = all_commands();
  for (const CommandSpec& command : commands) {
    usages.push_back({command.path, command.help, command.options, !command.run});
  }
  const auto given = parse_command_line(
      "requal", usages,
      "Exit status: 0 pass or done, 1 hardware failure, 2 wrong usage or input, 3 inconclusive.",
      argc, argv);
  if (!given) {
    return ExitStatus::done;
  }
  Session session(state_dir, server, json, interrupts);
  return commands.at(*given - 1).run(session);
}

}  // namespace
}  // namespace requal::cli

int main(int argc, char** argv) {
  namespace cli = requal::cli;
  const bool json = requal::is_one_of("--json", {argv + 1, argv + argc});
  try {
    return static_cast<int>(cli::run(argc, argv, json));
  } catch (const requal::InputError& error) {
    return static_cast<int>(cli::complain(error.what(), cli::ExitStatus::wrong_usage, json));
  } catch (const std::exception& error) {
    return static_cast<int>(cli::complain(error.what(), cli::ExitStatus::inconclusive, json));
  }
}
