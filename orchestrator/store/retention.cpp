#include "orchestrator/store/retention.hpp"

#include <fmt/format.h>
#include <sys/stat.h>

#include "orchestrator/store/database.hpp"
#include "orchestrator/store/store.hpp"
#include "platform/clock.hpp"
#include "platform/error.hpp"
#include "platform/json.hpp"
#include "results/units.hpp"

namespace requal {
namespace {

using sql::Row;

struct RepairTimes {
  int64_t id = 0;
  int64_t opened_ms = 0;
  int64_t ended_ms = 0;
};
BOOST_DESCRIBE_STRUCT(RepairTimes, (), (id, opened_ms, ended_ms))

constexpr int kAtOnce = 500;
constexpr int64_t kKeepsRepliesMs = kDayMs;

// Where the next step goes on, which a dry run needs as it takes nothing away.
struct Place {
  int64_t number = 0;
  std::string name;
  bool is_at_end = false;
};

// Each call drops the next few, and says which or how many.
class OldBook : public Book {
 public:
  OldBook(Transaction& transaction, const Pruning& pruning)
      : Book(transaction), pruning_(pruning) {}

  Strings drop_runs(Place& place) {
    const auto rows = database().query(
        "SELECT id, ended_ms, CASE WHEN EXISTS (SELECT 1 FROM runs AS later WHERE later.host = "
        "runs.host AND later.started_ms > runs.started_ms AND later.ended_ms > 0) AND id NOT IN "
        "(SELECT run_id FROM leases) AND NOT EXISTS (SELECT 1 FROM tickets WHERE tickets.host = "
        "runs.host AND state = 'open' AND faults LIKE '%\"' || runs.id || '\"%') THEN 1 ELSE 0 END "
        "FROM runs WHERE (ended_ms, id) > ($1, $2) AND ended_ms > 0 AND ended_ms < $3 ORDER BY "
        "ended_ms, id LIMIT $4",
        {place.number, place.name, now_ms_ - pruning_.keeps_runs_ms, kAtOnce});
    Strings ids;
    for (const Row& row : rows) {
      place = {row.number(1), row.text(0)};
      if (row.number(2) != 0) {
        drop("DELETE FROM runs WHERE id = $1", {ids.emplace_back(row.text(0))});
      }
    }
    place.is_at_end = rows.size() < kAtOnce;
    return ids;
  }

  // Ids rise with the time of opening.
  int64_t drop_repairs(Place& place) {
    const int64_t before_ms = now_ms_ - pruning_.keeps_runs_ms;
    const auto rows =
        database().query("SELECT record, is_open FROM repairs WHERE id > $1 ORDER BY id LIMIT $2",
                         {place.number, kAtOnce});
    int64_t count = 0;
    for (const Row& row : rows) {
      const auto repair = decode<RepairTimes>(row.text(0));
      place = {.number = repair.id, .is_at_end = repair.opened_ms >= before_ms};
      if (row.number(1) == 0 && repair.ended_ms < before_ms) {
        drop("DELETE FROM repairs WHERE id = $1", {repair.id});
        ++count;
      }
    }
    place.is_at_end = place.is_at_end || rows.size() < kAtOnce;
    return count;
  }

  // One that a tracker has yet to hear of stays.
  int64_t drop_tickets(Place& place) {
    const auto rows = database().query(
        "SELECT id FROM tickets WHERE id > $1 AND state = 'closed' AND closed_ms < $2 AND (host IS "
        "NULL OR EXISTS "
        "(SELECT 1 FROM tickets AS later WHERE later.host = tickets.host AND later.id > "
        "tickets.id)) "
        "AND NOT EXISTS (SELECT 1 FROM ticket_deliveries AS delivery WHERE delivery.ticket = "
        "tickets.id AND delivery.due_ms > 0) ORDER BY id LIMIT $3",
        {place.number, now_ms_ - pruning_.keeps_tickets_ms, kAtOnce});
    for (const Row& row : rows) {
      place.number = row.number(0);
      drop("DELETE FROM tickets WHERE id = $1", {place.number});
    }
    place.is_at_end = rows.size() < kAtOnce;
    return std::ssize(rows);
  }

  // The newest stays, since streams and webhooks go by its id.
  int64_t drop_events(Place& place) {
    const int64_t newest = transaction().last_event_id();
    const auto rows = database().query(
        "SELECT id, at_ms FROM events WHERE id > $1 AND id < $2 ORDER BY id LIMIT $3",
        {place.number, newest, kAtOnce});
    const int64_t after = place.number;
    int64_t count = 0;
    for (const Row& row : rows) {
      if (row.number(0) > newest - pruning_.most_events &&
          row.number(1) >= now_ms_ - pruning_.keeps_events_ms) {
        break;
      }
      place.number = row.number(0);
      ++count;
    }
    drop("DELETE FROM events WHERE id > $1 AND id <= $2", {after, place.number});
    place.is_at_end = count < kAtOnce;
    return count;
  }

