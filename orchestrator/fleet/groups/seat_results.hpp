#pragma once
// What one member's run says of its group's tests.
#include "harness/run_folder.hpp"
#include "orchestrator/store/group_records.hpp"

namespace requal::groups {

enum class Attendance {
  whole,      // it was there for every step
  let_down,   // by another member
  unreached,  // it met no other
  absent,     // it had no run, failed its own checks, or was lost midway
};

// Adds its part to each test of `host` in the group.
Attendance take_results(Group& group, int host, const JudgedRun& run);

// The member's requests for the queue are made from these.
std::vector<SeatTest> tests_of(const Group& group, int host);

}  // namespace requal::groups
