#include <algorithm>

#include <fmt/format.h>

#include "orchestrator/cli/command.hpp"
#include "orchestrator/cli/host_output.hpp"
#include "orchestrator/cli/progress.hpp"
#include "platform/error.hpp"
#include "results/table.hpp"

namespace requal::cli {
namespace {

constexpr Seconds kAdoptionLimit{600};
constexpr Seconds kRecallLimit{300};

struct TenancyArguments {
  Strings hosts;
  std::string host;
  std::string pool;
  std::string rack;
  std::string tenant;
  Strings faults;
  Strings kinds;
  Strings drive_serials;
  Strings drive_models;
  Strings discarded_serials;
  std::string fills_per_week;
  bool revokes = false;
  bool dry_run = false;
};

// Their states, by name.
std::vector<std::pair<std::string, std::string>> hosts_to_adopt(const Session& session,
                                                                const TenancyArguments& arguments) {
  if (arguments.hosts.empty() && arguments.pool.empty() && arguments.rack.empty()) {
    throw InputError("name some hosts, or give --pool or --rack");
  }
  std::vector<std::pair<std::string, std::string>> hosts;
  const auto take = [&](const json::value& host) {
    if (is_one_of(lower(arguments.pool), {"", text_member(host, "pool")}) &&
        is_one_of(lower(arguments.rack), {"", lower(text_member(host, "rack"))})) {
      hosts.emplace_back(text_member(host, "name"), text_member(host, "state"));
    }
  };
  if (arguments.hosts.empty()) {
    session.api().for_each({"fleet", "hosts"}, "hosts", take,
                           {{"pool", arguments.pool}, {"rack", arguments.rack}});
  }
  for (const std::string& name : arguments.hosts) {
    take(session.api().call("GET", {"hosts", name}));
  }
  if (hosts.empty()) {
    throw InputError("no host is in that pool and rack");
  }
  return hosts;
}

// One that cannot be reached does not hold up the rest.
ExitStatus adopt_hosts(const Session& session, const TenancyArguments& arguments) {
  const std::stop_token& stop = session.stop();
  const auto hosts = hosts_to_adopt(session, arguments);
  json::array listed;
  std::vector<Strings> rows{{"HOST", "STATE", "PARTS", "VMS"}};
  ExitStatus status = ExitStatus::done;
  for (size_t at = 0; at < hosts.size() && !stop.stop_requested(); ++at) {
    const auto& [name, state] = hosts[at];
    try {
      json::value host =
          session.api()
              .waiting_up_to(kAdoptionLimit)
              .call("POST", {"hosts", name, "adopt"}, {}, dry_run_query(arguments.dry_run));
      rows.push_back({name, text_member(host, "state"),
                      std::to_string(as_array(member(host, "parts")).size() - 1),
                      join(from_json<Strings>(member(host, "vms")))});
      if (session.prints_json()) {
        listed.push_back(std::move(host));
      }
    } catch (const std::runtime_error& error) {
      const bool is_refused = dynamic_cast<const InputError*>(&error) != nullptr;
      status = std::max(status, is_refused ? ExitStatus::wrong_usage : ExitStatus::inconclusive);
      listed.push_back(json::object{{"name", name}, {"state", state}, {"error", error.what()}});
      rows.push_back({name, state, "", std::string("not adopted: ") + error.what()});
    }
  }
  session.print(json::object{{"hosts", listed}},
                (arguments.dry_run ? "Dry run: nothing was recorded.\n" : "") + format_table(rows));
  return rows.size() <= hosts.size() ? ExitStatus::inconclusive : status;
}

// A host that a campaign has is on its way back, and is asked for again.
ExitStatus allocate_one_host(const Session& session, const TenancyArguments& arguments) {
  if (arguments.host.empty() == arguments.pool.empty()) {
    throw InputError("name one host, or give --pool");
  }
  const Strings path = arguments.host.empty() ? Strings{"pools", arguments.pool, "allocate"}
                                              : Strings{"hosts", arguments.host, "allocate"};
  Progress progress;
  std::string awaited;
  for (const Deadline deadline(kRecallLimit); !deadline.passed(); sleep_for(Seconds(0.2))) {
    json::value host = session.api().call("POST", path, json::object{{"tenant", arguments.tenant}},
                                          dry_run_query(arguments.dry_run));
    const std::string name = text_member(host, "name");
    const bool is_on_its_way = text_member(host, "state") != "allocated";
    if (arguments.dry_run || !is_on_its_way) {
      progress.close();
      host.at("state") = "allocated";
      host.at("tenant") = arguments.tenant;
      return session.print(
          host,
          printable(fmt::format("{} {} allocated to {}{}.", name,
                                arguments.dry_run ? "would be" : "is", arguments.tenant,
                                is_on_its_way ? ", after the abort of a campaign's run" : "")) +
              "\n");
    }
    if (std::exchange(awaited, name) != name) {
      progress.stage(fmt::format("Aborting the run of a campaign that has {}", name));
    }
    recover_if_abandoned(session, name);  // its server may be gone
  }
  throw TimeoutError(
      fmt::format("the run on {} has been told to end, and has not yet; try again", awaited));
}

ExitStatus vacate_one_host(const Session& session, const TenancyArguments& arguments) {
  // A placer, which names its tenant, must not end a run that could be carried on.
  if (!arguments.dry_run && arguments.tenant.empty()) {
    recover_if_abandoned(session, arguments.host);
  }
  const json::value host = session.api().call(
      "POST", {"hosts", arguments.host, "vacate"},
      json::object{{"tenant", arguments.tenant}, {"faults", to_json(arguments.faults)}},
      dry_run_query(arguments.dry_run));
  return print_host(
      session, host, arguments.dry_run,
      !as_bool(member(host, "validates"))
          ? "It was vacated already, or is out of service, and gets no validation now."
      : arguments.dry_run ? "A validation would be queued."
                          : "");
}

json::object permit_request(const TenancyArguments& arguments) {
  const Strings kinds = split(lower(join(arguments.kinds, ",")), ",");
  for (const std::string& word : kinds) {
    if (const Strings known{"gpu", "nvswitch", "hca"}; !is_one_of(word, known)) {
      throw InputError("--kind: " + unknown_word("kind", word, known) +
                       " (drives go by serial or model)");
    }
  }
  json::object body{{"hosts", to_json(arguments.hosts)},
                    {"pool", arguments.pool},
                    {"rack", arguments.rack},
                    {"kinds", to_json(kinds)},
                    {"drive_serials", to_json(arguments.drive_serials)},
                    {"drive_models", to_json(arguments.drive_models)},
                    {"discarded_serials", to_json(arguments.discarded_serials)},
                    {"revokes", arguments.revokes}};
  if (!arguments.fills_per_week.empty()) {
    body["fills_per_week"] = parse_number(arguments.fills_per_week).value_or(0);
  }
  return body;
}

ExitStatus permit_hosts(const Session& session, const TenancyArguments& arguments) {
  json::value answer = session.api().call("POST", {"permits"}, permit_request(arguments),
                                          dry_run_query(arguments.dry_run));
  answer.as_object().erase("next");
  std::vector<Strings> rows{{"HOST", "KINDS", "DRIVES THAT MAY BE ERASED"}};
  std::string notes;
  for (const json::value& change : as_array(member(answer, "hosts"))) {
    const std::string host = text_member(change, "host");
    const json::value& permits = member(change, "permits");
    rows.push_back({host, join(from_json<Strings>(member(permits, "kinds"))),
                    join(from_json<Strings>(member(permits, "drive_serials")))});
    for (const json::value& skipped : as_array(member(change, "skipped"))) {
      notes += printable(fmt::format("Skipped on {}: {}", host, as_text(skipped))) + "\n";
    }
    for (const json::value& note : as_array(member(change, "notes"))) {
      notes += printable(fmt::format("On {}, {}.", host, as_text(note))) + "\n";
    }
  }
  return session.print(answer, (arguments.dry_run ? "Dry run: nothing was changed.\n" : "") +
                                   format_table(rows) + notes);
}

}  // namespace

Commands tenancy_commands() {
  const auto given = std::make_shared<TenancyArguments>();
  const Option hosts{"HOST", "Any number of hosts", &given->hosts};
  const Option pool{"--pool", "The hosts of this pool", &given->pool};
  const Option rack{"--rack", "The hosts of this rack", &given->rack};
  const Option dry_run{"--dry-run", "Say what would happen, and change nothing", &given->dry_run};
  return {
      {"host adopt",
       "Read hosts without changing them, record their parts and VMs, and mark them allocated",
       {hosts, pool, rack, dry_run},
       given_to(given, adopt_hosts)},
      {"host allocate",
       "Give an available host to a tenant, so that no run takes it; a campaign gives it back",
       {{"HOST", "The host's name", &given->host},
        {"--pool", "Instead of a name: any available host of this pool", &given->pool},
        {"--tenant", "Who gets it", &given->tenant, true},
        dry_run},
       given_to(given, allocate_one_host)},
      {"host vacate",
       "Say that a host's tenant has left, and queue the erasure and the pass that it then owes",
       {{"HOST", "The host's name", &given->host, true},
        {"--tenant", "Who has left; another tenant's host is refused, and asking twice is safe",
         &given->tenant},
        {"--fault", "Why it left, such as xid-79, which picks extra checks", &given->faults},
        dry_run},
       given_to(given, vacate_one_host)},
      {"host permit",
       "Say which devices a run may take from hosts; with no rule, show that",
       {hosts,
        pool,
        rack,
        {"--kind", "gpu, nvswitch or hca; may be repeated", &given->kinds},
        {"--drive-serial", "A drive that runs may ERASE; may be repeated", &given->drive_serials},
        {"--drive-model",
         "The drives whose model matches, as in 'SAMSUNG*', unless the host uses them",
         &given->drive_models},
        {"--discard",
         "The serial of a drive whose contents, of unknown origin, the next run ERASES",
         &given->discarded_serials},
        {"--fills-per-week", "The cap on each drive's writes, in times its size",
         &given->fills_per_week},
        {"--revoke", "Take these permits away instead", &given->revokes},
        dry_run},
       given_to(given, permit_hosts)},
  };
}

}  // namespace requal::cli
