// Links that an earlier scan saw and this one lacks. Those that went with a switch, or with a host,
// are one finding.
#include <algorithm>
#include <ranges>
#include <set>
#include <unordered_set>

#include <fmt/format.h>

#include "health/fabric/inspection.hpp"

namespace requal::fabric {
namespace {

// Sets of switches that are cabled to each other.
class Islands {
 public:
  uint64_t root_of(uint64_t guid) {
    uint64_t root = guid;
    while (parents_.contains(root)) {
      root = parents_.at(root);
    }
    while (guid != root) {
      guid = std::exchange(parents_.at(guid), root);
    }
    return root;
  }
  void join(uint64_t one, uint64_t other) {
    if (const auto [low, high] = std::minmax({root_of(one), root_of(other)}); low != high) {
      parents_[high] = low;
    }
  }

 private:
  std::unordered_map<uint64_t, uint64_t> parents_;
};

Islands islands_of(const std::vector<Link>& links, const std::function<bool(uint64_t)>& is_absent) {
  Islands islands;
  for (const Link& link : links) {
    if (is_absent(link.a.node) && is_absent(link.b.node)) {
      islands.join(link.a.node, link.b.node);
    }
  }
  return islands;
}

void report_switches(const Inspection& it, uint64_t root, const std::vector<const Link*>& links,
                     const std::function<bool(uint64_t)>& is_absent) {
  std::set<uint64_t> switches;
  std::set<std::string> hosts;
  for (const Link* link : links) {
    for (const uint64_t guid : {link->a.node, link->b.node}) {
      if (is_absent(guid)) {
        switches.insert(guid);
      } else if (!it.now.node(guid).is_switch) {
        hosts.insert(it.rail_of(guid).host);
      }
    }
  }
  hosts.erase("");
  Finding finding{.code = code::kSwitchGone, .subject = fmt::format("{:x}", root)};
  Strings names;
  for (const uint64_t guid : switches) {
    names.push_back(finding.ends.emplace_back(end_of(it.now, {guid})).node);
  }
  finding.summary = fmt::format("{} {} gone, with {} links{}", some_of(names),
                                names.size() == 1 ? "has" : "have", links.size(),
                                hosts.empty() ? ""
                                              : fmt::format(". That cuts off a rail of {}",
                                                            some_of({hosts.begin(), hosts.end()})));
  it.survey.findings.push_back(finding);
}

void report_host(const Inspection& it, const std::string& host,
                 const std::vector<const Link*>& links) {
  Finding finding{
      code::kHostGone,
      fmt::format("all {} rails of {} have gone, so it is probably off", links.size(), host),
      {},
      host,
      true};
  for (const Link* link : links) {
    finding.ends.insert(finding.ends.end(), {end_of(it.now, link->a), end_of(it.now, link->b)});
  }
  it.survey.findings.push_back(finding);
}

}  // namespace

void remember_links(Map& now, const Map& before) {
  const MapIndex present(now);
  const MapIndex past(before);
  const auto is_absent = [&](uint64_t guid) { return present.find(guid) == nullptr; };
  // A switch whose management has hung still forwards, and so do the hosts behind it.
  Islands islands = islands_of(before.links, is_absent);
  std::set<uint64_t> unseen;
  for (const PortId& port : now.silent) {
    if (const Link* link = past.link_at(port)) {
      unseen.insert(islands.root_of(link->a == port ? link->b.node : link->a.node));
    }
  }
  // One with an end that is cabled again was moved, or had a part replaced.
  std::vector<Link> lost = before.links;
  std::erase_if(lost, [&](const Link& link) {
    return present.link_at(link.a) != nullptr || present.link_at(link.b) != nullptr;
  });
  // So was a switch whose every cable is, though its link to its own SHARP node never will be.
  std::set<uint64_t> missed;
  for (const Link& link : lost) {
    if (!is_absent(link.a.node) || !is_absent(link.b.node)) {
      missed.insert({islands.root_of(link.a.node), islands.root_of(link.b.node)});
    }
  }
  std::erase_if(lost, [&](const Link& link) {
    return !now.is_ethernet && !missed.contains(islands.root_of(link.a.node));
  });
  std::map<uint64_t, Node> nodes;
  for (Link& link : lost) {
    const bool is_unseen = unseen.contains(islands.root_of(link.a.node)) ||
                           unseen.contains(islands.root_of(link.b.node));
    link.state = is_unseen && link.state != LinkState::gone ? LinkState::unseen : LinkState::gone;
    for (const uint64_t guid : {link.a.node, link.b.node}) {
      if (is_absent(guid)) {
        nodes.emplace(guid, past.node(guid)).first->second.routes.clear();
      }
    }
  }
  for (Link& link : now.links) {
    const Link* old = past.link_at(link.a);
    const bool was_faster = old != nullptr && old->b == link.b &&
                            std::max(old->most_lanes, 1) * old->most_lane_gbps >
                                std::max(link.lanes, 1) * link.lane_gbps;
    link.most_lanes = was_faster ? old->most_lanes : link.lanes;
    link.most_lane_gbps = was_faster ? old->most_lane_gbps : link.lane_gbps;
  }
  now.links.insert(now.links.end(), lost.begin(), lost.end());
  std::ranges::copy(std::views::values(nodes), std::back_inserter(now.nodes));
}

void find_lost_links(const Inspection& it) {
  const std::vector<Link>& links = it.now.map().links;
  std::unordered_set<uint64_t> reached;
  for (const Link& link : links) {
    if (link.state != LinkState::gone) {
      reached.insert({link.a.node, link.b.node});
    }
  }
  const auto is_absent = [&](uint64_t guid) {
    return it.now.node(guid).is_switch && !reached.contains(guid);
  };
  Islands islands = islands_of(links, is_absent);
  std::map<uint64_t, std::vector<const Link*>> by_island;
  std::map<std::string, std::vector<const Link*>> by_host;
  for (const Link& link : links) {
    if (link.state != LinkState::gone) {
      continue;
    }
    if (is_absent(link.a.node) || is_absent(link.b.node)) {
      by_island[islands.root_of(is_absent(link.b.node) ? link.b.node : link.a.node)].push_back(
          &link);
    } else {
      by_host[it.rail_of(link.a.node).host].push_back(&link);
    }
  }
  for (const auto& [root, lost] : by_island) {
    report_switches(it, root, lost, is_absent);
  }
  for (const auto& [host, lost] : by_host) {
    if (!host.empty() && lost.size() > 1 &&
        std::ranges::count(it.links_of_hosts.at(host), LinkState::up, &Link::state) == 0) {
      report_host(it, host, lost);
      continue;
    }
    for (const Link* link : lost) {
      it.add(*link, code::kLinkGone, "the link has gone");
    }
  }
}

}  // namespace requal::fabric
