#include <iostream>

#include <fmt/format.h>

#include "orchestrator/cli/campaign_output.hpp"
#include "orchestrator/cli/campaign_terms.hpp"
#include "orchestrator/cli/listing.hpp"
#include "orchestrator/fleet/campaigns/control.hpp"
#include "orchestrator/fleet/campaigns/voiding.hpp"
#include "platform/calendar.hpp"
#include "results/table.hpp"

namespace requal::cli {
namespace {

using campaigns::count_of;
using campaigns::Verb;

struct CampaignArguments {
  CampaignTerms terms;
  bool is_fabric = false;
  bool in_groups = false;
  std::string id;
  std::string name;
  std::string cron;
  std::string zone;
  std::string reason;
  int limit = 20;
  bool lists_hosts = false;
  bool waits = false;
  bool dry_run = false;
};

std::string campaign_id_of(const CampaignArguments& arguments) {
  const std::string& text = arguments.id;
  if (text.empty() || text.size() > 15 || text.find_first_not_of("0123456789") != text.npos) {
    throw InputError(fmt::format("'{}' is no campaign's number", printable(text, 40)));
  }
  return text;
}

CampaignSpec spec_of(const CampaignArguments& arguments) {
  CampaignSpec spec = arguments.terms.parsed();
  if (arguments.is_fabric && arguments.in_groups) {
    throw InputError("--fabric and --groups exclude each other");
  }
  spec.kind = arguments.is_fabric   ? CampaignKind::fabric
              : arguments.in_groups ? CampaignKind::groups
                                    : CampaignKind::validation;
  return spec;
}

ExitStatus start_campaign(const Session& session, const CampaignArguments& arguments) {
  const CampaignSpec spec = spec_of(arguments);
  if (arguments.dry_run) {
    return print_preview(session, spec, "Dry run: no campaign was started.\n");
  }
  if (arguments.waits) {
    expect_server(session);
  }
  const json::value answer = session.api().call("POST", {"campaigns"}, to_json(spec));
  if (arguments.waits) {
    return await_campaign(session, answer);
  }
  const auto campaign = from_json<Campaign>(answer);
  return session.print(
      answer,
      printable(fmt::format("Campaign {0} is open, over {1}. See `requal campaign show {0}`.",
                            campaign.id, campaigns::scope_of(campaign.spec))) +
          "\n");
}

// A schedule outlives the image of the day, so its owner should know that the next is not tried.
std::string no_pin_note(const Session& session, const std::string& pool) {
  const auto pins = from_json<std::vector<ImagePin>>(session.api().list({"pins"}, "pins"));
  return std::ranges::count(pins, pool, &ImagePin::pool) > 0
             ? ""
             : fmt::format(
                   "The pool {0} pins no image, so each new one is booted with no trial. See "
                   "`requal image pin {0}`.\n",
                   pool);
}

ExitStatus schedule_campaigns(const Session& session, const CampaignArguments& arguments) {
  const CampaignSchedule asked{arguments.name, arguments.cron, arguments.zone, spec_of(arguments)};
  const Schedule times(asked.cron, asked.zone);
  Strings next;
  for (int64_t at_ms = unix_now_ms(); next.size() < 3;) {
    at_ms = times.next_after(at_ms);
    next.push_back(format_local_time(at_ms, asked.zone));
  }
  if (arguments.dry_run) {
    return print_preview(session, asked.spec,
                         "Dry run: nothing was scheduled. It would start at " + join(next) + ".\n");
  }
  const json::value answer = session.api().call(
      "PUT", {"campaign-schedules", asked.name},
      json::object{{"cron", asked.cron}, {"zone", asked.zone}, {"spec", to_json(asked.spec)}});
  if (!asked.spec.pool.empty() && asked.spec.cluster.empty()) {
    std::cerr << no_pin_note(session, lower(asked.spec.pool));
  }
  return session.print(answer, fmt::format("{} starts at {}, and so on.\n",
                                           text_member(answer, "name"), join(next)));
}

ExitStatus unschedule_campaigns(const Session& session, const CampaignArguments& arguments) {
  session.api().call("DELETE", {"campaign-schedules", arguments.name});
  return session.print(json::object{{"name", lower(arguments.name)}},
                       lower(arguments.name) + " starts no more campaigns.\n");
}

ExitStatus list_campaigns(const Session& session, const CampaignArguments& arguments) {
  json::array all;
  const bool has_more = session.api().for_each(
      {"campaigns"}, "campaigns", [&](json::value& each) { all.push_back(std::move(each)); }, {},
      std::max(arguments.limit, 1));
  const json::array schedules = session.api().list({"campaign-schedules"}, "schedules");
  std::vector<Strings> rows{{"ID", "KIND", "OVER", "STATE", "STARTED", "BY", "HOSTS"}};
  for (const Campaign& it : from_json<std::vector<Campaign>>(all)) {
    rows.push_back(
        {std::to_string(it.id), words_of(it.spec.kind), campaigns::scope_of(it.spec),
         name_of(it.state), format_local_time(it.started_ms, ""), it.started_by,
         it.digest ? campaigns::summary_of(it.digest->counts) : std::to_string(it.size)});
  }
  std::vector<Strings> planned{{"SCHEDULE", "KIND", "OVER", "CRON", "NEXT", "WINDOW"}};
  for (const CampaignSchedule& it : from_json<std::vector<CampaignSchedule>>(schedules)) {
    planned.push_back({it.name, words_of(it.spec.kind), campaigns::scope_of(it.spec), it.cron,
                       format_local_time(it.next_ms, it.zone),
                       it.spec.window_s > 0 ? format_duration(Seconds(it.spec.window_s)) : "none"});
  }
  std::cerr << (has_more ? "There are older campaigns; raise --limit to see them.\n" : "");
  return session.print(
      json::object{{"campaigns", all}, {"schedules", schedules}, {"more", has_more}},
      (all.empty() ? "No campaigns.\n" : format_table(rows)) +
          (schedules.empty() ? "" : "\n" + format_table(planned)));
}

ExitStatus show_campaign(const Session& session, const CampaignArguments& arguments) {
  if (arguments.waits && arguments.lists_hosts) {
    throw InputError("--wait and --hosts exclude each other");
  }
  const json::value answer = session.api().call("GET", {"campaigns", campaign_id_of(arguments)});
  if (!arguments.lists_hosts) {
    return (arguments.waits ? await_campaign : print_campaign)(session, answer);
  }
  const auto row = [](const json::value& item) -> Strings {
    const auto it = from_json<Member>(item);
    return {it.host, words_of(it.state), it.was ? name_of(*it.was) : "", it.run,
            with_ticket(it.reason, it.ticket)};
  };
  return print_list(session, {.path = {"campaigns", arguments.id, "hosts"},
                              .name = "hosts",
                              .heading = {"HOST", "RESULT", "WAS", "RUN", "REASON"},
                              .row = row,
                              .if_empty = from_json<Campaign>(answer).has_members
                                              ? "It has no hosts."
                                              : "Only its digest is still kept."});
}

ExitStatus print_steering_dry_run(const Session& session, const Campaign& campaign, Verb verb) {
  if (const std::string why = campaigns::why_not(campaign, verb); !why.empty()) {
    throw InputError(why);
  }
  const int64_t turns = count_of(campaign.digest.value_or(Digest()).counts, MemberState::running);
  const std::string opening =
      fmt::format("Dry run: nothing was changed. {} runs would be aborted.\n", turns);
  if (verb != Verb::undo) {
    return session.print(json::object{{"aborted_runs", turns}}, opening);
  }
  const json::array all = session.api().list(
      {"campaigns", std::to_string(campaign.id), "restorations"}, "restorations");
  std::vector<Strings> rows{{"HOST", "IS", "WOULD BE", "TICKET TO VOID", ""}};
  for (const auto& it : from_json<std::vector<campaigns::Restoration>>(all)) {
    rows.push_back({it.host, name_of(it.from), name_of(it.to),
                    it.voided_ticket ? std::to_string(*it.voided_ticket) : "",
                    it.has_changed_since ? "something else has changed it since" : ""});
  }
  return session.print(json::object{{"aborted_runs", turns}, {"restorations", all}},
                       opening + (all.empty() ? "No host would change.\n" : format_table(rows)));
}

auto steering(const std::string& word, Verb verb) {
  return [word, verb](const Session& session, const CampaignArguments& arguments) {
    const std::string id = campaign_id_of(arguments);
    if (arguments.dry_run) {
      return print_steering_dry_run(
          session, from_json<Campaign>(session.api().call("GET", {"campaigns", id})), verb);
    }
    const json::value answer = session.api().call("POST", {"campaigns", id, word},
                                                  json::object{{"reason", arguments.reason}});
    if (!arguments.waits) {
      return print_campaign(session, answer);
    }
    const ExitStatus status = await_campaign(session, answer);
    return verb == Verb::resume || session.stop().stop_requested() ? status : ExitStatus::done;
  };
}

}  // namespace

Commands campaign_commands() {
  const auto given = std::make_shared<CampaignArguments>();
  CampaignSpec& spec = given->terms.spec;
  const Option id{"ID", "The campaign's number", &given->id, true};
  const Option name{"NAME", "The schedule's name", &given->name, true};
  const Option reason{"--reason", "For the audit log", &given->reason};
  const Option wait{"--wait", "Wait until it ends or pauses, and print its digest", &given->waits};
  const Option dry_run{"--dry-run", "Say what would happen, and change nothing", &given->dry_run};
  const std::vector<Option> scope{
      {"--pool", "The hosts of this pool", &spec.pool},
      {"--rack", "The hosts of this rack", &spec.rack},
      {"--hosts", "A list, such as 'gpu[001-128]'", &spec.hosts},
      {"--cluster", "Run as exclusive jobs of this bare-metal cluster", &spec.cluster},
      {"--fabric", "Pair the hosts in rounds, to find bad links", &given->is_fabric},
      {"--groups", "Load each leaf, then across leaves, then all, and name the bad host or cable",
       &given->in_groups}};
  std::vector<Option> timed{
      name,
      {"--cron", "When, such as '0 1 * * *'", &given->cron, true},
      {"--zone", "Its time zone, such as Europe/Oslo; by default UTC", &given->zone}};
  timed.insert(timed.end(), scope.begin(), scope.end());
  return {
      {"campaign", "Validate many hosts under a budget; a server runs them"},
      {"campaign start", "Start one now", given->terms.options(scope, {dry_run, wait}),
       given_to(given, start_campaign)},
      {"campaign schedule", "Start one again and again; replaces a schedule of that name",
       given->terms.options(timed, {dry_run}), given_to(given, schedule_campaigns)},
      {"campaign unschedule", "Remove a schedule", {name}, given_to(given, unschedule_campaigns)},
      {"campaign list",
       "List the newest, and the schedules",
       {{"--limit", "How many; by default 20", &given->limit}},
       given_to(given, list_campaigns)},
      {"campaign show",
       "Show its digest",
       {id, {"--hosts", "List each host instead", &given->lists_hosts}, wait},
       given_to(given, show_campaign)},
      {"campaign pause",
       "Start no more runs for now",
       {id, reason},
       given_to(given, steering("pause", Verb::pause))},
      {"campaign resume",
       "Go on, and send the tickets that its breaker withheld",
       {id, reason, wait},
       given_to(given, steering("resume", Verb::resume))},
      {"campaign cancel",
       "Abort its runs and end it; its results stand",
       {id, reason, wait, dry_run},
       given_to(given, steering("cancel", Verb::cancel))},
      {"campaign void",
       "End it, void its tickets and restore the states that it changed",
       {id, reason, wait, dry_run},
       given_to(given, steering("void", Verb::undo))}};
}

}  // namespace requal::cli
