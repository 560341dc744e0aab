#pragma once
// Parts by serial, their history, and the stock of spares.
#include "orchestrator/store/store.hpp"

namespace requal {

// `listed` is in an inventory, with no place. `missing` was not in its slot at the last survey.
BOOST_DEFINE_ENUM_CLASS(PartState, listed, installed, missing, spare, removed)

// Between `sound` and `faulty`, a ticket that names the part was closed as replaced, and no survey
// has shown yet whether it left. It `must_leave` if nothing else can have been meant.
BOOST_DEFINE_ENUM_CLASS(PartTrust, sound, may_leave, must_leave, faulty)

// Something that a part counts over its life, as runs have read it.
struct WearCount {
  std::string name;
  double count = 0;
  int64_t read_ms = 0;
  double previous = 0;  // at the run before
  double first = 0;
  int64_t first_ms = 0;

  bool operator==(const WearCount&) const = default;
};
BOOST_DESCRIBE_STRUCT(WearCount, (), (name, count, read_ms, previous, first, first_ms))

// A time is 0 where there is none.
struct PartRecord {
  std::string serial;
  std::string kind;  // a PartKind's name, or one that no run sees, such as "psu"
  std::string model;
  std::string vendor;
  std::string warranty_end;  // "2028-01-31"
  std::string location;      // of a spare
  std::string note;
  PartState state = PartState::listed;
  std::string host;  // these three say where it is, or was last
  std::string position;
  std::string slot;
  std::string reported_model;  // the part's own word; `model` may be a person's
  std::string firmware;
  PartTrust trust = PartTrust::sound;
  std::string fault;  // why it is not trusted
  int64_t ticket = 0;
  int64_t placed_ms = 0;
  int64_t left_ms = 0;
  int64_t seen_ms = 0;    // by a survey
  int64_t passed_ms = 0;  // unless it has failed since
  int64_t cleared_ms = 0;
  int64_t trial_ms = 0;  // when it left the stock for a host, with no pass yet
  bool emulated = false;
  std::vector<WearCount> wear;

  bool operator==(const PartRecord&) const = default;
  [[nodiscard]] bool is_in_a_host() const {
    return state == PartState::installed || state == PartState::missing;
  }
  // No survey has seen it, and none would: people say where it is.
  [[nodiscard]] bool is_known_by_word() const {
    return seen_ms == 0 && !enum_named<PartKind>(kind);
  }
  [[nodiscard]] bool is_ready_spare() const {
    return state == PartState::spare && trust == PartTrust::sound && passed_ms != 0;
  }
};
BOOST_DESCRIBE_STRUCT(PartRecord, (),
                      (serial, kind, model, vendor, warranty_end, location, note, state, host,
                       position, slot, reported_model, firmware, trust, fault, ticket, placed_ms,
                       left_ms, seen_ms, passed_ms, cleared_ms, trial_ms, emulated, wear))

struct PartEvent {
  int64_t at_ms = 0;
  std::string what;  // "installed"
  std::string host;
  std::string position;
  std::string actor;
  std::string text;
};
BOOST_DESCRIBE_STRUCT(PartEvent, (), (at_ms, what, host, position, actor, text))

// What is empty lets all through.
struct PartFilter {
  std::string host;  // that it is in now
  std::string kind;
  std::optional<PartState> state;
  bool only_faulty = false;
  std::string after;  // a serial
  int limit = 1000;
};

struct SpareUse {
  std::string serial;
  std::string kind;
  std::string model;
  std::string host;
  int64_t at_ms = 0;
};
BOOST_DESCRIBE_STRUCT(SpareUse, (), (serial, kind, model, host, at_ms))

struct StockLevel {
  std::string kind;
  std::string model;  // empty for all of the kind together
  int64_t ready = 0;
  int64_t untested = 0;
  int64_t minimum = 0;
  bool is_low = false;
};
BOOST_DESCRIBE_STRUCT(StockLevel, (), (kind, model, ready, untested, minimum, is_low))

// Serials are one if they differ only in letter case, or in the leading zeros that a spreadsheet
// takes from a number.
std::string serial_key(const std::string& serial);

class PartBook : public Book {
 public:
  static constexpr int kMostEventsOfAPart = 200;
  static constexpr int64_t kUsesKeptMs = kWeekMs * 53 * 5;

  using Book::Book;

  std::optional<PartRecord> find(const std::string& serial);
  // By serial.
  std::vector<PartRecord> list(const PartFilter& filter);
  // The keys of those that are in it now.
  Strings serial_keys_in(const std::string& host);
  // With those that have left it and were seen nowhere since.
  std::vector<PartRecord> last_in(const std::string& host);
  // An emulated part is forgotten with its host. Any other outlives it.
  void save(const PartRecord& part);
  // A part that is not stored yet, with its first few events.
  void add(const PartRecord& part, const std::vector<PartEvent>& history);

  // The part must have been saved.
  void add_event(const std::string& serial, const PartEvent& event);
  // Oldest first.
  std::vector<PartEvent> history(const std::string& serial);

  void add_use(const SpareUse& use);
  void withdraw_use(const std::string& serial, int64_t at_ms);
  // From `from_ms` up to, and without, `to_ms`; oldest first.
  std::vector<SpareUse> spares_used(int64_t from_ms, int64_t to_ms);

  // Counts by kind and model, with no minimums. Models are matched without regard to letter case.
  std::vector<StockLevel> spare_counts();
  // With `is_low` as it was last announced.
  std::vector<StockLevel> minimums();
  // A minimum of 0 removes it.
  void save_minimum(const StockLevel& level);

  Strings pools();
  Strings hosts_of_pool(const std::string& pool);
};

}  // namespace requal
