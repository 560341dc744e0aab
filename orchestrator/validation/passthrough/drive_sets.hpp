#pragma once
// The md and LVM sets that a host puts together by itself from the drives that a tenant has left.
#include "orchestrator/validation/passthrough/snapshot.hpp"
#include "results/part.hpp"

namespace requal {

// By the kernel's names, each before any that it rests on.
Strings sets_on(const Parts& drives, const Snapshot& files);

// Why the drive's sets cannot be stopped along with `drives`, which include it; empty if they can.
std::string why_sets_must_stay(const Part& drive, const Parts& drives, const Snapshot& files);

// `shell` takes a script on its standard input. Throws if one is busy.
void stop_sets(const Strings& sets, Command shell);

}  // namespace requal
