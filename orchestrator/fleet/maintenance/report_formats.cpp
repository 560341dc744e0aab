// The report on a period, for a terminal, a browser and a spreadsheet.
#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "orchestrator/fleet/maintenance/report.hpp"
#include "platform/calendar.hpp"
#include "platform/csv.hpp"
#include "platform/error.hpp"
#include "platform/json.hpp"
#include "results/html.hpp"
#include "results/table.hpp"

namespace requal::maintenance {
namespace {

constexpr size_t kMostCountsShown = 25;
constexpr size_t kMostFailuresShown = 500;
constexpr const char* kNoFigure = "-";
constexpr const char* kEmulatedWarning =
    "Emulated hosts are counted here. Their figures say nothing about real hardware.";
constexpr const char* kStyle = R"(header { --tone: var(--link); }
h2 + p { margin: 0 0 0.5rem; }
.counts table { table-layout: fixed; }
.counts th:first-child { width: 28%; }
.list td { font-size: 0.9em; }
.list td:nth-child(-n + 2) { white-space: nowrap; }
section { overflow-x: auto; }
@media print { body { font-size: 11px; } h2, h2 + p { break-after: avoid; } section { overflow: visible; } }
)";

// One table, in words, as the terminal and the page both show it.
struct Sheet {
  std::string title;
  std::string note;
  Strings headings;
  std::vector<Strings> rows;
  std::string style = "counts";
};

std::string counted(int64_t count, const std::string& what) {
  return fmt::format("{} {}{}", count, what, count == 1 ? "" : "s");
}

std::string with_emulated(int64_t count, int64_t emulated) {
  return emulated == 0 ? std::to_string(count) : fmt::format("{} ({} emulated)", count, emulated);
}

std::string known(const std::string& name) { return name.empty() ? "not known" : name; }

std::string kind_text(const std::string& kind) {
  const auto own = enum_named<PartKind>(kind);
  return own ? label_of(*own) : kind;
}

std::string time_text(const std::optional<double>& time_s) {
  constexpr int64_t kHourS = 3600;
  if (!time_s) {
    return kNoFigure;
  }
  const int64_t hours = std::llround(*time_s / kHourS);
  return hours < 48 ? format_duration(Seconds(*time_s))
                    : fmt::format("{} d {} h", hours / 24, hours % 24);
}

void cut(Sheet& sheet, size_t most, size_t all, const std::string& whole_in) {
  if (all > most) {
    sheet.rows.resize(most);
    sheet.note += fmt::format("{}These are the first {} of {}; see {}.",
                              sheet.note.empty() ? "" : " ", most, all, whole_in);
  }
}

Sheet counts_sheet(const std::string& by, const std::vector<FailureCount>& counts,
                   const std::string& note = "") {
  const bool is_of_racks = by == "Rack";
  Sheet sheet{"Failures by " + lower(by),
              note,
              {by, "Failures", is_of_racks ? "Hosts" : "Parts",
               is_of_racks ? "Per 100 hosts a year" : "Per 100 a year"}};
  for (const FailureCount& count : counts) {
    const std::string kind = kind_text(count.kind);
    sheet.rows.push_back(
        {is_of_racks                                              ? known(count.name)
         : by == "Part" || (count.kind == "host" && by == "Slot") ? kind
                                                                  : kind + ": " + known(count.name),
         with_emulated(count.failures, count.emulated), std::to_string(count.population),
         count.per_100_a_year ? fmt::format("{:.1f}", *count.per_100_a_year) : kNoFigure});
  }
  cut(sheet, kMostCountsShown, counts.size(), "the CSV or the JSON");
  return sheet;
}

Sheet repairs_sheet(const Report& report) {
  Sheet sheet{"Time to repair",
              "From opening to closing, of the tickets that were closed in the period.",
              {"Impact", "Closed", "Median", "90th percentile", "Longest", "Left open"}};
  for (const RepairTimes& times : report.time_to_repair) {
    if (times.closed + times.left_open > 0) {
      sheet.rows.push_back({times.impact, std::to_string(times.closed), time_text(times.median_s),
                            time_text(times.p90_s), time_text(times.longest_s),
                            std::to_string(times.left_open)});
    }
  }
  return sheet;
}

Sheet deadlines_sheet(const Report& report) {
  Sheet sheet{"Deadlines",
              "Of the tickets that were opened in the period. One that is overdue has missed.",
              {"Deadline", "Met", "Missed", "Share met", "Not yet due", "None set"}};
  for (const DeadlineCount& count : report.deadlines) {
    if (count.met + count.missed + count.pending + count.not_set > 0) {
      // Rounded down, so that 100% means that none was missed.
      sheet.rows.push_back(
          {count.impact + ": " + count.deadline, std::to_string(count.met),
           std::to_string(count.missed),
           count.met_percent
               ? fmt::format("{:.1f}%", std::floor((*count.met_percent * 10) + 1e-9) / 10)
               : kNoFigure,
           std::to_string(count.pending), std::to_string(count.not_set)});
    }
  }
  return sheet;
}

Sheet spares_sheet(const Report& report) {
  Sheet sheet{"Spares used", "", {"Model", "Used"}};
  for (const SpareCount& count : report.spares_used) {
    sheet.rows.push_back({kind_text(count.kind) + ": " + known(count.model),
                          with_emulated(count.used, count.emulated)});
  }
  return sheet;
}

Sheet failures_sheet(const Report& report) {
  Sheet sheet{.title = "Each failure",
              .headings = {"Ticket", "Opened", "Host", "Part", "Finding", "Outcome"},
              .style = "list"};
  for (const Failure& each : report.failures) {
    sheet.rows.push_back({std::to_string(each.ticket),
                          format_local_time(each.at_ms, report.period.zone).substr(0, 10),
                          each.host + (each.emulated ? " (emulated)" : ""),
                          kind_text(each.kind) + (each.serial.empty() ? "" : " " + each.serial) +
                              (each.slot.empty() ? "" : ", " + each.slot),
                          printable(each.summary, 200), each.outcome});
  }
  cut(sheet, std::min(kMostFailuresShown, sheet.rows.size()), report.failure_count, "the JSON");
  return sheet;
}

std::vector<Sheet> sheets_of(const Report& report) {
  return {counts_sheet("Part", report.by_part,
                       "A part counts once in each ticket that was opened in the period. Rates are "
                       "of the parts that the hosts have now."),
          counts_sheet("Model", report.by_model),
          counts_sheet("Slot", report.by_slot),
          counts_sheet("Rack", report.by_rack),
          repairs_sheet(report),
          deadlines_sheet(report),
          spares_sheet(report)};
}

std::string title_of(const Report& report) {
  return "Hardware report" + (report.pool.empty() ? "" : " for pool " + report.pool);
}

Strings summary_of(const Report& report) {
  const Period& period = report.period;
  int64_t spares = 0;
  for (const SpareCount& count : report.spares_used) {
    spares += count.used;
  }
  return {fmt::format("From {} to {}.", format_local_time(period.from_ms, period.zone),
                      format_local_time(period.to_ms, period.zone)),
          fmt::format("{} in {}, among {}; {} used.{}", counted(report.failure_count, "failure"),
                      counted(report.tickets, "ticket"), counted(report.hosts, "host"),
                      counted(spares, "spare"),
                      report.voided_tickets == 0
                          ? ""
                          : " Left out: " + counted(report.voided_tickets, "voided ticket") + ".")};
}

std::string as_terminal_text(const Report& report) {
  std::string text = printable(title_of(report)) + "\n" + join(summary_of(report), "\n") + "\n";
  text += report.has_emulated_hosts ? std::string(kEmulatedWarning) + "\n" : "";
  for (Sheet& sheet : sheets_of(report)) {
    if (sheet.rows.empty()) {
      text += "\n" + sheet.title + ": none\n";
      continue;
    }
    std::ranges::transform(sheet.headings, sheet.headings.begin(), upper);
    sheet.rows.insert(sheet.rows.begin(), sheet.headings);
    text += "\n" + sheet.title + "\n" + (sheet.note.empty() ? "" : "  " + sheet.note + "\n") +
            format_table(sheet.rows, "  ");
  }
  return text;
}

html::Html section_of(const Sheet& sheet) {
  using namespace html;
  Html rows;
  for (const Strings& row : sheet.rows) {
    Html cells;
    for (const std::string& cell : row) {
      cells += element("td", text(cell));
    }
    rows += element("tr", cells);
  }
  const std::string note = sheet.rows.empty() ? "None." : sheet.note;
  return element(
      "section",
      section(sheet.title, (note.empty() ? Html{} : element("p", text(note), "faint")) +
                               (sheet.rows.empty() ? rows : table(sheet.headings, rows))),
      sheet.style);
}

std::string as_html(const Report& report) {
  using namespace html;
  Html heading = element("h1", text(title_of(report)));
  for (const std::string& line : summary_of(report)) {
    heading += element("p", text(line));
  }
  if (report.has_emulated_hosts) {
    heading += element("p", element("strong", text(kEmulatedWarning)));
  }
  heading += element("p", text("Made at " + format_local_time(report.made_ms, report.period.zone)),
                     "faint");
  Html body = element("header", heading);
  for (const Sheet& sheet : sheets_of(report)) {
    body += section_of(sheet);
  }
  return page(title_of(report), body + section_of(failures_sheet(report)), kStyle);
}

std::string cell_of(const json::value& value) {
  return value.is_string()   ? as_text(value)
         : value.is_null()   ? ""
         : value.is_double() ? fmt::format("{:.3f}", value.as_double())
                             : dump_json(value);
}

// One figure a row, which a spreadsheet can filter and pivot. The names are the JSON's.
std::string as_csv(const Report& report) {
  std::string text = csv_line({"table", "group", "name", "figure", "value"});
  for (const auto& [figure, value] : std::initializer_list<std::pair<const char*, std::string>>{
           {"from", format_time(report.period.from_ms)},
           {"to", format_time(report.period.to_ms)},
           {"zone", report.period.zone},
           {"pool", report.pool},
           {"hosts", std::to_string(report.hosts)},
           {"tickets", std::to_string(report.tickets)},
           {"voided_tickets", std::to_string(report.voided_tickets)},
           {"failure_count", std::to_string(report.failure_count)},
           {"has_emulated_hosts", fmt::to_string(report.has_emulated_hosts)}}) {
    text += csv_line({"summary", "", "", figure, value});
  }
  const auto add = [&](const char* table, const json::value& rows, const char* group,
                       const char* name) {
    for (const json::value& row : as_array(rows)) {
      for (const auto& figure : as_object(row)) {
        if (figure.key() != group && figure.key() != name) {
          text += csv_line({table, text_member(row, group), text_member(row, name),
                            std::string(figure.key()), cell_of(figure.value())});
        }
      }
    }
  };
  add("by_part", to_json(report.by_part), "kind", "name");
  add("by_model", to_json(report.by_model), "kind", "name");
  add("by_slot", to_json(report.by_slot), "kind", "name");
  add("by_rack", to_json(report.by_rack), "kind", "name");
  add("time_to_repair", to_json(report.time_to_repair), "impact", "");
  add("deadlines", to_json(report.deadlines), "impact", "deadline");
  add("spares_used", to_json(report.spares_used), "kind", "model");
  return text;
}

}  // namespace

ReportFormat format_named(const std::string& word) {
  const std::string name = lower(word);
  if (const auto format = enum_named<ReportFormat>(name == "htm"   ? "html"
                                                   : name == "txt" ? "text"
                                                                   : name)) {
    return *format;
  }
  throw InputError(unknown_word("format", printable(word, 40), enum_names<ReportFormat>()));
}

std::string format_report(const Report& report, ReportFormat format) {
  switch (format) {
    case ReportFormat::html:
      return as_html(report);
    case ReportFormat::csv:
      return as_csv(report);
    case ReportFormat::json:
      return pretty_json(to_json(report));
    default:
      return as_terminal_text(report);
  }
}

}  // namespace requal::maintenance
