// Whether profiles fit real kinds of server, from a host's survey to the findings of its inventory.
#include "orchestrator/fleet/tenancy.hpp"
#include "orchestrator/testing.hpp"
#include "orchestrator/validation/launch.hpp"
#include "orchestrator/validation/passthrough/testing.hpp"
#include "orchestrator/validation/settlement.hpp"
#include "results/inventory.hpp"

namespace requal {
namespace {

constexpr double kMemoryKib = 2'113'000'000;
constexpr int kCores = 8;

std::string at(int bus, int function = 0) {
  return fmt::format("0000:{:02x}:00.{}", bus, function);
}

class Server : public RackHost {
 public:
  Server() {
    set_memory(1);
    write("sys/class/dmi/id/product_name", "Server\n");
    for (int cpu = 0; cpu < 2 * kCores; ++cpu) {
      write(fmt::format("sys/devices/system/cpu/cpu{}/topology/thread_siblings_list", cpu),
            fmt::format("{},{}\n", cpu % kCores, (cpu % kCores) + kCores));
    }
  }

  // GPU n is on the bus 0x13 + 16n, its rail on 0x14 + 16n, and drive n on 0x15 + 16n.
  void build(int drives, const std::string& rail_id = "15b3:1021") {
    for (int number = 0; number < 8; ++number) {
      const int bus = 0x10 + (number * 16);
      add({at(bus + 3), "10de:2330", "030200", number / 4, {at(bus), at(bus + 1), at(bus + 2)}});
      add({at(bus + 4), rail_id, "020700", number / 4, {at(bus), at(bus + 1), at(bus + 2, 1)}});
      if (number < drives) {
        add({at(bus + 5), "144d:a80a", "010802", number / 4, {at(bus + 6)}});
      }
    }
    for (int number = 0; number < 4; ++number) {
      add({at(0xf1 + number), "10de:22a3", "068000", 0, {at(0xf0)}});
    }
  }

  // Its two cards for storage have the rails' chip, two ports each, and root ports of their own.
  void build_dgx() {
    build(8);
    for (const int bus : {0x09, 0xaa}) {
      for (const int function : {0, 1}) {
        add({at(bus, function), "15b3:1021", "020700", 0, {at(bus - 1)}});
      }
    }
  }

  void set_memory(double share) const {
    write("proc/meminfo", fmt::format("MemTotal: {:.0f} kB\n", kMemoryKib * share));
  }

  void lose(const std::string& position) {
    std::erase_if(devices, [&](const Device& device) { return device.address == position; });
    fs::remove_all(*this / "sys/bus/pci/devices" / position);
  }
};

class Fit : public ProgramTest {
 protected:
  void edit(const std::string& name, const std::function<void(Host&)>& change) const {
    Store opened = store();
    Transaction transaction = opened.write();
    Host host = transaction.find_host(name).value_or(
        Host{.name = name, .profile = "hgx-h100", .uri = "qemu+ssh://" + name + ".invalid/system"});
    change(host);
    transaction.save_host(host);
    transaction.commit();
  }

  void adopt(const Strings& names) const {
    const Parts parts = parts_in(server.snapshot());
    for (const std::string& name : names) {
      edit(name, [](Host&) {});
      Store opened = store();
      Transaction transaction = opened.write();
      adopt_host(transaction, name, parts, {});
      transaction.commit();
    }
  }

  // Gives the host a profile captured from it, and returns that.
  Profile capture(const std::string& name) const {
    const std::string file = *this / (name + ".yaml");
    ok({"profile", "capture", name, "-o", file});
    edit(name, [&](Host& host) { host.profile = file; });
    return load_profile(file, catalog);
  }

  // As a run does it, which also leaves its survey in the host's record.
  Strings inventory(const std::string& name) {
    edit(name, [](Host&) {});
    const Preparation prepared = prepare(site, {.host = name}, {});
    header = prepared.order.job.header;
    header.parts = parts_in(server.snapshot());
    header.last_seen = prepared.host.last_seen;
    header.surveyed = true;
    edit(name, [&](Host& host) { remember_run(host, {.record = {.header = header}}, 0); });
    Strings found;
    for (const Finding& finding : judge_inventory(header)) {
      found.push_back(join({name_of(finding.verdict), finding.part, finding.code}, " "));
    }
    return found;
  }

