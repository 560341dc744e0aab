// Made-up runs go through the store as a validation's do, and the real program reads them.
#include "orchestrator/validation/baselines/baselines.hpp"

#include <cmath>
#include <iostream>

#include "orchestrator/server/api/testing.hpp"
#include "orchestrator/store/database.hpp"
#include "orchestrator/validation/baselines/proposal.hpp"
#include "orchestrator/validation/baselines/trends.hpp"
#include "orchestrator/validation/parts/tracking.hpp"
#include "results/outliers.hpp"

namespace requal {
namespace {

// Hosts of four drives, which read 1000 MB/s, with a floor of 600.
class Baselines : public ServerTest {
 protected:
  Baselines() {
    write("site.yaml", R"(# Ours.
version: 1
name: site
parts: {drive: {count: 4}}
Limits:
- {check: storage-together, figure: sequential_read, min: 600 MB/s, source: &guess "a: guess"}
# Wear.
- {check: storage-smart, figure: wear, max: 90 %, source: *guess}
# Small.
vm: {cpus: 2}
end: true
)");
    write("plan.yaml", "version: 1\nchecks: [storage-together]\nend: true\n");
    job = make_job(load_plan(*this / "plan.yaml", catalog),
                   load_profile(*this / "site.yaml", catalog), {}, catalog);
    use_image("6.1", "a");
  }

  void use_image(const std::string& kernel, const std::string& build) {
    write("manifest.json", fmt::format(R"({{"kernel":"{}","files":{{"x":"{}"}}}})", kernel, build));
    job.header.image = kernel + build;
  }

  [[nodiscard]] Parts parts_of(const std::string& host) const {
    Parts parts{{.name = kHostPart}};
    for (const std::string slot : {"0", "1", "2", "3"}) {
      parts.push_back({.kind = PartKind::drive,
                       .name = "d" + slot,
                       .serial = join({drives_from.empty() ? host : drives_from, slot}, "/"),
                       .position = slot,
                       .firmware = firmware});
    }
    return parts;
  }

  JudgedRun measure(const Job& ordered, double d0, double others) {
    JudgedRun run{{.header = ordered.header, .ended_ms = now_ms}};
    const std::string check = "storage-together";
    RunFolder::create(site.run_dir(ordered.header.id), ordered);
    RunFolder folder(site.run_dir(ordered.header.id));
    for (std::vector<AttemptScope> next{{.parts = {"d0", "d1", "d2", "d3"}}}; !next.empty();
         next = further_attempts(run.record, check, false)) {
      std::vector<Report> reports{AttemptStart{check}, next[0]};
      for (const std::string& part : next[0].parts) {
        const double speed = (part == "d0" ? d0 : others) * (1 + (0.002 * std::sin(++draws)));
        reports.emplace_back(Measurement{part, "sequential_read", speed, "MB/s"});
        reports.emplace_back(Measurement{part, ordered.header.criteria.checks[0].work[0], 1.0});
      }
      reports.emplace_back(AttemptEnd{Completion::complete});
      for (const Report& report : reports) {
        run.record.add(std::to_string(next[0].number), report, now_ms);
        folder.add({std::to_string(next[0].number), report});
      }
    }
    run.judgement = folder.finish().judgement;
    return run;
  }

  // The marginal findings of a run on the next night.
  Strings night(const std::string& name, double d0 = 1000, double others = 1000) {
    now_ms += kDayMs;
    Transaction transaction = opened.write();
    Host host = transaction.find_host(name).value_or(Host{name, *this / "site.yaml"});
    transaction.save_host(host);
    Job ordered = job;
    ordered.header.id = fmt::format("run-{}", ++runs);
    ordered.header.host = name;
    ordered.header.surveyed = true;
    ordered.header.parts = parts_of(name);
    ordered.header.criteria.norms = norms_for(transaction, host, ordered, *this / "manifest.json");
    last = measure(ordered, d0, others);
    record_figures(transaction, host, ordered, *this / "manifest.json", last);
    host.last_seen = ordered.header.parts;
    transaction.save_host(host);
    transaction.commit();
    return codes_of({.findings = last.judgement.marginal});
  }

  void pass_hosts(int count) {
    for (int host = 0; host < count; ++host) {
      EXPECT_THAT(night(fmt::format("h{}", host)), IsEmpty());
    }
  }
  void pass_nights(int count) {
    for (; count > 0; --count) {
      EXPECT_THAT(night("h"), IsEmpty());
    }
  }

