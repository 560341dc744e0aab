#pragma once
// For tests only: a made-up host, as its files and as libvirt would describe it.
#include "harness/testing.hpp"
#include "orchestrator/validation/passthrough/survey.hpp"
#include "orchestrator/validation/vm/domain.hpp"
#include "platform/pci.hpp"

namespace requal {

class RackHost : public FakeMachine {
 public:
  struct Device {
    std::string address;
    std::string id;
    std::string class_code;
    int node = 0;
    Strings bridges;
    std::string driver;
    Strings group_mates;
  };

  RackHost() {
    record.permits.kinds = {PartKind::gpu, PartKind::nvswitch, PartKind::hca};
    script("tools/id", "echo 0");
  }

  Device& add(Device device) {
    const std::string folder = add_pci(device.address, device.id, device.class_code);
    const uint64_t gib = device.id == "10de:2901" ? 256 : 128;
    const uint64_t bytes = device.class_code == "030200" ? gib << 30U : uint64_t{32} << 20U;
    write(folder + "/resource",
          fmt::format("{:#018x} {:#018x} 0x14220c\n0x0 0x0 0x0\n", bytes, (2 * bytes) - 1));
    if (device.class_code == "010802") {
      const int number = static_cast<int>(record.permits.drive_serials.size());
      add_drive(0, number);
      fs::remove_all(*this / "sys/bus/pci/devices/0000:00:00.0");
      write(fmt::format("sys/class/nvme/nvme{}/address", number), device.address);
      record.permits.drive_serials.push_back(fmt::format("SN{}", number));
      device.driver = "nvme";
    }
    return devices.emplace_back(std::move(device));
  }

  // From `lspci -vvv` of a machine: its tree, and its NUMA nodes.
  void add_from_lspci(const std::string& text) {
    std::map<std::string, std::string> bridge_by_bus;
    for (const std::string& block : split(replace_all(text, "\n\n", "\f"), "\f")) {
      const std::string bus = block.substr(0, 2);
      Device device{.address = "0000:" + block.substr(0, 7),
                    .node = contains(block, "NUMA node: 1") ? 1 : 0};
      for (std::string at = bus; bridge_by_bus.contains(at); at = bridge_by_bus[at].substr(5, 2)) {
        device.bridges.insert(device.bridges.begin(), bridge_by_bus[at]);
      }
      if (const size_t below = block.find("secondary="); below != std::string::npos) {
        bridge_by_bus[block.substr(below + 10, 2)] = device.address;
      }
      for (const auto& [sign, id, class_code] : {std::tuple{"PCI bridge", "1000:c030", "060400"},
                                                 {"Device 2330", "10de:2330", "030200"},
                                                 {"Device 22a3", "10de:22a3", "068000"},
                                                 {"ConnectX-7", "15b3:1021", "020000"},
                                                 {"ConnectX-6", "15b3:101d", "020000"},
                                                 {"Non-Volatile", "1344:51c3", "010802"}}) {
        if (contains(block, sign)) {
          device.id = id;
          device.class_code = class_code;
          add(device);
        }
      }
    }
  }

  [[nodiscard]] HostReport report() const {
    HostReport described{
        .capabilities = fmt::format("<capabilities><host><cpu><maxphysaddr mode='emulate' "
                                    "bits='46'/></cpu><topology><cells>{}{}</cells>"
                                    "</topology></host><guest><arch name='x86_64'><domain "
                                    "type='{}'/></arch></guest></capabilities>",
                                    cell(0), cell(1), has_kvm ? "kvm" : "qemu"),
        .domain_capabilities =
            "<domainCapabilities><os><enum "
            "name='firmware'><value>efi</value></enum></os></domainCapabilities>",
        .free_pages = {{0, kMiB, free_gib_pages}, {1, kMiB, free_gib_pages}},
        .domains = domains};
    for (const Device& device : devices) {
      described.devices.push_back(describe(device));
    }
    return described;
  }

  // By the real script, which takes this host's folder for its root.
  [[nodiscard]] Snapshot snapshot() const {
    return {
        Command{.argv = {is_reached_by_ssh ? "sh" : "false", "-s", path()},
                .environment = {"PATH=" + (*this / "tools").string() + ":" + environment("PATH")}},
        read_facts(report())};
  }

  [[nodiscard]] Survey survey(const std::string& profile_name,
                              const JobChoices& choices = {}) const {
    const Catalog catalog = read_catalog(REQUAL_BIN_DIR);
    const Profile profile = load_profile(profile_name, catalog);
    const Job job = make_job(load_plan("revalidate", catalog), profile, choices, catalog);
    return plan_passthrough(record, job.header.criteria, profile.vm, read_facts(report()),
                            snapshot());
  }

  Host record{.name = "h"};
  std::vector<Device> devices;
  Strings domains;
  bool has_kvm = true;
  bool has_iommu = true;
  bool is_reached_by_ssh = true;
  uint64_t free_gib_pages = 900;

 private:
  // 48 cores of two threads.
  static std::string cell(int node) {
    std::string cpus;
    for (const int thread : {0, 96}) {
      for (int core = 48 * node; core < 48 * (node + 1); ++core) {
        cpus += fmt::format("<cpu id='{}' siblings='{},{}'/>", core + thread, core, core + 96);
      }
    }
    return fmt::format("<cell id='{}'><memory unit='KiB'>1056000000</memory><cpus>{}</cpus></cell>",
                       node, cpus);
  }

  [[nodiscard]] std::string describe(const Device& device) const {
    std::string group;
    Strings members = device.group_mates;
    members.push_back(device.address);
    for (const std::string& member : has_iommu ? members : Strings{}) {
      const Strings at = split(member, ":.");
      group += fmt::format("<address domain='0x{}' bus='0x{}' slot='0x{}' function='0x{}'/>", at[0],
                           at[1], at[2], at[3]);
    }
    const Strings at = split(device.address, ":.");
    const auto number = [&](size_t field) { return std::stoi(at[field], nullptr, 16); };
    return fmt::format(
        "<device><path>/sys/devices/pci0000:00/{}/{}</path><driver><name>{}</name></driver>"
        "<capability type='pci'><class>0x{}</class><domain>{}</domain><bus>{}</bus><slot>{}</slot>"
        "<function>{}</function><product id='0x{}'/><vendor id='0x{}'/><iommuGroup>{}</iommuGroup>"
        "<numa node='{}'/><pci-express><link validity='sta' speed='{}' width='16'/></pci-express>"
        "</capability></device>",
        join(device.bridges, "/"), device.address, device.driver, device.class_code, number(0),
        number(1), number(2), number(3), device.id.substr(5), device.id.substr(0, 4), group,
        device.node, device.class_code == "030200" ? 2.5 : 32);
  }
};

inline DomainSpec domain_for(const Topology& topology) {
  DomainSpec domain{.name = "test",
                    .kernel = "/k",
                    .initramfs = "/i",
                    .root_disk = "/r",
                    .console_log = "/c",
                    .has_uefi = true,
                    .uefi_variables = "/v"};
  domain.shape(topology);
  return domain;
}

}  // namespace requal
