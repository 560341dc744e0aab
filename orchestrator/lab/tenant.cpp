#include "orchestrator/lab/tenant.hpp"

#include <fmt/format.h>

#include "health/report.hpp"
#include "health/sources/sources.hpp"
#include "orchestrator/lab/lab.hpp"
#include "orchestrator/remediation/providers/new_disks.hpp"
#include "orchestrator/validation/vm/xml.hpp"
#include "platform/error.hpp"

namespace requal::lab {
namespace {

using xml::add;

constexpr const char* kCommandChannel = "requal.commands";
constexpr double kMemoryBytes = 384 * kMiB;
constexpr uint64_t kScratchBytes = 16 * kMiB;
constexpr Seconds kCommandLimit{300};  // with the boot before it
constexpr Seconds kBetweenTries{0.5};

Host host_named(const Site& site, const std::string& name) {
  Store store(site.state_dir, site.actor);
  Transaction transaction = store.read();
  return lab_host(transaction, name);
}

// A test VM's, with a tenant's devices. It names no file of its host but its disks, so it can move.
std::string tenant_xml(const std::string& name, const Image& image) {
  DomainSpec spec{.name = name,
                  .memory_bytes = kMemoryBytes,
                  .kernel = image.unpacked_kernel,
                  .initramfs = image.initramfs};
  spec.emulate();
  spec.kernel_arguments.emplace_back("requal_tenant=1");
  pugi::xml_document document;
  document.load_string(domain_xml(spec).c_str());
  document.child("domain").remove_child("on_reboot");
  pugi::xml_node devices = document.child("domain").child("devices");
  for (const char* device : {"disk", "serial", "channel"}) {
    devices.remove_child(device);
  }
  for (const auto& [disk_name, serial] : {std::pair{"vda", "root"}, {"vdb", "scratch"}}) {
    const pugi::xml_node disk = add(devices, "disk", {{"device", "disk"}});
    add(disk, "target", {{"dev", disk_name}, {"bus", "virtio"}});
    add(disk, "serial", {}, serial);
  }
  add(devices, "serial", {{"type", "stdio"}});  // into libvirt's log of the domain
  for (const char* channel : {health::kHealthChannel, kCommandChannel}) {
    add(add(devices, "channel", {{"type", "unix"}}), "target",
        {{"type", "virtio"}, {"name", channel}});
  }
  return xml::text_of(document);
}

// A VM that has been defined may not have been started yet.
LineStream await_channel(TenantVm& vm, const Deadline& deadline) {
  while (true) {
    try {
      return vm.open_channel(kCommandChannel);
    } catch (const std::runtime_error&) {
      if (deadline.passed() || !vm.describe()) {
        throw;
      }
    }
    sleep_for(kBetweenTries);
  }
}

}  // namespace

fs::path tenant_image(const Site& site) {
  return ensure_image(site.programs_dir, {}, {}).root_disk;
}

void start_tenant(const Site& site, const std::string& host, const std::string& name) {
  TenantVm vm(site.worker_of(host_named(site, host)), name);
  if (vm.describe()) {
    throw InputError(fmt::format("{} has a VM named {} already", host, printable(name)));
  }
  const Image image = ensure_image(site.programs_dir, {}, {});
  providers::Definition definition(tenant_xml(name, image));
  define_with_new_disks(vm, definition, {.root = "vda", .scratch_bytes = {{"vdb", kScratchBytes}}},
                        {.image = image.root_disk}, new_run_id());
  vm.start();
}

// images/tenant.sh is the other end.
std::string run_in_tenant(const Site& site, const std::string& host, const std::string& name,
                          const Strings& argv) {
  const WorkerAddress worker = site.worker_of(host_named(site, host));
  const Deadline deadline(kCommandLimit);
  // The channel takes one caller at a time.
  const UniqueFd lock =
      lock_file(open_host_dir(worker.host_dir) / (content_id(name) + ".lock"), deadline);
  TenantVm vm(worker, name);
  LineStream channel = await_channel(vm, deadline);
  const std::string id = std::to_string(fresh_seed());
  std::string request = id;
  for (const std::string& argument : argv) {
    request += " :" + to_base64(argument);
  }
  channel.send(request, deadline);
  while (const auto line = channel.receive(deadline)) {
    if (const Strings words = split(*line, " "); words.size() == 3 && words[0] == id) {
      std::string output = from_base64(words[2].substr(1));
      if (words[1] != "0") {
        throw std::runtime_error(fmt::format("in {}, `{}` exited with status {}: {}", name,
                                             shell_words(argv), words[1], last_lines(output)));
      }
      return output;
    }
  }
  throw TimeoutError(fmt::format("{} did not answer within {}; its console is in {}", name,
                                 format_duration(kCommandLimit),
                                 (worker.host_dir / "vm/log/qemu").string()));
}

void lose_gpu(const Site& site, const std::string& host, const std::string& name) {
  run_in_tenant(site, host, name,
                {"sh", "-c", R"(echo "$0" >/dev/kmsg)",
                 "NVRM: Xid (PCI:0000:00:18): 79, GPU has fallen off the bus."});
}

void remove_tenants(const Site& site, const Host& host) {
  const WorkerAddress worker = site.worker_of(host);
  // Starting libvirt takes a while, and most hosts have never had a tenant.
  if (!fs::exists(worker.host_dir / kVolumesFolder)) {
    return;
  }
  for (const std::string& name : TenantVm(worker, "").host_domains()) {
    TenantVm vm(worker, name);
    if (const auto facts = name.starts_with(kTestVmPrefix) ? std::nullopt : vm.describe()) {
      vm.power_off(Seconds(0));
      vm.undefine(providers::disposable_volumes(*facts, {}));
    }
  }
}

Command host_agent_command(const Site& site, const std::string& host, const std::string& server_url,
                           const fs::path& token_file) {
  const Host record = host_named(site, host);
  const fs::path folder = open_host_dir(site.host_dir(record));
  const fs::path root = folder / "sysroot";
  fs::create_directories(root / "sys");
  Strings sources;
  for (const auto make : health::source_makers()) {
    sources.push_back(make({.root = root}).name);
  }
  Strings argv{site.programs_dir / "requal-agent",
               "watch",
               "--side=host",
               "--metrics=off",
               "--name=" + record.name,
               "--sysroot=" + root.string(),
               "--guests=" + (folder / "vm/run/qemu").string(),
               "--skip=" + join(sources, ",")};
  if (!server_url.empty()) {
    argv.push_back("--server=" + server_url);
  }
  if (!token_file.empty()) {
    argv.push_back("--token-file=" + token_file.string());
  }
  return {.argv = argv, .environment = {"REQUAL_SERVER=", "REQUAL_TOKEN="}};
}

}  // namespace requal::lab
