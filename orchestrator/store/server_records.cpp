// What only the server keeps.
#include <fmt/format.h>

#include "orchestrator/store/event.hpp"
#include "orchestrator/store/rows.hpp"
#include "orchestrator/store/store.hpp"

namespace requal {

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

}  // namespace requal
