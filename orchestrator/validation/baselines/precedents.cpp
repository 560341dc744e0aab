#include "orchestrator/validation/baselines/precedents.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "orchestrator/store/part_records.hpp"
#include "platform/error.hpp"
#include "results/inventory.hpp"
#include "results/units.hpp"

namespace requal {
namespace {

// A larger pool is sampled, so that a run's start does not grow with the fleet.
constexpr size_t kMostHostsRead = 200;

std::vector<Parts> surveys_of_like_hosts(Transaction& transaction, const Host& host) {
  const Strings names = PartBook(transaction).hosts_of_pool(host.pool);
  const size_t sampled = std::min(names.size(), kMostHostsRead);
  std::vector<Parts> surveys;
  for (size_t i = 0; i < sampled; ++i) {
    Host other = transaction.host(names[i * names.size() / sampled]);
    if (other.name != host.name && other.profile == host.profile &&
        other.is_emulated() == host.is_emulated() && other.state != HostState::retired &&
        find_part(other.last_seen, kHostPart) != nullptr) {
      surveys.push_back(std::move(other.last_seen));
    }
  }
  return surveys;
}

// The largest value that `majority` of the hosts have reached.
std::optional<double> reached_by(size_t majority, const Parts& hosts,
                                 std::optional<double> Part::* last,
                                 std::optional<double> Part::* most) {
  std::vector<std::optional<double>> values;
  for (const Part& host : hosts) {
    values.push_back(std::max(host.*last, host.*most));
  }
  std::ranges::sort(values, std::greater());
  return majority <= values.size() ? values[majority - 1] : std::nullopt;
}

// Nothing unless most of the pool, which includes the host that asks, is of one model.
Parts had_by_most(std::vector<Parts> surveys) {
  const size_t majority = ((surveys.size() + 1) / 2) + 1;
  std::map<std::string, std::vector<Parts>> by_model;
  for (Parts& survey : surveys) {
    const std::string model = parts_of_kinds(survey, {PartKind::host}).at(0).model;
    by_model[model].push_back(std::move(survey));
  }
  const auto usual = std::ranges::find_if(
      by_model, [&](const auto& alike) { return alike.second.size() >= majority; });
  if (usual == by_model.end()) {
    return {};
  }
  Parts had;
  Parts hosts;
  std::map<std::tuple<PartKind, std::string, int>, size_t> counts;
  for (const Parts& survey : usual->second) {
    for (const Part& part : survey) {
      if (part.kind == PartKind::host) {
        hosts.push_back(part);
      } else if (!part.holds_system &&
                 ++counts[{part.kind, part.position, part.port}] == majority) {
        had.push_back({.kind = part.kind,
                       .position = part.position,
                       .slot = part.slot,
                       .pci_id = part.pci_id,
                       .bridges = part.bridges});
      }
    }
  }
  had.push_back({.name = kHostPart,
                 .model = usual->first,
                 .capacity_bytes =
                     reached_by(majority, hosts, &Part::capacity_bytes, &Part::most_capacity_bytes),
                 .cores = reached_by(majority, hosts, &Part::cores, &Part::most_cores)});
  return had;
}

}  // namespace

void add_precedents(Store& store, const Host& host, Criteria& criteria) {
  criteria.holds_to_past = true;
  if (const Part* machine = find_part(host.last_seen, kHostPart);
      machine == nullptr || !machine->is_accepted) {
    Transaction transaction = store.read();
    criteria.pool_parts = had_by_most(surveys_of_like_hosts(transaction, host));
  }
}

Strings accept_host(Transaction& transaction, const std::string& name, const std::string& reason) {
  Host host = transaction.host(name);
  if (trim(reason).empty()) {
    throw InputError("to accept a host's parts needs a reason");
  }
  if (host.state == HostState::validating) {
    throw InputError(host.name + " is being validated; wait for its run to end");
  }
  const auto machine = std::ranges::find(host.last_seen, PartKind::host, &Part::kind);
  if (machine == host.last_seen.end()) {
    throw InputError(host.name + " has not been surveyed; adopt or qualify it first");
  }
  Strings forgotten;
  if (const double most = machine->most_capacity_bytes.value_or(0);
      machine->capacity_bytes.value_or(most) < most * kLeastCapacityShare) {
    forgotten.push_back(format_quantity(most, "B") + " of memory");
  }
  if (const double most = machine->most_cores.value_or(0); machine->cores.value_or(most) < most) {
    forgotten.push_back(format_quantity(most, "cores"));
  }
  machine->most_capacity_bytes.reset();
  machine->most_cores.reset();
  machine->is_accepted = true;
  for (const Part& part : host.last_seen) {
    if (part.is_gone) {
      forgotten.push_back(describe(part));
    }
  }
  std::erase_if(host.last_seen, [](const Part& part) { return part.is_gone; });
  transaction.save_host(host);
  transaction.audit(
      host.name, "parts accepted",
      forgotten.empty() ? reason : fmt::format("without {}: {}", join(forgotten), reason));
  return forgotten;
}

}  // namespace requal
