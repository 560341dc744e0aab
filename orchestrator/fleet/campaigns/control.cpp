#include "orchestrator/fleet/campaigns/control.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "orchestrator/fleet/campaigns/pins.hpp"
#include "orchestrator/fleet/campaigns/turns.hpp"
#include "orchestrator/fleet/campaigns/voiding.hpp"
#include "orchestrator/fleet/hosts.hpp"
#include "orchestrator/remediation/policy.hpp"
#include "orchestrator/remediation/repair.hpp"
#include "orchestrator/validation/queue/queue.hpp"
#include "platform/calendar.hpp"

namespace requal::campaigns {
namespace {

constexpr int kMostOpen = 64;
constexpr size_t kMostSchedules = 1000;
constexpr int kListed = 50;
constexpr int64_t kUntilFurtherNoticeMs = 253'402'214'400'000;  // the last day of the year 9999

Campaign open_campaign(Transaction& transaction, Campaign campaign) {
  CampaignBook book(transaction);
  expect_none_open(transaction, campaign.series);
  const auto last = book.last_of(campaign.series);
  campaign.previous = last && campaign.spec.kind != CampaignKind::image_trial ? last->id : 0;
  if (std::ssize(book.open()) >= kMostOpen) {
    throw InputError(fmt::format("at most {} campaigns are open at once", kMostOpen));
  }
  campaign.id = book.save(campaign);
  tell(transaction, "campaign.started",
       fmt::format("campaign {} ({}), over {}", campaign.id, name_of(campaign.spec.kind),
                   scope_of(campaign.spec)),
       {{"campaign", campaign.id}, {"spec", to_json(campaign.spec)}});
  return campaign;
}

Campaign stored(Transaction& transaction, int64_t id) {
  if (auto found = CampaignBook(transaction).find(id)) {
    return std::move(*found);
  }
  throw InputError(fmt::format("there is no campaign {}; see `requal campaign list`", id));
}

DigestLine line_of(const Member& member) {
  return {member.host, member.state, member.was, member.reason, member.ticket};
}

Digest digest_of(Transaction& transaction, const Campaign& campaign) {
  CampaignBook book(transaction);
  Digest digest{.counts = book.counts(campaign.id),
                .not_reached = book.reasons(campaign.id, kListed),
                .previous = campaign.previous};
  for_each_enumerator<MemberState>(
      [&](MemberState, const char* name) { digest.counts.try_emplace(name); });
  for (const MemberState state :
       {MemberState::failed, MemberState::inconclusive, MemberState::marginal}) {
    if (count_of(digest.counts, state) > 0) {
      std::ranges::transform(book.members(campaign.id, state, "", kListed),
                             std::back_inserter(digest.troubled), line_of);
    }
  }
  const auto [changed, count] = book.changed(campaign.id, kListed);
  std::ranges::transform(changed, std::back_inserter(digest.changed), line_of);
  digest.changed_count = count;
  digest.previous_counts =
      book.find(campaign.previous).value_or(Campaign()).digest.value_or(Digest()).counts;
  digest.groups = GroupBook(transaction, campaign.id).progress();
  if (digest.groups) {
    digest.groups->hosts = digest.groups->loaded_links = {};
  }
  return digest;
}

// Of its open tickets, those that are withheld past `past_ms`.
void move_tickets(Transaction& transaction, const Campaign& campaign, int64_t past_ms,
                  int64_t until_ms) {
  for (const int64_t id : CampaignBook(transaction).open_tickets_of_touched(campaign.id)) {
    Ticket ticket = transaction.ticket(id);
    int64_t& withheld_until_ms = ticket.course.withheld_until_ms;
    if (ticket.course.campaign == campaign.id && withheld_until_ms > past_ms &&
        withheld_until_ms != until_ms) {
      withheld_until_ms = until_ms;
      transaction.save_ticket(ticket);
    }
  }
}

// The host's ticket, if it is the campaign's and has not gone yet.
std::optional<Ticket> withheld_ticket(Transaction& transaction, const Campaign& campaign,
                                      const std::string& host, int64_t now_ms) {
  auto ticket = transaction.newest_ticket(host);
  return ticket && ticket->state == TicketState::open && ticket->course.campaign == campaign.id &&
                 ticket->course.withheld_until_ms > now_ms
             ? ticket
             : std::nullopt;
}

void release_tickets(Transaction& transaction, const Campaign& campaign, const Streak& ended,
                     int64_t now_ms) {
  for (const auto& [host, at_ms] : ended) {
    if (auto ticket = withheld_ticket(transaction, campaign, host, now_ms)) {
      ticket->course.withheld_until_ms = std::clamp(at_ms + ms_of(campaign.spec.breaker_window_s),
                                                    now_ms, ticket->course.withheld_until_ms);
      transaction.save_ticket(*ticket);
    }
  }
}

void close_breaker(Transaction& transaction, Campaign& campaign, int64_t now_ms) {
  move_tickets(transaction, campaign, kUntilFurtherNoticeMs - 1, now_ms);
  release_tickets(transaction, campaign, streak_of(campaign), now_ms);
  campaign.breaker_is_open = false;
  campaign.mishaps.clear();
}

// What the breaker counted was likelier the image's fault than the hosts', so they start afresh.
void forgive_hits(CampaignBook& book, const Campaign& campaign) {
  for (const CampaignHit& hit : campaign.mishaps) {
    if (auto member = book.member(campaign.id, hit.host);
        member && member->state == MemberState::waiting) {
      member->inconclusive_runs = 0;
      member->not_before_ms = 0;
      member->failed_with.clear();
      book.save(*member);
    }
  }
}

void end_as(Transaction& transaction, Campaign& campaign, CampaignState state,
            const std::string& for_those_waiting, int64_t now_ms) {
  CampaignBook book(transaction);
  book.give_up_waiting(campaign.id, for_those_waiting);
  close_breaker(transaction, campaign, now_ms);
  const Digest digest = digest_of(transaction, campaign);
  if (state == CampaignState::finished && campaign.spec.kind == CampaignKind::image_trial) {
    campaign.reason = conclude_trial(transaction, campaign, digest.counts);
  } else if (state == CampaignState::finished) {
    campaign.reason = campaign.size == 0 ? "no host was in its scope" : "";
  }
  campaign.state = state;
  campaign.ended_ms = campaign.ended_ms == 0 ? now_ms : campaign.ended_ms;
  campaign.digest = digest;
  campaign.cursor.clear();
  book.save(campaign);
  tell(transaction, "campaign." + name_of(state),
       fmt::format("campaign {}, over {}: {}{}", campaign.id, scope_of(campaign.spec),
                   summary_of(digest.counts),
                   digest.previous == 0 ? ""
                                        : fmt::format("; {} changed since campaign {}",
                                                      digest.changed_count, digest.previous)),
       {{"campaign", campaign.id}, {"digest", to_json(digest)}});
}

}  // namespace

void tell(Transaction& transaction, const std::string& type, const std::string& text,
          json::object data, const std::string& host) {
  transaction.add_event({.at_ms = unix_now_ms(),
                         .type = type,
                         .host = host,
                         .actor = transaction.actor(),
                         .text = printable(text),
                         .data = std::move(data)});
}

void expect_none_open(Transaction& transaction, const std::string& series) {
  if (const auto last = CampaignBook(transaction).last_of(series); last && last->is_open()) {
    throw InputError(
        fmt::format("campaign {} does the same, and is still {}", last->id, name_of(last->state)));
  }
}

Campaign start_campaign(Transaction& transaction, const CampaignSpec& spec, int64_t now_ms) {
  return open_campaign(transaction,
                       {.series = series_of(spec),
                        .spec = spec,
                        .started_by = transaction.actor(),
                        .started_ms = now_ms,
                        .closes_ms = spec.window_s > 0 ? now_ms + ms_of(spec.window_s) : 0});
}

CampaignSchedule set_schedule(Transaction& transaction, CampaignSchedule schedule, int64_t now_ms) {
  schedule.name = lower(schedule.name);
  expect_name("schedule's name", schedule.name);
  if (schedule.spec.kind == CampaignKind::image_trial) {
    throw InputError("a trial of an image is not scheduled");
  }
  schedule.next_ms = Schedule(schedule.cron, schedule.zone).next_after(now_ms);
  CampaignBook book(transaction);
  if (const auto all = book.schedules();
      all.size() >= kMostSchedules &&
      std::ranges::count(all, schedule.name, &CampaignSchedule::name) == 0) {
    throw InputError(fmt::format("there are at most {} schedules", kMostSchedules));
  }
  book.save(schedule);
  tell(transaction, "campaign.scheduled",
       fmt::format("{}: '{}', over {}", schedule.name, schedule.cron, scope_of(schedule.spec)),
       {{"schedule", to_json(schedule)}});
  return schedule;
}

void remove_schedule(Transaction& transaction, const std::string& name) {
  if (!CampaignBook(transaction).remove_schedule(lower(name))) {
    throw InputError(fmt::format("there is no schedule named '{}'; see `requal campaign list`",
                                 printable(name)));
  }
  tell(transaction, "campaign.unscheduled", lower(name), {{"name", lower(name)}});
}

void start_those_due(Transaction& transaction, int64_t now_ms) {
  CampaignBook book(transaction);
  for (CampaignSchedule& schedule : book.schedules_due(now_ms)) {
    const std::string series = "schedule " + schedule.name;
    Occasion occasion{.next_ms = now_ms + kDayMs};  // should its zone be gone
    try {
      occasion = occasion_of(schedule, now_ms);
      if (occasion.is_missed) {
        throw InputError("its window closed while no server ran");
      }
      open_campaign(transaction, {.series = series,
                                  .spec = schedule.spec,
                                  .started_by = series,
                                  .started_ms = now_ms,
                                  .closes_ms = occasion.closes_ms});
    } catch (const InputError& error) {
      tell(transaction, "campaign.skipped", fmt::format("{}: {}", series, error.what()),
           {{"name", schedule.name}});
    }
    schedule.next_ms = occasion.next_ms;
    book.save(schedule);
  }
}

Campaign shown(Transaction& transaction, int64_t id) {
  Campaign campaign = stored(transaction, id);
  if (!campaign.digest) {
    campaign.digest = digest_of(transaction, campaign);
  }
  return campaign;
}

void abridge(Campaign& campaign) {
  campaign.mishaps.clear();
  if (campaign.digest) {
    campaign.digest = Digest{.counts = campaign.digest->counts};
  }
}

std::string summary_of(const Tally& counts) {
  using enum MemberState;
  Strings parts;
  for (const MemberState state :
       {passed, failed, marginal, inconclusive, not_reached, running, waiting}) {
    if (count_of(counts, state) > 0 ||
        (state != inconclusive && state != running && state != waiting)) {
      parts.push_back(
          fmt::format("{} {}", count_of(counts, state), replace_all(name_of(state), "_", " ")));
    }
  }
  return join(parts);
}

std::string why_not(const Campaign& campaign, Verb verb) {
  using enum CampaignState;
  const CampaignState state = campaign.state;
  if (verb == Verb::undo && !campaign.has_members) {
    return fmt::format("campaign {} is too old to void: its hosts' states are forgotten",
                       campaign.id);
  }
  const bool is_allowed = verb == Verb::pause    ? state == running
                          : verb == Verb::resume ? state == paused
                          : verb == Verb::cancel ? state == running || state == paused
                                                 : state != voiding && state != voided;
  return is_allowed ? "" : fmt::format("campaign {} is {}", campaign.id, name_of(state));
}

Campaign steer(Transaction& transaction, int64_t id, Verb verb, const std::string& reason,
               int64_t now_ms) {
  Campaign campaign = stored(transaction, id);
  if (const std::string why = why_not(campaign, verb); !why.empty()) {
    throw InputError(why);
  }
  CampaignBook book(transaction);
  const std::string words =
      printable("by " + transaction.actor() + (reason.empty() ? "" : ": " + reason), 500);
  campaign.reason = verb == Verb::resume ? "" : words;
  if (verb == Verb::resume) {
    if (campaign.breaker_is_open) {
      forgive_hits(book, campaign);
      close_breaker(transaction, campaign, now_ms);
    }
    campaign.state = CampaignState::running;
  } else if (verb == Verb::undo) {
    campaign.state = CampaignState::voiding;
    campaign.cursor.clear();
    withhold_tickets(transaction, campaign, now_ms);
  } else {
    campaign.state = verb == Verb::pause ? CampaignState::paused : CampaignState::cancelling;
  }
  book.save(campaign);
  tell(transaction, "campaign." + (verb == Verb::resume ? "resumed" : name_of(campaign.state)),
       fmt::format("campaign {}, {}", id, words), {{"campaign", id}});
  if (verb == Verb::cancel || verb == Verb::undo) {
    wind_up(transaction, campaign, now_ms);
  }
  return shown(transaction, id);
}

Campaign void_the_rest(Transaction& transaction, int64_t id, int64_t now_ms) {
  Campaign campaign = stored(transaction, id);
  while (campaign.state == CampaignState::voiding && wind_up(transaction, campaign, now_ms)) {
  }
  return shown(transaction, id);
}

void open_breaker(Transaction& transaction, Campaign& campaign, const std::string& why) {
  campaign.state = CampaignState::paused;
  campaign.breaker_is_open = true;
  campaign.reason = printable(why);
  CampaignBook(transaction).save(campaign);
  tell(transaction, "campaign.paused",
       fmt::format("campaign {}, by its breaker: {}", campaign.id, why),
       {{"campaign", campaign.id}, {"mishaps", to_json(campaign.mishaps)}});
}

void halt(Transaction& transaction, Campaign& campaign, const std::string& why) {
  campaign.state = CampaignState::paused;
  campaign.reason = printable(why);
  CampaignBook(transaction).save(campaign);
  tell(transaction, "campaign.paused", fmt::format("campaign {}: {}", campaign.id, why),
       {{"campaign", campaign.id}});
}

void follow_streak(Transaction& transaction, const Campaign& campaign, const Streak& before,
                   int64_t wait_ms, int64_t now_ms) {
  const Streak streak = streak_of(campaign);
  if (streak == before) {
    return;
  }
  Streak ended = before;
  for (const auto& [host, at_ms] : streak) {
    ended.erase(host);
    if (auto ticket = withheld_ticket(transaction, campaign, host, now_ms)) {
      ticket->course.withheld_until_ms = now_ms + ms_of(campaign.spec.breaker_window_s) + wait_ms;
      transaction.save_ticket(*ticket);
    }
  }
  release_tickets(transaction, campaign, ended, now_ms);
}

void withhold_tickets(Transaction& transaction, const Campaign& campaign, int64_t now_ms) {
  move_tickets(transaction, campaign, now_ms, kUntilFurtherNoticeMs);
}

void finish(Transaction& transaction, Campaign& campaign, const std::string& reason,
            int64_t now_ms) {
  end_as(transaction, campaign, CampaignState::finished, reason, now_ms);
}

bool wind_up(Transaction& transaction, Campaign& campaign, int64_t now_ms) {
  CampaignBook book(transaction);
  const bool voids = campaign.state == CampaignState::voiding;
  const std::string why = voids ? "the campaign was voided" : "the campaign was cancelled";
  bool has_turns = false;
  for (const Member& member : book.running()) {
    if (member.campaign != campaign.id) {
      continue;
    }
    has_turns = true;
    if (const auto request = request_of(transaction, member)) {
      queue::cancel(transaction, request->id, why);
    }
  }
  if (has_turns) {
    return false;
  }
  if (!voids || !restore_some(transaction, campaign, now_ms)) {
    end_as(transaction, campaign, voids ? CampaignState::voided : CampaignState::cancelled, why,
           now_ms);
  }
  return true;
}

}  // namespace requal::campaigns
