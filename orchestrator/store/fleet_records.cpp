#include "orchestrator/store/fleet_records.hpp"

#include <fmt/format.h>

#include "orchestrator/store/event.hpp"
#include "orchestrator/store/rows.hpp"

namespace requal {
namespace {

using sql::Row;

// As the index unsettled_hosts has it.
const std::string kIsUnsettled = fmt::format("unsettled_tries >= {}", kMostUnsettledTries);

// Returns the mark that stands for it.
std::string add_parameter(sql::Conditions& where, const sql::Cell& value) {
  where.parameters.push_back(value);
  return fmt::format("${}", where.parameters.size());
}

void add_search(sql::Conditions& where, const FleetFilter& filter) {
  std::string pattern = lower(filter.text);
  for (const std::string_view special : {"!", "%", "_"}) {
    pattern = replace_all(pattern, special, fmt::format("!{}", special));
  }
  const std::string like =
      fmt::format("LIKE {} ESCAPE '!'", add_parameter(where, "%" + pattern + "%"));
  Strings tests{"lower(name) " + like, "lower(rack) " + like, "lower(tenant) " + like};
  if (!filter.also_named.empty()) {
    Strings marks;
    for (const std::string& name : filter.also_named) {
      marks.push_back(add_parameter(where, name));
    }
    tests.push_back("name IN (" + join(marks) + ")");
  }
  where.text += " AND (" + join(tests, " OR ") + ")";
}

}  // namespace

std::vector<HostCount> FleetBook::counts() {
  return all_of(
      database().query("SELECT pool, state, count(*) FROM hosts GROUP BY pool, state ORDER BY "
                       "pool, state"),
      [](const Row& row) {
        return HostCount{row.text(0), sql::word<HostState>(row.text(1)), row.number(2)};
      });
}

int64_t FleetBook::count(HostState state) {
  return database()
      .query("SELECT count(*) FROM hosts WHERE state = $1", {name_of(state)})
      .at(0)
      .number(0);
}

int64_t FleetBook::count_held() {
  return database().query("SELECT count(DISTINCT host) FROM holds").at(0).number(0);
}

std::vector<HostRow> FleetBook::hosts(const FleetFilter& filter) {
  sql::Conditions where;
  where.add("pool = {}", lower(filter.pool))
      .add("lower(rack) = lower({})", filter.rack)
      .add("state = {}", filter.state ? name_of(*filter.state) : "");
  if (filter.only_held) {
    where.text += " AND name IN (SELECT host FROM holds)";
  }
  if (filter.only_unsettled) {
    where.text += " AND " + kIsUnsettled;
  }
  if (!filter.text.empty()) {
    add_search(where, filter);
  }
  if (const HostPlace& after = filter.after; !after.name.empty()) {
    const Strings marks{add_parameter(where, after.pool), add_parameter(where, after.rack),
                        add_parameter(where, after.name)};
    where.text += " AND (pool, rack, name) > (" + join(marks) + ")";
  }
  return all_of(
      database().query(
          fmt::format(
              "SELECT pool, rack, name, state, tenant, (SELECT count(*) FROM holds WHERE host = "
              "page.name), coalesce((SELECT id FROM tickets WHERE host = page.name AND "
              "tickets.state = 'open'), 0) FROM (SELECT pool, rack, name, state, tenant FROM hosts "
              "WHERE {} ORDER BY pool, rack, name LIMIT {}) AS page ORDER BY pool, rack, name",
              where.text, filter.limit),
          where.parameters),
      [](const Row& row) {
        return HostRow{{row.text(0), row.text(1), row.text(2)},
                       sql::word<HostState>(row.text(3)),
                       row.text(4),
                       row.number(5) > 0,
                       row.number(6) != 0 ? std::optional(row.number(6)) : std::nullopt};
      });
}

Strings FleetBook::names_in(const std::string& pool, const std::string& rack) {
  sql::Conditions where;
  where.add("pool = {}", lower(pool)).add("lower(rack) = lower({})", rack);
  return all_of(database().query("SELECT name FROM hosts WHERE " + where.text + " ORDER BY name",
                                 where.parameters),
                sql::text_from);
}

Strings FleetBook::emulated_hosts() {
  return all_of(database().query("SELECT name FROM hosts WHERE emulation <> '' ORDER BY name"),
                sql::text_from);
}

std::vector<OpenTicket> FleetBook::open_tickets() {
  return all_of(database().query("SELECT id, host, title, opened_ms, course FROM tickets WHERE "
                                 "state = 'open' ORDER BY id"),
                [](const Row& row) {
                  return OpenTicket{row.number(0), row.text(1), row.text(2), row.number(3),
                                    decode<TicketCourse>(row.text(4))};
                });
}

std::vector<HostHold> FleetBook::holds_of_runs() {
  return all_of(
      database().query("SELECT holds.owner, reason, placed_ms, holds.host FROM leases JOIN holds "
                       "ON holds.host = leases.host AND holds.owner = 'run ' || run_id ORDER BY "
                       "placed_ms, holds.host"),
      [](const Row& row) {
        return HostHold{{row.text(0), row.text(1), row.number(2)}, row.text(3)};
      });
}

int64_t FleetBook::count_unsettled() {
  return database().query("SELECT count(*) FROM hosts WHERE " + kIsUnsettled).at(0).number(0);
}

std::vector<UnsettledHost> FleetBook::unsettled(int limit) {
  return all_of(database().query(
                    fmt::format("SELECT unsettled_tries, unsettled_reason, unsettled_ms, name FROM "
                                "hosts WHERE {} ORDER BY unsettled_ms LIMIT {}",
                                kIsUnsettled, limit)),
                [](const Row& row) {
                  return UnsettledHost{{row.number(0), row.text(1), row.number(2)}, row.text(3)};
                });
}

std::vector<RunSummary> FleetBook::runs(const std::string& host, int64_t after_ms,
                                        const std::string& after_id, int limit) {
  sql::Conditions where{"host = $1", {host}};
  if (!after_id.empty()) {
    where = {"host = $1 AND (started_ms, id) < ($2, $3)", {host, after_ms, after_id}};
  }
  return all_of(
      database().query(fmt::format("SELECT id, plan, verdict, journal, started_ms, ended_ms FROM "
                                   "runs WHERE {} ORDER BY started_ms DESC, id DESC LIMIT {}",
                                   where.text, limit),
                       where.parameters),
      [](const Row& row) {
        return RunSummary{row.text(0),
                          row.text(1),
                          enum_named<Verdict>(row.text(2)),
                          decode<Journal>(row.text(3)).step,
                          row.number(4),
                          row.number(5)};
      });
}

std::vector<AuditEntry> FleetBook::milestones(const std::string& host, int64_t past_id, int limit) {
  sql::Conditions where = sql::audit_of_host(database(), host);
  where.add("action <> {}", "repair reminder").add("id < {}", past_id);
  for (const std::string& step : enum_names<Step>()) {
    where.add("action <> {}", "run " + step);
  }
  return all_of(database().query(fmt::format("{}WHERE {} ORDER BY id DESC LIMIT {}",
                                             sql::kSelectAudit, where.text, limit),
                                 where.parameters),
                sql::audit_entry_from);
}

std::vector<Event> FleetBook::alert_events(const std::string& host, int64_t past_id, int limit) {
  // No text can pass for this, since JSON escapes its quotes.
  sql::Conditions where{R"(host = $1 AND record LIKE '%"type":"alert.%')", {host}};
  where.add("id < {}", past_id);
  return all_of(database().query(
                    fmt::format("SELECT record, id FROM events WHERE {} ORDER BY id DESC LIMIT {}",
                                where.text, limit),
                    where.parameters),
                [](const Row& row) {
                  auto note = decode<Event>(row.text(0));
                  note.id = row.number(1);
                  return note;
                });
}

std::optional<AuditEntry> FleetBook::cause_of_state(const std::string& host, HostState state) {
  sql::Conditions where = sql::audit_of_host(database(), host);
  const Strings actions{
      add_parameter(where,
                    state == HostState::validating ? "run started" : "host " + name_of(state)),
      add_parameter(where, state == HostState::unverified ? "host added" : "")};
  return first_of(
      database().query(fmt::format("{}WHERE {} AND action IN ({}) ORDER BY id DESC LIMIT 1",
                                   sql::kSelectAudit, where.text, join(actions)),
                       where.parameters),
      sql::audit_entry_from);
}

std::vector<Token> FleetBook::tokens_of(const std::string& host) {
  return all_of(
      database().query("SELECT record FROM tokens WHERE replace(record, $1, '') <> record",
                       {"\"host\":" + encode(host)}),
      sql::record_from<Token>);
}

Wiring FleetBook::wiring(const std::string& host) {
  const auto rows = database().query("SELECT record FROM host_wiring WHERE host = $1", {host});
  return rows.empty() ? Wiring() : decode<Wiring>(rows.front().text(0));
}

void FleetBook::add_wiring(const std::string& host, Wiring seen) {
  seen.merge(wiring(host));
  database().query(
      "INSERT INTO host_wiring VALUES ($1, $2) ON CONFLICT (host) DO UPDATE SET record = $2",
      {host, encode(seen)});
}

}  // namespace requal
