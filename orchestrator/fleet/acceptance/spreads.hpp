#pragma once
#include "harness/run_folder.hpp"
#include "orchestrator/fleet/acceptance/document.hpp"

namespace requal::acceptance {

// Gathers each figure that has a limit, or says how fast a part is.
class Spreads {
 public:
  // Of a part with several values, the one nearest to passing counts: a sound host's figure is low
  // beside a bad partner.
  void add(const std::string& host, const JudgedRun& run);
  [[nodiscard]] std::vector<Spread> all() const;

 private:
  struct Series {
    Spread spread;
    std::map<std::pair<std::string, std::string>, double> values;  // by host and part
  };

  std::map<std::pair<std::string, std::string>, Series> series_;  // by check and figure
};

}  // namespace requal::acceptance
