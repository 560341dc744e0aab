#include "orchestrator/fleet/acceptance/fabric_picture.hpp"

#include <ranges>

#include "orchestrator/fleet/groups/cluster_map.hpp"
#include "orchestrator/store/ticket_records.hpp"

namespace requal::acceptance {
namespace {

using groups::ClusterMap;

// With more, sound hosts on the same leaves share a box.
constexpr size_t kMostHostBoxes = 24;
// With more boxes in a row, only those that failed have their name drawn.
constexpr size_t kMostLabels = 48;

class PictureMaker {
 public:
  PictureMaker(Transaction& transaction, const Acceptance& acceptance, const ClusterMap& map)
      : acceptance_(acceptance), map_(map) {
    picture_.is_mapped = !map.is_empty();
    for (const int64_t campaign : acceptance.group_campaigns) {
      last_ = GroupBook(transaction, campaign).progress().value_or(GroupProgress());
      loaded_.insert(last_.loaded_links.begin(), last_.loaded_links.end());
      for (const BlamedLink& link : last_.blamed_links) {
        const auto ticket = TicketBook(transaction).find(link.ticket.value_or(0));
        if (campaign == acceptance.group_campaigns.back() ||
            (ticket && ticket->state == TicketState::open)) {
          blamed_[link.link] = link;
        }
      }
    }
    picture_.has_counters = last_.has_counters;
    picture_.unplaced = last_.unplaced;
  }

  FabricPicture make(Strings& not_checked) {
    gather_findings(not_checked);
    not_checked.insert(not_checked.end(), last_.not_checked.begin(), last_.not_checked.end());
    if (acceptance_.group_campaigns.size() == 1 && !last_.idle_links.empty()) {
      not_checked.push_back(fmt::format("{} links under load, such as {}", last_.idle_link_count,
                                        fabric::some_of(last_.idle_links)));
    }
    for (int host = 0; host < std::ssize(acceptance_.hosts); ++host) {
      add_host(host);
    }
    for (const auto& [pod, own] : pod_boxes_) {
      picture_.boxes[own.first].name = fmt::format("{} hosts", own.second);
    }
    add_switches();
    std::ranges::copy(std::views::values(wires_), std::back_inserter(picture_.wires));
    return std::move(picture_);
  }

 private:
  void gather_findings(Strings& not_checked) {
    std::set<std::string> ours;
    for (const AcceptedHost& host : acceptance_.hosts) {
      ours.insert(host.name);
    }
    for (const ClusterMap::MappedLink& each : map_.links()) {
      for (const uint64_t guid : each.link != nullptr
                                     ? std::array{each.link->a.node, each.link->b.node}
                                     : std::array{each.leaf, each.leaf}) {
        ours.insert(fabric::format_guid(guid));
      }
    }
    for (const fabric::Survey& survey : map_.surveys()) {
      std::ranges::copy_if(survey.findings, std::back_inserter(picture_.findings),
                           [&](const fabric::Finding& it) {
                             return it.is_of_a_host ? ours.contains(it.host())
                                                    : std::ranges::any_of(it.ends, [&](auto& end) {
                                                        return ours.contains(end.guid);
                                                      });
                           });
      if (std::ranges::any_of(survey.map.nodes,
                              [&](auto& node) { return ours.contains(node.host); })) {
        not_checked.insert(not_checked.end(), survey.unread.begin(), survey.unread.end());
        picture_.is_in_doubt |=
            !survey.unread.empty() || survey.map.read_ms < acceptance_.started_ms - (24 * kHourMs);
        if (survey.map.read_ms < acceptance_.started_ms) {
          not_checked.push_back("the fabric as it is now: its last scan was at " +
                                format_time(survey.map.read_ms));
        }
      }
    }
    for (const BlamedLink& blamed : std::views::values(blamed_)) {
      fabric::Finding& finding =
          picture_.findings.emplace_back(fabric::code::kFailsUnderLoad, blamed.summary);
      finding.subject = blamed.link;
      finding.ticket = blamed.ticket;
      if (const auto link = map_.link_with(blamed.link)) {
        const ClusterMap::MappedLink& own = map_.links()[*link];
        finding.ends = {end_of(*own.index, own.link->a), end_of(*own.index, own.link->b)};
      }
    }
    for (const fabric::Finding& finding : picture_.findings) {
      failed_.insert(finding.subject);
    }
  }

