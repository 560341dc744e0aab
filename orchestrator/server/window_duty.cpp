// Opens and closes maintenance windows, and tells the engine which hosts they have.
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

void take_turn(Turn& turn) {
  turn.store.act_as(kActor);
  maintenance::step_windows(turn.store, unix_now_ms());
  for (const WindowNews& news : WindowBook(turn.store).take_news(kNewsATurn)) {
    turn.apply(remediation::HostMuted{
        news.host, news.held_until_ms == 0 ? 0 : news.held_until_ms + kMuteSlackMs});
  }
}

}  // namespace

void keep_windows(const DutyContext& duty) {
  bool has_work = false;
  do {
    duty.core.read_store([&](Transaction& store) {
      WindowBook book(store);
      has_work = book.has_news() || book.first_due(unix_now_ms()).has_value();
    });
    if (has_work) {
      duty.write(take_turn);
    }
  } while (sleep_for(has_work ? kBreath : kInterval, duty.stop));
}

}  // namespace requal::server
