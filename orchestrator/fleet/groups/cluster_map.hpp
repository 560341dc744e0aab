#pragma once
// The part of the fabric's map that some hosts are on.
#include <deque>

#include "orchestrator/fleet/groups/evidence.hpp"
#include "orchestrator/store/fabric_records.hpp"

namespace requal::groups {

class ClusterMap {
 public:
  struct MappedLink {
    const fabric::MapIndex* index = nullptr;
    const fabric::Link* link = nullptr;  // null for a bundle
    uint64_t leaf = 0;                   // of a bundle

    // "leaf1 port 33 to spine1 port 1"
    [[nodiscard]] std::string words() const;
  };

  // `criteria` say which of a host's HCAs are its rails. A name that is no host's has none.
  ClusterMap(Transaction& transaction, const Strings& hosts, const Criteria& criteria);
  ClusterMap(const ClusterMap&) = delete;
  ClusterMap& operator=(const ClusterMap&) = delete;

  [[nodiscard]] const Topology& topology() const { return topology_; }
  // As the topology numbers them.
  [[nodiscard]] const std::vector<MappedLink>& links() const { return links_; }
  // By rail; one that the map lacks has no link.
  [[nodiscard]] const std::vector<MappedLink>& rails_of(int host) const { return rails_.at(host); }
  [[nodiscard]] bool is_empty() const { return switches_.empty(); }
  [[nodiscard]] const std::deque<fabric::Survey>& surveys() const { return surveys_; }
  // The oldest reading of the networks that the hosts are on; 0 if one has no traffic in it.
  [[nodiscard]] int64_t counted_ms() const;

  [[nodiscard]] std::vector<LinkCount> counts() const;
  // How the counters of each link between switches moved.
  [[nodiscard]] std::map<int, LinkLoad> loads_between(const RoundCounters& before,
                                                      const RoundCounters& after) const;
  [[nodiscard]] std::optional<int> link_with(const std::string& key) const;

 private:
  struct Switch {
    const fabric::MapIndex* index = nullptr;
    const fabric::Node* node = nullptr;
    std::map<int, int> lanes;  // by port
    int bundle = Topology::kUnknown;
  };

  int number_of(const fabric::MapIndex& index, uint64_t guid);
  MappedLink find_rail(const Part& hca) const;
  void add_links(const fabric::MapIndex& index);
  [[nodiscard]] std::vector<int> route(int from, int to, int rail) const;

  std::deque<fabric::Survey> surveys_;
  std::deque<fabric::MapIndex> indexes_;
  Topology topology_;
  std::vector<MappedLink> links_;
  std::vector<std::vector<MappedLink>> rails_;
  std::vector<std::vector<int>> lids_;  // by host and rail
  std::vector<Switch> switches_;        // the hosts' leaves come first
  std::map<uint64_t, int> switch_numbers_;
  std::map<std::string, int> link_numbers_;
};

}  // namespace requal::groups
