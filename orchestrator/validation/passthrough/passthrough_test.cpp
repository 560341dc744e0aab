#include <pugixml.hpp>

#include "orchestrator/validation/passthrough/testing.hpp"
#include "orchestrator/validation/passthrough/wiring.hpp"
#include "platform/json.hpp"
#include "results/inventory.hpp"

namespace requal {
namespace {

Strings codes(const Survey& survey, Gravity gravity) {
  Strings found;
  for (const SetupTrouble& trouble : survey.troubles) {
    if (trouble.gravity == gravity) {
      found.push_back(join(trouble.parts) + (trouble.parts.empty() ? "" : " ") + trouble.code);
    }
  }
  return found;
}

// "gpu hca" for each branch that has a GPU, by cell.
std::vector<Strings> branches_with_gpus(const Topology& topology) {
  std::vector<Strings> cells;
  for (const GuestCell& cell : topology.cells) {
    Strings& branches = cells.emplace_back();
    for (const Branch& branch : cell.branches) {
      Strings kinds;
      for (const Card& card : branch) {
        kinds.push_back(name_of(card.front().kind));
      }
      if (is_one_of("gpu", kinds)) {
        branches.push_back(join(kinds, " "));
      }
    }
  }
  return cells;
}

class Hgx : public testing::Test, public RackHost {
 protected:
  [[nodiscard]] std::string valid_xml(const Survey& survey) const {
    std::string xml = domain_xml(domain_for(survey.topology));
    const ProcessResult result = run_process(
        {.argv = {"virt-xml-validate", write("domain.xml", xml), "domain"}}, Seconds(120));
    EXPECT_TRUE(result.succeeded()) << result.err;
    return xml;
  }
};

TEST_F(Hgx, AnH100KeepsEachGpuBesideItsHcaAndLeavesTheOtherNics) {
  REQUIRE_REFERENCE_DATA();
  add_from_lspci(slurp(reference_data() / "samples/topology/lspci-vvv-hgx-h100.txt"));
  const Survey found = survey("hgx-h100");
  EXPECT_THAT(codes(found, Gravity::stops), IsEmpty());
  EXPECT_EQ(found.topology.devices().size(), 8 + 4 + 8 + 8);
  EXPECT_THAT(branches_with_gpus(found.topology), testing::Each(Strings(4, "drive gpu hca")));
  EXPECT_THAT(
      valid_xml(found),
      AllOf(HasSubstr("X-PciMmio64Mb,string=4194304"), HasSubstr(R"(<page size="1048576")"),
            HasSubstr(R"(<vcpupin vcpu="48" cpuset="49")"), HasSubstr(R"(<vcpu>96</vcpu>)"),
            HasSubstr(R"(<memnode cellid="1" mode="strict" nodeset="1")"),
            HasSubstr(R"(enabled="no" name="secure-boot")"), Not(HasSubstr(R"(bus="0x1b")"))));

  pugi::xml_document nccl;
  nccl.load_string(found.nccl_topology.c_str());
  const pugi::xml_node beside_gpu7 =
      nccl.select_node(fmt::format("//cpu[@numaid=1]/pci/pci[@busid='{}']/following-sibling::pci",
                                   find_part(found.parts, "gpu7")->address)
                           .c_str())
          .node();
  EXPECT_EQ(beside_gpu7.attribute("busid").value(),
            find_part(found.parts, "hca@0000:dc:00.0")->address);
  EXPECT_THAT(found.nccl_topology, Not(HasSubstr("2.5 GT/s"))) << "an idle GPU's speed";
}

TEST_F(Hgx, ItsWiringIsWhatTheHostShowsAndNoGuess) {
  add({"0000:1b:00.0", "10de:2330", "030200", 1, {"0000:15:01.0", "0000:16:00.0", "0000:17:00.0"}});
  add({"0001:00:00.0", "10de:2330", "030200", -1});
  add({"0000:02:00.0", "8086:1521", "020000"});
  EXPECT_EQ(encode(wiring_of(parts_in(snapshot()), read_facts(report()).devices)),
            R"({"0000:1b:00.0":{"numa_node":1,"bridges":["0000:15:01.0","0000:16:00.0",)"
            R"("0000:17:00.0"]},"0001:00:00.0":{"numa_node":null,"bridges":[]}})");
}

TEST_F(Hgx, AnA100ThatShowsNoTreePairsItsGpusAndHcasInOrder) {
  REQUIRE_REFERENCE_DATA();
  for (const std::string& line :
       split(slurp(reference_data() / "samples/topology/lspci-nn-azure-a100-vm.txt"), "\n")) {
    const std::string subclass = line.substr(line.find("]:") - 4, 4);
    add({line.substr(0, 12), line.substr(line.rfind('[') + 1, 9),
         subclass + (subclass == "0108" ? "02" : "00"), -1});
  }
  const Survey found = survey("hgx-a100", {.only = {"gpu-peer", "storage-verify"}});
  EXPECT_EQ(found.topology.devices().size(), 8 + 6 + 8) << "no HCA, since no check needs one";
  const Survey whole = survey(write(
      "vfs.yaml", replace_all(std::string(built_in_profiles().at("hgx-a100")), "101b", "101c")));
  EXPECT_THAT(codes(whole, Gravity::stops), IsEmpty());
  EXPECT_THAT(branches_with_gpus(whole.topology), ElementsAre(Strings(8, "gpu hca"), Strings{}));
  EXPECT_THAT(valid_xml(whole), HasSubstr(R"(domain="0x000e")"));
}

TEST_F(Hgx, AB200TakesAllFourFunctionsOfItsSwitchManagerAsOneCard) {
  for (int number = 0; number < 8; ++number) {
    const int bus = 0x10 + (number * 16);
    const Strings above{address(bus), address(bus + 1)};
    add({address(bus + 3), "10de:2901", "030200", number / 4, above});
    add({address(bus + 4), "15b3:1021", "020700", number / 4, above});
  }
  for (const char* function : {"0", "1", "2", "3"}) {
    add({std::string("0000:05:00.") + function, "15b3:1021", "020700", 0, {address(4)}});
  }
  write("sys/bus/pci/devices/0000:05:00.0/vpd", std::string("\x90\x0e\0VA\x0bSMDL=SW_MNG", 17));
  const Survey found = survey("hgx-b200");
  EXPECT_THAT(codes(found, Gravity::stops), IsEmpty());
  EXPECT_EQ(parts_of_kinds(found.parts, {PartKind::hca}).size(), 8);
  EXPECT_EQ(find_part(found.parts, "nvswitch3")->address, "0000:21:00.3");
  EXPECT_THAT(valid_xml(found),
              AllOf(HasSubstr(R"(multifunction="on")"), HasSubstr("string=8388608")));
}

// One GPU, one HCA and one drive under a switch.
class Rules : public testing::Test, public RackHost {
 protected:
  Rules() {
    devices.reserve(16);
    const auto port = [](int slot) {
      return Strings{address(1), fmt::format("0000:03:{:02x}.0", slot)};
    };
    add({port(1).back(), "1000:c030", "060400"});
    gpu = &add({address(4), "10de:2330", "030200", 0, port(0), "vfio-pci"});
    hca = &add({address(5), "15b3:1021", "020700", 0, port(1), "mlx5_core"});
    drive = &add({address(6), "144d:a80a", "010802", 0, port(2)});
    write(of(*hca, "net/ib0/mtu"), "2044");
    give_capability(*hca, 0x0F, 0x8000);
    write("profile.yaml",
          "version: 1\nparts: {gpu: {count: 1}, hca: {count: 1}, drive: {count: 1}}\nend: true");
  }

