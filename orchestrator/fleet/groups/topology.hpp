#pragma once
// A campaign's hosts and the links between them, by number, as the planner sees them.
#include <algorithm>
#include <functional>
#include <string>
#include <vector>

namespace requal::groups {

struct Topology {
  static constexpr int kUnknown = -1;

  struct Host {
    std::string rack;
    int pod = 0;              // hosts of one pod have each rail on the same leaf
    std::vector<int> leaves;  // by rail
  };
  // Between two switches. Where no routes are known, a bundle stands for all uplinks of leaf `a`.
  struct Link {
    int a = kUnknown;
    int b = kUnknown;
    int64_t id = 0;  // the same in every scan, which its number is not

    [[nodiscard]] bool is_bundle() const { return b == kUnknown; }
  };

  int rails = 1;
  std::vector<Host> hosts;
  std::vector<Link> links;
  // The links that a packet crosses, each as twice its number, plus one from `b` to `a`.
  std::function<std::vector<int>(int from, int to, int rail)> route;

  // Both ways, each once.
  [[nodiscard]] std::vector<int> links_between(int one, int other, int rail) const {
    std::vector<int> crossed = route(one, other, rail);
    const std::vector<int> back = route(other, one, rail);
    crossed.insert(crossed.end(), back.begin(), back.end());
    for (int& link : crossed) {
      link /= 2;
    }
    std::ranges::sort(crossed);
    crossed.erase(std::unique(crossed.begin(), crossed.end()), crossed.end());
    return crossed;
  }
  // On that rail, or with none given on all, their traffic crosses no link between switches.
  [[nodiscard]] bool are_neighbours(int one, int other, int rail) const {
    return hosts[one].pod == hosts[other].pod ||
           (rail != kUnknown && hosts[one].leaves[rail] != kUnknown &&
            hosts[one].leaves[rail] == hosts[other].leaves[rail]);
  }
  [[nodiscard]] bool is_uplink_of(int link, int host, int rail) const {
    const int leaf = hosts[host].leaves[rail];
    return leaf != kUnknown && (links[link].a == leaf || links[link].b == leaf);
  }
};

}  // namespace requal::groups
