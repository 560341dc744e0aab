#include <algorithm>
#include <memory>

#include <fmt/format.h>

#include "orchestrator/cli/command.hpp"
#include "orchestrator/cli/progress.hpp"
#include "orchestrator/fleet/parts/tracking.hpp"
#include "orchestrator/fleet/tenancy.hpp"
#include "orchestrator/validation/passthrough/survey.hpp"
#include "orchestrator/validation/passthrough/tenant_drives.hpp"
#include "orchestrator/validation/passthrough/wiring.hpp"
#include "orchestrator/validation/recovery.hpp"
#include "orchestrator/validation/vm/tenant_vm.hpp"
#include "platform/error.hpp"
#include "results/table.hpp"

namespace requal::cli {
namespace {

struct Arguments {
  Strings hosts;
  std::string host;
  std::string pool;
  std::string rack;
  std::string tenant;
  Strings kinds;
  PermitRule rule;
  std::string fills_per_week;
  bool dry_run = false;
};

std::vector<Host> chosen_hosts(Transaction& transaction, const Arguments& arguments) {
  if (arguments.hosts.empty() && arguments.pool.empty() && arguments.rack.empty()) {
    throw InputError("name some hosts, or give --pool or --rack");
  }
  std::vector<Host> hosts = arguments.hosts.empty() ? transaction.hosts() : std::vector<Host>{};
  for (const std::string& name : arguments.hosts) {
    hosts.push_back(transaction.host(name));
  }
  std::erase_if(hosts, [&](const Host& host) {
    return (!arguments.pool.empty() && host.pool != lower(arguments.pool)) ||
           (!arguments.rack.empty() && lower(host.rack) != lower(arguments.rack));
  });
  if (hosts.empty()) {
    throw InputError("no host is in that pool and rack");
  }
  return hosts;
}

Host adopt_one(const Session& session, const Host& host, bool dry_run) {
  if (host.is_embedded()) {
    throw InputError("it has no libvirt URI to be read through");
  }
  const HostFacts facts = read_facts(session.site().test_vm(host, {}).inspect_host());
  const Snapshot files(host.uri, facts);
  const Parts parts = parts_in(files);
  Strings tenants_drives;
  for (const std::string& name : facts.domains) {
    if (const auto domain = TenantVm(session.site().worker_of(host), name).describe()) {
      std::ranges::copy(drives_of_domain(domain->xml, parts, files),
                        std::back_inserter(tenants_drives));
    }
  }
  Store store = session.open_store();
  Transaction transaction = store.write();
  Host adopted = adopt_host(transaction, host.name, parts, facts.domains, tenants_drives);
  track_survey(transaction, host, parts);
  FleetBook(transaction).add_wiring(host.name, wiring_of(parts, facts.devices));
  if (!dry_run) {
    transaction.commit();
  }
  return adopted;
}

// One that cannot be reached does not hold up the rest.
ExitStatus adopt(const Session& session, const Arguments& arguments) {
  Store store = session.open_store();
  const std::vector<Host> hosts = [&] {
    Transaction transaction = store.read();
    return chosen_hosts(transaction, arguments);
  }();
  json::array listed;
  std::vector<Strings> rows{{"HOST", "STATE", "PARTS", "VMS"}};
  ExitStatus status = ExitStatus::done;
  for (size_t i = 0; i < hosts.size() && !session.stop().stop_requested(); ++i) {
    try {
      const Host host = adopt_one(session, hosts[i], arguments.dry_run);
      listed.push_back(json::object{{"name", host.name},
                                    {"state", name_of(host.state)},
                                    {"parts", to_json(host.last_seen)},
                                    {"vms", to_json(host.vms)}});
      rows.push_back({host.name, name_of(host.state), std::to_string(host.last_seen.size() - 1),
                      join(host.vms)});
    } catch (const std::runtime_error& error) {
      const bool is_refused = dynamic_cast<const InputError*>(&error) != nullptr;
      status = std::max(status, is_refused ? ExitStatus::wrong_usage : ExitStatus::inconclusive);
      listed.push_back(json::object{
          {"name", hosts[i].name}, {"state", name_of(hosts[i].state)}, {"error", error.what()}});
      rows.push_back({hosts[i].name, name_of(hosts[i].state), "",
                      std::string("not adopted: ") + error.what()});
    }
  }
  session.print(json::object{{"hosts", listed}},
                (arguments.dry_run ? "Dry run: nothing was recorded.\n" : "") + format_table(rows));
  return listed.size() < hosts.size() ? ExitStatus::inconclusive : status;
}

struct Placement {
  Host host;
  bool is_on_its_way = false;  // back from a campaign
};

Placement try_to_place(Transaction& transaction, const Arguments& arguments) {
  auto name =
      arguments.host.empty() ? find_allocatable(transaction, arguments.pool) : arguments.host;
  if (!name) {
    name = recall_any_host(transaction, arguments.tenant,
                           [&](const Host& host) { return host.pool == lower(arguments.pool); });
  }
  if (!name) {
    throw InputError(
        fmt::format("no host of the pool '{}' is available", printable(arguments.pool)));
  }
  if (recall_host(transaction, *name, arguments.tenant)) {
    return {transaction.host(*name), true};
  }
  return {allocate_host(transaction, *name, arguments.tenant)};
}

Placement place(const Session& session, const Arguments& arguments) {
  constexpr Seconds kLimit{300};
  Store store = session.open_store();
  Progress progress;
  std::string awaited;
  for (const Deadline deadline(kLimit);;) {
    Transaction transaction = store.write();
    Placement placement = try_to_place(transaction, arguments);
    if (!arguments.dry_run) {
      transaction.commit();
    }
    if (arguments.dry_run || !placement.is_on_its_way) {
      progress.close();
      return placement;
    }
    if (std::exchange(awaited, placement.host.name) != placement.host.name) {
      progress.stage(fmt::format("Aborting the run of a campaign that has {}", awaited));
    }
    recover(session.site(), awaited, progress);  // its server may be gone
    if (deadline.passed() || !sleep_for(Seconds(0.2), session.stop())) {
      throw TimeoutError(
          fmt::format("the run on {} has been told to end, and has not yet; try again", awaited));
    }
  }
}

ExitStatus allocate(const Session& session, const Arguments& arguments) {
  if (arguments.host.empty() == arguments.pool.empty()) {
    throw InputError("name one host, or give --pool");
  }
  const auto [host, is_on_its_way] = place(session, arguments);
  return session.print(
      json::object{{"name", host.name},
                   {"state", name_of(HostState::allocated)},
                   {"tenant", arguments.tenant},
                   {"uri", host.uri}},
      fmt::format("{} {} allocated to {}{}.\n", host.name, arguments.dry_run ? "would be" : "is",
                  arguments.tenant, is_on_its_way ? ", after the abort of a campaign's run" : ""));
}

PermitRule rule_of(const Arguments& arguments) {
  PermitRule rule = arguments.rule;
  for (const std::string& word : split(join(arguments.kinds, ","), ",")) {
    const Strings known{"gpu", "nvswitch", "hca"};
    const auto kind = enum_named<PartKind>(lower(word));
    if (!kind || !is_one_of(lower(word), known)) {
      throw InputError("--kind: " + unknown_word("kind", word, known) +
                       " (drives go by serial or model)");
    }
    rule.kinds.push_back(*kind);
  }
  if (rule.revokes && !rule.discarded_serials.empty()) {
    throw InputError("--discard and --revoke exclude each other");
  }
  if (!arguments.fills_per_week.empty()) {
    rule.fills_per_week = parse_number(arguments.fills_per_week);
    if (!(rule.fills_per_week > 0)) {
      throw InputError("--fills-per-week must be a number above 0");
    }
  }
  return rule;
}

// One host's drive on vfio-pci may have any serial. Any other that no host has shown is a slip.
Strings unseen_serials(const std::vector<Host>& hosts, const PermitRule& rule) {
  Strings unseen = rule.revokes ? Strings{} : rule.drive_serials;
  Strings to_discard = rule.discarded_serials;
  size_t hidden = 0;
  for (const Host& host : hosts) {
    for (const Part& drive : parts_of_kinds(host.last_seen, {PartKind::drive})) {
      std::erase(unseen, drive.serial);
      std::erase(to_discard, drive.serial);
      hidden += drive.serial.empty() && hosts.size() == 1 ? 1 : 0;
    }
  }
  if (!to_discard.empty() || unseen.size() > hidden) {
    throw InputError(
        fmt::format("none of these hosts was last seen with the drive '{}'; `requal host adopt` "
                    "or a run records a host's drives",
                    printable((to_discard.empty() ? unseen : to_discard).front())));
  }
  return unseen;
}

ExitStatus permit(const Session& session, const Arguments& arguments) {
  const PermitRule rule = rule_of(arguments);
  Store store = session.open_store();
  Transaction transaction = store.write();
  const std::vector<Host> hosts = chosen_hosts(transaction, arguments);
  const Strings unseen = unseen_serials(hosts, rule);
  std::vector<PermitChange> changes;
  std::vector<Strings> rows{{"HOST", "KINDS", "DRIVES THAT MAY BE ERASED"}};
  std::string notes;
  for (const Host& host : hosts) {
    const PermitChange& change =
        changes.emplace_back(apply_permit_rule(transaction, host, rule, unseen));
    rows.push_back({host.name, join(from_json<Strings>(to_json(change.permits.kinds))),
                    join(change.permits.drive_serials)});
    for (const std::string& skipped : change.skipped) {
      notes += printable(fmt::format("Skipped on {}: {}", host.name, skipped)) + "\n";
    }
    for (const std::string& note : change.notes) {
      notes += printable(fmt::format("On {}, {}.", host.name, note)) + "\n";
    }
  }
  if (!arguments.dry_run) {
    transaction.commit();
  }
  return session.print(
      json::object{{"hosts", to_json(changes)}},
      (arguments.dry_run ? "Dry run: nothing was changed.\n" : "") + format_table(rows) + notes);
}

}  // namespace

Commands tenancy_commands() {
  const auto given = std::make_shared<Arguments>();
  const Option hosts{"HOST", "Any number of hosts", &given->hosts};
  const Option pool{"--pool", "The hosts of this pool", &given->pool};
  const Option rack{"--rack", "The hosts of this rack", &given->rack};
  const Option dry_run{"--dry-run", "Say what would happen, and change nothing", &given->dry_run};
  return {
      {"host adopt",
       "Read hosts without changing them, record their parts and VMs, and mark them allocated",
       {hosts, pool, rack, dry_run},
       [given](Session& session) { return adopt(session, *given); }},
      {"host allocate",
       "Give an available host to a tenant, so that no run takes it; a campaign gives it back",
       {{"HOST", "The host's name", &given->host},
        {"--pool", "Instead of a name: any available host of this pool", &given->pool},
        {"--tenant", "Who gets it", &given->tenant, true},
        dry_run},
       [given](Session& session) { return allocate(session, *given); }},
      {"host permit",
       "Say which devices a run may take from hosts; with no rule, show that",
       {hosts,
        pool,
        rack,
        {"--kind", "gpu, nvswitch or hca; may be repeated", &given->kinds},
        {"--drive-serial", "A drive that runs may ERASE; may be repeated",
         &given->rule.drive_serials},
        {"--drive-model",
         "The drives whose model matches, as in 'SAMSUNG*', unless the host uses them",
         &given->rule.drive_models},
        {"--discard",
         "The serial of a drive whose contents, of unknown origin, the next run ERASES",
         &given->rule.discarded_serials},
        {"--fills-per-week", "The cap on each drive's writes, in times its size",
         &given->fills_per_week},
        {"--revoke", "Take these permits away instead", &given->rule.revokes},
        dry_run},
       [given](Session& session) { return permit(session, *given); }},
  };
}

}  // namespace requal::cli
