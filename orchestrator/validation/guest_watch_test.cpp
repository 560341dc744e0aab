// How a real QEMU's end is told apart from someone's abort. Its guest has nothing to boot.
#include "orchestrator/validation/guest_watch.hpp"

#include "harness/channel.hpp"
#include "orchestrator/testing.hpp"
#include "orchestrator/validation/vm/console_log.hpp"

namespace requal {
namespace {

class GuestWatch : public ProgramTest {
 protected:
  // The symptom that the host is blamed for, after `act` on a new VM.
  std::string symptom_after(const std::function<void(TestVm&, int qemu)>& act,
                            Seconds patience = kLimit) {
    const std::string name = kTestVmPrefix + std::to_string(++started_);
    TestVm vm({site.programs_dir, *this / "host", ""}, name, started_);
    const std::shared_ptr<void> clean_up(nullptr, [&](void*) { vm.destroy(); });
    vm.create_paused(fmt::format(R"(<domain type="qemu"><name>{}</name><memory>65536</memory>
        <os><type arch="x86_64">hvm</type></os><devices><channel type="unix">
        <target type="virtio" name="{}"/></channel></devices></domain>)",
                                 name, kChannelName),
                     kLimit);
    vm.resume();
    act(vm, static_cast<int>(
                must(read_number_attribute(*this / ("host/vm/run/qemu/" + name + ".pid")))));
    await([&] { return patience < kLimit || vm.state() != VmState::running; });
    GuestSession session({}, [](const RunEvent&) {}, 1);
    try {
      watch_guest(vm, session, {.boot = kLimit, .whole_job = kLimit, .silence = patience}, {});
    } catch (const GuestLost& lost) {
      return lost.symptom();
    } catch (const std::runtime_error& error) {
      return std::string("none: ") + error.what();
    }
    return "finished";
  }

 private:
  int started_ = 0;
};

TEST_F(GuestWatch, OnlyAVmThatNobodyStoppedCountsAgainstItsHost) {
  EXPECT_EQ(symptom_after([](TestVm&, int qemu) { kill(qemu, SIGKILL); }), "vm-crashed");
  EXPECT_EQ(symptom_after([](TestVm&, int) {}, Seconds(0.5)), "vm-silent");
  EXPECT_THAT(symptom_after([](TestVm&, int qemu) { kill(qemu, SIGTERM); }),
              testing::StartsWith("none: the test VM "));
  EXPECT_EQ(symptom_after([](TestVm& vm, int) { vm.destroy(); }),
            "none: the test VM ended before its checks were done");
}

TEST_F(GuestWatch, AHostThatStaysOutOfReachCountsAsSilent) {
  TestVm vm({site.programs_dir, *this / "host",
             "qemu+unix:///system?socket=" + (*this / "no-daemon").string()},
            "requal-1", 1);
  GuestSession session({}, [](const RunEvent&) {}, 1);
  EXPECT_THAT(refusal<GuestLost>([&] {
                watch_guest(vm, session,
                            {.boot = kLimit, .whole_job = kLimit, .outage = Seconds(0)}, {});
              }),
              HasSubstr("out of reach"));
}

TEST(ConsoleLog, AFloodLeavesItsStartAndItsEnd) {
  const Scratch folder;
  const fs::path file = folder / "console.log";
  append_to_console_log(file, "booting\n");
  for (int burst = 0; burst < 100; ++burst) {
    append_to_console_log(file, std::string(64 * kKiB, 'x'));
    ASSERT_LE(fs::file_size(file), kMostConsoleBytes);
  }
  append_to_console_log(file, "panic\n");
  const std::string log = slurp(file);
  EXPECT_TRUE(log.starts_with("booting\n") && log.ends_with("panic\n") && contains(log, "was cut"));
}

}  // namespace
}  // namespace requal