  static std::string of(const Device& device, const std::string& file) {
    return "sys/bus/pci/devices/" + device.address + "/" + file;
  }
  // It is the second extended capability.
  void give_capability(const Device& device, char id, uint16_t control) const {
    std::string config(4 * kKiB, '\0');
    config.replace(0x100, 4, std::string("\x01\0\x01\x20", 4));
    config.replace(
        0x200, 8,
        {id, 0, 1, 0, 0, 0, static_cast<char>(control), static_cast<char>(control >> 8U)});
    write(of(device, "config"), config);
  }
  [[nodiscard]] Survey found() const { return survey(*this / "profile.yaml"); }
  [[nodiscard]] Strings stops() const { return codes(found(), Gravity::stops); }

  Device* gpu;
  Device* hca;
  Device* drive;
  const std::string hca_name = "hca@0000:05:00.0";
};

TEST_F(Rules, AReadyHostHasNoTroubleAndItsPartsKeepTheHostsPlaces) {
  write("sys/bus/pci/slots/7/address", "0000:06:00\n");
  const Survey ready = found();
  EXPECT_THAT(ready.troubles, IsEmpty());
  const Part& part = *find_part(ready.parts, "nvme0");
  EXPECT_EQ(requal::describe(part), "nvme0 (serial SN0, at 0000:06:00.0, slot 7)");
  EXPECT_EQ(part.address, "0000:25:00.0");
  EXPECT_TRUE(part.writable);
}

TEST_F(Rules, NothingIsTakenWithoutAPermit) {
  record.permits = {};
  EXPECT_THAT(stops(), ElementsAre("gpu0 not-permitted", hca_name + " not-permitted",
                                   "nvme0 not-permitted"));
  EXPECT_THAT(found().topology.devices(), IsEmpty());
  EXPECT_FALSE(find_part(found().parts, "nvme0")->writable);
}

TEST_F(Rules, TheSystemDriveIsNeverEvenWanted) {
  write("proc/self/mountinfo", "2 1 259:0 / / rw - ext4 /dev/nvme0n1 rw");
  EXPECT_EQ(find_part(found().parts, "nvme0")->address, "");
}

TEST_F(Rules, ANicThatTheHostsNetworkUsesStays) {
  write("proc/net/ipv6_route", "fe800000000000000000000000000000 40 0 0 ib0\n");
  write("proc/net/route", "Iface\tDestination\nib01\t00000000\n");
  EXPECT_THAT(stops(), IsEmpty());
  write("proc/net/route", "Iface\tDestination\nib0\t0000A8C0\n");
  EXPECT_THAT(stops(), ElementsAre(hca_name + " in-use"));
  write("proc/net/route", "");
  write("sys/class/net/ib0/master", "");
  EXPECT_THAT(stops(), ElementsAre(hca_name + " in-use"));
}

TEST_F(Rules, AGpuThatIsOpenOrMayBeStays) {
  gpu->driver = "nvidia";
  EXPECT_THAT(stops(), IsEmpty());
  write("proc/77/comm", "nvidia-persiste\n");
  fs::create_directory(*this / "proc/77/fd");
  fs::create_symlink("/dev/nvidia0", *this / "proc/77/fd/3");
  EXPECT_THAT(found().troubles.at(0).what, HasSubstr("held open by nvidia-persiste (77)"));
  script("tools/id", "echo 1000");
  EXPECT_THAT(stops(), ElementsAre("gpu0 use-unknown", "nvme0 use-unknown"));
}

TEST_F(Rules, ADriveOrAnHcaThatAProcessHasOpenStays) {
  write("proc/77/comm", "user\n");
  write(of(*hca, "infiniband_mad/umad1"), "");
  fs::create_directory(*this / "proc/77/fd");
  for (const auto& [file, stopped] :
       std::map<std::string, Strings>{{"nvme0n1", {"nvme0 in-use"}},
                                      {"ng0n2", {"nvme0 in-use"}},
                                      {"nvme10n1", {}},
                                      {"infiniband/umad1", {hca_name + " in-use"}},
                                      {"infiniband/umad10", {}}}) {
    fs::create_symlink("/dev/" + file, *this / "proc/77/fd/3");
    EXPECT_EQ(stops(), stopped) << file;
    fs::remove(*this / "proc/77/fd/3");
  }
  write("sys/kernel/config/nvmet/subsystems/s/namespaces/1/device_path", "/dev/nvme0n1\n");
  EXPECT_THAT(stops(), ElementsAre("nvme0 in-use"));
}

TEST_F(Rules, ALinkWhosePortSleepsIsReadFromConfigSpace) {
  write(of(*gpu, "current_link_speed"), "Unknown\n");
  write(of(*gpu, "current_link_width"), "63\n");
  EXPECT_EQ(find_part(found().parts, "gpu0")->link_width, std::nullopt);
  std::string config(256, '\0');
  config[0x34] = 0x40;
  config.replace(0x40, 2, "\x01\x60");
  config[0x60] = 0x10;
  config[0x72] = '\x85';
  write(of(*gpu, "config"), config);
  EXPECT_EQ(find_part(found().parts, "gpu0")->link_width, 8);
  EXPECT_EQ(find_part(found().parts, "gpu0")->link_speed_gts, 32);
}

TEST_F(Rules, WithNoSshOnlyWhatIsOnVfioCanGo) {
  is_reached_by_ssh = false;
  EXPECT_THAT(stops(), ElementsAre(hca_name + " use-unknown", "drive@0000:06:00.0 use-unknown"));
  EXPECT_THAT(codes(found(), Gravity::unknown), Contains("no-ssh"));
  EXPECT_EQ(find_part(found().parts, "gpu0")->link_width, 16);
}

TEST_F(Rules, AGroupIsTakenWholeOrNotAtAll) {
  gpu->group_mates = {"0000:03:01.0", "0000:04:00.1", hca->address};
  add({"0000:04:00.1", "10de:22ba", "040300", 0, gpu->bridges});
  EXPECT_THAT(stops(), IsEmpty()) << "a bridge, its own audio, and a part that goes too";
  EXPECT_EQ(found().topology.devices().size(), 4);
  gpu->group_mates.push_back(add({address(9), "8086:1521", "020000"}).address);
  EXPECT_THAT(stops(), ElementsAre("gpu0 iommu-group"));
}

TEST_F(Rules, TheDoctorNamesWhatStopsARun) {
  has_iommu = false;
  has_kvm = false;
  domains = {"tenant-1"};
  EXPECT_THAT(stops(), ElementsAre("not-vacant", "no-kvm", "iommu-off"));
}

TEST_F(Rules, TheDoctorNamesWhatSkewsOne) {
  give_capability(devices.front(), 0x0D, 0x5d);
  EXPECT_THAT(found().troubles, IsEmpty());
  free_gib_pages = 7;
  give_capability(devices.front(), 0x0D, 0x1d);
  give_capability(*hca, 0x10, 0);
  EXPECT_THAT(codes(found(), Gravity::skews),
              ElementsAre("huge-pages", hca_name + " ats-off", hca_name + " acs-redirects"));
  EXPECT_EQ(found().topology.huge_page_kib, 0);
}

TEST_F(Rules, ADeadOrFatallyErringLinkIsEvidenceAgainstItsPartAlone) {
  write(of(*drive, "aer_dev_fatal"), "Undefined 0\nTOTAL_ERR_FATAL 2\n");
  const Survey before = found();
  const auto faults = [&](bool is_paused = false) {
    Strings named;
    for (const Diagnosis& fault : find_pcie_faults(before.parts, before.fatal_errors,
                                                   read_facts(report()), snapshot(), is_paused)) {
      named.push_back(fault.part + " " + fault.code);
    }
    return named;
  };
  EXPECT_THAT(faults(), IsEmpty());
  EXPECT_THAT(faults(true), ElementsAre("host check-hung"));
  write(of(*drive, "aer_dev_nonfatal"), "CmpltTO 1\nTOTAL_ERR_NONFATAL 1\n");
  EXPECT_THAT(faults(true), ElementsAre("nvme0 pcie-fatal-error"));
  write(of(devices.front(), "aer_dev_fatal"), "SDES 1\nTOTAL_ERR_FATAL 1\n");
  write(of(*gpu, "config"), std::string(64, '\xFF'));
  EXPECT_THAT(faults(), ElementsAre("gpu0 part-off-the-bus", hca_name + " pcie-fatal-error"));
  EXPECT_THAT(stops(), ElementsAre("gpu0 off-the-bus"));
  is_reached_by_ssh = false;
  EXPECT_THAT(faults(), IsEmpty()) << "what cannot be seen is no evidence";
}

TEST_F(Rules, ASnapshotThatIsCutOffOrStraysIsNotBelieved) {
  const HostFacts facts = read_facts(report());
  for (const char* output : {R"(proc/self/mountinfo\0x\n)", R"(../out\0x\nrequal/end\0\n)",
                             R"(/abs\0x\nrequal/end\0\n)"}) {
    EXPECT_THAT(Snapshot(Command{.argv = {"printf", output}}, facts).why_partial(),
                HasSubstr("did not arrive whole"));
  }
}

TEST(Shell, TakesSshsOptionsFromTheUriAndNeverAHostAsAnOption) {
  EXPECT_THAT(
      shell_words(shell_for("qemu+ssh://ops@[::1]:2222/system?keyfile=/k%20y&no_verify=1").argv),
      testing::EndsWith("-p 2222 -i '/k y' -oStrictHostKeyChecking=no -l ops -- ::1 sh -s"));
  EXPECT_THAT(shell_words(shell_for("qemu+tls://gpu1:16514/system").argv),
              testing::EndsWith("=10 -- gpu1 sh -s"));
  EXPECT_THAT(shell_for("qemu:///system").argv, ElementsAre("sh", "-s"));
  EXPECT_THAT(refusal([] { shell_for("qemu+ssh://-oProxyCommand=x/system"); }),
              HasSubstr("no libvirt URI"));
}

}  // namespace
}  // namespace requal
