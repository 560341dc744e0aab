#pragma once
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "orchestrator/cli/session.hpp"
#include "platform/options.hpp"

namespace requal::cli {

struct CommandSpec {
  std::string path;  // "host add"
  std::string help;
  std::vector<Option> options;
  std::function<ExitStatus(Session&)> run;  // empty for a group; owns what the options point into
};

using Commands = std::vector<CommandSpec>;

Commands qualify_commands();
Commands queue_commands();
Commands run_commands();
Commands preflight_commands();
Commands stored_run_commands();
Commands judge_commands();
Commands diff_commands();
Commands host_commands();
Commands tenancy_commands();
Commands doctor_commands();
Commands ticket_commands();
Commands document_commands();
Commands capture_commands();
Commands pool_commands();
Commands check_commands();
Commands health_commands();
Commands serve_commands();
Commands cluster_commands();
Commands repair_commands();
Commands policy_commands();
Commands record_commands();
Commands campaign_commands();
Commands fabric_commands();
Commands acceptance_commands();
Commands image_pin_commands();
Commands baseline_commands();
Commands part_commands();
Commands window_commands();
Commands report_commands();
Commands store_commands();
Commands lab_commands();
Commands demo_commands();

// A command's `run`, from a function of the session and the arguments that its options fill.
template <class Arguments, class Function>
auto given_to(const std::shared_ptr<Arguments>& arguments, const Function& function) {
  return [arguments, function](Session& session) { return function(session, *arguments); };
}

// "90", "90 s" or "2h". Throws InputError, which names the option.
double seconds_of(const std::string& option, const std::string& text);

// Shared by `qualify` and `run`.
struct JobArguments {
  std::string plan;
  Strings only;
  std::string duration;

  std::vector<Option> options(const std::string& plan_help);
  [[nodiscard]] JobChoices choices() const;
};

}  // namespace requal::cli
