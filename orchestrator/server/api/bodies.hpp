#pragma once
// What the API takes and gives, beside the engine's and the store's own records.
#include "orchestrator/remediation/state.hpp"
#include "orchestrator/store/queue_records.hpp"
#include "orchestrator/store/records.hpp"

namespace requal::api {

using remediation::Remedy;

struct PolicyText {
  std::string text;
  std::string file;  // for errors to name
};
BOOST_DESCRIBE_STRUCT(PolicyText, (), (text, file))

struct PolicyInfo {
  std::string cluster;
  std::string text;  // empty while it has the defaults
  remediation::Policy policy;
  Strings warnings;
};
BOOST_DESCRIBE_STRUCT(PolicyInfo, (), (cluster, text, policy, warnings))

struct ClusterInfo {
  std::string name;
  remediation::Mode mode = remediation::Mode::active;
  int nodes = 0;
  int degraded = 0;
  int out = 0;
  int open_repairs = 0;
  remediation::Breaker breaker;
  std::string trouble;
};
BOOST_DESCRIBE_STRUCT(ClusterInfo, (),
                      (name, mode, nodes, degraded, out, open_repairs, breaker, trouble))

struct NodeInfo {
  std::string cluster;
  std::string name;
  std::string host;
  std::string state;  // healthy, degraded, out, removed or gone
  int64_t repair = 0;
  int64_t reported_ms = 0;
  std::vector<health::Alert> alerts;
  std::vector<health::BlindSpot> blind_spots;
};
BOOST_DESCRIBE_STRUCT(NodeInfo, (),
                      (cluster, name, host, state, repair, reported_ms, alerts, blind_spots))

struct Placement {
  std::string host;
  std::string leaf_switch;
};
BOOST_DESCRIBE_STRUCT(Placement, (), (host, leaf_switch))

struct AlertInfo {
  std::string cluster;
  std::string node;
  std::string host;
  health::Alert alert;
};
BOOST_DESCRIBE_STRUCT(AlertInfo, (), (cluster, node, host, alert))

struct Clearing {
  std::string alert;
  std::string device;
};
BOOST_DESCRIBE_STRUCT(Clearing, (), (alert, device))

struct RepairRequest {
  std::string node;
  Remedy action = Remedy::none;
  std::string request_id;
  std::string evidence;
};
BOOST_DESCRIBE_STRUCT(RepairRequest, (), (node, action, request_id, evidence))

struct Approval {
  Remedy action = Remedy::none;
  Remedy expected_action = Remedy::none;
  bool skip_wait = false;
  std::string reason;
};
BOOST_DESCRIBE_STRUCT(Approval, (), (action, expected_action, skip_wait, reason))

struct Reason {
  std::string reason;
};
BOOST_DESCRIBE_STRUCT(Reason, (), (reason))

struct Explanation {
  remediation::Repair repair;
  int guard_rule = 0;
  std::vector<AuditEntry> history;
};
BOOST_DESCRIBE_STRUCT(Explanation, (), (repair, guard_rule, history))

struct ValidationInfo {
  int64_t id = 0;  // 0 if none was called for
  std::string host;
  std::optional<ValidationResult> result;
};
BOOST_DESCRIBE_STRUCT(ValidationInfo, (), (id, host, result))

struct TokenRequest {
  std::string name;
  std::string role;
  std::string cluster;
  std::string node;
  std::string host;
  bool scans_fabric = false;
};
BOOST_DESCRIBE_STRUCT(TokenRequest, (), (name, role, cluster, node, host, scans_fabric))

struct NewToken {
  Token token;
  std::string secret;
};
BOOST_DESCRIBE_STRUCT(NewToken, (), (token, secret))

struct Intake {
  int taken = 0;
  Strings passed_over;
};
BOOST_DESCRIBE_STRUCT(Intake, (), (taken, passed_over))

// In the state folder, for commands on the server's own machine.
struct LocalAccess {
  static constexpr const char* kFile = "server.json";

  int version = 1;
  std::string url;
  std::string token;
  fs::path certificate_file;
};
BOOST_DESCRIBE_STRUCT(LocalAccess, (), (version, url, token, certificate_file))

}  // namespace requal::api
