// Reboots, rebuilds, moves and removes tenants' VMs. Each try reads from the domains how far the
// last one got.
#include <algorithm>

#include <fmt/format.h>

#include "orchestrator/remediation/providers/device_map.hpp"
#include "orchestrator/remediation/providers/hooked_provider.hpp"
#include "orchestrator/remediation/providers/new_disks.hpp"
#include "orchestrator/remediation/providers/providers.hpp"
#include "orchestrator/remediation/providers/settings.hpp"

namespace requal::providers {
namespace {

using remediation::ActionOrder;
using remediation::PermanentError;
using remediation::Remedy;

constexpr Seconds kUsualShutdownLimit{120};
constexpr Seconds kOtherTryLimit{60};
constexpr size_t kMostKeysKept = 16;

struct LibvirtSettings {
  Recipe recipe;
  std::string pool;
  Seconds shutdown_limit;
  Strings scratch;  // patterns of volumes' paths
};

Progress progress_of(const std::optional<TenantFacts>& facts) {
  return facts ? Definition(facts->xml).progress() : Progress{};
}

TenantFacts existing(const TenantVm& vm, std::optional<TenantFacts> facts) {
  if (!facts) {
    throw PermanentError("its host has no domain named " + printable(vm.name()));
  }
  return std::move(*facts);
}

void save(TenantVm& vm, const Progress& progress) {
  Definition definition(existing(vm, vm.describe()).xml);
  definition.set_progress(progress);
  vm.define(definition.xml());
}

void start(TenantVm& vm, const Progress& progress) {
  vm.start(progress.root_disk, progress.root_bytes);
  if (progress.autostarts) {
    vm.set_autostart();
  }
}

void finish(TenantVm& vm, const Progress& progress) {
  Strings keys = progress.done_keys;
  keys.insert(keys.begin(), progress.key);
  keys.resize(std::min(keys.size(), kMostKeysKept));
  save(vm, {.key = progress.key,
            .old_volumes = progress.old_volumes,
            .left_volumes = progress.left_volumes,
            .done_keys = keys});
}

// One try at one action.
class ActionTry {
 public:
  ActionTry(const Site& site, const LibvirtSettings& settings, const ActionOrder& order,
            std::stop_token stop)
      : site_(site),
        settings_(settings),
        order_(order),
        stop_(std::move(stop)),
        host_(host_named(order.host)),
        vm_(vm_on(host_)),
        stem_(site.state_dir / "nodes" / content_id(order.node)) {
    fs::create_directories(stem_.parent_path());
    lock_ = lock_file(stem_.string() + ".lock", Deadline(kOtherTryLimit), stop_);
  }

  void carry_out() {
    if (order_.action == Remedy::remove) {
      remove();
    } else if (const std::optional<Host> target = new_host()) {
      move_to(*target);
    } else {
      renew_in_place();
    }
  }

  // The refusals of a first try, which makes them again since much may change during a drain.
  void vet() {
    if (order_.action == Remedy::remove) {
      return;
    }
    const std::optional<Host> target = new_host();
    const TenantFacts old = existing(vm_, vm_.describe());
    expect_no_unfinished_move(progress_of(old));
    if (order_.action != Remedy::reboot) {
      sizes_of(old, settings_.scratch);
    }
    if (target) {
      TenantVm copy = vm_on(*target);
      make_room(*target, copy);
      definition_on(*target, copy, old);
      expect_lasting_disks(old, *target, copy);
    }
  }

  bool has_moved() {
    if (order_.action == Remedy::remove) {
      return read_attribute(removal_record()) == order_.key;
    }
    const std::optional<Host> target = new_host();
    return target && progress_of(vm_on(*target).describe()).has_done(order_.key);
  }

  void delete_old_disks() {
    Progress progress = progress_of(vm_.describe());
    if (progress.stage != Stage::done ||
        (progress.old_volumes.empty() && progress.left_volumes.empty())) {
      return;
    }
    delete_disposable(vm_, std::exchange(progress.old_volumes, {}));
    const std::string why = delete_left_volumes(progress);
    save(vm_, progress);
    if (!why.empty()) {
      throw std::runtime_error(why);
    }
  }

