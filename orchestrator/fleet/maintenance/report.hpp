#pragma once
// Failures, repairs, deadlines and spares over a period.
#include "orchestrator/store/part_records.hpp"

namespace requal::maintenance {

// As it was typed. With nothing, it is the last 30 days.
struct PeriodWords {
  std::string name;  // "last-month", "2026-Q1", "90d"
  std::string from;
  std::string to;  // a day alone is taken whole
  std::string zone;
};

struct Period {
  int64_t from_ms = 0;
  int64_t to_ms = 0;  // the first moment after it
  std::string zone;
};
BOOST_DESCRIBE_STRUCT(Period, (), (from_ms, to_ms, zone))

// Throws InputError.
Period period_of(const PeriodWords& words, int64_t now_ms);

// One part in one ticket.
struct Failure {
  int64_t ticket = 0;
  int64_t at_ms = 0;
  std::string host;
  std::string rack;
  std::string kind;
  std::string serial;
  std::string model;
  std::string slot;
  std::string summary;
  std::string outcome;  // "open", "closed", or what was done to the part
  bool emulated = false;
};
BOOST_DESCRIBE_STRUCT(Failure, (),
                      (ticket, at_ms, host, rack, kind, serial, model, slot, summary, outcome,
                       emulated))

struct FailureCount {
  std::string kind;  // empty for a rack
  std::string name;  // of the model, the slot or the rack; empty if that is not known
  int64_t failures = 0;
  int64_t emulated = 0;    // of those
  int64_t population = 0;  // parts, or a rack's hosts, as there are now
  std::optional<double> per_100_a_year;
};
BOOST_DESCRIBE_STRUCT(FailureCount, (),
                      (kind, name, failures, emulated, population, per_100_a_year))

// From opening to closing, of the tickets that were closed in the period.
struct RepairTimes {
  std::string impact;  // or "all"
  int64_t closed = 0;
  int64_t left_open = 0;  // at the period's end
  std::optional<double> median_s;
  std::optional<double> p90_s;
  std::optional<double> longest_s;
};
BOOST_DESCRIBE_STRUCT(RepairTimes, (), (impact, closed, left_open, median_s, p90_s, longest_s))

// Of the tickets that were opened in the period, as they stand now.
struct DeadlineCount {
  std::string impact;
  std::string deadline;  // "response" or "restore"
  int64_t met = 0;
  int64_t missed = 0;
  int64_t pending = 0;
  int64_t not_set = 0;
  std::optional<double> met_percent;  // of those that were met or missed
};
BOOST_DESCRIBE_STRUCT(DeadlineCount, (),
                      (impact, deadline, met, missed, pending, not_set, met_percent))

struct SpareCount {
  std::string kind;
  std::string model;
  int64_t used = 0;
  int64_t emulated = 0;
};
BOOST_DESCRIBE_STRUCT(SpareCount, (), (kind, model, used, emulated))

struct Report {
  static constexpr size_t kMostListed = 10'000;

  Period period;
  std::string pool;  // empty for all
  int64_t made_ms = 0;
  int64_t hosts = 0;
  int64_t tickets = 0;  // that were opened
  int64_t voided_tickets = 0;
  int64_t failure_count = 0;
  bool has_emulated_hosts = false;
  // Each has the most failures first.
  std::vector<FailureCount> by_part;
  std::vector<FailureCount> by_model;
  std::vector<FailureCount> by_slot;
  std::vector<FailureCount> by_rack;
  std::vector<RepairTimes> time_to_repair;
  std::vector<DeadlineCount> deadlines;
  std::vector<SpareCount> spares_used;
  std::vector<Failure> failures;  // the first kMostListed
};
BOOST_DESCRIBE_STRUCT(Report, (),
                      (period, pool, made_ms, hosts, tickets, voided_tickets, failure_count,
                       has_emulated_hosts, by_part, by_model, by_slot, by_rack, time_to_repair,
                       deadlines, spares_used, failures))

// Throws InputError for a pool that has no host.
Report make_report(Transaction& transaction, const Period& period, const std::string& pool,
                   int64_t now_ms);

BOOST_DEFINE_ENUM_CLASS(ReportFormat, text, html, csv, json)

// Takes a file's ending too. Throws InputError.
ReportFormat format_named(const std::string& word);
std::string format_report(const Report& report, ReportFormat format);

}  // namespace requal::maintenance
