// Opens and closes maintenance windows, and tells the engine which hosts they have.
#include "orchestrator/fleet/hosts.hpp"
#include "orchestrator/fleet/maintenance/windows.hpp"
#include "orchestrator/server/duties.hpp"

namespace requal::server {
namespace {

constexpr Seconds kInterval{1};
// Between turns, so that others get theirs.
constexpr Seconds kBreath{0.01};
constexpr int kNewsATurn = 200;
constexpr const char* kActor = "requal";
// A window's closing ends its mute, which lapses by itself only this much later. So no alert slips
// out between one window and the next.
constexpr int64_t kMuteSlackMs = kMinuteMs;

// One that has a task may be the aborted one, of whose end the engine hears only after the lease
// is gone. One of a person's choosing may be too narrow to free the host.
bool can_be_joined(const remediation::HostRecord& file) {
  return file.revalidation && !file.task && file.revalidation->order.only.empty() &&
         file.revalidation->order.plan.empty();
}

void queue_validation(Turn& turn, const std::string& name) {
  WindowBook book(turn.store);
  const auto file = turn.state().hosts.find(name);
  const bool is_queued = file != turn.state().hosts.end() && file->second.revalidation.has_value();
  if (is_queued && !can_be_joined(file->second)) {
    book.add_debt(name);
    return;
  }
  book.drop_debt(name);
  // A run that was under way at the fault has given it its old pass back.
  if (Host host = turn.store.host(name); host.state == HostState::available &&
                                         file != turn.state().hosts.end() &&
                                         !file->second.muted_faults.empty()) {
    set_state(turn.store, host, HostState::unverified,
              "a maintenance window muted " + join(file->second.muted_faults));
  }
  if (!is_queued && turn.store.host(name).state != HostState::unverified) {
    return;
  }
  try {
    turn.apply(remediation::ValidationAsked{.order = {.host = name, .requester = kActor},
                                            .is_owed = true});
  } catch (const remediation::Refusal& refusal) {
    turn.store.audit(name, "validation not queued", refusal.what());
  }
}

void take_turn(Turn& turn) {
  turn.store.act_as(kActor);
  maintenance::step_windows(turn.store, unix_now_ms());
  for (const WindowNews& news : WindowBook(turn.store).take_news(kNewsATurn)) {
    turn.apply(remediation::HostMuted{
        news.host, news.held_until_ms == 0 ? 0 : news.held_until_ms + kMuteSlackMs});
    if (news.wants_run) {
      queue_validation(turn, news.host);
    }
  }
  for (const std::string& host : WindowBook(turn.store).due_debts(kNewsATurn)) {
    queue_validation(turn, host);
  }
}

}  // namespace

void keep_windows(const DutyContext& duty) {
  bool has_work = false;
  do {
    bool has_debts = false;  // which may have to wait, so they are no reason to hurry
    duty.core.read_store([&](Transaction& store) {
      WindowBook book(store);
      has_work = book.has_news() || book.first_due(unix_now_ms()).has_value();
      has_debts = !book.due_debts(1).empty();
    });
    if (has_work || has_debts) {
      duty.write(take_turn);
    }
  } while (sleep_for(has_work ? kBreath : kInterval, duty.stop));
}

}  // namespace requal::server
