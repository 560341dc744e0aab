#include "orchestrator/server/host_facts.hpp"

#include <fmt/format.h>

#include "harness/run_reader.hpp"
#include "orchestrator/fleet/campaigns/enrolment.hpp"
#include "orchestrator/remediation/revalidation.hpp"
#include "orchestrator/store/job_records.hpp"
#include "orchestrator/validation/recovery.hpp"

namespace requal::server {
namespace {

constexpr int kRunsSearchedForAVerdict = 5;

// A run that nobody drives is none: the runner ends it, and with it any hold that it has placed.
std::string obstacle_to(Transaction& transaction, const ValidationRequest& request) {
  const auto lease = transaction.lease(request.host);
  for (const Hold& hold : transaction.holds(request.host)) {
    const bool is_its_runs = lease && hold.owner == hold_owner(lease->run_id);
    const bool lets_it_in =
        hold.allows_qualify && request.origin == Origin::person && hold.owner == request.requester;
    if (!is_its_runs && !lets_it_in) {
      return fmt::format("{} is held by {}: {}", request.host, hold.owner, hold.reason);
    }
  }
  return lease && !is_abandoned(*lease)
             ? fmt::format("{} is busy with run {}", request.host, lease->run_id)
             : "";
}

std::optional<ValidationResult> verdict_since(const Site& site, Transaction& transaction,
                                              const Host& host, int64_t since_ms) {
  for (const Run& run : transaction.runs(host.name, kRunsSearchedForAVerdict)) {
    const Verdict verdict = run.verdict.value_or(Verdict::inconclusive);
    if (run.started_ms < since_ms || verdict == Verdict::inconclusive) {
      continue;
    }
    ValidationResult result{verdict, run.id, name_of(host.state), "of its last run"};
    if (const auto ticket = transaction.newest_ticket(host.name);
        ticket && ticket->state == TicketState::open) {
      result.ticket = ticket->id;
    }
    if (const fs::path dir = site.run_dir(run.id); fs::exists(dir / kOcpFile)) {
      try {
        result.not_checked = RunReader(dir).run().judgement.not_checked;
      } catch (const std::runtime_error&) {
        result.not_checked = {"whatever its report says, which cannot be read"};
      }
    }
    return result;
  }
  return std::nullopt;
}

}  // namespace

queue::HostFacts facts_for(const Site& site, Transaction& transaction,
                           const remediation::State& engine, const Strings& job_clusters,
                           const ValidationRequest& request) {
  queue::HostFacts facts{.obstacle = obstacle_to(transaction, request)};
  if (!facts.obstacle.empty()) {
    return facts;  // as most of a long queue is
  }
  const Host host = transaction.host(request.host);
  facts.state = host.state;
  if (request.origin == Origin::campaign) {
    return facts;
  }
  remediation::add_engine_facts(engine, host.name, facts);
  facts.refusal = campaigns::why_only_a_job_validates(transaction, engine, job_clusters, host.name);
  if (const auto withdrawal = JobRecords(transaction).withdrawal(host.name)) {
    facts.job_cluster = withdrawal->cluster;
  }
  facts.newer_verdict = verdict_since(site, transaction, host, request.since_ms);
  return facts;
}

}  // namespace requal::server
