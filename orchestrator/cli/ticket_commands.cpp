#include <algorithm>
#include <memory>

#include <fmt/format.h>

#include "orchestrator/cli/command.hpp"
#include "orchestrator/cli/progress.hpp"
#include "orchestrator/cli/remote.hpp"
#include "orchestrator/fleet/tickets/bundle.hpp"
#include "orchestrator/fleet/tickets/handling.hpp"
#include "orchestrator/validation/recovery.hpp"
#include "platform/error.hpp"
#include "results/table.hpp"

namespace requal::cli {
namespace {

using tickets::TicketView;

struct Arguments {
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

// A dry run is a change that is never committed, which a server cannot make.
bool asks_server(const Session& session, const Arguments& arguments) {
  return session.names_a_server() && !arguments.dry_run;
}

TicketView call_server(const Session& session, const std::string& method, const Strings& path,
                       const json::value& body = {}) {
  return tickets::view_from(connect(session).call(method, path, body));
}

// `change` returns the ticket's id.
TicketView change_here(const Session& session, const Arguments& arguments,
                       const std::function<int64_t(Transaction&)>& change) {
  Store store = session.open_store();
  Transaction transaction = store.write();
  const Ticket ticket = transaction.ticket(change(transaction));
  TicketView view = tickets::view_of(transaction, session.site(), ticket);
  if (!arguments.dry_run) {
    transaction.commit();
  }
  return view;
}

// Oldest first.
std::vector<TicketView> listed(const Session& session, const Arguments& arguments) {
  const std::string& host = arguments.opening.host;
  std::vector<TicketView> views;
  if (session.names_a_server()) {
    std::ranges::transform(
        connect(session).list({"tickets"}, "tickets",
                              {{"host", host}, {"open", arguments.open_only ? "true" : ""}}),
        std::back_inserter(views), tickets::view_from);
  } else {
    Store store = session.open_store();
    Transaction transaction = store.read();
    const Filter filter{.host = host.empty() ? "" : transaction.host(host).name,
                        .only_open = arguments.open_only,
                        .limit = INT32_MAX};
    for (const Ticket& ticket : TicketBook(transaction).tickets(filter)) {
      views.push_back(tickets::view_of(transaction, session.site(), ticket));
    }
  }
  std::ranges::reverse(views);
  return views;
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

ExitStatus list_tickets(const Session& session, const Arguments& arguments) {
  json::array tickets;
  std::vector<Strings> rows{{"ID", "HOST", "STATE", "IMPACT", "OPENED", "FAULT"}};
  for (const TicketView& view : listed(session, arguments)) {
    tickets.push_back(json_of(view));
    rows.push_back({std::to_string(view.id), view.host, name_of(view.state) + flags_of(view),
                    name_of(view.impact), view.opened.substr(0, 10), printable(view.title, 100)});
  }
  return session.print(json::object{{"tickets", tickets}},
                       tickets.empty() ? "No tickets.\n" : format_table(rows));
}

ExitStatus show_ticket(const Session& session, const Arguments& arguments) {
  const auto read_here = [&] {
    Store store = session.open_store();
    Transaction transaction = store.read();
    return tickets::view_of(transaction, session.site(), transaction.ticket(arguments.id));
  };
  const TicketView view =
      session.names_a_server()
          ? call_server(session, "GET", {"tickets", std::to_string(arguments.id)})
          : read_here();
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

ExitStatus open(const Session& session, const Arguments& arguments) {
  const TicketView view =
      asks_server(session, arguments)
          ? call_server(session, "POST", {"tickets"}, to_json(arguments.opening))
          : change_here(session, arguments, [&](Transaction& transaction) {
              return tickets::open_by_hand(transaction, arguments.opening);
            });
  return session.print(json_of(view),
                       fmt::format("Ticket {} {} {} as a degradation, and {} stays {}.\n", view.id,
                                   arguments.dry_run ? "would be" : "is",
                                   view.findings.size() > 1 ? "added to" : "opened", view.host,
                                   name_of(view.host_state)));
}

ExitStatus acknowledge(const Session& session, const Arguments& arguments) {
  const TicketView view =
      session.names_a_server()
          ? call_server(session, "POST", {"tickets", std::to_string(arguments.id), "acknowledge"})
          : change_here(session, arguments, [&](Transaction& transaction) {
              tickets::acknowledge(transaction, arguments.id);
              return arguments.id;
            });
  return session.print(
      json_of(view),
      fmt::format("Ticket {} was taken up at {}{}.\n", view.id, view.response.done.value_or(""),
                  view.response.is_missed ? ", after its deadline" : ""));
}

ExitStatus close(const Session& session, const Arguments& arguments) {
  if (!arguments.dry_run && !session.names_a_server()) {
    const std::string host = session.open_store().read().ticket(arguments.id).host;
    Progress progress;
    recover(session.site(), host, progress);
  }
  const tickets::CloseRequest& request = arguments.closing;
  const TicketView view =
      asks_server(session, arguments)
          ? call_server(session, "POST", {"tickets", std::to_string(arguments.id), "close"},
                        to_json(request))
          : change_here(session, arguments, [&](Transaction& transaction) {
              close_ticket(transaction, arguments.id, request.note,
                           tickets::closing_for(transaction.ticket(arguments.id), request));
              return arguments.id;
            });
  const std::string next =
      !view.revalidation.empty() ? ". Its validation " + printable(view.revalidation)
      : view.host_state == HostState::unverified
          ? fmt::format(" until it passes `{}`", shell_words({"requal", "qualify", view.host}))
          : "";
  return session.print(json_of(view), fmt::format("Ticket {0} {1} closed, and {2} {1} {3}{4}.\n",
                                                  view.id, arguments.dry_run ? "would be" : "is",
                                                  view.host, name_of(view.host_state), next));
}

ExitStatus bundle(const Session& session, const Arguments& arguments) {
  const fs::path file =
      arguments.output.empty() ? fmt::format("ticket-{}.tar.gz", arguments.id) : arguments.output;
  Store store = session.open_store();
  const tickets::Bundle made = tickets::write_bundle(store, session.site(), arguments.id, file);
  return session.print(
      json::object{{"file", fs::absolute(file).string()},
                   {"bytes", fs::file_size(file)},
                   {"serials", to_json(made.serials)},
                   {"lacks", to_json(made.lacks)}},
      fmt::format("Wrote {}; begin with its summary.txt.\n{}", printable(file.string()),
                  made.lacks.empty() ? "" : "It lacks\n  " + join(made.lacks, "\n  ") + "\n"));
}

tickets::SiteDeadlines changes_in(const Arguments& arguments) {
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

ExitStatus deadlines(const Session& session, const Arguments& arguments) {
  const tickets::SiteDeadlines changes = changes_in(arguments);
  const bool sets = !arguments.respond.empty() || !arguments.restore.empty();
  tickets::SiteDeadlines now;
  if (session.names_a_server()) {
    now = from_json<tickets::SiteDeadlines>(connect(session).call(
        sets ? "PUT" : "GET", {"ticket-deadlines"}, sets ? to_json(changes) : json::value()));
  } else {
    Store store = session.open_store();
    Transaction transaction = sets ? store.write() : store.read();
    now = tickets::set_deadlines(transaction, changes);
    transaction.commit();
  }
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
  const auto given = std::make_shared<Arguments>();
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
       given_to(given, open)},
      {"ticket ack", "Say that someone has taken a ticket up", {id}, given_to(given, acknowledge)},
      {"ticket close",
       "Close a ticket after the repair, which makes a vacant host unverified",
       {id,
        {"--resolution", "replaced, reseated or sound", &given->closing.resolution},
        {"--part", "One that this is of, by serial, name or position; or all",
         &given->closing.parts},
        {"--note", "What was done", &given->closing.note},
        dry_run},
       given_to(given, close)},
      {"ticket bundle",
       "Gather what a vendor asks for in an RMA",
       {id, {"--output", "The new file; by default ticket-ID.tar.gz", &given->output}},
       given_to(given, bundle)},
      {"ticket deadlines",
       "Show or set the time allowed for new tickets",
       {{"IMPACT", "outage or degradation", &given->impact},
        {"--respond", "Until someone takes it up, such as 30min; 0 for none", &given->respond},
        {"--restore", "Until it is mended, such as 2d; 0 for none", &given->restore}},
       given_to(given, deadlines)}};
}

}  // namespace requal::cli
