#include <algorithm>
#include <memory>

#include <fmt/format.h>

#include "harness/run_folder.hpp"
#include "orchestrator/cli/command.hpp"
#include "orchestrator/cli/host_output.hpp"
#include "orchestrator/cli/listing.hpp"
#include "orchestrator/cli/sheet_output.hpp"
#include "orchestrator/fleet/tickets/view.hpp"
#include "platform/digest.hpp"
#include "platform/error.hpp"
#include "results/table.hpp"

namespace requal::cli {
namespace {

using tickets::TicketView;

struct TicketArguments {
  int id = 0;
  tickets::OpenRequest opening;
  tickets::CloseRequest closing;
  std::string impact;
  std::string respond;
  std::string restore;
  std::string output;
  bool open_only = false;
  bool dry_run = false;
};

TicketView change_ticket(const Session& session, const TicketArguments& arguments,
                         const Strings& path, const json::value& body) {
  return tickets::view_from(
      session.api().call("POST", path, body, dry_run_query(arguments.dry_run)));
}

TicketView ticket_meant(const Session& session, const TicketArguments& arguments) {
  return tickets::view_from(session.api().call("GET", {"tickets", std::to_string(arguments.id)}));
}

std::string flags_of(const TicketView& view) {
  const bool has_trouble = std::ranges::any_of(
      view.deliveries, [](const auto& delivery) { return !delivery.trouble.empty(); });
  Strings flags;
  for (const auto& [word, holds] : {std::pair{"withheld", view.withheld_until.has_value()},
                                    {"late", view.response.is_missed || view.restore.is_missed},
                                    {"undelivered", has_trouble}}) {
    flags.insert(flags.end(), holds ? 1 : 0, word);
  }
  return flags.empty() ? "" : " (" + join(flags) + ")";
}

ExitStatus list_tickets(const Session& session, const TicketArguments& arguments) {
  const auto row = [](const json::value& item) {
    const TicketView view = tickets::view_from(item);
    return Strings{std::to_string(view.id),
                   view.host.empty() ? "(fabric)" : view.host,
                   name_of(view.state) + flags_of(view),
                   name_of(view.impact),
                   view.opened.substr(0, 10),
                   printable(view.title, 100)};
  };
  return print_list(session, {.path = {"tickets"},
                              .name = "tickets",
                              .query = {{"host", arguments.opening.host},
                                        {"open", arguments.open_only ? "true" : ""}},
                              .heading = {"ID", "HOST", "STATE", "IMPACT", "OPENED", "FAULT"},
                              .row = row,
                              .if_empty = "No tickets.",
                              .is_reversed = true});
}

ExitStatus show_ticket(const Session& session, const TicketArguments& arguments) {
  const TicketView view = ticket_meant(session, arguments);
  std::vector<Strings> rows = rows_of(view);
  for (const tickets::FindingView& finding : view.findings) {
    rows.emplace_back();
    std::ranges::move(rows_of(finding), std::back_inserter(rows));
    if (!finding.run_dir.empty()) {
      rows.push_back({"Evidence", fs::path(finding.run_dir) / kReportFile});
    }
  }
  return session.print(json_of(view), format_table(rows));
}

ExitStatus open_ticket(const Session& session, const TicketArguments& arguments) {
  const TicketView view =
      change_ticket(session, arguments, {"tickets"}, to_json(arguments.opening));
  return session.print(json_of(view),
                       fmt::format("Ticket {} {} {} as a degradation, and {} stays {}.\n", view.id,
                                   arguments.dry_run ? "would be" : "is",
                                   view.findings.size() > 1 ? "added to" : "opened", view.host,
                                   name_of(view.host_state.value_or(HostState()))));
}

ExitStatus acknowledge_ticket(const Session& session, const TicketArguments& arguments) {
  const TicketView view = change_ticket(
      session, arguments, {"tickets", std::to_string(arguments.id), "acknowledge"}, {});
  return session.print(
      json_of(view),
      fmt::format("Ticket {} was taken up at {}{}.\n", view.id, view.response.done.value_or(""),
                  view.response.is_missed ? ", after its deadline" : ""));
}

ExitStatus close_ticket(const Session& session, const TicketArguments& arguments) {
  if (const std::string host = ticket_meant(session, arguments).host;
      !arguments.dry_run && !host.empty()) {
    recover_if_abandoned(session, host);
  }
  const TicketView view =
      change_ticket(session, arguments, {"tickets", std::to_string(arguments.id), "close"},
                    to_json(arguments.closing));
  if (!view.host_state) {
    return session.print(
        json_of(view),
        fmt::format(
            "Ticket {} {} closed. If the next scan still finds the fault, it opens another.\n",
            view.id, arguments.dry_run ? "would be" : "is"));
  }
  const std::string next =
      !view.revalidation.empty() ? ". Its validation " + printable(view.revalidation)
      : view.host_state == HostState::unverified
          ? fmt::format(" until it passes `{}`", shell_words({"requal", "qualify", view.host}))
          : "";
  return session.print(json_of(view), fmt::format("Ticket {0} {1} closed, and {2} {1} {3}{4}.\n",
                                                  view.id, arguments.dry_run ? "would be" : "is",
                                                  view.host, name_of(*view.host_state), next));
}

ExitStatus fetch_bundle(const Session& session, const TicketArguments& arguments) {
  constexpr Seconds kLongestPacking{360};
  const fs::path file = fs::absolute(
      arguments.output.empty() ? fmt::format("ticket-{}.tar.gz", arguments.id) : arguments.output);
  if (!fs::is_directory(file.parent_path()) || fs::exists(fs::symlink_status(file))) {
    throw InputError(file.string() + " must be a new file, in a folder that exists");
  }
  const json::value made = session.api()
                               .waiting_up_to(kLongestPacking)
                               .call("GET", {"tickets", std::to_string(arguments.id), "bundle"}, {},
                                     {{"format", "json"}});
  const std::string archive = from_base64(text_member(made, "archive"));
  write_output(file, archive);
  const auto lacks = from_json<Strings>(member(made, "lacks"));
  return session.print(
      json::object{{"file", file.string()},
                   {"bytes", archive.size()},
                   {"serials", member(made, "serials")},
                   {"lacks", member(made, "lacks")}},
      fmt::format("Wrote {}; begin with its summary.txt.\n{}",
                  printable(arguments.output.empty() ? file.filename().string() : arguments.output),
                  lacks.empty() ? "" : "It lacks\n  " + join(lacks, "\n  ") + "\n"));
}

tickets::SiteDeadlines changes_in(const TicketArguments& arguments) {
  const auto time_of = [](const char* option, const std::string& text) {
    return text.empty() ? std::nullopt : std::optional(seconds_of(option, text));
  };
  const tickets::AllowedTimes times{time_of("--respond", arguments.respond),
                                    time_of("--restore", arguments.restore)};
  const std::optional<Impact> impact = enum_named<Impact>(lower(arguments.impact));
  if (!impact && !arguments.impact.empty()) {
    throw InputError(unknown_word("impact", arguments.impact, enum_names<Impact>()));
  }
  if (!impact && (times.respond_s || times.restore_s)) {
    throw InputError("say whose deadlines these are: outage or degradation");
  }
  return impact == Impact::outage ? tickets::SiteDeadlines{.outage = times}
                                  : tickets::SiteDeadlines{.degradation = times};
}

ExitStatus deadlines(const Session& session, const TicketArguments& arguments) {
  const tickets::SiteDeadlines changes = changes_in(arguments);
  const bool sets = !arguments.respond.empty() || !arguments.restore.empty();
  const auto now = from_json<tickets::SiteDeadlines>(session.api().call(
      sets ? "PUT" : "GET", {"ticket-deadlines"}, sets ? to_json(changes) : json::value()));
  const auto words = [](const std::optional<double>& time_s) {
    const Seconds time(time_s.value_or(0));
    const auto days = std::chrono::floor<std::chrono::days>(time);
    return time == Seconds(0) ? "none"
           : time == days     ? fmt::format("{} d", days.count())
                              : format_duration(time);
  };
  return session.print(
      to_json(now),
      format_table(
          {{"IMPACT", "RESPOND", "RESTORE"},
           {"outage", words(now.outage.respond_s), words(now.outage.restore_s)},
           {"degradation", words(now.degradation.respond_s), words(now.degradation.restore_s)}}));
}

}  // namespace

Commands ticket_commands() {
  const auto given = std::make_shared<TicketArguments>();
  const Option id{"ID", "The ticket's number", &given->id, true};
  const Option dry_run{"--dry-run", "Say what would happen, and change nothing", &given->dry_run};
  return {
      {"ticket", "See, open and close hardware tickets"},
      {"ticket list",
       "List the tickets",
       {{"--open", "Only those that are open", &given->open_only},
        {"--host", "Only those of this host", &given->opening.host}},
       given_to(given, list_tickets)},
      {"ticket show",
       "Show a ticket's parts, evidence, deadlines and delivery",
       {id},
       given_to(given, show_ticket)},
      {"ticket open",
       "Open a degradation ticket, which leaves its host in service",
       {{"HOST", "The host's name", &given->opening.host, true},
        {"--summary", "What is wrong", &given->opening.summary, true},
        {"--part", "Its serial, name or position, or words such as 'PSU 2'", &given->opening.part},
        dry_run},
       given_to(given, open_ticket)},
      {"ticket ack",
       "Say that someone has taken a ticket up",
       {id},
       given_to(given, acknowledge_ticket)},
      {"ticket close",
       "Close a ticket after the repair, and queue a validation of its host if that is vacant",
       {id,
        {"--resolution", "replaced, reseated or sound", &given->closing.resolution},
        {"--part", "One that this is of, by serial, name or position; or all",
         &given->closing.parts},
        {"--note", "What was done", &given->closing.note},
        dry_run},
       given_to(given, close_ticket)},
      {"ticket bundle",
       "Gather what a vendor asks for in an RMA",
       {id, {"--output", "The new file; by default ticket-ID.tar.gz", &given->output}},
       given_to(given, fetch_bundle)},
      {"ticket deadlines",
       "Show or set the time allowed for new tickets",
       {{"IMPACT", "outage or degradation", &given->impact},
        {"--respond", "Until someone takes it up, such as 30min; 0 for none", &given->respond},
        {"--restore", "Until it is mended, such as 2d; 0 for none", &given->restore}},
       given_to(given, deadlines)}};
}

}  // namespace requal::cli
