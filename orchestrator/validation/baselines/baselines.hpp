#pragma once
// What each figure usually is, from the fleet's own runs.
#include "harness/run_folder.hpp"
#include "orchestrator/store/store.hpp"

namespace requal {

// In both, `manifest` is that of the run's image. Images that differ only in a build of requal's
// own programs are alike. With no manifest, the image that the job names stands for itself.

// For a run that is about to start. Its parts are taken to be those last seen on the host.
std::vector<Norm> norms_for(Transaction& transaction, const Host& host, const Job& job,
                            const fs::path& manifest);
// Keeps the figures of a run that has ended, and tells of any part that they newly flag.
void record_figures(Transaction& transaction, const Host& host, const Job& job,
                    const fs::path& manifest, const JudgedRun& run);

}  // namespace requal
