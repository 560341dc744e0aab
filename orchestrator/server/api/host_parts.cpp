#include "orchestrator/server/api/host_parts.hpp"

#include <algorithm>

#include "orchestrator/store/part_records.hpp"
#include "orchestrator/validation/baselines/trends.hpp"

namespace requal::api {
namespace {

using HostParts = std::vector<HostPart>;

constexpr const char* kAnyKind = "part";

bool agree(const std::string& one, const std::string& other) {
  return !one.empty() && lower(one) == lower(other);
}

// A serial tells a part from the one that took its place, so the place counts only without one.
bool is_same(const HostPart& part, const HostPart& wanted) {
  if (agree(part.uuid, wanted.uuid)) {
    return true;
  }
  if (!part.serial.empty() && !wanted.serial.empty()) {
    return serial_key(part.serial) == serial_key(wanted.serial);
  }
  return is_one_of(wanted.kind, {part.kind, kAnyKind}) &&
         (wanted.position.empty() ? agree(part.name, wanted.name)
                                  : agree(part.position, wanted.position));
}

// The ports of one card share its serial, so the name, and then the place, picks among them.
HostPart& find_or_add(HostParts& parts, const HostPart& wanted) {
  const auto likeness = [&](const HostPart& part) {
    return std::tuple(is_same(part, wanted), part.name == wanted.name,
                      part.position == wanted.position);
  };
  const auto best = std::ranges::max_element(parts, {}, likeness);
  return best != parts.end() && is_same(*best, wanted) ? *best : parts.emplace_back(wanted);
}

void remark_on(HostPart& part, const PartRemark& remark) {
  part.condition = std::max(part.condition, remark.condition);
  part.remarks.push_back(remark);
}

HostParts surveyed_parts(const Host& host) {
  HostParts parts;
  for (const Part& seen : host.last_seen) {
    HostPart& part = parts.emplace_back(HostPart{
        seen.name, name_of(seen.kind), seen.serial, seen.uuid, seen.position, seen.slot, seen.model,
        seen.firmware, seen.link_speed_gts, seen.link_width, seen.capacity_bytes});
    if (!seen.responds) {
      remark_on(part,
                {PartCondition::missing, "it did not answer on the PCI bus at the last survey"});
    }
  }
  return parts;
}

void add_booked(HostParts& parts, const std::vector<PartRecord>& records) {
  for (const PartRecord& record : records) {
    HostPart& part = find_or_add(parts, {.name = record.kind,
                                         .kind = record.kind,
                                         .serial = record.serial,
                                         .position = record.position,
                                         .slot = record.slot});
    // A GPU gives these to a GPU check alone, and never to a survey.
    part.serial = part.serial.empty() ? record.serial : part.serial;
    part.firmware = part.firmware.empty() ? record.firmware : part.firmware;
    if (part.model.empty()) {
      part.model = record.model.empty() ? record.reported_model : record.model;
    }
    if (record.state == PartState::missing) {
      remark_on(part, {PartCondition::missing, "it was not in its slot at the last survey"});
    }
    if (record.trust == PartTrust::faulty) {
      remark_on(part, {PartCondition::faulty, "it is marked as faulty: " + record.fault,
                       record.ticket != 0 ? std::optional(record.ticket) : std::nullopt});
    }
  }
}

std::string words_for(const Finding& finding) {
  return finding.summary + (finding.measured.empty() ? "" : "; measured " + finding.measured) +
         (finding.expected.empty() ? "" : ", expected " + finding.expected);
}

void add_ticket(HostParts& parts, const Ticket& ticket) {
  for (const TicketFault& fault : ticket.faults) {
    const Finding& it = fault.finding;
    const PartCondition condition = it.code == "part-missing" ? PartCondition::missing
                                    : ticket.course.impact == Impact::outage
                                        ? PartCondition::faulty
                                        : PartCondition::alerting;
    const std::string name = it.part.empty() ? kHostPart : it.part;
    // A part that only a person or an alert has named is filed under the host.
    const std::string kind =
        it.kind == PartKind::host && name != kHostPart ? kAnyKind : name_of(it.kind);
    remark_on(find_or_add(parts, {name, kind, it.serial, it.uuid, it.position, it.slot}),
              {condition, words_for(it), ticket.id});
  }
}

// A guest's addresses and names are not the host's, so only a serial ties its alert to a part.
void add_alert(HostParts& parts, const Host& host, const HostAlert& raised) {
  const health::Alert& alert = raised.alert;
  const bool has_hosts_names = is_one_of(raised.node, {"", host.name});
  for (HostPart& part : parts) {
    if (alert.severity != health::Severity::info &&
        (agree(part.serial, alert.serial) || agree(part.uuid, alert.uuid) ||
         (has_hosts_names &&
          (agree(part.position, alert.device) || agree(part.name, alert.device))))) {
      remark_on(part, {PartCondition::alerting, alert.summary + ": " + alert.description});
    }
  }
}

void add_trend(HostParts& parts, const PartTrend& trend) {
  const auto likeness = [&](const HostPart& part) {
    return std::tuple(agree(part.serial, trend.name), part.name == trend.part);
  };
  const auto part = std::ranges::max_element(parts, {}, likeness);
  if (part == parts.end() || likeness(*part) == std::tuple(false, false)) {
    return;
  }
  part->trend = trend.name;
  for (const Finding& flag : trend.flags) {
    remark_on(*part, {PartCondition::slow, words_for(flag)});
  }
}

}  // namespace

HostParts parts_of_host(Transaction& store, const Host& host,
                        const std::vector<HostAlert>& alerts) {
  HostParts parts = surveyed_parts(host);
  add_booked(parts, PartBook(store).list({.host = host.name}));
  if (const auto ticket = store.newest_ticket(host.name);
      ticket && ticket->state == TicketState::open) {
    add_ticket(parts, *ticket);
  }
  for (const HostAlert& alert : alerts) {
    add_alert(parts, host, alert);
  }
  for (const PartTrend& trend : trends_of(store, host.name).value_or(std::vector<PartTrend>())) {
    add_trend(parts, trend);
  }
  const Wiring wiring = FleetBook(store).wiring(host.name);
  for (HostPart& part : parts) {
    if (const auto known = wiring.find(part.position); known != wiring.end()) {
      part.place = known->second;
    } else if (host.is_emulated() && part.position.starts_with("0000:00:")) {
      part.place = PciePlace();  // the lab puts each device on the root bus
    }
  }
  return parts;
}

}  // namespace requal::api
