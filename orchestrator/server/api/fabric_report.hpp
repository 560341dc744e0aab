#pragma once
#include "health/fabric/findings.hpp"

namespace requal::api {

struct NetworkInfo {
  std::string name;
  int64_t read_ms = 0;
  int64_t switches = 0;
  int64_t host_ports = 0;
  int64_t links = 0;
};
BOOST_DESCRIBE_STRUCT(NetworkInfo, (), (name, read_ms, switches, host_ports, links))

struct FabricReport {
  int64_t links = 0;  // that are up
  std::vector<fabric::Finding> findings;
  Strings unread;
  Strings notes;
  std::vector<NetworkInfo> networks;
};
BOOST_DESCRIBE_STRUCT(FabricReport, (), (links, findings, unread, notes, networks))

struct LinkInfo {
  std::string network;
  fabric::LinkState state = fabric::LinkState::up;
  std::string speed;
  std::vector<fabric::End> ends;
  std::vector<fabric::Cable> cables;
};
BOOST_DESCRIBE_STRUCT(LinkInfo, (), (network, state, speed, ends, cables))

}  // namespace requal::api
