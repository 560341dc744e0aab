#include "nccl-tests/testing.hpp"
#include "platform/line_stream.hpp"

namespace requal {
namespace {

using testing::DoubleNear;
using testing::Values;

const Strings kCorrupted{"gpu2 fail data-corrupted"};
const Strings kHung{"gpu2 inconclusive check-hung"};
const Strings kUnchecked{"gpu2 inconclusive could-not-check"};

Strings on_all(const std::string& finding) {
  return {"gpu0 " + finding, "gpu1 " + finding, "gpu2 " + finding, "gpu3 " + finding};
}

class FourRanks : public testing::TestWithParam<Trouble>, public GpuHost {
 protected:
  FourRanks() {
    add_gpus(4);
    add_hca(0x40, "mlx5_1");
  }
};

TEST_P(FourRanks, EndAsTheVerdictRulesSay) {
  const bool waits = contains(GetParam().name, "Hang");
  expect_outcome(*this, GetParam(),
                 {{"stall_limit", waits ? 2 : 20}, {"join_limit", waits ? 2 : 20}});
}

// clang-format off
INSTANTIATE_TEST_SUITE_P(Nccl, FourRanks, Values(
    Trouble{"OneGpuSpoilsEveryonesSums", "nccl-local", "2 nccl_sends_wrong 1", kCorrupted,
            "failed with each of gpu1, gpu3, which work with others.*all-reduce.*element 5.*seed 0x"},
    Trouble{"WrongAtOneSizeAlone", "nccl-local", "2 nccl_receives_wrong 1; 2 at_bytes 4096", kCorrupted,
            "the all-reduce of 4 KiB gave 0x3f000000"},
    Trouble{"WrongOnlyInTheWholeGroup", "nccl-local",
            "* in_groups_from 4; 1 nccl_receives_wrong 1; 2 nccl_receives_wrong 1",
            {"host fail data-corrupted"}, "2 GPUs got wrong data, and no subset"},
    Trouble{"ASenderThatNoPairShows", "nccl-local", "2 nccl_sends_wrong 1; 2 in_groups_from 4", kCorrupted,
            "came from it or to it"},
    Trouble{"OnePathOfTheAllToAll", "nccl-local", "2 nccl_sends_wrong_in_all_to_all 1",
            {"gpu0 fail data-corrupted", "gpu2 fail data-corrupted"}, "on gpu0, the all-to-all"},
    Trouble{"AnErrorOfOurOwnAbortAfterAHang", "nccl-local",
            "2 trouble_after 10; 2 hangs 1; * errs_when_a_peer_aborts 1", kHung, "stalled in preparing"},
    Trouble{"WrongAlikeOnAll", "nccl-local", "* nccl_receives_wrong 1", on_all("inconclusive corrupted-alike"), "same way"},
    Trouble{"OneSlowGpu", "nccl-local", "2 nvlink_gb_s 100", {"gpu2 fail limit-pair_bandwidth"}, "100 GB/s alone",
            "figure: all_reduce, min: 300 GB/s; figure: pair_bandwidth, min: 180 GB/s, provisional: true"},
    Trouble{"SlowOnlyTogether", "nccl-local", "* nvlink_gb_s 200", {"host inconclusive limit-all_reduce"},
            "no part could be blamed", "figure: all_reduce, min: 300 GB/s; figure: pair_bandwidth, min: 180 GB/s"},
    Trouble{"AHangInSetUp", "nccl-local", "2 nccl_never_joins 1", kHung, "failed with each of gpu1, gpu3"},
    Trouble{"AHangInsideACollective", "nccl-local", "2 nccl_hangs 1; 2 good_collectives 3", kHung,
            "failed with each of gpu1, gpu3.*stalled in the all-reduce"},
    Trouble{"AHangInTheDriver", "nccl-local", "2 nccl_blocks 1", kHung,
            "rank 2 .gpu2. stopped answering in the all-reduce of 4 KiB"},
    Trouble{"AHangOfTheGpuAndOfItsAbort", "nccl-local",
            "2 trouble_after 10; 2 hangs 1; * nccl_abort_blocks 1", kHung, ".gpu2. stalled in preparing"},
    Trouble{"AHangThatNoSubsetShows", "nccl-local", "2 nccl_hangs 1; 2 in_groups_from 4",
            {"host inconclusive check-hung"}, "every rank stalled in the all-reduce of 4 KiB"},
    Trouble{"ACrashLeavesOthersToHang", "nccl-local", "2 nccl_crashes 1", kUnchecked, "rank 2 .gpu2. failed.*its process"},
    Trouble{"AnErrorLeavesOthersToHang", "nccl-local", "2 nccl_error 2", kUnchecked, "rank 2 .gpu2. failed.*NCCL gave"},
    Trouble{"OutOfMemoryLeavesOthersToHang", "nccl-local", "2 bytes_that_can_be_had 70000", kUnchecked, "allocating"},
    Trouble{"EccLeavesOthersToHang", "nccl-local", "2 trouble_after 70; 2 cuda_error 214; 2 ecc_error 1",
            {"gpu2 fail bad-ecc_uncorrected", "gpu2 fail ecc-uncorrectable"}, "serial 165002"},
    Trouble{"ALostGpuLeavesOthersToHang", "nccl-local", "2 trouble_after 70; 2 cuda_error 719; 2 falls_off_the_bus 1",
            {"gpu2 fail gpu-lost", "gpu2 inconclusive could-not-check"}, "fallen off"},
    Trouble{"FabricNotReady", "nccl-local", "* init_error 802", on_all("inconclusive could-not-check"), "Fabric Manager"},
    Trouble{"AMissedPlantLeavesOthersToHang", "nccl-local", "2 loses_planted_errors 1", kUnchecked, "it had planted"},
    Trouble{"ThroughTheFabric", "nccl-fabric", "", {}, "4 parts +transport +NET/IB/GDRDMA"},
    Trouble{"WithoutGpuDirectWhereNoneIsRequired", "nccl-fabric", "2 no_gpudirect_to_send 1", {},
            "GPUDirect RDMA: NCCL went through the host's memory"},
    Trouble{"SocketsAreNoFabric", "nccl-fabric", "2 falls_back_to_sockets 1", {"host inconclusive could-not-check"},
            "NCCL chose NET/Socket"},
    Trouble{"WrongThroughTheFabric", "nccl-fabric", "2 nccl_sends_wrong 1", {"host fail data-corrupted"},
            "gpu2 or the HCA beside it"}),
    name_of_trouble);
// clang-format on

class Ranks : public testing::Test, public GpuHost {};

TEST_F(Ranks, EverySizeOfEveryCollectiveIsVerifiedAndTimed) {
  add_gpus(3);
  const GpuRun done = run("nccl-local", {{"duration", 0.3}});
  ASSERT_EQ(done.judgement.verdict, Verdict::pass) << done.text();
  for (const std::string name : {"all_reduce", "all_gather", "reduce_scatter", "all_to_all"}) {
    for (const std::string size : {"", ":1008", ":4080", ":16368", ":65520"}) {
      EXPECT_THAT(done.number(kHostPart, name + size), DoubleNear(370, 0.1)) << name << size;
    }
  }
  EXPECT_THAT(done.number("gpu2", "pair_bandwidth"), DoubleNear(370, 0.1));
  EXPECT_GT(done.number("gpu2", "bytes_verified"), 3 * (1008 + 4080 + 16368 + 65520));
  EXPECT_EQ(done.value("gpu2", "transport"), Value("P2P/CUMEM"));
  EXPECT_TRUE(fs::exists(*this / "stand-in/gpu2.left"));
  EXPECT_FALSE(fs::exists(*this / "stand-in/gpu2.aborted"));
}

// The first of a size is untimed, and the other 20 are timed together.
TEST_F(Ranks, AFaultInAnyOneCollectiveIsFound) {
  add_gpus(2);
  given("1 nccl_receives_wrong 1; 1 at_bytes 4096");
  for (const int number : {1, 2, 11, 21}) {
    given(fmt::format("1 only_in_collective {}", number));
    EXPECT_THAT(run("nccl-local").findings(), ElementsAre("gpu1 fail data-corrupted")) << number;
  }
}

TEST_F(Ranks, NcclMayTakeLongerToStartThanAnyWaitMayLast) {
  add_gpus(2);
  add_hca(0x40, "mlx5_1");
  given("1 nccl_joins_after_s 5");
  const GpuRun done = run("nccl-fabric", {{"stall_limit", 2}});
  EXPECT_EQ(done.judgement.verdict, Verdict::pass) << done.text();
}

TEST_F(Ranks, ASoundGpuBetweenTwoBadOnesIsCleared) {
  add_gpus(6);
  expect_outcome(*this, {"",
                         "nccl-local",
                         "1 nccl_sends_wrong 1; 3 nccl_sends_wrong 1",
                         {"gpu1 fail data-corrupted", "gpu3 fail data-corrupted"},
                         "FAIL"});
}

TEST_F(Ranks, EveryRankAbortsAfterAHang) {
  add_gpus(2);
  given("1 nccl_hangs 1");
  EXPECT_TRUE(run("nccl-local", {{"stall_limit", 2}}).judgement.host_is_suspect);
  EXPECT_TRUE(fs::exists(*this / "stand-in/gpu0.aborted"));
  EXPECT_TRUE(fs::exists(*this / "stand-in/gpu1.aborted"));
}

class Network : public testing::Test, public GpuHost {
 protected:
  Network() { add_gpus(2); }

