// The size of a test VM, on made-up hosts.
#include "orchestrator/validation/passthrough/vm_size.hpp"

#include <set>

#include "orchestrator/validation/passthrough/doctor.hpp"
#include "orchestrator/validation/passthrough/testing.hpp"
#include "platform/memory.hpp"

namespace requal {
namespace {

constexpr uint64_t kGib = 1024;  // in MiB
constexpr size_t kGpus = 8;

struct NodeShape {
  int cores = 56;  // of two threads
  uint64_t memory_gib = 1008;
  uint64_t huge_gib = 0;
};

class VmSize : public testing::Test, public RackHost {
 protected:
  Topology sized(const std::vector<NodeShape>& shapes, const VmSettings& vm = {}) {
    facts = {.has_kvm = true, .has_uefi = true};
    int cpu = 0;
    for (const NodeShape& shape : shapes) {
      NumaNode node{.id = static_cast<int>(facts.nodes.size()),
                    .memory_mib = shape.memory_gib * kGib,
                    .reserved_mib = shape.huge_gib * kGib,
                    .free_huge_pages = {{kMiB, shape.huge_gib}}};
      for (int core = 0; core < shape.cores; ++core, ++cpu) {
        node.cores.push_back({cpu, cpu + kSecondThread});
      }
      facts.nodes.push_back(node);
    }
    return size_cells(vm, kGpus, facts, snapshot());
  }

  // What the memory test would take in a guest whose kernel keeps 2% and uses 1%.
  [[nodiscard]] double tested_share(const Topology& topology) const {
    const auto bytes = static_cast<double>(topology.memory_mib() * kMiB);
    double host_bytes = 0;
    for (const NumaNode& node : facts.nodes) {
      host_bytes += static_cast<double>(node.memory_mib * kMiB);
    }
    return MemoryState{0.98 * bytes, 0.97 * bytes}.spare_bytes() / host_bytes;
  }

  static size_t cores_in(const Topology& topology) {
    std::set<int> cores;
    for (const GuestCell& cell : topology.cells) {
      for (const int cpu : cell.host_cpus) {
        cores.insert(cpu % kSecondThread);
      }
    }
    return cores.size();
  }

  [[nodiscard]] std::string valid_xml(const Topology& topology) const {
    std::string xml = domain_xml(domain_for(topology));
    run_tool({.argv = {"virt-xml-validate", write("domain.xml", xml), "domain"}}, Seconds(120));
    return xml;
  }

  static Job job_of(const std::string& plan, const JobChoices& choices = {}) {
    const Catalog catalog = read_catalog(REQUAL_BIN_DIR);
    return make_job(load_plan(plan, catalog), load_profile("hgx-h100", catalog), choices, catalog);
  }

