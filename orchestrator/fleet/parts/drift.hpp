#pragma once
// Firmware and drivers whose versions differ among hosts that should be alike.
#include <functional>

#include "orchestrator/store/store.hpp"

namespace requal {

namespace remediation {
struct State;
}

struct VersionShare {
  static constexpr size_t kMostNamed = 100;

  std::string version;
  int64_t count = 0;  // of the hosts or nodes that have it; one host may have two versions
  Strings where;      // the first of them, with the devices: "gpu001 (nvme0, nvme3)"
};
BOOST_DESCRIBE_STRUCT(VersionShare, (), (version, count, where))

struct Drift {
  std::string scope;                   // "pool training", "cluster batch"
  std::string component;               // "firmware", "bios", "kernel", "nvidia", "guest kernel"
  std::string model;                   // of the part, or of the host for its BIOS
  std::string usual;                   // empty if no version is the commonest
  std::vector<VersionShare> versions;  // commonest first
};
BOOST_DESCRIBE_STRUCT(Drift, (), (scope, component, model, usual, versions))

struct DriftReport {
  int64_t compared = 0;  // hosts, and nodes with no host, of which a version is known
  int64_t unknown = 0;   // the others
  std::vector<Drift> drift;
};
BOOST_DESCRIBE_STRUCT(DriftReport, (), (compared, unknown, drift))

// With neither, each pool by itself.
struct DriftScope {
  std::string pool;
  std::string cluster;
};

// Lends the engine's state for a moment.
using StateReader = std::function<void(const std::function<void(const remediation::State&)>&)>;

// From what agents report, and for the rest from the last surveys. Throws InputError.
DriftReport find_drift(Transaction& transaction, const DriftScope& scope,
                       const StateReader& read_state);

}  // namespace requal