  int box_for(uint64_t guid, const std::string& name, int tier) {
    const auto [entry, is_new] = switch_boxes_.emplace(guid, picture_.boxes.size());
    if (is_new) {
      picture_.boxes.push_back({name, tier});
    }
    return entry->second;
  }

  void add_wire(int from, int to, bool is_loaded, bool has_failed) {
    Wire& wire = wires_.try_emplace({from, to}, Wire{from, to}).first->second;
    ++wire.links;
    wire.loaded += is_loaded ? 1 : 0;
    wire.failed += has_failed ? 1 : 0;
  }

  void add_host(int host) {
    const AcceptedHost& own = acceptance_.hosts[host];
    const std::vector<ClusterMap::MappedLink>& rails = map_.rails_of(host);
    const bool has_failed =
        own.verdict == Verdict::fail || std::ranges::any_of(rails, [this](auto& rail) {
          return rail.link != nullptr && failed_.contains(key_of(*rail.link));
        });
    int box = static_cast<int>(picture_.boxes.size());
    if (acceptance_.hosts.size() > kMostHostBoxes && !has_failed) {
      auto& [shared, count] =
          pod_boxes_.try_emplace(map_.topology().hosts[host].pod, box, 0).first->second;
      box = shared;
      ++count;
    }
    if (box == std::ssize(picture_.boxes)) {
      picture_.boxes.push_back({own.name, 0, has_failed});
    }
    for (int rail = 0; rail < std::ssize(rails); ++rail) {
      const fabric::Link* link = rails[rail].link;
      const bool was_blamed = own.bad_rail == rail;
      if (link == nullptr) {
        add_wire(box, box_for(0, "not mapped", 1), own.groups.has_passed() || own.bad_rail,
                 was_blamed);
      } else {
        add_wire(box, box_for(link->b.node, end_of(*rails[rail].index, link->b).node, 1),
                 loaded_.contains(key_of(*link)), was_blamed || failed_.contains(key_of(*link)));
      }
    }
  }

  // Tier by tier, up from the leaves. The map of the batch lacks a link that has gone.
  void add_switches() {
    std::vector<ClusterMap::MappedLink> left = map_.links();
    std::erase_if(left, [](const auto& each) { return each.link == nullptr; });
    for (int tier = 1; !left.empty() && tier < 8; ++tier) {
      std::erase_if(left, [&](const ClusterMap::MappedLink& each) {
        for (const auto& [near, far] :
             {std::pair{each.link->a, each.link->b}, {each.link->b, each.link->a}}) {
          if (const auto box = switch_boxes_.find(near.node);
              box != switch_boxes_.end() && picture_.boxes[box->second].tier == tier) {
            const std::string key = key_of(*each.link);
            add_wire(box->second, box_for(far.node, end_of(*each.index, far).node, tier + 1),
                     loaded_.contains(key), failed_.contains(key));
            return true;
          }
        }
        return false;
      });
    }
    for (const fabric::Finding& finding : picture_.findings) {
      if (!finding.is_of_a_host &&
          is_one_of(finding.code, {fabric::code::kLinkGone, fabric::code::kLinkMissing})) {
        const auto box_of = [&](const fabric::End& end) {
          return box_for(fabric::parse_guid(end.guid).value_or(0), end.node, 2);
        };
        add_wire(box_of(finding.ends.at(0)), box_of(finding.ends.at(1)), false, true);
      }
    }
  }

