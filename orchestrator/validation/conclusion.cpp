#include "orchestrator/validation/conclusion.hpp"

#include <fmt/format.h>

#include "orchestrator/validation/baselines/baselines.hpp"
#include "orchestrator/validation/guest_watch.hpp"
#include "orchestrator/validation/parts/tracking.hpp"
#include "orchestrator/validation/passthrough/drive_history.hpp"
#include "orchestrator/validation/settlement.hpp"
#include "orchestrator/validation/ticketing.hpp"
#include "results/reports.hpp"

namespace requal {
namespace {

// It is new, or was closed, or was a degradation.
bool calls_for_a_repair_anew(Transaction& transaction, const Ticket& ticket) {
  if (ticket.id == 0) {
    return true;
  }
  const Ticket stored = transaction.ticket(ticket.id);
  return ticket.state == TicketState::open &&
         (stored.state == TicketState::closed || stored.course.impact == Impact::degradation);
}

bool was_interrupted(Transaction& transaction, const Run& run) {
  return !transaction.abort_request(run.id).empty() ||
         contains(run.journal.abort_reason, kInterrupted);
}

}  // namespace

Conclusion conclude_run(Transaction& transaction, Run& run, const Order& order,
                        const JudgedRun& judged) {
  const Judgement& judgement = judged.judgement;
  run.verdict = judgement.verdict;
  run.ended_ms = unix_now_ms();
  Host host = transaction.host(run.journal.hosts.front().name);
  track_parts(transaction, host, judged);
  record_figures(transaction, host, order.job, order.image.manifest, judged);
  remember_run(host, judged, run.ended_ms);
  Settlement settlement =
      settle({host, transaction.newest_ticket(host.name), !transaction.holds(host.name).empty()},
             order, judgement, run.ended_ms);
  if (judgement.verdict != Verdict::inconclusive) {
    settlement.host.unsettled = {};
  } else if (!was_interrupted(transaction, run)) {
    note_unsettled(settlement.host, describe(judgement.findings.at(0)), false, run.ended_ms);
  }
  // No ticket and no further run would tell of a host that passed and still has a tenant's data.
  if (judgement.verdict == Verdict::pass && order.erases_drives &&
      order.short_of_required.empty() && owes_erasure(settlement.host)) {
    note_unsettled(settlement.host, settlement.reason, true, run.ended_ms);
  }
  transaction.save_host(settlement.host);
  Conclusion result{settlement.host.state, settlement.reason};
  transaction.audit(
      host.name, "host " + name_of(result.host_state),
      fmt::format("run {}: {}; {}", run.id, name_of(judgement.verdict), result.reason), {run.id});
  if (std::optional<Ticket>& ticket = settlement.ticket) {
    if (order.campaign != 0 && calls_for_a_repair_anew(transaction, *ticket)) {
      ticket->course.campaign = order.campaign;
      ticket->course.withheld_until_ms = run.ended_ms + order.ticket_wait_ms;
    }
    const int64_t id = file_ticket(transaction, *ticket);
    result.ticket = ticket->state == TicketState::open ? std::optional(id) : std::nullopt;
  }
  return result;
}

}  // namespace requal