 private:
  [[nodiscard]] Host host_named(const std::string& name) const {
    auto host = Store(site_.state_dir, site_.actor).read().find_host(name);
    if (!host) {
      throw PermanentError(name.empty() ? "its host is not known"
                                        : "there is no host " + printable(name));
    }
    return std::move(*host);
  }

  // Nothing if the node stays where it is.
  [[nodiscard]] std::optional<Host> new_host() const {
    Host target = order_.target_host.empty() ? host_ : host_named(order_.target_host);
    if (order_.action != Remedy::reboot && target.name != host_.name) {
      return target;
    }
    if (order_.action == Remedy::migrate) {
      throw PermanentError("no other host is reserved for it");
    }
    return std::nullopt;
  }

  // A server that wakes in mid-action must not go on with what another has finished.
  [[nodiscard]] TenantVm vm_on(const Host& host) const {
    return {site_.worker_of(host), order_.node, settings_.pool, stop_,
            [this] { expect_lease(site_, order_); }};
  }

  void expect_no_unfinished_move(const Progress& progress) const {
    if (progress.stage == Stage::waiting) {
      throw PermanentError(fmt::format(
          "the domain on {} is left from an unfinished move, and the node may be running elsewhere",
          host_.name));
    }
  }

  // What an action that was given up left to do is carried into this one.
  [[nodiscard]] Progress take_over(Progress progress, Stage stage) const {
    expect_no_unfinished_move(progress);
    progress.key = order_.key;
    progress.stage = stage;
    return progress;
  }

  void renew_in_place() {
    const TenantFacts old = existing(vm_, vm_.describe());
    Definition definition(old.xml);
    Progress progress = definition.progress();
    if (progress.has_done(order_.key)) {
      return;
    }
    if (progress.key != order_.key || progress.stage != Stage::starting) {
      progress = take_over(progress, Stage::starting);
      const auto power_off = [&] { vm_.power_off(settings_.shutdown_limit); };
      if (order_.action == Remedy::reboot) {
        power_off();
        save(vm_, progress);
      } else {
        const DiskSizes sizes = sizes_of(old, settings_.scratch);
        progress.root_disk = sizes.root;
        progress.root_bytes = sizes.root_bytes;
        std::ranges::copy(disposable_volumes(old, settings_.scratch),
                          std::back_inserter(progress.old_volumes));
        definition.set_progress(progress);
        define_with_new_disks(vm_, definition, sizes, settings_.recipe, order_.key, power_off);
        audit_replaced(old);
      }
    }
    start(vm_, progress);
    finish(vm_, progress);
  }

  void move_to(const Host& target) {
    TenantVm copy = vm_on(target);
    Progress progress = progress_of(copy.describe());
    if (progress.has_done(order_.key)) {
      return;
    }
    const std::optional<TenantFacts> old = vm_.describe();
    if (progress_of(old).has_done(order_.key)) {
      return;  // and it has come back since
    }
    if (progress.key != order_.key) {
      make_room(target, copy);
      progress = define_copy(existing(vm_, old), target, copy);
    }
    if (progress.stage == Stage::waiting && old) {
      expect_lasting_disks(*old, target, copy);
    }
    vm_.power_off(settings_.shutdown_limit);
    progress.stage = Stage::starting;
    save(copy, progress);
    start(copy, progress);
    if (old) {  // should it outlast this try, no later action may start it beside its copy
      Progress left = progress_of(old);
      left.stage = Stage::waiting;
      save(vm_, left);
      audit_replaced(*old);
      vm_.undefine({});
    }
    finish(copy, progress);
  }

  // A move that was given up may have left a copy that never ran.
  static void make_room(const Host& target, TenantVm& copy) {
    if (const std::optional<TenantFacts> there = copy.describe();
        there && progress_of(there).stage != Stage::waiting) {
      throw PermanentError(fmt::format("{} has a domain of that name already", target.name));
    }
    discard_copy(copy);
  }

