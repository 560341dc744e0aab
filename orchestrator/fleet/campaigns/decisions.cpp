#include "orchestrator/fleet/campaigns/decisions.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "harness/job.hpp"
#include "orchestrator/remediation/spread.hpp"
#include "orchestrator/validation/queue/decisions.hpp"
#include "platform/calendar.hpp"

namespace requal::campaigns {
namespace {

using Kind = TurnResult::Kind;

constexpr int64_t kRetryAfterMs = 30'000;
constexpr int64_t kSetbackMs = 5'000;
constexpr int kMostSetbacks = 8;
constexpr size_t kMostHits = 400;

MemberState state_for_pass(const TurnResult& result) {
  return result.is_marginal ? MemberState::marginal : MemberState::passed;
}

// A member has passed once it owes neither its whole plan nor the campaign's checks.
Member after_pass(Member member, const TurnResult& result) {
  if (member.owes_whole_plan && !member.runs_whole_plan) {
    member.reason = "it passed, but is out of the pool until it passes its whole plan";
  } else if (member.owes_whole_plan && result.left_the_pool) {
    member.state = MemberState::inconclusive;
    member.reason = "it passed its whole plan, and is still out of the pool";
  } else if (member.skips_own_checks) {
    member.owes_whole_plan = false;
    member.reason = "it passed its whole plan, which lacks some of the campaign's checks";
  } else {
    member.owes_whole_plan = false;
    member.state = state_for_pass(result);
  }
  return member;
}

Member after_verdict(const CampaignSpec& spec, Member member, const TurnResult& result,
                     bool was_first_pairing, int64_t now_ms) {
  member.reason = result.reason;
  member.run = result.run;
  member.ticket = result.ticket;
  if (result.verdict == Verdict::fail) {
    member.state = MemberState::failed;
  } else if (result.verdict == Verdict::pass) {
    return after_pass(std::move(member), result);
  } else if (was_first_pairing && !result.peer.empty()) {
    member.failed_with = result.peer;
  } else if (++member.inconclusive_runs >= queue::kMostAttempts ||
             spec.kind == CampaignKind::image_trial) {
    member.state = MemberState::inconclusive;
  } else {
    member.place = now_ms;
    member.not_before_ms = now_ms + kRetryAfterMs;
  }
  return member;
}

std::string why_alike(const Campaign& campaign, const CampaignHit& latest,
                      const remediation::Population& members) {
  const remediation::BreakerLimits limits{.window_ms = ms_of(campaign.spec.breaker_window_s)};
  remediation::Spread recent;
  remediation::Spread in_a_row;
  remediation::Spread in_its_rack;
  for (const CampaignHit& each : campaign.mishaps) {
    const remediation::Spread::Hit hit{
        each.host, each.rack.empty() ? Strings() : Strings{each.rack}, each.at_ms};
    if (each.sign == latest.sign) {
      recent.add(hit);
      if (each.is_unbroken) {
        in_a_row.add(hit);
      }
      if (!each.rack.empty() && each.rack == latest.rack) {
        in_its_rack.add(hit);
      }
    }
  }
  recent.forget_before(latest.at_ms - limits.window_ms);
  for (const auto& [how, spread] :
       {std::pair{"within " + format_duration(Seconds(campaign.spec.breaker_window_s)), &recent},
        {"in a row", &in_a_row},
        {"in one rack within a day", &in_its_rack}}) {
    if (spread->size() >= limits.threshold(members.size)) {
      const Strings racks = spread->shared(members);
      return fmt::format("{} hosts {} {} ({}){}", spread->size(), latest.sign, how,
                         join(spread->members()),
                         racks.empty() ? "" : "; they share the rack " + join(racks));
    }
  }
  return "";
}

}  // namespace

int64_t ms_of(double seconds) { return std::llround(seconds * 1000); }

int64_t count_of(const Tally& counts, MemberState state) {
  const auto found = counts.find(name_of(state));
  return found != counts.end() ? found->second : 0;
}

Lookback lookback_for(const CampaignSpec& spec, int64_t now_ms) {
  const bool is_whole =
      spec.only.empty() && spec.kind != CampaignKind::fabric && spec.kind != CampaignKind::groups;
  return {now_ms, now_ms - (14 * kDayMs), now_ms - (90 * kDayMs),
          is_whole ? kPartialPlanSuffix : ""};
}

int64_t place_in_line(const CandidateRow& host, const Suspicion& suspicion, int64_t now_ms) {
  const int64_t weeks =
      (4 * std::min(suspicion.critical_alerts, 3)) + std::min(suspicion.warnings, 3) +
      std::min<int64_t>(host.inconclusive_runs, 3) + std::min<int64_t>(host.tickets, 3) +
      (suspicion.was_marginal ? 1 : 0) + (host.slot.state == HostState::unverified ? 1 : 0);
  // More than staleness and suspicion together can come to.
  const int64_t for_cables = host.owes_cable_check ? 1000 * kDayMs : 0;
  return std::max(host.judged_ms, now_ms - (365 * kDayMs)) - (weeks * kWeekMs) - for_cables;
}

bool is_known_good(const CandidateRow& host, const Suspicion& suspicion) {
  return host.slot.state == HostState::available && !host.slot.is_held &&
         suspicion.critical_alerts + suspicion.warnings == 0;
}

std::string why_not_idle(const CampaignSpec& spec, const HostSlot& slot) {
  if (slot.is_held) {
    return "it is held";
  }
  if (slot.is_recalled) {
    return "a tenant needs it";
  }
  // On bare metal the scheduler knows when a host in service is idle.
  const bool is_ruled_out = slot.state == HostState::quarantined ||
                            slot.state == HostState::retired ||
                            (slot.state == HostState::allocated && spec.cluster.empty());
  return is_ruled_out ? "it is " + name_of(slot.state) : "";
}

bool starts_runs(const Campaign& campaign, int64_t now_ms) {
  return campaign.state == CampaignState::running &&
         (campaign.closes_ms == 0 || now_ms < campaign.closes_ms);
}

bool is_first_pairing(const CampaignSpec& spec, const Member& member) {
  return spec.kind == CampaignKind::fabric && member.failed_with.empty() && !member.owes_whole_plan;
}

Member after_turn(const CampaignSpec& spec, Member member, const TurnResult& result,
                  int64_t now_ms) {
  member.state = MemberState::waiting;
  member.kept.clear();
  const bool was_first_pairing = is_first_pairing(spec, member);
  member.owes_whole_plan |= spec.kind != CampaignKind::image_trial && result.left_the_pool;
  if (result.kind == Kind::judged) {
    return after_verdict(spec, std::move(member), result, was_first_pairing, now_ms);
  }
  // A node that stays busy must not head the line again. A window bounds how often it gives way.
  if (!spec.cluster.empty() && result.kind != Kind::yielded) {
    member.place = now_ms;
  }
  const bool is_a_setback =
      result.kind == Kind::set_back || (result.kind == Kind::gave_way && spec.window_s == 0);
  if (result.kind == Kind::given_up || (is_a_setback && ++member.setbacks >= kMostSetbacks)) {
    // A waiting member has a reason only if it has had a run that settled nothing.
    member.state = member.reason.empty() ? MemberState::not_reached : MemberState::inconclusive;
    member.reason += (member.reason.empty() ? "" : "; then ") + result.reason;
  } else if (result.kind == Kind::set_back) {
    member.not_before_ms = now_ms + kSetbackMs;
  }
  return member;
}

Member after_unfit_service(Member peer, const std::string& reason) {
  if (peer.owes_whole_plan || peer.state == MemberState::failed ||
      peer.state == MemberState::inconclusive) {
    return peer;
  }
  peer.owes_whole_plan = true;
  if (peer.state != MemberState::running) {
    // It costs a try, or two hosts could send each other back for ever.
    peer.state = ++peer.inconclusive_runs < queue::kMostAttempts ? MemberState::waiting
                                                                 : MemberState::inconclusive;
    peer.reason = reason;
  }
  return peer;
}

Member after_pairing(Member partner, const Member& subject, const TurnResult& result) {
  if (partner.state != MemberState::waiting || !partner.failed_with.empty() ||
      partner.owes_whole_plan || result.kind != Kind::judged) {
    return partner;
  }
  if (result.verdict == Verdict::pass) {
    partner.state = state_for_pass(result);
    partner.run = subject.run;
    partner.reason = result.is_marginal ? "with " + subject.host + ": " + result.reason : "";
  } else if (result.verdict == Verdict::inconclusive) {
    partner.failed_with = subject.host;
    partner.reason = "its pairing with " + subject.host + " was not sound";
  }
  return partner;
}

std::string count_towards_breaker(Campaign& campaign, const Member& member, const std::string& rack,
                                  const TurnResult& result, const HostsInRack& hosts_in,
                                  int64_t now_ms) {
  // A few troubled hosts would otherwise open it by their further tries.
  const bool is_an_echo = result.verdict == Verdict::inconclusive &&
                          (member.inconclusive_runs > 0 || !member.failed_with.empty());
  if (result.kind != Kind::judged || is_an_echo) {
    return "";
  }
  if (campaign.spec.kind == CampaignKind::image_trial) {
    return result.verdict == Verdict::fail
               ? fmt::format("{}, which was known good, failed on the new image", member.host)
               : "";
  }
  std::vector<CampaignHit>& hits = campaign.mishaps;
  for (CampaignHit& each : hits) {
    each.is_unbroken = each.is_unbroken && is_one_of(each.sign, result.signs);
  }
  std::erase_if(hits, [&](const CampaignHit& each) {
    return (now_ms - each.at_ms > kDayMs && !each.is_unbroken) ||
           (each.host == member.host && is_one_of(each.sign, result.signs));
  });
  std::string why;
  for (const std::string& sign : result.signs) {
    if (hits.size() >= kMostHits) {
      hits.erase(hits.begin());
    }
    hits.push_back({member.host, rack, sign, now_ms});
    if (why.empty()) {
      why = why_alike(campaign, hits.back(), {static_cast<size_t>(campaign.size), hosts_in});
    }
  }
  return why.empty() ? "" : fmt::format("{}. On {}: {}", why, member.host, result.reason);
}

Streak streak_of(const Campaign& campaign) {
  Streak streak;
  for (const CampaignHit& each : campaign.mishaps) {
    if (each.is_unbroken) {
      streak[each.host] = each.at_ms;
    }
  }
  return streak;
}

// A host that goes wrong alike takes about as long to do so.
int64_t wait_for_next_result_ms(int64_t turn_ms) {
  return std::clamp(2 * turn_ms, kHourMs, kDayMs);
}

int64_t trial_turns_left(const Campaign& trial, const Tally& counts) {
  return count_of(counts, MemberState::failed) + count_of(counts, MemberState::inconclusive) > 0
             ? 0
             : trial.spec.trial_hosts - count_of(counts, MemberState::passed) -
                   count_of(counts, MemberState::marginal) - count_of(counts, MemberState::running);
}

std::string why_trial_fails(const Campaign& trial, const Tally& counts) {
  const int64_t passed =
      count_of(counts, MemberState::passed) + count_of(counts, MemberState::marginal);
  const int64_t others =
      count_of(counts, MemberState::failed) + count_of(counts, MemberState::inconclusive);
  const int64_t wanted = std::clamp<int64_t>(trial.size, 1, trial.spec.trial_hosts);
  if (others > 0) {
    return fmt::format("{} of {} known-good hosts did not pass on it", others, others + passed);
  }
  return passed < wanted
             ? fmt::format("it ran on {} of the {} known-good hosts that it needs", passed, wanted)
             : "";
}

Occasion occasion_of(const CampaignSchedule& schedule, int64_t now_ms) {
  const Schedule times(schedule.cron, schedule.zone);
  Occasion occasion{.next_ms = times.next_after(now_ms)};
  if (const int64_t window_ms = ms_of(schedule.spec.window_s); window_ms > 0) {
    const int64_t opened_ms = times.next_after(std::max(schedule.next_ms - 1, now_ms - window_ms));
    occasion.is_missed = opened_ms > now_ms;
    occasion.closes_ms = opened_ms + window_ms;
  }
  return occasion;
}

}  // namespace requal::campaigns
