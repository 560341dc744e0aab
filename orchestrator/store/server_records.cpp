// What only the server keeps.
#include <fmt/format.h>

#include "orchestrator/remediation/engine.hpp"
#include "orchestrator/store/engine_records.hpp"
#include "orchestrator/store/rows.hpp"
#include "platform/json_append.hpp"

namespace requal {
namespace {

using remediation::Event;
using remediation::Repair;

constexpr int64_t kVersionsKept = 50'000;
constexpr int64_t kVersionsDroppedAtOnce = 500;

struct ChangedKeys {
  Strings clusters;
  Strings nodes;
  Strings hosts;
  Strings jobs;
  Strings memos;

  bool operator==(const ChangedKeys&) const = default;
};
BOOST_DESCRIBE_STRUCT(ChangedKeys, (), (clusters, nodes, hosts, jobs, memos))

template <class Record>
void load(sql::Database& database, const char* kind, std::map<std::string, Record>& records) {
  for (const sql::Row& row :
       database.query("SELECT name, record FROM engine_records WHERE kind = $1", {kind})) {
    records[row.text(0)] = decode<Record>(row.text(1));
  }
}

template <class Record>
void load(sql::Database& database, const char* kind, std::map<std::string, Record>& records,
          const std::set<std::string>& names) {
  constexpr size_t kAtOnce = 500;
  for (auto name = names.begin(); name != names.end();) {
    std::vector<sql::Cell> parameters{kind};
    Strings marks;
    while (name != names.end() && marks.size() < kAtOnce) {
      parameters.emplace_back(*name++);
      marks.push_back(fmt::format("${}", parameters.size()));
    }
    for (const sql::Row& row :
         database.query("SELECT name, record FROM engine_records WHERE kind = $1 AND name IN (" +
                            join(marks) + ")",
                        parameters)) {
      records[row.text(0)] = decode<Record>(row.text(1));
    }
  }
}

template <class Record>
void store(sql::Database& database, const char* kind, const std::map<std::string, Record>& records,
           const std::set<std::string>& changed) {
  for (const std::string& name : changed) {
    if (const auto found = records.find(name); found != records.end()) {
      std::string text;
      append_json(text, found->second);
      database.query(
          "INSERT INTO engine_records VALUES ($1, $2, $3) ON CONFLICT (kind, name) DO UPDATE SET "
          "record = $3 WHERE engine_records.record <> $3",
          {kind, name, std::move(text)});
    } else {
      database.query("DELETE FROM engine_records WHERE kind = $1 AND name = $2", {kind, name});
    }
  }
}

}  // namespace

remediation::State Transaction::engine_state() {
  remediation::State state;
  load(database_, "cluster", state.clusters);
  load(database_, "node", state.nodes);
  load(database_, "host", state.hosts);
  load(database_, "job", state.jobs);
  load(database_, "memo", state.memos);
  return state;
}

void Transaction::save(const remediation::State& state, const remediation::Changes& changes) {
  store(database_, "cluster", state.clusters, changes.clusters);
  store(database_, "node", state.nodes, changes.nodes);
  store(database_, "host", state.hosts, changes.hosts);
  store(database_, "job", state.jobs, changes.jobs);
  store(database_, "memo", state.memos, changes.memos);
  for (const auto& [id, repair] : changes.repairs) {
    database_.query(
        "INSERT INTO repairs VALUES ($1, $2, $3, $4, $5) ON CONFLICT (id) DO UPDATE SET is_open = "
        "$4, record = $5 WHERE repairs.record <> $5",
        {id, repair.cluster, repair.node, repair.is_open() ? 1 : 0, encode(repair)});
  }
  for (const Event& event : changes.events) {
    add_event(event);
  }
}

std::optional<Repair> Transaction::find_repair(int64_t id) {
  return first_of(database_.query("SELECT record FROM repairs WHERE id = $1", {id}),
                  sql::record_from<Repair>);
}

std::vector<Repair> Transaction::repairs(const Filter& filter) {
  sql::Conditions where;
  where.add("cluster = {}", filter.cluster)
      .add("node = {}", filter.node)
      .add("is_open = {}", filter.only_open ? 1 : 0)
      .add("id < {}", filter.past_id);
  return all_of(
      database_.query(fmt::format("SELECT record FROM repairs WHERE {} ORDER BY id DESC LIMIT {}",
                                  where.text, filter.limit),
                      where.parameters),
      sql::record_from<Repair>);
}

void Transaction::add_event(const Event& event) {
  database_.query("INSERT INTO events (at_ms, cluster, host, record) VALUES ($1, $2, $3, $4)",
                  {event.at_ms, event.cluster, event.host, encode(event)});
  if (!event.type.starts_with("alert.")) {
    const json::object* data = event.data.if_object();
    const json::value* run = data != nullptr ? data->if_contains("run") : nullptr;
    const json::value* ticket = data != nullptr ? data->if_contains("ticket") : nullptr;
    database_.query(
        "INSERT INTO audit (at_ms, actor, host, action, detail, cluster, node, repair, run, "
        "ticket) VALUES ($1, "
        "$2, $3, $4, $5, $6, $7, $8, $9, $10)",
        {event.at_ms, event.actor, event.host, replace_all(event.type, ".", " "), event.text,
         event.cluster, event.node, event.repair,
         run != nullptr && run->is_string() ? as_text(*run) : "",
         ticket != nullptr && ticket->is_int64() ? ticket->get_int64() : 0});
  }
}

std::vector<Event> Transaction::events(const Filter& filter) {
  sql::Conditions where;
  where.add("cluster = {}", filter.cluster)
      .add("host = {}", filter.host)
      .add("id > {}", filter.past_id);
  std::vector<Event> found;
  for (const sql::Row& row :
       database_.query(fmt::format("SELECT record, id FROM events WHERE {} ORDER BY id LIMIT {}",
                                   where.text, filter.limit),
                       where.parameters)) {
    found.emplace_back(decode<Event>(row.text(0))).id = row.number(1);
  }
  return found;
}

int64_t Transaction::last_event_id() {
  return database_.query("SELECT coalesce(max(id), 0) FROM events").at(0).number(0);
}

std::optional<int64_t> Transaction::webhook_place(const std::string& name) {
  const auto rows =
      database_.query("SELECT last_event FROM webhook_places WHERE name = $1", {name});
  return rows.empty() ? std::nullopt : std::optional(rows.front().number(0));
}

void Transaction::set_webhook_place(const std::string& name, int64_t event_id) {
  database_.query(
      "INSERT INTO webhook_places VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET last_event = $2",
      {name, event_id});
}

std::optional<Token> Transaction::find_token(const std::string& hash) {
  return first_of(database_.query("SELECT record FROM tokens WHERE hash = $1", {hash}),
                  sql::record_from<Token>);
}

std::optional<Token> Transaction::token_named(const std::string& name) {
  return first_of(database_.query("SELECT record FROM tokens WHERE name = $1", {name}),
                  sql::record_from<Token>);
}

std::vector<Token> Transaction::tokens_after(const std::string& name, const std::string& cluster,
                                             int limit) {
  sql::Conditions where;
  where.add("name > {}", name).add("cluster = {}", cluster);
  return all_of(
      database_.query(fmt::format("SELECT record FROM tokens WHERE {} ORDER BY name LIMIT {}",
                                  where.text, limit),
                      where.parameters),
      sql::record_from<Token>);
}

void Transaction::add_token(const std::string& hash, const Token& token) {
  database_.query("INSERT INTO tokens VALUES ($1, $2, $3, $4)",
                  {hash, token.name, token.cluster, encode(token)});
}

void Transaction::update_token(const Token& token) {
  database_.query("UPDATE tokens SET record = $2 WHERE name = $1", {token.name, encode(token)});
}

std::optional<KeptReply> Transaction::kept_reply(const std::string& name) {
  return first_of(database_.query("SELECT record FROM kept_replies WHERE name = $1", {name}),
                  sql::record_from<KeptReply>);
}

void Transaction::keep_reply(const std::string& name, const KeptReply& reply) {
  database_.query("INSERT INTO kept_replies VALUES ($1, $2, $3)",
                  {name, unix_now_ms(), encode(reply)});
}

remediation::State EngineBook::records(const remediation::Changes& keys) {
  remediation::State state;
  load(database(), "cluster", state.clusters, keys.clusters);
  load(database(), "node", state.nodes, keys.nodes);
  load(database(), "host", state.hosts, keys.hosts);
  load(database(), "job", state.jobs, keys.jobs);
  load(database(), "memo", state.memos, keys.memos);
  return state;
}

int64_t EngineBook::version() {
  return database().query("SELECT coalesce(max(version), 0) FROM engine_changes").at(0).number(0);
}

int64_t EngineBook::announce(int64_t old_version, const remediation::Changes& keys) {
  const auto listed = [](const auto& names) { return Strings(names.begin(), names.end()); };
  const ChangedKeys changed{listed(keys.clusters), listed(keys.nodes), listed(keys.hosts),
                            listed(keys.jobs), listed(keys.memos)};
  if (changed == ChangedKeys()) {
    return old_version;
  }
  const int64_t version = old_version + 1;
  database().query("INSERT INTO engine_changes VALUES ($1, $2)", {version, encode(changed)});
  if (version % kVersionsDroppedAtOnce == 0) {
    database().query("DELETE FROM engine_changes WHERE version <= $1", {version - kVersionsKept});
  }
  return version;
}

std::optional<int64_t> EngineBook::changes_since(int64_t version, remediation::Changes& keys) {
  const int64_t newest = this->version();
  if (newest == version) {
    return version;
  }
  const auto rows =
      database().query("SELECT record FROM engine_changes WHERE version > $1", {version});
  if (std::ssize(rows) != newest - version) {
    return std::nullopt;
  }
  for (const sql::Row& row : rows) {
    const auto changed = decode<ChangedKeys>(row.text(0));
    keys.clusters.insert(changed.clusters.begin(), changed.clusters.end());
    keys.nodes.insert(changed.nodes.begin(), changed.nodes.end());
    keys.hosts.insert(changed.hosts.begin(), changed.hosts.end());
    keys.jobs.insert(changed.jobs.begin(), changed.jobs.end());
    keys.memos.insert(changed.memos.begin(), changed.memos.end());
  }
  return newest;
}

}  // namespace requal