  std::array<std::string, 2> ports{add_hca(0x40, "mlx5_1"), add_hca(0x41, "mlx5_2")};
};

TEST_F(Network, RequiredGpuDirectMustBeOnEachConnectionOfEachGpu) {
  fabric = "require_gpudirect: true";
  EXPECT_EQ(run("nccl-fabric").judgement.verdict, Verdict::pass);
  given("1 no_gpudirect_to_send 1");
  EXPECT_THAT(run("nccl-fabric").findings(), ElementsAre("gpu1 inconclusive no-gpudirect"));
  given("* no_gpudirect 1");
  EXPECT_THAT(run("nccl-fabric").findings(),
              ElementsAre("gpu0 inconclusive no-gpudirect", "gpu1 inconclusive no-gpudirect"));
}

TEST_F(Network, NcclIsGivenTheIndexOfTheTestPartition) {
  fabric = "partition: 0x0a12";
  given("* partition_index 2");
  for (const std::string& port : ports) {
    write(port + "/pkeys/0", "0x7fff\n");
    write(port + "/pkeys/1", "0x8005\n");
    write(port + "/pkeys/2", "0x8a12\n");
  }
  EXPECT_EQ(run("nccl-fabric").judgement.verdict, Verdict::pass);
  write(ports[1] + "/pkeys/1", "0x8a12\n");
  const GpuRun done = run("nccl-fabric");
  EXPECT_THAT(done.findings(), ElementsAre("host inconclusive could-not-check"));
  EXPECT_THAT(done.judgement.findings.at(0).summary, HasSubstr("1 on mlx5_2; 2 on mlx5_1"));
  EXPECT_FALSE(done.judgement.host_is_suspect);
}

TEST_F(Network, NcclIsGivenTheTrafficClass) {
  fabric = "traffic_class: 106";
  given("* traffic_class 106");
  for (const std::string& port : ports) {
    write(port + "/link_layer", "Ethernet\n");
  }
  EXPECT_EQ(run("nccl-fabric").judgement.verdict, Verdict::pass);
}

TEST_F(TwoHosts, MeetWithoutMpiAndAgreeOnTheFigure) {
  hosts[1].given("0 nvlink_gb_s 48");
  auto first = start(0);
  LineStream(connect_tcp(leader, Deadline(Seconds(60)))).send("GET /", Deadline(Seconds(60)));
  auto second = start(1);
  for (const GpuRun& done : {first.get(), second.get()}) {
    EXPECT_EQ(done.judgement.verdict, Verdict::pass) << done.text();
    EXPECT_EQ(done.number(kHostPart, "ranks"), 4);
    EXPECT_THAT(done.number(kHostPart, "all_reduce"), DoubleNear(48, 0.1));
    EXPECT_EQ(done.value("gpu1", "transport"), Value("NET/IB/GDRDMA"));
  }
}

TEST_F(TwoHosts, OneWithAnotherSecretDoesNotGetTheSeat) {
  const auto meet = [&](int index, const char* secret, double limit_s) {
    return std::async(std::launch::async, [=, this] {
      return hosts.at(index).run(check, {{"meeting_limit", limit_s}}, {leader, 2, index, secret},
                                 fmt::format("NCCL_HOSTID={}", index));
    });
  };
  auto first = meet(0, "ours", 60);
  EXPECT_THAT(meet(1, "theirs", 3).get().findings(),
              ElementsAre("host inconclusive could-not-check"));
  EXPECT_THAT(meet(1, "ours", 60).get().findings(), IsEmpty());
  EXPECT_EQ(first.get().number(kHostPart, "ranks"), 4);
}

TEST_F(TwoHosts, RequiredGpuDirectIsAskedOnlyOfRanksThatUseTheNetwork) {
  for (GpuHost& host : hosts) {
    host.fabric = "require_gpudirect: true";
    host.given("0 is_inside_the_ring 1");
  }
  hosts[1].given("1 falls_back_to_sockets 1");
  const auto [first, second] = run_both();
  EXPECT_EQ(first.judgement.verdict, Verdict::pass) << first.text();
  EXPECT_THAT(second.findings(), ElementsAre("gpu1 inconclusive no-gpudirect"));
}

TEST_F(TwoHosts, OneGpusHeatIsNotMeasuredAgainWithoutTheOtherHost) {
  hosts[0].given("1 clock_reasons 32");
  hosts[0].limit("check: all, figure: thermal_slowdown, max: 1 %");
  const auto [first, second] = run_both({{"meeting_limit", 20}});
  EXPECT_THAT(first.findings(), ElementsAre("gpu1 inconclusive limit-thermal_slowdown"));
  EXPECT_EQ(first.record.attempts.size(), 1);
  EXPECT_EQ(second.judgement.verdict, Verdict::pass);
}

TEST_F(TwoHosts, BothNameTheStalledRank) {
  hosts[1].given("1 nccl_blocks 1");
  const auto [first, second] = run_both({{"stall_limit", 2}});
  EXPECT_THAT(first.findings(), ElementsAre("host inconclusive check-hung"));
  EXPECT_THAT(first.text(), HasSubstr("rank 3 (gpu1 of host 1, "));
  EXPECT_THAT(second.findings(), ElementsAre("gpu1 inconclusive check-hung"));
}

TEST_F(TwoHosts, OnlyTheHostThatAloneGetsWrongSumsFails) {
  hosts[1].given("1 nccl_receives_wrong 1");
  const auto [first, second] = run_both();
  EXPECT_THAT(first.findings(), ElementsAre("host inconclusive could-not-check"));
  EXPECT_THAT(second.findings(), ElementsAre("host fail data-corrupted"));
  EXPECT_THAT(second.text(), HasSubstr("gpu1 or the HCA beside it"));
}

TEST_F(TwoHosts, OneThatNeverComesIsNamedAndCastsNoSuspicion) {
  for (const int index : {0, 1}) {
    const GpuRun done = start(index, {{"meeting_limit", 1}}).get();
    EXPECT_THAT(done.findings(), ElementsAre("host inconclusive could-not-check"));
    EXPECT_THAT(done.text(), HasSubstr(index == 0 ? "heard from host 1" : "host 0 did not come"));
    EXPECT_FALSE(done.judgement.host_is_suspect);
  }
}

TEST_F(TwoHosts, DifferentSizesAreRefused) {
  auto second = start(1, {{"size", 128 * kKiB}});
  EXPECT_THAT(start(0).get().text(), HasSubstr("another size"));
  EXPECT_THAT(second.get().text(), HasSubstr("another size"));
}

}  // namespace
}  // namespace requal
