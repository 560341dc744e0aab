#include "orchestrator/fleet/parts/drift.hpp"

#include <algorithm>
#include <array>
#include <set>
#include <span>

#include <fmt/format.h>

#include "orchestrator/remediation/state.hpp"
#include "orchestrator/store/part_records.hpp"
#include "orchestrator/validation/parts/fields.hpp"
#include "platform/error.hpp"

namespace requal {
namespace {

using remediation::State;

constexpr const char* kFirmware = "firmware";
constexpr const char* kBios = "bios";
constexpr size_t kHostsAtOnce = 500;

struct Reading {
  std::string component;
  std::string model;
  std::string version;
  std::string holder;  // a host or a node
  std::string device;
};
using Readings = std::vector<Reading>;

// A host with the nodes on it that count, or a node that is placed nowhere.
struct Member {
  std::string host;
  Strings nodes;  // their keys
  Readings readings;
};

// A version that the host's own agent gave already is not taken again from a guest or a survey.
void add_unless_known(Readings& readings, const Readings& more) {
  const auto known = static_cast<std::ptrdiff_t>(readings.size());
  for (const Reading& reading : more) {
    if (std::none_of(readings.begin(), readings.begin() + known, [&](const Reading& other) {
          return other.component == reading.component && other.model == reading.model &&
                 (other.holder == reading.holder || reading.component == kFirmware);
        })) {
      readings.push_back(reading);
    }
  }
}

Readings readings_in(const health::AgentReport& report, const std::string& holder, bool is_guest) {
  Readings readings;
  for (const health::Version& each : report.versions) {
    if (!each.model.empty()) {
      readings.push_back({kFirmware, each.model, each.version, holder, each.of});
    } else if (!is_guest || each.of != kBios) {
      readings.push_back({(is_guest ? "guest " : "") + each.of, "", each.version, holder});
    }
  }
  return readings;
}

void read_agents(const State& state, Member& member, bool takes_every_node) {
  if (const auto file = state.hosts.find(member.host); file != state.hosts.end()) {
    member.readings = readings_in(file->second.chart.report, member.host, false);
    member.nodes = takes_every_node ? file->second.nodes : member.nodes;
  }
  for (const std::string& key : member.nodes) {
    if (const auto found = state.nodes.find(key); found != state.nodes.end()) {
      const remediation::Node& node = found->second;
      const health::AgentReport& report = node.chart.report;
      const bool is_guest = !node.is_bare_metal() && report.side == health::Side::guest;
      add_unless_known(member.readings, readings_in(report, node.name, is_guest));
    }
  }
}

void read_surveys(Transaction& transaction, const Host& host, Readings& readings) {
  const Part* machine = find_part(host.last_seen, kHostPart);
  Readings surveyed;
  const auto add = [&](bool is_host, const std::string& model, const std::string& version,
                       const std::string& position) {
    if (!version.empty() && (is_host || !model.empty())) {
      surveyed.push_back(is_host ? Reading{kBios, "", version, host.name}
                                 : Reading{kFirmware, model, version, host.name, position});
    }
  };
  // The book remembers a GPU's firmware through runs that do not read it.
  const std::vector<PartRecord> recorded = PartBook(transaction).list({.host = host.name});
  for (const PartRecord& part : recorded) {
    if (part.state == PartState::installed) {
      add(part.kind == kHostPart, part.reported_model, part.firmware, part.position);
    }
  }
  for (const Part& part : host.last_seen) {
    if (recorded.empty() || !is_real_serial(part.serial)) {
      add(part.kind == PartKind::host, part.model, part.firmware, part.position);
    }
  }
  add_unless_known(readings, surveyed);
  // A BIOS is comparable only on the same make of machine.
  for (Reading& reading : readings) {
    if (reading.component == kBios) {
      reading.model = machine != nullptr && !machine->model.empty() ? machine->model : host.profile;
    }
  }
}

class Tally {
 public:
  void add(const Readings& readings) {
    std::map<std::array<std::string, 4>, std::set<std::string>> devices;
    for (const Reading& each : readings) {
      devices[{each.component, each.model, each.version, each.holder}].insert(each.device);
    }
    for (auto& [key, names] : devices) {
      const auto& [component, model, version, holder] = key;
      VersionShare& share = shares_[{component, model}][version];
      share.version = version;
      names.erase("");
      if (++share.count <= static_cast<int64_t>(VersionShare::kMostNamed)) {
        const std::string listed = join({names.begin(), names.end()});
        share.where.push_back(listed.empty() ? holder : fmt::format("{} ({})", holder, listed));
      }
    }
  }

