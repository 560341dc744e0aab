#include "orchestrator/cli/remote.hpp"

#include <iostream>

#include <fmt/format.h>

#include "orchestrator/server/api/bodies.hpp"
#include "platform/locations.hpp"
#include "platform/text_file.hpp"
#include "results/table.hpp"

namespace requal::cli {
namespace {

// Ctrl-C aborts the run, as it does with no server.
ValidationResult await_result(const Session& session, api::Client& client,
                              const api::ValidationInfo& begun) {
  std::cerr << printable(fmt::format("The server is validating {}", begun.host)) << '\n';
  while (sleep_for(Seconds(1), session.stop())) {
    const auto info = from_json<api::ValidationInfo>(
        client.call("GET", {"hosts", begun.host, "validations", std::to_string(begun.id)}));
    if (info.result) {
      return *info.result;
    }
  }
  try {
    client.despite_stop().call("POST", {"hosts", begun.host, "abort"});
    return {.reason = "it was told to end"};
  } catch (const InputError&) {
    return {.reason = "it has not begun, and the server will still run it"};
  }
}

}  // namespace

api::Client connect(const Session& session) { return session.api(); }

std::string cluster_meant(api::Client& client, const std::string& given) {
  if (!given.empty()) {
    return given;
  }
  Strings names;
  for (const auto& cluster : from_json<std::vector<api::ClusterInfo>>(
           member(client.call("GET", {"clusters"}), "clusters"))) {
    names.push_back(cluster.name);
  }
  if (names.size() != 1) {
    throw InputError("give --cluster, one of " + join(names));
  }
  return names.front();
}

ExitStatus qualify_by_server(const Session& session, const Strings& hosts,
                             const QualifyRequest& request) {
  api::Client client = connect(session);
  std::vector<api::ValidationInfo> begun;
  begun.reserve(hosts.size());
  for (const std::string& host : hosts) {
    begun.push_back(from_json<api::ValidationInfo>(client.call(
        "POST", {"hosts", host, "qualify"},
        to_json(api::Qualifying{request.plan, request.choices.only, request.choices.duration_s,
                                request.peers, request.takes_no_peer}))));
  }
  json::array runs;
  std::string text;
  Verdict worst = Verdict::pass;
  for (const api::ValidationInfo& each : begun) {
    const ValidationResult result = await_result(session, client, each);
    json::object document =
        result.run.empty() ? json::object{{"verdict", name_of(result.verdict)}, {"host", each.host}}
                           : as_object(client.call("GET", {"runs", result.run}));
    text += fmt::format("{}\n{} is {}, because {}.{}\n", text_member(document, "text"), each.host,
                        result.host_state.empty() ? "not judged" : result.host_state,
                        printable(result.reason),
                        result.ticket ? fmt::format(" See ticket {}.", *result.ticket) : "");
    document.erase("text");
    document.insert({{"host_state", result.host_state},
                     {"host_state_reason", result.reason},
                     {"ticket", to_json(result.ticket)}});
    runs.push_back(document);
    worst = worst == Verdict::fail || result.verdict == Verdict::pass ? worst : result.verdict;
  }
  session.print(
      runs.size() == 1 ? runs.front() : json::object{{"verdict", name_of(worst)}, {"runs", runs}},
      text);
  return status_of(worst);
}

ExitStatus abort_by_server(const Session& session, const std::string& host) {
  connect(session).call("POST", {"hosts", host, "abort"});
  return session.print(json::object{{"host", host}},
                       printable("The run of " + host + " was told to end.") + "\n");
}

}  // namespace requal::cli
