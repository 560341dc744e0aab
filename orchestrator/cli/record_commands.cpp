// Who may do what, and who did: tokens, the audit log and events.
#include <algorithm>
#include <iostream>

#include <fmt/format.h>

#include "orchestrator/cli/command.hpp"
#include "orchestrator/cli/remote.hpp"
#include "orchestrator/server/api/bodies.hpp"
#include "orchestrator/server/core.hpp"
#include "results/table.hpp"

namespace requal::cli {
namespace {

struct Arguments {
  api::TokenRequest token;
  Filter filter;
  int after = 0;
  bool follows = false;
};

ExitStatus create_token(const Session& session, const Arguments& arguments) {
  const json::value answer = connect(session).call("POST", {"tokens"}, to_json(arguments.token));
  std::cerr << "Keep this secret. It is not shown again.\n";
  return session.print(answer, text_member(answer, "secret") + "\n");
}

ExitStatus list_tokens(const Session& session, const Arguments& arguments) {
  const json::array tokens =
      connect(session).list({"tokens"}, "tokens", {{"cluster", arguments.filter.cluster}});
  std::vector<Strings> rows{{"NAME", "ROLE", "CLUSTER", "BOUND TO", "MADE", "REVOKED"}};
  for (const Token& it : from_json<std::vector<Token>>(tokens)) {
    rows.push_back({it.name, it.role, it.cluster, it.node + it.host, format_time(it.created_ms),
                    it.revoked_ms > 0 ? format_time(it.revoked_ms) : ""});
  }
  return session.print(json::object{{"tokens", tokens}},
                       tokens.empty() ? "No tokens.\n" : format_table(rows));
}

ExitStatus revoke_token(const Session& session, const Arguments& arguments) {
  const json::value answer = connect(session).call("DELETE", {"tokens", arguments.token.name});
  return session.print(answer, text_member(answer, "name") + " is revoked.\n");
}

std::vector<AuditEntry> entries_for(const Session& session, Filter filter) {
  filter.limit = std::max(filter.limit, 0);
  filter.cluster = lower(filter.cluster);
  if (!session.names_a_server()) {
    return session.open_store().read().audit_entries(filter);
  }
  return from_json<std::vector<AuditEntry>>(connect(session).list(
      {"audit"}, "entries",
      {{"cluster", filter.cluster}, {"node", filter.node}, {"host", filter.host}}, filter.limit));
}

ExitStatus list_audit(const Session& session, const Arguments& arguments) {
  std::vector<AuditEntry> found = entries_for(session, arguments.filter);
  std::ranges::reverse(found);
  json::array entries;
  std::vector<Strings> rows{{"TIME", "WHO", "HOST", "NODE", "WHAT", "DETAIL"}};
  for (const AuditEntry& entry : found) {
    rows.push_back({format_time(entry.at_ms), entry.actor, entry.host,
                    entry.node.empty() ? entry.cluster : entry.cluster + "/" + entry.node,
                    entry.action, entry.detail});
    entries.emplace_back(to_json(entry)).as_object()["time"] = format_time(entry.at_ms);
  }
  return session.print(json::object{{"entries", entries}},
                       entries.empty() ? "No entries.\n" : format_table(rows));
}

ExitStatus list_events(const Session& session, const Arguments& arguments) {
  if (arguments.follows && session.prints_json()) {
    throw InputError(
        "--json prints one document; to follow events as JSON, read /v1/events/stream");
  }
  api::Client client = connect(session);
  int64_t after = arguments.after;
  do {
    const json::array events =
        client.list({"events"}, "events",
                    {{"cluster", arguments.filter.cluster}, {"after", std::to_string(after)}});
    std::string text;
    for (const auto& event : from_json<std::vector<remediation::Event>>(events)) {
      text += printable(fmt::format("{} {} {} {}: {}", after = event.id, format_time(event.at_ms),
                                    event.type, server::subject_of(event), event.text));
      text += '\n';
    }
    session.print(json::object{{"events", events}}, text);
  } while (arguments.follows && sleep_for(Seconds(1), session.stop()));
  return ExitStatus::done;
}

}  // namespace

Commands record_commands() {
  const auto given = std::make_shared<Arguments>();
  const Option name{"NAME", "Whose it is, as the audit log will say", &given->token.name, true};
  const Option cluster{"--cluster", "Only this cluster's", &given->filter.cluster};
  return {{"token", "The server's tokens"},
          {"token create",
           "Make one, and print its secret",
           {name,
            {"--role", "viewer, operator, approver, admin, detector or agent", &given->token.role,
             true},
            {"--cluster", "Limit it to this cluster", &given->token.cluster},
            {"--node", "The node that an agent speaks for, with --cluster", &given->token.node},
            {"--host", "The host that an agent speaks for", &given->token.host}},
           given_to(given, create_token)},
          {"token list", "List them", {cluster}, given_to(given, list_tokens)},
          {"token revoke", "End one at once", {name}, given_to(given, revoke_token)},
          {"audit",
           "Show who did what",
           {{"--host", "Only this host's entries", &given->filter.host},
            {"--node", "Only this node's", &given->filter.node},
            cluster,
            {"--limit", "How many of the newest entries; by default 100", &given->filter.limit}},
           given_to(given, list_audit)},
          {"events",
           "Print the server's events",
           {cluster,
            {"--after", "Only those past this number", &given->after},
            {"--follow", "And go on as they come", &given->follows}},
           given_to(given, list_events)}};
}

}  // namespace requal::cli
