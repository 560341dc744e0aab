#include "orchestrator/validation/passthrough/drive_history.hpp"

#include <algorithm>

#include "harness/drive_admission.hpp"

namespace requal {
namespace {

constexpr const char* kUnerased = "drives unerased";

bool is_of(const DriveRecord& record, const Part& drive) {
  return record.serial.empty() ? record.position == drive.position : record.serial == drive.serial;
}

// A device on vfio-pci tells its host little.
void carry_over(const Part& old, Part& now) {
  if (old.kind == PartKind::host) {
    now.most_capacity_bytes = std::max(old.most_capacity_bytes, old.capacity_bytes);
    now.most_cores = std::max(old.most_cores, old.cores);
    now.is_accepted = old.is_accepted;
  } else if (old.kind == PartKind::drive && now.serial.empty()) {
    Strings bridges = std::move(now.bridges);
    now = old;
    now.bridges = std::move(bridges);
    now.is_gone = false;
  } else if (old.kind == PartKind::drive && now.serial == old.serial) {
    now.most_capacity_bytes = std::max(old.most_capacity_bytes, old.capacity_bytes);
  } else if (now.port_guid.empty() &&
             (old.serial.empty() || is_one_of(now.serial, {"", old.serial}))) {
    now.port_guid = old.port_guid;
  }
}

void settle_what_waited_for(Host& host, const Part& drive) {
  if (const auto data = data_on(host, drive)) {
    record_data(host, drive, data);
  }
  Permits& permits = host.permits;
  const auto pending = permits.pending_drive_models.extract(drive.position);
  if (pending && matches_model(pending.mapped(), drive.model) && drive.in_use_by.empty() &&
      !is_one_of(drive.serial, permits.drive_serials)) {
    permits.drive_serials.push_back(drive.serial);
    std::ranges::sort(permits.drive_serials);
  }
}

Overwrites overwrites_for(const Host& host, const Part& drive) {
  const DriveData data = data_on(host, drive).value_or(DriveData::unknown);
  if (data == DriveData::disposable) {
    return Overwrites::anything;
  }
  return data == DriveData::unknown ? Overwrites::nothing : Overwrites::test_data;
}

bool was_formatted_since(const Part& old, const Part& now) {
  return !old.serial.empty() && old.serial == now.serial && old.contents.empty() &&
         old.in_use_by.empty() && !now.contents.empty() && now.in_use_by.empty();
}

// The next drive to show in its place may be another.
void forget_place(Host& host, const std::string& position) {
  host.permits.pending_drive_models.erase(position);
  record_data(host, {.position = position}, std::nullopt);
}

DriveGrant grant_of(const Host& host, const Part& drive, int64_t now_ms) {
  DriveGrant grant{drive.position, drive.serial, {}, overwrites_for(host, drive)};
  if (const double capacity_bytes = drive.capacity_bytes.value_or(0); capacity_bytes > 0) {
    grant.write_allowance_bytes = (host.permits.fills_per_week * capacity_bytes) -
                                  bytes_written_this_week(host, drive.serial, now_ms);
  }
  return grant;
}

}  // namespace

void remember_parts(Host& host, Parts now) {
  if (now.empty()) {
    return;  // there was no survey
  }
  for (const Part& drive : parts_of_kinds(now, {PartKind::drive})) {
    if (!drive.serial.empty()) {
      settle_what_waited_for(host, drive);
    }
  }
  for (const Part& old : host.last_seen) {
    const auto same = std::ranges::find_if(now, [&](const Part& part) {
      return part.kind == old.kind && part.position == old.position;
    });
    if (same == now.end()) {
      now.emplace_back(old).is_gone = true;
      forget_place(host, old.position);
      continue;
    }
    if (owes_erasure(host) && was_formatted_since(old, *same) && !data_on(host, old)) {
      record_data(host, old, DriveData::unknown);
    }
    carry_over(old, *same);
  }
  host.last_seen = std::move(now);
  // What a drive holds when it comes back from another place is not known.
  std::erase_if(host.drives, [&](const DriveRecord& record) {
    return std::ranges::none_of(host.last_seen, [&](const Part& part) {
      return part.kind == PartKind::drive && is_of(record, part);
    });
  });
}

std::optional<DriveData> data_on(const Host& host, const Part& drive) {
  const auto found = std::ranges::find_if(
      host.drives, [&](const DriveRecord& record) { return is_of(record, drive); });
  return found != host.drives.end() ? std::optional(found->data) : std::nullopt;
}

void record_data(Host& host, const Part& drive, std::optional<DriveData> data) {
  std::erase_if(host.drives, [&](const DriveRecord& record) { return is_of(record, drive); });
  if (data) {
    host.drives.push_back({drive.serial, drive.position, *data});
  }
}

void note_departure(Host& host) {
  const bool was_released =
      host.state == HostState::allocated || host.state == HostState::available;
  for (DriveRecord& drive : host.drives) {
    if (drive.data == DriveData::tenant || (drive.data == DriveData::tests && was_released)) {
      drive.data = DriveData::disposable;
    }
  }
}

void note_erasure_waived(Host& host) {
  std::erase_if(host.drives, [](const DriveRecord& it) { return it.data == DriveData::unknown; });
  for (DriveRecord& drive : host.drives) {
    drive.data = drive.data == DriveData::disposable ? DriveData::tests : drive.data;
  }
}

bool is_erasure(const OwedCheck& owed) { return owed.fault == kUnerased; }

bool owes_erasure(const Host& host) { return std::ranges::any_of(host.owed, is_erasure); }

void owe_erasure(Host& host, const std::string& plan) {
  if (!owes_erasure(host)) {
    host.owed.push_back(
        {.name = kEraseCheck, .fault = kUnerased, .plan = plan, .kind = PartKind::drive});
  }
}

double bytes_written_this_week(const Host& host, const std::string& serial, int64_t now_ms) {
  double bytes = 0;
  for (const DriveWrite& write : host.recent_writes) {
    bytes += write.serial == serial && write.at_ms > now_ms - kWeekMs ? write.bytes : 0;
  }
  return bytes;
}

std::vector<DriveGrant> grants_for(const Host& host, const Part& drive, int64_t now_ms) {
  const Permits& permits = host.permits;
  if (!drive.serial.empty()) {
    return is_one_of(drive.serial, permits.drive_serials)
               ? std::vector{grant_of(host, drive, now_ms)}
               : std::vector<DriveGrant>{};
  }
  // It may be the one that was last seen in its place, or one that has never been seen.
  std::vector<DriveGrant> grants;
  for (const std::string& serial : permits.drive_serials) {
    const auto known = std::ranges::find(host.last_seen, serial, &Part::serial);
    if (known == host.last_seen.end()) {
      grants.push_back(grant_of(host, {.serial = serial, .position = drive.position}, now_ms));
    } else if (known->position == drive.position) {
      grants.push_back(grant_of(host, *known, now_ms));
    }
  }
  if (const auto pending = permits.pending_drive_models.find(drive.position);
      pending != permits.pending_drive_models.end()) {
    grants.emplace_back(grant_of(host, drive, now_ms)).models = pending->second;
  }
  return grants;
}

}  // namespace requal
