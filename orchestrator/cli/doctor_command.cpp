#include <algorithm>
#include <memory>

#include <fmt/format.h>

#include "orchestrator/cli/command.hpp"
#include "orchestrator/cli/documents.hpp"
#include "orchestrator/cli/dry_run.hpp"
#include "orchestrator/cli/validation_follower.hpp"
#include "results/reports.hpp"

namespace requal::cli {
namespace {

struct DoctorArguments {
  std::string host;
  std::string plan;
  bool boots = false;
};

// KVM can be there and not work, which only a guest can show. This one is given no device.
std::optional<SetupTrouble> try_a_boot(const Session& session, const std::string& host) {
  constexpr double kBareBootS = 180;
  const FinishedValidation finished = follow_validation(session, host,
                                                        {.plan = "quick",
                                                         .only = {"host-cpu"},
                                                         .longest_boot_s = kBareBootS,
                                                         .program = session.program()});
  if (finished.result.verdict == Verdict::pass) {
    return std::nullopt;
  }
  return SetupTrouble{
      Gravity::stops,
      "no-boot",
      {},
      "a test VM with no device does not work: " + finished.result.finding,
      fmt::format(
          "if {} is empty, KVM does not work: see the host's dmesg, or use `requal run` there",
          (fs::path(text_member(finished.report, "run_dir")) / "console.log").string())};
}

ExitStatus examine_host(const Session& session, const DoctorArguments& arguments) {
  auto found =
      from_json<Examination>(session.api()
                                 .waiting_up_to(kHostCallLimit)
                                 .call("POST", {"hosts", arguments.host, "doctor"},
                                       json::object{{"plan", document_reference(arguments.plan)}}));
  if (const auto trouble = arguments.boots ? try_a_boot(session, found.host) : std::nullopt) {
    found.troubles.insert(found.troubles.begin(), *trouble);
    found.ready = false;
  }
  std::string text;
  for (const Finding& finding : found.findings) {
    text +=
        fmt::format("{}  {}\n\n", finding.verdict == Verdict::fail ? "Would fail" : "Cannot pass",
                    describe(finding));
  }
  session.print(
      to_json(found),
      fmt::format("{}{}{} is {} for the plan {}.\n", text, troubles_text(found.troubles),
                  found.host, found.ready ? "ready" : "not ready", printable(found.plan)));
  if (std::ranges::count(found.findings, Verdict::fail, &Finding::verdict) > 0) {
    return ExitStatus::hardware_failure;
  }
  return found.ready ? ExitStatus::done : ExitStatus::inconclusive;
}

}  // namespace

Commands doctor_commands() {
  const auto given = std::make_shared<DoctorArguments>();
  return {
      {"doctor",
       "Say what would stop or skew a run on a host, and the remedy",
       {{"HOST", "A registered host", &given->host, true},
        {"--plan", "A built-in or stored plan, or a file; by default what the host's pool requires",
         &given->plan},
        {"--boot", "Also boot a VM with no device on the vacant host, to see that KVM works",
         &given->boots}},
       given_to(given, examine_host)}};
}

}  // namespace requal::cli
