#pragma once
// For tests only: a rail-optimised fabric with faults and noise, under the real planner.
#include <random>

#include "orchestrator/fleet/groups/planner.hpp"

namespace requal::groups {

// Pods of 32 hosts, with a leaf for each rail and an uplink from each leaf to each of 32 spines.
// Routes go by the far host's place in its pod, as a subnet manager's fat-tree routing has them.
inline Topology fat_tree(int hosts, int rails = 8) {
  constexpr int kPod = 32;
  const int pods = (hosts + kPod - 1) / kPod;
  Topology topology{.rails = rails};
  for (int host = 0; host < hosts; ++host) {
    Topology::Host& own =
        topology.hosts.emplace_back("rack " + std::to_string(host / 4), host / kPod);
    for (int rail = 0; rail < rails; ++rail) {
      own.leaves.push_back((own.pod * rails) + rail);
    }
  }
  for (int leaf = 0; pods > 1 && leaf < pods * rails; ++leaf) {
    for (int spine = 0; spine < kPod; ++spine) {
      topology.links.push_back(
          {leaf, (pods * rails) + ((leaf % rails) * kPod) + spine, std::ssize(topology.links)});
    }
  }
  topology.route = [rails](int from, int to, int rail) {
    const auto uplink = [&](int host) {
      return (((host / kPod * rails) + rail) * kPod) + (to % kPod);
    };
    return from / kPod == to / kPod ? std::vector<int>()
                                    : std::vector{2 * uplink(from), (2 * uplink(to)) + 1};
  };
  return topology;
}

struct SimulatedFault {
  Suspect at;
  double share = 1;  // of the tests, or the rounds, in which it shows
  bool by_rounds = false;
  bool counts_errors = false;
  size_t least_hosts = 2;    // of a collective that it spoils
  int64_t others_bytes = 0;  // in each round, on a sound link that a tenant fills
};

class Simulation {
 public:
  explicit Simulation(Topology fabric) : topology(std::move(fabric)) {}

  static constexpr double kSound = 390;
  static constexpr double kFloor = 320;
  static constexpr int64_t kBytesATest = 400'000'000'000;

  void run(uint64_t seed) {
    random.seed(seed);
    for (int round = 1;; ++round) {
      last = decide(topology, terms, history, [](int) { return true; });
      for (const Blame& blame : last.blamed) {
        blamed[blame.suspect] = round - 1;
        if (blame.suspect.link != Suspect::kNone) {
          history.blamed_links[blame.suspect.link] = is_adaptive;
        } else {
          history.out.insert(blame.suspect.host);
        }
      }
      if (last.next.empty()) {
        return;
      }
      rounds = round;
      play(last.next);
    }
  }

  // A host counts as found by any of its parts.
  [[nodiscard]] bool is_faulty(const Suspect& suspect) const {
    return std::ranges::any_of(faults, [&](const SimulatedFault& fault) {
      return fault.at.host == suspect.host && fault.at.link == suspect.link &&
             (suspect.rail == Suspect::kNone || fault.at.rail == suspect.rail);
    });
  }

  Topology topology;
  Terms terms{{GroupLoad::rdma, GroupLoad::collective}, kLargestGroup, 4};
  std::vector<SimulatedFault> faults;
  double dips = 0.002;  // the share of measurements that are far too low by chance
  double spread = 0.03;
  bool is_adaptive = false;
  bool has_counters = true;
  History history;
  Decision last;
  std::map<Suspect, int> blamed;  // after which round
  int rounds = 0;
  std::mt19937_64 random;

 private:
  bool happens(double share) { return std::bernoulli_distribution(share)(random); }

  // Low twice, as a group measures it.
  bool is_low(bool is_spoiled) {
    const auto once = [&] {
      const double figure = kSound * std::normal_distribution(1.0, spread)(random);
      return figure * (is_spoiled || happens(dips) ? 0.5 : 1) < kFloor;
    };
    const bool first = once();
    return first && once();
  }

  bool shows(const SimulatedFault& fault) {
    return fault.by_rounds ? awake_.contains(fault.at) : happens(fault.share);
  }

  // With adaptive routing, any uplink of either leaf.
  std::vector<int> links_taken(int one, int other, int rail) const {
    std::vector<int> links = topology.links_between(one, other, rail);
    if (is_adaptive && !links.empty()) {
      links.clear();
      for (const int host : {one, other}) {
        for (int spine = 0; spine < 32; ++spine) {
          links.push_back((topology.hosts[host].leaves[rail] * 32) + spine);
        }
      }
    }
    return links;
  }

  // Also loads the links.
  bool is_spoiled(int one, int other, int rail, std::map<int, LinkLoad>& loads) {
    const std::vector<int> links = links_taken(one, other, rail);
    for (const int link : links) {
      loads[link].bytes += kBytesATest / std::ssize(links);
    }
    bool is_so = false;
    for (const SimulatedFault& fault : faults) {
      const bool is_crossed = std::ranges::count(links, fault.at.link) > 0;
      if ((is_crossed ||
           (fault.at.rail == rail && (fault.at.host == one || fault.at.host == other))) &&
          shows(fault)) {
        is_so = is_so || !is_crossed || !is_adaptive || happens(0.5);
        if (is_crossed && fault.counts_errors) {
          loads[fault.at.link].errors += 500;
        }
      }
    }
    return is_so;
  }

  void play(GroupTest& test, std::map<int, LinkLoad>& loads) {
    test.reports = static_cast<int>(test.hosts.size());
    bool spoils_all = false;
    for (int rail = 0; rail < topology.rails; ++rail) {
      if (test.load == GroupLoad::rdma &&
          is_low(is_spoiled(test.hosts[0], test.hosts[1], rail, loads))) {
        test.bad_rails.push_back(rail);
      }
      for (size_t at = 0; test.load != GroupLoad::rdma && at < test.hosts.size(); ++at) {  // a ring
        spoils_all |=
            is_spoiled(test.hosts[at], test.hosts[(at + 1) % test.hosts.size()], rail, loads);
      }
    }
    for (const SimulatedFault& fault : faults) {
      spoils_all |= fault.at.load == test.load && test.hosts.size() >= fault.least_hosts &&
                    std::ranges::count(test.hosts, fault.at.host) > 0 && shows(fault);
    }
    const bool is_bad = test.load == GroupLoad::rdma ? !test.bad_rails.empty() : is_low(spoils_all);
    test.trouble = is_bad ? GroupTrouble::slow : GroupTrouble::none;
  }

  void play(std::vector<Group> groups) {
    awake_.clear();
    for (const SimulatedFault& fault : faults) {
      if (happens(fault.share)) {
        awake_.insert(fault.at);
      }
    }
    std::map<int, LinkLoad> loads;
    for (int link = 0; link < std::ssize(topology.links); ++link) {
      loads.emplace_hint(loads.end(), link, LinkLoad());
    }
    for (const SimulatedFault& fault : faults) {
      if (fault.others_bytes > 0) {
        loads[fault.at.link].bytes = fault.others_bytes;
      }
    }
    for (Group& group : groups) {
      for (GroupTest& test : group.tests) {
        play(test, loads);
      }
      group.state = GroupState::done;
      history.groups.push_back(group);
    }
    if (has_counters) {
      history.loads[rounds] = std::move(loads);
    }
  }

  std::set<Suspect> awake_;
};

}  // namespace requal::groups
