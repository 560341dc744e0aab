#include "orchestrator/fleet/campaigns/voiding.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "orchestrator/fleet/hosts.hpp"
#include "orchestrator/fleet/parts/resolutions.hpp"
#include "orchestrator/store/group_records.hpp"
#include "orchestrator/store/ticket_records.hpp"
#include "orchestrator/validation/order.hpp"
#include "orchestrator/validation/ticketing.hpp"
#include "platform/json.hpp"

namespace requal::campaigns {
namespace {

constexpr int kRestoredAtOnce = 200;
constexpr int kRunsLookedAt = 50;

bool has_failed_elsewhere(Transaction& transaction, const Campaign& campaign,
                          const std::string& host) {
  return std::ranges::any_of(transaction.runs(host, kRunsLookedAt), [&](const Run& run) {
    return run.verdict == Verdict::fail && run.started_ms >= campaign.started_ms &&
           decode<Order>(run.order).campaign != campaign.id;
  });
}

Restoration restoration_of(Transaction& transaction, const Campaign& campaign, const Touch& touch) {
  const HostState state = transaction.host(touch.host).state;
  Restoration it{touch.host, state, touch.state};
  const bool is_leased = transaction.lease(touch.host).has_value();
  it.has_changed_since = is_leased || touch.was_changed_by_another;
  if (const auto ticket = transaction.newest_ticket(touch.host);
      ticket && ticket->state == TicketState::open) {
    if (ticket->course.campaign == campaign.id && !is_leased &&
        !has_failed_elsewhere(transaction, campaign, touch.host)) {
      it.voided_ticket = ticket->id;
    } else if (state == HostState::quarantined) {
      it.has_changed_since = true;  // a ticket that is another's keeps it out
    }
  }
  if (it.has_changed_since) {
    it.to = it.voided_ticket && state == HostState::quarantined ? HostState::unverified : state;
  }
  return it;
}

Ticket void_ticket(Transaction& transaction, Ticket ticket, const std::string& why,
                   int64_t now_ms) {
  ticket.state = TicketState::closed;
  ticket.closed_ms = now_ms;
  ticket.note = why;
  ticket.course.resolution = Resolution::voided;
  ticket.repair_proven = true;  // or a real fault of that part would open this one again
  transaction.save_ticket(ticket);
  transaction.audit(ticket.host, "ticket voided", fmt::format("ticket {}: {}", ticket.id, why),
                    {.ticket = ticket.id});
  return ticket;
}

// One that a scan bears out stays open.
void void_link_tickets(Transaction& transaction, const Campaign& campaign, int64_t now_ms) {
  const auto progress = GroupBook(transaction, campaign.id).progress().value_or(GroupProgress());
  for (const BlamedLink& link : progress.blamed_links) {
    const auto ticket = TicketBook(transaction).find(link.ticket.value_or(0));
    if (ticket && ticket->state == TicketState::open && ticket->faults.size() == 1 &&
        ticket->opened_ms >= campaign.started_ms) {
      void_ticket(transaction, *ticket, campaign.actor() + " was voided", now_ms);
    }
  }
}

void restore(Transaction& transaction, const Campaign& campaign, const Touch& touch,
             int64_t now_ms) {
  const Restoration it = restoration_of(transaction, campaign, touch);
  const std::string why = campaign.actor() + " was voided";
  if (it.voided_ticket && undo_reopening(transaction, *it.voided_ticket, campaign.id)) {
    transaction.audit(touch.host, "ticket closed again",
                      fmt::format("ticket {}: {}", *it.voided_ticket, why),
                      {.ticket = *it.voided_ticket});
  } else if (it.voided_ticket) {
    note_resolution(transaction,
                    void_ticket(transaction, transaction.ticket(*it.voided_ticket), why, now_ms));
  }
  Host host = transaction.host(touch.host);
  if (!it.has_changed_since) {
    host.owed = touch.owed;
  }
  set_state(transaction, host, it.to, why);
}

}  // namespace

std::vector<Restoration> restorations(Transaction& transaction, const Campaign& campaign,
                                      const std::string& after, int limit) {
  std::vector<Restoration> all;
  std::ranges::transform(
      CampaignBook(transaction).altered(campaign.id, after, limit), std::back_inserter(all),
      [&](const Touch& touch) { return restoration_of(transaction, campaign, touch); });
  return all;
}

bool restore_some(Transaction& transaction, Campaign& campaign, int64_t now_ms) {
  CampaignBook book(transaction);
  const std::vector<Touch> touches = book.altered(campaign.id, campaign.cursor, kRestoredAtOnce);
  for (const Touch& touch : touches) {
    restore(transaction, campaign, touch, now_ms);
  }
  if (touches.size() < kRestoredAtOnce) {
    void_link_tickets(transaction, campaign, now_ms);
    return false;
  }
  campaign.cursor = touches.back().host;
  book.save(campaign);
  return true;
}

}  // namespace requal::campaigns
