#pragma once
// A repair, and a note of what happened, as they are stored and shown.
#include "health/alert.hpp"
#include "orchestrator/remediation/provider.hpp"
#include "orchestrator/store/event.hpp"

namespace requal::remediation {

BOOST_DEFINE_ENUM_CLASS(Phase, recommended, waiting, draining, acting, rejoining, done, withdrawn,
                        rejected, cancelled, failed)

struct Request {
  Remedy action = Remedy::none;
  std::string requester;
  bool is_person = false;
  bool is_external = false;  // only a label vouches for the name
  std::string request_id;
  std::string evidence;
};
BOOST_DESCRIBE_STRUCT(Request, (),
                      (action, requester, is_person, is_external, request_id, evidence))

struct Repair {
  int64_t id = 0;
  std::string cluster;
  std::string node;
  std::string host;
  std::string target_host;
  Phase phase = Phase::recommended;
  Remedy action = Remedy::none;
  Remedy recommended = Remedy::none;  // which differs where an approver chose
  std::string summary;
  std::string rule;  // that decided the action
  std::string data_lost;
  std::vector<health::Alert> evidence;
  std::vector<Request> requests;
  bool needs_person = false;
  bool was_upgraded = false;  // so an approval must name the action
  std::string approved_by;    // a person; or "policy", once it has begun to drain
  bool is_approved_by_person = false;
  bool skips_wait = false;
  std::string held_by;  // a guard
  std::string held_because;
  std::string outcome;
  int64_t opened_ms = 0;
  int64_t phase_ms = 0;
  int64_t wait_began_ms = 0;
  int64_t acted_ms = 0;  // when its action began, after which there is no way back
  int64_t ended_ms = 0;

  [[nodiscard]] bool is_open() const { return phase < Phase::done; }
};
BOOST_DESCRIBE_STRUCT(Repair, (),
                      (id, cluster, node, host, target_host, phase, action, recommended, summary,
                       rule, data_lost, evidence, requests, needs_person, was_upgraded, approved_by,
                       is_approved_by_person, skips_wait, held_by, held_because, outcome, opened_ms,
                       phase_ms, wait_began_ms, acted_ms, ended_ms))

// In words that follow "it loses".
std::string data_lost_by(Remedy action);

// The type of the note that a window has muted a fatal fault, for which its host owes a validation.
inline constexpr const char* kValidationOwed = "validation.owed";

using requal::Event;

}  // namespace requal::remediation
