#pragma once
// A whole run as OCP lines. They hold all that is needed to judge it again.
#include <string>

#include "platform/file.hpp"
#include "platform/json.hpp"
#include "results/judgement.hpp"
#include "results/record.hpp"

namespace requal::ocp {

json::value write_run_start(const std::string& name, const std::string& host, const Parts& parts);
json::value write_run_start(const RunHeader& header);
json::value write_run_end(Verdict verdict);

struct StoredRun {
  RunRecord record;
  int64_t line_count = 0;
  size_t whole_bytes = 0;  // up to the last line end; a killed writer may have left more
};

// Throws InputError, naming the line.
StoredRun read_run(const fs::path& file);

}  // namespace requal::ocp
