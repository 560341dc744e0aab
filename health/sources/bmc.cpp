#include "health/sources/bmc.hpp"

#include <set>

#include <re2/re2.h>

#include "platform/digest.hpp"

namespace requal::health {
namespace {

// An entry that is new and seems older than this was dated by a wrong clock.
constexpr int64_t kLongestUnreadMs = 600'000;

bool says(std::string_view text, const RE2& pattern) {
  return RE2::PartialMatch(lower(text), pattern);
}

}  // namespace

SensorKind kind_by_name(std::string_view name) {
  static const RE2 kLeak("leak", RE2::Latin1);
  static const RE2 kPump("pump", RE2::Latin1);
  static const RE2 kFan("fan", RE2::Latin1);
  static const RE2 kTemperature("temp|therm", RE2::Latin1);
  static const RE2 kSupply(R"(\bpsu?(?:\b|[\d_])|power ?(?:supply|unit)|pwr ?unit)", RE2::Latin1);
  return says(name, kLeak)          ? SensorKind::leak
         : says(name, kTemperature) ? SensorKind::temperature
         : says(name, kPump)        ? SensorKind::pump
         : says(name, kFan)         ? SensorKind::fan
         : says(name, kSupply)      ? SensorKind::power_supply
                                    : SensorKind::other;
}

std::string fault_of(SensorKind kind, bool is_critical) {
  switch (kind) {
    case SensorKind::leak:
      return "coolant-leak";
    case SensorKind::pump:
      return is_critical ? "pump-failed" : "sensor-warning";
    case SensorKind::fan:
      return is_critical ? "fan-failed" : "sensor-warning";
    case SensorKind::power_supply:
      return is_critical ? "power-supply-failed" : "sensor-warning";
    case SensorKind::temperature:
      return is_critical ? "host-overheating" : "sensor-warning";
    default:
      return is_critical ? "sensor-critical" : "sensor-warning";
  }
}

std::string fault_in_entry(std::string_view text) {
  static const RE2 kMemory(R"(uncorrectable (?:ecc|memory)|multi-bit memory error)", RE2::Latin1);
  static const RE2 kCorrected(R"(\bcorrectable (?:ecc|memory error))", RE2::Latin1);
  static const RE2 kBus(R"(bus fatal error|\bfatal nmi|pci serr)", RE2::Latin1);
  static const RE2 kCpu(R"(\bierr\b|thermal trip|uncorrectable (?:machine check|cpu-complex))",
                        RE2::Latin1);
  return says(text, kMemory)      ? "memory-uncorrected-error"
         : says(text, kCorrected) ? "memory-corrected-errors"
         : says(text, kBus)       ? "pcie-fatal-error"
         : says(text, kCpu)       ? "machine-check"
                                  : "";
}

std::string critical_fault_of(std::string_view sensor) {
  return kind_by_name(sensor) == SensorKind::leak ? "coolant-leak" : "bmc-critical-event";
}

void take_entries(const std::string& log, const std::vector<LogEntry>& entries, LogMemory& memory,
                  int64_t now_ms, Look& look) {
  const bool is_first = !memory.contains(log);
  Strings& kept = memory[log];
  const std::set<std::string> known(kept.begin(), kept.end());
  kept.clear();
  for (const LogEntry& entry : entries) {
    if (entry.fault.empty()) {
      continue;
    }
    const std::string time = entry.at_ms ? format_time(*entry.at_ms) : "";
    kept.push_back(content_id(join({entry.id, time, entry.text})).substr(0, 12));
    if (is_first ? entry.at_ms > now_ms - kDayMs : !known.contains(kept.back())) {
      look.happened(entry.fault, entry.sensor, 1, "the BMC logged: " + entry.text);
      if (is_first || entry.at_ms > now_ms - kLongestUnreadMs) {
        look.events.back().at = {Clock::calendar,
                                 static_cast<double>(entry.at_ms.value_or(now_ms)) / 1000};
      }
    }
  }
}

}  // namespace requal::health
