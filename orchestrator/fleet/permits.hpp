#pragma once
// What runs may take from hosts. As in hosts.hpp, each function works inside the caller's
// transaction.
#include "orchestrator/store/store.hpp"

namespace requal {

struct PermitRule {
  std::vector<PartKind> kinds;  // but drives, which go by the rest
  Strings drive_serials;
  Strings drive_models;       // as the shell matches file names
  Strings discarded_serials;  // permitted, and what they hold now is to be erased
  std::optional<double> fills_per_week;
  bool revokes = false;
};

struct PermitChange {
  std::string host;
  Permits permits;  // as they now are
  Strings skipped;  // drives that matched, and why each may not be taken
  Strings notes;    // on drives that are permitted, and that a run may not write to yet
};
BOOST_DESCRIBE_STRUCT(PermitChange, (), (host, permits, skipped, notes))

// Those of `named`, or else of all, that are in the pool and the rack. Never none, and never the
// whole fleet for want of a choice.
Strings choose_hosts(Transaction& transaction, const Strings& named, const std::string& pool,
                     const std::string& rack);

// Drives are matched among those that a host was last seen to have. One that has shown no serial is
// held to the rule's models when it does.
std::vector<PermitChange> apply_permit_rule(Transaction& transaction, const Strings& hosts,
                                            const PermitRule& rule);

}  // namespace requal