  Strings events() {
    Strings types;
    for (const Event& note : opened.read().events({})) {
      types.push_back(note.type);
    }
    return types;
  }
  [[nodiscard]] std::string text_of(const Strings& arguments) const {
    return run_process(command(arguments), kLimit).out;
  }

  Catalog catalog = read_catalog(REQUAL_BIN_DIR);
  Store opened = store();
  Job job;
  JudgedRun last;
  std::string drives_from;  // the host whose drives the next runs find; by default their own
  std::string firmware;
  int64_t now_ms = unix_now_ms() - (100 * kDayMs);
  int runs = 0;
  int draws = 0;
};

TEST_F(Baselines, AHostIsHeldOnlyAgainstHostsThatRanAlikeAndANewBuildChangesNothing) {
  pass_hosts(9);
  const Job usual = job;
  for (const auto& change : std::vector<std::function<void()>>{
           [&] { job.header.in_vm = true; }, [&] { job.header.emulated = true; },
           [&] { job.header.criteria.profile = "other"; },
           [&] { job.checks[0].settings["size"] *= 2; }, [&] { use_image("6.12", "a"); }}) {
    change();
    EXPECT_THAT(night("slow", 900, 900), IsEmpty());
    job = usual;
  }
  use_image("6.1", "b");
  EXPECT_THAT(night("slow", 900, 900),
              AllOf(testing::SizeIs(4), testing::Each(HasSubstr("slower-than-fleet"))));
  EXPECT_EQ(last.judgement.verdict, Verdict::pass);
  EXPECT_THAT(events(), ElementsAre("baseline.outlier"));
}

TEST_F(Baselines, AnEmulatedHostIsNeverFlaggedOrMeasuredAgainHoweverItsSpeedsScatter) {
  job.header.emulated = true;
  pass_hosts(9);
  for (int run = 0; run < 16; ++run) {
    EXPECT_THAT(night("h0", run % 2 == 0 ? 650 : 3000, 1000 - (20 * run)), IsEmpty());
    EXPECT_EQ(last.judgement.verdict, Verdict::pass);
    EXPECT_EQ(last.record.attempts.size(), 1);
  }
  EXPECT_THAT(events(), IsEmpty());
  EXPECT_THAT(text_of({"trend", "h0"}),
              AllOf(HasSubstr("(emulated hardware)"), Not(HasSubstr("a day"))));
}

TEST_F(Baselines, OneHostThatRunsOftenIsNoFleet) {
  pass_nights(10);
  EXPECT_THAT(night("other", 900, 900), IsEmpty());
}

TEST_F(Baselines, APartThatSlowsStaysFlaggedThroughNewSoftwareUntilItIsReset) {
  pass_nights(8);
  for (int run = 0; run < 32; ++run) {
    use_image(run < 20 ? "6.1" : "6.12", "a");
    EXPECT_THAT(night("h", 930, 930), Contains("d0 slower-than-before")) << run;
  }
  EXPECT_THAT(events(), ElementsAre("baseline.outlier"));
  EXPECT_EQ(ok({"trend"}).list("parts").size(), 4);
  const auto shown = from_json<std::vector<PartTrend>>(ok({"trend", "h/0"}).list("parts"));
  EXPECT_EQ(shown.at(0).figures.at(0).points.size(), 30);
  EXPECT_NEAR(must(shown.at(0).figures.at(0).usual), 1000, 3);
  ok({"trend", "h", "--reset", "--dry-run"});
  ok({"trend", "h/1", "--reset"});
  EXPECT_EQ(ok({"trend"}).list("parts").size(), 3);
  ok({"trend", "H", "--reset"});
  EXPECT_THAT(night("h", 930, 930), IsEmpty());
}

TEST_F(Baselines, HistoryFollowsASerialToAnotherHostAndAReplacedPartIsNoLongerListed) {
  pass_nights(8);
  drives_from = "h";
  EXPECT_THAT(night("other", 930, 930), IsEmpty());
  EXPECT_THAT(night("other", 930, 930), Contains("d0 slower-than-before"));
  drives_from = "stock";
  EXPECT_THAT(night("other", 930, 930), IsEmpty());
  EXPECT_THAT(ok({"trend"}).list("parts"), IsEmpty());
}

TEST_F(Baselines, HistoryOutlastsASurveyThatReadsNoSerials) {
  const auto survey_without_serials = [&] {
    Transaction transaction = opened.write();
    Host host = transaction.host("h");
    track_survey(transaction, host, host.last_seen);
    std::ranges::for_each(host.last_seen, [](Part& part) { part.serial.clear(); });
    transaction.save_host(host);
    transaction.commit();
  };
  pass_nights(8);
  survey_without_serials();
  EXPECT_THAT(night("h", 930, 930), Contains("d0 slower-than-before"));
  survey_without_serials();
  EXPECT_EQ(ok({"trend", "h"}).list("parts").size(), 4);
  drives_from = "stock";
  night("h");
  EXPECT_THAT(ok({"trend"}).list("parts"), IsEmpty());
}

TEST_F(Baselines, FirmwareThatWasNotReadIsUnchanged) {
  for (int run = 0; run < 8; ++run) {
    firmware = run % 2 == 0 ? "1.0" : "";
    pass_nights(1);
  }
  EXPECT_THAT(night("h", 930, 930), Contains("d0 slower-than-before"));
  pass_nights(1);
  firmware = "2.0";
  EXPECT_THAT(night("h", 930, 930), IsEmpty());
}

TEST_F(Baselines, NewSoftwareMayChangeWhatIsUsualForASoundPart) {
  pass_nights(8);
  use_image("6.12", "a");
  for (int run = 0; run < 9; ++run) {
    EXPECT_THAT(night("h", 900, 900), IsEmpty()) << run;
  }
  EXPECT_THAT(night("h", 830, 830), Contains("d0 slower-than-before"));
}

TEST_F(Baselines, DriftIsToldOnceWithTheTimeLeftLongBeforeTheFloor) {
  for (int run = 0; run < 20; ++run) {
    night("h", 1000 - (5 * run));
  }
  EXPECT_THAT(night("h", 900), Contains("d0 drifting-to-limit"));
  EXPECT_EQ(last.judgement.verdict, Verdict::pass);
  EXPECT_THAT(encode(last.judgement.marginal),
              testing::ContainsRegex("misses its limit in about (59|6[012]) d"));
  EXPECT_EQ(std::ranges::count(events(), "baseline.drift"), 1);
  EXPECT_THAT(text_of({"trend", "h"}),
              AllOf(HasSubstr("d0 of h, serial h/0"), HasSubstr("% a day, at its limit in 6")));
}

TEST_F(Baselines, ProposedFloorsLoadAsAProfileAndShowTheVerdictsThatTheyChange) {
  EXPECT_THAT(refused({"baseline"}), HasSubstr("measured yet"));
  pass_hosts(12);
  night("slow", 700);
  job.header.criteria.limits[0].min = 2000;
  night("wronged");
  night("gone");
  fs::remove_all(site.run_dir(last.record.header.id));
  job.header.emulated = true;
  night("lab", 5000, 5000);
  const auto proposal = from_json<Proposal>(ok({"baseline"}).document);
  ASSERT_EQ(proposal.limits.size(), 1);
  EXPECT_EQ(proposal.limits[0].parts, 52);
  EXPECT_NEAR(must(proposal.limits[0].limit.min), 900, 3);
  Strings changes;
  for (const VerdictChange& change : proposal.changes) {
    changes.push_back(change.host + " " + (change.would_be ? name_of(*change.would_be) : "?"));
  }
  EXPECT_THAT(changes, ElementsAre("gone ?", "wronged pass", "slow inconclusive"));

  const Profile profile = load_profile(
      write("new.yaml", text_of({"baseline", "--profile", "site.yaml", "--yaml"})), catalog);
  ASSERT_EQ(profile.limits.size(), 2);
  EXPECT_EQ(encode(profile.limits[0]), encode(proposal.limits[0].limit));
  EXPECT_THAT(profile.limits[0].source, AllOf(HasSubstr("10% under"), HasSubstr("13 hosts")));
  EXPECT_FALSE(profile.limits[0].provisional);
  EXPECT_EQ(profile.limits[1].source, "a: guess");
  EXPECT_THAT(profile.text, HasSubstr("# Small.\nvm: {cpus: 2}"));
  write("bare.yaml", "name: site\nparts: {drive: {count: 4}}");
  EXPECT_THAT(text_of({"baseline", "--profile", "bare.yaml", "--yaml"}),
              HasSubstr("{count: 4}}\nlimits:\n  - check: storage-together"));

  EXPECT_THAT(text_of({"baseline", "--margin", "40%"}), Not(HasSubstr("slow ")));
  EXPECT_THAT(refused({"baseline", "--margin", "0"}), HasSubstr("from 1 to 90"));
  EXPECT_THAT(refused({"baseline", "--profile", "sight"}), HasSubstr("site"));
  EXPECT_THAT(refused({"trend", "nobody"}), HasSubstr("is no host"));
}

// Every speed that the checks of the job offer, on each part that the profile counts.
JudgedRun whole_run(const Job& job, const Catalog& catalog, const std::string& host, int number) {
  JudgedRun run{{.header = job.header, .ended_ms = unix_now_ms() + (number * kDayMs)},
                {.verdict = Verdict::pass}};
  RunHeader& header = run.record.header;
  header.id = std::to_string(number);
  header.parts = {{.name = kHostPart}};
  for (const ExpectedParts& expected : header.criteria.parts) {
    for (int slot = 0; slot < expected.count; ++slot) {
      const std::string name = name_of(expected.kind) + std::to_string(slot);
      header.parts.push_back(
          {.kind = expected.kind, .name = name, .serial = host + name, .position = name});
    }
  }
  for (const CheckJob& check : job.checks) {
    // A soak's loads and the repeats after it have names of their own, and no history.
    const BuiltInCheck* built_in = find_check(catalog, check.name);
    if (built_in == nullptr) {
      continue;
    }
    Attempt& attempt =
        run.record.attempts.emplace_back(Attempt{.check = check.name, .complete = true});
    for (const Figure& figure : built_in->definition.figures) {
      for (const Part& part :
           parts_of_kinds(header.parts, figure.total ? std::vector{PartKind::host} : check.kinds)) {
        attempt.measurements.push_back(
            {part.name, figure.name, 500 + std::sin(number), figure.unit});
      }
    }
  }
  return run;
}

TEST_F(Baselines, RunningEveryOtherBuiltInPlanForgetsNoSpeedOfTheNightlyOne) {
  const Profile profile = load_profile("hgx-h100", catalog);
  Transaction transaction = opened.write();
  Host host{.name = "h", .profile = "hgx-h100"};
  const auto validate = [&](const std::string& plan) {
    job = make_job(load_plan(plan, catalog), profile, {}, catalog);
    const JudgedRun run = whole_run(job, catalog, host.name, ++runs);
    host.last_seen = run.record.header.parts;
    transaction.save_host(host);
    record_figures(transaction, host, job, {}, run);
  };
  // The speeds of the first run are those whose history starts before the second day.
  const auto oldest_speeds = [&, before_ms = unix_now_ms() + (3 * kDayMs / 2)] {
    ptrdiff_t speeds = 0;
    for (const PartTrend& part : must(trends_of(transaction, host.name))) {
      speeds += std::ranges::count_if(part.figures, [&](const FigureTrend& figure) {
        return figure.points.front().at_ms < before_ms;
      });
    }
    return speeds;
  };
  validate("revalidate");
  const ptrdiff_t nightly = oldest_speeds();
  EXPECT_GT(nightly, 300);
  std::ranges::for_each(Strings{"quick", "thorough", "burn-in", "acceptance"}, validate);
  EXPECT_EQ(oldest_speeds(), nightly);
}

// Other hosts, each with a stub of history for 24 parts, so that tables and indexes have a fleet's
// number of rows.
class Crowd : public Book {
 public:
  using Book::Book;

