#pragma once
// A GPU's lifetime counts, which follow its serial.
#include "orchestrator/store/part_records.hpp"
#include "results/record.hpp"

namespace requal {

// Takes what the run read of the part that it knew as `name`. Returns, in words, the changes that
// deserve a line of history; empty if there are none.
std::string take_wear(PartRecord& part, const RunRecord& record, const std::string& name,
                      int64_t now_ms);

// A table with its heading.
std::vector<Strings> wear_rows(const PartRecord& part);

}  // namespace requal