  static constexpr int kSecondThread = 1000;
  HostFacts facts;
};

TEST_F(VmSize, ByDefaultItHasEveryCoreAndEnoughToTestFourFifthsOfTheMemory) {
  const std::vector<std::vector<NodeShape>> hosts{
      {{}, {}},
      {{.huge_gib = 128}, {.huge_gib = 128}},
      {{.huge_gib = 500}, {.huge_gib = 500}},
      {{.huge_gib = 980}, {}},
      {{22, 252}, {21, 252}, {21, 126}, {22, 504}, {21, 252}, {21, 252}},
      {{64, 251}}};
  for (const std::vector<NodeShape>& host : hosts) {
    const Topology topology = sized(host);
    EXPECT_GT(tested_share(topology), 0.8);
    EXPECT_EQ(cores_in(topology), topology.cpus());
    for (size_t node = 0; node < host.size(); ++node) {
      const GuestCell& cell = topology.cells.at(node);
      EXPECT_EQ(cell.host_cpus.size(), host[node].cores);
      EXPECT_EQ(cell.huge_mib, host[node].huge_gib * kGib);
      EXPECT_LT(cell.memory_mib, (host[node].memory_gib - 4) * kGib) << "the host needs some";
    }
  }
}

TEST_F(VmSize, WhatTheHostUsesOfANodeIsLeftToIt) {
  write("sys/devices/system/node/node1/meminfo",
        fmt::format("Node 1 MemTotal: {} kB\nNode 1 MemFree: {} kB\nNode 1 Inactive(file): {} kB\n",
                    1008 * kMiB, 600 * kMiB, 100 * kMiB));
  EXPECT_EQ(sized({{}, {}}).cells.at(1).memory_mib, (700 * kGib) - (1008 * kGib / 32) - (2 * kGib));
}

TEST_F(VmSize, OrdinaryPagesBesideHugeOnesAreANodeWithNoCpuOnTheSameHostNode) {
  EXPECT_THAT(valid_xml(sized({{}, {.huge_gib = 128}})),
              AllOf(HasSubstr(R"(<page size="1048576" unit="KiB" nodeset="1")"),
                    HasSubstr(R"(<cell id="1" memory="131072" unit="MiB" cpus="56-111">)"),
                    testing::ContainsRegex(R"(<cell id="2" memory="8[0-9]{5}" unit="MiB">)"),
                    HasSubstr(R"(<memnode cellid="2" mode="strict" nodeset="1")"),
                    HasSubstr(R"(<sibling id="2" value="11")")));
}

TEST_F(VmSize, ItHasNoMoreVcpusOrApicIdsThanAGuestWithNoIommuCanHave) {
  EXPECT_THAT(valid_xml(sized({{}, {}})), HasSubstr(R"(<topology sockets="2" cores="56")"));
  const Topology largest = sized({{192}, {192}});
  EXPECT_EQ(cores_in(largest), 255);
  EXPECT_THAT(valid_xml(largest), AllOf(HasSubstr("<vcpu>255<"), Not(HasSubstr("<topology"))));
  // Six sockets of 40 would have ids up to 359.
  EXPECT_THAT(valid_xml(sized(std::vector<NodeShape>(6, {40, 252}))),
              AllOf(HasSubstr("<vcpu>240<"), Not(HasSubstr("<topology"))));
}

TEST_F(VmSize, AProfilesOwnSizeHoldsEvenOnUnequalNodesOrIsRefused) {
  VmSettings vm{.cpus = 64, .memory_bytes = 256.0 * kGib * kMiB};
  const Topology even = sized({{.huge_gib = 900}, {.huge_gib = 900}}, vm);
  EXPECT_EQ(std::tuple(even.cpus(), even.memory_mib(), even.cells[1].huge_mib),
            std::tuple(64, 256 * kGib, 128 * kGib));
  const Topology uneven = sized({{8, 100}, {56, 400}}, vm);
  EXPECT_EQ(std::tuple(cores_in(uneven), uneven.memory_mib(), uneven.cells[0].memory_mib),
            std::tuple(64, 256 * kGib, 90 * kGib));
  EXPECT_THAT(examine_setup({}, uneven, vm, facts, snapshot()), IsEmpty());
  vm.cpus = 70;
  vm.memory_bytes = 480.0 * kGib * kMiB;
  const Topology too_large = sized({{8, 100}, {56, 400}}, vm);
  EXPECT_EQ(std::tuple(too_large.cpus(), cores_in(too_large)), std::tuple(70, 64));
  EXPECT_EQ(examine_setup({}, too_large, vm, facts, snapshot()).at(0).code, "too-little-memory");
}

TEST_F(VmSize, APeerOrAShortPlanMapsNoMemoryThatItDoesNotTest) {
  const auto gib_for = [&](const Job& job) {
    return sized({{}, {}}, {.tested_bytes = memory_tested_by(job)}).memory_mib() / kGib;
  };
  EXPECT_EQ(gib_for(job_of("revalidate", {.only = {"ib-peer"}, .has_peer = true})), 256);
  EXPECT_EQ(gib_for(job_of("quick")), 257);
  EXPECT_GT(gib_for(job_of("revalidate")), 1850);
}

TEST_F(VmSize, ItSaysWhatMappingItsMemoryAddsToTheBoot) {
  Topology topology = sized({{}, {}}, {.cpus = 64, .memory_bytes = 1024.0 * kGib * kMiB});
  const Part host{.capacity_bytes = 2048.0 * kGib * kMiB, .cores = 112};
  EXPECT_EQ(describe_size(topology, host),
            "64 vCPUs for the host's 112 cores, and 1 TiB of memory, 50% of the host's");
  topology.cells[0].branches = {{{{.host_address = "0000:19:00.0"}}}};
  number_buses(topology);
  EXPECT_THAT(describe_size(topology, host), HasSubstr("add 1 min 00 s to 3 min 00 s to the boot"));
  EXPECT_THAT(valid_xml(topology), HasSubstr(R"(<allocation mode="immediate" threads="16")"));
}

}  // namespace
}  // namespace requal
