#include "orchestrator/validation/conclusion.hpp"

#include <fmt/format.h>

#include "orchestrator/validation/baselines/baselines.hpp"
#include "orchestrator/validation/guest_watch.hpp"
#include "orchestrator/validation/parts/tracking.hpp"
#include "orchestrator/validation/passthrough/drive_history.hpp"
#include "orchestrator/validation/settlement.hpp"
#include "orchestrator/validation/ticketing.hpp"
#include "results/paths.hpp"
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

// One bad member slows or hangs its whole group, so that alone puts no member out of the pool.
Judgement own_part_of(const JudgedRun& run) {
  Judgement judgement = run.judgement;
  judgement.host_is_suspect =
      judgement.host_is_suspect && std::ranges::any_of(judgement.findings, [&](const Finding& it) {
        return !is_with_peer(run.record.header, it.check) && it.code != "aborted";
      });
  return judgement;
}

}  // namespace

Conclusion conclude_run(Transaction& transaction, Run& run, const Order& order,
                        const JudgedRun& judged) {
  const Judgement& judgement = judged.judgement;
  run.verdict = judgement.verdict;
  run.ended_ms = unix_now_ms();
  Host host = transaction.host(run.journal.hosts.front().name);
  track_parts(transaction, host, judged);
  if (!order.seat) {  // a figure beside other hosts is not like one that a host reaches alone
    record_figures(transaction, host, order.job, order.image.manifest, judged);
  }
  remember_run(host, judged, run.ended_ms);
  Settlement settlement =
      settle({host, transaction.newest_ticket(host.name), !transaction.holds(host.name).empty()},
             order, order.seat ? own_part_of(judged) : judgement, run.ended_ms);
  if (judgement.verdict != Verdict::inconclusive) {
    settlement.host.unsettled = {};
  } else if (!was_interrupted(transaction, run) && !order.seat) {
    note_unsettled(settlement.host, describe(judgement.findings.at(0)), false, run.ended_ms);
  }
  // No ticket and no further run would tell of a host that passed and still has a tenant's data.
  if (judgement.verdict == Verdict::pass && order.erases_drives &&
      order.short_of_required.empty() && owes_erasure(settlement.host)) {
    note_unsettled(settlement.host, settlement.reason, true, run.ended_ms);
  }
  return store_settlement(transaction, std::move(settlement), order, judgement.verdict);
}

Conclusion store_settlement(Transaction& transaction, Settlement settlement, const Order& order,
                            Verdict verdict) {
  const std::string& run_id = order.job.header.id;
  transaction.save_host(settlement.host);
  Conclusion result{settlement.host.state, settlement.reason};
  transaction.audit(settlement.host.name, "host " + name_of(result.host_state),
                    fmt::format("run {}: {}; {}", run_id, name_of(verdict), result.reason),
                    {run_id});
  if (std::optional<Ticket>& ticket = settlement.ticket) {
    if (order.campaign != 0 && calls_for_a_repair_anew(transaction, *ticket)) {
      ticket->course.campaign = order.campaign;
      ticket->course.withheld_until_ms = unix_now_ms() + order.ticket_wait_ms;
    }
    const int64_t id = file_ticket(transaction, *ticket);
    result.ticket = ticket->state == TicketState::open ? std::optional(id) : std::nullopt;
  }
  return result;
}

}  // namespace requal
