#include "orchestrator/fleet/tickets/tracker_sync.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "orchestrator/fleet/tickets/handling.hpp"
#include "orchestrator/fleet/tickets/tracker_updates.hpp"
#include "orchestrator/validation/ticketing.hpp"
#include "platform/error.hpp"

namespace requal::tickets {
namespace {

using Kind = Trouble::Kind;

constexpr int64_t kLongestRetryMs = 900'000;
constexpr int64_t kShutOutMs = 300'000;  // quick tries with a bad token lock its account
constexpr int64_t kLongestPauseMs = 30'000;
constexpr int kFailuresWorthTelling = 3;

int64_t to_ms(Seconds time) { return static_cast<int64_t>(time.count() * 1000); }

int64_t back_off_ms(int failures, int64_t longest_ms) {
  return std::min(int64_t{1000} << std::clamp(failures, 0, 20), longest_ms);
}

// The store's errors are not the tracker's, so only a call of the tracker goes in here.
template <class Call>
auto ask(Call call) {
  try {
    return call();
  } catch (const Trouble&) {
    throw;
  } catch (const JsonError& error) {
    throw Trouble(Kind::unanswered, std::string("its answer cannot be read: ") + error.what());
  } catch (const std::exception& error) {
    throw Trouble(Kind::unanswered, error.what());
  }
}

void note_arrival(Delivery& delivery) {
  if (delivery.sending) {
    delivery.told = delivery.sending->told;
  }
  delivery.sending.reset();
  ++delivery.letters;
}

// Returns why it must wait. A label that names no part of the ticket is passed over.
std::string close_as_there(Transaction& store, const Ticket& ticket, const Issue& issue,
                           IssueState state) {
  const bool named_some = !state.parts.empty();
  std::erase_if(state.parts, [&](const std::string& part) {
    return lower(part) != "all" && faults_of_part(store, ticket, part).empty();
  });
  // What was done to some other part says nothing of these.
  const bool is_of_others = named_some && state.parts.empty();
  try {
    close_ticket(store, ticket.id, "closed as " + issue.name,
                 {is_of_others ? Resolution::unknown : state.resolution, state.parts, true});
    return "";
  } catch (const InputError& error) {
    return error.what();
  }
}

}  // namespace

bool TrackerSync::step() {
  const auto may_go = [&] {
    return !stop_.stop_requested() && context_.now_ms() >= paused_until_ms_;
  };
  const bool has_delivered = may_go() && deliver_next();
  const bool has_polled = may_go() && poll_next();
  return has_delivered || has_polled;
}

bool TrackerSync::deliver_next() {
  std::optional<Delivery> due;
  Ticket ticket;
  bool is_held_back = false;
  context_.read([&](Transaction& store) {
    due = TicketBook(store).due_delivery(name_, context_.now_ms());
    if (!due) {
      return;
    }
    if (due->address != tracker_.traits().address) {
      due = Delivery{.ticket = due->ticket, .tracker = name_, .address = tracker_.traits().address};
    }
    ticket = store.ticket(due->ticket);
    is_held_back = is_withheld(ticket, context_.now_ms());
    if (!due->sending && !is_held_back) {
      due->sending = next_update(store, context_.site, ticket, *due);
    }
  });
  if (!due) {
    return false;
  }
  Delivery& delivery = *due;
  news_.clear();
  int64_t due_ms = 0;
  try {
    // The look is first, so that an update that is always refused hides no closing.
    if (delivery.needs_look) {
      due_ms = look(delivery);
    }
    if (due_ms == 0 && delivery.sending && !is_held_back) {
      due_ms = delivery.issue.id.empty() ? open(delivery, ticket) : update(delivery);
    }
    if (due_ms == 0) {
      if (delivery.is_trouble_told && news_.empty()) {
        news_.push_back({.what = "delivered", .text = name_ + " is up to date again"});
      }
      failures_ = delivery.failures = 0;
      delivery.trouble.clear();
      delivery.is_trouble_told = false;
    }
  } catch (const Trouble& trouble) {
    if (stop_.stop_requested()) {
      return false;
    }
    due_ms = trouble.kind() == Kind::gone ? lose(delivery) : bear(delivery, trouble);
  }
  finish(delivery, due_ms);
  return true;
}

// A tracker that searches has no call that opens an issue only once. So we store that there may be
// one before we ask, and ask again only once a search would have shown it.
int64_t TrackerSync::open(Delivery& delivery, const Ticket& ticket) {
  const Tracker::Traits& traits = tracker_.traits();
  const TrackerUpdate update = delivery.sending.value_or(TrackerUpdate());
  const int64_t searched_ms = context_.now_ms();
  std::optional<Issue> issue = ask([&] { return tracker_.find(update.key, stop_); });
  if (!issue && traits.search_lag) {
    const int64_t sure_ms = delivery.doubted_ms + to_ms(traits.timeout + *traits.search_lag);
    if (delivery.doubted_ms != 0 && searched_ms < sure_ms) {
      return std::min(sure_ms, searched_ms + back_off_ms(++delivery.failures, kLongestPauseMs));
    }
    if (ticket.state == TicketState::closed) {
      delivery.sending.reset();
      return 0;
    }
    // They may be hidden from us, and each new one would be too.
    if (delivery.times_lost > 1) {
      throw Trouble(Kind::refused, "its issue has vanished twice, so no other is made");
    }
  }
  if (!issue) {
    const Deadline deadline(traits.timeout);  // which a server that froze here finds passed
    const int64_t earlier_doubt_ms = std::exchange(delivery.doubted_ms, context_.now_ms());
    keep(delivery);
    try {
      issue = ask([&] { return tracker_.open(update, deadline, stop_); });
    } catch (const Trouble& trouble) {
      delivery.doubted_ms =
          trouble.kind() == Kind::unanswered ? delivery.doubted_ms : earlier_doubt_ms;
      throw;
    }
  }
  delivery.issue = *issue;
  delivery.doubted_ms = 0;
  note_arrival(delivery);
  news_.push_back({.what = "delivered",
                   .text = std::string(trim(fmt::format("{} has it {}", name_, issue->url)))});
  return 0;
}

int64_t TrackerSync::update(Delivery& delivery) {
  const TrackerUpdate update = delivery.sending.value_or(TrackerUpdate());
  keep(delivery);
  ask([&] { tracker_.update(delivery.issue, update, stop_); });
  note_arrival(delivery);
  return 0;
}

int64_t TrackerSync::look(Delivery& delivery) {
  const IssueState state = ask([&] { return tracker_.read(delivery.issue, stop_); });
  std::string obstacle;
  Delivery after = delivery;
  after.needs_look = false;
  context_.write([&](Transaction& store) {
    TicketBook book(store);
    const std::optional<Ticket> ticket = book.find(delivery.ticket);
    // An issue that has yet to hear of a reopening or an outage was closed for what came before.
    if (!ticket || ticket->state == TicketState::closed ||
        ticket->course.impact != delivery.told.impact ||
        book.tending(ticket->id).reopenings != delivery.told.reopenings) {
      return;
    }
    store.act_as(name_);
    if (state.stage == Stage::working) {
      acknowledge(store, ticket->id);
    } else if (state.stage == Stage::done) {
      obstacle = close_as_there(store, *ticket, delivery.issue, state);
      if (obstacle.empty()) {
        after.told.state = TicketState::closed;
        after.sending.reset();
        book.save_delivery(after);
      }
    }
  });
  if (!obstacle.empty()) {
    delivery.trouble = "it is closed there, and will be here; " + obstacle;
    return context_.now_ms() + back_off_ms(++delivery.failures, kLongestPauseMs);
  }
  delivery = after;
  return 0;
}

// It may only be hidden for a time, so it is searched for as long as a new one would be.
int64_t TrackerSync::lose(Delivery& delivery) {
  const std::string what = delivery.issue.name + " was deleted, or is hidden from us";
  news_.push_back({.what = "undelivered", .text = name_ + ": " + what});
  delivery = {.ticket = delivery.ticket,
              .tracker = name_,
              .address = delivery.address,
              .letters = delivery.letters,
              .doubted_ms = context_.now_ms(),
              .times_lost = delivery.times_lost + 1,
              .trouble = what};
  return context_.now_ms();
}

int64_t TrackerSync::bear(Delivery& delivery, const Trouble& trouble) {
  const Kind kind = trouble.kind();
  pause_for(trouble);
  // The next try then says what is so by then.
  if (delivery.issue.id.empty() ? delivery.doubted_ms == 0 : kind == Kind::refused) {
    delivery.sending.reset();
  }
  delivery.trouble = printable(trouble.what(), 600);
  const bool is_lasting = ++delivery.failures >= kFailuresWorthTelling || kind == Kind::refused ||
                          kind == Kind::shut_out;
  if (is_lasting && !std::exchange(delivery.is_trouble_told, true)) {
    news_.push_back({.what = "undelivered", .text = name_ + ": " + delivery.trouble});
  }
  return context_.now_ms() +
         std::max(to_ms(trouble.wait()), back_off_ms(delivery.failures, kLongestRetryMs));
}

// What is wrong with one ticket must hold up no other, and one error may be of one ticket.
void TrackerSync::pause_for(const Trouble& trouble) {
  const Kind kind = trouble.kind();
  failures_ = kind == Kind::refused ? 0 : failures_ + 1;
  int64_t pause_ms = 0;
  if (kind == Kind::shut_out) {
    pause_ms = kShutOutMs;
  } else if (kind == Kind::limited || failures_ >= kFailuresWorthTelling) {
    pause_ms = std::max(to_ms(trouble.wait()), back_off_ms(failures_ - 1, kLongestPauseMs));
  }
  paused_until_ms_ = context_.now_ms() + pause_ms;
}

void TrackerSync::keep(const Delivery& delivery) {
  context_.write([&](Transaction& store) {
    Delivery kept = delivery;
    kept.due_ms = 1;
    TicketBook(store).save_delivery(kept);
  });
}

// The ticket is read again, since a change to it meanwhile found its delivery awake already.
void TrackerSync::finish(Delivery& delivery, int64_t due_ms) {
  context_.write([&](Transaction& store) {
    TicketBook book(store);
    const std::optional<Ticket> ticket = book.find(delivery.ticket);
    if (!ticket) {
      return;
    }
    const int64_t now_ms = context_.now_ms();
    const bool has_more_to_do =
        delivery.needs_look ||
        (!is_withheld(*ticket, now_ms) &&
         (delivery.sending || next_update(store, context_.site, *ticket, delivery)));
    delivery.due_ms = due_ms != 0 ? due_ms : has_more_to_do ? now_ms : 0;
    book.save_delivery(delivery);
    if (!news_.empty()) {
      store.act_as("requal");
      TicketSchedule tending = book.tending(ticket->id);
      for (const TicketNews& news : news_) {
        tell_of(store, *ticket, tending, news.what, news.text);
      }
      book.save_tending(ticket->id, tending);
    }
  });
}

// A glance only picks the issues that are worth a look.
bool TrackerSync::poll_next() {
  const std::optional<Seconds> poll = tracker_.traits().poll;
  if (!poll || context_.now_ms() < next_poll_ms_) {
    return false;
  }
  std::vector<Delivery> batch;
  std::map<int64_t, Ticket> tickets;
  context_.read([&](Transaction& store) {
    batch = TicketBook(store).watched_after(name_, polled_id_, Tracker::kMostAtAGlance);
    for (const Delivery& each : batch) {
      tickets[each.ticket] = store.ticket(each.ticket);
    }
  });
  Strings ids(batch.size());
  std::ranges::transform(batch, ids.begin(), [](const Delivery& each) { return each.issue.id; });
  std::map<std::string, Stage> stages;
  std::string why_not;
  try {
    stages = ids.empty() ? stages : ask([&] { return tracker_.glance(ids, stop_); });
  } catch (const Trouble& trouble) {
    pause_for(trouble);
    if (trouble.kind() == Kind::limited || stop_.stop_requested()) {
      return false;
    }
    why_not = "it cannot be watched: " + printable(trouble.what(), 600);
  }
  const bool is_last = std::ssize(batch) < Tracker::kMostAtAGlance;
  polled_id_ = is_last ? 0 : batch.back().ticket;
  next_poll_ms_ = is_last ? context_.now_ms() + to_ms(*poll) : 0;

  std::vector<Delivery> changed;
  for (Delivery& each : batch) {
    const auto stage = stages.find(each.issue.id);
    const bool has_news =
        why_not.empty() && !each.needs_look &&
        (stage == stages.end() || stage->second == Stage::done ||
         (stage->second == Stage::working && tickets[each.ticket].course.responded_ms == 0));
    if (has_news || each.watch_trouble.empty() != why_not.empty()) {
      each.needs_look = each.needs_look || has_news;
      each.due_ms = has_news ? 1 : each.due_ms;
      each.watch_trouble = why_not;
      changed.push_back(each);
    }
  }
  if (!changed.empty()) {
    note_glance(changed);
  }
  return !batch.empty();
}

// One event stands for a whole batch that cannot be watched.
void TrackerSync::note_glance(const std::vector<Delivery>& changed) {
  context_.write([&](Transaction& store) {
    TicketBook book(store);
    for (const Delivery& each : changed) {
      book.save_delivery(each);
      // Also since it may have been woken after it was read.
      if (book.find(each.ticket)) {
        book.wake_delivery(each.ticket, name_);
      }
    }
    const Delivery& first = changed.front();
    if (const auto ticket = book.find(first.ticket); ticket && !first.watch_trouble.empty()) {
      store.act_as("requal");
      TicketSchedule tending = book.tending(ticket->id);
      tell_of(store, *ticket, tending, "unwatched", name_ + ": " + first.watch_trouble);
      book.save_tending(ticket->id, tending);
    }
  });
}

}  // namespace requal::tickets
