#pragma once
// A host's parts, with how each is connected and all that is held against it.
#include "health/alert.hpp"
#include "orchestrator/store/fleet_records.hpp"

namespace requal::api {

// The gravest comes last. `no_fault` says only that nothing is held against the part.
BOOST_DEFINE_ENUM_CLASS(PartCondition, no_fault, slow, alerting, missing, faulty)

struct PartRemark {
  PartCondition condition = PartCondition::no_fault;
  std::string text;
  std::optional<int64_t> ticket;
};
BOOST_DESCRIBE_STRUCT(PartRemark, (), (condition, text, ticket))

struct HostPart {
  std::string name;
  std::string kind;  // a PartKind's name, or one that no run sees, such as "psu"
  std::string serial;
  std::string uuid;
  std::string position;
  std::string slot;
  std::string model;
  std::string firmware;
  std::optional<double> link_speed_gts;
  std::optional<double> link_width;
  std::optional<double> capacity_bytes;
  std::optional<PciePlace> place;  // nothing unless a survey has seen it
  PartCondition condition = PartCondition::no_fault;
  std::vector<PartRemark> remarks;
  std::string trend;  // its name among the host's trends; empty if it has none
};
BOOST_DESCRIBE_STRUCT(HostPart, (),
                      (name, kind, serial, uuid, position, slot, model, firmware, link_speed_gts,
                       link_width, capacity_bytes, place, condition, remarks, trend))

struct HostAlert {
  std::string node;  // empty if the host itself has it
  health::Alert alert;
};
BOOST_DESCRIBE_STRUCT(HostAlert, (), (node, alert))

std::vector<HostPart> parts_of_host(Transaction& store, const Host& host,
                                    const std::vector<HostAlert>& alerts);

}  // namespace requal::api
