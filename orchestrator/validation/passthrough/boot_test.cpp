// Boots the H100 domain under OVMF, with an emulated device in the place of each of the host's.
#include "orchestrator/testing.hpp"
#include "orchestrator/validation/passthrough/testing.hpp"
#include "orchestrator/validation/vm/xml.hpp"

namespace requal {
namespace {

constexpr uint64_t kGpuBarBytes = uint64_t{128} << 30U;

// A GPU's stand-in has a BAR of the real size.
std::string with_stand_in_devices(const DomainSpec& domain) {
  pugi::xml_document document;
  document.load_string(domain_xml(domain).c_str());
  pugi::xml_node devices = document.child("domain").child("devices");
  const pugi::xml_node arguments = document.child("domain").child("qemu:commandline");
  for (const PassedDevice& device : domain.topology.devices()) {
    const pugi::xml_node real = devices.child("hostdev");
    if (device.kind == PartKind::gpu) {
      const json::object stand_in{
          {"driver", "pci-testdev"},
          {"membar", kGpuBarBytes},
          {"bus", std::string("pci.") + real.child("address").attribute("bus").value()}};
      xml::add(arguments, "qemu:arg", {{"value", "-device"}});
      xml::add(arguments, "qemu:arg", {{"value", dump_json(stand_in)}});
    } else {
      pugi::xml_node stand_in = xml::add(devices, "rng", {{"model", "virtio"}});
      xml::add(stand_in, "backend", {{"model", "builtin"}});
      stand_in.append_copy(real.child("address"));
    }
    devices.remove_child(real);
  }
  return xml::text_of(document);
}

// For each device: its address, its NUMA node, its root port, and where its third BAR starts and
// ends. Then the CPUs of each NUMA node that has memory.
constexpr const char* kLookAround = R"sh(
for device in /sys/bus/pci/devices/*; do
  echo "seen ${device##*/} $(cat $device/numa_node) $(readlink -f $device | cut -d/ -f5)" \
    "$(sed -n 3p $device/resource | cut -d' ' -f1,2)"
done
cd /sys/devices/system/node
echo "memory on $(cat has_memory), CPUs $(cat node*/cpulist | tr '\n' /)"
echo seen all; sleep 600)sh";

struct SeenDevice {
  std::string place;  // "NUMA-NODE ROOT-PORT"
  uint64_t bar_start = 0;
  uint64_t bar_end = 0;
};

class H100Tree : public ProgramTest {
 protected:
  // Only its size is cut down to this machine's. Its cells are unequal, and each is in two nodes,
  // as if part of it were on huge pages.
  [[nodiscard]] std::map<std::string, SeenDevice> seen_by_guest(Topology topology) const {
    topology.huge_page_kib = 0;
    topology.binds_memory = false;
    for (size_t cpus = 1; GuestCell & cell : topology.cells) {
      cell.memory_mib = 384;
      cell.huge_mib = 256;
      cell.host_cpus.resize(cpus++);
    }
    script("programs/requal-agent", kLookAround);
    const Image image = ensure_image(*this / "programs", {}, {});
    DomainSpec domain = domain_for(topology);
    domain.emulate();
    domain.kernel = image.kernel;
    domain.initramfs = image.initramfs;
    domain.root_disk = image.root_disk;
    domain.console_log = *this / "console.log";
    domain.uefi_variables = *this / "variables.fd";
    TestVm vm({site.programs_dir, *this / "host", ""}, domain.name, 1);
    vm.create_paused(with_stand_in_devices(domain), kLimit);
    vm.resume();
    const Deadline deadline(kLimit);
    while (!contains(read_attribute(domain.console_log).value_or(""), "seen all") &&
           vm.state() == VmState::running && !deadline.passed()) {
      sleep_for(Seconds(0.5));
    }
    vm.destroy();
    std::map<std::string, SeenDevice> seen;
    for (const std::string& line : split(slurp(domain.console_log), "\r\n")) {
      if (const Strings words = split(line, " "); words.size() == 6 && words[0] == "seen") {
        seen[words[1]] = {words[2] + " " + words[3], std::stoull(words[4], nullptr, 16),
                          std::stoull(words[5], nullptr, 16)};
      }
    }
    return seen;
  }
};

TEST_F(H100Tree, TheGuestSeesEachGpuWithIts128GiBBarBesideItsHcaOnItsOwnNode) {
  REQUIRE_REFERENCE_DATA();
  RackHost host;
  host.add_from_lspci(slurp(reference_data() / "samples/topology/lspci-vvv-hgx-h100.txt"));
  const Survey survey = host.survey("hgx-h100");
  auto seen = seen_by_guest(survey.topology);
  ASSERT_FALSE(seen.empty()) << slurp(*this / "console.log");
  for (const PassedDevice& device : survey.topology.devices()) {
    EXPECT_TRUE(seen.contains(device.guest_address))
        << device.host_address << " as " << device.guest_address;
  }
  const auto seen_at = [&](const std::string& bus) {
    return seen[std::ranges::find(survey.parts, "0000:" + bus + ":00.0", &Part::position)->address];
  };
  std::set<std::string> places;
  std::set<uint64_t> bars;
  for (const auto& [gpu, hca, node] : {std::tuple{"19", "1a", "0 "},
                                       {"3b", "3c", "0 "},
                                       {"4c", "4d", "0 "},
                                       {"5d", "5e", "0 "},
                                       {"9b", "9c", "1 "},
                                       {"bb", "bc", "1 "},
                                       {"cb", "cc", "1 "},
                                       {"db", "dc", "1 "}}) {
    const SeenDevice device = seen_at(gpu);
    EXPECT_THAT(device.place, AllOf(seen_at(hca).place, testing::StartsWith(node))) << gpu;
    places.insert(device.place);
    EXPECT_EQ(device.bar_end - device.bar_start + 1, kGpuBarBytes) << gpu;
    EXPECT_GE(device.bar_start, kGpuBarBytes) << gpu << ": one that is not assigned starts at 0";
    bars.insert(device.bar_start / kGpuBarBytes);
  }
  EXPECT_EQ(places.size(), 8);
  EXPECT_EQ(bars.size(), 8);
  EXPECT_THAT(slurp(*this / "console.log"), HasSubstr("memory on 0-3, CPUs 0/1-2///"));
}

}  // namespace
}  // namespace requal
