#pragma once
// What a host's record knows of the data on its drives, and so what a run may do to each.
#include "orchestrator/store/records.hpp"
#include "results/drive_grant.hpp"
#include "results/erasure.hpp"

namespace requal {

// What is now missing is remembered, so that the next run can still name it. A serial that shows
// for the first time takes over the record and the permit that its position had.
void remember_parts(Host& host, Parts now);

// Nothing if its contents are of unknown origin.
std::optional<DriveData> data_on(const Host& host, const Part& drive);
void record_data(Host& host, const Part& drive, std::optional<DriveData> data);

// With the host still in the state that its tenant left it in.
void note_departure(Host& host);
// What is on its drives from now on is no departed tenant's.
void note_erasure_waived(Host& host);

bool is_erasure(const OwedCheck& owed);
bool owes_erasure(const Host& host);
// From now on each run of the host erases its drives, and none frees it until that has passed.
void owe_erasure(Host& host, const std::string& plan);

double bytes_written_this_week(const Host& host, const std::string& serial, int64_t now_ms);
// Those that could fit the drive: one if it shows its serial, and none if it is not permitted.
std::vector<DriveGrant> grants_for(const Host& host, const Part& drive, int64_t now_ms);

}  // namespace requal
