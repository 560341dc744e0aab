#include <fmt/format.h>

#include "orchestrator/cli/command.hpp"
#include "orchestrator/cli/listing.hpp"
#include "orchestrator/cli/sheet_output.hpp"
#include "orchestrator/fleet/parts/handling.hpp"
#include "orchestrator/fleet/parts/sheets.hpp"
#include "orchestrator/validation/parts/part_history.hpp"
#include "orchestrator/validation/parts/wear.hpp"
#include "platform/csv.hpp"
#include "results/table.hpp"

namespace requal::cli {
namespace {

struct PartArguments {
  PartDetails details;
  PartReason why;
  BenchTest test;
  Fitting fitting;
  std::string state;
  std::string file;
  std::string dates;
  int minimum = 0;
  bool only_faulty = false;
  bool dry_run = false;
};

std::string standing_of(const PartRecord& part) {
  if (part.trust != PartTrust::sound) {
    return part.trust == PartTrust::faulty ? "faulty"
                                           : fmt::format("replaced, says ticket {}", part.ticket);
  }
  return part.passed_ms != 0 ? "passed " + date_of(part.passed_ms) : "untested";
}

std::string where_is(const PartRecord& part) {
  if (part.state == PartState::spare) {
    return part.location;
  }
  return part.host.empty() ? "" : (part.is_in_a_host() ? "" : "last in ") + place_of(part);
}

std::string line_on(const PartRecord& part) {
  const std::string where = where_is(part);
  return fmt::format("{}: {}{}; {}.", describe(part), name_of(part.state),
                     where.empty() ? "" : ", " + where, standing_of(part));
}

std::string line_on(const StockLevel& level) {
  return fmt::format("{}: {} ready, {} untested; {}{}.", trim(level.kind + " " + level.model),
                     level.ready, level.untested,
                     level.minimum == 0 ? "no minimum" : fmt::format("minimum {}", level.minimum),
                     level.is_low ? ", so the stock is low" : "");
}

using GivenParts = std::shared_ptr<PartArguments>;

template <class Result>
ExitStatus post_change(const Session& session, const PartArguments& arguments, const Strings& path,
                       const json::value& body) {
  const json::value answer =
      session.api().call("POST", path, body, dry_run_query(arguments.dry_run));
  return session.print(answer, (arguments.dry_run ? "Dry run: " : "") +
                                   printable(line_on(from_json<Result>(answer))) + "\n");
}

auto with_details(const GivenParts& given, const char* route) {
  return [=](Session& session) {
    return post_change<PartRecord>(session, *given, {route}, to_json(given->details));
  };
}

template <class Body>
auto on_a_part(const GivenParts& given, const char* route, const char* verb, const Body* body) {
  return [=](Session& session) {
    return post_change<PartRecord>(session, *given, {route, given->details.serial, verb},
                                   to_json(*body));
  };
}

ExitStatus change_minimum(const Session& session, const PartArguments& arguments) {
  return post_change<StockLevel>(
      session, arguments, {"stock", "minimums"},
      to_json(StockMinimum{arguments.details.kind, arguments.details.model, arguments.minimum}));
}

api::Client::Query filter_of(const PartArguments& arguments) {
  return {{"host", arguments.fitting.host},
          {"kind", arguments.details.kind},
          {"state", arguments.state},
          {"faulty", arguments.only_faulty ? "true" : ""}};
}

Listing listing_of(const char* name, const PartArguments& arguments) {
  return {.path = {name},
          .name = name,
          .query = filter_of(arguments),
          .heading = {"SERIAL", "KIND", "MODEL", "STATE", "WHERE", "STANDING", "WARRANTY"},
          .row = [](const json::value& item) {
            const auto part = from_json<PartRecord>(item);
            return Strings{part.serial,    part.kind,         part.model,       name_of(part.state),
                           where_is(part), standing_of(part), part.warranty_end};
          }};
}

ExitStatus list_parts(const Session& session, const PartArguments& arguments) {
  Listing listing = listing_of("parts", arguments);
  listing.if_empty = "No such parts. They come from runs, `requal host adopt` and `part import`.";
  return print_list(session, listing);
}

ExitStatus show_part(const Session& session, const PartArguments& arguments) {
  const std::string& serial = arguments.details.serial;
  const auto part = from_json<PartRecord>(session.api().call("GET", {"parts", serial}));
  const auto history = from_json<std::vector<PartEvent>>(
      member(session.api().call("GET", {"parts", serial, "history"}), "history"));
  std::vector<Strings> facts{{"Part", describe(part) + (part.emulated ? " (emulated)" : "")},
                             {"Model", part.model},
                             {"Firmware", part.firmware},
                             {"Vendor", part.vendor},
                             {"Warranty end", part.warranty_end},
                             {"State", name_of(part.state)},
                             {"Where", where_is(part)},
                             {"Last seen", part.seen_ms == 0 ? "" : format_time(part.seen_ms)},
                             {"Standing", standing_of(part)},
                             {"Fault", part.fault},
                             {"Note", part.note}};
  std::erase_if(facts, [](const Strings& fact) { return fact.back().empty(); });
  std::vector<Strings> rows{{"WHEN", "WHO", "WHAT", ""}};
  for (const PartEvent& event : history) {
    rows.push_back({format_time(event.at_ms), event.actor, event.what, event.text});
  }
  json::object document = as_object(to_json(part));
  document["history"] = to_json(history);
  const std::string wear = part.wear.empty() ? "" : format_table(wear_rows(part)) + "\n";
  return session.print(document, format_table(facts) + "\n" + wear + format_table(rows));
}

ExitStatus list_spares(const Session& session, const PartArguments& arguments) {
  auto levels =
      from_json<std::vector<StockLevel>>(member(session.api().call("GET", {"stock"}), "stock"));
  const std::string& kind = arguments.details.kind;
  std::erase_if(levels,
                [&](auto& level) { return !kind.empty() && level.kind != parse_kind(kind); });
  std::vector<Strings> rows{{"KIND", "MODEL", "READY", "UNTESTED", "MINIMUM", ""}};
  for (const StockLevel& level : levels) {
    rows.push_back({level.kind, level.model.empty() ? "(all)" : level.model,
                    std::to_string(level.ready), std::to_string(level.untested),
                    level.minimum == 0 ? "" : std::to_string(level.minimum),
                    level.is_low ? "LOW" : ""});
  }
  Listing listing = listing_of("spares", arguments);
  listing.beside = {{"stock", to_json(levels)}};
  listing.preface = levels.empty() ? "" : format_table(rows) + "\n";
  listing.if_empty = "No such spares. See `requal spare add` or `spare import`.";
  return print_list(session, listing);
}

auto importing(const GivenParts& given, const char* sheet) {
  return [given, sheet](Session& session) {
    const json::value answer =
        session.api().call("POST", {"sheets", sheet},
                           to_json(SheetText{read_csv_text(given->file, SheetText::kMostBytes),
                                             printable(given->file, 500), given->dates}),
                           dry_run_query(given->dry_run));
    const auto summary = from_json<SheetSummary>(answer);
    std::string text =
        fmt::format("{}{} added, {} updated, {} unchanged.\n", given->dry_run ? "Dry run: " : "",
                    summary.added, summary.updated, summary.unchanged);
    for (const std::string& note : summary.notes) {
      text += "Note, " + printable(note) + ".\n";
    }
    if (!summary.ignored_columns.empty()) {
      text += "Columns not read: " + printable(join(summary.ignored_columns)) + ".\n";
    }
    return session.print(answer, text);
  };
}

auto exporting(const GivenParts& given, const char* sheet) {
  return [given, sheet](Session& session) {
    return put_sheet(session, session.api().fetch({"sheets", sheet}, filter_of(*given)),
                     given->file);
  };
}

// The options that several commands take.
struct PartOptions {
  explicit PartOptions(PartArguments& given)
      : serial{"SERIAL", "The part's serial number", &given.details.serial, true},
        kind{"--kind", "Such as gpu, hca, drive, psu, fan, dimm or cable", &given.details.kind},
        model{"--model", "Its model", &given.details.model},
        reason{"--reason", "Why", &given.why.reason, true},
        dry_run{"--dry-run", "Say what would happen, and change nothing", &given.dry_run},
        dates{"--dates", "How 01/02/2027 is meant: dmy or mdy", &given.dates},
        output{"FILE", "By default standard output", &given.file},
        details{serial,
                kind,
                model,
                {"--vendor", "Who gives its warranty", &given.details.vendor},
                {"--warranty-end", "Such as 2028-01-31", &given.details.warranty_end},
                {"--location", "Where it is kept", &given.details.location},
                {"--note", "Anything else", &given.details.note},
                dry_run} {}

