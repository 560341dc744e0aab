#include "health/fabric/findings.hpp"

#include <algorithm>
#include <set>

#include <fmt/format.h>
#include <re2/re2.h>

#include "health/fabric/inspection.hpp"

namespace requal::fabric {
namespace {

// Oracle's limits. A PAM4 link's raw rate is far above that of older ones, by design.
constexpr double kMostRawBer = 1e-5;
constexpr double kMostEffectiveBer = 1e-12;

using Shape = std::pair<int, double>;  // lanes, and the speed of each

// Links are alike if they join the same kinds of device, in the same role. A login node's one port
// may rightly be slower than the rails beside it.
std::string kind_of(const Inspection& it, const Link& link) {
  const Node& near = it.now.node(link.a.node);
  const auto [low, high] = std::minmax(near.device_id, it.now.node(link.b.node).device_id);
  if (near.is_switch) {
    return fmt::format("{} {}", low, high);
  }
  const RailName& name = it.rail_of(near.guid);
  const bool has_several = !name.host.empty() && it.links_of_hosts.at(name.host).size() > 1;
  return fmt::format("{} {} {}", low, high, has_several ? "rail " + name.rail : "port");
}

void compare_with(const Inspection& it, const Link& link, const Shape& usual) {
  const std::string own = speed_of(link.lanes, link.lane_gbps);
  const auto falls_short_of = [&](const Shape& other, const std::string& where) {
    const bool is_narrow = link.lanes > 0 && link.lanes < other.first;
    const bool is_short =
        std::max(link.lanes, 1) * link.lane_gbps < std::max(other.first, 1) * other.second;
    if (is_short) {
      it.add(link, is_narrow ? code::kNarrow : code::kSlow,
             fmt::format("it runs at {}, {} {}", own, where, speed_of(other.first, other.second)));
    }
    return is_short;
  };
  if (!falls_short_of(usual, "and links like it at")) {
    falls_short_of({link.most_lanes, link.most_lane_gbps}, "and has run at");
  }
}

void find_slow_links(const Inspection& it) {
  std::map<std::string, std::vector<const Link*>> kinds;
  for (const Link& link : it.now.map().links) {
    if (link.state == LinkState::up && link.lane_gbps > 0) {
      kinds[kind_of(it, link)].push_back(&link);
    }
  }
  for (const auto& [kind, links] : kinds) {
    std::map<Shape, int> counts;
    for (const Link* link : links) {
      ++counts[{link->lanes, link->lane_gbps}];
    }
    const Shape usual =
        std::ranges::max_element(counts, {}, [](const auto& entry) {
          return std::pair(entry.second, std::max(entry.first.first, 1) * entry.first.second);
        })->first;
    for (const Link* link : links) {
      compare_with(it, *link, usual);
    }
  }
}

void find_weak_cables(const Inspection& it) {
  for (const Cable& cable : it.now.map().cables) {
    const Link* link = it.now.link_at(cable.at);
    if (link == nullptr || link->state != LinkState::up) {
      continue;
    }
    if (cable.received_dbm && cable.least_dbm && *cable.received_dbm < *cable.least_dbm) {
      it.add(*link, code::kLowPower,
             fmt::format("a lane receives {:g} dBm, and its module needs {:g}. Clean the fibre",
                         *cable.received_dbm, *cable.least_dbm));
    }
    const bool is_corrected = cable.effective_ber.value_or(0) <= kMostEffectiveBer;
    if (!is_corrected || cable.raw_ber.value_or(0) > kMostRawBer) {
      it.add(*link, code::kBitErrors,
             fmt::format("its bit error rate {} correction is {:g}, and the limit {:g}",
                         is_corrected ? "before" : "after",
                         (is_corrected ? cable.raw_ber : cable.effective_ber).value_or(0),
                         is_corrected ? kMostRawBer : kMostEffectiveBer));
    }
  }
}

void note_unread(const Inspection& it) {
  const Map& map = it.now.map();
  const auto names_of = [&](const std::vector<PortId>& ports) {
    Strings names;
    for (const PortId& port : ports) {
      names.push_back(describe(end_of(it.now, port)));
    }
    return some_of(names);
  };
  Strings& unread = it.survey.unread;
  unread.insert(unread.end(), map.unread.begin(), map.unread.end());
  if (!map.silent.empty() && !map.is_ethernet) {
    unread.push_back("what lies beyond " + names_of(map.silent) +
                     ": the link is up, and its far end does not answer");
  }
  if (!map.uncounted.empty()) {
    unread.push_back("the counters of " + names_of(map.uncounted) +
                     ": that needs a subnet manager, a route, and full membership of the default "
                     "partition");
  }
}

// One tool's output says nothing of what only the other reads, so the last word on that stands.
void fill_gaps(Survey& survey, const Survey& before) {
  Map& map = survey.map;
  if (!map.has_links && !before.map.links.empty()) {
    map.nodes.insert(map.nodes.begin(), before.map.nodes.begin(), before.map.nodes.end());
    std::set<uint64_t> seen;
    std::erase_if(map.nodes, [&](const Node& node) { return !seen.insert(node.guid).second; });
    map.links = before.map.links;
    survey.notes.emplace_back("The links are those of the last scan, since this one has none.");
  } else if (!map.has_links) {
    survey.unread.emplace_back("the links: give the output of ibnetdiscover or iblinkinfo too");
  } else {
    remember_links(map, before.map);
  }
  survey.counted_ms = map.has_counters ? map.read_ms : before.counted_ms;
  if (!map.has_counters && !map.is_ethernet) {
    map.readings = before.map.readings;
    map.uncounted = before.map.uncounted;
    survey.trends = before.trends;
    std::ranges::copy_if(before.findings, std::back_inserter(survey.findings),
                         [](const Finding& finding) { return tells_of_errors(finding.code); });
    survey.notes.emplace_back("No error counters were given; ibqueryerrors prints them.");
  }
}

// A waiver lasts as long as its finding, and while that cannot show: its link is down, or between
// two bursts of errors.
void apply_waivers(const Inspection& it) {
  Survey& survey = it.survey;
  std::set<std::string> waived(it.before.waived.begin(), it.before.waived.end());
  std::erase_if(survey.findings, [&](const Finding& finding) {
    const bool is_waived = waived.contains(finding.key());
    if (is_waived) {
      survey.waived.push_back(finding.key());
    }
    return is_waived;
  });
  if (!survey.waived.empty()) {
    survey.notes.push_back(fmt::format("Findings that were waived: {}.", survey.waived.size()));
  }
  std::ranges::for_each(survey.waived, [&](const std::string& key) { waived.erase(key); });
  std::set<std::string> dormant;
  for (const Link& link : survey.map.links) {
    if (link.state != LinkState::up) {
      dormant.insert(key_of(link));
    }
  }
  for (const Trend& trend : survey.trends) {
    if (const Link* link = it.now.link_at(trend.at);
        link != nullptr && trend.counter != kLinkDowned) {
      dormant.insert(key_of(*link));
    }
  }
  std::ranges::copy_if(waived, std::back_inserter(survey.waived), [&](const std::string& key) {
    return dormant.contains(key.substr(key.find(' ') + 1));
  });
}

}  // namespace

Inspection::Inspection(Survey& into, const Survey& last)
    : survey(into), before(last), now(into.map), then(last.map) {
  std::unordered_map<std::string_view, int> uses;
  for (const Node& node : into.map.nodes) {
    ++uses[node.description];
  }
  const RE2 host_and_device(R"((?i)(\S+?)(?: +|[-_/:])((?:mlx|hca|rail|ib|nic)\S*\d\S*))");
  rails[0];
  for (const Link& link : into.map.links) {
    const Node& node = now.node(link.a.node);
    if (node.is_switch) {
      continue;
    }
    RailName& name = rails[node.guid] = {node.host, node.position, node.part};
    // An HCA that no host has named gives its model, as all its like do.
    if (name.host.empty() && uses[node.description] == 1 &&
        RE2::FullMatch(node.description, host_and_device, &name.host, &name.rail)) {
      name.device = name.rail;
    }
    if (!name.host.empty()) {
      links_of_hosts[name.host].push_back(&link);
    }
  }
}

const RailName& Inspection::rail_of(uint64_t guid) const {
  return rails.at(rails.contains(guid) ? guid : 0);
}

std::string some_of(const Strings& names) {
  constexpr ptrdiff_t kNamed = 3;
  return std::ssize(names) <= kNamed + 1
             ? join(names)
             : fmt::format("{} and {} more", join({names.begin(), names.begin() + kNamed}),
                           names.size() - kNamed);
}

End end_of(const MapIndex& index, const PortId& port) {
  const Node& node = index.node(port.node);
  const Link* link = index.link_at(port);
  const Cable* cable = index.cable_at(port);
  const std::string name = link != nullptr && link->b == port ? link->port_name : "";
  return {node.description.empty() ? format_guid(port.node) : node.description,
          name.empty() ? port.port : 0,
          name,
          format_guid(port.node),
          node.host,
          node.part,
          node.position,
          cable != nullptr ? cable->serial : ""};
}

std::string describe(const End& end) {
  const std::string port = end.port != 0 ? std::to_string(end.port) : end.port_name;
  // A description need not say whose port it is.
  const bool says_whose = end.host.empty() || end.node.starts_with(end.host + " ");
  return (says_whose ? end.node : end.host + " " + end.part) +
         (port.empty() ? "" : " port " + port) +
         (end.cable.empty() ? "" : " (cable " + end.cable + ")");
}

Finding finding_on(const MapIndex& index, const Link& link, const std::string& code,
                   const std::string& what) {
  const std::vector<End> ends{end_of(index, link.a), end_of(index, link.b)};
  return {code, fmt::format("{} to {}: {}", describe(ends[0]), describe(ends[1]), what), ends,
          key_of(link), !index.node(link.a.node).is_switch};
}

Survey inspect(Map now, const Survey& before, const CablingPlan& plan) {
  Survey survey{std::move(now)};
  fill_gaps(survey, before);
  const Inspection inspection(survey, before);
  find_lost_links(inspection);
  find_slow_links(inspection);
  if (survey.map.has_counters) {
    find_errors(inspection);
  }
  find_weak_cables(inspection);
  find_miscabling(inspection, plan);
  note_unread(inspection);
  apply_waivers(inspection);
  return survey;
}

}  // namespace requal::fabric