  void report(const std::string& scope, std::vector<Drift>& found) const {
    for (const auto& [what, by_version] : shares_) {
      if (by_version.size() < 2) {
        continue;
      }
      Drift& drift = found.emplace_back(Drift{scope, what.first, what.second});
      for (const auto& [version, share] : by_version) {
        drift.versions.push_back(share);
      }
      std::ranges::stable_sort(drift.versions, std::greater(), &VersionShare::count);
      if (drift.versions[0].count > drift.versions[1].count) {
        drift.usual = drift.versions[0].version;
      }
    }
  }

 private:
  // By component and model, and then by version.
  std::map<std::pair<std::string, std::string>, std::map<std::string, VersionShare>> shares_;
};

void compare(Transaction& transaction, const StateReader& read_state, const std::string& scope,
             std::vector<Member> members, DriftReport& report) {
  Tally tally;
  // In batches, since the engine decides nothing while it is read.
  for (size_t start = 0; start < members.size(); start += kHostsAtOnce) {
    const std::span batch(&members[start], std::min(kHostsAtOnce, members.size() - start));
    read_state([&](const State& state) {
      for (Member& member : batch) {
        read_agents(state, member, member.nodes.empty());
      }
    });
    for (Member& member : batch) {
      Readings readings = std::move(member.readings);
      const std::optional<Host> host = transaction.find_host(member.host);
      if (host && host->state == HostState::retired) {
        continue;
      }
      if (host) {
        read_surveys(transaction, *host, readings);
      }
      ++(readings.empty() ? report.unknown : report.compared);
      tally.add(readings);
    }
  }
  tally.report(scope, report.drift);
}

std::vector<Member> members_of_cluster(const State& state, const std::string& cluster) {
  std::vector<Member> members;
  std::map<std::string, size_t> index_by_host;
  const std::string prefix = remediation::Node::key_of(cluster, "");
  for (auto each = state.nodes.lower_bound(prefix);
       each != state.nodes.end() && each->first.starts_with(prefix); ++each) {
    if (const remediation::Node& node = each->second; node.is_present()) {
      const size_t index = node.host.empty()
                               ? members.size()
                               : index_by_host.emplace(node.host, members.size()).first->second;
      (index == members.size() ? members.emplace_back(Member{node.host}) : members[index])
          .nodes.push_back(each->first);
    }
  }
  return members;
}

}  // namespace

DriftReport find_drift(Transaction& transaction, const DriftScope& scope,
                       const StateReader& read_state) {
  if (!scope.pool.empty() && !scope.cluster.empty()) {
    throw InputError("give a pool or a cluster, not both");
  }
  DriftReport report;
  if (const std::string cluster = lower(scope.cluster); !cluster.empty()) {
    std::vector<Member> members;
    read_state([&](const State& state) { members = members_of_cluster(state, cluster); });
    compare(transaction, read_state, "cluster " + cluster, std::move(members), report);
    return report;
  }
  PartBook book(transaction);
  for (const std::string& pool : scope.pool.empty() ? book.pools() : Strings{lower(scope.pool)}) {
    const Strings hosts = book.hosts_of_pool(pool);
    if (hosts.empty()) {
      throw InputError(fmt::format("no host is in the pool '{}'", printable(pool, 100)));
    }
    std::vector<Member> members(hosts.size());
    std::ranges::transform(hosts, members.begin(), [](auto& host) { return Member{host}; });
    compare(transaction, read_state, "pool " + pool, std::move(members), report);
  }
  return report;
}

}  // namespace requal
