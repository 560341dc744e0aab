// Whatever becomes of a run, a drive that was passed through goes back to its host.
#include "orchestrator/validation/passthrough/nested_testing.hpp"

namespace requal {
namespace {

constexpr const char* kSerial = "it's<$(x)>";

class Vfio : public NestedHost {
 protected:
  void SetUp() override { boot({{kSerial, {"nvme"}}}); }

  void expect_drive_back() const {
    EXPECT_EQ(driver(), "nvme");
    EXPECT_EQ(there("virsh -q list --all"), "");
    EXPECT_THAT(device(0), testing::StartsWith("/dev/nvme"));
  }

  void expect_refusals() const {
    EXPECT_THAT(qualify("storage-verify").dump(), HasSubstr("does not permit"));
    ok({"host", "permit", kHost, "--drive-model", "qemu*"});
    there("mke2fs /dev/nvme0n1 && mount -t ext4 /dev/nvme0n1 /mnt && echo kept >/mnt/file");
    const Answer mounted = qualify("storage-verify");
    EXPECT_EQ(mounted.status, 3);
    EXPECT_THAT(mounted.dump(), HasSubstr("in use by the mount /mnt"));
    EXPECT_EQ(there("cat /mnt/file && umount /mnt"), "kept");
    there("udevadm trigger --settle /dev/nvme0n1");
    EXPECT_THAT(qualify("storage-verify").dump(), HasSubstr("of unknown origin"));
    ok({"host", "permit", kHost, "--discard", kSerial});
    ok({"doctor", kHost});
  }

  void expect_a_kill_to_give_it_back() const {
    const auto running = start({"qualify", kHost, "--only", "inventory"});
    await([&] {
      return running->has_exited() ||
             (sleep_for(Seconds(3)) && contains(there("virsh -q list"), "running"));
    });
    kill(running->pid(), SIGKILL);
    const Answer killed = finish(*running);
    ASSERT_EQ(killed.status, SIGKILL) << killed.dump();
    EXPECT_EQ(driver(), "vfio-pci");
    EXPECT_EQ(ok({"host", "recover", kHost}).text("state"), "unverified");
    expect_drive_back();
  }
};

TEST_F(Vfio, TheDriveComesBackAfterAKillAPassAndAFailureAndAMountedOneIsRefused) {
  ASSERT_THAT(ok({"host", "adopt", kHost}).dump(), HasSubstr(kSerial));
  ok({"host", "vacate", kHost});
  expect_refusals();
  ASSERT_FALSE(HasFailure());
  expect_a_kill_to_give_it_back();
  ASSERT_FALSE(HasFailure());

  const std::string before = slurp(*this / "nvme");
  const Answer passed = qualify("storage-verify");
  ASSERT_EQ(passed.text("verdict"), "pass")
      << passed.dump() << read_attribute(passed.text("run_dir") + "/console.log").value_or("");
  EXPECT_TRUE(slurp(*this / "nvme") != before) << "the inner guest wrote to the drive";
  expect_drive_back();

  write_profile({0}, "limits: [{check: storage-smart, figure: temperature, max: 5 C}]\n");
  const Answer failed = qualify("storage-smart");
  EXPECT_THAT(failed.failures(), ElementsAre(fmt::format("nvme0 {} limit-temperature", kSerial)))
      << failed.dump();
  EXPECT_EQ(text_member(failed.list("findings").at(0), "position"), address_of(0));
  EXPECT_EQ(ticket_count(), 1);
  expect_drive_back();
}

}  // namespace
}  // namespace requal
