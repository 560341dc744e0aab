#include "orchestrator/remediation/providers/device_map.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "harness/discovery.hpp"
#include "orchestrator/remediation/provider.hpp"
#include "orchestrator/validation/passthrough/selection.hpp"

namespace requal::providers {
namespace {

using remediation::PermanentError;

std::string card_of(const std::string& address) { return address.substr(0, address.rfind('.')); }

// An HCA is a part for each of its ports, and counts once.
Parts in_order(const Parts& parts, PartKind kind) {
  Parts chosen = parts_of_kinds(parts, {kind});
  std::ranges::stable_sort(chosen, {}, &Part::position);
  const auto repeats = std::ranges::unique(chosen, {}, &Part::position);
  chosen.erase(repeats.begin(), repeats.end());
  return chosen;
}

// A GPU's other functions, such as its sound, go with it.
const Part& part_at(const Host& host, const std::string& address) {
  const auto found = std::ranges::find_if(host.last_seen, [&](const Part& part) {
    return part.position == address ||
           (part.kind == PartKind::gpu && card_of(part.position) == card_of(address));
  });
  if (found == host.last_seen.end()) {
    throw PermanentError(fmt::format("its device {} is no part that {} is known to have; see `{}`",
                                     address, host.name,
                                     shell_words({"requal", "host", "adopt", host.name})));
  }
  return *found;
}

Part match_of(const Part& part, const Host& source, const Host& target, const Parts& offered) {
  const Parts theirs = in_order(source.last_seen, part.kind);
  const Parts ours = in_order(offered, part.kind);
  const auto ordinal = static_cast<size_t>(
      std::ranges::find(theirs, part.position, &Part::position) - theirs.begin());
  if (ordinal >= ours.size()) {
    throw PermanentError(fmt::format("it has {} number {} of {}, and {} has only {}",
                                     label_of(part.kind), ordinal + 1, source.name, target.name,
                                     ours.size()));
  }
  const Part& match = ours[ordinal];
  // Drives of any make are alike to a guest.
  if (part.kind != PartKind::drive && !part.pci_id.empty() && part.pci_id != match.pci_id) {
    throw PermanentError(fmt::format("{} of {} is a {}, and the node had a {}", describe(match),
                                     target.name, match.pci_id, part.pci_id));
  }
  return match;
}

}  // namespace

std::map<std::string, std::string> map_devices(const Strings& addresses, const Host& source,
                                               const Host& target, const HostFacts& target_facts,
                                               const Snapshot& target_files) {
  if (!target_facts.domains.empty()) {
    throw PermanentError(fmt::format("{} gives up no device, since it has the VM {}", target.name,
                                     printable(join(target_facts.domains), 500)));
  }
  const Parts offered = discover_parts(target_files.root());
  std::map<std::string, std::string> new_by_old;
  Parts wanted;
  for (const std::string& address : addresses) {
    const Part& part = part_at(source, address);
    const Part& match = wanted.emplace_back(match_of(part, source, target, offered));
    new_by_old[address] = address == part.position
                              ? match.position
                              : card_of(match.position) + address.substr(address.rfind('.'));
    if (target_facts.device(new_by_old[address]) == nullptr) {
      throw PermanentError(fmt::format("{} has no device {}", target.name, new_by_old[address]));
    }
  }
  Host uncapped = target;
  uncapped.recent_writes.clear();  // the weekly cap is on our runs, and not on a tenant
  for (const SetupTrouble& trouble :
       select_devices(uncapped, wanted, target_facts, target_files, unix_now_ms()).troubles) {
    throw PermanentError(
        fmt::format("on {}, {}. Remedy: {}", target.name, trouble.what, trouble.remedy));
  }
  return new_by_old;
}

}  // namespace requal::providers
