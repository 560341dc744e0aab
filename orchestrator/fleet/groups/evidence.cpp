#include "orchestrator/fleet/groups/evidence.hpp"

#include <cmath>
#include <ranges>

namespace requal::groups {
namespace {

constexpr size_t kWitnesses = 4;
constexpr size_t kRoundsToConfirm = 2;
constexpr int kPassesToClear = 2;
// That any sound part of the whole campaign fails so often, where tests fail at random.
constexpr double kMostChance = 1e-4;

double chance_of_at_least(int hits, int tries, double each) {
  double sum = 0;
  double ways = 1;
  for (int count = 0; count <= tries; ++count) {
    sum += count >= hits ? ways * std::pow(each, count) * std::pow(1 - each, tries - count) : 0;
    ways *= static_cast<double>(tries - count) / (count + 1);
  }
  return sum;
}

bool has(const std::vector<Suspect>& parts, const Suspect& suspect) {
  return std::ranges::find(parts, suspect) != parts.end();
}

}  // namespace

Evidence::Evidence(const Topology& topology, const History& history)
    : topology_(topology),
      history_(history),
      out_(history.out),
      blamed_links_(history.blamed_links) {
  for (int link = 0; link < std::ssize(topology.links); ++link) {
    link_numbers_[topology.links[link].id] = link;
  }
  for (const Group& group : history.groups) {
    for (const GroupTest& test : group.tests) {
      take(group, test);
    }
  }
  for (const auto& [round, loads] : history.loads) {
    for (const auto& [link, load] : loads) {
      if (load.errors > 0 && load.bytes >= kLoadedBytes) {
        erring_[link][round] = load.errors;
      }
    }
  }
  for (bool has_news = true; has_news;) {
    tally_failures();
    const std::vector<Blame> all = cases();
    const auto next = std::ranges::find_if(all, std::bind_front(&Evidence::is_confirmed, this));
    has_news = next != all.end();
    if (has_news && blamed_.emplace_back(*next).suspect.host != Suspect::kNone) {
      out_.insert(next->suspect.host);
    } else if (has_news) {
      blamed_links_[next->suspect.link] =
          next->errors > 0 && !carried_its_probes(next->suspect.link);
    }
  }
  find_suspects();
  find_failed_groups();
}

void Evidence::take(const Group& group, const GroupTest& test) {
  const bool is_rdma = test.load == GroupLoad::rdma;
  if (!test.has_result()) {
    return;
  }
  if (test.hosts.size() > 2) {
    for (const int host : test.trouble == GroupTrouble::none ? test.hosts : std::vector<int>()) {
      ++tallies_[{.load = test.load, .host = host}].passes;
    }
    return;
  }
  const int one = test.hosts.at(0);
  const int other = test.hosts.at(1);
  ++pairings_[std::minmax(one, other)];
  for (int index = 0; index < (is_rdma ? topology_.rails : 1); ++index) {
    const int rail = is_rdma ? index : Suspect::kNone;
    Observation seen{group.round,
                     &test,
                     rail,
                     {{.load = test.load, .host = one, .rail = rail},
                      {.load = test.load, .host = other, .rail = rail}}};
    bool has_lost_a_link = false;
    for (const int64_t id :
         index < std::ssize(test.links) ? test.links[index] : std::vector<int64_t>()) {
      if (const auto link = link_numbers_.find(id); link != link_numbers_.end()) {
        seen.parts.push_back({.link = link->second});
        ++routed_[group.round][link->second];
      } else {
        has_lost_a_link = true;
      }
    }
    const bool is_bad =
        is_rdma ? std::ranges::count(test.bad_rails, rail) > 0 : test.trouble != GroupTrouble::none;
    for (const Suspect& part : seen.parts) {
      Tally& tally = tallies_[part];
      tally.passes += is_bad ? 0 : 1;
      ++tally.pair_tests;
      tally.rounds.insert(group.round);
    }
    ++observations_[test.load];
    if (is_bad && !has_lost_a_link) {  // which explains it
      failures_.push_back(std::move(seen));
    }
  }
}

// Where routes are a guess, a bad link may have carried any traffic that left its leaf.
bool Evidence::is_explained(const Observation& failure) const {
  const std::vector<int>& hosts = failure.test->hosts;
  if (failure.test->load != GroupLoad::rdma) {
    return is_explained(hosts);
  }
  return std::ranges::any_of(hosts, std::bind_front(&Evidence::is_out, this)) ||
         std::ranges::any_of(blamed_links_, [&](const auto& blamed) {
           const auto& [link, by_counters] = blamed;
           return has(failure.parts, {.link = link}) ||
                  (by_counters && failure.parts.size() > 2 &&
                   (topology_.is_uplink_of(link, hosts[0], failure.rail) ||
                    topology_.is_uplink_of(link, hosts[1], failure.rail)));
         });
}

// Nobody knows which links a collective takes.
bool Evidence::is_explained(const std::vector<int>& hosts) const {
  const auto pod_of = [this](int host) { return topology_.hosts[host].pod; };
  const bool spans_pods = std::ranges::count(hosts, pod_of(hosts[0]), pod_of) < std::ssize(hosts);
  const auto may_have_crossed = [&](int link) {
    return spans_pods && std::ranges::any_of(hosts, [&](int host) {
             return std::ranges::any_of(std::views::iota(0, topology_.rails), [&](int rail) {
               return topology_.is_uplink_of(link, host, rail);
             });
           });
  };
  return std::ranges::any_of(hosts, std::bind_front(&Evidence::is_out, this)) ||
         std::ranges::any_of(std::views::keys(blamed_links_), may_have_crossed) ||
         std::ranges::any_of(open_, [&](const Suspect& suspect) {
           return suspect.link != Suspect::kNone && may_have_crossed(suspect.link);
         });
}

void Evidence::tally_failures() {
  for (const Observation& failure : failures_) {
    for (const Suspect& part : failure.parts) {
      tallies_[part].failed.clear();
    }
  }
  for (const Observation& failure : failures_) {
    for (const Suspect& part : is_explained(failure) ? std::vector<Suspect>() : failure.parts) {
      tallies_[part].failed.push_back(&failure);
    }
  }
}

int Evidence::passes(const Suspect& suspect) const {
  return tallies_.contains(suspect) ? tallies_.at(suspect).passes : 0;
}

int Evidence::failures(const Suspect& suspect) const {
  return tallies_.contains(suspect) ? static_cast<int>(tallies_.at(suspect).failed.size()) : 0;
}

int Evidence::pair_tests(const Suspect& suspect) const {
  return tallies_.contains(suspect) ? tallies_.at(suspect).pair_tests : 0;
}

int Evidence::times_paired(int one, int other) const {
  const auto found = pairings_.find(std::minmax(one, other));
  return found != pairings_.end() ? found->second : 0;
}

int Evidence::rounds_probed(const Suspect& suspect) const {
  if (!tallies_.contains(suspect)) {
    return 0;
  }
  const Tally& tally = tallies_.at(suspect);
  int first = tally.failed.empty() ? INT32_MAX : tally.failed.front()->round;
  if (erring_.contains(suspect.link)) {
    first = std::min(first, erring_.at(suspect.link).begin()->first);
  }
  return static_cast<int>(std::distance(tally.rounds.upper_bound(first), tally.rounds.end()));
}

Blame Evidence::case_against(const Suspect& suspect) const {
  Blame blame{.suspect = suspect, .failures = failures(suspect), .tests = pair_tests(suspect)};
  std::set<int> rounds;
  for (int index = 0; index < blame.failures; ++index) {
    const Observation& failure = *tallies_.at(suspect).failed[index];
    rounds.insert(failure.round);
    blame.partners.insert(failure.test->hosts.begin(), failure.test->hosts.end());
    if (failure.test->trouble >= blame.trouble) {
      blame.trouble = failure.test->trouble;
      blame.words = failure.test->words;
    }
  }
  if (erring_.contains(suspect.link)) {
    for (const auto& [round, errors] : erring_.at(suspect.link)) {
      rounds.insert(round);
      blame.errors += errors;
    }
  }
  blame.partners.erase(suspect.host);
  blame.rounds = static_cast<int>(rounds.size());
  return blame;
}

// Counters say the most, and a rail says more than its whole host.
std::vector<Blame> Evidence::cases() const {
  std::set<Suspect> accused;
  for (const Observation& failure : failures_) {
    std::ranges::copy_if(failure.parts, std::inserter(accused, accused.end()),
                         [this](const Suspect& part) { return failures(part) > 0; });
  }
  for (const auto& [link, rounds] : erring_) {
    if (!is_blamed(link)) {
      accused.insert({.link = link});
    }
  }
  std::vector<Blame> all;
  std::ranges::transform(accused, std::back_inserter(all),
                         std::bind_front(&Evidence::case_against, this));
  std::ranges::stable_sort(all, {}, [](const Blame& it) {
    return std::tuple(it.errors == 0, it.suspect.load, -it.failures);
  });
  return all;
}

// A failure is a witness against a part only if all else in it has passed elsewhere, and has failed
// less. Chance must explain neither all the witnesses, nor those that any one other part is not in.
bool Evidence::is_confirmed(const Blame& blame) const {
  const Suspect& suspect = blame.suspect;
  if (erring_.contains(suspect.link) && erring_.at(suspect.link).size() >= kRoundsToConfirm) {
    return true;
  }
  size_t witnesses = 0;
  std::set<int> rounds;
  std::set<int> neighbours;
  std::map<Suspect, size_t> company;
  for (int index = 0; index < blame.failures; ++index) {
    const Observation& failure = *tallies_.at(suspect).failed[index];
    const std::vector<int>& hosts = failure.test->hosts;
    if (std::ranges::any_of(failure.parts, [&](const Suspect& other) {
          return other != suspect && (passes(other) == 0 || failures(other) >= blame.failures);
        })) {
      continue;
    }
    ++witnesses;
    rounds.insert(failure.round);
    for (const Suspect& other : failure.parts) {
      company[other] += other != suspect ? 1 : 0;
    }
    // Across pods, it may be any link that adaptive routing chose.
    if (topology_.are_neighbours(hosts[0], hosts[1], failure.rail)) {
      neighbours.insert(hosts[0] == suspect.host ? hosts[1] : hosts[0]);
    }
  }
  if (witnesses < kWitnesses || rounds.size() < kRoundsToConfirm ||
      (suspect.link == Suspect::kNone ? neighbours.size() < 2
                                      : !carried_its_probes(suspect.link))) {
    return false;
  }
  const int all = static_cast<int>(witnesses);
  const int shared = static_cast<int>(std::ranges::max(std::views::values(company)));
  const double share = share_failing_by_chance(suspect);
  const auto rivals = static_cast<double>(topology_.hosts.size() *
                                          (suspect.load == GroupLoad::rdma ? topology_.rails : 1));
  return chance_of_at_least(all, blame.tests, share) * rivals <= kMostChance &&
         chance_of_at_least(all - shared, blame.tests - shared, share) <= kMostChance;
}

// A floor that is set too high fails a share of all tests, and so some sound part several times.
double Evidence::share_failing_by_chance(const Suspect& suspect) const {
  const auto is_broken = [this](const Suspect& part) {
    return passes(part) == 0 && failures(part) > 2;
  };
  const auto elsewhere = std::ranges::count_if(failures_, [&](const Observation& failure) {
    return failure.test->load == suspect.load && !has(failure.parts, suspect) &&
           !is_explained(failure) && std::ranges::none_of(failure.parts, is_broken);
  });
  const int others = observations_.at(suspect.load) - pair_tests(suspect);
  return static_cast<double>(elsewhere) / std::max(others, 1);
}

// With adaptive routing, the links beside it that no route took carry as much as it does.
bool Evidence::carried_its_probes(int link) const {
  const Topology::Link& own = topology_.links[link];
  return !own.is_bundle() && std::ranges::any_of(history_.loads, [&](const auto& entry) {
    const auto& [round, loads] = entry;
    if (!routed_.contains(round) || !routed_.at(round).contains(link) || !loads.contains(link)) {
      return false;
    }
    const int64_t bytes = loads.at(link).bytes;
    return bytes >= kLoadedBytes && !carried_others_traffic(link, round) &&
           outweighs_idle_links_at(own.a, link, round) &&
           outweighs_idle_links_at(own.b, link, round);
  });
}

// A sound link is slow for us while a tenant fills it. It then moves far more bytes for each of our
// tests than the other links do.
bool Evidence::carried_others_traffic(int link, int round) const {
  constexpr int64_t kTimesTheUsual = 4;
  const std::map<int, LinkLoad>& loads = history_.loads.at(round);
  const std::map<int, int>& tests = routed_.at(round);
  std::vector<int64_t> usual;
  for (const auto& [other, count] : tests) {
    if (other != link && loads.contains(other)) {
      usual.push_back(loads.at(other).bytes / count);
    }
  }
  std::ranges::sort(usual);
  return !usual.empty() &&
         loads.at(link).bytes / tests.at(link) > kTimesTheUsual * usual[usual.size() / 2];
}

bool Evidence::outweighs_idle_links_at(int end, int link, int round) const {
  constexpr int64_t kTimesItsSiblings = 4;
  const std::map<int, LinkLoad>& loads = history_.loads.at(round);
  std::vector<int64_t> idle;
  bool has_siblings = false;
  for (const auto& [other, load] : loads) {
    if (other != link && (topology_.links[other].a == end || topology_.links[other].b == end)) {
      has_siblings = true;
      if (!routed_.at(round).contains(other)) {
        idle.push_back(load.bytes);
      }
    }
  }
  std::ranges::sort(idle);
  const bool is_leaf = std::ranges::any_of(topology_.hosts, [&](const Topology::Host& host) {
    return std::ranges::count(host.leaves, end) > 0;
  });
  return idle.empty() ? !has_siblings || !is_leaf
                      : loads.at(link).bytes >= kTimesItsSiblings * idle[idle.size() / 2];
}

void Evidence::find_suspects() {
  for (Blame& blame : cases()) {
    const Suspect& suspect = blame.suspect;
    const bool is_likeliest =
        blame.failures > 0 &&
        std::ranges::any_of(tallies_.at(suspect).failed, [&](const Observation* failure) {
          return std::ranges::none_of(failure->parts, [&](const Suspect& other) {
            return failures(other) > blame.failures;
          });
        });
    if (blame.errors > 0 ||
        (is_likeliest && (blame.failures > 1 || passes(suspect) < kPassesToClear))) {
      open_.insert(suspect);
      suspects_.push_back(std::move(blame));
    }
  }
  for (const Observation& failure : failures_) {
    if (!is_explained(failure) &&
        std::ranges::none_of(failure.parts, std::bind_front(&Evidence::is_suspect, this))) {
      for (const int host : failure.test->hosts) {
        marginal_.emplace(host, failure.test->words);
      }
    }
  }
}

void Evidence::find_failed_groups() {
  std::map<std::pair<GroupLoad, std::vector<int>>, FailedGroup> found;
  for (const Group& group : history_.groups) {
    for (const GroupTest& test : group.tests) {
      std::vector<int> hosts = test.hosts;
      std::ranges::sort(hosts);
      const auto key = std::pair(test.load, hosts);
      if (hosts.size() > 2 && test.trouble != GroupTrouble::none) {
        const int failures = found[key].failures + 1;
        found[key] = {test.load, test.hosts, failures, false, test.words};
      } else if (test.has_result() && found.contains(key)) {
        found[key].has_passed_since = true;
      }
    }
  }
  for (const auto& [key, group] : found) {
    const std::vector<int>& hosts = key.second;
    const bool is_narrowed = std::ranges::any_of(found, [&](const auto& other) {
      return other.first.second.size() < hosts.size() &&
             std::ranges::includes(hosts, other.first.second);
    });
    if (is_explained(hosts) || (is_narrowed && !group.has_passed_since)) {
      continue;
    }
    if (group.has_passed_since && group.failures == 1) {
      for (const int host : hosts) {
        marginal_.emplace(host, group.words);
      }
    } else {
      failed_groups_.push_back(group);
    }
  }
}

}  // namespace requal::groups
