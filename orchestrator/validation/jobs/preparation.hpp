#pragma once
// What is settled before a job is submitted.
#include "orchestrator/validation/jobs/job_scheduler.hpp"
#include "orchestrator/validation/launch.hpp"

namespace requal::jobs {

// A job has no VM, so `requal abort` and `host recover` can finish such a journal as it is.
constexpr Step kUnsubmitted = Step::recording;
constexpr Step kMaybeSubmitted = Step::booting;
constexpr Step kSubmitted = Step::checking;

// Throws InputError for a bad profile or plan.
Preparation prepare_job(const Site& site, JobScheduler& scheduler, QualifyRequest request);
// Stores the run and makes its folder. Throws InputError if the host can have no run now.
Run open_job_run(Transaction& transaction, const Site& site, Preparation& prepared);

Seconds time_limit_of(Job job);
// `program` is the node's requal-agent. Throws std::runtime_error if the job is too large to pass.
Strings command_for(const Strings& program, const Job& job, const Host& host);

}  // namespace requal::jobs
