// Who may do what, and who did: tokens, the audit log and events.
#include <iostream>

#include <fmt/format.h>

#include "orchestrator/cli/command.hpp"
#include "orchestrator/cli/listing.hpp"
#include "orchestrator/server/api/bodies.hpp"
#include "orchestrator/server/core.hpp"
#include "platform/error.hpp"

namespace requal::cli {
namespace {

struct RecordArguments {
  api::TokenRequest token;
  Filter filter;
  int after = 0;
  bool follows = false;
};

// Nobody has the secret, so the token must not stay live.
[[noreturn]] void revoke_unshown(const Session& session, const std::string& name,
                                 const std::string& cause) {
  try {
    session.api().despite_stop().call("DELETE", {"tokens", name});
  } catch (const std::exception& error) {
    throw std::runtime_error(
        fmt::format("{}\nthe secret is lost, and the token could not be revoked: {}\nrun `{}`",
                    cause, error.what(), shell_words({"requal", "token", "revoke", name})));
  }
  throw std::runtime_error(
      fmt::format("{}\nthe secret is lost, so the token '{}' is revoked; make one of another name",
                  cause, name));
}

ExitStatus create_token(const Session& session, const RecordArguments& arguments) {
  static_cast<void>(session.stop());  // so that Ctrl-C cannot come between storing and showing it
  const json::value answer = session.api().call("POST", {"tokens"}, to_json(arguments.token));
  try {
    session.print(answer, text_member(answer, "secret") + "\n");
  } catch (const std::runtime_error& error) {
    revoke_unshown(session, arguments.token.name, error.what());
  }
  std::cerr << "Keep this secret. It is not shown again.\n";
  return ExitStatus::done;
}

ExitStatus list_tokens(const Session& session, const RecordArguments& arguments) {
  const auto row = [](const json::value& item) {
    const auto it = from_json<Token>(item);
    return Strings{it.name,
                   it.role,
                   it.cluster,
                   it.node + it.host,
                   format_time(it.created_ms),
                   it.revoked_ms > 0 ? format_time(it.revoked_ms) : ""};
  };
  return print_list(session, {.path = {"tokens"},
                              .name = "tokens",
                              .query = {{"cluster", arguments.filter.cluster}},
                              .heading = {"NAME", "ROLE", "CLUSTER", "BOUND TO", "MADE", "REVOKED"},
                              .row = row,
                              .if_empty = "No tokens."});
}

ExitStatus revoke_token(const Session& session, const RecordArguments& arguments) {
  const json::value answer = session.api().call("DELETE", {"tokens", arguments.token.name});
  return session.print(answer, text_member(answer, "name") + " is revoked.\n");
}

ExitStatus list_audit(const Session& session, const RecordArguments& arguments) {
  const auto row = [](const json::value& item) {
    const auto entry = from_json<AuditEntry>(item);
    return Strings{format_time(entry.at_ms),
                   entry.actor,
                   entry.host,
                   entry.node.empty() ? entry.cluster : entry.cluster + "/" + entry.node,
                   entry.action,
                   entry.detail};
  };
  const auto add_time = [](json::value& item) {
    const std::string time = format_time(from_json<int64_t>(member(item, "at_ms")));
    item.as_object()["time"] = time;
  };
  const Filter& filter = arguments.filter;
  return print_list(
      session,
      {.path = {"audit"},
       .name = "entries",
       .query = {{"cluster", filter.cluster}, {"node", filter.node}, {"host", filter.host}},
       .heading = {"TIME", "WHO", "HOST", "NODE", "WHAT", "DETAIL"},
       .row = row,
       .if_empty = "No entries.",
       .most = filter.limit,
       .is_reversed = true,
       .adjust = add_time});
}

ExitStatus list_events(const Session& session, const RecordArguments& arguments) {
  if (arguments.follows && session.prints_json()) {
    throw InputError(
        "--json prints one document; to follow events as JSON, read /v1/events/stream");
  }
  api::Client::Query query{{"cluster", arguments.filter.cluster},
                           {"after", std::to_string(arguments.after)}};
  if (session.prints_json()) {
    return print_list(session, {.path = {"events"}, .name = "events", .query = query});
  }
  const auto print_event = [&](const json::value& item) {
    const auto event = from_json<remediation::Event>(item);
    query["after"] = std::to_string(event.id);
    Session::write(printable(fmt::format("{} {} {} {}: {}", event.id, format_time(event.at_ms),
                                         event.type, server::subject_of(event), event.text)) +
                   "\n");
  };
  do {
    session.api().for_each({"events"}, "events", print_event, query);
  } while (arguments.follows && sleep_for(Seconds(1), session.stop()));
  return ExitStatus::done;
}

}  // namespace

Commands record_commands() {
  const auto given = std::make_shared<RecordArguments>();
  const Option name{"NAME", "Whose it is, as the audit log will say", &given->token.name, true};
  const Option cluster{"--cluster", "Only this cluster's", &given->filter.cluster};
  return {{"token", "Tokens for the API and the console"},
          {"token create",
           "Make a token, and print its secret",
           {name,
            {"--role", "viewer, operator, approver, admin, detector or agent", &given->token.role,
             true},
            {"--cluster", "Limit it to this cluster", &given->token.cluster},
            {"--node", "The node that an agent speaks for, with --cluster", &given->token.node},
            {"--host", "The host that an agent speaks for", &given->token.host},
            {"--scans-fabric", "Let that agent report scans of whole subnets",
             &given->token.scans_fabric}},
           given_to(given, create_token)},
          {"token list", "List the tokens", {cluster}, given_to(given, list_tokens)},
          {"token revoke", "End a token at once", {name}, given_to(given, revoke_token)},
          {"audit",
           "Show who did what",
           {{"--host", "Only this host's entries", &given->filter.host},
            {"--node", "Only this node's", &given->filter.node},
            cluster,
            {"--limit", "How many of the newest entries; by default 100", &given->filter.limit}},
           given_to(given, list_audit)},
          {"events",
           "Print the events, oldest first",
           {cluster,
            {"--after", "Only those past this number", &given->after},
            {"--follow", "And go on as they come", &given->follows}},
           given_to(given, list_events)}};
}

}  // namespace requal::cli