  const Acceptance& acceptance_;
  const ClusterMap& map_;
  FabricPicture picture_;
  GroupProgress last_;
  std::map<std::string, BlamedLink> blamed_;  // in the last pass, or with a ticket that is open
  std::set<std::string> loaded_;
  std::set<std::string> failed_;
  std::map<uint64_t, int> switch_boxes_;
  std::map<int, std::pair<int, int>> pod_boxes_;  // each with its number of hosts
  std::map<std::pair<int, int>, Wire> wires_;
};

struct Place {
  double x = 0;
  double y = 0;
  double width = 0;
};

constexpr double kWidth = 1000;
constexpr double kRowHeight = 150;
constexpr double kBoxHeight = 24;
constexpr double kMargin = 70;

html::Html draw_box(const Box& box, const Place& at, bool has_label) {
  const std::string name = html::text(printable(box.name, 40)).markup;
  const bool fits = at.width > 7.5 * static_cast<double>(box.name.size());
  std::string markup = fmt::format(
      R"(<rect class="{}" x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{}"><title>{}</title></rect>)",
      box.has_failed ? "bad" : "", at.x - (at.width / 2), at.y - (kBoxHeight / 2), at.width,
      kBoxHeight, name);
  if (fits) {
    markup += fmt::format(R"(<text x="{:.1f}" y="{:.1f}" text-anchor="middle">{}</text>)", at.x,
                          at.y + 4, name);
  } else if (has_label) {
    markup += fmt::format(
        R"svg(<text class="slanted" transform="translate({:.1f} {:.1f}) rotate({})">{}</text>)svg",
        at.x, at.y + (box.tier <= 1 ? kBoxHeight : -kBoxHeight * 0.6), box.tier <= 1 ? 40 : -40,
        name);
  }
  return {markup};
}

}  // namespace

FabricPicture picture_of(Transaction& transaction, const Acceptance& acceptance,
                         const Criteria& criteria, Strings& not_checked) {
  Strings names;
  std::ranges::transform(acceptance.hosts, std::back_inserter(names), &AcceptedHost::name);
  const ClusterMap map(transaction, names, criteria);
  return PictureMaker(transaction, acceptance, map).make(not_checked);
}

html::Html draw(const FabricPicture& picture) {
  std::map<int, std::vector<int>> tiers;
  for (int box = 0; box < std::ssize(picture.boxes); ++box) {
    tiers[picture.boxes[box].tier].push_back(box);
  }
  std::vector<Place> places(picture.boxes.size());
  const double height = (2 * kMargin) + (kRowHeight * static_cast<double>(tiers.size() - 1));
  for (double y = height - kMargin; const auto& [tier, boxes] : tiers) {
    const double step = (kWidth - kMargin) / static_cast<double>(boxes.size());
    for (double x = step / 2; const int box : boxes) {
      places[box] = {std::exchange(x, x + step), y, std::min(0.85 * step, 150.0)};
    }
    y -= kRowHeight;
  }
  std::array<std::string, 3> paths;  // loaded, idle and failed, so that the last are on top
  std::set<int> named;
  for (const Wire& wire : picture.wires) {
    const auto [low, high] =
        std::minmax(places.at(wire.from), places.at(wire.to),
                    [](const Place& one, const Place& other) { return one.y > other.y; });
    paths.at(wire.failed > 0            ? 2
             : wire.loaded < wire.links ? 1
                                        : 0) +=
        fmt::format("M{:.1f} {:.0f}L{:.1f} {:.0f}", low.x, low.y - (kBoxHeight / 2), high.x,
                    high.y + (kBoxHeight / 2));
    if (wire.failed > 0) {
      named.insert({wire.from, wire.to});
    }
  }
  html::Html drawing{fmt::format(
      R"(<svg class="fabric{}" viewBox="0 0 {} {}" role="img" aria-label="The fabric's links">)"
      R"(<path class="loaded" d="{}"/><path class="idle" d="{}"/><path class="broken" d="{}"/>)",
      picture.wires.size() > 100 ? " dense" : "", kWidth, height, paths[0], paths[1], paths[2])};
  for (int box = 0; box < std::ssize(picture.boxes); ++box) {
    const Box& own = picture.boxes[box];
    drawing +=
        draw_box(own, places[box],
                 own.has_failed || named.contains(box) || tiers[own.tier].size() <= kMostLabels);
  }
  return drawing + html::Html{"</svg>\n"};
}

}  // namespace requal::acceptance
