#include "orchestrator/fleet/maintenance/report.hpp"

#include <algorithm>
#include <map>
#include <set>

#include <fmt/format.h>

#include "orchestrator/fleet/parts/resolutions.hpp"
#include "orchestrator/store/window_records.hpp"
#include "orchestrator/validation/ticketing.hpp"
#include "platform/error.hpp"

namespace requal::maintenance {
namespace {

constexpr double kYearMs = 365.25 * kDayMs;
constexpr const char* kAllImpacts = "all";

std::string slot_of(const Part& part) { return part.slot.empty() ? part.position : part.slot; }

// By the best that both are known by: a part that went missing shows no serial.
bool is_same_part(const Part& one, const Part& other) {
  for (const auto field : {&Part::serial, &Part::uuid, &Part::position, &Part::slot}) {
    if (!(one.*field).empty() && !(other.*field).empty()) {
      return one.kind == other.kind && one.*field == other.*field;
    }
  }
  return one.kind == other.kind && one.name == other.name;
}

void fill_in(Part& part, const Part& from) {
  for (const auto field : {&Part::serial, &Part::uuid, &Part::position, &Part::slot}) {
    part.*field = (part.*field).empty() ? from.*field : part.*field;
  }
}

struct FailedPart {
  Part part;
  std::string summary;
  std::optional<PartRecord> record;
};

std::vector<FailedPart> parts_in(Transaction& transaction, const Host& host, const Ticket& ticket) {
  std::vector<FailedPart> failed;
  for (const TicketFault& fault : ticket.faults) {
    const Finding& finding = fault.finding;
    const std::optional<PartRecord> record = part_blamed(transaction, host, ticket, fault);
    Part part{finding.kind, finding.part,     finding.serial,
              finding.uuid, finding.position, finding.slot};
    part.serial = record ? record->serial : part.serial;
    const auto known = std::ranges::find_if(
        failed, [&](const FailedPart& other) { return is_same_part(part, other.part); });
    if (known == failed.end()) {
      failed.push_back({part, finding.summary, record});
    } else {
      fill_in(known->part, part);
      known->record = known->record ? known->record : record;
    }
  }
  return failed;
}

std::string outcome_of(const Ticket& ticket) {
  return ticket.state == TicketState::open || ticket.course.resolution == Resolution::unknown
             ? name_of(ticket.state)
             : name_of(ticket.course.resolution);
}

void count_deadline(DeadlineCount& count, bool is_running, int64_t by_ms, int64_t done_ms,
                    int64_t now_ms) {
  if (by_ms == 0) {
    ++count.not_set;
  } else if (!is_running) {
    ++count.pending;
  } else if (done_ms != 0) {
    ++(done_ms <= by_ms ? count.met : count.missed);
  } else {
    ++(now_ms <= by_ms ? count.pending : count.missed);
  }
  if (const int64_t decided = count.met + count.missed; decided > 0) {
    count.met_percent = 100.0 * static_cast<double>(count.met) / static_cast<double>(decided);
  }
}

// What sits in its slot now may be its replacement, and of another model.
std::string model_of(FailedPart& failed, const Host& host) {
  Part& part = failed.part;
  const PartRecord record = failed.record.value_or(PartRecord());
  std::string model = record.reported_model.empty() ? record.model : record.reported_model;
  for (const Part& seen : host.last_seen) {
    if (is_same_part(part, seen) && !seen.model.empty()) {
      fill_in(part, {.position = seen.position, .slot = seen.slot});
      return record.reported_model.empty() ? seen.model : model;
    }
  }
  return model;
}

Failure failure_of(const Ticket& ticket, const Host& host, FailedPart failed) {
  Failure failure{.ticket = ticket.id,
                  .at_ms = ticket.opened_ms,
                  .host = host.name,
                  .rack = host.rack,
                  .kind = name_of(failed.part.kind),
                  .serial = failed.part.serial,
                  .summary = failed.summary,
                  .outcome = outcome_of(ticket),
                  .emulated = host.is_emulated()};
  if (failed.part.kind != PartKind::host) {
    failure.model = model_of(failed, host);
    failure.slot = slot_of(failed.part);
  } else if (failed.record) {
    failure.kind = failed.record->kind;
    failure.model = failed.record->model;
    failure.slot = failed.record->host == host.name ? failed.record->position : "";
  } else {
    failure.model = host.profile;
  }
  return failure;
}

// The 90th percentile is by nearest rank, so it is a time that some repair took.
void summarise(std::vector<double> times_s, RepairTimes& times) {
  times.closed = std::ssize(times_s);
  if (const size_t count = times_s.size(); count > 0) {
    std::ranges::sort(times_s);
    times.median_s = (times_s[(count - 1) / 2] + times_s[count / 2]) / 2;
    times.p90_s = times_s[(((9 * count) + 9) / 10) - 1];
    times.longest_s = times_s.back();
  }
}

// By kind and name.
using Counts = std::map<std::pair<std::string, std::string>, FailureCount>;

class ReportBuilder {
 public:
  ReportBuilder(Transaction& transaction, Report& report)
      : transaction_(transaction), report_(report), period_(report.period) {}

