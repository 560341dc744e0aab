#pragma once
// Single artifacts of the OCP Test and Validation output, version 2.0.
#include <cstdint>
#include <optional>
#include <string>

#include "platform/json.hpp"
#include "results/record.hpp"

namespace requal::ocp {

// Where an attempt's raw file lies in the run folder.
std::string raw_file_path(const std::string& attempt_id, const std::string& name);

// The body of a testStepArtifact.
json::value write_report(const std::string& attempt_id, const Report& report);
// Nothing for kinds of artifact that we keep no record of. Throws JsonError.
std::optional<Report> read_report(const json::value& step_artifact);

Value read_value(const json::value& value);
json::value write_value(const Value& value);
// Reads a measurement, or the start of a series, which has no value.
Measurement read_measurement(const json::value& artifact);
Problem read_problem(const json::value& error);
json::value write_problem(const Problem& problem);

// Puts the number and the time on each artifact, and gives a line with its line end.
class LineWriter {
 public:
  explicit LineWriter(int64_t next_number = 0) : next_number_(next_number) {}

  std::string schema_version();
  std::string run_artifact(std::string_view kind, const json::value& body);
  std::string step_artifact(const std::string& attempt_id, const Report& report);

 private:
  std::string line(std::string_view kind, const json::value& body);

  int64_t next_number_;
};

}  // namespace requal::ocp
