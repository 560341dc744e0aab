#pragma once
// What a scan means for the store: findings, alerts on hosts, and tickets between switches.
#include "orchestrator/remediation/inputs.hpp"
#include "orchestrator/store/fabric_records.hpp"

namespace requal::fabric {

// A network as a scan finds it. Making one only reads, and so holds up no writer.
struct Update {
  NetworkHeading heading;  // with the revision that it was made from
  Survey survey;
  int64_t since_ms = 0;  // of the scan before
  bool is_kept = true;
};

// Whose each port is, by GUID.
class Owners {
 public:
  Owners() = default;
  explicit Owners(Transaction& transaction);

  void name_nodes(Map& map) const;
  // The first that has a port in it; empty if none is known.
  [[nodiscard]] std::string host_of(const Map& map) const;
  [[nodiscard]] bool has_anothers_link(const Map& map, const std::string& host) const;

 private:
  std::unordered_map<uint64_t, Node> ports_;
};

// Those that may stand for the part in a map: its port's, and its node's.
std::vector<uint64_t> guids_of(const Part& hca);

// `map` is normalised.
Update inspect_subnet(Transaction& transaction, const Owners& owners, Map map,
                      const CablingPlan& plan);
// From what all hosts have said of their own ports. `extra` is of a machine that is no known host.
Update inspect_ethernet(Transaction& transaction, const Owners& owners, const CablingPlan& plan,
                        const std::optional<Map>& extra = std::nullopt);
CablingPlan stored_cabling_plan(Transaction& transaction);

using Tell = std::function<void(const remediation::Input&)>;

// Gives its findings their tickets. Does nothing if the network has changed since it was read.
void store_update(Transaction& transaction, Update& update, const Tell& tell);
// With each cable as a part.
void store_own_ports(Transaction& transaction, const std::string& host, const Map& ports);

// Returns the findings that are at this node, and port unless that is empty. Throws InputError.
std::vector<Finding> waive(Transaction& transaction, const std::string& node,
                           const std::string& port, const std::string& reason, const Tell& tell);
// With its history and its hosts' alerts. Throws InputError.
void forget_network(Transaction& transaction, const std::string& name, const Tell& tell);

}  // namespace requal::fabric
