#include "orchestrator/validation/parts/part_history.hpp"

#include <fmt/format.h>

#include "orchestrator/store/campaign_records.hpp"
#include "orchestrator/store/event.hpp"

namespace requal {
namespace {

// A spare that is back on the shelf so soon was in its host only to be tested.
constexpr int64_t kLongestTrialMs = 4 * kWeekMs;

bool is_due_out(const PartRecord& part) {
  return part.trust == PartTrust::may_leave || part.trust == PartTrust::must_leave;
}

using Levels = std::map<std::pair<std::string, std::string>, StockLevel>;

StockLevel counted(StockLevel minimum, const std::vector<StockLevel>& counts) {
  minimum.ready = 0;
  minimum.untested = 0;
  for (const StockLevel& count : counts) {
    if (count.kind == minimum.kind &&
        (minimum.model.empty() || lower(count.model) == lower(minimum.model))) {
      minimum.ready += count.ready;
      minimum.untested += count.untested;
    }
  }
  minimum.is_low = minimum.ready < minimum.minimum;
  return minimum;
}

}  // namespace

std::string describe(const PartRecord& part) { return part.kind + " " + part.serial; }

std::string place_of(const PartRecord& part) {
  return part.host + (part.position.empty() ? "" : " at " + part.position) +
         (part.slot.empty() ? "" : " (" + part.slot + ")");
}

std::vector<StockLevel> stock_levels(Transaction& transaction) {
  PartBook book(transaction);
  const std::vector<StockLevel> counts = book.spare_counts();
  Levels by_model;
  for (const StockLevel& count : counts) {
    by_model[{count.kind, lower(count.model)}] =
        count.model.empty() ? counted(count, counts) : count;
  }
  for (const StockLevel& minimum : book.minimums()) {
    by_model[{minimum.kind, lower(minimum.model)}] = counted(minimum, counts);
  }
  std::vector<StockLevel> levels;
  levels.reserve(by_model.size());
  for (const auto& [key, level] : by_model) {
    levels.push_back(level);
  }
  return levels;
}

void PartHistory::begin_new(const PartRecord& part) {
  new_serial_ = part.serial;
  new_history_.clear();
}

void PartHistory::add_new(const PartRecord& part) {
  book_.add(part, new_history_);
  new_serial_.clear();
}

void PartHistory::record(const PartRecord& part, const std::string& what, const std::string& text) {
  const bool has_place = part.is_in_a_host() || part.left_ms == now_ms_;
  PartEvent event{now_ms_,
                  what,
                  has_place ? part.host : "",
                  has_place ? part.position : "",
                  transaction_.actor(),
                  printable(text)};
  if (!new_serial_.empty() && part.serial == new_serial_) {
    new_history_.push_back(std::move(event));
    return;
  }
  book_.save(part);
  book_.add_event(part.serial, event);
}

void PartHistory::announce(const PartRecord& part, const std::string& what,
                           const std::string& text) {
  record(part, what, text);
  transaction_.add_event({.at_ms = now_ms_,
                          .type = "part." + what,
                          .host = part.is_in_a_host() || part.left_ms == now_ms_ ? part.host : "",
                          .actor = transaction_.actor(),
                          .text = printable(describe(part) + ": " + text),
                          .data = to_json(part)});
}

void PartHistory::install(PartRecord& part, const Place& place) {
  const PartRecord before = part;
  if (is_due_out(part) && part.host != place.host) {
    mark_faulty(part);
  }
  part.state = PartState::installed;
  part.host = place.host;
  part.position = place.position;
  part.slot = place.slot;
  part.location.clear();
  const bool stays = before.host == part.host && before.position == part.position;
  if (stays && before.state == PartState::installed) {
    book_.save(part);
    return;
  }
  part.placed_ms = stays && before.is_in_a_host() ? part.placed_ms : now_ms_;
  if (before.state == PartState::spare || (!before.host.empty() && !stays)) {
    CampaignBook(transaction_).note_parts_changed(part.host);
  }
  if (before.state == PartState::spare) {
    part.trial_ms = part.passed_ms == 0 ? now_ms_ : 0;
    announce(part, "used", "taken from the spares for " + place_of(part));
    book_.add_use({part.serial, part.kind, part.model, part.host, now_ms_});
  } else if (before.host.empty() || stays) {
    record(part, "installed", (stays ? "back in " : "in ") + place_of(part));
  } else {
    announce(part, "moved", fmt::format("from {} to {}", place_of(before), place_of(part)));
  }
}

void PartHistory::leave(PartRecord& part) {
  if (part.is_in_a_host()) {
    part.left_ms = now_ms_;
    CampaignBook(transaction_).note_parts_changed(part.host);
  }
  part.state = PartState::removed;
  if (is_due_out(part)) {
    mark_faulty(part);
  }
}

void PartHistory::swap_out(PartRecord& old, const PartRecord& newcomer) {
  leave(old);
  announce(old, "swapped",
           fmt::format("{} has taken its place in {}", newcomer.serial, place_of(old)));
  record(newcomer, "replaces", old.serial);
}

void PartHistory::take_out(PartRecord& part, const std::string& why) {
  leave(part);
  record(part, "removed", why);
}

void PartHistory::shelve(PartRecord& part) {
  const bool was_on_trial = part.trial_ms > now_ms_ - kLongestTrialMs;
  if (was_on_trial) {
    book_.withdraw_use(part.serial, part.trial_ms);
  }
  const std::string source = part.is_in_a_host() ? " from " + place_of(part) : "";
  leave(part);
  part.state = PartState::spare;
  part.trial_ms = 0;
  record(part, "stocked", fmt::format("{}the spares{}", was_on_trial ? "back to " : "to ", source));
}

void PartHistory::mark_faulty(PartRecord& part) {
  part.trust = PartTrust::faulty;
  part.passed_ms = 0;
  announce(part, "faulty", part.fault);
}

void PartHistory::condemn(PartRecord& part, const std::string& fault) {
  part.fault = fault;
  part.ticket = 0;
  mark_faulty(part);
  // Of a part that surveys see, they will tell when it has left its host.
  if (part.state == PartState::spare || (part.is_in_a_host() && part.seen_ms == 0)) {
    take_out(part, "as faulty");
  }
}

void PartHistory::trust_again(PartRecord& part, const std::string& why) {
  const bool was_faulty = part.trust == PartTrust::faulty;
  part.trust = PartTrust::sound;
  part.fault.clear();
  part.ticket = 0;
  if (was_faulty) {
    announce(part, "cleared", why);
  } else {
    record(part, "kept", why);
  }
}

void PartHistory::review_stock() {
  const std::vector<StockLevel> minimums = book_.minimums();
  const auto counts = minimums.empty() ? std::vector<StockLevel>() : book_.spare_counts();
  for (const StockLevel& before : minimums) {
    const StockLevel level = counted(before, counts);
    if (level.is_low != before.is_low) {
      book_.save_minimum(level);
      transaction_.add_event(
          {.at_ms = now_ms_,
           .type = level.is_low ? "stock.low" : "stock.restored",
           .actor = transaction_.actor(),
           .text =
               fmt::format("spares of {}{}{}: {} ready, and the minimum is {}", level.kind,
                           level.model.empty() ? "" : " ", level.model, level.ready, level.minimum),
           .data = to_json(level)});
    }
  }
}

}  // namespace requal