  [[nodiscard]] Strings rails_under_test() const {
    Strings positions;
    for (const Part& part :
         parts_of_kinds(parts_under_test(header.criteria, header.parts), {PartKind::hca})) {
      positions.push_back(part.position.substr(5));
    }
    return positions;
  }

  const Strings rails{"14:00.0", "24:00.0", "34:00.0", "44:00.0",
                      "54:00.0", "64:00.0", "74:00.0", "84:00.0"};
  Server server;
  Catalog catalog = read_catalog(REQUAL_BIN_DIR);
  RunHeader header;
};

TEST_F(Fit, ARealH100IsCapturedWithJustItsRailsAndAVmOfItsSize) {
  REQUIRE_REFERENCE_DATA();
  server.add_from_lspci(slurp(reference_data() / "peers/lspci-vvv-hgx-h100-whole.txt"));
  ASSERT_EQ(server.parts(PartKind::hca).size(), 12) << "two of its GPUs have a ConnectX-6 too";
  adopt({"h"});
  const Profile captured = capture("h");
  EXPECT_THAT(inventory("h"), IsEmpty());
  EXPECT_THAT(rails_under_test(), ElementsAre("1a:00.0", "3c:00.0", "4d:00.0", "5e:00.0", "9c:00.0",
                                              "bc:00.0", "cc:00.0", "dc:00.0"));

  const Profile built_in = load_profile("hgx-h100", catalog);
  EXPECT_EQ(encode(captured.limits), encode(built_in.limits));
  EXPECT_EQ(captured.vm.boot_deadline_s, 1800);
  EXPECT_TRUE(captured.fabric.require_gpudirect);

  const Topology topology = server.survey(captured.reference).topology;
  EXPECT_EQ(topology.devices().size(), 8 + 4 + 8 + 8);
  size_t cpus = 0;
  double memory_kib = 0;
  for (const GuestCell& cell : topology.cells) {
    cpus += cell.host_cpus.size();
    memory_kib += static_cast<double>(cell.memory_mib) * kKiB;
  }
  EXPECT_EQ(cpus, 96) << "one for each core that libvirt lists";
  EXPECT_THAT(memory_kib / kMemoryKib, AllOf(testing::Gt(0.8), testing::Lt(1)));
}

TEST_F(Fit, ADgxPassesTheBuiltInProfileUntilItLosesARailADriveOrADimm) {
  server.build_dgx();
  EXPECT_THAT(inventory("dgx"), IsEmpty());
  EXPECT_EQ(rails_under_test(), rails);
  server.lose(at(0x34));
  server.lose(at(0x55));
  server.set_memory(31.0 / 32);
  const Strings faults{"fail hca@0000:34:00.0 part-missing", "fail nvme4 part-missing",
                       "fail host memory-missing"};
  EXPECT_EQ(inventory("dgx"), faults);
  EXPECT_EQ(inventory("dgx"), faults) << "a failed run is no new past";
}

TEST_F(Fit, AFourDriveHostIsToldHowToFitItsProfileAndIsThenHeldToIt) {
  server.build(4, "15b3:a2dc");
  EXPECT_THAT(inventory("four"), ElementsAre("inconclusive drive part-shortfall"));
  EXPECT_THAT(judge_inventory(header).at(0).summary,
              AllOf(HasSubstr("requal profile capture"), HasSubstr("{drive: {count: 4}}")));
  EXPECT_EQ(rails_under_test(), rails) << "BlueField-3";
  const std::string profile = capture("four").reference;
  EXPECT_THAT(inventory("four"), IsEmpty());

  server.lose(at(0x14));
  server.lose(at(0x25));
  server.set_memory(31.0 / 32);
  edit("new", [&](Host& host) {
    host.profile = profile;
    host.pool = "alone";
  });
  EXPECT_THAT(inventory("new"),
              testing::UnorderedElementsAre("fail hca@0000:14:00.0 part-missing",
                                            "fail drive@0000:25:00.0 part-missing",
                                            "fail host low-capacity"));
}

TEST_F(Fit, WithNoPrecedentOnlyTheBaseboardsPartsFailAsMissing) {
  server.build_dgx();
  server.lose(at(0x34));
  EXPECT_THAT(inventory("a"), ElementsAre("inconclusive hca part-shortfall"));
  server.lose(at(0x33));
  server.lose(at(0xf1));
  EXPECT_THAT(inventory("b"), ElementsAre("fail gpu part-missing", "fail nvswitch part-missing"));
}

TEST_F(Fit, ALostGpuDoesNotTakeItsRailsGoodName) {
  server.build_dgx();
  adopt({"a", "b", "c"});
  server.lose(at(0x33));
  EXPECT_THAT(inventory("a"), ElementsAre("fail gpu@0000:33:00.0 part-missing"));
}

TEST_F(Fit, AStorageCardNeverStandsInForALostRail) {
  server.build(8);
  server.add({at(0x18), "15b3:1021", "020700", 0, {at(0x10), at(0x17)}});
  for (const int function : {0, 1}) {
    server.add({at(0x28, function), "15b3:1021", "020700", 0, {at(0x20), at(0x21), at(0x22, 2)}});
  }
  EXPECT_THAT(inventory("a"), IsEmpty());
  EXPECT_EQ(rails_under_test(), rails);
  server.lose(at(0x14));
  server.lose(at(0x24));
  EXPECT_THAT(inventory("a"), ElementsAre("fail hca@0000:14:00.0 part-missing",
                                          "fail hca@0000:24:00.0 part-missing"));
}

TEST_F(Fit, ThreeRailsBesideTheGpusAreCapturedAndChecked) {
  server.build_dgx();
  for (const int bus : {0x24, 0x34, 0x54, 0x64, 0x84}) {
    server.lose(at(bus));
  }
  EXPECT_THAT(inventory("a"), ElementsAre("inconclusive hca part-shortfall"));
  EXPECT_THAT(judge_inventory(header).at(0).summary, HasSubstr("{hca: {count: 3}}"));
  capture("a");
  EXPECT_THAT(inventory("a"), IsEmpty());
  EXPECT_THAT(rails_under_test(), ElementsAre("14:00.0", "44:00.0", "74:00.0"));
}

TEST_F(Fit, AnUnusedDriveNeverStandsInForALostOne) {
  server.build(8);
  server.add({at(0x05), "144d:a809", "010802"});
  adopt({"a"});
  server.lose(at(0x55));
  EXPECT_THAT(inventory("a"), ElementsAre("fail nvme4 part-missing"));
}

TEST_F(Fit, AHostThatArrivesShortIsHeldToMostOfItsPool) {
  server.build_dgx();
  adopt({"a"});
  edit("a", [](Host& host) { host.pool = "small"; });
  adopt({"b", "c", "d"});
  server.lose(at(0x55));
  server.set_memory(31.0 / 32);
  for (const int cpu : {3, 3 + kCores}) {
    fs::remove_all(server / fmt::format("sys/devices/system/cpu/cpu{}/topology", cpu));
  }
  EXPECT_THAT(inventory("new"), ElementsAre("fail drive@0000:55:00.0 part-missing",
                                            "fail host memory-missing", "fail host cores-missing"));
  const Finding cores = judge_inventory(header).at(2);
  EXPECT_EQ(join({cores.measured, cores.expected}), "7 cores, 8 cores");

  const Strings unproven{"inconclusive drive part-shortfall"};
  edit("second", [](Host& host) { host.pool = "small"; });
  EXPECT_EQ(inventory("second"), unproven) << "one of two is not most";
  server.write("sys/class/dmi/id/product_name", "Another\n");
  EXPECT_EQ(inventory("other-model"), unproven);
}

TEST_F(Fit, MemoryMayDriftButNotCreep) {
  server.build(8);
  adopt({"a"});
  server.set_memory(0.985);
  EXPECT_THAT(inventory("a"), IsEmpty());
  server.set_memory(0.972);
  EXPECT_THAT(inventory("a"), ElementsAre("fail host memory-missing"));
  header.criteria.holds_to_past = false;
  EXPECT_THAT(judge_inventory(header), IsEmpty()) << "as a run of an earlier release was stored";
}

TEST_F(Fit, AChangeThatIsMeantIsAcceptedAndBecomesThePast) {
  server.build(8);
  adopt({"a", "b", "c"});
  server.set_memory(0.5);
  server.lose(at(0x85));
  ASSERT_EQ(inventory("a").size(), 2);
  ok({"host", "accept", "a", "--reason", "lent out", "--dry-run"});
  ASSERT_EQ(inventory("a").size(), 2);
  EXPECT_THAT(
      from_json<Strings>(ok({"host", "accept", "A", "--reason", "lent out"}).list("forgotten")),
      ElementsAre("1.968 TiB of memory", HasSubstr("SN7")));
  EXPECT_THAT(ok({"audit"}).dump(), HasSubstr("lent out"));
  EXPECT_THAT(inventory("a"), ElementsAre("inconclusive drive part-shortfall"));
  capture("a");
  EXPECT_THAT(inventory("a"), IsEmpty());
  server.set_memory(0.5 * 15 / 16);
  EXPECT_THAT(inventory("a"), Contains("fail host memory-missing"));

  edit("unseen", [](Host&) {});
  EXPECT_THAT(refused({"host", "accept", "unseen", "--reason", "x"}),
              HasSubstr("not been surveyed"));
  EXPECT_THAT(refused({"profile", "capture", "unseen"}), HasSubstr("requal host adopt unseen"));
}

TEST_F(Fit, ADraftOfAFaultyHostStaysAsStrictAndSaysSo) {
  server.build_dgx();
  server.lose(at(0xf2));
  server.write("sys/bus/pci/devices/" + at(0x24) + "/current_link_width", "8\n");
  adopt({"a"});
  EXPECT_THAT(ok({"profile", "capture", "a", "-o", "a.yaml", "--dry-run"}).text("text"),
              HasSubstr("extends: hgx-h100"));
  capture("a");
  EXPECT_THAT(slurp(*this / "a.yaml"), HasSubstr("would not pass. nvswitch: NVSwitch missing: 1"));
  EXPECT_THAT(inventory("a"),
              ElementsAre("fail nvswitch part-missing", "fail hca@0000:24:00.0 low-pcie-width"));
}

TEST_F(Fit, EveryFileThatPeopleTypeNamesAllItsMistakesAndNeedsNoVersion) {
  const auto lines_of = [&](const Strings& command) { return split(refused(command), "\n"); };
  ok({"policy", "check", write("policy.yaml", "wait: {limit: 1h30m}")});
  write("policy.yaml", "mode: loud\nwait: {limit: 1 B, limt: 1}\nautomatic: [{faults: [nope]}]");
  EXPECT_THAT(lines_of({"policy", "check", "policy.yaml"}),
              ElementsAre(HasSubstr(":1: unknown mode"), HasSubstr(":2: 'limit'"),
                          HasSubstr(":2: unknown key 'limt'"), HasSubstr(":3: unknown fault")));
  write("server.yaml", "takeover: 1h30m\nprobe_port: x\nwebhoks: {}");
  EXPECT_THAT(lines_of({"serve", "--listen", "127.0.0.1:0", "--config", "server.yaml"}),
              ElementsAre(HasSubstr(":1: a takeover"), HasSubstr(":2: 'probe_port'"),
                          HasSubstr(":3: unknown key 'webhoks'")));
  write("catalog.yaml", "xids:\n  13: {severity: dire}\n  x: {}\n  31: {within: 1h30m}");
  EXPECT_THAT(lines_of({"scan", write("empty.log", ""), "--catalog", "catalog.yaml"}),
              ElementsAre(HasSubstr(":2: unknown severity"), HasSubstr(":3: 'x' is no code")));
}

}  // namespace
}  // namespace requal