  void count_host(const HostOutline& host) {
    ++report_.hosts;
    ++by_rack_[{"", host.rack}].population;
    count_part(name_of(PartKind::host), {.model = host.profile});
    for (const Part& part : host.parts) {
      if (part.kind != PartKind::host) {
        count_part(name_of(part.kind), part);
      }
    }
  }

  void count_ticket(const Ticket& ticket) {
    const bool is_new = ticket.opened_ms >= period_.from_ms;
    if (ticket.course.resolution == Resolution::voided && ticket.state == TicketState::closed) {
      report_.voided_tickets += is_new ? 1 : 0;
      return;
    }
    const Host host = ticket.host.empty() ? Host() : transaction_.host(ticket.host);
    report_.has_emulated_hosts = report_.has_emulated_hosts || host.is_emulated();
    const std::string impact = name_of(ticket.course.impact);
    for (const std::string& group : {impact, std::string(kAllImpacts)}) {
      if (ticket.state == TicketState::closed && ticket.closed_ms < period_.to_ms) {
        repairs_s_[group].push_back(static_cast<double>(ticket.closed_ms - ticket.opened_ms) /
                                    1000);
      } else {
        ++left_open_[group];
      }
    }
    if (!is_new) {
      return;
    }
    ++report_.tickets;
    const TicketCourse& course = ticket.course;
    const bool is_running = !is_withheld(ticket, report_.made_ms);
    // To close a ticket is to respond to it.
    count_deadline(responses_[impact], is_running, course.respond_by_ms,
                   course.responded_ms != 0 ? course.responded_ms : ticket.closed_ms,
                   report_.made_ms);
    count_deadline(restores_[impact], is_running, course.restore_by_ms, course.restored_ms,
                   report_.made_ms);
    for (const FailedPart& failed :
         ticket.host.empty() ? std::vector<FailedPart>() : parts_in(transaction_, host, ticket)) {
      count_failure(failure_of(ticket, host, failed));
    }
  }

  void count_spare(const SpareUse& use) {
    const std::optional<Host> host = transaction_.find_host(use.host);
    if (!report_.pool.empty() && (!host || host->pool != report_.pool)) {
      return;
    }
    SpareCount& count =
        spares_.try_emplace({use.kind, lower(use.model)}, SpareCount{use.kind, use.model})
            .first->second;
    ++count.used;
    count.emulated += host && host->is_emulated() ? 1 : 0;
    report_.has_emulated_hosts = report_.has_emulated_hosts || count.emulated > 0;
  }

  void finish() {
    report_.by_part = rows_of(by_part_, true);
    report_.by_model = rows_of(by_model_, true);
    report_.by_slot = rows_of(by_slot_, false);
    report_.by_rack = rows_of(by_rack_, false);
    Strings impacts = enum_names<Impact>();
    for (const std::string& impact : impacts) {
      for (const auto& [deadline, counts] :
           {std::pair{"response", &responses_}, {"restore", &restores_}}) {
        DeadlineCount& count = report_.deadlines.emplace_back((*counts)[impact]);
        count.impact = impact;
        count.deadline = deadline;
      }
    }
    impacts.emplace_back(kAllImpacts);
    for (const std::string& impact : impacts) {
      summarise(repairs_s_[impact],
                report_.time_to_repair.emplace_back(RepairTimes{impact, 0, left_open_[impact]}));
    }
    for (const auto& [key, count] : spares_) {
      report_.spares_used.push_back(count);
    }
  }