  // With the target's devices, and still the old disks.
  Definition definition_on(const Host& target, TenantVm& copy, const TenantFacts& old) const {
    if (target.state != HostState::allocated) {
      throw PermanentError(
          fmt::format("{} is {}, and no longer reserved", target.name, name_of(target.state)));
    }
    Definition definition(old.xml);
    if (const Strings addresses = definition.host_devices(); !addresses.empty()) {
      if (target.is_embedded()) {
        throw PermanentError(target.name + " has no URI, and so gives no device to a VM");
      }
      const HostFacts facts = read_facts(copy.inspect_host());
      definition.replace_host_devices(
          map_devices(addresses, host_, target, facts, Snapshot(target.uri, facts)), facts);
    }
    return definition;
  }

  // All that can refuse the move comes before the old VM is stopped.
  Progress define_copy(const TenantFacts& old, const Host& target, TenantVm& copy) {
    Definition definition = definition_on(target, copy, old);
    const DiskSizes sizes = sizes_of(old, settings_.scratch);
    Progress progress = take_over(definition.progress(), Stage::waiting);
    progress.root_disk = sizes.root;
    progress.root_bytes = sizes.root_bytes;
    progress.autostarts = progress.autostarts || old.autostarts;
    Strings& left = progress.left_volumes[host_.name];
    std::ranges::move(std::exchange(progress.old_volumes, {}), std::back_inserter(left));
    std::ranges::copy(disposable_volumes(old, settings_.scratch), std::back_inserter(left));
    definition.set_progress(progress);
    define_with_new_disks(copy, definition, sizes, settings_.recipe, order_.key);
    return progress;
  }

  void expect_lasting_disks(const TenantFacts& old, const Host& target, TenantVm& copy) {
    const std::string why = why_disks_cannot_follow(vm_, old, copy, settings_.scratch);
    if (!why.empty()) {
      discard_copy(copy);
      throw PermanentError(fmt::format("it cannot move to {}: {}", target.name, why));
    }
  }

  // Of a domain that has never run. Its other disks are the node's.
  static void discard_copy(TenantVm& copy) {
    if (const std::optional<TenantFacts> facts = copy.describe()) {
      copy.undefine(disposable_volumes(*facts, {}));
    }
  }

  // Nothing else would tell a person of a volume that no domain names any more.
  void audit_kept(const Strings& paths) const {
    Store store(site_.state_dir, site_.actor);
    Transaction transaction = store.write();
    for (const std::string& path : paths) {
      transaction.audit(host_.name, "volume kept",
                        fmt::format("{}, which {} had before its {}", printable(path),
                                    printable(order_.node), name_of(order_.action)));
    }
    transaction.commit();
  }

  void audit_replaced(const TenantFacts& old) const {
    Strings paths = lasting_volumes(old, settings_.scratch);
    for (const Disk& disk : Definition(old.xml).disks()) {
      if (disk.role == DiskRole::data && old.volumes.contains(disk.name)) {
        std::erase(paths, old.volumes.at(disk.name).path);  // the node still has it
      }
    }
    audit_kept(paths);
  }

  // An action that an older release began has listed persistent disks too.
  void delete_disposable(TenantVm& vm, Strings paths) const {
    std::erase_if(paths,
                  [&](const std::string& path) { return !is_disposable(path, settings_.scratch); });
    if (!paths.empty()) {
      vm.delete_volumes(paths);
    }
  }

  // Takes out of `progress` what it deletes. Returns why a host's are left; empty if none are.
  std::string delete_left_volumes(Progress& progress) const {
    std::string why;
    std::erase_if(progress.left_volumes, [&](const auto& left) {
      try {
        if (const auto host = Store(site_.state_dir, site_.actor).read().find_host(left.first)) {
          TenantVm there = vm_on(*host);
          delete_disposable(there, left.second);
        }
        return true;
      } catch (const std::runtime_error& error) {
        why = fmt::format("{} on {} could not be deleted: {}", printable(join(left.second)),
                          left.first, error.what());
        return false;
      }
    });
    return why;
  }

