#pragma once
#include <functional>
#include <string>
#include <vector>

#include "orchestrator/lab/hardware.hpp"
#include "orchestrator/validation/vm/worker_client.hpp"

namespace requal::lab {

// A fault acts on the emulated hardware, from outside. Nothing tells a check to fail.
struct Fault {
  std::string name;
  std::string description;
  // One of these three is set.
  std::function<void(Hardware&)> build;
  std::function<void(TestVm&)> before_boot;
  std::function<void(TestVm&)> during_checks;
};

std::vector<Fault> all_faults();
// Throws InputError.
Fault fault_named(const std::string& name);

}  // namespace requal::lab
