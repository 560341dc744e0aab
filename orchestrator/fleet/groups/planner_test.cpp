// The production planner, against a simulated fabric.
#include <fmt/format.h>

#include "orchestrator/fleet/groups/simulation_testing.hpp"
#include "platform/testing.hpp"

namespace requal::groups {
namespace {

constexpr int kHosts = 232;

int pick(std::mt19937_64& random, size_t count) { return static_cast<int>(random() % count); }

// Each has a slow rail, or is slow only in collectives.
void add_bad_hosts(Simulation& simulation, size_t count, std::mt19937_64& random) {
  std::set<int> hosts;
  while (hosts.size() < count) {
    hosts.insert(pick(random, simulation.topology.hosts.size()));
  }
  for (const int host : hosts) {
    simulation.faults.push_back(
        {pick(random, 2) == 0
             ? Suspect{.host = host, .rail = pick(random, simulation.topology.rails)}
             : Suspect{.load = GroupLoad::collective, .host = host}});
  }
}

void add_bad_links(Simulation& simulation, size_t count, std::mt19937_64& random,
                   bool counts_errors) {
  std::set<int> links;
  while (links.size() < count) {
    links.insert(pick(random, simulation.topology.links.size()));
  }
  for (const int link : links) {
    simulation.faults.push_back({.at = {.link = link}, .counts_errors = counts_errors});
  }
}

Strings wrongly_blamed(const Simulation& simulation) {
  Strings names;
  for (const auto& [suspect, round] : simulation.blamed) {
    if (!simulation.is_faulty(suspect)) {
      names.push_back(
          fmt::format("host {} rail {} link {}", suspect.host, suspect.rail, suspect.link));
    }
  }
  return names;
}

void expect_all_found(const Simulation& simulation, int within, uint64_t seed) {
  EXPECT_THAT(wrongly_blamed(simulation), IsEmpty()) << "seed " << seed;
  EXPECT_EQ(simulation.blamed.size(), simulation.faults.size()) << "seed " << seed;
  EXPECT_THAT(simulation.blamed, testing::Each(testing::Pair(testing::_, testing::Le(within))))
      << "seed " << seed;
}

TEST(GroupPlanner, FindsFiveBadHostsOf232InThreeRounds) {
  for (uint64_t seed = 1; seed <= 200; ++seed) {
    std::mt19937_64 random(seed);
    Simulation simulation(fat_tree(kHosts));
    add_bad_hosts(simulation, 5, random);
    simulation.run(seed);
    expect_all_found(simulation, 3, seed);
    EXPECT_EQ(simulation.last.untested.size(), 5) << "seed " << seed;
  }
}

TEST(GroupPlanner, FindsTwoBadLinksBetweenSwitchesInFourRoundsWithOrWithoutErrorCounts) {
  for (uint64_t seed = 1; seed <= 200; ++seed) {
    std::mt19937_64 random(seed);
    Simulation simulation(fat_tree(kHosts));
    add_bad_links(simulation, 2, random, seed % 2 == 0);
    simulation.run(seed);
    expect_all_found(simulation, 4, seed);
    EXPECT_THAT(simulation.last.unplaced, IsEmpty()) << "seed " << seed;
  }
}

TEST(GroupPlanner, ClearsAHealthyFleetOf4096InThreeRoundsWithEveryLinkLoaded) {
  for (uint64_t seed = 1; seed <= 5; ++seed) {
    Simulation simulation(fat_tree(4096));
    simulation.run(seed);
    EXPECT_EQ(simulation.rounds, 3);
    EXPECT_THAT(simulation.blamed, IsEmpty());
    EXPECT_THAT(simulation.last.unplaced, IsEmpty());
    EXPECT_THAT(simulation.last.untested, IsEmpty());
    EXPECT_EQ(simulation.last.routed_links.size(), simulation.topology.links.size());
  }
}

class ThousandSeeds : public testing::TestWithParam<int> {};

TEST_P(ThousandSeeds, BlameNothingSoundThoughFaultsComeAndGoAndFiguresAreNoisy) {
  size_t planted = 0;
  size_t found = 0;
  for (uint64_t seed = GetParam(); seed < GetParam() + 250U; ++seed) {
    std::mt19937_64 random(seed);
    Simulation simulation(fat_tree(std::array{5, 33, 70, 128, kHosts}.at(pick(random, 5))));
    simulation.dips = std::array{0.002, 0.02, 0.1}.at(pick(random, 3));
    simulation.is_adaptive = pick(random, 4) == 0;
    simulation.has_counters = pick(random, 8) != 0;
    simulation.terms.most_hosts = std::array{4, 16, kLargestGroup}.at(pick(random, 3));
    add_bad_hosts(simulation, pick(random, 5), random);
    add_bad_links(simulation, simulation.topology.links.empty() ? 0 : pick(random, 4), random,
                  pick(random, 2) == 0);
    for (SimulatedFault& fault : simulation.faults) {
      fault.share = std::array{1.0, 1.0, 0.7, 0.5, 0.2}.at(pick(random, 5));
      fault.by_rounds = pick(random, 2) == 0;
    }
    simulation.run(seed);
    EXPECT_THAT(wrongly_blamed(simulation), IsEmpty()) << "seed " << seed;
    planted += simulation.faults.size();
    found += simulation.blamed.size();
  }
  std::cout << fmt::format("{} of {} faults were placed\n", found, planted);
  EXPECT_GT(found, planted / 3) << "a planner that never blames would pass the rest";
}

INSTANTIATE_TEST_SUITE_P(GroupPlanner, ThousandSeeds, testing::Values(1, 251, 501, 751));

TEST(GroupPlanner, WithAdaptiveRoutingOnlyCountersPlaceAFault) {
  for (const bool counts_errors : {true, false}) {
    Simulation simulation(fat_tree(128));
    simulation.is_adaptive = true;
    simulation.faults = {{.at = {.link = 300}, .counts_errors = counts_errors}};
    simulation.run(1);
    EXPECT_EQ(simulation.blamed.size(), counts_errors ? 1 : 0);
    EXPECT_THAT(wrongly_blamed(simulation), IsEmpty());
    EXPECT_EQ(simulation.last.unplaced.empty(), counts_errors);
  }
}

TEST(GroupPlanner, ASoundLinkThatATenantFillsIsSuspectedAndGetsNoTicket) {
  Simulation simulation(fat_tree(128));
  simulation.faults = {{.at = {.link = 300}, .others_bytes = 50 * Simulation::kBytesATest}};
  simulation.run(1);
  EXPECT_THAT(simulation.blamed, IsEmpty());
  EXPECT_THAT(simulation.last.unplaced, Not(IsEmpty()));
}

TEST(GroupPlanner, AFloorThatIsTooHighBlamesNobodyAndClearsNotAll) {
  for (uint64_t seed = 1; seed <= 20; ++seed) {
    Simulation simulation(fat_tree(64));
    simulation.dips = 0.45;
    simulation.run(seed);
    EXPECT_THAT(simulation.blamed, IsEmpty()) << "seed " << seed;
    EXPECT_THAT(simulation.last.unplaced, Not(IsEmpty()));
  }
}

TEST(GroupPlanner, AFaultThatNeedsNumbersIsNarrowedByHalvesAndLeftUnplaced) {
  Simulation simulation(fat_tree(32));
  simulation.faults = {{.at = {.load = GroupLoad::collective, .host = 21}, .least_hosts = 8}};
  simulation.run(1);
  EXPECT_THAT(simulation.blamed, IsEmpty());
  ASSERT_EQ(simulation.last.failed_groups.size(), 1);
  EXPECT_THAT(simulation.last.failed_groups[0].hosts, ElementsAre(16, 17, 18, 19, 20, 21, 22, 23));
}

TEST(GroupPlanner, TwoHostsCannotTellWhoseFaultItIsAndThreeCan) {
  for (const int hosts : {2, 3}) {
    Simulation simulation(fat_tree(hosts));
    simulation.faults = {{{.host = 1, .rail = 2}}};
    simulation.run(1);
    EXPECT_EQ(simulation.blamed.size(), hosts - 2);
    EXPECT_EQ(simulation.last.unplaced.empty(), hosts == 3);
  }
}

TEST(GroupPlanner, AHostWithOneRailMiscabledIsStillBlamedForAnother) {
  Simulation simulation(fat_tree(33));
  simulation.topology.hosts[32].leaves = simulation.topology.hosts[0].leaves;
  simulation.topology.hosts[32].leaves[7] = 15;
  simulation.topology.route = [whole = simulation.topology.route](int from, int to, int rail) {
    return rail == 7 ? whole(from, to, rail) : std::vector<int>();
  };
  simulation.faults = {{{.host = 32, .rail = 2}}};
  simulation.run(1);
  expect_all_found(simulation, 4, 1);
}

TEST(GroupPlanner, FailuresOnALinkThatHasSinceGoneAreHeldAgainstNoOther) {
  Simulation simulation(fat_tree(128));
  simulation.faults = {{{.link = 300}}};
  simulation.run(1);
  simulation.history.blamed_links.clear();
  simulation.topology.links[300].id = -1;
  const Evidence evidence(simulation.topology, simulation.history);
  EXPECT_THAT(evidence.blamed(), IsEmpty());
  EXPECT_THAT(evidence.suspects(), IsEmpty());
}

TEST(GroupPlanner, KeepsToTheCapsAndLetsNoTwoTestsShareAHostOrALane) {
  Simulation simulation(fat_tree(101));
  simulation.terms = {{GroupLoad::rdma, GroupLoad::collective, GroupLoad::training}, 10, 2};
  simulation.faults = {{{.host = 7, .rail = 0}}, {{.link = 40}}};
  simulation.run(1);
  EXPECT_EQ(simulation.blamed.size(), 2);
  EXPECT_THAT(simulation.last.untested, ElementsAre(7));
  std::set<std::tuple<int, int, int>> seats;
  std::map<std::pair<int, int>, std::set<std::pair<int, int>>> users;  // by round and lane
  for (const Group& group : simulation.history.groups) {
    EXPECT_LE(group.hosts.size(), 10);
    for (const int host : group.hosts) {
      EXPECT_LE(std::ranges::count(group.hosts, host / 4, [](int each) { return each / 4; }), 2);
      EXPECT_TRUE(seats.emplace(group.round, -1, host).second);
    }
    for (const GroupTest& test : group.tests) {
      for (size_t at = 0; at < test.hosts.size(); ++at) {
        EXPECT_TRUE(seats.emplace(group.round, test.step, test.hosts[at]).second);
        for (const int lane : test.load == GroupLoad::rdma
                                  ? simulation.topology.route(test.hosts[at], test.hosts[1 - at], 0)
                                  : std::vector<int>()) {
          auto& steps = users[{group.round, lane}];
          EXPECT_TRUE(steps.emplace(group.number, test.step).second);
          EXPECT_EQ(steps.begin()->first, steps.rbegin()->first);
        }
      }
    }
  }
}

}  // namespace
}  // namespace requal::groups
