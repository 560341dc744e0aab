#include "orchestrator/fleet/campaigns/turns.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "orchestrator/fleet/campaigns/control.hpp"
#include "orchestrator/fleet/campaigns/group_rounds.hpp"
#include "orchestrator/fleet/tenancy.hpp"

namespace requal::campaigns {
namespace {

using Kind = TurnResult::Kind;

constexpr size_t kMostSigns = 4;
constexpr const char* kPowerStepsCheck = "gpu-power";

// As it is stored now; nothing once that turn has ended.
std::optional<Member> still_running(CampaignBook& book, const Member& turn) {
  auto member = book.member(turn.campaign, turn.host);
  return member && member->state == MemberState::running && member->turn == turn.turn
             ? member
             : std::nullopt;
}

// Two suspects that are each sound with another have a fault that comes and goes, or lies between.
void settle_pair(CampaignBook& book, const CampaignSpec& spec, const Member& before, Member& member,
                 const TurnResult& result) {
  if (is_first_pairing(spec, before)) {
    if (const auto partner = book.member(member.campaign, result.peer)) {
      book.save(after_pairing(*partner, member, result));
    }
  } else if (auto other = book.member(member.campaign, member.failed_with);
             other && other->failed_with == member.host && other->state == MemberState::passed &&
             member.state == MemberState::passed) {
    for (Member* each : {&member, &*other}) {
      each->state = MemberState::marginal;
      each->reason = fmt::format("its pairing with {} was not sound, and each was with another",
                                 each->failed_with);
    }
    book.save(*other);
  }
}

// Under a run, the state that the host had before it.
HostState standing_of(Transaction& transaction, const std::string& host) {
  if (const auto lease = transaction.lease(host)) {
    for (const RunHost& each : transaction.run(lease->run_id).journal.hosts) {
      if (each.name == host) {
        return each.prior_state;
      }
    }
  }
  return transaction.host(host).state;
}

// By any run of the campaign, also one that a server died over.
bool has_left_the_pool(Transaction& transaction, const Campaign& campaign,
                       const std::string& host) {
  const auto touch = CampaignBook(transaction).touch_of(campaign.id, host);
  return touch && touch->state == HostState::available &&
         standing_of(transaction, host) == HostState::unverified && !touch->was_changed_by_another;
}

// A peer from outside the scope joins the campaign, since nothing else would look at it again.
void send_back_unfit_peers(Transaction& transaction, Campaign& campaign, const Member& turn,
                           const TurnResult& result) {
  CampaignBook book(transaction);
  std::set<std::string> peers(result.hosts.begin(), result.hosts.end());
  peers.insert(turn.peers.begin(), turn.peers.end());
  peers.erase(turn.host);
  for (const std::string& host : peers) {
    const bool has_failed = host == result.peer && !result.peer_failures.empty();
    if (!has_failed && !has_left_the_pool(transaction, campaign, host)) {
      continue;
    }
    const auto known = book.member(campaign.id, host);
    const Member peer = known.value_or(Member{campaign.id, host, transaction.host(host).pool});
    if (!known) {
      ++campaign.size;
      if (!is_one_of(peer.pool, campaign.pools)) {
        campaign.pools.push_back(peer.pool);
      }
      book.save(campaign);
    }
    book.save(after_unfit_service(
        peer, fmt::format("it {} as the peer of {}",
                          has_failed ? "failed " + join(result.peer_failures) : "left the pool",
                          turn.host)));
  }
}

Strings usable_peer_checks(const CampaignSpec& spec, const Preparation& prepared) {
  return spec.cluster.empty() && !spec.no_peer ? prepared.peer_checks : Strings();
}

bool steps_power(const Preparation& prepared) {
  return std::ranges::count(prepared.order.job.checks, kPowerStepsCheck, &CheckJob::own_name) > 0;
}

Needs group_needs(const Site& site, const CampaignSpec& spec, const std::string& host) {
  const Job job =
      prepare(site, {host, spec.plan, {.only = group_checks(spec), .duration_s = spec.duration_s}},
              {})
          .order.job;
  const auto has = [&](PartKind kind) {
    return std::ranges::any_of(job.header.criteria.parts,
                               [kind](auto& it) { return it.kind == kind && it.count > 0; });
  };
  Needs needs{.criteria = job.header.criteria};
  for (const CheckJob& check : job.checks) {
    if (has(PartKind::hca) && std::ranges::all_of(check.kinds, has)) {
      needs.peer_checks.push_back(check.name);
    }
  }
  needs.error =
      needs.peer_checks.empty() ? "its profile has no rails, or no parts for these checks" : "";
  return needs;
}

PoolPlanNeeds pool_plan_needs(const Site& site, const CampaignSpec& spec, const Preparation& own) {
  const Preparation whole = prepare(site, {own.host.name}, {});
  PoolPlanNeeds needs{usable_peer_checks(spec, whole), steps_power(whole)};
  const auto lacks = [&](const CheckJob& check) {
    return std::ranges::count(whole.order.job.checks, check.name, &CheckJob::name) == 0;
  };
  needs.lacks_own_checks =
      (spec.kind != CampaignKind::fabric && std::ranges::any_of(own.order.job.checks, lacks)) ||
      std::ranges::any_of(usable_peer_checks(spec, own), [&](const std::string& check) {
        return !is_one_of(check, needs.peer_checks);
      });
  return needs;
}

}  // namespace

void heed_breaker(Transaction& transaction, Campaign& campaign, const Member& member,
                  const TurnResult& result, int64_t now_ms) {
  if (campaign.state == CampaignState::running || campaign.state == CampaignState::paused) {
    const Streak before = streak_of(campaign);
    CampaignBook book(transaction);
    const std::string why = count_towards_breaker(
        campaign, member, transaction.host(member.host).rack, result,
        [&](const std::string& rack) { return book.count_in_rack(campaign.id, rack); }, now_ms);
    if (campaign.breaker_is_open) {
      campaign.reason = why.empty() ? campaign.reason : printable(why);
      book.save(campaign);
    } else if (why.empty()) {
      book.save(campaign);
      follow_streak(transaction, campaign, before,
                    wait_for_next_result_ms(now_ms - member.started_ms), now_ms);
    } else {
      open_breaker(transaction, campaign, why);
    }
  }
  if (campaign.breaker_is_open || campaign.state == CampaignState::voiding) {
    withhold_tickets(transaction, campaign, now_ms);
  }
}

bool is_driven(Transaction& transaction, const std::vector<Member>& turns,
               const std::string& host) {
  const auto lease = transaction.lease(host);
  return lease &&
         (!is_abandoned(*lease) || std::ranges::count(turns, lease->run_id, &Member::run) > 0);
}

Budget budget_for(Transaction& transaction, const CampaignSpec& spec, const Strings& pools,
                  const std::vector<Member>& turns, int64_t now_ms) {
  CampaignBook book(transaction);
  std::map<std::string, int> idle;
  for (const std::string& pool : pools) {
    idle[pool] = book.idle_count(pool, spec.reserve + spec.per_pool + 2, now_ms);
  }
  Budget budget(spec, std::move(idle));
  for (HostSlot slot : book.leased_slots(now_ms)) {
    if (is_driven(transaction, turns, slot.name)) {
      slot.state = standing_of(transaction, slot.name);
      budget.take(slot);
    }
  }
  return budget;
}

Budget budget_with_turns(Transaction& transaction, const Campaign& campaign,
                         const std::vector<Member>& turns, int64_t now_ms) {
  Budget budget = budget_for(transaction, campaign.spec, campaign.pools, turns, now_ms);
  for (const Member& turn : turns) {
    Strings hosts = turn.kept;
    hosts.push_back(turn.host);
    for (const HostSlot& slot : CampaignBook(transaction).slots(hosts, now_ms)) {
      budget.take(slot);
    }
    if (turn.steps_power) {
      budget.take_power_steps();
    }
  }
  return budget;
}

bool keeps(const Member& turn, const std::string& host) {
  return turn.host == host || is_one_of(host, turn.kept);
}

Trust trust_in(CampaignBook& book, int64_t campaign, const std::string& host) {
  const auto member = book.member(campaign, host);
  if (member && member->state == MemberState::passed) {
    return Trust::sound;
  }
  return member && (!member->failed_with.empty() || member->owes_whole_plan) ? Trust::suspect
                                                                             : Trust::unknown;
}

Needs needs_of(const Site& site, const CampaignSpec& spec, const std::string& host) {
  try {
    if (spec.kind == CampaignKind::groups) {
      return group_needs(site, spec, host);
    }
    const Preparation prepared =
        prepare(site, {host, spec.plan, {.only = spec.only, .duration_s = spec.duration_s}}, {});
    Needs needs{usable_peer_checks(spec, prepared), steps_power(prepared)};
    const bool is_fabric = spec.kind == CampaignKind::fabric;
    if (is_fabric && needs.peer_checks.empty()) {
      needs.error = "its plan has no check that pairs it with a peer";
    } else if (is_fabric || !prepared.order.short_of_required.empty()) {
      needs.pool_plan = pool_plan_needs(site, spec, prepared);
    }
    return needs;
  } catch (const InputError& error) {
    return {.error = printable(error.what(), 300)};
  }
}

ValidationRequest request_for(const Campaign& campaign, const Member& member, const Needs& needs) {
  const CampaignSpec& spec = campaign.spec;
  const int64_t latest_ms = member.started_ms + kTimeToPlaceMs;
  ValidationRequest request{
      .host = member.host,
      .origin = Origin::campaign,
      .requester = campaign.actor(),
      .why = "its turn in " + campaign.actor(),
      .choices = {.peers = member.peers,
                  .takes_no_peer = member.peers.empty(),
                  .image = spec.image,
                  .runs_once = is_first_pairing(spec, member)},
      .campaign = campaign.id,
      .ticket_wait_ms = ms_of(spec.breaker_window_s),
      .job_cluster = spec.cluster,
      .start_by_ms = campaign.closes_ms == 0 ? latest_ms : std::min(latest_ms, campaign.closes_ms),
      .since_ms = member.started_ms,
      .key = fmt::format("c{}-{}-{}", campaign.id,
                         content_id(fmt::format("{} {}", member.host, member.started_ms)),
                         member.turn),
      .run = member.run};
  if (!member.runs_whole_plan || !needs.pool_plan) {
    request.choices.plan = spec.plan;
    request.choices.only = spec.kind == CampaignKind::fabric ? needs.peer_checks : spec.only;
    request.choices.duration_s = spec.duration_s;
  }
  return request;
}

std::optional<ValidationRequest> request_of(Transaction& transaction, const Member& turn) {
  const std::vector<ValidationRequest> open = QueueBook(transaction).open_for(turn.host);
  const auto found = std::ranges::find(open, turn.campaign, &ValidationRequest::campaign);
  return found != open.end() ? std::optional(*found) : std::nullopt;
}

bool may_serve(Transaction& transaction, const Member& member, const std::string& peer,
               int64_t now_ms) {
  CampaignBook book(transaction);
  return book.recalled_for(peer, now_ms).empty() &&
         trust_in(book, member.campaign, peer) != Trust::suspect &&
         std::ranges::none_of(book.running(), [&](const Member& turn) {
           return turn.host != member.host && keeps(turn, peer);
         });
}

bool admit(Transaction& transaction, const Member& member, const RunHeader& run, int64_t now_ms) {
  CampaignBook book(transaction);
  const auto campaign = book.find(member.campaign);
  auto turn = still_running(book, member);
  if (!campaign || !turn || !starts_runs(*campaign, now_ms)) {
    throw InputError("the campaign starts no run now");
  }
  const Strings hosts = run.peer.empty() ? Strings{run.host} : Strings{run.host, run.peer};
  const std::vector<HostSlot> slots = book.slots(hosts, now_ms);
  if (std::ranges::any_of(slots, &HostSlot::is_recalled)) {
    throw InputError("a tenant needs one of its hosts");
  }
  if (!run.group.empty()) {  // the budget had room for the whole group
    turn->run = run.id;
    book.save(*turn);
    return true;
  }
  const Budget budget =
      budget_for(transaction, campaign->spec, {slots.at(0).pool}, book.running(), now_ms);
  const bool has_room = budget.shortage(slots) == Shortage::none;
  if (!has_room && std::ranges::none_of(slots, std::bind_front(&Budget::is_busy_around, &budget))) {
    throw InputError("the caps and the reserve leave no room for its run");
  }
  // While it waits, its hosts count as taken, so that no new turn gets the room first. Once it
  // runs their leases count, and a peer that is given back is free.
  std::ranges::copy_if(hosts, std::back_inserter(turn->kept),
                       [&](const std::string& host) { return !keeps(*turn, host); });
  if (has_room) {
    turn->run = run.id;
    if (campaign->spec.kind != CampaignKind::fabric) {
      turn->kept.clear();
    }
    for (const std::string& host : hosts) {
      book.touch(*campaign, host);
    }
  }
  book.save(*turn);
  return has_room;
}

TurnResult result_of(Transaction& transaction, const Qualification& qualification) {
  const Judgement& judgement = qualification.run.judgement;
  const RunHeader& header = qualification.run.record.header;
  const bool is_stored = transaction.has_run(header.id);
  TurnResult result{.verdict = judgement.verdict,
                    .is_marginal = !judgement.marginal.empty(),
                    .ticket = qualification.ticket,
                    .run = header.id,
                    .peer = header.peer,
                    .peer_failures = qualification.peer_failures,
                    .hosts = {header.host, header.peer}};
  for (const OtherRun& other : qualification.other_runs) {
    result.hosts.insert(result.hosts.end(), {other.host, other.peer});
    if (other.verdict == Verdict::fail && other.host != header.host) {
      result.failed_peers.push_back(
          {.host = other.host,
           .reason = fmt::format("run {}, after it served {} as a peer", other.run, header.host),
           .ticket = other.ticket});
    }
  }
  std::erase(result.hosts, "");
  if (qualification.was_aborted && judgement.verdict == Verdict::inconclusive) {
    result.reason = is_stored ? transaction.abort_request(header.id) : "its run was aborted";
    result.kind = result.reason.starts_with(kRecalled) ? Kind::yielded : Kind::given_up;
    return result;
  }
  const std::vector<Finding>& findings =
      judgement.findings.empty() ? judgement.marginal : judgement.findings;
  if (!findings.empty()) {
    const Finding& first = findings.front();
    result.reason = printable(first.check == kWholeRun ? first.summary
                                                       : fmt::format("{} on {}: {}", first.check,
                                                                     first.part, first.summary),
                              400);
  }
  for (const Finding& finding : judgement.findings) {
    const std::string sign = fmt::format(
        "{} with {}{}", finding.verdict == Verdict::fail ? "failed" : "were inconclusive",
        finding.code, finding.check == kWholeRun ? "" : " in " + finding.check);
    if (finding.verdict == judgement.verdict && result.signs.size() < kMostSigns &&
        !is_one_of(sign, result.signs)) {
      result.signs.push_back(sign);
    }
  }
  return result;
}

void end_turn(Transaction& transaction, const Member& member, const TurnResult& result,
              int64_t now_ms) {
  CampaignBook book(transaction);
  auto campaign = book.find(member.campaign);
  const auto before = still_running(book, member);
  if (!campaign || !before) {
    return;
  }
  const bool was_stopped = result.kind == Kind::set_back && !starts_runs(*campaign, now_ms);
  TurnResult own = was_stopped ? TurnResult{Kind::yielded} : result;
  own.left_the_pool = has_left_the_pool(transaction, *campaign, member.host);
  Member after = after_turn(campaign->spec, *before, own, now_ms);
  if (campaign->spec.kind != CampaignKind::image_trial) {
    send_back_unfit_peers(transaction, *campaign, *before, result);
  }
  if (campaign->spec.kind == CampaignKind::fabric) {
    settle_pair(book, campaign->spec, *before, after, result);
  }
  book.save(after);
  for (const DigestLine& line : result.failed_peers) {
    if (auto peer = book.member(member.campaign, line.host);
        peer && peer->state != MemberState::running) {
      peer->state = MemberState::failed;
      peer->reason = line.reason;
      peer->ticket = line.ticket;
      book.save(*peer);
    }
  }
  if (after.state == MemberState::inconclusive && result.kind == Kind::judged) {
    tell(transaction, "campaign.inconclusive",
         fmt::format("campaign {} tries it no more: {}", campaign->id, after.reason),
         {{"campaign", campaign->id}, {"run", after.run}}, after.host);
  }
  if (result.kind == Kind::halted && campaign->state == CampaignState::running) {
    halt(transaction, *campaign, result.reason);
  }
  heed_breaker(transaction, *campaign, *before, result, now_ms);
}

}  // namespace requal::campaigns
