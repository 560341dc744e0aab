#include <fmt/format.h>

#include "orchestrator/cli/command.hpp"
#include "orchestrator/cli/listing.hpp"

namespace requal::cli {
namespace {

Strings queue_row(const json::value& entry) {
  const auto text = [&](const char* name) { return text_member(entry, name); };
  const std::string status = text("state") == "running"
                                 ? std::string(trim("running " + text("run")))
                             : text("waits_for").empty() ? "waits for a server to start it"
                                                         : "waits: " + text("waits_for");
  return {dump_json(member(entry, "id")), text("host"), text("requester"), text("why"), status};
}

ExitStatus list_queue(const Session& session) {
  return print_list(session, {.path = {"queue"},
                              .name = "validations",
                              .heading = {"ID", "HOST", "ASKED BY", "BECAUSE", "STATUS"},
                              .row = queue_row,
                              .if_empty = "No validation runs or waits."});
}

ExitStatus cancel_queued(const Session& session, const std::string& id) {
  const json::value entry = session.api().call("POST", {"queue", id, "cancel"});
  return session.print(
      entry, printable(fmt::format(
                 "Validation {} of {} {}.", id, text_member(entry, "host"),
                 text_member(entry, "state") == "ended" ? "is cancelled" : "was told to end")) +
                 "\n");
}

}  // namespace

Commands queue_commands() {
  const auto id = std::make_shared<std::string>();
  return {
      {"queue", "The validations that are wanted"},
      {"queue list", "List the validations that run or wait, and why each waits", {}, list_queue},
      {"queue cancel",
       "Take a validation off the queue, and abort its run",
       {{"ID", "As `queue list` shows it", id.get(), true}},
       [id](Session& session) { return cancel_queued(session, *id); }}};
}

}  // namespace requal::cli
