// Cables in the wrong port, or in none: by a plan, and where that is silent by what the others do.
#include <algorithm>
#include <ranges>
#include <set>

#include <fmt/format.h>
#include <re2/re2.h>

#include "health/fabric/inspection.hpp"

namespace requal::fabric {
namespace {

// A way of cabling is the rule if this many follow it for each that departs from it.
constexpr size_t kToMakeARule = 3;

// One end of a link that is not there may have no port, or no node.
void report_missing(const Inspection& it, std::vector<End> ends, bool is_of_a_host,
                    const std::string& why) {
  const std::string subject = fmt::format("{} to {}", describe(ends[0]), describe(ends[1]));
  it.survey.findings.push_back({code::kLinkMissing,
                                fmt::format("{}: there is no link, {}", subject, why),
                                std::move(ends), subject, is_of_a_host});
}

class PlanChecker {
 public:
  explicit PlanChecker(const Inspection& inspection) : it_(inspection) {
    // NVIDIA's managed switches call themselves "MF0;leaf1:MQM9700/U1".
    const RE2 managed("MF0;([^:]+):.*");
    for (const Node& node : it_.now.map().nodes) {
      add_name(node.description, node.guid);
      add_name(format_guid(node.guid), node.guid);
      if (std::string name; RE2::FullMatch(node.description, managed, &name)) {
        add_name(name, node.guid);
      }
    }
    for (const Link& link : it_.now.map().links) {
      if (const RailName& name = it_.rail_of(link.a.node); !it_.now.node(link.a.node).is_switch) {
        const std::string& description = it_.now.node(link.a.node).description;
        for (const std::string& words :
             {name.host + " " + name.device, name.host + " " + name.rail, description}) {
          named_ports_.emplace(lower(words), link.a);
        }
      }
      if (!link.port_name.empty()) {
        named_ports_.emplace(lower(it_.now.node(link.b.node).description + " " + link.port_name),
                             link.b);
      }
    }
  }

  // Returns the nodes that the plan speaks for.
  std::set<uint64_t> check(const CablingPlan& plan) {
    size_t unmatched = 0;
    for (const PlannedCable& cable : plan) {
      const auto from = find(cable.from);
      const auto to = find(cable.to);
      if (from || to) {
        check(cable, from, to);
      } else {
        ++unmatched;
      }
    }
    if (unmatched > 0) {
      it_.survey.notes.push_back(
          fmt::format("{} of the cabling plan's {} cables have neither end on this network.",
                      unmatched, plan.size()));
    }
    return planned_;
  }

 private:
  void add_name(const std::string& name, uint64_t guid) {
    if (const auto [known, is_new] = nodes_.emplace(lower(name), guid); !is_new) {
      known->second = known->second == guid ? guid : 0;
    }
  }

  [[nodiscard]] std::optional<PortId> find(const PlannedEnd& end) const {
    if (const auto named = named_ports_.find(lower(end.node + " " + end.port));
        named != named_ports_.end()) {
      return named->second;
    }
    const auto guid = lower(end.node).starts_with("0x") ? parse_guid(end.node) : std::nullopt;
    const auto node = nodes_.find(guid ? format_guid(*guid) : lower(end.node));
    const auto number = parse_number(end.port);
    if (node == nodes_.end() || node->second == 0 || !number || *number < 1 || *number > 255) {
      return std::nullopt;
    }
    return PortId{node->second, static_cast<int>(*number)};
  }