  void discard_node(const TenantFacts& facts) {
    Progress progress = Definition(facts.xml).progress();
    // A copy that waits names volumes that the node may still have.
    if (progress.stage == Stage::waiting) {
      discard_copy(vm_);
      return;
    }
    Strings kept = lasting_volumes(facts, settings_.scratch);
    if (const std::string why = delete_left_volumes(progress); !why.empty()) {
      kept.push_back(why);
    }
    audit_kept(kept);
    delete_disposable(vm_, progress.old_volumes);
    vm_.undefine(disposable_volumes(facts, settings_.scratch));
  }

  // No domain is left to remember the key, and another may be given the name.
  [[nodiscard]] fs::path removal_record() const { return stem_.string() + ".removed"; }

  void remove() {
    if (!has_moved()) {
      vm_.power_off(settings_.shutdown_limit);
      if (const std::optional<TenantFacts> facts = vm_.describe()) {
        discard_node(*facts);
      }
      write_file(removal_record(), order_.key);
    }
  }

  const Site& site_;
  const LibvirtSettings& settings_;
  const ActionOrder& order_;
  std::stop_token stop_;
  Host host_;
  TenantVm vm_;
  fs::path stem_;  // of the node's files in the state folder
  UniqueFd lock_;
};

class LibvirtProvider final : public remediation::Provider {
 public:
  LibvirtProvider(Site site, LibvirtSettings settings)
      : site_(std::move(site)), settings_(std::move(settings)) {}

  [[nodiscard]] remediation::ProviderTraits traits() const override {
    return {.repeats_safely = true, .uses_our_hosts = true};
  }

  void vet(const ActionOrder& order, const std::stop_token& stop) override {
    try_at(order, stop).vet();
  }

  bool has_moved(const ActionOrder& order, const std::stop_token& stop) override {
    return try_at(order, stop).has_moved();
  }

  void act(const ActionOrder& order, const std::stop_token& stop) override {
    try_at(order, stop).carry_out();
  }

  void delete_old_disks(const ActionOrder& order, const std::stop_token& stop) override {
    ActionTry(site_, settings_, order, stop).delete_old_disks();
  }

 private:
  [[nodiscard]] ActionTry try_at(const ActionOrder& order, const std::stop_token& stop) const {
    if (order.action < Remedy::reboot || order.key.empty()) {
      throw PermanentError("an order needs a key, and an action that does something to a VM");
    }
    if (order.node.starts_with(kTestVmPrefix)) {
      throw PermanentError(
          fmt::format("names that begin with {} are those of test VMs", kTestVmPrefix));
    }
    return {site_, settings_, order, stop};
  }

  Site site_;
  LibvirtSettings settings_;
};

Strings scratch_patterns(const ConfigNode& settings) {
  for (const ConfigNode& pattern : settings.items_at("scratch")) {
    if (!pattern.text().starts_with('/')) {
      pattern.fail("scratch: give a volume's whole path, such as /var/lib/libvirt/images/*.qcow2");
    }
  }
  return settings.texts_at("scratch");
}

}  // namespace
}  // namespace requal::providers

namespace requal {

std::unique_ptr<remediation::Provider> make_libvirt_provider(const ConfigNode& settings,
                                                             const fs::path& folder,
                                                             const Site& site) {
  settings.allow_only({"image", "user_data", "meta_data", "network_config", "pool", "scratch",
                       "shutdown_deadline"});
  const std::string pool = settings.text_at("pool");
  return providers::with_hooks(
      std::make_unique<providers::LibvirtProvider>(
          site,
          providers::LibvirtSettings{
              providers::read_recipe(settings, folder), pool.empty() ? kPoolName : pool,
              time_at(settings, "shutdown_deadline", providers::kUsualShutdownLimit),
              providers::scratch_patterns(settings)}),
      site);
}

}  // namespace requal
