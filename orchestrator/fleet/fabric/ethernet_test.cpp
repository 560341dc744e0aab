// Hosts' own ports: the real lldpd at both ends of each cable, in a network namespace.
#include "harness/agent/testing.hpp"
#include "health/fabric/own_ports.hpp"
#include "orchestrator/fleet/fabric/ibsim_testing.hpp"

namespace requal::fabric {
namespace {

// The format of each tool, with made-up figures.
std::string ethtool_text(const std::string& serial, double weakest_dbm) {
  return fmt::format(
      "\tIdentifier                                : 0x11 (QSFP28)\n"
      "\tVendor name                               : Acme Optics\n"
      "\tVendor PN                                 : QS-100\n"
      "\tVendor SN                                 : {}\n"
      "\tRcvr signal avg optical power(Channel 1)  : 0.7943 mW / -1.00 dBm\n"
      "\tRcvr signal avg optical power(Channel 2)  : 0.0398 mW / {:.2f} dBm\n"
      "\tRcvr signal avg optical power(Channel 3)  : 0.0000 mW / -inf dBm\n"
      "\tLaser rx power low alarm threshold        : 0.0468 mW / -13.30 dBm\n",
      serial, weakest_dbm);
}

constexpr const char* kMlxlink =
    "Module Info\n-----------\nVendor Name                     : \x1b[32mNVIDIA\x1b[0m\n"
    "Vendor Part Number              : MMA4Z00-NS400\n"
    "Vendor Serial Number            : MT2330XY0001\n"
    "Rx Power Current [dBm]          : 0.8,-0.6,0.9,-40 [-8.4..6]\n"
    "Effective Physical BER          : 15E-255\nRaw Physical BER                : 3E-4\n";

TEST(Cable, IsReadFromEitherToolAndAnUnusedLaneIsPassedOver) {
  EXPECT_EQ(parse_cable(ethtool_text("S1", -14)),
            (Cable{{}, "S1", "Acme Optics", "QS-100", -14, -13.3}));
  EXPECT_EQ(parse_cable(kMlxlink),
            (Cable{{}, "MT2330XY0001", "NVIDIA", "MMA4Z00-NS400", -0.6, -8.4, 3e-4, 15e-255}));
  EXPECT_EQ(parse_cable("Vendor Serial Number : N/A\nRx Power Current [dBm] : N/A\n"), Cable());
}

class Lldp : public ServerTest {
 protected:
  static constexpr int kHosts = 5;

  // The last host has its two rails crossed.
  void SetUp() override {
    if (geteuid() != 0) {
      ASSERT_NE(environment("CI"), "true");
      GTEST_SKIP() << "skipped, since lldpd needs root";
    }
    // lldpd has a user of its own.
    fs::permissions(path(), fs::perms::group_exec | fs::perms::others_exec, fs::perm_options::add);
    std::string lines;
    for (int host = 0; host < kHosts; ++host) {
      for (int rail = 0; rail < 2; ++rail) {
        lines += fmt::format(
            "ip link add h{0}r{1} up type veth peer name l{2}swp{0}; ip link set l{2}swp{0} up\n",
            host, rail, host == kHosts - 1 ? 1 - rail : rail);
        const std::string device = fmt::format("sys/class/infiniband/mlx5_{}/", rail);
        const WatchedMachine& machine = machines.at(host);
        machine.write(device + "node_guid",
                      fmt::format("0002:c903:00{:02}:000{}\n", host + 1, rail));
        machine.write(device + "ports/1/state", "4: ACTIVE\n");
        machine.write(device + "ports/1/phys_state", "5: LinkUp\n");
        machine.write(device + "ports/1/rate", "100 Gb/sec (4X EDR)\n");
        machine.write(device + "ports/1/link_layer", "Ethernet\n");
        machine.write(device + "ports/1/gid_attrs/ndevs/0", fmt::format("h{}r{}\n", host, rail));
        write(fmt::format("h{}r{}.module", host, rail),
              ethtool_text(fmt::format("AO{}{}7731", host, rail), -2));
      }
      ok({"host", "add", fmt::format("gpu{}", host), "--profile", "lab"});
    }
    for (const auto& [name, ports] :
         {std::pair{"hosts", "h*"}, {"leaf0", "l0*"}, {"leaf1", "l1*"}}) {
      write(name + std::string(".conf"),
            fmt::format("configure system hostname {}\nconfigure lldp tx-interval 1\n", name));
      lines += fmt::format("lldpd -d -u {0}/{1}.sock -O {0}/{1}.conf -I '{2}' -C '{2}' &\n",
                           path().string(), name, ports);
    }
    network_.emplace(Strings{"unshare", "--net", "--pid", "--kill-child", "sh",
                             script("network", "PATH=$PATH:/usr/sbin\n" + lines + "wait")},
                     *this / "lldpd.log");
    const fs::path lldpctl =
        script("bin/lldpctl",
               fmt::format("exec /usr/sbin/lldpctl -u {} \"$@\"", (*this / "hosts.sock").string()));
    script("bin/ethtool", fmt::format("cat {}/\"$2\".module", path().string()));
    network_->await([&] {
      return times_in(run_tool({.argv = {lldpctl, "-f", "keyvalue"}}, kLimit), "name=leaf") ==
             2UL * kHosts;
    });
    serve("");
  }

