// The libvirt provider, on tenants that really boot.
#include "orchestrator/lab/tenant.hpp"

#include <mutex>

#include "harness/agent/testing.hpp"
#include "health/report.hpp"
#include "orchestrator/remediation/providers/testing.hpp"
#include "orchestrator/testing.hpp"
#include "orchestrator/validation/vm/tenant_vm.hpp"
#include "platform/http_testing.hpp"

namespace requal {
namespace {

class Tenants : public LabTest {
 protected:
  void TearDown() override {
    ok({"lab", "down"});
    ok({"lab", "up", "--hosts", "2"});
    LabTest::TearDown();
  }

  std::string run(const std::string& host, const Strings& argv) const {
    return std::string(trim(lab::run_in_tenant(site, host, "node-1", argv)));
  }
  [[nodiscard]] std::string boot_id(const std::string& host) const {
    return run(host, {"cat", "/proc/sys/kernel/random/boot_id"});
  }
  [[nodiscard]] std::vector<fs::path> volumes(const std::string& host) const {
    return list_folder(site.host_dir({.name = host}) / kVolumesFolder);
  }
  void expect_nothing_on(const std::string& host) const {
    EXPECT_FALSE(has_vm(host));
    EXPECT_THAT(volumes(host), IsEmpty());
    EXPECT_THAT(TenantVm(site.worker_of({.name = host}), "").host_domains(), IsEmpty());
  }

  health::AgentReport await_report(const std::function<bool(const health::AgentReport&)>& is_it) {
    health::AgentReport found;
    await_that([&] {
      const std::scoped_lock lock(mutex);
      const auto report = std::ranges::find_if(reports, is_it);
      found = report != reports.end() ? *report : found;
      return report != reports.end();
    });
    return found;
  }

  std::mutex mutex;  // guards reports
  std::vector<health::AgentReport> reports;
  LocalServer server{[this](const HttpRequest& request) {
    const std::scoped_lock lock(mutex);
    reports.push_back(health::read_report(request.body));
    return HttpResponse{};
  }};
};

TEST_F(Tenants, RebootKeepsLocalDataAndRebuildsLoseItAndNoKeyActsTwice) {
  write("join.yaml", "#cloud-config\nruncmd: [join]");
  const auto provider =
      make_libvirt_provider(settings_from(fmt::format("image: '{}', user_data: join.yaml",
                                                      lab::tenant_image(site).string())),
                            path(), site);
  // Returns the boot id, which a second call leaves alone.
  const auto act_twice = [&](const ActionOrder& order) {
    const std::string& host = order.target_host.empty() ? order.host : order.target_host;
    provider->act(order, {});
    std::string booted = boot_id(host);
    provider->act(order, {});
    EXPECT_EQ(boot_id(host), booted) << order.key;
    EXPECT_EQ(volumes("lab-1").size() + volumes("lab-2").size(),
              order.action == Remedy::reboot ? 3 : 6);
    provider->delete_old_disks({.node = "node-1", .host = host}, {});
    EXPECT_EQ(volumes(host).size(), 3) << order.key;
    return booted;
  };
  lab::start_tenant(site, "lab-1", "node-1");
  const std::string first = boot_id("lab-1");
  run("lab-1", {"touch", "/scratch/it's kept"});  // unsynced, so only a clean shutdown keeps it

  const ActionOrder reboot{"a", Remedy::reboot, "c", "node-1", "lab-1"};
  const std::string second = act_twice(reboot);
  EXPECT_NE(second, first);
  EXPECT_THAT(run("lab-1", {"ls", "/scratch"}), HasSubstr("it's kept"));
  const std::string first_seed = run("lab-1", {"cat", "/seed/meta-data"});

  const std::string third = act_twice({"b", Remedy::reprovision, "c", "node-1", "lab-1"});
  EXPECT_NE(third, second);
  EXPECT_THAT(run("lab-1", {"ls", "/scratch"}), Not(HasSubstr("kept")));
  EXPECT_EQ(run("lab-1", {"cat", "/seed/user-data"}), slurp(*this / "join.yaml"));
  EXPECT_NE(run("lab-1", {"cat", "/seed/meta-data"}), first_seed);
  provider->act(reboot, {});
  EXPECT_EQ(boot_id("lab-1"), third);

  const Process agent(lab::host_agent_command(site, "lab-2", server.url(), write("token", "t")));
  EXPECT_THAT(refusal<remediation::PermanentError>([&] {
                provider->act({"x", Remedy::migrate, "c", "node-1", "lab-1", "lab-2"}, {});
              }),
              HasSubstr("no longer reserved"));
  set_state("lab-2", HostState::allocated);
  const std::string fourth = act_twice({"c", Remedy::migrate, "c", "node-1", "lab-1", "lab-2"});
  expect_nothing_on("lab-1");
  EXPECT_EQ(run("lab-2", {"hostname"}), "node-1");
  const auto healthy = await_report([&](const auto& report) { return report.boot_id == fourth; });
  EXPECT_EQ(healthy.name + " " + healthy.relayed_by, "node-1 lab-2");
  EXPECT_EQ(encode(healthy.episodes) + encode(healthy.blind_spots), "[][]");
  const auto host = await_report([](const auto& report) { return !report.guests.empty(); });
  EXPECT_EQ(host.name + encode(host.episodes) + encode(host.blind_spots), "lab-2[][]");
  lab::lose_gpu(site, "lab-2", "node-1");
  await_report([](const auto& report) { return contains(encode(report.episodes), "xid-79"); });

  const ActionOrder remove{"d", Remedy::remove, "c", "node-1", "lab-2"};
  provider->act(remove, {});
  expect_nothing_on("lab-2");
  lab::start_tenant(site, "lab-2", "node-1");  // for the lab to remove as it goes down
  provider->act(remove, {});
  EXPECT_TRUE(has_vm("lab-2"));

  script("cycle", "touch cycled");
  const auto power = make_power_switch(settings_from("command: ./cycle"), path(), site);
  EXPECT_THAT(refusal<std::runtime_error>([&] { power->cycle("lab-2", {}); }),
              HasSubstr("has the VM node-1"));
  EXPECT_FALSE(fs::exists(*this / "cycled"));
}

}  // namespace
}  // namespace requal
