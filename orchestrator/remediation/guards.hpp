#pragma once
// What can hold a repair back. Each guard is asked again at every later gate, up to the moment that
// the action begins.
#include "orchestrator/remediation/state.hpp"

namespace requal::remediation {

enum class Gate { cordon, drain, rejoin };

struct Case {
  const Node& node;
  const Repair& repair;
  const Cluster& cluster;
  int64_t now_ms = 0;
  // It is asked whether a node may be cordoned before there is consent.
  bool is_early = false;
  bool has_evidence = false;
  bool is_automatic = false;  // the policy consents
  bool needs_spare = false;
  bool has_sound_spare = false;
  int cluster_size = 0;
  int others_out = 0;
  int others_at_work = 0;  // that drain or act in its pool
};

struct Guard {
  std::string name;
  int rule = 0;
  Gate gate = Gate::cordon;
  // Why it holds the repair; empty if it does not.
  std::string (*objection)(const Case&) = nullptr;
};

using Guards = std::vector<Guard>;

Guards all_guards();

inline constexpr const char* kEvidenceGuard = "evidence";
inline constexpr const char* kBudgetGuard = "budget";
inline constexpr const char* kPoolGuard = "pool";
inline constexpr const char* kIdleGuard = "idle";
inline constexpr const char* kCapacityGuard = "capacity";

// Whether it has booted since its repair's action began.
bool has_booted_anew(const Node& node, const Repair& repair);

}  // namespace requal::remediation
