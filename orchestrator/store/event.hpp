#pragma once
#include "platform/json.hpp"

namespace requal {

// What happened, for the event stream, the webhooks and, but for those of alerts, the audit log.
struct Event {
  int64_t id = 0;  // the store's
  int64_t at_ms = 0;
  std::string type;  // "repair.approved"
  std::string cluster;
  std::string node;
  std::string host;
  int64_t repair = 0;
  std::string actor;
  std::string text;
  json::value data;
};
BOOST_DESCRIBE_STRUCT(Event, (), (id, at_ms, type, cluster, node, host, repair, actor, text, data))

}  // namespace requal
