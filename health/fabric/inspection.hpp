#pragma once
// What the parts of inspect() share.
#include <map>

#include "health/fabric/findings.hpp"

namespace requal::fabric {

// Whose rail a port is: by the store, or else by a description such as "gpu001 mlx5_3".
struct RailName {
  std::string host;  // empty if it is not known
  std::string rail;
  std::string device;  // as people call it
};

struct Inspection {
  Inspection(Survey& into, const Survey& last);

  [[nodiscard]] const RailName& rail_of(uint64_t guid) const;
  void add(const Link& link, const std::string& code, const std::string& what) const {
    survey.findings.push_back(finding_on(now, link, code, what));
  }

  Survey& survey;
  const Survey& before;
  MapIndex now;
  MapIndex then;
  std::unordered_map<uint64_t, RailName> rails;
  std::map<std::string, std::vector<const Link*>> links_of_hosts;  // with those that have gone
};

// Adds the links of `before` that `now` lacks, and their nodes.
void remember_links(Map& now, const Map& before);
void find_lost_links(const Inspection& it);
void find_errors(const Inspection& inspection);
void find_miscabling(const Inspection& inspection, const CablingPlan& plan);

}  // namespace requal::fabric
