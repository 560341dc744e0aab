#include "orchestrator/validation/jobs/group_job.hpp"

#include <fmt/format.h>

#include "harness/rail_network.hpp"
#include "orchestrator/store/job_records.hpp"
#include "orchestrator/validation/jobs/node_output.hpp"
#include "orchestrator/validation/jobs/preparation.hpp"
#include "orchestrator/validation/peer_selector.hpp"
#include "orchestrator/validation/queue/queue.hpp"

namespace requal::jobs {

// Kubernetes takes at most 63 characters, and no capitals.
std::string name_of_job(const std::string& key, const std::string& run_id) {
  return fmt::format("{}{}-{}", kJobPrefix, content_id(key), run_id);
}

bool add_group_tasks(Transaction& transaction, const JobSettings& settings, const GroupSeat& seat,
                     Submission& job) {
  JobRecords records(transaction);
  if (!std::ranges::all_of(seat.keys, [&](auto& key) { return records.run_of(key).has_value(); })) {
    return false;
  }
  for (const std::string& key : seat.keys) {
    const Run run = records.run_of(key).value_or(Run());
    const Job own = decode<Order>(run.order).job;
    job.tasks.push_back({name_of_job(key, run.id), own.header.host,
                         command_for(settings.program, own, transaction.host(own.header.host))});
    job.time_limit = std::max(job.time_limit, settings.time_limit.value_or(time_limit_of(own)));
  }
  return true;
}

bool has_member_at_work(Transaction& transaction, JobScheduler& scheduler, const GroupSeat& seat) {
  return std::ranges::any_of(seat.keys, [&](const std::string& key) {
    const auto run = JobRecords(transaction).run_of(key);
    return run && !run->verdict &&
           !has_end(scheduler.output(name_of_job(key, run->id), Extent::last_line));
  });
}

void dismiss_peer(const queue::Attempt& attempt) {
  Store store(attempt.site.state_dir, attempt.site.actor);
  Transaction transaction = store.write();
  attempt.expect_fence(transaction);
  for (const ValidationRequest& request : QueueBook(transaction).open()) {
    if (const auto& seat = request.choices.seat;
        seat && seat->index > 0 && seat->keys.front() == attempt.request.key) {
      queue::cancel(transaction, request.id, attempt.request.host + " no longer needs a peer");
    }
  }
  transaction.commit();
}

void seat_with_a_peer(queue::Attempt& attempt, const OwedCheck& owed) {
  dismiss_peer(attempt);  // of a server that died
  Store store(attempt.site.state_dir, attempt.site.actor);
  Transaction transaction = store.write();
  attempt.expect_fence(transaction);
  const Host host = transaction.host(attempt.request.host);
  Strings peers = peer_candidates(transaction, host, HostState::allocated);
  std::erase_if(peers, [&](const std::string& name) {
    return transaction.host(name).profile != host.profile || transaction.lease(name) ||
           !transaction.holds(name).empty() || !QueueBook(transaction).open_for(name).empty();
  });
  GroupLoad load = GroupLoad::rdma;
  for_each_enumerator<GroupLoad>(
      [&](GroupLoad each, const char*) { load = check_for(each) == owed.name ? each : load; });
  if (peers.empty()) {
    return;
  }
  // Another attempt takes another, should this one stay busy.
  const std::string peer = peers[attempt.request.attempts % peers.size()];
  const std::string id = "pair-" + random_hex(8);
  const auto address = static_cast<int>(fresh_seed() % (kGroupAddresses - 1));
  GroupSeat seat{.id = id,
                 .secret = random_hex(16),
                 .hosts = {host.name, peer},
                 .keys = {attempt.request.key, id},
                 .addresses = {address, address + 1},
                 .steps = 1,
                 .tests = {{0, load, {0, 1}}}};
  Strings only{check_for(load)};
  if (!is_one_of(owed.name, only)) {
    only.push_back(owed.name);
  }
  const auto duration_s = owed.duration_s > 0 ? std::optional(owed.duration_s) : std::nullopt;
  attempt.job = {.host = host.name,
                 .plan = owed.plan,
                 .choices = {.only = only, .duration_s = duration_s},
                 .program = attempt.job.program,
                 .seat = seat};
  seat.index = 1;
  queue::enqueue(transaction, {.host = peer,
                               .origin = Origin::person,
                               .why = "it is the peer of " + host.name,
                               .choices = {.plan = owed.plan,
                                           .only = {check_for(load)},
                                           .duration_s = duration_s,
                                           .seat = seat},
                               .job_cluster = attempt.request.job_cluster,
                               .state = RequestState::running,
                               .key = id});
  transaction.commit();
}

}  // namespace requal::jobs
