// Which of a used host's drives a run may take, and what it may do to them.
#include "orchestrator/validation/passthrough/drive_history.hpp"
#include "orchestrator/validation/passthrough/tenant_drives.hpp"
#include "orchestrator/validation/passthrough/testing.hpp"
#include "platform/json.hpp"
#include "results/inventory.hpp"

namespace requal {
namespace {

using Files = std::map<std::string, std::string>;

class Drives : public testing::Test, public RackHost {
 protected:
  Drives() {
    devices.reserve(8);
    add({address(6), "144d:a80a", "010802"});
    add({address(7), "144d:a80a", "010802"});
    write("profile.yaml", "parts: {drive: {count: 2}, gpu: {count: 0}}");
    remember_parts(record, parts_in(snapshot()));
  }

  void write_all_of(const Files& files) const {
    for (const auto& [file, text] : files) {
      write(file, text);
    }
  }
  void give_up_their_data() {
    for (const Part& drive : parts_of_kinds(record.last_seen, {PartKind::drive})) {
      record_data(record, drive, DriveData::disposable);
    }
  }
  // A mirror of a partition of the first and all of the second, with two LVM volumes on it.
  void assemble_sets() const {
    write_all_of({{"sys/class/block/nvme0n1/nvme0n1p1/partition", "1"},
                  {"sys/class/block/nvme0n1p1/dev", "259:1"},
                  {"run/udev/data/b259:1", "E:ID_PART_ENTRY_UUID=aa-bb\nE:ID_PART_ENTRY_NAME=one"},
                  {"sys/class/block/nvme0n1p1/holders/md127", ""},
                  {"sys/class/block/nvme1n1/holders/md127", ""},
                  {"sys/class/block/md127/dev", "9:127"},
                  {"run/udev/data/b9:127", "E:MD_UUID=01:ab\nE:ID_FS_UUID=Pv-Id"},
                  {"sys/class/block/md127/slaves/nvme0n1p1", ""},
                  {"sys/class/block/md127/slaves/nvme1n1", ""},
                  {"run/udev/data/b252:1", "S:vg/lv1\nE:ID_FS_UUID=1f-3a\nE:ID_FS_LABEL=data"}});
    for (const std::string number : {"0", "1"}) {
      const std::string folder = "sys/class/block/dm-" + number;
      write_all_of({{"sys/class/block/md127/holders/dm-" + number, ""},
                    {folder + "/dev", "252:" + number},
                    {folder + "/dm/name", "vg-lv" + number},
                    {folder + "/dm/uuid", "LVM-x" + number},
                    {folder + "/slaves/md127", ""}});
    }
  }
  void hide_the_first() {
    devices.at(0).driver = kVfioDriver;
    fs::remove_all(*this / "sys/class/nvme/nvme0");
  }

