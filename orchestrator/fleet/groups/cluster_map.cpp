#include "orchestrator/fleet/groups/cluster_map.hpp"

#include <charconv>
#include <ranges>

#include <fmt/format.h>

#include "orchestrator/fleet/fabric/intake.hpp"
#include "platform/digest.hpp"
#include "results/inventory.hpp"

namespace requal::groups {
namespace {

int64_t link_id(const std::string& key) {
  return static_cast<int64_t>(fabric::parse_guid(content_id(key)).value_or(0) / 2);
}

}  // namespace

std::string ClusterMap::MappedLink::words() const {
  return link == nullptr ? "the uplinks of " + end_of(*index, {leaf}).node
                         : fmt::format("{} to {}", describe(end_of(*index, link->a)),
                                       describe(end_of(*index, link->b)));
}

ClusterMap::ClusterMap(Transaction& transaction, const Strings& hosts, const Criteria& criteria) {
  FabricBook book(transaction);
  for (const NetworkHeading& heading : book.networks()) {
    indexes_.emplace_back(surveys_.emplace_back(book.survey(heading.name)).map);
  }
  for (const ExpectedParts& expected : criteria.parts) {
    topology_.rails =
        std::max(topology_.rails, expected.kind == PartKind::hca ? expected.count : 0);
  }
  std::map<std::vector<int>, int> pods;
  for (const std::string& name : hosts) {
    Host host = transaction.find_host(name).value_or(Host());
    std::erase_if(host.last_seen, [](const Part& part) { return part.is_gone; });
    Topology::Host& own = topology_.hosts.emplace_back(host.rack);
    own.leaves.assign(topology_.rails, Topology::kUnknown);
    rails_.emplace_back(topology_.rails);
    lids_.emplace_back(topology_.rails);
    for (const Part& hca :
         parts_of_kinds(parts_under_test(criteria, host.last_seen), {PartKind::hca})) {
      if (const MappedLink rail = find_rail(hca);
          rail.link != nullptr && hca.ordinal < topology_.rails) {
        rails_.back()[hca.ordinal] = rail;
        own.leaves[hca.ordinal] = number_of(*rail.index, rail.link->b.node);
        lids_.back()[hca.ordinal] = rail.index->node(rail.link->a.node).lid;
      }
    }
    own.pod = pods.emplace(own.leaves, pods.size()).first->second;
  }
  const size_t leaves = switches_.size();
  for (const fabric::MapIndex& index : indexes_) {
    if (std::ranges::count(switches_, &index, &Switch::index) > 0) {
      add_links(index);
    }
  }
  for (size_t leaf = 0; leaf < leaves; ++leaf) {
    switches_[leaf].bundle = static_cast<int>(links_.size());
    links_.push_back({switches_[leaf].index, nullptr, switches_[leaf].node->guid});
    topology_.links.push_back({.a = static_cast<int>(leaf),
                               .id = link_id(fabric::format_guid(switches_[leaf].node->guid))});
  }
  topology_.route = std::bind_front(&ClusterMap::route, this);
}

int ClusterMap::number_of(const fabric::MapIndex& index, uint64_t guid) {
  const auto [entry, is_new] = switch_numbers_.emplace(guid, switches_.size());
  if (is_new) {
    switches_.push_back({&index, &index.node(guid)});
  }
  return entry->second;
}

ClusterMap::MappedLink ClusterMap::find_rail(const Part& hca) const {
  for (const fabric::MapIndex& index : indexes_) {
    for (const uint64_t guid : fabric::guids_of(hca)) {
      if (const fabric::Link* link = index.link_at({guid, hca.port})) {
        return {&index, link};
      }
    }
  }
  return {};
}

// All but the uplinks of other hosts' leaves.
void ClusterMap::add_links(const fabric::MapIndex& index) {
  std::set<uint64_t> foreign;
  for (const fabric::Link& link : index.map().links) {
    if (!index.node(link.a.node).is_switch && !switch_numbers_.contains(link.b.node)) {
      foreign.insert(link.b.node);
    }
  }
  // A spine may have a management host on it.
  for (const fabric::Link& link : index.map().links) {
    for (const auto& [near, far] :
         {std::pair{link.a.node, link.b.node}, {link.b.node, link.a.node}}) {
      if (switch_numbers_.contains(near)) {
        foreign.erase(far);
      }
    }
  }
  for (const fabric::Link& link : index.map().links) {
    if (!index.is_between_switches(link) || link.state != fabric::LinkState::up ||
        foreign.contains(link.a.node) || foreign.contains(link.b.node)) {
      continue;
    }
    const int number = static_cast<int>(links_.size());
    const Topology::Link own{number_of(index, link.a.node), number_of(index, link.b.node),
                             link_id(key_of(link))};
    switches_[own.a].lanes[link.a.port] = 2 * number;
    switches_[own.b].lanes[link.b.port] = (2 * number) + 1;
    topology_.links.push_back(own);
    links_.push_back({&index, &link});
    link_numbers_[key_of(link)] = number;
  }
}

std::vector<int> ClusterMap::route(int from, int to, int rail) const {
  constexpr size_t kMostHops = 8;
  const int start = topology_.hosts[from].leaves[rail];
  const int end = topology_.hosts[to].leaves[rail];
  if (start == Topology::kUnknown || end == Topology::kUnknown) {
    return {};
  }
  const size_t entry = 2 * static_cast<size_t>(lids_[to][rail]);
  std::vector<int> lanes;
  for (int at = start; at != end;) {
    const std::string& routes = switches_[at].node->routes;
    int port = 0;
    if (entry + 2 <= routes.size()) {
      std::from_chars(&routes[entry], routes.data() + entry + 2, port, 16);
    }
    const auto lane = switches_[at].lanes.find(port);
    if (lane == switches_[at].lanes.end() || lanes.size() == kMostHops) {
      return {2 * switches_[start].bundle, (2 * switches_[end].bundle) + 1};
    }
    lanes.push_back(lane->second);
    const Topology::Link& link = topology_.links[lane->second / 2];
    at = lane->second % 2 == 0 ? link.b : link.a;
  }
  return lanes;
}

int64_t ClusterMap::counted_ms() const {
  int64_t oldest_ms = is_empty() ? 0 : INT64_MAX;
  for (size_t at = 0; at < surveys_.size(); ++at) {
    const std::vector<fabric::Link>& all = surveys_[at].map.links;
    if (std::ranges::count(switches_, &indexes_[at], &Switch::index) > 0) {
      const bool has_traffic =
          std::ranges::any_of(all, [](const auto& link) { return link.bytes >= 0; });
      oldest_ms = std::min(oldest_ms, has_traffic ? surveys_[at].counted_ms : 0);
    }
  }
  return oldest_ms;
}

std::vector<LinkCount> ClusterMap::counts() const {
  std::vector<LinkCount> all;
  const auto add = [&](const MappedLink& each) {
    if (each.link == nullptr || each.link->bytes < 0) {
      return;
    }
    LinkCount& count = all.emplace_back(key_of(*each.link), each.link->bytes);
    for (const fabric::PortId& port : {each.link->a, each.link->b}) {
      const fabric::Reading* reading = each.index->reading_at(port);
      for (size_t counter = 0; reading != nullptr && counter < fabric::kCounters.size();
           ++counter) {
        (counter == fabric::kLinkDowned ? count.losses : count.errors) += reading->count(counter);
      }
    }
  };
  std::ranges::for_each(links_, add);
  std::ranges::for_each(std::views::join(rails_), add);
  return all;
}

std::map<int, LinkLoad> ClusterMap::loads_between(const RoundCounters& before,
                                                  const RoundCounters& after) const {
  constexpr double kFewestErrors = 10;
  const double hours = static_cast<double>(after.read_ms - before.read_ms) / kHourMs;
  const double limit = std::max(kFewestErrors, fabric::kCounters[0].most_an_hour * hours);
  std::map<std::string_view, const LinkCount*> earlier;
  for (const LinkCount& count : before.links) {
    earlier[count.link] = &count;
  }
  std::map<int, LinkLoad> loads;
  for (const LinkCount& now : after.links) {
    const auto then = earlier.find(now.link);
    if (const auto number = link_with(now.link);
        number && then != earlier.end() && now.bytes >= then->second->bytes) {
      // A link that trained again counted errors as it did.
      const int64_t errors =
          now.losses == then->second->losses ? now.errors - then->second->errors : 0;
      loads[*number] = {now.bytes - then->second->bytes,
                        static_cast<double>(errors) > limit ? errors : 0};
    }
  }
  return loads;
}

std::optional<int> ClusterMap::link_with(const std::string& key) const {
  const auto found = link_numbers_.find(key);
  return found != link_numbers_.end() ? std::optional(found->second) : std::nullopt;
}

}  // namespace requal::groups
