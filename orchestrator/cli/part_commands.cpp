#include <fmt/format.h>

#include "orchestrator/cli/command.hpp"
#include "orchestrator/cli/remote.hpp"
#include "orchestrator/cli/sheet_output.hpp"
#include "orchestrator/fleet/parts/handling.hpp"
#include "orchestrator/fleet/parts/part_history.hpp"
#include "orchestrator/fleet/parts/sheets.hpp"
#include "orchestrator/fleet/parts/wear.hpp"
#include "platform/error.hpp"
#include "results/table.hpp"

namespace requal::cli {
namespace {

struct Arguments {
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

std::string table_of(const std::vector<PartRecord>& parts) {
  std::vector<Strings> rows{{"SERIAL", "KIND", "MODEL", "STATE", "WHERE", "STANDING", "WARRANTY"}};
  for (const PartRecord& part : parts) {
    rows.push_back({part.serial, part.kind, part.model, name_of(part.state), where_is(part),
                    standing_of(part), part.warranty_end});
  }
  return format_table(rows);
}

// Makes one change, here or by the server's route at `path`.
template <class Change>
ExitStatus change(const Session& session, const Arguments& arguments, const Strings& path,
                  const json::value& body, const Change& apply) {
  std::invoke_result_t<Change, Transaction&> result;
  if (session.names_a_server() && !arguments.dry_run) {
    result = from_json<decltype(result)>(connect(session).call("POST", path, body));
  } else {
    Store store = session.open_store();
    Transaction transaction = store.write();
    result = apply(transaction);
    if (!arguments.dry_run) {
      transaction.commit();
    }
  }
  return session.print(to_json(result),
                       (arguments.dry_run ? "Dry run: " : "") + printable(line_on(result)) + "\n");
}

using Given = std::shared_ptr<Arguments>;
using Runner = std::function<ExitStatus(Session&)>;

Runner with_details(const Given& given, const char* route,
                    PartRecord (*apply)(Transaction&, const PartDetails&)) {
  return [=](Session& session) {
    return change(session, *given, {route}, to_json(given->details),
                  [&](Transaction& transaction) { return apply(transaction, given->details); });
  };
}

template <class Body>
Runner on_a_part(const Given& given, const char* route, const char* verb, const Body* body,
                 PartRecord (*apply)(Transaction&, const std::string&, const Body&)) {
  return [=](Session& session) {
    const std::string& serial = given->details.serial;
    return change(session, *given, {route, serial, verb}, to_json(*body),
                  [&](Transaction& transaction) { return apply(transaction, serial, *body); });
  };
}

ExitStatus change_minimum(const Session& session, const Arguments& arguments) {
  const StockMinimum wanted{arguments.details.kind, arguments.details.model, arguments.minimum};
  return change(session, arguments, {"stock", "minimums"}, to_json(wanted),
                [&](Transaction& transaction) { return set_minimum(transaction, wanted); });
}

PartFilter filter_in(Transaction& transaction, const Arguments& arguments) {
  return part_filter(transaction, arguments.fitting.host, arguments.details.kind, arguments.state,
                     arguments.only_faulty);
}

std::vector<PartRecord> parts_meant(const Session& session, const Arguments& arguments) {
  if (session.names_a_server()) {
    return from_json<std::vector<PartRecord>>(
        connect(session).list({"parts"}, "parts",
                              {{"host", arguments.fitting.host},
                               {"kind", arguments.details.kind},
                               {"state", arguments.state},
                               {"faulty", arguments.only_faulty ? "true" : ""}}));
  }
  Store store = session.open_store();
  Transaction transaction = store.read();
  return all_parts(transaction, filter_in(transaction, arguments));
}

ExitStatus list_parts(const Session& session, const Arguments& arguments) {
  const std::vector<PartRecord> parts = parts_meant(session, arguments);
  return session.print(
      json::object{{"parts", to_json(parts)}},
      parts.empty() ? "No such parts. They come from runs, `requal host adopt` and `part import`.\n"
                    : table_of(parts));
}

ExitStatus show_part(const Session& session, const Arguments& arguments) {
  const std::string& serial = arguments.details.serial;
  PartRecord part;
  std::vector<PartEvent> history;
  if (session.names_a_server()) {
    api::Client client = connect(session);
    part = from_json<PartRecord>(client.call("GET", {"parts", serial}));
    history = from_json<std::vector<PartEvent>>(
        member(client.call("GET", {"parts", serial, "history"}), "history"));
  } else {
    Store store = session.open_store();
    Transaction transaction = store.read();
    part = known_part(transaction, serial);
    history = PartBook(transaction).history(serial);
  }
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

ExitStatus list_spares(const Session& session, Arguments arguments) {
  arguments.state = name_of(PartState::spare);
  const std::vector<PartRecord> spares = parts_meant(session, arguments);
  std::vector<StockLevel> levels;
  if (session.names_a_server()) {
    levels = from_json<decltype(levels)>(member(connect(session).call("GET", {"stock"}), "stock"));
  } else {
    Store store = session.open_store();
    Transaction transaction = store.read();
    levels = stock_levels(transaction);
  }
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
  return session.print(json::object{{"stock", to_json(levels)}, {"spares", to_json(spares)}},
                       levels.empty()
                           ? "No such spares. See `requal spare add` or `spare import`.\n"
                           : format_table(rows) + (spares.empty() ? "" : "\n" + table_of(spares)));
}

Runner importing(const Given& given, Sheet sheet) {
  return [given, sheet](Session& session) {
    const DateOrder order = enum_named<DateOrder>(lower(given->dates)).value_or(DateOrder::unknown);
    if (order == DateOrder::unknown && !given->dates.empty()) {
      throw InputError("--dates: " + unknown_word("order", given->dates, {"dmy", "mdy"}));
    }
    Store store = session.open_store();
    Transaction transaction = store.write();
    const SheetSummary summary = import_sheet(transaction, sheet, given->file, order);
    if (!given->dry_run) {
      transaction.commit();
    }
    std::string text =
        fmt::format("{}{} added, {} updated, {} unchanged.\n", given->dry_run ? "Dry run: " : "",
                    summary.added, summary.updated, summary.unchanged);
    for (const std::string& note : summary.notes) {
      text += "Note, " + printable(note) + ".\n";
    }
    if (!summary.ignored_columns.empty()) {
      text += "Columns not read: " + printable(join(summary.ignored_columns)) + ".\n";
    }
    return session.print(to_json(summary), text);
  };
}

Runner exporting(const Given& given, Sheet sheet) {
  return [given, sheet](Session& session) {
    Store store = session.open_store();
    Transaction transaction = store.read();
    return put_sheet(session, export_sheet(transaction, sheet, filter_in(transaction, *given)),
                     given->file);
  };
}

// The options that several commands take.
struct Shared {
  explicit Shared(Arguments& given)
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

Commands inventory_commands(const Given& given, const Shared& shared) {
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
           with_details(given, "parts", set_part)},
          {"part import",
           "Add or update parts from a CSV file: all rows or none",
           {{"FILE",
             "With the columns serial and kind, and perhaps model, vendor, warranty_end, host, "
             "position and note",
             &given->file, true},
            shared.dates,
            shared.dry_run},
           importing(given, Sheet::inventory)},
          {"part export", "Write the parts as CSV that `part import` reads", filters_and_file,
           exporting(given, Sheet::inventory)},
          {"part condemn", "Mark a part as faulty, so that it fails any host that a run sees it in",
           with_reason, on_a_part(given, "parts", "condemn", &given->why, condemn_part)},
          {"part clear", "Trust a faulty part again, as after its vendor's repair", with_reason,
           on_a_part(given, "parts", "clear", &given->why, clear_part)},
          {"part remove", "Say that a part has left its host; its history is kept", with_reason,
           on_a_part(given, "parts", "remove", &given->why, remove_part)}};
}

Commands spare_commands(const Given& given, const Shared& shared) {
  return {{"spare", "Keep the stock of spare parts"},
          {"spare list",
           "Show the stock against its minimums, and each spare",
           {shared.kind},
           given_to(given, list_spares)},
          {"spare add", "Put a part among the spares; it counts once it has passed", shared.details,
           with_details(given, "spares", add_spare)},
          {"spare import",
           "Add or update spares from a CSV file: all rows or none",
           {{"FILE",
             "With the columns serial and kind, and perhaps model, vendor, warranty_end, location, "
             "passed and note",
             &given->file, true},
            shared.dates,
            shared.dry_run},
           importing(given, Sheet::spares)},
          {"spare export",
           "Write the spares as CSV that `spare import` reads",
           {shared.kind, shared.output},
           exporting(given, Sheet::spares)},
          {"spare test",
           "Record a bench test of a kind that no run sees",
           {shared.serial,
            {"RESULT", "pass or fail", &given->test.result, true},
            {"--note", "How it was tested", &given->test.note},
            shared.dry_run},
           on_a_part(given, "spares", "test", &given->test, test_spare)},
          {"spare use",
           "Say that a spare has gone into a host, where no run would see that",
           {shared.serial,
            {"HOST", "The host's name", &given->fitting.host, true},
            {"--position", "Its slot; the part that was there is swapped out",
             &given->fitting.position},
            shared.dry_run},
           on_a_part(given, "spares", "use", &given->fitting, use_spare)},
          {"spare remove",
           "Take a spare out of the stock, unused",
           {shared.serial, shared.reason, shared.dry_run},
           on_a_part(given, "parts", "remove", &given->why, remove_part)},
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
  const auto given = std::make_shared<Arguments>();
  const Shared shared(*given);
  Commands commands = inventory_commands(given, shared);
  std::ranges::move(spare_commands(given, shared), std::back_inserter(commands));
  return commands;
}

}  // namespace requal::cli
