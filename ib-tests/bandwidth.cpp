// RDMA write and read bandwidth of one rail at a time, by perftest.
#include <algorithm>

#include <fmt/format.h>

#include "ib-tests/checks.hpp"
#include "ib-tests/counters.hpp"
#include "ib-tests/perftest.hpp"

namespace requal::ib {
namespace {

const Setting kMessageSize{"message_size", "B", 8 * kMiB, 2, 1024 * kMiB};
const Setting kQueueDepth{"queue_depth", "", 128, 1, 8192};
const Figure kWrite{"write_bandwidth", "Gb/s", Better::higher};
const Figure kRead{"read_bandwidth", "Gb/s", Better::higher};

void measure(CheckContext& context, const Rail& rail) {
  const Strings options{"-D", fmt::format("{:.0f}", std::max(context.duration().count() / 2, 1.0)),
                        "-s", fmt::format("{:.0f}", context.setting(kMessageSize)),
                        "-t", fmt::format("{:.0f}", context.setting(kQueueDepth))};
  const PerftestResult write = run_perftest(context, rail, "ib_write_bw", options);
  context.measure(rail.part().name, kWrite, write.gigabits_per_s);
  const PerftestResult read = run_perftest(context, rail, "ib_read_bw", options);
  context.measure(rail.part().name, kRead, read.gigabits_per_s);
  context.measure(rail.part().name, kOperations, write.iterations + read.iterations);
}

void run(CheckContext& context) {
  context.for_each_part([&](const Part& part) {
    load_rail(context, part, [&](const Rail& rail) { measure(context, rail); });
  });
}

}  // namespace

Check bandwidth_check() {
  return {{.name = "ib-bandwidth",
           .summary = "RDMA write and read bandwidth, one rail at a time",
           .kinds = {PartKind::hca},
           .in_turn = true,
           .work = {kOperations.name},
           .settings = {duration_setting(8), kMessageSize, kQueueDepth},
           .figures = {kWrite, kRead, kOperations, kLinkDowns, kLinkErrors, kTransportErrors},
           .overhead_s = 3},
          run};
}

}  // namespace requal::ib
