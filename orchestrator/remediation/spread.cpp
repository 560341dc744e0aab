#include "orchestrator/remediation/spread.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "orchestrator/remediation/policy.hpp"

namespace requal::remediation {
namespace {

constexpr double kChance = 0.05;

bool is_nearly_all(size_t part, size_t whole) { return 5 * part >= 4 * whole; }

double share_among(size_t part, size_t whole) {
  return static_cast<double>(part) / static_cast<double>(whole);
}

// Chernoff's bound on the chance that `sharing` of `hit` have a trait that `usual` of the rest
// have. The first hit is left out, since it is what put the trait under suspicion.
double chance_of_sharing(size_t sharing, size_t hit, double usual) {
  const double seen = share_among(sharing, hit);
  const double each = std::pow(usual / seen, seen) *
                      (sharing == hit ? 1 : std::pow((1 - usual) / (1 - seen), 1 - seen));
  return std::pow(each, hit - 1);
}

}  // namespace

size_t BreakerLimits::threshold(size_t members) const {
  return std::max<size_t>(std::min<size_t>(((members * percent) + 99) / 100, most), least);
}

void Spread::count(const Hit& hit, int by) {
  for (const std::string& trait : hit.traits) {
    size_t& having = counts_[trait];
    by_count_.erase({having, trait});
    having += by;
    if (having > 0) {
      by_count_.emplace(having, trait);
    } else {
      counts_.erase(trait);
    }
  }
}

void Spread::add(const Hit& hit) {
  remove(hit.member);
  hits_[hit.member] = hit;
  by_time_.emplace(hit.at_ms, hit.member);
  count(hit, 1);
}

void Spread::remove(const std::string& member) {
  if (const auto old = hits_.extract(member)) {
    count(old.mapped(), -1);
    by_time_.erase({old.mapped().at_ms, old.key()});
  }
}

void Spread::forget_before(int64_t at_ms) {
  while (!by_time_.empty() && by_time_.begin()->first < at_ms) {
    remove(by_time_.begin()->second);
  }
}

std::optional<Spread::Trip> Spread::trip(const BreakerLimits& limits, const Population& all,
                                         int64_t now_ms) {
  forget_before(now_ms - std::max(limits.window_ms, limits.long_window_ms));
  const size_t least = std::max<size_t>(limits.threshold(all.size), 1);
  if (size() < least) {
    return std::nullopt;
  }
  if (std::prev(by_time_.end(), static_cast<ptrdiff_t>(least))->first >=
      now_ms - limits.window_ms) {
    return Trip{now_ms - limits.window_ms, "within " + duration_text(limits.window_ms)};
  }
  for (const std::string& trait : shared(all)) {
    const size_t sharing = counts_.at(trait);
    const size_t having = all.having(trait);
    if (sharing >= least && having > 0 &&
        std::pow(share_among(having, all.size), sharing - 1) < kChance) {
      return Trip{now_ms - limits.long_window_ms, "and follows " + trait};
    }
  }
  return std::nullopt;
}

Strings Spread::shared(const Population& all) const {
  const size_t rest = all.size - std::min(all.size, size());
  Strings traits;
  for (const auto& [sharing, trait] : by_count_) {
    if (!is_nearly_all(sharing, size())) {
      break;
    }
    const size_t others = std::max(all.having(trait), sharing) - sharing;
    if (!is_nearly_all(others, rest) &&
        chance_of_sharing(sharing, size(), share_among(others, rest)) < kChance) {
      traits.push_back(trait);
    }
  }
  std::ranges::sort(traits);
  return traits;
}

std::string Spread::shared_text(const Population& all) const {
  Strings texts = shared(all);
  for (std::string& trait : texts) {
    if (const size_t sharing = counts_.at(trait); sharing < size()) {
      trait += fmt::format(" ({} of them)", sharing);
    }
  }
  return texts.empty() ? "" : "; they share " + join(texts);
}

Strings Spread::members(int64_t since_ms) const {
  Strings names;
  for (auto at = by_time_.lower_bound({since_ms, ""}); at != by_time_.end(); ++at) {
    names.push_back(at->second);
  }
  return names;
}

}  // namespace requal::remediation
