#pragma once
// A policy as a list of faults to tick, and what ticking does to its text.
#include <optional>

#include "orchestrator/remediation/policy.hpp"

namespace requal::policies {

using remediation::Policy;
using remediation::Remedy;

BOOST_DEFINE_ENUM_CLASS(Family, xid, sxid, other)

struct ChecklistFault {
  std::string name;
  Family family = Family::other;
  int code = 0;  // of an Xid or an SXid
  std::string mnemonic;
  std::string text;
  health::Severity severity = health::Severity::info;
  Remedy action = Remedy::none;
  bool needs_its_line = false;  // it calls for that only where its log line says so
  bool is_secondary = false;    // it gives its name to an alert only where its part has no other
  Strings follows;              // faults whose alerts it joins
  bool is_automatic = false;    // the policy consents to its action on every node
  Remedy up_to = Remedy::none;  // the heaviest that it consents to on every node
  Strings automatic_on;         // patterns of nodes on which it consents, if not on all
};
BOOST_DESCRIBE_STRUCT(ChecklistFault, (),
                      (name, family, code, mnemonic, text, severity, action, needs_its_line,
                       is_secondary, follows, is_automatic, up_to, automatic_on))

// The whole catalog: Xids, then SXids, then the rest.
std::vector<ChecklistFault> checklist_of(const Policy& policy, const health::FaultCatalog& catalog);

bool is_automatic_on(const ChecklistFault& fault, const std::string& node);

// What is left out stays as it is.
struct PolicyEdit {
  std::map<std::string, bool> automatic;  // by fault
  std::optional<remediation::Mode> mode;
  std::optional<int64_t> wait_ms;
  std::optional<bool> never_interrupts;
  std::optional<int64_t> checkpoint_ms;
};
BOOST_DESCRIBE_STRUCT(PolicyEdit, (), (automatic, mode, wait_ms, never_interrupts, checkpoint_ms))

struct EditedPolicy {
  std::string text;
  Policy policy;
  Strings notices;  // of what changed beyond what was asked for
};

// `text` is empty for the defaults. Entries with `nodes` are never touched. Throws InputError.
EditedPolicy edit_policy(const std::string& text, const PolicyEdit& edit,
                         const health::FaultCatalog& catalog);

}  // namespace requal::policies
