#pragma once
// The last survey of each network, and what it says of each host.
#include "health/fabric/findings.hpp"
#include "orchestrator/store/store.hpp"

namespace requal {

inline constexpr const char* kEthernet = "ethernet";

// What is known of a network without reading its survey.
struct NetworkHeading {
  std::string name;  // "subnet 1", or kEthernet
  int64_t revision = 0;
  int64_t read_ms = 0;
  bool is_scheduled = false;  // an agent sent its last scan
  std::vector<uint64_t> switches;
};
BOOST_DESCRIBE_STRUCT(NetworkHeading, (), (name, revision, read_ms, is_scheduled, switches))

// Errors over their limit, which were counted after `since_ms`.
struct ErrorBurst {
  fabric::Finding finding;
  int64_t since_ms = 0;
};
BOOST_DESCRIBE_STRUCT(ErrorBurst, (), (finding, since_ms))

// One host on one network.
struct HostLinks {
  Strings switches;  // each once, in order
  std::vector<fabric::Finding> findings;
  int64_t read_ms = 0;                       // of those
  std::map<std::string, ErrorBurst> bursts;  // the last on each rail, for a run that ends later
};
BOOST_DESCRIBE_STRUCT(HostLinks, (), (switches, findings, read_ms, bursts))

class FabricBook : public Book {
 public:
  using Book::Book;

  // By name.
  std::vector<NetworkHeading> networks();
  // Empty if there is no such network.
  fabric::Survey survey(const std::string& network);
  void save(const NetworkHeading& heading, const fabric::Survey& survey);
  bool remove(const std::string& network);

  // By host.
  std::map<std::string, HostLinks> hosts_on(const std::string& network);
  // One for each network.
  std::vector<HostLinks> links_of(const std::string& host);
  // With no switches, the host has left the network. Does nothing if it is not known.
  void save(const std::string& network, const std::string& host, const HostLinks& links);
  // Some on just the same switches of a network, with no fault on their links.
  Strings neighbours_of(const std::string& host, int limit);

  // As each host's own agent last read them.
  std::map<std::string, fabric::Map> own_ports();
  std::optional<fabric::Map> own_ports(const std::string& host);
  void save_own_ports(const std::string& host, const fabric::Map& ports);
  int64_t own_ports_changed_ms();

  // As CSV; empty for none.
  std::string cabling_plan();
  void set_cabling_plan(const std::string& csv);
};

}  // namespace requal