  int64_t drop_replies(Place& place) {
    const auto rows = database().query(
        "SELECT name, at_ms FROM kept_replies WHERE (at_ms, name) > ($1, $2) AND at_ms < $3 ORDER "
        "BY at_ms, name LIMIT $4",
        {place.number, place.name, now_ms_ - kKeepsRepliesMs, kAtOnce});
    for (const Row& row : rows) {
      place = {row.number(1), row.text(0)};
      drop("DELETE FROM kept_replies WHERE name = $1", {row.text(0)});
    }
    place.is_at_end = rows.size() < kAtOnce;
    return std::ssize(rows);
  }

  // Its result is in its event and its run too, so it goes with the events, uncounted.
  int64_t drop_requests(Place& place) {
    const auto rows = database().query(
        "SELECT id FROM validation_requests WHERE id > $1 AND ended_ms > 0 AND ended_ms < $2 ORDER "
        "BY id LIMIT $3",
        {place.number, now_ms_ - pruning_.keeps_events_ms, kAtOnce});
    for (const Row& row : rows) {
      place.number = row.number(0);
      drop("DELETE FROM validation_requests WHERE id = $1", {place.number});
    }
    place.is_at_end = rows.size() < kAtOnce;
    return std::ssize(rows);
  }

 private:
  void drop(const std::string& statement, const std::vector<sql::Cell>& parameters) {
    if (!pruning_.dry_run) {
      database().query(statement, parameters);
    }
  }

  const Pruning& pruning_;
  const int64_t now_ms_ = unix_now_ms();
};

// Returns whether there was one.
bool remove_folder(const Pruning& pruning, const std::string& run_id) {
  const fs::path folder = pruning.state_dir / "runs" / run_id;
  if (run_id.empty() || run_id.starts_with('.') || contains(run_id, "/") ||
      !fs::is_directory(folder)) {
    return false;
  }
  return pruning.dry_run || fs::remove_all(folder) > 0;
}

}  // namespace

int64_t parse_retention_ms(const std::string& text) {
  constexpr double kLeastS = 86'400;
  constexpr double kMostS = 36'500 * kLeastS;
  if (lower(trim(text)) == "forever") {
    return Pruning::kForeverMs;
  }
  const double seconds =
      parse_quantity(replace_all(replace_all(lower(text), "days", "d"), "day", "d"), "s");
  if (seconds < kLeastS || seconds > kMostS) {
    throw InputError("what is kept is kept from 1 d to 36500 d, or `forever`");
  }
  return static_cast<int64_t>(seconds * 1000);
}

Pruned prune(const Pruning& pruning) {
  Store store(pruning.state_dir, pruning.actor);
  const auto step = [&](auto drop, Place& place) {
    const Stopwatch watch;
    Transaction transaction = pruning.dry_run ? store.read() : store.write();
    OldBook book(transaction, pruning);
    auto dropped = std::invoke(drop, book, place);
    transaction.commit();
    if (!pruning.dry_run && !place.is_at_end) {
      sleep_for(watch.elapsed(), pruning.stop);  // SQLite's writers do not queue
    }
    return dropped;
  };
  const auto goes_on = [&](const Place& place) {
    return !place.is_at_end && !pruning.stop.stop_requested();
  };
  Pruned pruned;
  for (const auto& [drop, count] : {std::pair{&OldBook::drop_events, &pruned.events},
                                    {&OldBook::drop_replies, &pruned.kept_replies},
                                    {&OldBook::drop_repairs, &pruned.repairs},
                                    {&OldBook::drop_tickets, &pruned.tickets}}) {
    for (Place place; goes_on(place);) {
      *count += step(drop, place);
    }
  }
  for (Place place; goes_on(place);) {
    step(&OldBook::drop_requests, place);
  }
  for (Place place; goes_on(place);) {
    for (const std::string& id : step(&OldBook::drop_runs, place)) {
      ++pruned.runs;
      pruned.run_folders += remove_folder(pruning, id) ? 1 : 0;
    }
  }
  if (!pruning.dry_run && pruned.runs + pruned.repairs + pruned.tickets > 0) {
    Transaction transaction = store.write();
    transaction.audit("", "store pruned",
                      fmt::format("runs: {}, repairs: {}, tickets: {}", pruned.runs, pruned.repairs,
                                  pruned.tickets));
    transaction.commit();
  }
  return pruned;
}

int64_t prune_stray_folders(const Pruning& pruning) {
  Store store(pruning.state_dir, pruning.actor);
  const int64_t before_s = (unix_now_ms() - pruning.keeps_runs_ms) / 1000;
  int64_t count = 0;
  std::error_code absent;
  for (const auto& entry : fs::directory_iterator(pruning.state_dir / "runs", absent)) {
    if (pruning.stop.stop_requested()) {
      break;
    }
    // A folder with no such file is not ours.
    struct stat results{};
    const std::string id = entry.path().filename();
    if (stat((entry.path() / "ocp.jsonl").c_str(), &results) == 0 && results.st_mtime < before_s &&
        !store.read().has_run(id) && remove_folder(pruning, id)) {
      ++count;
    }
  }
  return count;
}

}  // namespace requal
