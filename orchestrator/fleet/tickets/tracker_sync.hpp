#pragma once
// Keeps one tracker in step with the tickets, and the tickets with what people do there.
#include "orchestrator/fleet/tickets/tracker.hpp"
#include "orchestrator/validation/site.hpp"

namespace requal::tickets {

// The store and the clock. `write` throws once another server has taken over.
struct SyncContext {
  using Work = std::function<void(Transaction&)>;

  Site site;
  std::function<void(const Work&)> read;
  std::function<void(const Work&)> write;
  std::function<int64_t()> now_ms = unix_now_ms;
};

// It may die at any line: all that it must not forget is stored before the tracker is called.
class TrackerSync {
 public:
  TrackerSync(SyncContext context, std::string name, Tracker& tracker, std::stop_token stop = {})
      : context_(std::move(context)),
        name_(std::move(name)),
        tracker_(tracker),
        stop_(std::move(stop)) {}

  // Sees to one delivery, and to one batch of issues. Returns false if neither was due.
  bool step();

 private:
  bool deliver_next();
  bool poll_next();

  // Each changes `delivery`, and returns when to go on; 0 for at once.
  int64_t open(Delivery& delivery, const Ticket& ticket);
  int64_t update(Delivery& delivery);
  int64_t look(Delivery& delivery);
  int64_t lose(Delivery& delivery);
  int64_t bear(Delivery& delivery, const Trouble& trouble);

  void pause_for(const Trouble& trouble);
  void note_glance(const std::vector<Delivery>& changed);
  void keep(const Delivery& delivery);
  void finish(Delivery& delivery, int64_t due_ms);

  SyncContext context_;
  std::string name_;
  Tracker& tracker_;
  std::stop_token stop_;
  std::vector<TicketNews> news_;  // to be stored with the delivery in hand
  int failures_ = 0;              // in a row, of any ticket
  int64_t paused_until_ms_ = 0;
  int64_t next_poll_ms_ = 0;
  int64_t polled_id_ = 0;
};

}  // namespace requal::tickets
