// Taking a host as it is: as the model for a profile, or as what it is held to from now on.
#include <algorithm>

#include <fmt/format.h>

#include "harness/capture.hpp"
#include "orchestrator/cli/listing.hpp"
#include "orchestrator/cli/local_run.hpp"
#include "orchestrator/cli/sheet_output.hpp"
#include "platform/error.hpp"
#include "results/judge.hpp"

namespace requal::cli {
namespace {

struct CaptureArguments {
  std::string host;
  std::string name;
  std::string from;
  std::string output;
  std::string reason;
  LocalArguments local;
};

ExitStatus put_draft(const Session& session, const CaptureArguments& arguments,
                     const json::value& draft) {
  const std::string text = text_member(draft, "text");
  if (arguments.output.empty() || arguments.local.dry_run) {
    return session.print(draft, text);
  }
  write_output(arguments.output, text);
  std::string said = "Wrote " + arguments.output + ". Read it through before use.\n";
  for (const std::string& line : split(text, "\n")) {
    said += line.starts_with(kNoteMark) ? line.substr(2) + "\n" : "";
  }
  return session.print(draft, said);
}

ExitStatus capture_profile(const Session& session, const CaptureArguments& arguments) {
  if (!arguments.output.empty() && fs::exists(arguments.output)) {
    throw InputError(arguments.output + " exists, and is left as it is");
  }
  std::string name =
      arguments.name.empty() ? fs::path(arguments.output).stem().string() : arguments.name;
  if (arguments.from.empty() && !arguments.host.empty()) {
    return put_draft(session, arguments,
                     session.api().call("GET", {"hosts", arguments.host, "profile-draft"}, {},
                                        {{"name", name}}));
  }
  if (arguments.from.empty() && arguments.local.dry_run) {
    return rehearse_here(session, arguments.local);
  }
  const fs::path place =
      arguments.from.empty() ? run_here(session, arguments.local).dir : fs::path(arguments.from);
  const RunRecord record = read_stored_run(place);
  const Judgement judgement = judge(record);
  if (judgement.verdict == Verdict::fail || !record.problems.empty()) {
    return session.print_run({record, judgement}, {}, {},
                             "No profile was drafted: that needs a whole run of a good host.\n");
  }
  const Job job = decode<Job>(
      read_file((fs::is_directory(place) ? place : place.parent_path()) / kJobFile, 64 * kMiB));
  name = name.empty() ? record.header.host : name;
  return put_draft(
      session, arguments,
      json::object{{"name", name},
                   {"text", draft_profile(name, record, job.checks, session.catalog())}});
}

ExitStatus accept_as_surveyed(const Session& session, const CaptureArguments& arguments) {
  const bool is_dry = arguments.local.dry_run;
  const json::value answer =
      session.api().call("POST", {"hosts", arguments.host, "accept"},
                         json::object{{"reason", arguments.reason}}, dry_run_query(is_dry));
  const auto forgotten = from_json<Strings>(member(answer, "forgotten"));
  return session.print(
      answer,
      fmt::format(
          "{}{} is held to its last survey from now on, and not to its pool.{}\n",
          is_dry ? "Dry run: nothing was changed.\n" : "", text_member(answer, "name"),
          forgotten.empty() ? "" : " It no longer needs " + printable(join(forgotten)) + "."));
}

}  // namespace

Commands capture_commands() {
  const auto given = std::make_shared<CaptureArguments>();
  std::vector<Option> capturing{
      {"HOST", "Use this host's last survey, instead of checking this machine", &given->host},
      {"--from", "Use this run's folder, instead of checking this machine", &given->from},
      {"--name", "The profile's name", &given->name},
      {"-o,--output", "Write it to this new file", &given->output}};
  std::ranges::copy(given->local.options("The plan to measure with; by default revalidate"),
                    std::back_inserter(capturing));
  return {
      {"profile capture", "Draft a profile from a known-good host", capturing,
       given_to(given, capture_profile)},
      {"host accept",
       "Say that a host is meant to lack the parts, memory or cores that its last survey missed",
       {{"HOST", "The host's name", &given->host, true},
        {"--reason", "Why", &given->reason, true},
        {"--dry-run", "Say what would happen, and change nothing", &given->local.dry_run}},
       given_to(given, accept_as_surveyed)}};
}

}  // namespace requal::cli
