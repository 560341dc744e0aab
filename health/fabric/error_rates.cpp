// Error counters, as rates between two scans.
#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "health/fabric/inspection.hpp"
#include "platform/clock.hpp"

namespace requal::fabric {
namespace {

constexpr double kHourS = 3600;
// Below the limit, a port stands out with this many errors, and this many times its likes' median.
constexpr double kFewestToStandOut = 10;
constexpr size_t kRisesInARow = 3;
// A reboot, and a test VM's start and end, each take a host's links down.
constexpr double kLossesBeyondSiblings = 3;
constexpr double kLossesOfALoneRail = 8;
constexpr int kMostPorts = 255;

struct Trouble {
  int rank = 0;  // the highest of a link's is reported
  const char* code = "";
  std::string what;
};

class ErrorFinder {
 public:
  explicit ErrorFinder(const Inspection& inspection)
      : it_(inspection),
        seconds_(static_cast<double>(it_.survey.counted_ms - it_.before.counted_ms) / 1000),
        uncounted_then_(it_.before.map.uncounted.begin(), it_.before.map.uncounted.end()) {
    for (const Trend& trend : it_.before.trends) {
      trends_[{trend.at, trend.counter}] = trend;
    }
  }

  void run() {
    for (const Reading& reading : it_.now.map().readings) {
      take_rises(reading);
    }
    note_resets();
    take_own_losses();
    follow_trends();
    for (const auto& [key, rise] : rises_) {
      judge(key.first, key.second, rise);
    }
    for (const auto& [port, trouble] : troubles_) {
      report(port, trouble);
    }
    add_notes();
  }

 private:
  using Key = std::pair<PortId, size_t>;

  // A port that was down then may have counted anything before.
  [[nodiscard]] bool was_counted(const PortId& at) const {
    const Link* link = it_.then.link_at(at);
    return it_.before.counted_ms != 0 && !uncounted_then_.contains(at) && !has_other_counters(at) &&
           (link != nullptr ? link->state == LinkState::up : it_.before.map.links.empty());
  }
  [[nodiscard]] std::string name_of(const PortId& at) const {
    return describe(end_of(it_.now, at));
  }
  [[nodiscard]] int64_t rise_of(const PortId& at, size_t counter) const {
    const auto found = rises_.find({at, counter});
    return found != rises_.end() ? found->second : 0;
  }
  [[nodiscard]] int64_t losses_of(const Link& link) const {
    return std::max(losses_at(link.a), losses_at(link.b));
  }
  [[nodiscard]] int64_t losses_at(const PortId& at) const {
    return losses_.contains(at) ? losses_.at(at) : 0;
  }
  [[nodiscard]] bool is_between_switches(const PortId& at) const {
    const Link* link = it_.now.link_at(at);
    return link != nullptr && it_.now.is_between_switches(*link);
  }
  // A port's basic counters and its extended ones are reset apart, and cannot be compared.
  [[nodiscard]] bool has_other_counters(const PortId& at) const {
    const Reading* now = it_.now.reading_at(at);
    const Reading* last = it_.then.reading_at(at);
    return now != nullptr && last != nullptr && now->is_extended != last->is_extended;
  }

  void take_rises(const Reading& reading) {
    const Link* link = it_.now.link_at(reading.at);
    if (link == nullptr ? !it_.now.map().links.empty() : link->state != LinkState::up) {
      return;
    }
    const Reading* last = it_.then.reading_at(reading.at);
    for (size_t counter = 0; counter < kCounters.size(); ++counter) {
      const int64_t now = reading.count(counter);
      const int64_t then = last != nullptr ? last->count(counter) : 0;
      if (reading.is_saturated(counter)) {
        saturated_.push_back(
            fmt::format("{} of {}", kCounters.at(counter).name, name_of(reading.at)));
      }
      // After a reset, all that it holds is new.
      if (const int64_t rise = now < then ? now : now - then; rise > 0 && was_counted(reading.at)) {
        (counter == kLinkDowned ? losses_[reading.at] : rises_[{reading.at, counter}]) = rise;
      }
    }
    if (!was_counted(reading.at)) {
      historic_.push_back(name_of(reading.at));
    }
  }