  Option serial, kind, model, reason, dry_run, dates, output;
  std::vector<Option> details;
};

Commands inventory_commands(const GivenParts& given, const PartOptions& shared) {
  const std::vector<Option> filters{
      {"--host", "Only those in this host", &given->fitting.host},
      shared.kind,
      {"--status", "Only those that are " + join(enum_names<PartState>(), " or "), &given->state},
      {"--faulty", "Only faulty ones", &given->only_faulty}};
  std::vector<Option> filters_and_file = filters;
  filters_and_file.push_back(shared.output);
  const std::vector<Option> with_reason{shared.serial, shared.reason, shared.dry_run};
  return {{"part", "Follow parts by serial number"},
          {"part list", "List the parts", filters, given_to(given, list_parts)},
          {"part show", "Show a part and its history", {shared.serial}, given_to(given, show_part)},
          {"part set", "Add a part to the inventory, or change its details", shared.details,
           with_details(given, "parts")},
          {"part import",
           "Add or update parts from a CSV file: all rows or none",
           {{"FILE",
             "With the columns serial and kind, and perhaps model, vendor, warranty_end, host, "
             "position and note",
             &given->file, true},
            shared.dates,
            shared.dry_run},
           importing(given, "parts")},
          {"part export", "Write the parts as CSV that `part import` reads", filters_and_file,
           exporting(given, "parts")},
          {"part condemn", "Mark a part as faulty, so that it fails any host that a run sees it in",
           with_reason, on_a_part(given, "parts", "condemn", &given->why)},
          {"part clear", "Trust a faulty part again, as after its vendor's repair", with_reason,
           on_a_part(given, "parts", "clear", &given->why)},
          {"part remove", "Say that a part has left its host; its history is kept", with_reason,
           on_a_part(given, "parts", "remove", &given->why)}};
}

Commands spare_commands(const GivenParts& given, const PartOptions& shared) {
  return {{"spare", "Keep the stock of spare parts"},
          {"spare list",
           "Show the stock against its minimums, and each spare",
           {shared.kind},
           given_to(given, list_spares)},
          {"spare add", "Put a part among the spares; it counts once it has passed", shared.details,
           with_details(given, "spares")},
          {"spare import",
           "Add or update spares from a CSV file: all rows or none",
           {{"FILE",
             "With the columns serial and kind, and perhaps model, vendor, warranty_end, location, "
             "passed and note",
             &given->file, true},
            shared.dates,
            shared.dry_run},
           importing(given, "spares")},
          {"spare export",
           "Write the spares as CSV that `spare import` reads",
           {shared.kind, shared.output},
           exporting(given, "spares")},
          {"spare test",
           "Record a bench test of a kind that no run sees",
           {shared.serial,
            {"RESULT", "pass or fail", &given->test.result, true},
            {"--note", "How it was tested", &given->test.note},
            shared.dry_run},
           on_a_part(given, "spares", "test", &given->test)},
          {"spare use",
           "Say that a spare has gone into a host, where no run would see that",
           {shared.serial,
            {"HOST", "The host's name", &given->fitting.host, true},
            {"--position", "Its slot; the part that was there is swapped out",
             &given->fitting.position},
            shared.dry_run},
           on_a_part(given, "spares", "use", &given->fitting)},
          {"spare remove",
           "Take a spare out of the stock, unused",
           {shared.serial, shared.reason, shared.dry_run},
           on_a_part(given, "parts", "remove", &given->why)},
          {"spare minimum",
           "Set how many spares must be ready",
           {{"KIND", "Such as gpu or psu", &given->details.kind, true},
            {"COUNT", "0 removes the minimum", &given->minimum, true},
            {"--model", "Of this model; by default of all together", &given->details.model},
            shared.dry_run},
           given_to(given, change_minimum)}};
}

}  // namespace

Commands part_commands() {
  const auto given = std::make_shared<PartArguments>();
  const PartOptions shared(*given);
  Commands commands = inventory_commands(given, shared);
  std::ranges::move(spare_commands(given, shared), std::back_inserter(commands));
  return commands;
}

}  // namespace requal::cli