  void add(int hosts) {
    for (int host = 0; host < hosts; ++host) {
      transaction().save_host({.name = fmt::format("other{}", host)});
    }
    database().query(
        "WITH RECURSIVE parts(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM parts WHERE n < 24) "
        "INSERT INTO figure_histories SELECT name || '/' || n, 0, $1, '{}' FROM hosts, parts",
        {unix_now_ms()});
  }
};

// REQUAL_HOSTS sets the size of the fleet around them.
TEST_F(Baselines, WholeHostsTakeBoundedRoomAndGiveLimitsForABuiltInProfile) {
  job = make_job(load_plan("revalidate", catalog), load_profile("hgx-h100", catalog), {}, catalog);
  Transaction transaction = opened.write();
  Crowd(transaction).add(static_cast<int>(parse_number(environment("REQUAL_HOSTS")).value_or(100)));
  Host host{.profile = "hgx-h100"};
  Seconds reading{0};
  Seconds writing{0};
  for (int number = 0; number < 104; ++number) {
    host.name = fmt::format("h{}", std::min(number, 64));
    const JudgedRun run = whole_run(job, catalog, host.name, number);
    host.last_seen = run.record.header.parts;
    transaction.save_host(host);
    const Stopwatch watch;
    last.record.header.criteria.norms = norms_for(transaction, host, job, {});
    const Seconds read = watch.elapsed();
    record_figures(transaction, host, job, {}, run);
    reading += number >= 96 ? read / 8 : Seconds(0);
    writing += number >= 96 ? (watch.elapsed() - read) / 8 : Seconds(0);
  }
  size_t bytes = 0;
  size_t speeds = 0;
  for (const PartTrend& part : must(trends_of(transaction, host.name))) {
    bytes += encode(must(FigureRecords(transaction).history(part.name))).size();
    speeds += part.figures.size();
    EXPECT_TRUE(!part.part.starts_with("gpu") || part.figures.size() == 29) << part.figures.size();
  }
  transaction.commit();
  EXPECT_LT(bytes, 300'000);
  std::cout << fmt::format(
      "{} speeds in {} B of history; {} B of norms, read in {:.1f} ms; recorded in {:.1f} ms\n",
      speeds, bytes, encode(last.record.header.criteria.norms).size(), 1000 * reading.count(),
      1000 * writing.count());
  const Profile profile = load_profile(write("new.yaml", text_of({"baseline", "--yaml"})), catalog);
  const auto limit = [&](const char* check, const char* figure, PartKind kind) {
    return *find_limit(profile.limits, check, figure, kind);
  };
  EXPECT_NEAR(must(limit("gpu-stress", "fp8", PartKind::gpu).min), 450, 1);
  EXPECT_NEAR(must(limit("ib-latency", "write_latency", PartKind::hca).max), 550, 1);
  EXPECT_EQ(limit("ib-port", "rate", PartKind::hca).min, 400);
  EXPECT_EQ(profile.vm.boot_deadline_s, 1800);
}

TEST_F(Baselines, AServerGivesTheSameAndOpensNoFileThatACallerNames) {
  pass_hosts(2);
  night("slow", 800);
  std::map<Strings, std::string> with_no_server;
  for (const Strings& words : std::vector<Strings>{{"baseline", "--margin", "15"},
                                                   {"baseline", "--profile", *this / "site.yaml"},
                                                   {"trend"},
                                                   {"trend", "slow"},
                                                   {"trend", "slow", "--reset", "--dry-run"},
                                                   {"trend", "slow/0"}}) {
    with_no_server[words] = dump_json(ok(words).document);
  }
  serve("");
  const std::string token = write("token", token_for({.name = "ada", .role = "operator"}));
  for (const auto& [words, document] : with_no_server) {
    Strings remote = words;
    remote.insert(remote.end(), {"--server", url(), "--token-file", token});
    EXPECT_EQ(dump_json(ok(remote).document), document);
  }
  const json::object extending{{"text", "extends: " + (*this / "site.yaml").string()}};
  EXPECT_THAT(send(admin, "POST", "/v1/baselines/site", dump_json(extending)).body,
              HasSubstr("send the merged profile"));
  EXPECT_THAT(get("/v1/baselines/site"), HasSubstr(R"("provisional":true)"));
  EXPECT_EQ(send(admin, "GET", "/v1/baselines/site.yaml").status, 404);
  EXPECT_EQ(send(admin, "GET", "/v1/baselines/site?margin=91").status, 400);
  EXPECT_EQ(send(admin, "POST", "/v1/trends/nobody/reset").status, 404);
  EXPECT_THAT(get("/v1/trends"), HasSubstr("slower-than-siblings"));
  ok({"trend", "slow", "--reset", "--server", url(), "--token-file", token});
  EXPECT_THAT(get("/v1/trends"), Not(HasSubstr("slower")));
}

}  // namespace
}  // namespace requal
