// Rules 25 and 26: failed jobs.
#include "orchestrator/remediation/rules_testing.hpp"

namespace requal::remediation {
namespace {

TEST_F(Rules, Rule25AJobHitByAFatalHardwareFaultIsRequeuedAtOnceWhereTheClusterOptsIn) {
  fault("n0", "xid-79");
  EXPECT_THAT(log, ElementsAre("cordon n0"));
  set_policy("jobs: {requeue: true}");
  fault("n1", "xid-119");
  pass(10);
  EXPECT_THAT(log, testing::UnorderedElementsAre("cordon n0", "requeue n0", "cordon n1"));
}

TEST_F(Rules, Rule26AFailedJobIsRetriedRequeuedOrRelocatedABoundedNumberOfTimes) {
  set_policy("jobs: {retries: 3}\ncordon_at_once: false");
  fault("n5", "xid-79");
  for (const auto& [attempt, placement] :
       std::vector<std::pair<std::string, Strings>>{{"1", {"n0", "n1"}},
                                                    {"1", {"n0", "n1"}},
                                                    {"2", {"n1", "n2"}},
                                                    {"3", {"n4", "n5"}},
                                                    {"4", {"n6"}}}) {
    tell(JobFailed{kCluster, {"j", attempt, placement, "exit 1", false, now_ms}});
    run_tasks();
  }
  EXPECT_THAT(log, ElementsAre("retry j off []", "retry j off [n1]", "retry j off [n1, n5]"));
  EXPECT_THAT(said("job.retried"),
              ElementsAre(HasSubstr("; retry"), HasSubstr("; relocate"), HasSubstr("; requeue")));
  EXPECT_EQ(repairs.size(), 1);
}

}  // namespace
}  // namespace requal::remediation
