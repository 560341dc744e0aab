// Steps like a transformer's training beside collectives: on one GPU, within a host or across
// hosts.
#include <algorithm>

#include <fmt/format.h>

#include "harness/kit/gpu/majority.hpp"
#include "nccl-tests/checks.hpp"
#include "nccl-tests/hosts.hpp"
#include "nccl-tests/model.hpp"
#include "nccl-tests/network.hpp"
#include "results/power.hpp"

namespace requal::nccl {
namespace {

const Setting kWidth{"width", "", 4096, 32, 8192, 32};
const Setting kUnverifiedSteps{"unverified_steps", "", 0, 0, 100, 1};

const Figure kSteps{"steps_verified", ""};
// A GPU's own time under overlap, without its waits for the collectives and so for the others.
const Figure kStepTime{"step_time", "ms", Better::lower};
const Figure kThroughput{"throughput", "TFLOPS", Better::higher};
const Figure kStepLag{lag_figure::kStepLag, "%"};
const Figure kOverlapSlowdown{lag_figure::kOverlapSlowdown, "%"};
const Figure kWaiting{"waiting", "%"};
const Figure kGroupStepTime{"group_step_time", "ms", Better::neither, true};
const Figure kVerifiedSpeed{"verified_speed", "TFLOPS"};
const Figure kUnverifiedSpeed{"unverified_speed", "TFLOPS"};

using Reports = std::vector<const TrainingReport*>;

// Of the ranks that took every step on the same kind of GPU, `own` among them.
Reports alike_in(const Trial& trial, const TrainingReport& own) {
  Reports alike;
  for (const Member& member : trial.members) {
    const TrainingReport& other = member.report.training;
    if (other.is_complete() && other.kind == own.kind &&
        other.digests.size() == own.digests.size()) {
      alike.push_back(&other);
    }
  }
  return alike;
}

// One that has failed by itself has no vote. After the first tensor that differs, all may.
void compare_with_others(const TrainingReport& own, Reports voters, uint64_t seed) {
  std::erase_if(voters, [](const TrainingReport* each) { return !each->wrong_result.empty(); });
  for (size_t tensor = 0; tensor < own.digests.size(); ++tensor) {
    std::vector<uint64_t> votes;
    votes.reserve(voters.size());
    for (const TrainingReport* voter : voters) {
      votes.push_back(voter->digests[tensor]);
    }
    const std::optional<uint64_t> majority = gpu::majority_of(votes);
    if (majority == own.digests[tensor]) {
      std::erase_if(voters,
                    [&](const TrainingReport* each) { return each->digests[tensor] != majority; });
      continue;
    }
    const std::string opening = fmt::format(
        "its training steps gave other bits than another GPU's, first in {} (seed {:#x})",
        own.tensors.at(tensor), seed);
    if (!majority) {
      throw std::runtime_error(opening +
                               "; each repeats its own, and no majority says which is right");
    }
    throw PartFault(fault::kWrongResult,
                    fmt::format("{}: the digest {:#x}, where {} of {} GPUs gave {:#x}", opening,
                                own.digests[tensor], std::ranges::count(votes, *majority),
                                votes.size(), *majority),
                    fmt::format("{} {:#x}", tensor, own.digests[tensor]));
  }
}

double percent_longer(double time, double than) { return 100 * ((time / than) - 1); }

// The lower quartile, so that GPUs lag even where most are slow, and one lucky GPU of eight counts
// for nothing.
double usual_step_s(const Reports& reports) {
  std::vector<double> times;
  times.reserve(reports.size());
  for (const TrainingReport* report : reports) {
    times.push_back(report->overlapped.own_mean_s());
  }
  std::ranges::sort(times);
  return times.at((times.size() - 1) / 4);
}

void report_figures(CheckContext& context, const std::string& gpu, const TrainingReport& own,
                    const Reports& alike, const Load& load) {
  const double teraoperations = Model::of_width(load.width, load.seed).operations() / 1e12;
  const double step_s = own.overlapped.own_mean_s();
  context.measure(gpu, kSteps, own.overlapped.count);
  context.measure(gpu, kStepTime, 1000 * step_s);
  context.measure(gpu, kThroughput, teraoperations / step_s);
  context.measure(gpu, kStepLag, percent_longer(step_s, usual_step_s(alike)));
  context.measure(gpu, kOverlapSlowdown, percent_longer(step_s, own.alone.own_mean_s()));
  context.measure(gpu, kWaiting, 100 * (1 - (step_s / own.overlapped.whole_mean_s())));
  if (own.unverified.count > 0) {
    context.measure(gpu, kVerifiedSpeed, teraoperations / own.beside_unverified.whole_mean_s());
    context.measure(gpu, kUnverifiedSpeed, teraoperations / own.unverified.whole_mean_s());
  }
}

void report_gpu(CheckContext& context, const Trial& trial, const Member& member) {
  const TrainingReport& own = member.report.training;
  const Reports alike = alike_in(trial, own);
  if (own.is_complete()) {
    report_figures(context, member.gpu, own, alike, trial.load);
  }
  if (!own.wrong_result.empty()) {
    // The judge knows this rule too, but sees only this host's GPUs.
    if (trial.members.size() > 1 && std::ranges::count_if(trial.members, &Member::is_here) == 1 &&
        std::ranges::all_of(trial.members, [&](const Member& other) {
          return other.report.training.wrong_place == own.wrong_place;
        })) {
      throw std::runtime_error(
          "every host's GPU went wrong in the same way, which points at no one of them: " +
          own.wrong_result);
    }
    throw PartFault(fault::kWrongResult, own.wrong_result, own.wrong_place);
  }
  if (alike.size() == 1 && own.is_complete()) {
    context.not_checked(
        fmt::format("{}'s training steps against another GPU's: the group had no other {}",
                    member.gpu, own.kind));
  }
  compare_with_others(own, alike, trial.load.seed);
}

Trial train(const CheckContext& context, const CollectiveCheck& check) {
  Load load = check.load();
  load.work = Work::training;
  load.width = static_cast<uint64_t>(context.setting(kWidth));
  load.unverified_steps = static_cast<uint64_t>(context.setting(kUnverifiedSteps));
  if (context.group().size > 1) {
    return run_across_hosts(context, check, load);
  }
  // A GPU that is measured again by itself still needs the others, for the collectives.
  const Parts gpus = check.gpus_with_partners();
  return check.run({.name = "all",
                    .gpus = gpus,
                    .group_id = gpus.size() > 1 ? nvidia::new_group_id() : "",
                    .ranks = static_cast<int>(gpus.size())},
                   load);
}

void run(CheckContext& context) {
  const std::optional<Strings> environment =
      context.group().size > 1 ? network_environment(context) : Strings{};
  if (!environment) {
    return;
  }
  run_collective_check(context, *environment, [&](CollectiveCheck& check) {
    if (check.gpus().empty() && context.group().size == 1) {
      return;
    }
    const Trial trial = train(context, check);
    check.add(trial);
    double slowest_s = 0;
    for (const Member& member : trial.members) {
      if (member.is_here()) {
        context.on_part({.name = member.gpu},
                        [&](const Part&) { report_gpu(context, trial, member); });
      }
      if (member.report.training.is_complete()) {
        slowest_s = std::max(slowest_s, member.report.training.overlapped.whole_mean_s());
      }
    }
    if (trial.is_sound()) {
      context.measure(kHostPart, kGroupStepTime, 1000 * slowest_s);
    } else if (!check.gpus().empty()) {
      check.try_pairs();
    }
  });
}

}  // namespace

Check training_check() {
  return {with_ranks({.name = "gpu-training",
                      .summary = "a transformer's training steps beside collectives, bit for bit",
                      .confined = true,
                      .may_use = {PartKind::gpu, PartKind::hca},
                      .work = {kSteps.name},
                      .settings = {kWidth, kUnverifiedSteps, kRendezvousLimit},
                      .figures = {kSteps, kStepTime, kThroughput, kStepLag, kOverlapSlowdown,
                                  kWaiting, kGroupStepTime, kVerifiedSpeed, kUnverifiedSpeed},
                      .overhead_s = 15},
                     10, 512 * kMiB),
          run};
}

}  // namespace requal::nccl
