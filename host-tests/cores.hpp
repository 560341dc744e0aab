#pragma once
#include <functional>
#include <vector>

namespace requal::host {

// The CPUs that this process may run on.
std::vector<int> usable_cpus();

// Runs work(slot) on a thread that is pinned to cpus[slot], for every slot at once. When all have
// ended, throws what any of them threw; a PartFault goes before any other.
void on_each_cpu(const std::vector<int>& cpus, const std::function<void(size_t slot)>& work);

}  // namespace requal::host