  void start_agent(int host) {
    const std::string name = fmt::format("gpu{}", host);
    agents_.try_emplace(
        host,
        Strings{site.programs_dir / "requal-agent", "watch", "--sysroot", machines.at(host).path(),
                "--server", url(), "--scan-ports", "1s"},
        *this / (name + ".log"),
        Strings{"REQUAL_TOKEN=" + token_for({.name = name, .role = "agent", .host = name}),
                fmt::format("PATH={}:{}", (*this / "bin").string(), environment("PATH"))});
  }

  std::array<WatchedMachine, kHosts> machines;

 private:
  std::optional<LoggedDaemon> network_;
  std::map<int, LoggedDaemon> agents_;
};

TEST_F(Lldp, AgentsMapTheRailsAndACableIsAPartThatCanFadeAndBeSwapped) {
  for (int host = 0; host < kHosts; ++host) {
    start_agent(host);
  }
  ASSERT_TRUE(shows("/v1/fabric", R"({"links":10)")) << slurp(*this / "gpu0.log");
  EXPECT_THAT(named(call({"fabric", "show"})),
              ElementsAre("miscabled: gpu4 mlx5_0 port 1 (cable AO407731) | leaf1 port l1swp4",
                          "miscabled: gpu4 mlx5_1 port 1 (cable AO417731) | leaf0 port l0swp4"));
  ok({"fabric", "waive", "gpu4", "--reason", "a test rig"});

  write("h1r0.module", ethtool_text("AO107731", -14));
  ASSERT_TRUE(shows("/v1/fabric", "cable-low-power"));
  EXPECT_THAT(
      named(call({"fabric", "show"})),
      ElementsAre("cable-low-power: gpu1 mlx5_0 port 1 (cable AO107731) | leaf0 port l0swp1"));
  EXPECT_THAT(ok({"alert", "list"}).dump(), HasSubstr("a lane receives -14 dBm"));

  write("h1r0.module", ethtool_text("AO990001", -2));
  EXPECT_TRUE(comes_true([&] { return call({"fabric", "show"}).status == 0; }));
  EXPECT_THAT(ok({"part", "show", "AO990001"}).dump(),
              AllOf(HasSubstr("gpu1"), HasSubstr("QS-100"), HasSubstr("AO107731")));

  machines[2].write("sys/class/infiniband/mlx5_1/ports/1/phys_state", "3: Disabled\n");
  ASSERT_TRUE(shows("/v1/fabric", "link-gone"));
  EXPECT_THAT(named(call({"fabric", "show"})),
              ElementsAre("link-gone: gpu2 mlx5_1 port 1 | leaf1 port l1swp2"));
}

}  // namespace
}  // namespace requal::fabric
