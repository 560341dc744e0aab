#pragma once
// For tests only.
#include "orchestrator/remediation/providers/providers.hpp"

namespace requal {

using remediation::ActionOrder;
using remediation::PermanentError;
using remediation::Remedy;

inline ConfigNode settings_from(const std::string& yaml) {
  return ConfigNode::parse("version: 1\nit: {" + yaml + "}\nend: true", "server.yaml", 1).at("it");
}

}  // namespace requal
