#include <algorithm>
#include <memory>

#include <fmt/format.h>

#include "orchestrator/cli/command.hpp"
#include "orchestrator/cli/dry_run.hpp"
#include "orchestrator/cli/progress.hpp"
#include "orchestrator/validation/qualify.hpp"
#include "platform/error.hpp"
#include "results/units.hpp"

namespace requal::cli {
namespace {

struct Arguments {
  std::string host;
  JobArguments job;
  bool dry_run = false;
};

ExitStatus print_rehearsal(const Session& session, const Rehearsal& rehearsal) {
  const Job& job = rehearsal.order.job;
  Strings steps{"lease " + job.header.host + " and record its state"};
  if (const std::string why = why_no_vm(job.header); !why.empty()) {
    steps.insert(steps.end(), {"stop there: " + why, "apply the verdict"});
    return print_dry_run(session, job, steps);
  }
  steps.emplace_back("boot the test VM below");
  std::ranges::copy(job_steps(job), std::back_inserter(steps));
  steps.emplace_back("remove the VM, and see that it is gone");
  steps.emplace_back(rehearsal.order.short_of_required.empty()
                         ? "apply the verdict"
                         : "apply the verdict; a pass of this plan frees no host");
  return print_dry_run(session, job, steps, rehearsal.domain_xml);
}

ExitStatus qualify_host(const Session& session, const Arguments& arguments) {
  const QualifyRequest request{arguments.host, arguments.job.plan, arguments.job.choices(),
                               session.program()};
  if (arguments.dry_run) {
    return print_rehearsal(session, rehearse(session.site(), request));
  }
  Progress progress;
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
  return session.print_run(result.run, result.run_dir,
                           {{"host_state", name_of(result.host_state)},
                            {"host_state_reason", result.reason},
                            {"ticket", to_json(result.ticket)}},
                           closing);
}

}  // namespace

std::vector<Option> JobArguments::options(const std::string& plan_help) {
  return {
      {"--plan", plan_help, &plan},
      {"--only", "Run just this check; may be repeated", &only},
      {"--duration", "How long each timed check loads its parts, such as 30s or 2h", &duration}};
}

JobChoices JobArguments::choices() const {
  JobChoices choices{.only = split(join(only, ","), ",")};
  if (duration.empty()) {
    return choices;
  }
  try {
    choices.duration_s = parse_quantity(parse_number(duration) ? duration + "s" : duration, "s");
  } catch (const InputError& error) {
    throw InputError(std::string("--duration: ") + error.what());
  }
  if (choices.duration_s <= 0 || choices.duration_s > duration_setting(0).most) {
    throw InputError("--duration must be above 0 s and at most 30 d");
  }
  return choices;
}

Commands qualify_commands() {
  const auto arguments = std::make_shared<Arguments>();
  std::vector<Option> options =
      arguments->job.options("A built-in plan or a file; by default what the host's pool requires");
  options.push_back({"HOST", "A registered host", &arguments->host, true});
  options.push_back(
      {"--dry-run", "Print the steps and the domain, and change nothing", &arguments->dry_run});
  return {{"qualify", "Validate a host in a test VM, and apply the verdict", options,
           [arguments](Session& session) { return qualify_host(session, *arguments); }}};
}

}  // namespace requal::cli
