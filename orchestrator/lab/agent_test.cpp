// The agent in a real guest, which reports to the agent of its host by a virtio-serial channel.
#include "harness/agent/testing.hpp"
#include "health/report.hpp"
#include "orchestrator/lab/emulated.hpp"
#include "orchestrator/lab/faults.hpp"
#include "orchestrator/testing.hpp"
#include "orchestrator/validation/vm/xml.hpp"

namespace requal {
namespace {

// It is in the place of the test VM's own agent.
constexpr const char* kTenant = R"(
start() { "$agent" watch --channel --catalog "$catalog" >>/printed 2>&1 & pid=$!; }
await() { until grep -q "$1" /printed; do sleep 0.2; done; }
xid() { echo "NVRM: Xid (PCI:0000:$1:00): $2, pid=1" >/dev/kmsg; }
xid 01 119
start; await xid-119
xid 02 79; await xid-79
kill -9 $pid; wait $pid
xid 03 64
start; await xid-64
echo "pull the cable"
await rail-down
kill $pid; wait $pid
start; xid 04 95; await xid-95
sed 's/^/printed /' /printed; echo "all printed"; sleep 600)";

class GuestAgent : public ProgramTest {
 protected:
  std::string boot(TestVm& vm) {
    const fs::path agent = site.programs_dir / "requal-agent";
    const fs::path catalog =
        write("site.yaml", "version: 1\nfaults: {rail-down: {grace: 0 s, lasts: 0 s}}\nend: true");
    script("programs/requal-agent",
           fmt::format("agent='{}' catalog='{}'{}", agent.string(), catalog.string(), kTenant));
    const Order order{.image = ensure_image(*this / "programs", {agent, catalog}, {})};
    const auto hardware = lab::emulated_attachment({.faults = {"smart-warning"}}, *this / "host");
    DomainSpec domain{.name = "tenant",
                      .memory_bytes = 512 * kMiB,
                      .initramfs = order.image.initramfs,
                      .root_disk = order.image.root_disk,
                      .console_log = *this / "console.log"};
    hardware->describe(order, domain);
    hardware->prepare(order.image);
    pugi::xml_document document;
    document.load_string(domain_xml(domain).c_str());
    xml::add(xml::add(document.child("domain").child("devices"), "channel", {{"type", "unix"}}),
             "target", {{"type", "virtio"}, {"name", health::kHealthChannel}});
    vm.create_paused(xml::text_of(document), kLimit);
    vm.resume();
    return domain.console_log;
  }
};

TEST_F(GuestAgent, LogLinesAndALostLinkBecomeAlertsOnceThroughRestartsAndReachTheHost) {
  TestVm vm({site.programs_dir, *this / "host", ""}, "tenant", 1);
  const std::shared_ptr<void> clean_up(nullptr, [&](void*) { vm.destroy(); });
  const fs::path console = boot(vm);
  const auto await_console = [&](const std::string& text) {
    refusal<TimeoutError>(
        [&] { await_that([&] { return contains(slurp(console), text); }, Seconds(300)); });
    ASSERT_THAT(slurp(console), HasSubstr(text));
  };
  const WatchedMachine host;
  const RunningAgent host_agent(
      host, {"--metrics", "off", "--guests", *this / "host/vm/run/qemu", "--side", "host"});
  await_console("pull the cable");
  lab::fault_named("link-down").before_boot(vm);
  await_console("all printed");
  for (const std::string alert :
       {"xid-119 on 0000:01:00.0", "xid-79 on 0000:02:00.0", "xid-64 on 0000:03:00.0",
        "xid-95 on 0000:04:00.0", "rail-down on 0000:00:10.0", "drive-warning on nvme"}) {
    EXPECT_EQ(times_in(slurp(console), ": " + alert), 1) << alert << slurp(console);
    host_agent.await_printed("ALERT tenant: " + alert);
    EXPECT_EQ(times_in(host_agent.printed(), alert), 1) << host_agent.printed();
  }
  EXPECT_THAT(slurp(console), Not(HasSubstr("CLEARED")));
}

}  // namespace
}  // namespace requal
