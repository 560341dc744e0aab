#include "orchestrator/store/window_records.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "orchestrator/store/rows.hpp"

namespace requal {
namespace {

using sql::Row;

const std::string kSelectWindows = "SELECT w.id, w.record FROM maintenance_windows AS w ";
// {} is a host's name.
const std::string kIsForHost =
    "EXISTS (SELECT 1 FROM hosts AS h WHERE lower(h.name) = lower({}) AND (w.pool = '' OR w.pool = "
    "h.pool) AND (w.rack = '' OR lower(w.rack) = lower(h.rack)) AND (w.has_list = 0 OR EXISTS "
    "(SELECT 1 FROM window_lists AS l WHERE l.window_id = w.id AND l.host = h.name)))";

struct PartOutline {
  PartKind kind = PartKind::host;
  std::string position;
  std::string slot;
  std::string model;
};
BOOST_DESCRIBE_STRUCT(PartOutline, (), (kind, position, slot, model))

struct NodePlace {
  std::string host;
};
BOOST_DESCRIBE_STRUCT(NodePlace, (), (host))

Window window_from(const Row& row) {
  auto window = decode<Window>(row.text(1));
  window.id = row.number(0);
  return window;
}

// Of the hosts `h`.
sql::Conditions pool_and_rack_of(const Window& window) {
  return sql::Conditions()
      .add("h.pool = {}", window.pool)
      .add("lower(h.rack) = lower({})", window.rack);
}

sql::Conditions scope_of(const Window& window) {
  return pool_and_rack_of(window).add(
      "h.name IN (SELECT host FROM window_lists WHERE window_id = {})",
      window.hosts.empty() ? 0 : window.id);
}

}  // namespace

std::string window_hold_owner(int64_t id) { return fmt::format("window {}", id); }

std::optional<Window> WindowBook::find(int64_t id) {
  return first_of(database().query(kSelectWindows + "WHERE w.id = $1", {id}), window_from);
}

std::vector<Window> WindowBook::list(const WindowFilter& filter) {
  sql::Conditions where;
  where.add("w.id > {}", filter.after)
      .add("w.due_ms >= {}", filter.only_live ? 1 : 0)
      .add(kIsForHost, filter.host);
  return all_of(database().query(fmt::format("{}WHERE {} ORDER BY w.id LIMIT {}", kSelectWindows,
                                             where.text, filter.limit),
                                 where.parameters),
                window_from);
}

int64_t WindowBook::live_count() {
  return sql::number_from(
      database().query("SELECT count(*) FROM maintenance_windows WHERE due_ms > 0").at(0));
}

std::optional<Window> WindowBook::first_due(int64_t now_ms) {
  return first_of(
      database().query(kSelectWindows +
                           "WHERE w.due_ms > 0 AND w.due_ms <= $1 ORDER BY CASE WHEN w.state IN "
                           "('planned', 'opening') THEN 0 ELSE 1 END, w.due_ms, w.id LIMIT 1",
                       {now_ms}),
      window_from);
}

std::optional<Window> WindowBook::next_for(const std::string& host) {
  return first_of(database().query(kSelectWindows + "WHERE w.due_ms > 0 AND " +
                                       replace_all(kIsForHost, "{}", "$1") +
                                       " ORDER BY w.starts_ms, w.id LIMIT 1",
                                   {host}),
                  window_from);
}

int64_t WindowBook::add(Window window, const Strings& listed) {
  window.id = sql::number_from(
      database()
          .query(
              "INSERT INTO maintenance_windows (state, pool, rack, has_list, starts_ms, ends_ms, "
              "due_ms, record) VALUES ('', $1, $2, $3, 0, 0, 0, '') RETURNING id",
              {window.pool, window.rack, window.hosts.empty() ? 0 : 1})
          .at(0));
  save(window);
  for (const std::string& host : listed) {
    database().query("INSERT INTO window_lists VALUES ($1, $2) ON CONFLICT DO NOTHING",
                     {window.id, host});
  }
  database().query("DELETE FROM maintenance_windows WHERE due_ms = 0 AND id <= $1",
                   {window.id - kMostKept});
  return window.id;
}

void WindowBook::save(const Window& window) {
  database().query(
      "UPDATE maintenance_windows SET state = $2, starts_ms = $3, ends_ms = $4, due_ms = $5, "
      "record = $6 WHERE id = $1",
      {window.id, name_of(window.state), window.starts_ms, window.ends_ms, window.due_ms,
       encode(window)});
}

std::optional<std::string> WindowBook::name_within(const Window& window, const std::string& host) {
  const sql::Conditions where = pool_and_rack_of(window).add("lower(h.name) = lower({})", host);
  return first_of(database().query("SELECT h.name FROM hosts AS h WHERE " + where.text + " LIMIT 1",
                                   where.parameters),
                  sql::text_from);
}

int64_t WindowBook::count_within(const Window& window) {
  const sql::Conditions where = pool_and_rack_of(window);
  return sql::number_from(
      database()
          .query("SELECT count(*) FROM hosts AS h WHERE " + where.text, where.parameters)
          .at(0));
}

Strings WindowBook::scope_after(const Window& window, const std::string& name, int limit) {
  const sql::Conditions where = scope_of(window).add("h.name > {}", name);
  return all_of(database().query(
                    fmt::format("SELECT h.name FROM hosts AS h WHERE {} ORDER BY h.name LIMIT {}",
                                where.text, limit),
                    where.parameters),
                sql::text_from);
}

std::vector<int64_t> WindowBook::tickets_within(const Window& window, int64_t closed_since_ms,
                                                int64_t after, int limit) {
  const sql::Conditions where = scope_of(window)
                                    .add("(t.closed_ms = 0 OR t.closed_ms >= {})", closed_since_ms)
                                    .add("t.id > {}", after);
  return all_of(database().query(fmt::format("SELECT t.id FROM tickets AS t JOIN hosts AS h ON "
                                             "h.name = t.host WHERE {} ORDER BY t.id LIMIT {}",
                                             where.text, limit),
                                 where.parameters),
                sql::number_from);
}

void WindowBook::enter(int64_t id, const std::string& host) {
  database().query("INSERT INTO window_hosts VALUES ($1, $2) ON CONFLICT DO NOTHING", {id, host});
}

void WindowBook::leave(int64_t id, const std::string& host) {
  database().query("DELETE FROM window_hosts WHERE window_id = $1 AND host = $2", {id, host});
}

bool WindowBook::has(int64_t id, const std::string& host) {
  return !database()
              .query("SELECT 1 FROM window_hosts WHERE window_id = $1 AND host = $2", {id, host})
              .empty();
}

std::vector<WindowHost> WindowBook::hosts_after(int64_t id, const std::string& name, int limit) {
  return all_of(
      database().query("SELECT m.host, h.state FROM window_hosts AS m JOIN hosts AS h ON h.name = "
                       "m.host WHERE m.window_id = $1 AND m.host > $2 ORDER BY m.host LIMIT $3",
                       {id, name, limit}),
      [](const Row& row) { return WindowHost{row.text(0), sql::word<HostState>(row.text(1))}; });
}

Strings WindowBook::hosts_with_a_run(int64_t id, int limit) {
  return all_of(database().query("SELECT host FROM window_hosts WHERE window_id = $1 AND host IN "
                                 "(SELECT host FROM leases) ORDER BY host LIMIT $2",
                                 {id, limit}),
                sql::text_from);
}

std::optional<int64_t> WindowBook::holding_as(const std::string& owner, const std::string& host) {
  for (const Row& row :
       database().query("SELECT window_id FROM window_hosts WHERE host = $1", {host})) {
    if (window_hold_owner(row.number(0)) == owner) {
      return row.number(0);
    }
  }
  return std::nullopt;
}

// By the nodes' keys, since the engine's whole state is too much to load for each step.
bool WindowBook::is_bare_metal(const std::string& host) {
  return std::ranges::any_of(
      database().query("SELECT record FROM engine_records WHERE kind = 'node' AND name IN (SELECT "
                       "name || $1 FROM engine_records WHERE kind = 'cluster')",
                       {"/" + host}),
      [&](const Row& row) { return decode<NodePlace>(row.text(0)).host == host; });
}

void WindowBook::add_news(const std::string& host) {
  database().query("INSERT INTO window_news VALUES ($1) ON CONFLICT DO NOTHING", {host});
}

void WindowBook::add_news_of_all(int64_t id) {
  database().query(
      "INSERT INTO window_news SELECT host FROM window_hosts WHERE window_id = $1 ON CONFLICT "
      "DO NOTHING",
      {id});
}

bool WindowBook::has_news() {
  return !database().query("SELECT 1 FROM window_news LIMIT 1").empty();
}

std::vector<WindowNews> WindowBook::take_news(int limit) {
  std::vector<WindowNews> taken = all_of(
      database().query(
          "SELECT n.host, coalesce((SELECT max(w.ends_ms) FROM window_hosts AS m JOIN "
          "maintenance_windows AS w ON w.id = m.window_id WHERE m.host = n.host AND w.state IN "
          "('opening', 'open')), 0) FROM window_news AS n ORDER BY n.host LIMIT $1",
          {limit}),
      [](const Row& row) { return WindowNews{row.text(0), row.number(1)}; });
  if (!taken.empty()) {
    database().query("DELETE FROM window_news WHERE host <= $1", {taken.back().host});
  }
  return taken;
}

std::vector<int64_t> PeriodBook::tickets_open_within(int64_t from_ms, int64_t to_ms,
                                                     const std::string& pool) {
  sql::Conditions where;
  where.add("(t.closed_ms = 0 OR t.closed_ms >= {})", from_ms)
      .add("t.opened_ms < {}", to_ms)
      .add("h.pool = {}", pool);
  return all_of(database().query(
                    "SELECT t.id FROM tickets AS t LEFT JOIN hosts AS h ON h.name = t.host WHERE " +
                        where.text + " ORDER BY t.id",
                    where.parameters),
                sql::number_from);
}

void PeriodBook::for_each_host(const std::string& pool,
                               const std::function<void(const HostOutline&)>& look) {
  for (std::string after;;) {
    sql::Conditions where;
    where.add("pool = {}", pool).add("name > {}", after);
    const std::vector<Row> rows =
        database().query("SELECT name, profile, rack, last_seen FROM hosts WHERE " + where.text +
                             " AND state <> 'retired' ORDER BY name LIMIT 500",
                         where.parameters);
    if (rows.empty()) {
      return;
    }
    for (const Row& row : rows) {
      HostOutline host{row.text(1), row.text(2)};
      for (const PartOutline& part : decode<std::vector<PartOutline>>(row.text(3))) {
        host.parts.push_back(
            {.kind = part.kind, .position = part.position, .slot = part.slot, .model = part.model});
      }
      look(host);
    }
    after = rows.back().text(0);
  }
}

}  // namespace requal
