#include <algorithm>
#include <memory>

#include <fmt/format.h>

#include "orchestrator/cli/command.hpp"
#include "orchestrator/cli/progress.hpp"
#include "orchestrator/cli/remote.hpp"
#include "orchestrator/cli/sheet_output.hpp"
#include "orchestrator/fleet/import.hpp"
#include "orchestrator/lab/lab.hpp"
#include "orchestrator/server/api/bodies.hpp"
#include "orchestrator/validation/passthrough/drive_history.hpp"
#include "orchestrator/validation/recovery.hpp"
#include "results/table.hpp"

namespace requal::cli {
namespace {

constexpr int kRunsShown = 10;
constexpr const char* kGetsNoVm = "with no URI, a host gets no test VM";

struct Arguments {
  Host host;
  std::string file;
  std::string check;
  std::string reason;
  std::string owner;
  Strings faults;
  bool dry_run = false;
};

// What a person must know about a host beyond its state.
Strings notes_on(Transaction& transaction, const Host& host) {
  Strings notes;
  if (const auto lease = transaction.lease(host.name)) {
    notes.push_back(
        fmt::format("run {}{}", lease->run_id,
                    is_abandoned(*lease) ? " is unfinished: see `requal host recover`" : ""));
  }
  for (const Hold& hold : transaction.holds(host.name)) {
    notes.push_back(fmt::format("held by {}: {}", hold.owner, hold.reason));
  }
  if (const auto ticket = transaction.newest_ticket(host.name);
      ticket && ticket->state == TicketState::open) {
    notes.push_back(fmt::format("ticket {}", ticket->id));
  }
  if (host.needs_person()) {
    notes.push_back("needs a person: " + host.unsettled.reason);
  }
  if (owes_erasure(host)) {
    notes.emplace_back("owes an erasure");
  }
  if (host.owes_cable_check) {
    notes.emplace_back("owes the cable check");
  }
  if (!host.tenant.empty()) {
    notes.push_back("tenant " + host.tenant);
  }
  if (const Strings faults = lab::faults_of(host); !faults.empty()) {
    notes.push_back("lab fault " + join(faults));
  }
  return notes;
}

json::object host_json(Transaction& transaction, const Host& host) {
  json::array holds;
  for (const Hold& hold : transaction.holds(host.name)) {
    holds.push_back(json::object{
        {"owner", hold.owner}, {"reason", hold.reason}, {"placed", format_time(hold.placed_ms)}});
  }
  return {{"name", host.name},
          {"state", name_of(host.state)},
          {"profile", host.profile},
          {"uri", host.uri},
          {"pool", host.pool},
          {"rack", host.rack},
          {"tenant", host.tenant},
          {"vms", to_json(host.vms)},
          {"permits", to_json(host.permits)},
          {"emulated", host.is_emulated()},
          {"needs_person", host.needs_person()},
          {"holds", holds},
          {"notes", to_json(notes_on(transaction, host))}};
}

ExitStatus list_hosts(const Session& session) {
  Store store = session.open_store();
  Transaction transaction = store.read();
  json::array hosts;
  std::vector<Strings> rows{{"NAME", "STATE", "PROFILE", "POOL", "RACK", "NOTES"}};
  for (const Host& host : transaction.hosts()) {
    hosts.push_back(host_json(transaction, host));
    rows.push_back({host.name, name_of(host.state), host.profile, host.pool, host.rack,
                    join(from_json<Strings>(hosts.back().at("notes")), "; ")});
  }
  return session.print(json::object{{"hosts", hosts}},
                       hosts.empty()
                           ? "No hosts yet. See `requal host add`, `host import` or `lab up`.\n"
                           : format_table(rows));
}

ExitStatus show_host(const Session& session, const std::string& name) {
  Store store = session.open_store();
  Transaction transaction = store.read();
  const Host host = transaction.host(name);
  json::object document = host_json(transaction, host);
  std::vector<Strings> facts{
      {"Host", host.name + (host.is_emulated() ? " (emulated)" : "")},
      {"State", name_of(host.state)},
      {"Profile", host.profile},
      {"URI", host.uri.empty() ? "none" : host.uri},
      {"Pool", host.pool + ", which requires " + transaction.required_plan(host.pool)}};
  if (!host.rack.empty()) {
    facts.push_back({"Rack", host.rack});
  }
  if (!host.vms.empty()) {
    facts.push_back({"VMs", join(host.vms)});
  }
  for (const std::string& note : notes_on(transaction, host)) {
    facts.push_back({"Note", note});
  }
  json::array& owed = document["must_pass"].emplace_array();
  for (const OwedCheck& check : host.owed) {
    if (std::ranges::count(owed, to_json(check.name)) == 0) {
      facts.push_back({"Must pass", check.name + (is_erasure(check) ? ", since a tenant has left"
                                                                    : ", which failed before")});
      owed.emplace_back(check.name);
    }
  }
  std::vector<Strings> parts{{"PART", "MODEL", "SERIAL", "POSITION"}};
  for (const Part& part : host.last_seen) {
    parts.push_back({part.name, part.model, part.serial, part.position});
  }
  std::vector<Strings> runs{{"RUN", "PLAN", "VERDICT"}};
  json::array& listed = document["runs"].emplace_array();
  for (const Run& run : transaction.runs(host.name, kRunsShown)) {
    runs.push_back(
        {run.id, run.plan, run.verdict ? name_of(*run.verdict) : name_of(run.journal.step)});
    listed.push_back(json::object{{"id", run.id},
                                  {"plan", run.plan},
                                  {"step", name_of(run.journal.step)},
                                  {"verdict", to_json(run.verdict)},
                                  {"run_dir", session.site().run_dir(run.id).string()}});
  }
  const auto unless_empty = [](const std::vector<Strings>& rows) {
    return rows.size() > 1 ? "\n" + format_table(rows) : "";
  };
  return session.print(document, format_table(facts) + unless_empty(parts) + unless_empty(runs));
}

// Applies a change to one host, after recovering any run that was left on it. A placer, which
// names its tenant, must not end a run that could be carried on.
ExitStatus change(const Session& session, const Arguments& arguments,
                  const std::function<void(Transaction&)>& apply) {
  Store store = session.open_store();
  if (!arguments.dry_run && arguments.host.tenant.empty() &&
      store.read().find_host(arguments.host.name)) {
    Progress progress;
    recover(session.site(), arguments.host.name, progress);
  }
  Transaction transaction = store.write();
  apply(transaction);
  const Host host = transaction.host(arguments.host.name);
  const json::object document = host_json(transaction, host);
  Strings notes = notes_on(transaction, host);
  if (host.lacks_uri() && !arguments.host.profile.empty()) {
    notes.emplace_back(kGetsNoVm);
  }
  if (!arguments.dry_run) {
    transaction.commit();
  }
  return session.print(
      document,
      fmt::format("{} {} {}{}.\n", host.name, arguments.dry_run ? "would be" : "is",
                  name_of(host.state), notes.empty() ? "" : "; " + printable(join(notes, "; "))));
}

ExitStatus import_file(const Session& session, const Arguments& arguments) {
  Store store = session.open_store();
  Transaction transaction = store.write();
  const ImportSummary summary = import_hosts(transaction, arguments.file, session.catalog());
  if (!arguments.dry_run) {
    transaction.commit();
  }
  std::string text =
      fmt::format("{}{} added, {} updated, {} unchanged.\n", arguments.dry_run ? "Dry run: " : "",
                  summary.added, summary.updated, summary.unchanged);
  if (summary.without_uri > 0) {
    text += fmt::format("Rows without a URI: {}; {}.\n", summary.without_uri, kGetsNoVm);
  }
  if (!summary.ignored_columns.empty()) {
    text += "Columns not read: " + printable(join(summary.ignored_columns)) + ".\n";
  }
  return session.print(to_json(summary), text);
}

ExitStatus export_file(const Session& session, const Arguments& arguments) {
  Store store = session.open_store();
  Transaction transaction = store.read();
  return put_sheet(session, export_hosts(transaction), arguments.file);
}

ExitStatus recover_host(const Session& session, const Arguments& arguments) {
  change(session, arguments, [](Transaction&) {});
  Store store = session.open_store();
  Transaction transaction = store.read();
  const auto lease = transaction.lease(transaction.host(arguments.host.name).name);
  return lease && is_abandoned(*lease) ? ExitStatus::inconclusive : ExitStatus::done;
}

ExitStatus vacate(const Session& session, const Arguments& arguments) {
  if (session.names_a_server()) {
    return vacate_by_server(session, arguments.host, arguments.faults, arguments.dry_run);
  }
  if (!arguments.faults.empty()) {
    throw InputError("--fault needs --server");
  }
  if (fs::exists(session.site().state_dir / api::LocalAccess::kFile)) {
    Progress().stage("A server runs here, but only with --server does it validate this host.");
  }
  return change(session, arguments, [&](Transaction& transaction) {
    const Host host = transaction.host(arguments.host.name);
    if (arguments.host.tenant.empty()) {
      expect_no_run(transaction, host);
    }
    if (!has_left(host, arguments.host.tenant)) {
      vacate_host(transaction, host.name, arguments.host.tenant);
    }
  });
}

using Change = std::function<void(const Session&, Transaction&, const Arguments&)>;

std::function<ExitStatus(Session&)> changing(const std::shared_ptr<Arguments>& given,
                                             const Change& apply) {
  return [given, apply](Session& session) {
    given->owner = given->owner.empty() ? session.site().actor : given->owner;
    return change(session, *given,
                  [&](Transaction& transaction) { apply(session, transaction, *given); });
  };
}

ExitStatus list_hosts_anywhere(Session& session) {
  return session.names_a_server() ? list_hosts_by_server(session) : list_hosts(session);
}

CommandSpec vacate_command(const std::shared_ptr<Arguments>& given, const Option& name,
                           const Option& dry_run) {
  return {"host vacate",
          "Say that a host's tenant has left, so that it owes an erasure and a pass; a server sees "
          "to both",
          {name,
           {"--tenant", "Who has left; another tenant's host is refused, and asking twice is safe",
            &given->host.tenant},
           {"--fault", "With a server: why it left, such as xid-79, which picks extra checks",
            &given->faults},
           dry_run},
          given_to(given, vacate)};
}

}  // namespace

Commands host_commands() {
  const auto given = std::make_shared<Arguments>();
  const Option name{"HOST", "The host's name", &given->host.name, true};
  const Option dry_run{"--dry-run", "Say what would happen, and change nothing", &given->dry_run};
  const Option owner{"--owner", "Whose hold it is; by default your user name", &given->owner};
  return {
      {"host", "Keep the inventory of hosts"},
      {"host add",
       "Register a host, as unverified",
       {name,
        {"--profile", "A built-in profile or a file", &given->host.profile, true},
        {"--uri", "Its libvirt URI; qemu:///embed or qemu:///system means this machine",
         &given->host.uri},
        {"--pool", "Its pool", &given->host.pool},
        {"--rack", "Its rack", &given->host.rack},
        dry_run},
       changing(given,
                [](auto& session, auto& transaction, auto& arguments) {
                  add_host(transaction, HostChecker(session.catalog(), {}).check(arguments.host));
                })},
      {"host import",
       "Add or update hosts from a CSV file: all rows or none",
       {{"FILE", "With the columns name and profile, and perhaps uri, pool and rack", &given->file,
         true},
        dry_run},
       [given](Session& session) { return import_file(session, *given); }},
      {"host export",
       "Write the hosts as CSV that `host import` reads",
       {{"FILE", "By default standard output", &given->file}},
       given_to(given, export_file)},
      {"host list", "List the hosts", {}, list_hosts_anywhere},
      {"host show",
       "Show a host, its parts and its runs",
       {name},
       [given](Session& session) { return show_host(session, given->host.name); }},
      vacate_command(given, name, dry_run),
      {"host hold",
       "Keep runs off a host",
       {name, {"--reason", "Why", &given->reason, true}, owner, dry_run},
       changing(given,
                [](auto&, auto& transaction, auto& arguments) {
                  hold_host(transaction, arguments.host.name,
                            {arguments.owner, arguments.reason, unix_now_ms()});
                })},
      {"host unhold",
       "Lift a hold",
       {name, owner, dry_run},
       changing(given,
                [](auto&, auto& transaction, auto& arguments) {
                  unhold_host(transaction, arguments.host.name, arguments.owner);
                })},
      {"host waive",
       "Stop asking that a check which failed must pass, if it can no longer be run",
       {name,
        {"CHECK", "The check", &given->check, true},
        {"--reason", "Why", &given->reason, true},
        dry_run},
       changing(given,
                [](auto&, auto& transaction, auto& arguments) {
                  waive_check(transaction, arguments.host.name, arguments.check, arguments.reason);
                })},
      {"host recover",
       "Finish or roll back a run whose process died",
       {name},
       [given](Session& session) { return recover_host(session, *given); }},
  };
}

}  // namespace requal::cli
