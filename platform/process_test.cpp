#include "platform/process.hpp"

#include <csignal>

#include "platform/identity.hpp"
#include "platform/testing.hpp"

namespace requal {
namespace {

constexpr Seconds kAmple{60};

Command shell(const std::string& script) { return {.argv = {"sh", "-c", script}}; }

TEST(Process, CarriesInputOutputEnvironmentAndStatus) {
  Command command = shell("cat; echo \"$WORD\" >&2; exit 4");
  command.input = std::string(kMiB, 'x');
  command.environment = {"WORD=a b"};
  const ProcessResult result = run_process(command, kAmple);
  EXPECT_EQ(result.out, command.input);
  EXPECT_EQ(result.describe(), "exited with status 4: a b");
}

TEST(Process, TellsEachEndingApart) {
  EXPECT_EQ(run_process(shell("kill -SEGV $$"), kAmple).code, SIGSEGV);
  EXPECT_EQ(run_process(shell("trap '' TERM; sleep 600"), Seconds(0.1)).ending,
            ProcessEnding::timed_out);
  EXPECT_EQ(run_process({.argv = {"yes"}}, kAmple).ending, ProcessEnding::flooded);
  const std::stop_source stop;
  stop.request_stop();
  EXPECT_EQ(run_process(shell("sleep 600"), kAmple, stop.get_token()).ending,
            ProcessEnding::stopped);
}

TEST(Process, LeavesNoGrandchildBehind) {
  const ProcessResult result = run_process(shell("sleep 600 & echo $!"), kAmple);
  ASSERT_TRUE(result.succeeded());
  const fs::path arguments = "/proc/" + std::string(trim(result.out)) + "/cmdline";
  for (const Deadline deadline(kAmple); !read_attribute(arguments).value_or("").empty();) {
    ASSERT_FALSE(deadline.passed());
    sleep_for(Seconds(0.01));
  }
}

TEST(Process, SaysWhyAProgramCannotStart) {
  EXPECT_THAT(refusal<std::runtime_error>([] { run_process({.argv = {"no-such-tool"}}, kAmple); }),
              HasSubstr("'no-such-tool' is not installed"));
}

TEST(ProcessIdentity, DeathNeedsProof) {
  ProcessIdentity process = this_process();
  EXPECT_FALSE(is_known_dead(process));
  process.start_ticks = "1";  // its id was used again
  EXPECT_TRUE(is_known_dead(process));
  process.boot_id = "another machine's";
  EXPECT_FALSE(is_known_dead(process));
}

}  // namespace
}  // namespace requal
