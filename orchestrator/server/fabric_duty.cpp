#include "orchestrator/server/fabric_duty.hpp"

#include "health/fabric/scanner.hpp"

namespace requal::server {
namespace {

using fabric::Update;

// Its revision is checked as it is stored, so no writer waits while it is made.
Update inspect_and_store(Core& core, const Writer& write,
                         const std::function<Update(Transaction&)>& inspect) {
  Update update;
  core.read_store([&](Transaction& store) { update = inspect(store); });
  if (const fabric::Map& map = update.survey.map;
      !map.is_ethernet || !map.links.empty() || !map.silent.empty()) {
    write([&](Turn& turn) {
      store_update(turn.store, update, [&](const remediation::Input& input) { turn.apply(input); });
    });
  }
  return update;
}

}  // namespace

std::vector<Update> take_scan(Core& core, fabric::Scan scan, const std::string& reporter,
                              const Writer& write) {
  if (scan.own_ports) {
    normalise(*scan.own_ports);
  }
  bool is_stored = false;
  const auto store_ports = [&](const std::string& host) {
    write([&](Turn& turn) {
      fabric::store_own_ports(turn.store, turn.store.host(host).name, *scan.own_ports);
      is_stored = true;
    });
  };
  if (scan.own_ports && !reporter.empty()) {
    store_ports(reporter);
    scan.own_ports.reset();
  }
  if (!scan.own_ports && scan.subnets.empty()) {
    return {};
  }
  fabric::Owners owners;
  fabric::CablingPlan plan;
  core.read_store([&](Transaction& store) {
    owners = fabric::Owners(store);
    plan = fabric::stored_cabling_plan(store);
  });
  if (const std::string host = scan.own_ports ? owners.host_of(*scan.own_ports) : "";
      !host.empty()) {
    store_ports(host);
  }
  std::vector<Update> updates;
  for (fabric::Map& map : scan.subnets) {
    map.is_ethernet = false;
    map.read_ms = std::clamp<int64_t>(map.read_ms, 1, unix_now_ms());
    map.cables = scan.own_ports.value_or(fabric::Map()).cables;
    normalise(map);
    updates.push_back(inspect_and_store(core, write, [&](Transaction& store) {
      Update update = inspect_subnet(store, owners, std::move(map), plan);
      update.heading.is_scheduled = update.heading.is_scheduled || !reporter.empty();
      return update;
    }));
  }
  if (scan.own_ports && (!scan.own_ports->links.empty() || !scan.own_ports->silent.empty())) {
    updates.push_back(inspect_and_store(core, write, [&](Transaction& store) {
      return inspect_ethernet(store, owners, plan, is_stored ? std::nullopt : scan.own_ports);
    }));
  }
  return updates;
}

void scan_from_here(const DutyContext& duty) try {
  auto scan = decode<fabric::Scan>(
      fabric::scan_here(duty.core.site().programs_dir, {.in_depth = true}, duty.stop));
  if (!scan.subnets.empty()) {
    duty.core.read_store([&](Transaction& store) {
      const fabric::Owners owners(store);
      std::erase_if(scan.subnets,
                    [&](const fabric::Map& map) { return owners.host_of(map).empty(); });
    });
    take_scan(duty.core, std::move(scan), "", duty.write);
  }
} catch (const LeaseLost&) {
  throw;
} catch (const std::runtime_error& error) {
  log_line(std::string("the fabric was not read from this server: ") + error.what());
}

void keep_ethernet_map(const DutyContext& duty) {
  // A large fleet is looked through less often, so that this takes at most a fiftieth of a core.
  constexpr double kRestPerMap = 50;
  constexpr Seconds kShortestRest{2};
  int64_t seen_ms = 0;
  for (Seconds rest = kShortestRest; sleep_for(rest, duty.stop);) {
    const Stopwatch watch;
    int64_t changed_ms = 0;
    duty.core.read_store(
        [&](Transaction& store) { changed_ms = FabricBook(store).own_ports_changed_ms(); });
    if (std::exchange(seen_ms, changed_ms) != changed_ms) {
      inspect_and_store(duty.core, duty.write, [](Transaction& store) {
        return inspect_ethernet(store, fabric::Owners(store), fabric::stored_cabling_plan(store));
      });
    }
    rest = std::max(kShortestRest, kRestPerMap * watch.elapsed());
  }
}

}  // namespace requal::server
