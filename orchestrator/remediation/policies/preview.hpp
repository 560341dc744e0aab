#pragma once
// What a change of policy would have done in a cluster's past.
#include "orchestrator/remediation/policies/checklist.hpp"
#include "orchestrator/remediation/repair.hpp"
#include "orchestrator/remediation/replay.hpp"

namespace requal::policies {

// Makes a cluster's events, the oldest first, into its faults. A fault that our own action ended
// would not have ended by itself, and so is given no end.
class History {
 public:
  void add(const remediation::Event& event);

  remediation::Trace trace;

 private:
  std::map<std::pair<std::string, std::string>, size_t> open_;
  std::set<size_t> mended_;
};

// A fault whose repairs pass from a person to the policy, or back.
struct HandOver {
  std::string fault;
  Remedy action = Remedy::none;
  bool becomes_automatic = false;
  int times = 0;  // that it came, on nodes where this makes a difference
};
BOOST_DESCRIBE_STRUCT(HandOver, (), (fault, action, becomes_automatic, times))

struct Comparison {
  static constexpr size_t kMostFaults = 2000;

  int64_t since_ms = 0;       // when the first fault came; 0 if there was none
  bool is_cut_short = false;  // older history was left out
  remediation::Assumptions assumptions;
  // Neither is there if they could not be replayed in time.
  std::optional<remediation::ReplayResult> present;
  std::optional<remediation::ReplayResult> proposed;
  std::vector<HandOver> hand_overs;  // the most frequent first
};
BOOST_DESCRIBE_STRUCT(Comparison, (),
                      (since_ms, is_cut_short, assumptions, present, proposed, hand_overs))

// Over the newest kMostFaults of `trace`.
Comparison compare(remediation::Trace trace, const Policy& present, const Policy& proposed,
                   const health::FaultCatalog& catalog, const Deadline& deadline);

}  // namespace requal::policies
