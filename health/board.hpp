#pragma once
// Where the reports from both sides of the hypervisor meet. It knows no clock or file.
#include "health/report.hpp"

namespace requal::health {

struct NodeHealth {
  bool degraded = false;      // it has an alert that is more than information
  Fix action = Fix::none;     // the heaviest that an alert calls for
  std::vector<Alert> alerts;  // the evidence for that comes first
  int64_t unmapped = 0;       // of the alerts that degrade it, those that no repair mends
  std::vector<BlindSpot> blind_spots;
};
BOOST_DESCRIBE_STRUCT(NodeHealth, (), (degraded, action, alerts, unmapped, blind_spots))

NodeHealth health_from(std::vector<Alert> alerts, std::vector<BlindSpot> blind_spots);

// Makes `report` the one that is kept, on the keeper's clock and with only its open episodes. What
// was dismissed in the kept one stays so until it happens again. Returns false if a later one has
// overtaken it.
bool keep_report(AgentReport& kept, AgentReport report, const FaultCatalog& catalog,
                 int64_t now_ms);
// Whether `report` says more than that its agent is alive and all is as in `kept`. If it does not,
// nothing is lost with it, since the next says the same.
bool has_news(const AgentReport& kept, const AgentReport& report, const FaultCatalog& catalog);
// What a host sees of the parts that its guest has, and of those that all its guests share.
std::vector<SidedEpisode> share_of(const std::string& guest, const AgentReport& host,
                                   const FaultCatalog& catalog);
// With its silence, if it has fallen silent.
void add_blind_spots(const AgentReport& report, int64_t now_ms, const std::string& prefix,
                     std::vector<BlindSpot>& spots);

struct Board {
  // The last report of each agent, on the board's own clock, with only its open episodes.
  std::map<std::string, AgentReport> reports;
  std::map<std::string, std::string> hosts;  // by guest

  // The caller vouches for the report's name and side.
  void accept(AgentReport report, const FaultCatalog& catalog, int64_t now_ms);
  // With what its host sees of the parts that it has, and of those that all guests share.
  [[nodiscard]] NodeHealth health_of(const std::string& name, const FaultCatalog& catalog,
                                     int64_t now_ms) const;
};
BOOST_DESCRIBE_STRUCT(Board, (), (reports, hosts))

}  // namespace requal::health
