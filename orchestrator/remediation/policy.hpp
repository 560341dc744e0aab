#pragma once
// What a cluster lets the engine do by itself, and within what limits.
#include <map>

#include "health/catalog.hpp"
#include "orchestrator/remediation/provider.hpp"

namespace requal::remediation {

BOOST_DEFINE_ENUM_CLASS(Mode, active, shadow)

// With no faults and no detectors, it is of every fault.
struct Consent {
  Strings faults;
  Strings detectors;
  Strings nodes;  // as the shell matches file names; empty for all
  Remedy up_to = Remedy::reboot;
};
BOOST_DESCRIBE_STRUCT(Consent, (), (faults, detectors, nodes, up_to))

struct Policy {
  static constexpr size_t kMostBytes = 256 * kKiB;

  Mode mode = Mode::active;
  std::vector<Consent> automatic;
  bool cordons_at_once = true;
  int64_t remind_ms = 4 * kHourMs;
  int64_t outside_lasts_ms = 5 * kMinuteMs;
  std::map<std::string, std::string> names;  // faults, by another monitor's names in lower case

  int64_t wait_ms = 2 * kHourMs;
  bool never_interrupts = false;
  int64_t checkpoint_ms = 0;
  int64_t drain_limit_ms = kHourMs;
  int64_t act_limit_ms = kHourMs;
  int64_t rejoin_limit_ms = 30 * kMinuteMs;

  int64_t cooldown_ms = 30 * kMinuteMs;
  int per_pool = 1;
  int most_out_percent = 10;
  int label_requests_an_hour = 5;
  int escalate_after = 2;
  int64_t escalate_window_ms = 7 * kDayMs;
  int64_t critical_window_ms = 10 * kDayMs;

  int breaker_percent = 2;
  int breaker_least = 3;
  int breaker_most = 20;
  int64_t breaker_window_ms = 10 * kMinuteMs;
  int64_t breaker_long_window_ms = kDayMs;

  bool requeues_jobs = false;
  int job_retries = 0;
  int warnings_a_day = 3;

  bool power_cycles = false;
  bool erases_drives = false;
  int64_t second_fault_window_ms = 30 * kDayMs;

  // Of what is allowed, and likely unwise.
  [[nodiscard]] Strings warnings() const;
};
BOOST_DESCRIBE_STRUCT(Policy, (),
                      (mode, automatic, cordons_at_once, remind_ms, outside_lasts_ms, names,
                       wait_ms, never_interrupts, checkpoint_ms, drain_limit_ms, act_limit_ms,
                       rejoin_limit_ms, cooldown_ms, per_pool, most_out_percent,
                       label_requests_an_hour, escalate_after, escalate_window_ms,
                       critical_window_ms, breaker_percent, breaker_least, breaker_most,
                       breaker_window_ms, breaker_long_window_ms, requeues_jobs, job_retries,
                       warnings_a_day, power_cycles, erases_drives, second_fault_window_ms))

// Throws InputError, naming the line.
Policy read_policy(std::string_view text, const std::string& file,
                   const health::FaultCatalog& catalog);

// "79" and "Xid 79" as "xid-79". Throws InputError if the catalog has no such fault.
std::string fault_named(const std::string& word, const health::FaultCatalog& catalog);

// "30 min 00 s"
std::string duration_text(int64_t time_ms);

}  // namespace requal::remediation
