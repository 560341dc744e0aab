#pragma once
// For tests only: a made-up run in a state folder, as its driver would have left it.
#include "harness/run_folder.hpp"
#include "orchestrator/store/store.hpp"
#include "platform/clock.hpp"
#include "platform/json.hpp"
#include "results/view_testing.hpp"

namespace requal {

inline void add_made_up_samples(RunFolder& folder, const std::string& attempt_id,
                                const HgxRecord& made) {
  int number = 0;
  for (const Part& gpu : parts_of_kinds(made.header.parts, {PartKind::gpu})) {
    std::string rows = "time_s,temperature_c,power_w,sm_clock_mhz\n";
    for (int second = 0; second < 300; second += 2) {
      const bool is_hot = made.shares.contains(gpu.name) && second > 120;
      rows +=
          fmt::format("{},{},{},{}\n", second, is_hot ? 88 : 35 + number + std::min(second / 3, 30),
                      is_hot ? 520 : 680 + ((second + number) % 7), is_hot ? 1200 : 1980);
    }
    folder.add({attempt_id, RawFile{gpu.name + "-samples.csv"}, rows});
    ++number;
  }
}

// With fewer than all of its reports it is left running, under a live driver on another machine.
// With none, it has no folder yet. A later call for the same id takes its place.
inline void put_made_up_run(const fs::path& state_dir, const HgxRecord& made,
                            size_t most_reports = SIZE_MAX) {
  const Job job{made.header,
                {{.name = "gpu-peer", .kinds = {PartKind::gpu}, .estimate_s = 300},
                 {.name = "ib-bandwidth", .kinds = {PartKind::hca}, .estimate_s = 60}}};
  const std::string& host = job.header.host;
  Run run{.id = job.header.id,
          .plan = job.header.criteria.plan,
          .journal = {.hosts = {{host}}},
          .order = dump_json(json::object{{"job", to_json(job)}}),
          .started_ms = unix_now_ms()};
  if (most_reports > 0) {
    RunFolder::create(state_dir / "runs" / run.id, job);
    RunFolder folder(state_dir / "runs" / run.id);
    const auto reports = made.reports();
    for (size_t i = 0; i < std::min(reports.size(), most_reports); ++i) {
      const auto& [attempt_id, report] = reports[i];
      if (attempt_id == "gpu-peer.1" && std::holds_alternative<AttemptEnd>(report)) {
        add_made_up_samples(folder, attempt_id, made);
      }
      folder.add({attempt_id, report});
    }
    run.journal.step = Step::checking;
    if (most_reports >= reports.size()) {
      run.verdict = folder.finish().judgement.verdict;
      run.journal.step = Step::finished;
      run.ended_ms = unix_now_ms();
    }
  }
  Store store(state_dir, "test");
  Transaction transaction = store.write();
  transaction.save_host({.name = host, .profile = "hgx-h100", .uri = "test:///default"});
  transaction.save_run(run);
  const Lease lease = transaction.grant_lease(
      {host, run.id, 0, ProcessIdentity{.machine = "elsewhere"}, unix_now_ms() + 3'600'000});
  if (run.verdict) {
    transaction.end_lease(lease);
  }
  transaction.commit();
}

}  // namespace requal
