#include "orchestrator/fleet/maintenance/report.hpp"

#include <fmt/format.h>

#include "orchestrator/server/api/testing.hpp"
#include "platform/calendar.hpp"

namespace requal::maintenance {
namespace {

int64_t utc(const std::string& text) { return parse_local_time(text, ""); }

std::string span_of(const PeriodWords& words) {
  const Period period = period_of(words, utc("2026-01-04 23:30"));  // a Sunday, but not in Berlin
  return format_time(period.from_ms).substr(0, 13) + " " + format_time(period.to_ms).substr(0, 13);
}

TEST(Periods, AreNamedOrGivenInASitesOwnTime) {
  EXPECT_EQ(span_of({}), "2025-12-05T23 2026-01-04T23");
  EXPECT_EQ(span_of({"yesterday"}), "2026-01-03T00 2026-01-04T00");
  EXPECT_EQ(span_of({"this-week"}), "2025-12-29T00 2026-01-05T00");
  EXPECT_EQ(span_of({"this-week", "", "", "Europe/Berlin"}), "2026-01-04T23 2026-01-11T23");
  EXPECT_EQ(span_of({"Last Month"}), "2025-12-01T00 2026-01-01T00");
  EXPECT_EQ(span_of({"last-quarter"}), "2025-10-01T00 2026-01-01T00");
  EXPECT_EQ(span_of({"2025"}), span_of({"last-year"}));
  EXPECT_EQ(span_of({"2025-08"}), "2025-08-01T00 2025-09-01T00");
  EXPECT_EQ(span_of({"2026-Q1", "", "", "Europe/Berlin"}), "2025-12-31T23 2026-03-31T22");
  EXPECT_EQ(span_of({"", "2025-02-01", "2025-02-28"}), span_of({"2025-02"}));
  EXPECT_EQ(span_of({"", "2025-02-01", "2025-02-28 06:00"}), "2025-02-01T00 2025-02-28T06");
  EXPECT_THAT(refusal([] { span_of({"2025-13"}); }), HasSubstr("is no period"));
  EXPECT_THAT(refusal([] { span_of({"", "2025-02-03", "2025-02-01"}); }), HasSubstr("must end"));
  EXPECT_THAT(refusal([] { span_of({"2025", "2025-02-03"}); }), HasSubstr("either"));
}

// The hosts a, b and the emulated c have two GPUs each.
class Reports : public ServerTest {
 protected:
  Reports() {
    Transaction transaction = opened.write();
    for (const std::string name : {"a", "b", "c"}) {
      transaction.save_host({.name = name,
                             .profile = "hgx-h100",
                             .pool = name == "c" ? "lab" : "default",
                             .rack = name == "a" ? "=1+<b>" : "r2",
                             .emulation = name == "c" ? "{}" : "",
                             .last_seen = {gpu(name, 0), gpu(name, 1)}});
    }
    transaction.commit();
  }
  static Part gpu(const std::string& host, int number) {
    return {.kind = PartKind::gpu,
            .name = fmt::format("gpu{}", number),
            .serial = fmt::format("{}-{}", host, number),
            .position = fmt::format("0000:0{}:00.0", number),
            .slot = fmt::format("module {}", number),
            .model = "H100"};
  }
  // It stays open if it takes no hours.
  void file(const std::string& host, const Parts& parts, int64_t at_ms, int hours,
            const TicketCourse& course = {}) {
    Ticket ticket{.host = host,
                  .state = hours == 0 ? TicketState::open : TicketState::closed,
                  .opened_ms = at_ms,
                  .closed_ms = hours == 0 ? 0 : at_ms + (hours * kHourMs),
                  .course = course};
    for (const Part& part : parts) {
      ticket.faults.push_back({finding_on(part, Verdict::fail, "memory", "bad", "<i>wrong bits")});
    }
    Transaction transaction = opened.write();
    transaction.save_ticket(ticket);
    transaction.commit();
  }
  Report of_2025(const std::string& pool = "") {
    Transaction transaction = opened.read();
    return make_report(transaction, period_of({"2025"}, 0), pool, utc("2026-01-02"));
  }
  static Strings lines_of(const std::vector<FailureCount>& counts) {
    Strings lines;
    std::ranges::transform(counts, std::back_inserter(lines), [](const FailureCount& count) {
      return fmt::format("{}/{} {} {} of {}", count.kind, count.name, count.failures,
                         count.emulated, count.population);
    });
    return lines;
  }

