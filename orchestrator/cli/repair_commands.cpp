#include <climits>

#include <fmt/format.h>

#include "orchestrator/cli/clusters.hpp"
#include "orchestrator/cli/command.hpp"
#include "orchestrator/cli/listing.hpp"
#include "orchestrator/server/api/bodies.hpp"
#include "platform/error.hpp"
#include "results/table.hpp"

namespace requal::cli {
namespace {

using remediation::Remedy;
using remediation::Repair;

struct RepairArguments {
  std::string id;
  std::string cluster;
  std::string node;
  std::string action;
  std::string expected;
  std::string words;
  std::string request_id;
  int limit = 0;
  bool shows_all = false;
  bool skips_wait = false;
  bool dry_run = false;
};

Remedy remedy_named(const std::string& word) {
  const Strings known{"withdraw", "reboot", "reprovision", "migrate", "remove"};
  if (!word.empty() && !is_one_of(lower(word), known)) {
    throw InputError(unknown_word("action", word, known));
  }
  return enum_named<Remedy>(lower(word)).value_or(Remedy::none);
}

std::string standing_of(const Repair& repair) {
  return repair.is_open() ? repair.held_because : repair.outcome;
}

ExitStatus print_repair(const Session& session, const json::value& answer, bool names_the_loss) {
  const auto it = from_json<Repair>(answer);
  return session.print(
      answer, printable(fmt::format("Repair {} ({} of {}) is {}{}.", it.id, name_of(it.action),
                                    it.node, name_of(it.phase),
                                    standing_of(it).empty() ? "" : ": " + standing_of(it))) +
                  (names_the_loss ? "\nIt loses " + it.data_lost + ".\n" : "\n"));
}

ExitStatus list(const Session& session, const RepairArguments& arguments) {
  constexpr int kUsualLimitOfAll = 100;
  const auto row = [](const json::value& item) {
    const auto it = from_json<Repair>(item);
    return Strings{std::to_string(it.id), it.cluster, it.node,        name_of(it.action),
                   name_of(it.phase),     it.summary, standing_of(it)};
  };
  const int usual_limit = arguments.shows_all ? kUsualLimitOfAll : INT_MAX;
  return print_list(
      session,
      {.path = {"repairs"},
       .name = "repairs",
       .query = {{"cluster", arguments.cluster},
                 {"node", arguments.node},
                 {"open", arguments.shows_all ? "" : "true"}},
       .heading = {"ID", "CLUSTER", "NODE", "ACTION", "PHASE", "FOR", "STANDING"},
       .row = row,
       .if_empty =
           arguments.shows_all ? "No repairs." : "No repair is open; --all shows those that ended.",
       .most = arguments.limit != 0 ? arguments.limit : usual_limit});
}

ExitStatus explain_repair(const Session& session, const RepairArguments& arguments) {
  const json::value answer = session.api().call("GET", {"repairs", arguments.id, "explanation"});
  const auto [it, guard_rule, history] = from_json<api::Explanation>(answer);
  std::vector<Strings> facts{
      {"Node:",
       fmt::format("{}/{}{}", it.cluster, it.node, it.host.empty() ? "" : " on " + it.host)},
      {"Action:", name_of(it.action) + (it.target_host.empty() ? "" : ", to " + it.target_host)},
      {"Decided by:", it.rule},
      {"Loses:", it.data_lost},
      {"Approved by:", it.approved_by},
      {"Held by:", it.held_by.empty()
                       ? ""
                       : fmt::format("{}{}: {}", it.held_by,
                                     guard_rule > 0 ? fmt::format(" (rule {})", guard_rule) : "",
                                     it.held_because)},
      {"Outcome:", it.outcome}};
  std::erase_if(facts, [](const Strings& row) { return row[1].empty(); });
  std::string text = fmt::format("Repair {}: {}\n{}\nEvidence\n", it.id, name_of(it.phase),
                                 format_table(facts, "  "));
  for (const health::Alert& alert : it.evidence) {
    text += alert_text(alert);
  }
  for (const remediation::Request& request : it.requests) {
    text += printable(fmt::format("{}{} says: {}", request.requester,
                                  request.is_external ? " (external)" : "", request.evidence)) +
            "\n\n";
  }
  std::vector<Strings> steps;
  steps.reserve(history.size());
  for (const AuditEntry& entry : history) {
    steps.push_back({format_time(entry.at_ms), entry.actor, entry.action, entry.detail});
  }
  return session.print(answer, text + "History\n" + format_table(steps, "  "));
}

ExitStatus request(const Session& session, const RepairArguments& arguments) {
  const api::RepairRequest body{arguments.node, remedy_named(arguments.action),
                                arguments.request_id.empty() ? random_hex(8) : arguments.request_id,
                                arguments.words};
  return print_repair(
      session,
      session.api().call("POST", {"clusters", cluster_meant(session, arguments.cluster), "repairs"},
                         to_json(body)),
      true);
}

ExitStatus approve(const Session& session, const RepairArguments& arguments) {
  const api::Approval body{remedy_named(arguments.action), remedy_named(arguments.expected),
                           arguments.skips_wait, arguments.words};
  if (!arguments.dry_run) {
    return print_repair(
        session, session.api().call("POST", {"repairs", arguments.id, "approve"}, to_json(body)),
        true);
  }
  const json::value shown = session.api().call("GET", {"repairs", arguments.id});
  const auto it = from_json<Repair>(shown);
  if (!it.is_open()) {
    throw InputError(fmt::format("repair {} has ended", it.id));
  }
  const Remedy action = body.action == Remedy::none ? it.action : body.action;
  return session.print(
      shown, printable(fmt::format("Approving would {} {}, which loses {}.", name_of(action),
                                   it.node, remediation::data_lost_by(action))) +
                 "\n");
}

auto ending(const std::string& verb) {
  return [verb](const Session& session, const RepairArguments& arguments) {
    return print_repair(session,
                        session.api().call("POST", {"repairs", arguments.id, verb},
                                           to_json(api::Reason{arguments.words})),
                        false);
  };
}

}  // namespace

Commands repair_commands() {
  const auto given = std::make_shared<RepairArguments>();
  const Option id{"ID", "The repair's number", &given->id, true};
  const Option cluster{"--cluster", "Its cluster", &given->cluster};
  const Option reason{"--reason", "For the audit log", &given->words};
  return {{"repair", "See, ask for and answer repairs"},
          {"repair list",
           "List the repairs that are open",
           {cluster,
            {"--node", "Only this node's", &given->node},
            {"--all", "And those that ended", &given->shows_all},
            {"--limit", "How many of the newest; by default every open one, or 100 with --all",
             &given->limit}},
           given_to(given, list)},
          {"repair explain",
           "Show a repair's evidence, the rule that decided, and any guard that holds it",
           {id},
           given_to(given, explain_repair)},
          {"repair request",
           "Ask for a repair, which then waits for approval",
           {{"NODE", "The node's name", &given->node, true},
            {"ACTION", "reboot, reprovision, migrate or remove", &given->action, true},
            {"--evidence", "What was seen", &given->words, true},
            {"--id", "Makes asking twice safe", &given->request_id},
            cluster},
           given_to(given, request)},
          {"repair approve",
           "Let a repair go ahead",
           {id,
            {"--action", "Another action than the one recommended", &given->action},
            {"--expect", "Only if its action is still this one", &given->expected},
            {"--skip-wait", "Do not wait for jobs to end", &given->skips_wait},
            reason,
            {"--dry-run", "Say what would be lost, and change nothing", &given->dry_run}},
           given_to(given, approve)},
          {"repair reject",
           "Reject a repair; its alerts open no other while they stand",
           {id, reason},
           given_to(given, ending("reject"))},
          {"repair cancel",
           "End a repair, unless its action has begun",
           {id, reason},
           given_to(given, ending("cancel"))}};
}

}  // namespace requal::cli
