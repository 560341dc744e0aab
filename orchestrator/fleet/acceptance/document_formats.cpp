// The acceptance document as a page to print, and as a table.
#include "orchestrator/fleet/acceptance/fabric_picture.hpp"
#include "platform/csv.hpp"
#include "results/units.hpp"

namespace requal {
EmbeddedFiles acceptance_styles();
}

namespace requal::acceptance {
namespace {

using html::element;
using html::Html;
using html::text;

std::string words_of(Match match) {
  return match == Match::unread ? "not read" : replace_all(name_of(match), "_", " ");
}

std::string tickets_of(const std::vector<int64_t>& tickets) {
  return fmt::format("{}", fmt::join(tickets, ", "));
}

std::string outliers_of(const Spread& spread) {
  Strings words;
  for (const Outlier& it : spread.outliers) {
    words.push_back(fmt::format("{}{}: {}", it.host, it.part == kHostPart ? "" : " " + it.part,
                                format_quantity(it.value, spread.unit)));
  }
  if (spread.outlier_count > std::ssize(words)) {
    words.push_back(fmt::format("and {} more", spread.outlier_count - std::ssize(words)));
  }
  return join(words, "; ");
}

Html cells(const Strings& texts, const std::string& css_class = "") {
  Html row;
  for (const std::string& each : texts) {
    row += element("td", text(each), css_class);
  }
  return row;
}

Html bullets(const Strings& lines) {
  Html items;
  for (const std::string& line : lines) {
    items += element("li", text(line));
  }
  return lines.empty() ? Html() : element("ul", items);
}

Html table_if_any(const Strings& headings, const Html& rows) {
  return rows.markup.empty() ? rows : html::table(headings, rows);
}

Html heading(const Document& it) {
  const char* verdict = it.verdict == Verdict::pass   ? "accepted"
                        : it.verdict == Verdict::fail ? "not accepted"
                                                      : "inconclusive";
  const auto minute = [](int64_t at_ms) {
    return replace_all(format_time(at_ms).substr(0, 16), "T", " ");
  };
  return element(
      "header",
      element("h1", text(fmt::format("Delivery {}: ", it.name)) + element("b", text(verdict))) +
          element("p", text(summary_of(it) + ".")) +
          element("p",
                  text(fmt::format(
                      "Over {}, with the burn-in plan {}. Pass {} of this acceptance, which ran "
                      "from {} to {} UTC.{}",
                      it.scope, it.plan, it.pass, minute(it.started_ms), minute(it.ended_ms),
                      it.is_emulated
                          ? " These hosts are emulated, so their figures say nothing of hardware."
                          : "")),
                  "faint"),
      name_of(it.verdict));
}

Html hosts_table(const Document& document) {
  std::vector<HostLine> hosts = document.hosts;
  std::ranges::stable_sort(hosts, {}, [](const HostLine& it) {
    return std::pair(it.verdict == Verdict::pass, it.verdict);
  });
  Html rows;
  for (const HostLine& it : hosts) {
    Html reasons;
    for (const std::string& reason : it.reasons) {
      reasons += element("div", text(reason));
    }
    rows += element(
        "tr",
        cells({it.name, it.rack}, "name") + element("td", element("b", text(name_of(it.verdict)))) +
            cells({std::to_string(it.pass), tickets_of(it.tickets)}) + element("td", reasons),
        name_of(it.verdict));
  }
  return html::table({"Host", "Rack", "Verdict", "Pass", "Ticket", "Why"}, rows);
}

Html fabric_section(const FabricPicture& fabric) {
  if (fabric.boxes.empty()) {
    return {};
  }
  Wire sum;
  for (const Wire& wire : fabric.wires) {
    sum = {0, 0, sum.links + wire.links, sum.loaded + wire.loaded, sum.failed + wire.failed};
  }
  Html rows;
  for (const fabric::Finding& it : fabric.findings) {
    rows += element("tr", cells({it.code}, "name") +
                              cells({it.ticket ? std::to_string(*it.ticket) : "", it.summary}));
  }
  const auto key = [](const char* css_class, const char* words) {
    return Html{fmt::format(
               R"(<svg class="key" viewBox="0 0 30 8"><path class="{}" d="M0 4H30"/></svg>)",
               css_class)} +
           text(words);
  };
  return element(
             "figure",
             draw(fabric) +
                 element(
                     "figcaption",
                     key("loaded", "loaded") + key("idle", "not loaded") + key("broken", "failed") +
                         element("div",
                                 text(fmt::format(
                                     "{} of {} links were loaded, by {}, and {} failed.{}",
                                     sum.loaded, sum.links,
                                     fabric.has_counters ? "the switches' counters"
                                                         : "the tests that ran",
                                     sum.failed,
                                     fabric.is_mapped ? ""
                                                      : " No scan has mapped their switches."))))) +
         table_if_any({"Finding", "Ticket", "Where and what"}, rows) +
         (fabric.unplaced.empty()
              ? Html()
              : element("h3", text("Faults that could not be placed")) + bullets(fabric.unplaced));
}

Html histogram(const Spread& spread) {
  const int tallest = std::ranges::max(spread.bins);
  std::string bars;
  for (size_t bin = 0; bin < spread.bins.size(); ++bin) {
    if (spread.bins[bin] > 0) {
      bars += fmt::format("M{} 16v-{}", (4 * bin) + 2, 3 + (13 * spread.bins[bin] / tallest));
    }
  }
  return {fmt::format(R"(<svg class="bins" viewBox="0 0 {} 16"><path d="{}"/></svg>)",
                      4 * spread.bins.size(), bars)};
}

Html figures_table(const Document& document) {
  Html rows;
  for (const Spread& it : document.figures) {
    rows += element(
        "tr", element("td", text(it.check + " " + replace_all(it.figure, "_", " ")) +
                                element("div", text(it.limit), "faint")) +
                  cells({std::to_string(it.count), format_quantity(it.least, it.unit),
                         format_quantity(it.median, it.unit), format_quantity(it.most, it.unit)},
                        "name") +
                  element("td", histogram(it)) + cells({outliers_of(it)}));
  }
  return table_if_any(
      {"Figure and limit", "Parts", "Least", "Median", "Most", "Spread", "Outliers"}, rows);
}

Html parts_table(const Document& document) {
  Html rows;
  const auto add = [&](const std::string& host, const PartLine& it) {
    const Html match = text(words_of(it.match));
    rows += element("tr",
                    cells({host, it.name.empty() ? it.kind : it.name, it.serial}, "name") +
                        cells({it.model, it.firmware}) +
                        element("td", (it.is_wrong() ? element("b", match) : match) +
                                          element("div", text(it.note))),
                    it.is_wrong() ? "fail" : "");
  };
  for (const HostLine& host : document.hosts) {
    std::ranges::for_each(host.parts, std::bind_front(add, host.name));
  }
  for (const PackedPart& it : document.not_found) {
    add(it.host, {it.kind, "", it.serial, it.model, it.firmware, Match::missing,
                  "it is in no host that was surveyed"});
  }
  return table_if_any({"Host", "Part", "Serial", "Model", "Firmware", "Packing list"}, rows);
}

}  // namespace

std::string as_html(const Document& document) {
  const Html evidence =
      element("p", text(fmt::format("The results of {} runs are listed with their SHA-256 in "
                                    "evidence.sha256, whose own is:",
                                    std::ranges::count(document.evidence, '\n')))) +
      element("code", text(document.checksum));
  return html::page("Delivery " + document.name,
                    heading(document) + section("Hosts", hosts_table(document)) +
                        section("Fabric", fabric_section(document.fabric)) +
                        section("Figures over the batch", figures_table(document)) +
                        section("Serials and firmware", parts_table(document)) +
                        section("Not checked", bullets(document.not_checked)) +
                        section("Evidence", element("div", evidence, "whole")),
                    std::string(acceptance_styles().at("acceptance")));
}

std::string as_csv(const Document& document) {
  const Strings columns{"section", "host",     "item",  "result", "detail", "ticket", "serial",
                        "model",   "firmware", "count", "least",  "median", "most",   "unit"};
  std::string table = csv_line(columns);
  const auto add = [&](Strings row) {
    row.resize(columns.size());
    table += csv_line(row);
  };
  add({"delivery", "", document.name, name_of(document.verdict), summary_of(document)});
  for (const HostLine& host : document.hosts) {
    add({"host", host.name, "", name_of(host.verdict), join(host.reasons, "; "),
         tickets_of(host.tickets)});
    for (const PartLine& it : host.parts) {
      add({"part", host.name, it.name.empty() ? it.kind : it.name, words_of(it.match), it.note, "",
           it.serial, it.model, it.firmware});
    }
  }
  for (const PackedPart& it : document.not_found) {
    add({"part", it.host, it.kind, words_of(Match::missing), "it is in no host that was surveyed",
         "", it.serial, it.model, it.firmware});
  }
  for (const fabric::Finding& it : document.fabric.findings) {
    add({"link", it.host(), it.code, "fail", it.summary,
         it.ticket ? std::to_string(*it.ticket) : ""});
  }
  for (const std::string& fault : document.fabric.unplaced) {
    add({"link", "", "unplaced", "inconclusive", fault});
  }
  for (const Spread& it : document.figures) {
    add({"figure", "", it.check + " " + it.figure, it.limit, outliers_of(it), "", "", "", "",
         std::to_string(it.count), fmt::format("{:g}", it.least), fmt::format("{:g}", it.median),
         fmt::format("{:g}", it.most), it.unit});
  }
  for (const std::string& what : document.not_checked) {
    add({"not checked", "", "", "", what});
  }
  add({"evidence", "", "sha256", "", document.checksum});
  return table;
}

}  // namespace requal::acceptance
