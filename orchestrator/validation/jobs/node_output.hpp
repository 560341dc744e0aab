#pragma once
// What `requal-agent job` printed, made into a run folder.
#include "harness/job.hpp"

namespace requal::jobs {

bool has_end(std::string_view last_line);
// Whether the folder has taken in a node's output.
bool holds_results(const fs::path& dir);

// Writes the folder anew, and leaves it unfinished. Only the parts and the results are the node's:
// the criteria are those of `job`. Output that is not whole gets a problem, which rules out a pass;
// `why_cut_off` is the one for output that merely stops. With no output, what an earlier call took
// in stays.
void take_in_output(const fs::path& dir, const Job& job, std::string_view output,
                    const Problem& why_cut_off);

}  // namespace requal::jobs