  void note_resets() {
    const std::set<PortId> uncounted(it_.now.map().uncounted.begin(),
                                     it_.now.map().uncounted.end());
    for (const Reading& last : it_.before.map.readings) {
      const Reading* reading = it_.now.reading_at(last.at);
      const Link* link = it_.now.link_at(last.at);
      bool has_fallen = false;
      for (size_t counter = 0; counter < kCounters.size(); ++counter) {
        has_fallen |= (reading != nullptr ? reading->count(counter) : 0) < last.count(counter);
      }
      if (has_fallen && link != nullptr && link->state == LinkState::up &&
          !uncounted.contains(last.at) && !has_other_counters(last.at)) {
        reset_.push_back(name_of(last.at));
      }
    }
  }

  // A link that trains again counts errors as it does, and may have had its cable changed.
  [[nodiscard]] bool has_retrained(const PortId& at) const {
    const Link* link = it_.now.link_at(at);
    return (link != nullptr ? losses_of(*link) : losses_at(at)) > 0;
  }

  // The switch's or the host's links that are up.
  [[nodiscard]] std::vector<const Link*> siblings_at(const PortId& at) const {
    const std::string& host = it_.rail_of(at.node).host;
    std::vector<const Link*> links;
    if (!host.empty()) {
      links = it_.links_of_hosts.at(host);
    }
    for (int port = 1; it_.now.node(at.node).is_switch && port <= kMostPorts; ++port) {
      links.push_back(it_.now.link_at({at.node, port}));
    }
    std::erase_if(links,
                  [](const Link* link) { return link == nullptr || link->state != LinkState::up; });
    return links;
  }

  // What all links of a switch or a host have in common is a restart of that, and is left out.
  void take_own_losses() {
    std::unordered_map<uint64_t, int64_t> restarts;
    const auto restarts_at = [&](const PortId& at) {
      const auto [entry, is_new] = restarts.try_emplace(at.node, 0);
      if (const auto links = is_new ? siblings_at(at) : std::vector<const Link*>();
          links.size() > 1) {
        entry->second = losses_of(
            *std::ranges::min(links, {}, [this](const Link* link) { return losses_of(*link); }));
      }
      return entry->second;
    };
    for (const auto& [at, losses] : losses_) {
      const Link* link = it_.now.link_at(at);
      const int64_t own =
          link == nullptr ? losses
                          : losses_of(*link) - std::max(restarts_at(link->a), restarts_at(link->b));
      if (own > 0) {
        rises_[{link != nullptr ? link->a : at, kLinkDowned}] = own;
      }
    }
  }

  void follow_trends() {
    for (const auto& [key, rise] : rises_) {
      trends_.try_emplace(key, Trend{key.first, key.second});
    }
    std::erase_if(trends_, [&](const auto& entry) {
      return entry.first.second != kLinkDowned && has_retrained(entry.first.first);
    });
    for (auto& [key, trend] : trends_) {
      const auto rise = static_cast<double>(rise_of(key.first, key.second));
      const double window_s =
          key.second == kLinkDowned && is_between_switches(key.first) ? 24 * kHourS : kHourS;
      const double kept_s = std::clamp(window_s - seconds_, 0.0, trend.seconds);
      trend.count = (trend.seconds > 0 ? trend.count * kept_s / trend.seconds : 0) +
                    (rise * std::min(1.0, window_s / seconds_));
      trend.seconds = std::min(kept_s + seconds_, window_s);
      trend.rates.push_back(rise * kHourS / seconds_);
      if (trend.rates.size() > kRisesInARow) {
        trend.rates.erase(trend.rates.begin());
      }
      if (rise > 0 || trend.count >= 1) {
        it_.survey.trends.push_back(trend);
        counts_.at(key.second).push_back(trend.count);
      }
    }
    for (std::vector<double>& counts : counts_) {
      std::ranges::sort(counts, std::greater());
    }
  }

  [[nodiscard]] double median_of(size_t counter) const {
    const size_t middle = it_.now.map().links.size();  // each has two ports
    return middle < counts_.at(counter).size() ? counts_.at(counter)[middle] : 0;
  }

