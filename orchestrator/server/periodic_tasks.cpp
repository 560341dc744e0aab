#include "orchestrator/server/periodic_tasks.hpp"

#include <atomic>
#include <thread>

#include "orchestrator/store/retention.hpp"

namespace requal::server {
namespace {

constexpr std::chrono::hours kBetweenPrunings{1};

// "qemu+ssh://root@gpu1:22/system" as "gpu1"; empty for this machine.
std::string machine_in(const std::string& uri) {
  const size_t start = uri.find("://");
  std::string name = start == std::string::npos ? "" : uri.substr(start + 3);
  name = name.substr(0, name.find_first_of("/?"));
  name = name.substr(name.rfind('@') + 1);
  return name.starts_with('[') ? name.substr(1, name.find(']') - 1)
                               : name.substr(0, name.find(':'));
}

std::string why_unreachable(const Endpoint& endpoint) {
  try {
    connect_tcp_once(endpoint, Deadline(Seconds(3)));
    return "";
  } catch (const std::runtime_error& error) {
    return error.what();
  }
}

Pruning pruning_by(const Settings& settings, const Site& site, const std::stop_token& stop) {
  return {.state_dir = site.state_dir,
          .keeps_runs_ms = settings.keeps_runs_ms,
          .keeps_events_ms = settings.keeps_events_ms,
          .keeps_tickets_ms = settings.keeps_tickets_ms,
          .stop = stop};
}

void probe_page(const DutyContext& duty, std::vector<Host> hosts) {
  constexpr size_t kAtOnce = 32;
  std::erase_if(hosts, [](const Host& host) {
    return machine_in(host.uri).empty() || host.state == HostState::retired;
  });
  if (hosts.empty()) {
    return;
  }
  Strings troubles(hosts.size());
  std::atomic<size_t> next = 0;
  std::vector<std::jthread> probes(std::min(kAtOnce, hosts.size()));
  for (std::jthread& probe : probes) {
    probe = std::jthread([&] {
      for (size_t own = next++; own < hosts.size() && !duty.stop.stop_requested(); own = next++) {
        troubles[own] = why_unreachable({machine_in(hosts[own].uri), duty.settings.probe_port});
      }
    });
  }
  probes.clear();
  duty.write([&](Turn& turn) {
    for (size_t at = 0; at < hosts.size() && !duty.stop.stop_requested(); ++at) {
      const auto known = turn.state().hosts.find(hosts[at].name);
      if (!troubles[at].empty() ||
          (known != turn.state().hosts.end() && !known->second.chart.outside.empty())) {
        turn.apply(
            remediation::Signalled{"",
                                   hosts[at].name,
                                   {"probe", "host-unreachable", "", printable(troubles[at], 300)},
                                   !troubles[at].empty()});
      }
    }
  });
}

}  // namespace

// A tick also makes the engine forget the old, which nothing wakes it for.
void keep_time(const DutyContext& duty) {
  for (Deadline next_tidying(Seconds(60)); sleep_for(Seconds(0.5), duty.stop);) {
    int64_t wake_ms = 0;
    duty.core.read_engine(
        [&](const remediation::Engine& engine) { wake_ms = engine.next_wake_ms(); });
    const remediation::Tick tick{.forgets_the_old = next_tidying.passed()};
    if (tick.forgets_the_old) {
      next_tidying = Deadline(kBetweenPrunings);
    }
    if (tick.forgets_the_old || (wake_ms != 0 && wake_ms <= unix_now_ms())) {
      duty.write([&](Turn& turn) { turn.apply(tick); });
    }
  }
}

void prune_store(const DutyContext& duty) {
  do {
    prune(pruning_by(duty.settings, duty.core.site(), duty.stop));
  } while (sleep_for(kBetweenPrunings, duty.stop));
}

void prune_own_folders(const Settings& settings, const Site& site, const std::stop_token& stop) {
  do {
    prune_stray_folders(pruning_by(settings, site, stop));
  } while (sleep_for(kBetweenPrunings, stop));
}

void probe_hosts(const DutyContext& duty) {
  constexpr int kHostsAPage = 512;
  do {
    for (std::string after; !duty.stop.stop_requested();) {
      std::vector<Host> hosts;
      duty.core.read_store(
          [&](Transaction& store) { hosts = store.hosts_after(after, kHostsAPage); });
      if (hosts.empty()) {
        break;
      }
      after = hosts.back().name;
      probe_page(duty, std::move(hosts));
    }
  } while (sleep_for(Seconds(60), duty.stop));
}

}  // namespace requal::server
