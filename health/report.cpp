#include "health/report.hpp"

#include <algorithm>

#include <fmt/format.h>

namespace requal::health {
namespace {

constexpr size_t kLongestText = 500;
constexpr size_t kMostItems = 2000;
// Past any time or count, and small enough that sums of many cannot overflow.
constexpr double kLargestNumber = 1e15;

void make_harmless(json::value& value) {
  if (json::string* text = value.if_string()) {
    if (const std::string clean = printable(*text, kLongestText); clean != *text) {
      *text = clean;
    }
  } else if (value.is_number() && std::abs(as_number(value)) > kLargestNumber) {
    throw JsonError("a number is out of range");
  } else if (json::array* items = value.if_array()) {
    if (items->size() > kMostItems) {
      throw JsonError(fmt::format("a list has more than {} items", kMostItems));
    }
    std::ranges::for_each(*items, make_harmless);
  } else if (json::object* members = value.if_object()) {
    for (auto& each : *members) {
      make_harmless(each.value());
    }
  }
}

// The catalog's names: a word of them goes into metrics, and an Xid's number is read from its own.
bool is_fault_name(const std::string& name) {
  const size_t number_at = name.starts_with("xid-") ? 4 : (name.starts_with("sxid-") ? 5 : 0);
  const char* letters = number_at > 0 ? "0123456789" : "abcdefghijklmnopqrstuvwxyz0123456789-";
  return name.size() > number_at && name.size() <= (number_at > 0 ? number_at + 6 : 60) &&
         name.find_first_not_of(letters, number_at) == std::string::npos;
}

}  // namespace

AgentReport report_of(const Ledger& ledger) {
  AgentReport report{.boot_id = ledger.boot_id,
                     .sent_ms = ledger.now_ms,
                     .uptime_ms = ledger.now_ms - ledger.booted_ms,
                     .episodes = ledger.episodes,
                     .dropped = ledger.dropped,
                     .blind_spots = ledger.blind_spots()};
  std::erase_if(report.episodes, [](const Episode& episode) { return episode.is_delivered; });
  for (const auto& [name, state] : ledger.sources) {
    report.versions.insert(report.versions.end(), state.versions.begin(), state.versions.end());
  }
  return report;
}

void note_delivered(Ledger& ledger, const AgentReport& report) {
  for (const Episode& sent : report.episodes) {
    const auto kept = std::ranges::find(ledger.episodes, sent.number, &Episode::number);
    if (!sent.is_open() && kept != ledger.episodes.end()) {
      kept->is_delivered = true;
    }
  }
}

AgentReport read_report(std::string_view text) {
  if (text.size() > AgentReport::kMostBytes) {
    throw JsonError("the report is larger than 2 MiB");
  }
  return report_from(parse_json(text));
}

AgentReport report_from(json::value document) {
  if (as_number(member(document, "version")) != AgentReport().version) {
    throw JsonError("the report is of a version that this requal does not know");
  }
  make_harmless(document);
  auto report = from_json<AgentReport>(document);
  if (report.episodes.size() > Ledger::kMostEpisodes) {
    throw JsonError(fmt::format("the report has more than {} episodes", Ledger::kMostEpisodes));
  }
  for (const Episode& episode : report.episodes) {
    if (!is_fault_name(episode.fault)) {
      throw JsonError(fmt::format("'{}' cannot be the name of a fault", episode.fault));
    }
  }
  return report;
}

}  // namespace requal::health
