// A host as a tenant leaves it, under real VFIO and with no setting that concerns erasure.
#include "orchestrator/validation/passthrough/nested_testing.hpp"

namespace requal {
namespace {

constexpr const char* kMarker = "the tenant's secret";

// GPT, with ext4 on LVM in one partition, half of a mirror in the next, and bare markers in the
// last.
constexpr const char* kTenantsWork = R"(
export DM_DISABLE_UDEV=1 MDADM_NO_UDEV=1
for _ in $(seq 300); do [ -b /dev/nvme0n1 ] && break; sleep 1; done
printf 'label: gpt\n,16M,V\n,8M,R\n,,L\n' | sfdisk /dev/nvme0n1
vgcreate -s 1M tenant /dev/nvme0n1p1
lvcreate -Z n -l 100%FREE -n data tenant
/sbin/mke2fs -t ext4 /dev/mapper/tenant-data
mount -t ext4 /dev/mapper/tenant-data /mnt
secrets() { yes "the tenant's secret" | head -c "$1"; }
secrets 1000000 >/mnt/secrets
umount /mnt
mdadm --create /dev/md0 --run --level=1 --force --raid-devices=1 --homehost=any /dev/nvme0n1p2
secrets 1000000 >/dev/md0
mdadm --stop /dev/md0
secrets 4000000 >/dev/nvme0n1p3
sync
echo the tenant is done
)";

class UsedHost : public NestedHost {
 protected:
  // The tenant has also detached a namespace that holds its data.
  void boot_used(const std::string& kernel_arguments) {
    write("detached", std::string(kDriveBytes / 2, '\0') + kMarker +
                          std::string((kDriveBytes / 2) - std::strlen(kMarker), '\0'));
    write("unknown", std::string(kDriveBytes, '\0'));
    run_tool({.argv = {"/sbin/mke2fs", "-q", "-t", "ext4", *this / "unknown"}}, kLimit);
    boot({{"TENANTS", {"used", "detached"}}, {"UNKNOWN", {"unknown"}}, {"MOUNTED", {"mounted"}}},
         kernel_arguments);
  }

  void host_a_tenant(bool is_managed) const {
    there("cat >/tmp/kernel", slurp(image.kernel));
    there("cat >/tmp/initramfs", slurp(image.initramfs));
    there("cat >/tmp/work && truncate -s 4096 /tmp/work", kTenantsWork);
    there("cat >/tmp/tenant.xml && virsh define /tmp/tenant.xml && virsh start tenant",
          fmt::format(R"(<domain type='qemu'><name>tenant</name><memory unit='MiB'>512</memory>
<os><type machine='q35'>hvm</type><kernel>/tmp/kernel</kernel><initrd>/tmp/initramfs</initrd>
<cmdline>{} tenant=1</cmdline></os><features><acpi/></features><on_reboot>destroy</on_reboot><devices>
<disk type='block'><source dev='/dev/vda'/><target dev='vda'/><readonly/></disk>
<disk type='file'><source file='/tmp/work'/><target dev='vdb'/></disk>
<serial type='file'><source path='/tmp/tenant.log'/></serial><memballoon model='none'/>
<hostdev type='pci' managed='{}'><source><address bus='1' slot='0' function='0'/></source></hostdev>
</devices></domain>)",
                      kKernelArguments, is_managed ? "yes" : "no"));
    // As a site would that takes up requal while its hosts have tenants.
    ok({"host", "adopt", kHost});
    ok({"host", "permit", kHost, "--drive-model", "QEMU*"});
    ASSERT_TRUE(comes_true(
        [&] { return sleep_for(Seconds(3)) && there("virsh domstate tenant") == "shut off"; },
        kRunLimit));
    ASSERT_THAT(there("cat /tmp/tenant.log && virsh undefine tenant"),
                HasSubstr("\nthe tenant is done"));
    ASSERT_TRUE(contains(slurp(*this / "used"), kMarker));
  }

  void expect_it_freed_and_erased() {
    serve("");
    const Stopwatch stopwatch;
    ok({"host", "vacate", kHost, "--server", url()});
    ASSERT_TRUE(comes_true(
        [&] {
          const std::string events = get("/v1/events");
          return sleep_for(Seconds(2)) &&
                 (contains(events, "validation.retried") || contains(events, "\"verdict\""));
        },
        kRunLimit));
    std::cout << "Validated after " << format_duration(stopwatch.elapsed()) << '\n';
    ASSERT_EQ(state_of(kHost), "available") << get("/v1/events");
    for (const char* file : {"used", "detached"}) {
      EXPECT_FALSE(contains(slurp(*this / file), kMarker)) << file;
    }
    const Answer run =
        ok({"judge", text_member(ok({"host", "show", kHost}).list("runs").at(0), "run_dir")});
    EXPECT_THAT(dump_json(run.document),
                AllOf(HasSubstr(R"("serial":"TENANTS")"),
                      HasSubstr(R"("name":"erase_method","value":"format-user-data")"),
                      HasSubstr(R"("name":"namespaces","value":2)")));
  }
};

TEST_F(UsedHost, ATenantsDriveIsErasedWithNoPersonAndNoOtherIsTouched) {
  boot_used("");
  ASSERT_FALSE(HasFailure());
  there(
      fmt::format("/sbin/mke2fs -t ext4 {0} && mount -t ext4 {0} /mnt && echo kept >/mnt/file && "
                  "mount -o remount,ro /mnt",
                  device(2)));
  const std::string unknown = slurp(*this / "unknown");
  const std::string mounted = slurp(*this / "mounted");
  host_a_tenant(true);
  ASSERT_FALSE(HasFailure());
  // udev assembles the mirror. It leaves LVM's part to systemd, which this host lacks.
  static_cast<void>(device(0));
  there("vgchange -ay tenant && test -e /dev/mapper/tenant-data && grep '^md' /proc/mdstat");
  expect_it_freed_and_erased();
  EXPECT_EQ(driver(), "nvme");
  EXPECT_EQ(there("ls /sys/class/block | grep -cE '^(md|dm-)' || true"), "0");

  write_profile({0, 1, 2});
  EXPECT_EQ(qualify("storage-verify").status, 3);
  EXPECT_THAT(dump_json(call({"doctor", kHost}).document),
              AllOf(HasSubstr("it holds ext4 of unknown origin"),
                    HasSubstr("it is in use by the mount /mnt")));
  EXPECT_TRUE(slurp(*this / "unknown") == unknown);
  EXPECT_TRUE(slurp(*this / "mounted") == mounted);
}

TEST_F(UsedHost, TheSameHoldsForDrivesThatAreOnVfioFromBoot) {
  boot_used("module_blacklist=nvme vfio_pci.ids=1b36:0010");
  ASSERT_FALSE(HasFailure());
  ASSERT_EQ(driver(), "vfio-pci");
  const std::string unknown = slurp(*this / "unknown");
  host_a_tenant(false);
  ASSERT_FALSE(HasFailure());
  expect_it_freed_and_erased();
  EXPECT_EQ(driver(), "vfio-pci");
  EXPECT_THAT(store().read().host(kHost).permits.drive_serials, ElementsAre("TENANTS"));

  // Only a test VM can see what this one holds.
  write_profile({1});
  const Answer refused = qualify("storage-verify");
  EXPECT_EQ(refused.status, 3);
  EXPECT_THAT(refused.dump(),
              AllOf(HasSubstr("it holds ext4 of unknown origin"), HasSubstr("--discard UNKNOWN")));
  EXPECT_TRUE(slurp(*this / "unknown") == unknown);
}

}  // namespace
}  // namespace requal