  Store opened = store();
  const int64_t june_ms = utc("2025-06-01");
};

TEST_F(Reports, APartCountsOnceATicketAndAVoidedTicketNever) {
  Part missing = gpu("a", 0);
  missing.serial.clear();
  Part replaced = gpu("b", 0);
  replaced.serial = "gone";
  Transaction transaction = opened.write();
  PartBook(transaction).save({.serial = "gone", .kind = "gpu", .model = "A100"});
  for (const SpareUse& use : {SpareUse{"b-0", "gpu", "H100", "b", june_ms},
                              {"c-0", "gpu", "H100", "c", june_ms},
                              {"a-0", "gpu", "H100", "a", utc("2026-01-01")}}) {
    PartBook(transaction).save({.serial = use.serial, .kind = use.kind});
    PartBook(transaction).add_use(use);
  }
  transaction.commit();
  file("a", {missing, gpu("a", 0), gpu("a", 0), gpu("a", 1)}, june_ms, 1);
  file("b", {replaced}, june_ms, 1, {.resolution = Resolution::replaced});
  file("b", {gpu("b", 1)}, june_ms, 1, {.resolution = Resolution::voided});
  file("b", {gpu("b", 1)}, utc("2024-12-31"), 48);
  file("b", {gpu("b", 1)}, utc("2026-01-01"), 0);
  file("c", {gpu("c", 0)}, june_ms, 0);
  const Report all = of_2025();
  EXPECT_EQ(all.tickets, 3);
  EXPECT_EQ(all.voided_tickets, 1);
  EXPECT_THAT(lines_of(all.by_part), ElementsAre("gpu/ 4 1 of 6", "host/ 0 0 of 3"));
  EXPECT_NEAR(must(all.by_part.at(0).per_100_a_year), 66.7, 0.1);
  EXPECT_THAT(lines_of(all.by_model),
              ElementsAre("gpu/H100 3 1 of 6", "gpu/A100 1 0 of 0", "host/hgx-h100 0 0 of 3"));
  EXPECT_FALSE(all.by_model.at(1).per_100_a_year.has_value());
  EXPECT_THAT(lines_of(all.by_slot), ElementsAre("gpu/module 0 3 1 of 3", "gpu/module 1 1 0 of 3"));
  EXPECT_THAT(lines_of(all.by_rack), ElementsAre("/=1+<b> 2 0 of 1", "/r2 2 1 of 2"));
  EXPECT_EQ(encode(all.spares_used), R"([{"kind":"gpu","model":"H100","used":2,"emulated":1}])");
  EXPECT_TRUE(all.has_emulated_hosts);

  const Report real = of_2025("Default");
  EXPECT_EQ(real.failure_count, 3);
  EXPECT_EQ(real.spares_used.at(0).used, 1);
  EXPECT_FALSE(real.has_emulated_hosts);
  EXPECT_THAT(refusal([&] { of_2025("none"); }), HasSubstr("no host in pool none"));
}

TEST_F(Reports, APartWithNoSerialInItsTicketIsTheOneThatWasThenInItsPlace) {
  Transaction transaction = opened.write();
  PartBook book(transaction);
  for (const auto& [serial, kind, position] :
       {std::tuple{"old", "gpu", "0000:00:00.0"}, {"P1", "psu", "left"}}) {
    book.save({.serial = serial,
               .kind = kind,
               .model = "M1",
               .state = PartState::removed,
               .host = "a",
               .position = position,
               .left_ms = june_ms + 1});
  }
  for (const char* host : {"a", "b", "c"}) {
    book.save({.serial = host,
               .kind = "psu",
               .state = PartState::installed,
               .host = host,
               .position = "left",
               .placed_ms = june_ms + 1});
  }
  transaction.commit();
  Part nameless = gpu("a", 0);
  nameless.serial.clear();
  file("a", {nameless, {.name = "Left"}, {.name = "p1"}}, june_ms, 1);
  const Report report = of_2025("default");
  EXPECT_THAT(lines_of(report.by_model),
              testing::IsSupersetOf({"gpu/M1 1 0 of 0", "psu/M1 1 0 of 0"}));
  EXPECT_THAT(lines_of(report.by_slot), ElementsAre("gpu/module 0 1 0 of 2", "psu/left 1 0 of 2"));
}

TEST_F(Reports, TimeToRepairIsOfTheTicketsThatWereClosedInThePeriod) {
  for (int hours = 1; hours <= 9; ++hours) {
    file("a", {}, june_ms, hours);
  }
  file("a", {}, utc("2024-12-31"), 100);
  file("a", {}, utc("2025-12-31"), 30);
  file("a", {}, june_ms, 0, {.impact = Impact::degradation});
  const std::vector<RepairTimes> times = of_2025().time_to_repair;
  EXPECT_EQ(times.at(0).closed, 10);
  EXPECT_EQ(times.at(0).median_s, 5.5 * 3600);
  EXPECT_EQ(times.at(0).p90_s, 9 * 3600);
  EXPECT_EQ(times.at(0).longest_s, 100 * 3600);
  EXPECT_FALSE(times.at(1).median_s.has_value());
  EXPECT_EQ(times.at(2).left_open, 2);
}

TEST_F(Reports, AnOverdueDeadlineIsMissedAndNoneIsNotMet) {
  const int64_t by_ms = june_ms + (2 * kHourMs);
  file("a", {}, june_ms, 1, {.respond_by_ms = by_ms, .restore_by_ms = by_ms, .restored_ms = by_ms});
  file("a", {}, june_ms, 3,
       {.respond_by_ms = by_ms,
        .restore_by_ms = by_ms,
        .responded_ms = by_ms,
        .restored_ms = by_ms + 1});
  file("a", {}, june_ms, 0, {.respond_by_ms = by_ms, .restore_by_ms = utc("2026-02-01")});
  file("b", {}, june_ms, 1, {.impact = Impact::degradation});
  Strings lines;
  for (const DeadlineCount& count : of_2025().deadlines) {
    lines.push_back(fmt::format("{} {} {} {} {} {} {:.0f}", count.impact, count.deadline, count.met,
                                count.missed, count.pending, count.not_set,
                                count.met_percent.value_or(-1)));
  }
  EXPECT_THAT(lines,
              ElementsAre("outage response 2 1 0 0 67", "outage restore 1 1 1 0 50",
                          "degradation response 0 0 0 1 -1", "degradation restore 0 0 0 1 -1"));
}

TEST_F(Reports, TheDeadlinesOfAWithheldTicketArePending) {
  for (const auto& [host, until] : {std::pair{"a", "2026-01-03"}, {"b", "2026-01-01"}}) {
    file(host, {}, june_ms, 0,
         {.withheld_until_ms = utc(until),
          .respond_by_ms = june_ms + 1,
          .restore_by_ms = june_ms + 2});
  }
  const Report report = of_2025();
  for (const DeadlineCount& count : {report.deadlines.at(0), report.deadlines.at(1)}) {
    EXPECT_EQ(count.pending, 1);
    EXPECT_EQ(count.missed, 1);
  }
}

TEST_F(Reports, EachFormatKeepsTextAsTextAndTheServerGivesTheSame) {
  file("a", {gpu("a", 0)}, june_ms, 1);
  const Answer local =
      ok({"report", "--period", "2025", "--output", "out/r.HTML", "--output", "out/r.csv"});
  EXPECT_THAT(slurp(*this / "out/r.HTML"),
              AllOf(HasSubstr("<td>=1+&lt;b&gt;</td>"), HasSubstr("&lt;i&gt;wrong bits"),
                    Not(HasSubstr("<i>")), Not(HasSubstr("://"))));
  EXPECT_THAT(slurp(*this / "out/r.csv"),
              AllOf(HasSubstr("by_rack,,'=1+<b>,failures,1\r\n"),
                    HasSubstr("time_to_repair,outage,,median_s,3600.000\r\n")));
  EXPECT_THAT(refused({"report", "--output", "r.pdf"}), HasSubstr("give --format"));
  serve("");
  EXPECT_EQ(get("/v1/report?period=2025&format=csv"), slurp(*this / "out/r.csv"));
  EXPECT_EQ(ok({"report", "--period", "2025", "--server", url()}).list("failures"),
            local.list("failures"));
  EXPECT_EQ(send(admin, "GET", "/v1/report?period=soon").status, 400);
}

}  // namespace
}  // namespace requal::maintenance