  [[nodiscard]] Survey found() const { return survey(*this / "profile.yaml"); }
  [[nodiscard]] Strings stops() const {
    Strings all;
    for (const SetupTrouble& trouble : found().troubles) {
      if (trouble.gravity == Gravity::stops) {
        all.push_back(trouble.code + " " + trouble.what);
      }
    }
    return all;
  }
};

TEST_F(Drives, ContentsOfUnknownOriginNeedAPersonsWordAndATenantsDoNot) {
  write("sys/class/block/nvme0n1/nvme0n1p1/partition", "1");
  write("run/udev/data/b259:10", "E:ID_FS_TYPE=LVM2_member");
  const auto refused = ElementsAre(HasSubstr("holds partitions of unknown origin"),
                                   testing::StartsWith("unknown-contents nvme1"));
  EXPECT_THAT(stops(), refused);
  record.drives = {{"SN0", "", DriveData::tests}, {"SN1", "", DriveData::tenant}};
  EXPECT_THAT(stops(), refused) << "no run makes a partition, and that tenant has not left";
  give_up_their_data();
  EXPECT_THAT(stops(), IsEmpty());
  EXPECT_EQ(found().drive_grants.at(1).overwrites, Overwrites::anything);
  write("sys/class/nvme/nvme1/serial", "NEW");
  record.permits.drive_serials.emplace_back("NEW");
  EXPECT_THAT(stops(), ElementsAre(testing::StartsWith("unknown-contents nvme1 (serial NEW")));
}

TEST_F(Drives, SetsThatTheHostAssembledAreStoppedFromTheTopUnlessADriveOfThemStays) {
  assemble_sets();
  give_up_their_data();
  EXPECT_THAT(stops(), IsEmpty());
  EXPECT_THAT(found().sets_to_stop, ElementsAre("dm-0", "dm-1", "md127"));
  write("sys/class/block/md127/slaves/sda3", "");
  EXPECT_THAT(stops(),
              AllOf(testing::SizeIs(2), testing::Each(HasSubstr("md127, which also has sda3"))));
}

TEST_F(Drives, NoWordCoversADriveThatTheHostUsesOrNames) {
  assemble_sets();
  give_up_their_data();
  write("proc/77/comm", "user\n");
  fs::create_directories(*this / "proc/77/ns");
  fs::create_symlink("mnt:[1]", *this / "proc/77/ns/mnt");
  for (const auto& [file, text] : std::vector<std::pair<std::string, std::string>>{
           {"proc/self/mountinfo", "2 1 252:1 / /data rw - ext4 /dev/x rw"},
           {"proc/77/mountinfo", "2 1 252:1 / /data rw - vfat /dev/dm-1 rw"},
           {"proc/swaps", "Filename\n/dev/dm-0 partition 1 0 -2"},
           {"sys/fs/xfs/dm-1", ""},
           {"sys/class/block/dm-1/dm/uuid", "CRYPT-LUKS2-x"},
           {"sys/class/block/nvme0n1/holders/bcache0", ""},
           {"sys/class/block/loop3/loop/backing_file", "/dev/nvme0n1p1"},
           {"sys/kernel/config/target/core/iblock_0/d/udev_path", "/dev/md127"},
           {"etc/fstab", "# spare\nUUID=\"1F-3A\" /data ext4 noauto 0 0"},
           {"etc/fstab", "LABEL=data\t/data ext4 nofail 0 0"},
           {"etc/fstab", "PARTLABEL=one /data ext4 nofail 0 0"},
           {"etc/fstab", "/dev/vg/lv1 /data ext4 nofail 0 0"},
           {"etc/crypttab", "vault PARTUUID=aa-bb none"},
           {"etc/mdadm/mdadm.conf", "ARRAY /dev/md/0 metadata=1.2 UUID=01:ab name=h:0"},
           {"etc/lvm/devices/system.devices", "IDTYPE=md_uuid DEVNAME=/dev/md0 PVID=PvId"},
           {"etc/systemd/system/data.mount", "[Mount]\nWhat=/dev/mapper/vg-lv0"},
           {"etc/libvirt/storage/p.xml", "<source><device path='/dev/nvme0n1'/></source>"}}) {
    const auto before = read_attribute(*this / file);
    write(file, text);
    EXPECT_THAT(stops(), Contains(testing::StartsWith("in-use nvme0"))) << text;
    before ? void(write(file, *before)) : void(fs::remove(*this / file));
    EXPECT_THAT(stops(), IsEmpty()) << text;
  }
  write("etc/fstab", "#/dev/nvme0n1 /old ext4\n/dev/nvme0n10 /other ext4\nUUID= /none ext4");
  write("etc/lvm/devices/system.devices", "DEVNAME=/dev/nvme0n1 PVID=another");
  EXPECT_THAT(stops(), IsEmpty());
  fs::remove(*this / "proc/self/mountinfo");
  EXPECT_THAT(stops(), Contains(HasSubstr("the mounts cannot be read")));
}

TEST_F(Drives, AnImportedZfsPoolOrASecondNamespaceInUseProtectsTheWholeDrive) {
  give_up_their_data();
  write("run/udev/data/b259:10", "E:ID_FS_TYPE=zfs_member\nE:ID_FS_LABEL=tank");
  EXPECT_THAT(stops(), IsEmpty());
  write_all_of({{"proc/spl/kstat/zfs/tank/state", "ONLINE"},
                {"sys/class/nvme/nvme0/nvme0n2/nsid", "2"},
                {"sys/class/block/nvme0n2/dev", "259:1"},
                {"proc/self/mountinfo", "2 1 259:1 / /data rw - ext4 /dev/nvme0n2 rw"}});
  EXPECT_THAT(stops(),
              ElementsAre(HasSubstr("the mount /data"), HasSubstr("a mounted filesystem")));
}

TEST_F(Drives, OneOnVfioIsPassedWithTheGrantsThatCouldFitIt) {
  hide_the_first();
  give_up_their_data();
  EXPECT_THAT(stops(), IsEmpty());
  EXPECT_THAT(encode(found().drive_grants.at(0)),
              AllOf(HasSubstr(R"("serial":"SN0")"), HasSubstr("anything"), HasSubstr(address(6))));
  record.permits.drive_serials = {"SN1"};
  EXPECT_THAT(stops(), ElementsAre(testing::StartsWith("not-permitted drive@")));
  record.permits.pending_drive_models[address(6)] = {"*"};
  EXPECT_THAT(stops(), IsEmpty());

  write("proc/77/comm", "spdk_tgt\n");
  write("sys/kernel/iommu_groups/12/devices/" + address(6), "");
  fs::create_directory(*this / "proc/77/fd");
  fs::create_symlink("/dev/vfio/12", *this / "proc/77/fd/3");
  EXPECT_THAT(stops(), ElementsAre(HasSubstr("through VFIO by spdk_tgt (77)")));
}

TEST_F(Drives, APermitAndARecordByPlacePassToTheFirstSerialSeenThereAndToNoLaterOne) {
  Host host{.last_seen = {{.kind = PartKind::drive, .position = "a"}},
            .permits = {.pending_drive_models = {{"a", {"Micron*"}}}}};
  record_data(host, host.last_seen.at(0), DriveData::disposable);
  Part drive{.kind = PartKind::drive, .serial = "FIRST", .position = "a", .model = "Micron 7450"};
  remember_parts(host, {drive});
  EXPECT_EQ(grants_for(host, drive, 0).at(0).overwrites, Overwrites::anything);
  drive.serial = "SECOND";
  remember_parts(host, {drive});
  EXPECT_THAT(grants_for(host, drive, 0), IsEmpty());
  EXPECT_THAT(host.drives, IsEmpty());
}

TEST_F(Drives, ASpareInThePlaceOfOneThatNeverShowedItsSerialInheritsNothing) {
  Host host{.last_seen = {{.kind = PartKind::drive, .position = "a"}},
            .permits = {.pending_drive_models = {{"a", {"*"}}}},
            .drives = {{"", "a", DriveData::disposable}}};
  remember_parts(host, {{.name = kHostPart}});
  remember_parts(host, {{.kind = PartKind::drive, .serial = "SPARE", .position = "a"}});
  EXPECT_THAT(host.permits.drive_serials, IsEmpty());
  EXPECT_THAT(host.drives, IsEmpty());
}

TEST_F(Drives, ATestedDriveIsATenantsOnlyIfItsHostHadBeenReleased) {
  record.drives = {{"SN0", "", DriveData::tests}, {"SN1", "", DriveData::tenant}};
  note_departure(record);
  EXPECT_EQ(record.drives.at(0).data, DriveData::tests);
  EXPECT_EQ(record.drives.at(1).data, DriveData::disposable);
  record.state = HostState::allocated;
  note_departure(record);
  EXPECT_EQ(record.drives.at(0).data, DriveData::disposable);
}

TEST_F(Drives, NamespacesThatATenantShrankAreNoFailureAndDoNotStopTheRun) {
  const auto verdict = [&] {
    const RunHeader header{
        .surveyed = true,
        .parts = found().parts,
        .criteria = {
            .parts = {{.kind = PartKind::drive, .count = 2, .min_capacity_bytes = 2 * kMiB}},
            .checks = {{.kinds = {PartKind::drive}}}}};
    return judge_inventory(header).at(0).verdict;
  };
  write_all_of({{"sys/class/nvme/nvme0/model", "large"},
                {"sys/class/nvme/nvme1/model", "large"},
                {"sys/class/block/nvme0n1/size", "0"}});
  EXPECT_THAT(stops(), IsEmpty());
  EXPECT_EQ(verdict(), Verdict::inconclusive);
  write("sys/class/nvme/nvme0/model", "small");
  EXPECT_EQ(verdict(), Verdict::fail);
}

TEST_F(Drives, WritesAreCappedForAWeekOnVfioToo) {
  record.recent_writes = {{"SN0", unix_now_ms() - kWeekMs - 1000, 1e9},
                          {"SN0", unix_now_ms(), 13.0 * kMiB}};
  EXPECT_THAT(stops(), IsEmpty());
  record.recent_writes.push_back({"SN0", unix_now_ms(), kMiB});
  EXPECT_THAT(stops(), ElementsAre(testing::StartsWith("write-cap nvme0")));
  hide_the_first();
  EXPECT_THAT(stops(), ElementsAre(testing::StartsWith("write-cap")));
}

TEST_F(Drives, ADomainHasADriveOnlyIfItHasAllOfIt) {
  write("run/udev/data/b259:10", "S:disk/by-id/nvme-SN1");
  const auto had_by = [&](const std::string& device) {
    const Snapshot files = snapshot();
    return drives_of_domain("<domain><devices>" + device + "</devices></domain>", parts_in(files),
                            files);
  };
  const std::string source =
      "<source><address domain='0x0000' bus='0x06' slot='0x00' function='0x0'/></source>";
  EXPECT_THAT(had_by("<hostdev type='pci'>" + source + "<address bus='0x07'/></hostdev>"),
              ElementsAre(address(6)));
  EXPECT_THAT(had_by("<disk type='nvme'>" + source + "</disk>"), ElementsAre(address(6)));
  EXPECT_THAT(had_by("<disk type='block'><source dev='/dev/disk/by-id/nvme-SN1'/></disk>"),
              ElementsAre(address(7)));
  EXPECT_THAT(had_by("<disk type='block'><source dev='/dev/nvme1n1p1'/></disk>"
                     "<disk type='block'><source dev='/dev/nvme0n1'/><readonly/></disk>"),
              IsEmpty());
}

TEST_F(Drives, AGpuThatNvidiaDrmHoldsWithModesetIsRefusedWithTheRemedy) {
  add({address(4), "10de:2330", "030200", 0, {}, "nvidia"});
  write("profile.yaml", "parts: {gpu: {count: 1}, drive: {count: 0}}");
  write("sys/module/nvidia_drm/parameters/modeset", "N\n");
  EXPECT_THAT(stops(), IsEmpty());
  write("sys/module/nvidia_drm/parameters/modeset", "Y\n");
  EXPECT_THAT(stops(), ElementsAre(HasSubstr("nvidia_drm holds it")));
  EXPECT_THAT(found().troubles.at(0).remedy, HasSubstr("nvidia_drm.modeset=0"));
  devices.back().driver = kVfioDriver;
  EXPECT_THAT(stops(), IsEmpty());
}

}  // namespace
}  // namespace requal