  [[nodiscard]] bool is_flapping(const PortId& at, double losses) const {
    return is_between_switches(at)      ? losses > 1
           : siblings_at(at).size() > 1 ? losses >= kLossesBeyondSiblings
                                        : losses >= kLossesOfALoneRail;
  }

  void judge(const PortId& at, size_t counter, int64_t rise) {
    const CounterKind& kind = kCounters.at(counter);
    const std::string what = fmt::format("{} counted {} {} in {}", name_of(at), rise, kind.words,
                                         format_duration(Seconds(std::max(seconds_, 1.0))));
    const auto found = trends_.find({at, counter});
    if (found == trends_.end()) {
      retrained_.insert(name_of(at));
      return;
    }
    const Trend& trend = found->second;
    if (counter == kLinkDowned) {
      if (is_flapping(at, trend.count)) {
        keep(at, {4, code::kFlapping,
                  fmt::format("the link has been lost {:.0f} times in the last {}", trend.count,
                              is_between_switches(at) ? "day" : "hour")});
      }
      return;
    }
    const std::vector<double>& rates = trend.rates;
    if (trend.count > kind.most_an_hour) {
      keep(at, {3, code::kErrors,
                fmt::format("{}; the limit is {:g} an hour", what, kind.most_an_hour)});
    } else if (rates.size() == kRisesInARow && rates[0] > 0 && rates[1] > 1.5 * rates[0] &&
               rates[2] > 1.5 * rates[1] && trend.count >= kFewestToStandOut) {
      keep(at, {2, code::kClimbing,
                fmt::format("{}, and the rate has risen from {:.0f} to {:.0f} to {:.0f} an hour",
                            what, rates[0], rates[1], rates[2])});
    } else if (trend.count >= kFewestToStandOut * (median_of(counter) + 1)) {
      keep(at, {1, code::kOutlier,
                fmt::format("{}. That makes {:.0f} in the last hour, and most ports have {:.0f}",
                            what, trend.count, median_of(counter))});
    }
  }

  void keep(const PortId& at, const Trouble& trouble) {
    const Link* link = it_.now.link_at(at);
    if (Trouble& worst = troubles_[link != nullptr ? link->a : at]; trouble.rank > worst.rank) {
      worst = trouble;
    }
  }

  void report(const PortId& port, const Trouble& trouble) const {
    if (const Link* link = it_.now.link_at(port)) {
      it_.add(*link, trouble.code, trouble.what);
    } else {
      it_.survey.findings.push_back({trouble.code,
                                     trouble.what,
                                     {end_of(it_.now, port)},
                                     key_of({port}),
                                     !it_.now.node(port.node).is_switch});
    }
  }

  void add_notes() const {
    const auto note = [&](const Strings& names, const char* text) {
      if (!names.empty()) {
        it_.survey.notes.push_back(fmt::format(fmt::runtime(text), some_of(names)));
      }
    };
    if (it_.before.counted_ms == 0) {
      it_.survey.notes.emplace_back(
          "This is a first reading. The next scan gives rates of errors.");
    }
    note(historic_, "The errors that {} had counted by now are history, and are not judged.");
    note(reset_, "The counters of {} were reset since the last scan.");
    note({retrained_.begin(), retrained_.end()},
         "The link of {} trained again, so its errors since the last scan are not judged.");
    if (!saturated_.empty()) {
      it_.survey.unread.push_back(
          some_of(saturated_) +
          ": saturated, and so blind until `perfquery -R LID PORT` resets it");
    }
  }

  const Inspection& it_;
  const double seconds_;
  const std::set<PortId> uncounted_then_;
  std::map<PortId, int64_t> losses_;
  std::map<Key, int64_t> rises_;  // of the losses, only a link's own
  std::map<Key, Trend> trends_;
  std::array<std::vector<double>, kCounters.size()> counts_;  // of the trends, highest first
  std::map<PortId, Trouble> troubles_;                        // by each link's first end
  Strings historic_;
  Strings reset_;
  Strings saturated_;
  std::set<std::string> retrained_;
};

}  // namespace

void find_errors(const Inspection& inspection) { ErrorFinder(inspection).run(); }

}  // namespace requal::fabric
