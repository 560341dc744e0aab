#pragma once
// For tests only.
#include "platform/process.hpp"
#include "platform/testing.hpp"
#include "results/judge.hpp"

namespace requal {

// A run of one check, `speed`, on drives d0 and d1, with a floor of 100 MB/s.
struct RecordBuilder {
  RecordBuilder() {
    record.header = {
        .id = "run-1",
        .host = "h",
        .surveyed = true,
        .parts =
            {{.name = kHostPart},
             {.kind = PartKind::drive, .name = "d0", .serial = "S0", .position = "0000:01:00.0"},
             {.kind = PartKind::drive, .name = "d1", .serial = "S1", .position = "0000:02:00.0"}},
        .criteria = {.profile = "p",
                     .plan = "q",
                     .parts = {{.kind = PartKind::drive, .count = 2}},
                     .checks = {{"speed", {PartKind::drive}, {"bytes_verified"}}},
                     .limits = {{.check = "speed",
                                 .figure = "read",
                                 .kind = PartKind::drive,
                                 .min = 100,
                                 .unit = "MB/s"}}}};
  }

  Attempt& attempt(const std::map<std::string, double>& speeds, bool alone = false) {
    Attempt& added = record.attempts.emplace_back(
        Attempt{.check = "speed", .scope = {.alone = alone}, .ended = true, .complete = true});
    for (const auto& [part, speed] : speeds) {
      added.scope.parts.push_back(part);
      added.measurements.push_back({part, "read", speed, "MB/s"});
      added.measurements.push_back({part, "bytes_verified", 1e6, "B"});
    }
    return added;
  }
  Attempt& healthy() { return attempt({{"d0", 500}, {"d1", 500}}); }

  RunRecord record;
};

inline Strings codes_of(const Judgement& judgement) {
  Strings codes;
  for (const Finding& finding : judgement.findings) {
    codes.push_back(finding.part + " " + finding.code);
  }
  return codes;
}

// Empty if every line meets the published schema.
inline std::string ocp_schema_faults(const fs::path& file) {
  const ProcessResult result = run_process(
      {.argv = {"/usr/bin/python3", fs::path(REQUAL_SOURCE_DIR) / "results/ocp_schema_test.py",
                reference_data() / "ocp-schema", file}},
      Seconds(120));
  return result.succeeded() ? "" : result.out + result.describe();
}

}  // namespace requal
