#pragma once
#include <functional>
#include <map>
#include <optional>
#include <string>

#include "platform/json.hpp"
#include "results/record.hpp"

namespace requal {

// Reads the OCP lines of a check that is trusted for nothing. What it says is parsed into our own
// types and written again from them, so a run's file is valid whatever a child prints.
class CheckOutput {
 public:
  using Sink = std::function<void(const Report&)>;
  static constexpr int kMaxReports = 20000;

  // `scope` holds the parts that the check was given; `known` all parts of the host.
  CheckOutput(Parts scope, Parts known, Sink sink);

  void read_line(std::string_view line);

  // The first thing wrong with the output so far. Reading on would only hide it.
  [[nodiscard]] const std::optional<Problem>& fault() const { return fault_; }
  [[nodiscard]] bool reported_failure() const { return reported_failure_; }
  [[nodiscard]] int passed_diagnoses() const { return passed_diagnoses_; }
  // Call at the end of the output: what keeps it from being a whole run that ran to its end.
  [[nodiscard]] std::optional<Problem> shortfall() const;

 private:
  void read_run_artifact(const json::value& artifact);
  void read_hardware(const json::value& start);
  void read_run_end(const json::value& end);
  void read_step_artifact(const json::value& artifact);
  void pass_on(Report report);
  [[nodiscard]] std::string scope_part(const std::string& hardware_id) const;
  [[nodiscard]] std::string blamed_part(const std::string& hardware_id) const;

  Parts scope_;
  Parts known_;
  Sink sink_;
  std::map<std::string, std::string> part_by_hardware_id_;
  std::map<std::string, Measurement> series_;
  std::optional<Problem> fault_;
  std::optional<Problem> incomplete_;
  int line_number_ = 0;
  int open_steps_ = 0;
  int passed_diagnoses_ = 0;
  bool started_ = false;
  bool ended_ = false;
  bool reported_failure_ = false;
};

}  // namespace requal
