#include "harness/check_output.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "results/ocp.hpp"

namespace requal {
namespace {

constexpr size_t kMaxLineBytes = 256UL * 1024;

}  // namespace

CheckOutput::CheckOutput(Parts scope, Parts known, Sink sink)
    : scope_(std::move(scope)), known_(std::move(known)), sink_(std::move(sink)) {}

void CheckOutput::read_line(std::string_view line) {
  if (++line_number_ > kMaxReports || line.size() > kMaxLineBytes) {
    fault_ = Problem{symptom::kFlooded,
                     fmt::format("the check printed more than {} lines, or a line over {} KiB",
                                 kMaxReports, kMaxLineBytes / 1024)};
    return;
  }
  if (trim(line).empty()) {
    return;
  }
  try {
    const json::value artifact = parse_json(line);
    if (ended_) {
      throw JsonError("it follows testRunEnd");
    }
    if (const json::value* step = find_member(artifact, "testStepArtifact")) {
      read_step_artifact(*step);
    } else if (const json::value* run = find_member(artifact, "testRunArtifact")) {
      read_run_artifact(*run);
    } else if (as_number(member(member(artifact, "schemaVersion"), "major")) != 2) {
      throw JsonError("only version 2 is read");
    }
  } catch (const JsonError& error) {
    if (!fault_) {
      fault_ = Problem{symptom::kGarbage,
                       fmt::format("line {} of the check's output is not OCP ({}): {}",
                                   line_number_, error.what(), printable(line, 120))};
    }
  }
}

std::optional<Problem> CheckOutput::shortfall() const {
  if (!started_ || !ended_ || open_steps_ != 0) {
    return Problem{symptom::kGarbage,
                   line_number_ == 0 ? "the check printed nothing"
                                     : "the check's output is no whole OCP run: a start or an end "
                                       "is missing"};
  }
  return reported_failure_ ? std::nullopt : incomplete_;
}

void CheckOutput::read_run_artifact(const json::value& artifact) {
  if (const json::value* start = find_member(artifact, "testRunStart")) {
    started_ = true;
    read_hardware(*start);
  } else if (const json::value* end = find_member(artifact, "testRunEnd")) {
    read_run_end(*end);
  } else if (const json::value* error = find_member(artifact, "error")) {
    pass_on(ocp::read_problem(*error));
  } else {
    pass_on(Remark{text_member(member(artifact, "log"), "message")});
  }
}

// Another's program has its own ids for hardware. They are matched to ours by serial or place.
void CheckOutput::read_hardware(const json::value& start) {
  const json::value* dut = find_member(start, "dutInfo");
  const json::value* list = dut != nullptr ? find_member(*dut, "hardwareInfos") : nullptr;
  if (list == nullptr || list->is_null()) {
    return;
  }
  for (const json::value& hardware : as_array(*list)) {
    const Part theirs{.name = printable(text_member(hardware, "name"), 100),
                      .serial = printable(text_member(hardware, "serialNumber"), 100),
                      .position = printable(text_member(hardware, "location"), 100)};
    auto ours = std::ranges::find_if(known_, [&](const Part& part) {
      return part.name == theirs.name && part.serial == theirs.serial;
    });
    if (ours == known_.end()) {
      ours = std::ranges::find_if(known_, [&](const Part& part) {
        return (!part.serial.empty() && part.serial == theirs.serial) ||
               (!part.address.empty() && part.address == theirs.position);
      });
    }
    part_by_hardware_id_[text_member(hardware, "hardwareInfoId")] =
        ours != known_.end() ? ours->name : describe(theirs);
  }
}

void CheckOutput::read_run_end(const json::value& end) {
  const std::string status = as_text(member(end, "status"));
  const std::string result = as_text(member(end, "result"));
  ended_ = true;
  if (status == "COMPLETE" && result == "FAIL") {
    if (!reported_failure_) {
      pass_on(Diagnosis{"", DiagnosisType::fail, "failed", "the check gave FAIL as its result"});
    }
  } else if (status != "COMPLETE" || result != "PASS") {
    incomplete_ = Problem{
        "check-incomplete",
        fmt::format("the check ended as {}, {}", printable(status, 20), printable(result, 20))};
  }
}

void CheckOutput::read_step_artifact(const json::value& artifact) {
  if (const json::value* start = find_member(artifact, "measurementSeriesStart")) {
    series_[text_member(*start, "measurementSeriesId")] = ocp::read_measurement(*start);
  } else if (const json::value* element = find_member(artifact, "measurementSeriesElement")) {
    const auto series = series_.find(text_member(*element, "measurementSeriesId"));
    if (series == series_.end()) {
      throw JsonError("its series was never started");
    }
    series->second.value = ocp::read_value(member(*element, "value"));
    pass_on(series->second);
  } else if (auto report = ocp::read_report(artifact)) {
    pass_on(std::move(*report));
  }
}

void CheckOutput::pass_on(Report report) {
  const bool keep = std::visit(
      Overloaded{[&](AttemptStart&) {
                   ++open_steps_;
                   return false;
                 },
                 [&](AttemptEnd& end) {
                   --open_steps_;
                   if (end.completion != Completion::complete) {
                     incomplete_ = Problem{"check-incomplete", "a step of the check ended as " +
                                                                   upper(name_of(end.completion))};
                   }
                   return false;
                 },
                 [&](Measurement& measurement) {
                   measurement.part = scope_part(measurement.part);
                   return true;
                 },
                 [&](Diagnosis& diagnosis) {
                   diagnosis.part = blamed_part(diagnosis.part);
                   reported_failure_ = reported_failure_ || diagnosis.type == DiagnosisType::fail;
                   passed_diagnoses_ += diagnosis.type == DiagnosisType::pass ? 1 : 0;
                   return true;
                 },
                 // Only the harness says what an attempt covered, and which files it left.
                 [](AttemptScope&) { return false; }, [](RawFile&) { return false; },
                 [](auto&) { return true; }},
      report);
  if (keep) {
    sink_(report);
  }
}

std::string CheckOutput::scope_part(const std::string& hardware_id) const {
  const auto mapped = part_by_hardware_id_.find(hardware_id);
  const std::string& name = mapped != part_by_hardware_id_.end() ? mapped->second : hardware_id;
  // A program may speak of other parts than it was given. That is neither for nor against those.
  const bool whole_host = find_part(scope_, kHostPart) != nullptr;
  if (name == kHostPart || find_part(whole_host ? scope_ : known_, name) != nullptr) {
    return name;
  }
  return scope_.size() == 1 ? scope_.front().name : kHostPart;
}

// A check of the whole host may blame a part that we do not list, such as a DIMM.
std::string CheckOutput::blamed_part(const std::string& hardware_id) const {
  const auto mapped = part_by_hardware_id_.find(hardware_id);
  const bool whole_host = find_part(scope_, kHostPart) != nullptr;
  return whole_host && mapped != part_by_hardware_id_.end() ? mapped->second
                                                            : scope_part(hardware_id);
}

}  // namespace requal
