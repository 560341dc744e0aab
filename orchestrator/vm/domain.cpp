#include "orchestrator/vm/domain.hpp"

#include <sstream>

#include <fmt/format.h>
#include <pugixml.hpp>

#include "harness/channel.hpp"

namespace requal {
namespace {

using Attributes = std::initializer_list<std::pair<const char*, std::string>>;

pugi::xml_node add(pugi::xml_node parent, const char* name, Attributes attributes = {},
                   const std::string& text = "") {
  pugi::xml_node node = parent.append_child(name);
  for (const auto& [key, value] : attributes) {
    node.append_attribute(key) = value.c_str();
  }
  if (!text.empty()) {
    node.text() = text.c_str();
  }
  return node;
}

void add_devices(pugi::xml_node devices, const DomainSpec& spec) {
  const pugi::xml_node disk = add(devices, "disk", {{"type", "file"}, {"device", "disk"}});
  add(disk, "driver", {{"name", "qemu"}, {"type", "raw"}});
  add(disk, "source", {{"file", spec.root_disk}});
  add(disk, "target", {{"dev", "vda"}, {"bus", "virtio"}});
  add(disk, "readonly");
  add(add(devices, "serial", {{"type", "file"}}), "source", {{"path", spec.console_log}});
  add(add(devices, "channel", {{"type", "unix"}}), "target",
      {{"type", "virtio"}, {"name", kChannelName}});
  add(devices, "controller", {{"type", "usb"}, {"model", "none"}});
  add(devices, "memballoon", {{"model", "none"}});
}

}  // namespace

std::string domain_xml(const DomainSpec& spec) {
  pugi::xml_document document;
  const pugi::xml_node domain = add(document, "domain",
                                    {{"type", spec.kvm ? "kvm" : "qemu"},
                                     {"xmlns:qemu", "http://libvirt.org/schemas/domain/qemu/1.0"}});
  add(domain, "name", {}, spec.name);
  add(domain, "memory", {{"unit", "MiB"}}, fmt::format("{:.0f}", spec.memory_bytes / kMiB));
  add(domain, "vcpu", {}, std::to_string(spec.cpus));
  const pugi::xml_node os = add(domain, "os");
  add(os, "type", {{"arch", "x86_64"}, {"machine", "q35"}}, "hvm");
  add(os, "kernel", {}, spec.kernel);
  add(os, "initrd", {}, spec.initramfs);
  add(os, "cmdline", {}, "console=ttyS0 loglevel=4 panic=-1 " + join(spec.kernel_arguments, " "));
  add(add(domain, "features"), "acpi");
  if (spec.kvm) {
    add(domain, "cpu", {{"mode", "host-passthrough"}});
  } else {
    // The oldest CPU that runs current software. Newer instructions are slower to emulate.
    add(add(domain, "cpu", {{"mode", "custom"}, {"check", "none"}}), "model", {}, "Nehalem");
  }
  add(domain, "on_reboot", {}, "destroy");
  add_devices(add(domain, "devices"), spec);
  if (!spec.qemu_arguments.empty()) {
    const pugi::xml_node command_line = add(domain, "qemu:commandline");
    for (const std::string& argument : spec.qemu_arguments) {
      add(command_line, "qemu:arg", {{"value", argument}});
    }
  }
  std::ostringstream text;
  document.save(text, "  ", pugi::format_default | pugi::format_no_declaration);
  return text.str();
}

}  // namespace requal
