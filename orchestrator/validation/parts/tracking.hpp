#pragma once
// A part's history, which follows its serial from slot to slot.
#include "harness/run_folder.hpp"
#include "orchestrator/store/part_records.hpp"

namespace requal {

// The codes of the findings that charge_returned_parts() adds.
inline constexpr const char* kPartReturned = "faulty-part-returned";
inline constexpr const char* kPartNotReplaced = "part-not-replaced";

// Adds a failure to the unfinished run for each part in it that was replaced as faulty before.
void charge_returned_parts(Transaction& transaction, RunFolder& folder);
// Notes where the parts of an ended run now are, and each swap. `host` is as it was before the run.
void track_parts(Transaction& transaction, const Host& host, const JudgedRun& run);
// The same for a survey of the whole host, with no run. It fails nothing.
void track_survey(Transaction& transaction, const Host& host, const Parts& parts);

// For a vendor, in words.
struct PartDossier {
  std::string warranty;  // empty if none is recorded
  Strings history;       // oldest first
};
PartDossier dossier_of(Transaction& transaction, const std::string& serial);

}  // namespace requal
