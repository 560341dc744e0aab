#include "orchestrator/fleet/groups/probes.hpp"

#include <ranges>

namespace requal::groups {
namespace {

constexpr int kMostRoundsOfProbes = 3;
constexpr size_t kProbesARound = 3;

// The group that already has one of them, or else a new one.
int group_for(Draft& draft, const std::vector<int>& hosts) {
  for (const int host : hosts) {
    if (const auto group = draft.builder.group_of(host)) {
      return *group;
    }
  }
  return draft.builder.open(GroupStage::probe);
}

void probe_host(Draft& draft, const Suspect& suspect) {
  const Evidence& evidence = draft.evidence;
  const int group = group_for(draft, {suspect.host});
  std::vector<int> others;
  for (const std::vector<int>& pod : draft.pods) {
    if (!pod.empty() && draft.topology.are_neighbours(suspect.host, pod.front(), suspect.rail)) {
      others.insert(others.end(), pod.begin(), pod.end());
    }
  }
  std::erase(others, suspect.host);
  const auto as = [&](int host) {
    return Suspect{.load = suspect.load, .host = host, .rail = suspect.rail};
  };
  std::ranges::stable_sort(others, {}, [&](int host) {
    return std::tuple(evidence.times_paired(suspect.host, host), evidence.failures(as(host)),
                      draft.builder.group_of(host).has_value());
  });
  std::vector<int> partners;
  for (size_t index = 0; index < others.size() && partners.size() < kProbesARound; ++index) {
    if (draft.builder.add_pair(group, suspect.host, others[index], suspect.load)) {
      partners.push_back(others[index]);
    }
  }
  draft.builder.add_round_robin(group, partners, suspect.load);
}

// Finds pairs whose traffic crosses one link, and otherwise has as little in common as can be.
class LinkProber {
 public:
  LinkProber(Draft& draft, int link) : draft_(draft), topology_(draft.topology), link_(link) {}

  // `known` are hosts whose traffic has crossed it, which is all that leads to one above the
  // leaves.
  void probe(const std::set<int>& known, size_t wanted, size_t pods_searched) {
    std::vector<std::pair<int, int>> near;  // hosts, each with a rail
    for (const std::vector<int>& pod : draft_.pods) {
      for (int rail = 0; rail < topology_.rails && !pod.empty(); ++rail) {
        for (const int host :
             topology_.is_uplink_of(link_, pod.front(), rail) ? pod : std::vector<int>()) {
          near.emplace_back(host, rail);
        }
      }
    }
    for (const int host : near.empty() ? known : std::set<int>()) {
      for (int rail = 0; rail < topology_.rails && draft_.is_clean(host); ++rail) {
        near.emplace_back(host, rail);
      }
    }
    std::ranges::stable_sort(near, {},
                             [&](const auto& each) { return known.contains(each.first); });
    size_t found = 0;
    const size_t tried = std::min(near.size(), wanted == 1 ? 2 : near.size());
    for (size_t index = 0; index < tried && found < wanted; ++index) {
      found += pair_up(near[index].first, near[index].second, pods_searched) ? 1 : 0;
    }
  }

 private:
  using Cost = std::tuple<int64_t, int, int, size_t>;

  [[nodiscard]] std::optional<Cost> cost_of(int host, int other, int rail) {
    const std::vector<int> links = topology_.links_between(host, other, rail);
    const Evidence& evidence = draft_.evidence;
    if (std::ranges::count(links, link_) == 0 ||
        std::ranges::any_of(links, std::bind_front(&Evidence::is_blamed, &evidence))) {
      return std::nullopt;
    }
    const auto suspected = std::ranges::count_if(
        links, [&](int link) { return link != link_ && evidence.is_suspect({.link = link}); });
    return Cost{suspected, uses_of_pods_[topology_.hosts[other].pod],
                evidence.times_paired(host, other), links.size()};
  }

  // Probes of links share a group while it has room, since several may need the same far host.
  [[nodiscard]] std::optional<int> group_with_room(int host, int other) const {
    RoundBuilder& builder = draft_.builder;
    for (const auto group :
         {builder.group_of(host), builder.group_of(other),
          builder.size() > 0 ? std::optional(builder.size() - 1) : std::nullopt}) {
      if (group && builder.step_for(*group, host, other, GroupLoad::rdma)) {
        return group;
      }
    }
    return std::nullopt;
  }

