#include <fmt/format.h>

#include "orchestrator/cli/command.hpp"
#include "orchestrator/cli/documents.hpp"
#include "orchestrator/cli/host_output.hpp"
#include "orchestrator/cli/listing.hpp"
#include "orchestrator/cli/sheet_output.hpp"
#include "orchestrator/fleet/import.hpp"
#include "platform/csv.hpp"
#include "platform/error.hpp"
#include "results/table.hpp"

namespace requal::cli {
namespace {

constexpr size_t kRunsShownOfAHost = 10;
constexpr Seconds kLongHostChangeLimit{600};
constexpr const char* kGetsNoVm = "no URI, a host gets no test VM";

struct HostArguments {
  std::string host;
  std::string profile;
  std::string uri;
  std::string pool;
  std::string rack;
  std::string file;
  std::string new_name;
  std::string check;
  std::string reason;
  std::string owner;
  bool emulated = false;
  bool no_uri = false;
  bool no_rack = false;
  bool allows_qualify = false;
  bool is_gone = false;
  bool dry_run = false;
};

std::string joined_member(const json::value& item, const char* key, const char* separator = ", ") {
  return join(from_json<Strings>(member(item, key)), separator);
}

ExitStatus print_hosts(const Session& session) {
  return print_list(
      session, {.path = {"hosts"},
                .name = "hosts",
                .heading = {"NAME", "STATE", "PROFILE", "POOL", "RACK", "NOTES"},
                .row =
                    [](const json::value& host) {
                      Strings notes = from_json<Strings>(member(host, "notes"));
                      for (const json::value& node : as_array(member(host, "nodes"))) {
                        notes.push_back("node " + as_text(node));
                      }
                      return Strings{text_member(host, "name"),    text_member(host, "state"),
                                     text_member(host, "profile"), text_member(host, "pool"),
                                     text_member(host, "rack"),    join(notes, "; ")};
                    },
                .if_empty = "No hosts yet. See `requal host add`, `host import` or `lab up`."});
}

std::vector<Strings> facts_of_host(const json::value& host) {
  const std::string uri = text_member(host, "uri");
  std::vector<Strings> facts{{"Host", text_member(host, "name") +
                                          (as_bool(member(host, "emulated")) ? " (emulated)" : "")},
                             {"State", text_member(host, "state")},
                             {"Because", text_member(host, "reason")},
                             {"Profile", text_member(host, "profile")},
                             {"URI", uri.empty() ? "none" : uri},
                             {"Pool", text_member(host, "pool") + ", which requires " +
                                          text_member(host, "required_plan")},
                             {"Rack", text_member(host, "rack")},
                             {"Serial", text_member(host, "serial")},
                             {"VMs", joined_member(host, "vms")},
                             {"Nodes", joined_member(host, "nodes")},
                             {"Must pass", joined_member(host, "must_pass")}};
  for (const json::value& note : as_array(member(host, "notes"))) {
    facts.push_back({"Note", as_text(note)});
  }
  std::erase_if(facts, [](const Strings& row) { return row[1].empty(); });
  return facts;
}

ExitStatus print_host_in_full(const Session& session, const HostArguments& arguments) {
  json::value host = session.api().call("GET", {"hosts", arguments.host});
  const json::array listed =
      session.api().list({"hosts", arguments.host, "runs"}, "runs", {}, kRunsShownOfAHost);
  std::vector<Strings> runs{{"RUN", "PLAN", "VERDICT"}};
  for (const json::value& run : listed) {
    const std::string verdict = text_member(run, "verdict");
    runs.push_back({text_member(run, "id"), text_member(run, "plan"),
                    verdict.empty() ? text_member(run, "step") : verdict});
  }
  host.as_object()["runs"] = listed;
  const json::value seen = session.api().call("GET", {"hosts", arguments.host, "parts"});
  std::vector<Strings> parts{{"PART", "MODEL", "SERIAL", "POSITION", "CONDITION"}};
  for (const json::value& part : as_array(member(seen, "parts"))) {
    const std::string condition = text_member(part, "condition");
    parts.push_back({text_member(part, "name"), text_member(part, "model"),
                     text_member(part, "serial"), text_member(part, "position"),
                     condition == "no_fault" ? "" : condition});
  }
  const auto unless_empty = [](const std::vector<Strings>& rows) {
    return rows.size() > 1 ? "\n" + format_table(rows) : "";
  };
  return session.print(
      host, format_table(facts_of_host(host)) + unless_empty(parts) + unless_empty(runs));
}

json::object given_host_fields(const HostArguments& arguments) {
  if ((arguments.no_uri && !arguments.uri.empty()) ||
      (arguments.no_rack && !arguments.rack.empty())) {
    throw InputError("a field cannot be both given and taken away");
  }
  json::object fields;
  for (const auto& [name, value, is_cleared] :
       {std::tuple{"profile",
                   arguments.profile.empty() ? "" : document_reference(arguments.profile), false},
        {"uri", arguments.uri, arguments.no_uri},
        {"pool", arguments.pool, false},
        {"rack", arguments.rack, arguments.no_rack}}) {
    if (!value.empty() || is_cleared) {
      fields[name] = value;
    }
  }
  return fields;
}

json::value post_to_host(const Session& session, const HostArguments& arguments, const char* verb,
                         const json::object& body) {
  return session.api()
      .waiting_up_to(kLongHostChangeLimit)
      .call("POST", {"hosts", arguments.host, verb}, body, dry_run_query(arguments.dry_run));
}

ExitStatus change_host(const Session& session, const HostArguments& arguments, const char* verb,
                       const json::object& body) {
  return print_host(session, post_to_host(session, arguments, verb, body), arguments.dry_run);
}

// For a change that a run keeps from being made.
ExitStatus change_idle_host(const Session& session, const HostArguments& arguments,
                            const char* verb, const json::object& body) {
  if (!arguments.dry_run) {
    recover_if_abandoned(session, arguments.host);
  }
  return change_host(session, arguments, verb, body);
}

ExitStatus add_one_host(const Session& session, const HostArguments& arguments) {
  json::object body = given_host_fields(arguments);
  body["name"] = arguments.host;
  body["emulated"] = arguments.emulated;
  const json::value host =
      session.api().call("POST", {"hosts"}, body, dry_run_query(arguments.dry_run));
  return print_host(
      session, host, arguments.dry_run,
      arguments.uri.empty() && !arguments.emulated ? fmt::format("With {}.", kGetsNoVm) : "");
}

ExitStatus set_one_host(const Session& session, const HostArguments& arguments) {
  const json::object fields = given_host_fields(arguments);
  if (fields.empty()) {
    throw InputError("give --profile, --uri, --pool, --rack, --no-uri or --no-rack");
  }
  return change_idle_host(session, arguments, "set", fields);
}

ExitStatus import_host_file(const Session& session, const HostArguments& arguments) {
  const json::value answer =
      session.api()
          .waiting_up_to(kLongHostChangeLimit)
          .call("POST", {"sheets", "hosts"},
                json::object{{"text", read_csv_text(arguments.file, kMostInventoryBytes)},
                             {"file", arguments.file},
                             {"profile", document_reference(arguments.profile)},
                             {"folder", fs::absolute(arguments.file).parent_path().string()}},
                dry_run_query(arguments.dry_run));
  const auto summary = from_json<ImportSummary>(answer);
  std::string text =
      fmt::format("{}{} added, {} updated, {} unchanged.\n", arguments.dry_run ? "Dry run: " : "",
                  summary.added, summary.updated, summary.unchanged);
  if (summary.without_uri > 0) {
    text += fmt::format("Rows without a URI: {}; with {}.\n", summary.without_uri, kGetsNoVm);
  }
  if (!summary.ignored_columns.empty()) {
    text += "Columns not read: " + printable(join(summary.ignored_columns)) + ".\n";
  }
  return session.print(answer, text);
}

ExitStatus retire_one_host(const Session& session, const HostArguments& arguments) {
  // A run that holds its host has been tried already, and each try waits long for one that is gone.
  const json::value host = session.api().call("GET", {"hosts", arguments.host});
  const json::value& run = member(host, "run");
  const bool is_stuck = !run.is_null() && text_member(run, "step") == "held";
  return (arguments.is_gone && is_stuck ? change_host : change_idle_host)(
      session, arguments, "retire", {{"reason", arguments.reason}, {"gone", arguments.is_gone}});
}

ExitStatus remove_one_host(const Session& session, const HostArguments& arguments) {
  const json::value host =
      session.api().call("DELETE", {"hosts", arguments.host}, {}, dry_run_query(arguments.dry_run));
  return session.print(host, printable(fmt::format("{} {} removed, with its runs and tickets.",
                                                   text_member(host, "name"),
                                                   arguments.dry_run ? "would be" : "is")) +
                                 "\n");
}

ExitStatus rename_one_host(const Session& session, const HostArguments& arguments) {
  if (!arguments.dry_run) {
    recover_if_abandoned(session, arguments.host);
  }
  return session.print(
      post_to_host(session, arguments, "rename", {{"name", arguments.new_name}}),
      printable(fmt::format("{} {} {}.", arguments.host,
                            arguments.dry_run ? "would become" : "is now", arguments.new_name)) +
          "\n");
}

using GivenHost = std::shared_ptr<HostArguments>;

Commands inventory_commands(const GivenHost& given, const Option& name, const Option& dry_run) {
  const Option uri{"--uri", "Its libvirt URI; qemu:///embed or qemu:///system means this machine",
                   &given->uri};
  const Option pool{"--pool", "Its pool", &given->pool};
  const Option rack{"--rack", "Its rack", &given->rack};
  const char* profile_help = "A built-in or stored profile, or a file";
  return {{"host", "Keep the inventory of hosts"},
          {"host add",
           "Register a host, as unverified",
           {name,
            {"--profile", profile_help, &given->profile, true},
            uri,
            pool,
            rack,
            {"--emulated", "Make it one more host of the lab, which must be up", &given->emulated},
            dry_run},
           given_to(given, add_one_host)},
          {"host set",
           "Change a host's profile, URI, pool or rack",
           {name,
            {"--profile", profile_help, &given->profile},
            uri,
            pool,
            rack,
            {"--no-uri", "Take its URI away", &given->no_uri},
            {"--no-rack", "Take its rack away", &given->no_rack},
            dry_run},
           given_to(given, set_one_host)},
          {"host import",
           "Add or update hosts from a CSV file: all rows or none",
           {{"FILE", "With the columns name and profile, and perhaps uri, pool, rack and serial",
             &given->file, true},
            {"--profile", "For each row that names none; the column is then not needed",
             &given->profile},
            dry_run},
           given_to(given, import_host_file)},
          {"host export",
           "Write the hosts as CSV that `host import` reads",
           {{"FILE", "By default standard output", &given->file}},
           [given](Session& session) {
             return put_sheet(session, session.api().fetch({"sheets", "hosts"}), given->file);
           }},
          {"host list", "List the hosts, with their holds and tickets", {}, print_hosts},
          {"host show",
           "Show a host, its parts and its runs",
           {name},
           given_to(given, print_host_in_full)},
          {"host rename",
           "Rename a host; its runs, tickets, parts and nodes follow",
           {name, {"NEW_NAME", "Its new name", &given->new_name, true}, dry_run},
           given_to(given, rename_one_host)}};
}

Commands service_commands(const GivenHost& given, const Option& name, const Option& dry_run) {
  const Option owner{"--owner", "Whose hold it is; by default your user's or your token's name",
                     &given->owner};
  const Option reason{"--reason", "Why", &given->reason, true};
  return {
      {"host hold",
       "Keep runs and tenants off a host",
       {name,
        reason,
        owner,
        {"--allow-qualify", "Let the hold's owner still qualify it", &given->allows_qualify},
        dry_run},
       [given](Session& session) {
         return change_host(session, *given, "hold",
                            {{"reason", given->reason},
                             {"owner", given->owner},
                             {"allows_qualify", given->allows_qualify}});
       }},
      {"host unhold",
       "Lift a hold",
       {name, owner, dry_run},
       [given](Session& session) {
         return change_host(session, *given, "unhold", {{"owner", given->owner}});
       }},
      {"host waive",
       "Stop asking that a check which failed must pass, if it can no longer be run",
       {name, {"CHECK", "The check", &given->check, true}, reason, dry_run},
       [given](Session& session) {
         return change_host(session, *given, "waive",
                            {{"check", given->check}, {"reason", given->reason}});
       }},
      {"host retire",
       "End a host's service, and keep its history",
       {name,
        reason,
        {"--gone", "It will never answer again: give up its stuck run, its tenant and its nodes",
         &given->is_gone},
        dry_run},
       given_to(given, retire_one_host)},
      {"host reinstate",
       "Bring a retired host back; it must then pass",
       {name, reason, dry_run},
       [given](Session& session) {
         return change_host(session, *given, "reinstate", {{"reason", given->reason}});
       }},
      {"host remove",
       "Forget a host that is retired or was never used, with its runs and tickets",
       {name, dry_run},
       given_to(given, remove_one_host)}};
}

}  // namespace

Commands host_commands() {
  const auto given = std::make_shared<HostArguments>();
  const Option name{"HOST", "The host's name", &given->host, true};
  const Option dry_run{"--dry-run", "Say what would happen, and change nothing", &given->dry_run};
  Commands commands = inventory_commands(given, name, dry_run);
  std::ranges::move(service_commands(given, name, dry_run), std::back_inserter(commands));
  return commands;
}

}  // namespace requal::cli
