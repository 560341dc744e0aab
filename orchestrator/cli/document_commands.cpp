// Profiles, plans, the checks that they name, and what a host is held to beyond its profile.
#include <algorithm>
#include <memory>

#include <fmt/format.h>

#include "harness/capture.hpp"
#include "orchestrator/cli/local_run.hpp"
#include "orchestrator/validation/baselines/precedents.hpp"
#include "platform/error.hpp"
#include "results/judge.hpp"
#include "results/reports.hpp"
#include "results/table.hpp"
#include "results/units.hpp"

namespace requal::cli {
namespace {

struct Arguments {
  std::string reference;
  std::string name;
  std::string from;
  std::string output;
  std::string reason;
  LocalArguments local;
};

template <class Load>
ExitStatus list_documents(const Session& session, const std::string& key,
                          const EmbeddedFiles& files, Load load) {
  const Catalog catalog = session.catalog();
  json::array listed;
  std::vector<Strings> rows;
  for (const auto& entry : files) {
    const auto document = load(entry.first, catalog);
    rows.push_back({document.name, document.description});
    listed.push_back(json::object{{"name", document.name}, {"description", document.description}});
  }
  return session.print(json::object{{key, listed}}, format_table(rows));
}

template <class Document>
ExitStatus show_document(const Session& session, const Document& document) {
  return session.print(json::object{{"name", document.name}, {"text", document.text}},
                       document.text);
}

ExitStatus list_checks(const Session& session) {
  json::array listed;
  std::string text;
  for (const BuiltInCheck& check : session.catalog()) {
    const CheckDefinition& definition = check.definition;
    Strings settings;
    for (const Setting& setting : definition.settings) {
      settings.push_back(setting.name + ": " + format_quantity(setting.standard, setting.unit));
    }
    Strings figures;
    for (const Figure& figure : definition.figures) {
      figures.push_back(figure.unit.empty() ? figure.name : figure.name + " (" + figure.unit + ")");
    }
    text += fmt::format("{}: {}\n", definition.name, definition.summary) +
            format_table({{"settings", settings.empty() ? "none" : join(settings)},
                          {"figures", join(figures)}},
                         "  ");
    listed.push_back(json::object{{"name", definition.name},
                                  {"summary", definition.summary},
                                  {"settings", to_json(definition.settings)},
                                  {"figures", to_json(definition.figures)}});
  }
  return session.print(json::object{{"checks", listed}}, text);
}

// Empty if the host has passed no whole plan whose folder is still kept.
fs::path newest_pass(const Session& session, Transaction& transaction, const std::string& host) {
  for (const Run& run : transaction.runs(host, 100)) {
    if (run.verdict == Verdict::pass && !run.plan.ends_with(kPartialPlanSuffix) &&
        fs::exists(session.site().run_dir(run.id) / kJobFile)) {
      return session.site().run_dir(run.id);
    }
  }
  return {};
}

struct CaptureSource {
  std::optional<RunHeader> survey;  // where it is not the run's own
  fs::path run;                     // empty if there is none
};

CaptureSource source_to_capture(const Session& session, const Arguments& arguments) {
  if (!arguments.from.empty()) {
    return {.run = arguments.from};
  }
  if (arguments.reference.empty()) {
    return {.run = run_here(session, arguments.local).dir};
  }
  Store store = session.open_store();
  Transaction transaction = store.read();
  const Host host = transaction.host(arguments.reference);
  if (host.last_seen.empty()) {
    throw InputError(
        fmt::format("the parts of {0} are not known yet; `requal host adopt {0}` or "
                    "`requal qualify {0}` reads them",
                    host.name));
  }
  return {RunHeader{.host = host.name,
                    .emulated = host.is_emulated(),
                    .parts = host.last_seen,
                    .criteria = {.profile = host.profile}},
          newest_pass(session, transaction, host.name)};
}

ExitStatus capture(const Session& session, const Arguments& arguments) {
  if (!arguments.output.empty() && fs::exists(arguments.output)) {
    throw InputError(arguments.output + " exists, and is left as it is");
  }
  const bool is_dry = arguments.local.dry_run;
  if (is_dry && arguments.from.empty() && arguments.reference.empty()) {
    return rehearse_here(session, arguments.local);
  }
  const auto [stored, dir] = source_to_capture(session, arguments);
  RunRecord record;
  Job job;
  if (!dir.empty()) {
    record = read_stored_run(dir);
    const Judgement judgement = judge(record);
    if (judgement.verdict == Verdict::fail || !record.problems.empty()) {
      return session.print_run({record, judgement}, {}, {},
                               "No profile was drafted: that needs a whole run of a good host.\n");
    }
    job = decode<Job>(
        read_file((fs::is_directory(dir) ? dir : dir.parent_path()) / kJobFile, 64 * kMiB));
  }
  const RunHeader survey = stored.value_or(record.header);
  const std::string name = !arguments.name.empty()    ? arguments.name
                           : arguments.output.empty() ? survey.host
                                                      : fs::path(arguments.output).stem().string();
  const std::string text = draft_profile(name, survey, record, job.checks, session.catalog());
  std::string said = text;
  if (!arguments.output.empty() && !is_dry) {
    write_file(arguments.output, text);
    said = "Wrote " + arguments.output + ". Read it through before use.\n";
    for (const std::string& line : split(text, "\n")) {
      said += line.starts_with(kNoteMark) ? line.substr(2) + "\n" : "";
    }
  }
  return session.print(json::object{{"name", name}, {"text", text}}, said);
}

ExitStatus accept(const Session& session, const Arguments& arguments) {
  Store store = session.open_store();
  Transaction transaction = store.write();
  const std::string name = transaction.host(arguments.reference).name;
  const Strings forgotten = accept_host(transaction, name, arguments.reason);
  if (!arguments.local.dry_run) {
    transaction.commit();
  }
  return session.print(
      json::object{{"name", name}, {"forgotten", to_json(forgotten)}},
      fmt::format(
          "{}{} is held to its last survey from now on, and not to its pool.{}\n",
          arguments.local.dry_run ? "Dry run: nothing was changed.\n" : "", name,
          forgotten.empty() ? "" : " It no longer needs " + printable(join(forgotten)) + "."));
}

}  // namespace

Commands document_commands() {
  const auto given = std::make_shared<Arguments>();
  const Option reference{"NAME", "A built-in name, or a file", &given->reference, true};
  std::vector<Option> capturing{
      {"HOST", "Use this host's last survey, instead of checking this machine", &given->reference},
      {"--from", "Use this run's folder, instead of checking this machine", &given->from},
      {"--name", "The profile's name", &given->name},
      {"-o,--output", "Write it to this new file", &given->output}};
  std::ranges::copy(given->local.options("The plan to measure with; by default revalidate"),
                    std::back_inserter(capturing));
  return {
      {"profile", "What a kind of host must contain and reach"},
      {"profile list",
       "List the built-in profiles",
       {},
       [](Session& session) {
         return list_documents(session, "profiles", built_in_profiles(), load_profile);
       }},
      {"profile show",
       "Check a profile, and print it",
       {reference},
       [given](Session& session) {
         return show_document(session, load_profile(given->reference, session.catalog()));
       }},
      {"profile capture", "Draft a profile from a known-good host", capturing,
       [given](Session& session) { return capture(session, *given); }},
      {"host accept",
       "Say that a host is meant to lack the parts, memory or cores that its last survey missed",
       {{"HOST", "The host's name", &given->reference, true},
        {"--reason", "Why", &given->reason, true},
        {"--dry-run", "Say what would happen, and change nothing", &given->local.dry_run}},
       [given](Session& session) { return accept(session, *given); }},
      {"plan", "Which checks run, in what order, for how long"},
      {"plan list",
       "List the built-in plans",
       {},
       [](Session& session) {
         return list_documents(session, "plans", built_in_plans(), load_plan);
       }},
      {"plan show",
       "Check a plan, and print it",
       {reference},
       [given](Session& session) {
         return show_document(session, load_plan(given->reference, session.catalog()));
       }},
      {"check list", "List the checks, with their settings and figures", {}, list_checks},
  };
}

}  // namespace requal::cli
