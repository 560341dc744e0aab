#include <iostream>

#include <fmt/format.h>

#include "orchestrator/cli/campaign_desk.hpp"
#include "orchestrator/fleet/campaigns/voiding.hpp"
#include "platform/calendar.hpp"
#include "results/table.hpp"

namespace requal::cli {
namespace {

using campaigns::count_of;
using campaigns::Verb;

struct Arguments {
  TermsArguments terms;
  bool is_fabric = false;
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

int64_t id_of(const Arguments& arguments) {
  const std::string& text = arguments.id;
  if (text.empty() || text.size() > 15 || text.find_first_not_of("0123456789") != text.npos) {
    throw InputError(fmt::format("'{}' is no campaign's number", printable(text, 40)));
  }
  return std::stoll(text);
}

CampaignSpec spec_of(const Session& session, const Arguments& arguments) {
  CampaignSpec spec = arguments.terms.parsed();
  spec.kind = arguments.is_fabric ? CampaignKind::fabric : CampaignKind::validation;
  return checked_here(session, spec);
}

ExitStatus start(const Session& session, const Arguments& arguments) {
  const CampaignSpec spec = spec_of(session, arguments);
  if (arguments.dry_run) {
    return print_preview(session, spec, "Dry run: no campaign was started.\n");
  }
  if (arguments.waits) {
    expect_server(session);
  }
  const auto campaign = from_json<Campaign>(
      run_errand(session, {"POST", {"campaigns"}, to_json(spec), [&](Transaction& store) {
                             return to_json(campaigns::start_campaign(store, spec, unix_now_ms()));
                           }}));
  if (arguments.waits) {
    return await_campaign(session, campaign.id);
  }
  return print_campaign(
      session, campaign,
      printable(fmt::format("Campaign {0} is open, over {1}. See `requal campaign show {0}`.",
                            campaign.id, campaigns::scope_of(spec))) +
          "\n");
}

// A schedule outlives the image of the day, so its owner should know that the next is not tried.
std::string no_pin_note(const Session& session, const std::string& pool) {
  const auto pins = from_json<std::vector<ImagePin>>(list_pins(session));
  return std::ranges::count(pins, pool, &ImagePin::pool) > 0
             ? ""
             : fmt::format(
                   "The pool {0} pins no image, so each new one is booted with no trial. See "
                   "`requal image pin {0}`.\n",
                   pool);
}

ExitStatus schedule(const Session& session, const Arguments& arguments) {
  const CampaignSchedule asked{arguments.name, arguments.cron, arguments.zone,
                               spec_of(session, arguments)};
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
  const json::value answer = run_errand(
      session,
      {"PUT",
       {"campaign-schedules", asked.name},
       json::object{{"cron", asked.cron}, {"zone", asked.zone}, {"spec", to_json(asked.spec)}},
       [&](Transaction& store) {
         return to_json(campaigns::set_schedule(store, asked, unix_now_ms()));
       }});
  if (!asked.spec.pool.empty() && asked.spec.cluster.empty()) {
    std::cerr << no_pin_note(session, lower(asked.spec.pool));
  }
  std::cerr << no_server_note(session);
  return session.print(answer, fmt::format("{} starts at {}, and so on.\n",
                                           text_member(answer, "name"), join(next)));
}

ExitStatus unschedule(const Session& session, const Arguments& arguments) {
  run_errand(session,
             {"DELETE", {"campaign-schedules", arguments.name}, {}, [&](Transaction& store) {
                campaigns::remove_schedule(store, arguments.name);
                return json::value();
              }});
  return session.print(json::object{{"name", lower(arguments.name)}},
                       lower(arguments.name) + " starts no more campaigns.\n");
}

ExitStatus list(const Session& session, const Arguments& arguments) {
  const int limit = std::max(arguments.limit, 1);
  const json::array all = list_errand(
      session, {"campaigns"}, "campaigns",
      [&](Transaction& store) {
        std::vector<Campaign> found = CampaignBook(store).list(0, limit);
        std::ranges::for_each(found, campaigns::abridge);
        return to_json(found);
      },
      limit);
  const json::array schedules =
      list_errand(session, {"campaign-schedules"}, "schedules",
                  [](Transaction& store) { return to_json(CampaignBook(store).schedules()); });
  std::vector<Strings> rows{{"ID", "KIND", "OVER", "STATE", "STARTED", "BY", "HOSTS"}};
  bool needs_a_server = !schedules.empty();
  for (const Campaign& it : from_json<std::vector<Campaign>>(all)) {
    rows.push_back(
        {std::to_string(it.id), words_of(it.spec.kind), campaigns::scope_of(it.spec),
         name_of(it.state), format_local_time(it.started_ms, ""), it.started_by,
         it.digest ? campaigns::summary_of(it.digest->counts) : std::to_string(it.size)});
    needs_a_server = needs_a_server || it.is_open();
  }
  std::vector<Strings> planned{{"SCHEDULE", "KIND", "OVER", "CRON", "NEXT", "WINDOW"}};
  for (const CampaignSchedule& it : from_json<std::vector<CampaignSchedule>>(schedules)) {
    planned.push_back({it.name, words_of(it.spec.kind), campaigns::scope_of(it.spec), it.cron,
                       format_local_time(it.next_ms, it.zone),
                       it.spec.window_s > 0 ? format_duration(Seconds(it.spec.window_s)) : "none"});
  }
  std::cerr << (needs_a_server ? no_server_note(session) : "");
  return session.print(json::object{{"campaigns", all}, {"schedules", schedules}},
                       (all.empty() ? "No campaigns.\n" : format_table(rows)) +
                           (schedules.empty() ? "" : "\n" + format_table(planned)));
}

ExitStatus show(const Session& session, const Arguments& arguments) {
  const Campaign campaign = fetch_campaign(session, id_of(arguments));
  if (arguments.waits && arguments.lists_hosts) {
    throw InputError("--wait and --hosts exclude each other");
  }
  if (arguments.waits) {
    return await_campaign(session, campaign.id);
  }
  if (!arguments.lists_hosts) {
    return print_campaign(session, campaign, campaign_text(campaign));
  }
  const json::array hosts =
      list_errand(session, {"campaigns", arguments.id, "hosts"}, "hosts", [&](Transaction& store) {
        return to_json(CampaignBook(store).members(campaign.id, std::nullopt, "", INT_MAX));
      });
  std::vector<Strings> rows{{"HOST", "RESULT", "WAS", "RUN", "REASON"}};
  for (const Member& it : from_json<std::vector<Member>>(hosts)) {
    rows.push_back({it.host, words_of(it.state), it.was ? name_of(*it.was) : "", it.run,
                    with_ticket(it.reason, it.ticket)});
  }
  return session.print(json::object{{"hosts", hosts}}, !hosts.empty() ? format_table(rows)
                                                       : campaign.has_members
                                                           ? "It has no hosts.\n"
                                                           : "Only its digest is still kept.\n");
}

ExitStatus rehearse(const Session& session, const Campaign& campaign, Verb verb) {
  if (const std::string why = campaigns::why_not(campaign, verb); !why.empty()) {
    throw InputError(why);
  }
  const int64_t turns = count_of(campaign.digest.value_or(Digest()).counts, MemberState::running);
  const std::string opening =
      fmt::format("Dry run: nothing was changed. {} runs would be aborted.\n", turns);
  if (verb != Verb::undo) {
    return session.print(json::object{{"aborted_runs", turns}}, opening);
  }
  const json::array all =
      list_errand(session, {"campaigns", std::to_string(campaign.id), "restorations"},
                  "restorations", [&](Transaction& store) {
                    return to_json(campaigns::restorations(store, campaign, "", INT_MAX));
                  });
  std::vector<Strings> rows{{"HOST", "IS", "WOULD BE", "TICKET TO VOID", ""}};
  for (const auto& it : from_json<std::vector<campaigns::Restoration>>(all)) {
    rows.push_back({it.host, name_of(it.from), name_of(it.to),
                    it.voided_ticket ? std::to_string(*it.voided_ticket) : "",
                    it.has_changed_since ? "something else has changed it since" : ""});
  }
  return session.print(json::object{{"aborted_runs", turns}, {"restorations", all}},
                       opening + (all.empty() ? "No host would change.\n" : format_table(rows)));
}

// A large campaign is voided in steps, for which no server is needed.
void void_the_rest(const Session& session, int64_t id) {
  Store store = session.open_store();
  for (bool has_more = true; has_more && !session.stop().stop_requested();) {
    Transaction transaction = store.write();
    auto campaign = CampaignBook(transaction).find(id);
    has_more = campaign && campaign->state == CampaignState::voiding &&
               campaigns::wind_up(transaction, *campaign, unix_now_ms());
    transaction.commit();
  }
}

auto steering(const std::string& word, Verb verb) {
  return [word, verb](const Session& session, const Arguments& arguments) {
    const int64_t id = id_of(arguments);
    if (arguments.dry_run) {
      return rehearse(session, fetch_campaign(session, id), verb);
    }
    run_errand(session, {"POST",
                         {"campaigns", arguments.id, word},
                         json::object{{"reason", arguments.reason}},
                         [&](Transaction& store) {
                           return to_json(
                               campaigns::steer(store, id, verb, arguments.reason, unix_now_ms()));
                         }});
    if (verb == Verb::undo && !session.names_a_server()) {
      void_the_rest(session, id);
    }
    if (arguments.waits) {
      const ExitStatus status = await_campaign(session, id);
      return verb == Verb::resume || session.stop().stop_requested() ? status : ExitStatus::done;
    }
    const Campaign campaign = fetch_campaign(session, id);
    return print_campaign(session, campaign, campaign_text(campaign));
  };
}

}  // namespace

Commands campaign_commands() {
  const auto given = std::make_shared<Arguments>();
  CampaignSpec& spec = given->terms.spec;
  const Option id{"ID", "The campaign's number", &given->id, true};
  const Option name{"NAME", "The schedule's name", &given->name, true};
  const Option reason{"--reason", "For the audit log", &given->reason};
  const Option wait{"--wait", "Wait until it ends or pauses, and print its digest", &given->waits};
  const Option dry_run{"--dry-run", "Say what would happen, and change nothing", &given->dry_run};
  const std::vector<Option> terms =
      joined({{"--pool", "The hosts of this pool", &spec.pool},
              {"--rack", "The hosts of this rack", &spec.rack},
              {"--hosts", "A list, such as 'gpu[001-128]'", &spec.hosts},
              {"--cluster", "Run as exclusive jobs of this bare-metal cluster", &spec.cluster},
              {"--fabric", "Pair the hosts in rounds, to find bad links", &given->is_fabric}},
             joined(given->terms.options(), {dry_run}));
  return {{"campaign", "Validate many hosts under a budget; a server runs them"},
          {"campaign start", "Start one now", joined(terms, {wait}), given_to(given, start)},
          {"campaign schedule", "Start one again and again; replaces a schedule of that name",
           joined({name,
                   {"--cron", "When, such as '0 1 * * *'", &given->cron, true},
                   {"--zone", "Its time zone, such as Europe/Oslo; by default UTC", &given->zone}},
                  terms),
           given_to(given, schedule)},
          {"campaign unschedule", "Remove a schedule", {name}, given_to(given, unschedule)},
          {"campaign list",
           "List the newest, and the schedules",
           {{"--limit", "How many; by default 20", &given->limit}},
           given_to(given, list)},
          {"campaign show",
           "Show its digest",
           {id, {"--hosts", "List each host instead", &given->lists_hosts}, wait},
           given_to(given, show)},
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