  bool pair_up(int host, int rail, size_t pods_searched) {
    std::multimap<Cost, int> others;
    const size_t own_pod = topology_.hosts[host].pod;
    for (size_t turn = 1; turn < std::min(draft_.pods.size(), pods_searched + 1); ++turn) {
      for (const int other : draft_.pods[(own_pod + turn) % draft_.pods.size()]) {
        if (const auto cost = cost_of(host, other, rail)) {
          others.emplace(*cost, other);
        }
      }
    }
    return std::ranges::any_of(std::views::values(others), [&](int other) {
      RoundBuilder& builder = draft_.builder;
      auto group = group_with_room(host, other);
      if (!group && !builder.group_of(host) && !builder.group_of(other)) {
        const bool has_empty =
            builder.size() > 0 && builder.group(builder.size() - 1).hosts.empty();
        group = has_empty ? builder.size() - 1 : builder.open(GroupStage::probe);
      }
      const bool is_added = group && builder.add_pair(*group, host, other, GroupLoad::rdma);
      uses_of_pods_[topology_.hosts[other].pod] += is_added ? 1 : 0;
      return is_added;
    });
  }

  Draft& draft_;
  const Topology& topology_;
  int link_;
  std::map<int, int> uses_of_pods_;
};

}  // namespace

Draft::Draft(const Topology& hosts_and_links, const Evidence& so_far, const Terms& terms)
    : topology(hosts_and_links), evidence(so_far), builder(hosts_and_links, terms) {
  // One failure across pods, or a tie with a link, is too little to keep a host from other tests.
  for (const Blame& suspect : evidence.suspects()) {
    if (suspect.failures > 1) {
      accused.insert(suspect.suspect.host);
    }
  }
  for (int host = 0; host < std::ssize(topology.hosts); ++host) {
    pods.resize(std::max<size_t>(pods.size(), topology.hosts[host].pod + 1));
    if (is_clean(host)) {
      pods[topology.hosts[host].pod].push_back(host);
    }
  }
}

// First in pairs. If each pair is sound, the fault needs numbers, and is sought by halves.
void probe_failed_groups(Draft& draft) {
  RoundBuilder& builder = draft.builder;
  for (const FailedGroup& failed : draft.evidence.failed_groups()) {
    const auto as = [&](int host) { return Suspect{.load = failed.load, .host = host}; };
    const int group = group_for(draft, failed.hosts);
    std::map<int, std::vector<int>> by_pod;
    for (const int host : failed.hosts) {
      by_pod[draft.topology.hosts[host].pod].push_back(host);
    }
    const bool lacks_pairs = std::ranges::any_of(failed.hosts, [&](int host) {
      return draft.evidence.pair_tests(as(host)) == 0 &&
             by_pod[draft.topology.hosts[host].pod].size() > 1;
    });
    if (lacks_pairs) {
      for (const auto& [pod, hosts] : by_pod) {
        builder.add_round_robin(group, hosts, failed.load);
      }
    } else if (failed.failures == 1 && builder.has_room(group, failed.hosts) &&
               std::ranges::none_of(failed.hosts, [&](int host) {
                 return !draft.is_clean(host) || draft.evidence.is_suspect(as(host));
               })) {
      std::ranges::for_each(failed.hosts, std::bind_front(&RoundBuilder::join, &builder, group));
      const auto middle = failed.hosts.begin() + (std::ssize(failed.hosts) / 2);
      for (const std::vector<int>& hosts : {failed.hosts, std::vector(failed.hosts.begin(), middle),
                                            std::vector(middle, failed.hosts.end())}) {
        builder.add_together(group, hosts, failed.load);
      }
    }
  }
}

void probe_hosts(Draft& draft) {
  std::set<std::pair<int, GroupLoad>> probed;  // one test loads all rails
  for (const Blame& blame : draft.evidence.suspects()) {
    const Suspect& suspect = blame.suspect;
    if (suspect.host != Suspect::kNone &&
        draft.evidence.rounds_probed(suspect) < kMostRoundsOfProbes &&
        probed.emplace(suspect.host, suspect.load).second) {
      probe_host(draft, suspect);
    }
  }
}

bool probe_links(Draft& draft) {
  constexpr size_t kPodsSearched = 8;
  bool is_strong = false;
  for (const Blame& blame : draft.evidence.suspects()) {
    if (blame.suspect.link != Suspect::kNone &&
        draft.evidence.rounds_probed(blame.suspect) < kMostRoundsOfProbes) {
      LinkProber(draft, blame.suspect.link).probe(blame.partners, kProbesARound, kPodsSearched);
      is_strong = is_strong || blame.failures > 1;
    }
  }
  return is_strong;
}

void probe_untested_links(Draft& draft) {
  constexpr size_t kPodsSearched = 3;
  for (int link = 0; link < std::ssize(draft.topology.links); ++link) {
    if (draft.evidence.pair_tests({.link = link}) == 0 && !draft.evidence.is_blamed(link)) {
      LinkProber(draft, link).probe({}, 1, kPodsSearched);
    }
  }
}

}  // namespace requal::groups