  void check(const PlannedCable& cable, const std::optional<PortId>& from,
             const std::optional<PortId>& to) {
    const auto link_at = [&](const std::optional<PortId>& port) {
      planned_.insert(port.value_or(PortId()).node);
      return port ? it_.now.link_at(*port) : nullptr;
    };
    const Link* at_from = link_at(from);
    const Link* at_to = link_at(to);
    if (at_from != nullptr && at_from == at_to) {
      return;
    }
    const auto end_for = [&](const PlannedEnd& end, const std::optional<PortId>& port) {
      return port ? end_of(it_.now, *port)
                  : End{.node = printable(end.node, 100), .port_name = printable(end.port, 100)};
    };
    std::vector<End> ends{end_for(cable.from, from), end_for(cable.to, to)};
    const std::string line = fmt::format("line {} of the cabling plan", cable.line);
    if (at_from == nullptr && at_to == nullptr) {
      const auto is_switch = [&](const auto& port) {
        return port && it_.now.node(port->node).is_switch;
      };
      if (is_switch(from) && !is_switch(to)) {
        std::swap(ends[0], ends[1]);
      }
      report_missing(it_, ends, !is_switch(from) || !is_switch(to), "and " + line + " has one");
    }
    // A far end that has no name yet may be the very one that is meant.
    for (const Link* link : {at_from, at_to}) {
      const bool is_nameless = link != nullptr && (!from || !to) &&
                               !it_.now.node(link->a.node).is_switch &&
                               it_.rail_of(link->a.node).host.empty();
      if (link != nullptr && link->state == LinkState::up && !is_nameless &&
          reported_.insert(link).second) {
        it_.add(*link, code::kMiscabled,
                fmt::format("{} has {} to {}", line, describe(ends[0]), describe(ends[1])));
      }
    }
  }

  const Inspection& it_;
  std::map<std::string, uint64_t> nodes_;  // 0 for a name that several have
  std::map<std::string, PortId> named_ports_;
  std::set<uint64_t> planned_;
  std::set<const Link*> reported_;
};

using Leaves = std::map<std::string, uint64_t>;  // by rail

class RailChecker {
 public:
  RailChecker(const Inspection& inspection, const std::set<uint64_t>& planned)
      : it_(inspection), planned_(planned) {
    for (const auto& [host, links] : it_.links_of_hosts) {
      Leaves leaves;
      for (const Link* link : links) {
        leaves[it_.rail_of(link->a.node).rail] = link->b.node;
      }
      hosts_[leaves].push_back(host);
    }
    for (const auto& way : hosts_) {
      for (const auto& [rail, leaf] : way.second.size() >= kToMakeARule ? way.first : Leaves()) {
        ways_by_leaf_[leaf].insert(&way);
      }
    }
    for (const Link& link : it_.now.map().links) {
      if (!it_.now.node(link.a.node).is_switch && it_.rail_of(link.a.node).host.empty()) {
        with_nameless_.insert(link.b.node);
      }
    }
  }

  void run() const {
    for (const Way& way : hosts_) {
      if (const Way* rule = rule_for(way)) {
        for (const std::string& host : way.second) {
          report(host, way.first, *rule);
        }
      }
    }
  }

 private:
  using Way = std::pair<const Leaves, Strings>;  // and the hosts that are cabled so

  // The one common way with the same rails that shares most of its leaves. Null if there is none.
  [[nodiscard]] const Way* rule_for(const Way& way) const {
    std::map<const Way*, size_t> shared;
    for (const auto& [rail, leaf] : way.first) {
      if (const auto found = ways_by_leaf_.find(leaf); found != ways_by_leaf_.end()) {
        for (const Way* other : found->second) {
          ++shared[other];
        }
      }
    }
    const Way* best = nullptr;
    size_t most = 0;
    for (const auto& [other, count] : shared) {
      const Leaves& usual = other->first;
      const bool is_like =
          2 * way.first.size() > usual.size() && usual.size() > 1 &&
          std::ranges::includes(std::views::keys(usual), std::views::keys(way.first));
      if (is_like && other->second.size() >= kToMakeARule * way.second.size() && count >= most) {
        best = count > most ? other : nullptr;
        most = count;
      }
    }
    return 2 * most >= way.first.size() ? best : nullptr;
  }

