#include "harness/discovery.hpp"

#include "harness/capture.hpp"
#include "harness/testing.hpp"
#include "platform/pci.hpp"
#include "results/inventory.hpp"

namespace requal {
namespace {

class Discovery : public testing::Test, public FakeMachine {
 protected:
  void build_h100() const {
    for (int i = 0; i < 8; ++i) {
      add_pci(address(0x10 + i), "10de:2330", "030200");
      add_hca(0x20 + i, fmt::format("mlx5_{}", i));
      add_drive(0x30 + i, i);
    }
    for (int i = 0; i < 4; ++i) {
      add_pci(address(0x40 + i), "10de:22a3", "068000");
    }
    add_pci(address(0x50), "8086:1234", "060400");
  }

  [[nodiscard]] RunHeader header_for(const std::string& profile) const {
    RunHeader header =
        make_job(load_plan("quick", catalog), load_profile(profile, catalog), {}, catalog).header;
    header.parts = discover_parts(path());
    header.surveyed = true;
    return header;
  }
  [[nodiscard]] Strings inventory_faults(const std::string& profile) const {
    return codes_of({.findings = judge_inventory(header_for(profile))});
  }

  Catalog catalog = read_catalog(REQUAL_BIN_DIR);
};

TEST_F(Discovery, AWholeH100MatchesItsProfileAndNoOther) {
  build_h100();
  EXPECT_THAT(inventory_faults("hgx-h100"), IsEmpty());
  EXPECT_THAT(inventory_faults("hgx-h200"), ElementsAre("gpu part-missing"));
  const Part drive = parts(PartKind::drive).at(1);
  EXPECT_EQ(drive.serial, "SN1");
  EXPECT_EQ(drive.device, *this / "dev/nvme1n1");
  EXPECT_FALSE(drive.writable);
}

TEST_F(Discovery, AGpuOffTheBusAndANarrowLinkAreFaults) {
  build_h100();
  write("sys/bus/pci/devices/" + address(0x13) + "/config", std::string(64, '\xFF'));
  write("sys/bus/pci/devices/" + address(0x25) + "/current_link_width", "8\n");
  EXPECT_THAT(inventory_faults("hgx-h100"),
              ElementsAre("gpu3 part-off-the-bus", "mlx5_5 low-pcie-width"));
}

TEST_F(Discovery, TheSwitchManagerOfAB200IsNoRail) {
  const auto vpd = [](const std::string& key, const std::string& value) {
    const std::string field = key + static_cast<char>(value.size()) + value;
    return std::string("\x82\1\0x\x90", 5) + static_cast<char>(field.size()) + '\0' + field +
           "\x78";
  };
  add_hca(1, "mlx5_0");
  write("sys/bus/pci/devices/" + address(1) + "/vpd", vpd("SN", "MT2301"));
  add_hca(2, "mlx5_1");
  write(add_pci("0000:02:00.1", "15b3:1021", "020700") + "/vpd", vpd("VA", "MLX:SMDL=SW_MNG"));
  const Parts rails = parts(PartKind::hca);
  ASSERT_THAT(names_of(rails), ElementsAre("mlx5_0"));
  EXPECT_EQ(rails[0].serial, "MT2301");
}

TEST_F(Discovery, DrivesInUseAreFoundThroughPartitionsAndRaid) {
  for (int i = 0; i < 4; ++i) {
    add_drive(1 + i, i);
  }
  write("sys/class/block/nvme0n1/nvme0n1p2/partition", "2\n");
  write("sys/class/block/nvme0n1p2/holders/md0", "");
  write("sys/class/block/md0/dev", "9:0\n");
  write("sys/class/block/nvme2n1/holders/dm-0", "");
  write(
      "proc/self/mountinfo",
      "1 0 9:0 / / rw - ext4 /dev/root rw\n2 1 0:31 / /data rw shared:1 - btrfs /dev/nvme1n1 rw\n");
  const Parts drives = parts(PartKind::drive);
  EXPECT_TRUE(drives.at(0).holds_system);
  EXPECT_EQ(drives.at(1).in_use_by, "the mount /data");
  EXPECT_FALSE(drives.at(1).holds_system);
  EXPECT_EQ(drives.at(2).in_use_by, "the block device dm-0");
  EXPECT_EQ(drives.at(3).in_use_by, "");
  fs::remove(*this / "proc/self/mountinfo");
  EXPECT_THAT(parts(PartKind::drive).at(3).in_use_by, HasSubstr("unknown"));
}

TEST_F(Discovery, AGuestKnowsPartsByTheHostsNames) {
  add_drive(5, 0);
  const Parts located = locate_parts(
      {{.kind = PartKind::drive, .name = "nvme7", .position = address(0x99), .address = address(5)},
       {.kind = PartKind::drive, .name = "nvme8", .address = address(6)}},
      discover_parts(path()));
  EXPECT_EQ(located.at(0).name, "nvme7");
  EXPECT_EQ(located.at(0).position, address(0x99));
  EXPECT_EQ(located.at(0).device, *this / "dev/nvme0n1");
  EXPECT_FALSE(located.at(1).reachable);
}

TEST_F(Discovery, ACapturedProfileFitsItsHostAndNamesWhatGoesMissing) {
  build_h100();
  const RunRecord record{.header = {.host = "it's: \"good\"", .parts = discover_parts(path())}};
  const std::string profile = write("mine.yaml", draft_profile("mine", record, {}, catalog));
  EXPECT_THAT(inventory_faults(profile), IsEmpty());
  fs::remove_all(*this / ("sys/bus/pci/devices/" + address(0x12)));
  EXPECT_THAT(inventory_faults(profile), ElementsAre("gpu@0000:12:00.0 part-missing"));
}

}  // namespace
}  // namespace requal
