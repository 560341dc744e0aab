#include "health/board.hpp"

#include <algorithm>

#include "health/cascade.hpp"

namespace requal::health {
namespace {

constexpr Seconds kSilence = 4 * kHeartbeat;

// An agent that has lost its ledger must not take back a fatal event by that.
void carry_over(const AgentReport& earlier, AgentReport& report, const FaultCatalog& catalog) {
  for (const Episode& episode : earlier.episodes) {
    const Fault fault = as_the_line_has_it(catalog.find(episode.fault), episode.fix);
    const bool is_mended = fault.fix == Fix::reboot && earlier.boot_id != report.boot_id;
    const bool is_told_again = std::ranges::any_of(report.episodes, [&](const Episode& other) {
      return other.fault == episode.fault && other.device == episode.device && !other.is_condition;
    });
    if (!episode.is_condition && !episode.is_dismissed && fault.fix != Fix::none &&
        fault.times == 1 && !is_mended && !is_told_again &&
        report.episodes.size() < 2 * Ledger::kMostEpisodes) {
      report.episodes.push_back(episode);
    }
  }
}

void keep_dismissals(const AgentReport& earlier, AgentReport& report) {
  for (Episode& episode : report.episodes) {
    const auto same = std::ranges::find(earlier.episodes, episode.number, &Episode::number);
    episode.is_dismissed =
        episode.is_dismissed || (same != earlier.episodes.end() && same->is_dismissed &&
                                 (episode.is_condition || episode.count == same->count));
  }
}

}  // namespace

void add_blind_spots(const AgentReport& report, int64_t now_ms, const std::string& prefix,
                     std::vector<BlindSpot>& spots) {
  for (const BlindSpot& spot : report.blind_spots) {
    spots.push_back({prefix + spot.source, spot.device, spot.reason});
  }
  if (std::chrono::milliseconds(now_ms - report.sent_ms) > kSilence) {
    spots.push_back(
        {prefix + "agent", "", "it has been silent since " + format_time(report.sent_ms)});
  }
}

bool keep_report(AgentReport& kept, AgentReport report, const FaultCatalog& catalog,
                 int64_t now_ms) {
  if (kept.boot_id == report.boot_id && kept.uptime_ms > report.uptime_ms) {
    return false;
  }
  for (Episode& episode : report.episodes) {
    episode.shift(now_ms - report.sent_ms);
  }
  report.sent_ms = now_ms;
  keep_dismissals(kept, report);
  carry_over(kept, report, catalog);
  std::erase_if(report.episodes, [](const Episode& episode) { return !episode.is_open(); });
  // A guest speaks for itself alone.
  std::erase_if(report.guests, [&](const Guest& guest) {
    return report.side == Side::guest || guest.name == report.name;
  });
  kept = std::move(report);
  return true;
}

bool has_news(const AgentReport& kept, const AgentReport& report, const FaultCatalog& catalog) {
  // A condition is counted at each look, and is news only as it comes due.
  const auto is_unchanged = [&](const Episode& old, const Episode& now) {
    if (old.number != now.number || old.fault != now.fault || old.device != now.device ||
        old.fix != now.fix || old.is_condition != now.is_condition || !now.is_open() ||
        (now.is_dismissed && !old.is_dismissed) || (now.is_latched && !old.is_latched)) {
      return false;
    }
    if (!now.is_condition) {
      return old.count == now.count;
    }
    const Fault fault = catalog.find(now.fault);
    return old.is_due(fault, kept.sent_ms) == now.is_due(fault, report.sent_ms);
  };
  return kept.name != report.name || kept.boot_id != report.boot_id || kept.side != report.side ||
         kept.relayed_by != report.relayed_by || kept.dropped != report.dropped ||
         kept.blind_spots != report.blind_spots || kept.versions != report.versions ||
         (report.side == Side::host && kept.guests != report.guests) ||
         !std::ranges::equal(kept.episodes, report.episodes, is_unchanged);
}

std::vector<SidedEpisode> share_of(const std::string& guest, const AgentReport& host,
                                   const FaultCatalog& catalog) {
  const auto listed = std::ranges::find(host.guests, guest, &Guest::name);
  std::vector<SidedEpisode> episodes;
  for (const Episode& episode : host.episodes) {
    if (episode.address.empty()
            ? catalog.find(episode.fault).hardware
            : listed != host.guests.end() && is_one_of(episode.address, listed->addresses)) {
      episodes.push_back({&episode, Side::host});
    }
  }
  return episodes;
}

NodeHealth health_from(std::vector<Alert> alerts, std::vector<BlindSpot> blind_spots) {
  NodeHealth health{.alerts = std::move(alerts), .blind_spots = std::move(blind_spots)};
  for (const Alert& alert : health.alerts) {
    const bool degrades = alert.severity != Severity::info || alert.action != Fix::none;
    health.degraded = health.degraded || degrades;
    health.unmapped += degrades && !alert.mapped ? 1 : 0;
    health.action = std::max(health.action, alert.action);
  }
  return health;
}

void Board::accept(AgentReport report, const FaultCatalog& catalog, int64_t now_ms) {
  AgentReport& kept = reports[report.name];
  if (keep_report(kept, std::move(report), catalog, now_ms)) {
    std::erase_if(hosts, [&](const auto& each) { return each.second == kept.name; });
    for (const Guest& guest : kept.guests) {
      hosts[guest.name] = kept.name;
    }
  }
}

NodeHealth Board::health_of(const std::string& name, const FaultCatalog& catalog,
                            int64_t now_ms) const {
  std::vector<SidedEpisode> episodes;
  std::vector<BlindSpot> spots;
  if (const auto own = reports.find(name); own != reports.end()) {
    for (const Episode& episode : own->second.episodes) {
      episodes.push_back({&episode, own->second.side});
    }
    add_blind_spots(own->second, now_ms, "", spots);
  } else {
    spots.push_back({"agent", "", "it has never reported"});
  }
  if (const auto place = hosts.find(name); place != hosts.end()) {
    const AgentReport& host = reports.at(place->second);
    std::ranges::copy(share_of(name, host, catalog), std::back_inserter(episodes));
    add_blind_spots(host, now_ms, "host ", spots);
  }
  return health_from(standing_alerts(episodes, catalog, now_ms), std::move(spots));
}

}  // namespace requal::health