  void report(const std::string& host, const Leaves& own, const Way& rule) const {
    const std::vector<const Link*>& links = it_.links_of_hosts.at(host);
    const auto others = [&](uint64_t leaf) {
      return fmt::format("{} hosts with its other leaves have that rail on {}", rule.second.size(),
                         end_of(it_.now, {leaf}).node);
    };
    for (const Link* link : links) {
      const uint64_t usual = rule.first.at(it_.rail_of(link->a.node).rail);
      if (usual != link->b.node && link->state == LinkState::up &&
          !planned_.contains(link->a.node)) {
        it_.add(*link, code::kMiscabled, others(usual));
      }
    }
    for (const Link* model : it_.links_of_hosts.at(rule.second.front())) {
      const RailName& name = it_.rail_of(model->a.node);
      const uint64_t leaf = model->b.node;
      if (!own.contains(name.rail) && !with_nameless_.contains(leaf) && !planned_.contains(leaf)) {
        const End end{.node = host + " " + name.device,
                      .host = it_.now.node(links.front()->a.node).host,
                      .part = name.device,
                      .position = it_.now.node(model->a.node).position};
        report_missing(it_, {end, end_of(it_.now, {leaf})}, true, "and " + others(leaf));
      }
    }
  }

  const Inspection& it_;
  const std::set<uint64_t>& planned_;
  std::map<Leaves, Strings> hosts_;
  std::map<uint64_t, std::set<const Way*>> ways_by_leaf_;
  std::set<uint64_t> with_nameless_;  // leaves with a port that may be the rail that seems missing
};

// The one port without a cable among those of a switch that have one; 0 if there are more or none.
int only_gap_in(const std::set<int>& ports) {
  if (ports.empty() || std::ssize(ports) != *ports.rbegin() - 1) {
    return 0;
  }
  int gap = 1;
  while (ports.contains(gap)) {
    ++gap;
  }
  return gap;
}

// A leaf that lacks a few of the uplinks that leaves on the same spines have.
void find_missing_uplinks(const Inspection& it, const std::set<uint64_t>& planned) {
  using Uplinks = std::map<int, uint64_t>;  // the far switch, by port
  std::map<uint64_t, Uplinks> leaves;
  std::map<uint64_t, std::set<int>> used;
  for (const Link& link : it.now.map().links) {
    used[link.a.node].insert(link.a.port);
    used[link.b.node].insert(link.b.port);
    if (!it.now.node(link.a.node).is_switch) {
      leaves[link.b.node];
    }
  }
  for (const Link& link : it.now.map().links) {
    for (const auto& [near, far] : {std::pair{link.a, link.b}, {link.b, link.a}}) {
      if (leaves.contains(near.node) && it.now.node(far.node).is_switch) {
        leaves[near.node][near.port] = far.node;
      }
    }
  }
  std::map<Uplinks, std::vector<uint64_t>> ways;
  for (const auto& [leaf, uplinks] : leaves) {
    ways[uplinks].push_back(leaf);
  }
  const auto report = [&](uint64_t leaf, const Uplinks& usual, size_t others) {
    for (const auto& [port, spine] : usual) {
      if (!used[leaf].contains(port) && !planned.contains(leaf) &&
          std::ranges::count(it.now.map().silent, PortId{leaf, port}) == 0) {
        report_missing(
            it, {end_of(it.now, {leaf, port}), end_of(it.now, {spine, only_gap_in(used[spine])})},
            false, fmt::format("and {} leaves like it have one there", others));
      }
    }
  };
  for (const auto& way : ways) {
    const auto rule = std::ranges::find_if(ways, [&](const auto& other) {
      return other.second.size() >= kToMakeARule * way.second.size() &&
             2 * way.first.size() > other.first.size() &&
             std::ranges::includes(other.first, way.first);
    });
    for (const uint64_t leaf : rule != ways.end() ? way.second : std::vector<uint64_t>()) {
      report(leaf, rule->first, rule->second.size());
    }
  }
}

}  // namespace

void find_miscabling(const Inspection& inspection, const CablingPlan& plan) {
  const std::set<uint64_t> planned =
      plan.empty() ? std::set<uint64_t>() : PlanChecker(inspection).check(plan);
  RailChecker(inspection, planned).run();
  find_missing_uplinks(inspection, planned);
}

}  // namespace requal::fabric
