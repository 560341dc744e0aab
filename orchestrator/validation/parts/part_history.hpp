#pragma once
// The changes that runs, tickets and people all make to parts, each with its line of history.
#include "orchestrator/store/part_records.hpp"

namespace requal {

struct Place {
  std::string host;
  std::string position;
  std::string slot;
};

// "gpu 1652520012345"
std::string describe(const PartRecord& part);
// "gpu001 at 0000:3b:00.0 (module 3)"
std::string place_of(const PartRecord& part);

// By kind and model. A minimum for a whole kind is a level of its own.
std::vector<StockLevel> stock_levels(Transaction& transaction);

// Each function saves the part that it is given.
class PartHistory {
 public:
  PartHistory(Transaction& transaction, int64_t now_ms)
      : transaction_(transaction), book_(transaction), now_ms_(now_ms) {}

  // For a part that is not stored yet. Nothing of it is written until add_new(), which writes it
  // once, whatever has happened to it by then.
  void begin_new(const PartRecord& part);
  void add_new(const PartRecord& part);

  void record(const PartRecord& part, const std::string& what, const std::string& text);
  // Also as the event "part.WHAT".
  void announce(const PartRecord& part, const std::string& what, const std::string& text);

  // A spare is used by this. A part that a ticket called replaced is faulty once it is elsewhere.
  void install(PartRecord& part, const Place& place);
  void swap_out(PartRecord& old, const PartRecord& newcomer);
  void take_out(PartRecord& part, const std::string& why);
  void shelve(PartRecord& part);
  void mark_faulty(PartRecord& part);
  // On a person's word, with no ticket.
  void condemn(PartRecord& part, const std::string& fault);
  void trust_again(PartRecord& part, const std::string& why);

  // Announces each level that has crossed its minimum since the last review.
  void review_stock();

 private:
  void leave(PartRecord& part);

  Transaction& transaction_;
  PartBook book_;
  int64_t now_ms_;
  std::string new_serial_;
  std::vector<PartEvent> new_history_;
};

}  // namespace requal
