#pragma once
// Several nodes in one job. Each member has a run of its own, and the first submits for all.
#include "orchestrator/validation/jobs/cluster.hpp"
#include "orchestrator/validation/runner.hpp"

namespace requal::jobs {

// Also of a member's output.
std::string name_of_job(const std::string& key, const std::string& run_id);

// False, until every member has opened its run.
bool add_group_tasks(Transaction& transaction, const JobSettings& settings, const GroupSeat& seat,
                     Submission& job);
// Whether any member has yet to print its last line.
bool has_member_at_work(Transaction& transaction, JobScheduler& scheduler, const GroupSeat& seat);

// Makes the attempt one of a group of two that runs the owed check, and queues the other half for a
// node like it. Leaves the attempt as it is if there is none.
void seat_with_a_peer(queue::Attempt& attempt, const OwedCheck& owed);
// Cancels that other half, which would wait for an attempt that has ended.
void dismiss_peer(const queue::Attempt& attempt);

}  // namespace requal::jobs
