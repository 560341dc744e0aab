#include "orchestrator/validation/machine.hpp"

#include <random>
#include <set>

#include "platform/json.hpp"
#include "platform/testing.hpp"

namespace requal {
namespace {

TEST(Machine, AQuietRunTakesEachStepOnce) {
  Strings actions;
  for (Journal journal = begin_validation({{.name = "a"}}); journal.step != Step::finished;) {
    actions.push_back(name_of(journal.pending.at(0).action));
    journal = decide(journal, {.effect = journal.pending.at(0)});
  }
  EXPECT_THAT(actions, ElementsAre("record_host", "boot_vm", "run_plan", "remove_vm", "judge"));
}

TEST(Machine, APeerIsGivenBackWhileTheChecksGoOn) {
  Journal journal = begin_validation({{.name = "a"}, {.name = "peer"}});
  while (journal.step != Step::checking || journal.pending.size() > 1) {
    journal = decide(journal, {.effect = journal.pending.back()});
  }
  EXPECT_THAT(journal.pending, ElementsAre(Effect{Action::run_plan, "a"}));
  EXPECT_THAT(journal.leased_hosts(), ElementsAre(testing::Field(&RunHost::name, "a")));
}

TEST(Machine, AStaleEventChangesNothing) {
  const Journal journal = begin_validation({{.name = "a"}});
  EXPECT_EQ(encode(decide(journal, {ValidationEvent::Kind::failed, {Action::boot_vm, "a"}, "x"})),
            encode(journal));
}

// Any effect may fail, and the process may die before or after any effect has reached the world.
void simulate(unsigned seed) {
  std::mt19937 random(seed);
  const auto one_in = [&](unsigned n) { return random() % n == 0; };
  Journal journal = begin_validation({{.name = "a"}, {.name = "peer"}});
  std::set<std::string> vms;
  bool plan_finished = false;
  for (int turn = 0; journal.step != Step::finished; ++turn) {
    ASSERT_LT(turn, 1000);
    journal = decode<Journal>(encode(journal));
    if (journal.step == Step::held) {
      journal = decide(journal, {.kind = ValidationEvent::Kind::taken_over, .reason = "retry"});
      continue;
    }
    const Effect effect = journal.pending.at(random() % journal.pending.size());
    const bool fails = one_in(6);
    const bool dies = one_in(6);
    if (effect.action == Action::boot_vm && (!fails || one_in(2))) {
      vms.insert(effect.host);
    } else if (effect.action == Action::remove_vm && !fails) {
      vms.erase(effect.host);
    } else if (effect.action == Action::run_plan) {
      ASSERT_TRUE(vms.contains(effect.host));
      plan_finished = effect.host == "a" && !fails && !dies;
    } else if (effect.action == Action::judge) {
      ASSERT_THAT(vms, IsEmpty());
      ASSERT_EQ(journal.abort_reason.empty(), plan_finished);
    }
    journal = decide(journal,
                     {dies ? ValidationEvent::Kind::taken_over
                           : (fails ? ValidationEvent::Kind::failed : ValidationEvent::Kind::done),
                      effect, "fault"});
    ASSERT_FALSE(journal.hosts[1].given_back && vms.contains("peer"));
  }
}

TEST(Machine, NoRunIsJudgedWhileAVmMayExistAndEveryRunEnds) {
  for (unsigned seed = 0; seed < 2000 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    simulate(seed);
  }
}

}  // namespace
}  // namespace requal