 private:
  void count_part(const std::string& kind, const Part& part) {
    ++by_part_[{kind, ""}].population;
    ++by_model_[{kind, part.model}].population;
    ++by_slot_[{kind, slot_of(part)}].population;
  }

  // Of a kind that no survey sees.
  void count_inventory(const std::string& kind) {
    PartBook book(transaction_);
    const Strings names = report_.pool.empty() ? Strings() : book.hosts_of_pool(report_.pool);
    const std::set<std::string> pool(names.begin(), names.end());
    PartFilter filter{.kind = kind, .state = PartState::installed};
    for (std::vector<PartRecord> page; !(page = book.list(filter)).empty();
         filter.after = page.back().serial) {
      for (const PartRecord& part : page) {
        if (pool.empty() || pool.contains(part.host)) {
          count_part(kind, {.position = part.position, .model = part.model});
        }
      }
    }
  }

  void count_failure(const Failure& failure) {
    const std::string& kind = failure.kind;
    if (!enum_named<PartKind>(kind) && !by_part_.contains({kind, ""})) {
      count_inventory(kind);
    }
    for (FailureCount* count : {&by_part_[{kind, ""}], &by_model_[{kind, failure.model}],
                                &by_slot_[{kind, failure.slot}], &by_rack_[{"", failure.rack}]}) {
      ++count->failures;
      count->emulated += failure.emulated ? 1 : 0;
    }
    ++report_.failure_count;
    if (report_.failures.size() < Report::kMostListed) {
      report_.failures.push_back(failure);
    }
  }

  [[nodiscard]] std::vector<FailureCount> rows_of(const Counts& counts, bool keeps_sound) const {
    const double years =
        static_cast<double>(std::min(period_.to_ms, report_.made_ms) - period_.from_ms) / kYearMs;
    std::vector<FailureCount> rows;
    for (const auto& [key, count] : counts) {
      if (count.failures == 0 && !keeps_sound) {
        continue;
      }
      FailureCount& row = rows.emplace_back(count);
      std::tie(row.kind, row.name) = key;
      if (row.population > 0 && years > 0) {
        row.per_100_a_year =
            100 * static_cast<double>(row.failures) / static_cast<double>(row.population) / years;
      }
    }
    std::ranges::stable_sort(rows, std::greater(), &FailureCount::failures);
    return rows;
  }

  Transaction& transaction_;
  Report& report_;
  const Period& period_;
  Counts by_part_;
  Counts by_model_;
  Counts by_slot_;
  Counts by_rack_;
  // These four are by impact.
  std::map<std::string, std::vector<double>> repairs_s_;
  std::map<std::string, int64_t> left_open_;
  std::map<std::string, DeadlineCount> responses_;
  std::map<std::string, DeadlineCount> restores_;
  std::map<std::pair<std::string, std::string>, SpareCount> spares_;
};

}  // namespace

Report make_report(Transaction& transaction, const Period& period, const std::string& pool,
                   int64_t now_ms) {
  Report report{.period = period, .pool = lower(pool), .made_ms = now_ms};
  if (!pool.empty() && WindowBook(transaction).scope_after({.pool = report.pool}, "", 1).empty()) {
    throw InputError(fmt::format("there is no host in pool {}", printable(pool, 80)));
  }
  ReportBuilder reckoning(transaction, report);
  PeriodBook book(transaction);
  book.for_each_host(report.pool, [&](const HostOutline& host) { reckoning.count_host(host); });
  for (const int64_t id : book.tickets_open_within(period.from_ms, period.to_ms, report.pool)) {
    reckoning.count_ticket(transaction.ticket(id));
  }
  for (const SpareUse& use : PartBook(transaction).spares_used(period.from_ms, period.to_ms)) {
    reckoning.count_spare(use);
  }
  reckoning.finish();
  return report;
}

}  // namespace requal::maintenance
