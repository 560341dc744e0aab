#include "orchestrator/validation/baselines/host_draft.hpp"

#include <fmt/format.h>

#include "harness/capture.hpp"
#include "harness/run_folder.hpp"
#include "platform/error.hpp"
#include "platform/json.hpp"
#include "results/judge.hpp"
#include "results/ocp_run.hpp"

namespace requal {
namespace {

struct DraftSource {
  RunRecord record;
  std::vector<CheckJob> checks;
};

DraftSource newest_whole_pass(Transaction& transaction, const Site& site, const std::string& host) {
  for (const Run& run : transaction.runs(host, 100)) {
    const fs::path dir = site.run_dir(run.id);
    if (run.verdict != Verdict::pass || run.plan.ends_with(kPartialPlanSuffix) ||
        !fs::exists(dir / kJobFile)) {
      continue;
    }
    RunRecord record = ocp::read_run(dir / kOcpFile).record;
    if (!record.ended || !record.problems.empty() || judge(record).verdict == Verdict::fail) {
      throw InputError(fmt::format(
          "the files of run {} no longer show a whole pass; `requal qualify {}` makes a new one",
          run.id, host));
    }
    return {std::move(record), decode<Job>(read_file(dir / kJobFile, 64 * kMiB)).checks};
  }
  return {};
}

}  // namespace

std::string draft_from_host(Transaction& transaction, const Site& site, const Host& host,
                            const std::string& profile_name) {
  if (host.last_seen.empty()) {
    throw InputError(
        fmt::format("the parts of {0} are not known yet; `requal host adopt {0}` or "
                    "`requal qualify {0}` reads them",
                    host.name));
  }
  const DraftSource source = newest_whole_pass(transaction, site, host.name);
  const RunHeader survey{.host = host.name,
                         .emulated = host.is_emulated(),
                         .parts = host.last_seen,
                         .criteria = {.profile = host.profile}};
  return draft_profile(profile_name, survey, source.record, source.checks,
                       read_catalog(site.programs_dir));
}

}  // namespace requal
