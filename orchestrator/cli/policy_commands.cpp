// Policies: checking one, setting it, and replaying the past under it.
#include <fmt/format.h>

#include "orchestrator/cli/clusters.hpp"
#include "orchestrator/cli/command.hpp"
#include "orchestrator/remediation/replay.hpp"
#include "orchestrator/server/api/bodies.hpp"
#include "platform/error.hpp"
#include "platform/text_file.hpp"
#include "results/table.hpp"

namespace requal::cli {
namespace {

using remediation::Policy;
using remediation::ReplayResult;

struct PolicyArguments {
  std::string cluster;
  std::string file;
  std::string catalog;
  std::string policy;
  std::string against;
  std::string answer_time;
  std::string job_time;
};

Policy policy_in(const std::string& file, const health::FaultCatalog& catalog) {
  return file.empty()
             ? Policy()
             : remediation::read_policy(read_text_file(file, Policy::kMostBytes), file, catalog);
}

std::string summary_of(const Policy& policy) {
  std::string text = policy.mode == remediation::Mode::shadow
                         ? "In shadow mode, it decides and does nothing.\n"
                         : "";
  for (const remediation::Consent& consent : policy.automatic) {
    Strings causes = consent.faults;
    causes.insert(causes.end(), consent.detectors.begin(), consent.detectors.end());
    text +=
        printable(fmt::format("Up to {} goes ahead by itself for {}, on {}.",
                              name_of(consent.up_to), causes.empty() ? "every fault" : join(causes),
                              consent.nodes.empty() ? "every node" : join(consent.nodes)));
    text += '\n';
  }
  text += policy.automatic.empty() ? "Every repair waits for a person.\n"
                                   : "All else waits for a person.\n";
  for (const std::string& warning : policy.warnings()) {
    text += fmt::format("Warning: {}.\n", warning);
  }
  return text;
}

ExitStatus check_policy(const Session& session, const PolicyArguments& arguments) {
  const Policy policy =
      policy_in(arguments.file, health::FaultCatalog(health::read_site_faults(arguments.catalog)));
  return session.print(to_json(api::PolicyInfo{.policy = policy, .warnings = policy.warnings()}),
                       "The policy is sound.\n" + summary_of(policy));
}

ExitStatus set(const Session& session, const PolicyArguments& arguments) {
  const api::PolicyText body{read_text_file(arguments.file, Policy::kMostBytes), arguments.file};
  const json::value answer = session.api().call(
      "PUT", {"clusters", cluster_meant(session, arguments.cluster), "policy"}, to_json(body));
  const auto info = from_json<api::PolicyInfo>(answer);
  return session.print(answer, fmt::format("The policy is in effect in {}.\n{}", info.cluster,
                                           summary_of(info.policy)));
}

ExitStatus show_policy(const Session& session, const PolicyArguments& arguments) {
  const json::value answer =
      session.api().call("GET", {"clusters", cluster_meant(session, arguments.cluster), "policy"});
  const std::string text = text_member(answer, "text");
  return session.print(
      answer, text.empty()
                  ? "# The defaults: every repair waits for a person.\nversion: 1\nend: true\n"
                  : text);
}

std::string table_of(const Strings& names, const std::vector<ReplayResult>& results) {
  std::vector<Strings> rows{{""}};
  rows[0].insert(rows[0].end(), names.begin(), names.end());
  const auto add = [&](const std::string& label, const auto& figure) {
    Strings& row = rows.emplace_back(Strings{label});
    for (const ReplayResult& result : results) {
      row.push_back(fmt::format("{:.0f}", static_cast<double>(std::invoke(figure, result))));
    }
  };
  add("faults", &ReplayResult::faults);
  add("  that no repair mends", &ReplayResult::unmapped);
  add("repairs", &ReplayResult::repairs);
  for (const std::string action : {"reboot", "reprovision", "migrate"}) {
    add("  " + action, [&](const ReplayResult& it) {
      return it.actions.contains(action) ? it.actions.at(action) : 0;
    });
  }
  add("  with no person", &ReplayResult::automatic);
  add("withdrawn, as the fault ended", &ReplayResult::withdrawn);
  add("approvals", &ReplayResult::approvals);
  add("jobs interrupted", &ReplayResult::jobs_interrupted);
  add("breaker openings", &ReplayResult::breaker_openings);
  add("most nodes out at once", &ReplayResult::most_out);
  add("node-hours cordoned", &ReplayResult::node_hours_out);
  add("node-hours faulty and open to jobs", &ReplayResult::node_hours_exposed);
  return format_table(rows);
}

ExitStatus replay(const Session& session, const PolicyArguments& arguments) {
  const health::FaultCatalog catalog(health::read_site_faults(arguments.catalog));
  const remediation::Trace trace = remediation::read_trace(
      read_text_file(arguments.file, remediation::Trace::kMostBytes), arguments.file);
  remediation::Assumptions assumed;
  for (const auto& [option, text, time_ms] :
       {std::tuple{"--answer-time", arguments.answer_time, &assumed.answer_ms},
        {"--job-time", arguments.job_time, &assumed.job_ms}}) {
    const double given_ms =
        text.empty() ? static_cast<double>(*time_ms) : seconds_of(option, text) * 1000;
    if (given_ms < 0 || given_ms > 30.0 * kDayMs) {
      throw InputError(std::string(option) + " must be from 0 s to 30 d");
    }
    *time_ms = static_cast<int64_t>(given_ms);
  }
  Strings names{arguments.policy.empty() ? "defaults" : arguments.policy};
  std::vector results{
      remediation::replay(trace, policy_in(arguments.policy, catalog), assumed, catalog)};
  json::object document = as_object(to_json(results.front()));
  if (!arguments.against.empty()) {
    names.push_back(arguments.against);
    document["against"] = to_json(results.emplace_back(
        remediation::replay(trace, policy_in(arguments.against, catalog), assumed, catalog)));
  }
  document["assumptions"] = to_json(assumed);
  return session.print(
      document,
      fmt::format(
          "{}\nOf {} nodes. It assumes that a person answers in {}, that a cordoned node is "
          "idle\nafter {}, that an action takes {} and works, and that spares never run out.\n",
          table_of(names, results), trace.nodes, remediation::duration_text(assumed.answer_ms),
          remediation::duration_text(assumed.job_ms),
          remediation::duration_text(assumed.action_ms)));
}

ExitStatus export_history(const Session& session, const PolicyArguments& arguments) {
  const json::value history =
      session.api().call("GET", {"clusters", cluster_meant(session, arguments.cluster), "history"});
  return session.print(history, pretty_json(history));
}

}  // namespace

Commands policy_commands() {
  const auto given = std::make_shared<PolicyArguments>();
  const Option file{"FILE", "A policy", &given->file, true};
  const Option cluster{"--cluster", "Needed where there are several", &given->cluster};
  const Option catalog{"--catalog", "A site's changes to the fault catalog", &given->catalog};
  return {{"policy", "What may be repaired with no person, and within what limits"},
          {"policy check", "Check a policy file", {file, catalog}, given_to(given, check_policy)},
          {"policy set",
           "Check a policy file, and put it into effect",
           {file, cluster},
           given_to(given, set)},
          {"policy show",
           "Print the policy that is in effect",
           {cluster},
           given_to(given, show_policy)},
          {"history",
           "Print a cluster's faults of the last 90 days, for `replay`",
           {cluster},
           given_to(given, export_history)},
          {"replay",
           "Show what a policy would have done",
           {{"TRACE", "From `requal history`, or the InfiniteHBD trace", &given->file, true},
            {"--policy", "By default, every repair waits for a person", &given->policy},
            {"--against", "Another policy, to compare with", &given->against},
            {"--answer-time", "Until a person approves; by default 30 min", &given->answer_time},
            {"--job-time", "Until a cordoned node is idle; by default 1 h", &given->job_time},
            catalog},
           given_to(given, replay)}};
}

}  // namespace requal::cli
