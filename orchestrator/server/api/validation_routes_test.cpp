// A person's validation through a server, with no VM: the server has no room, so requests wait.
#include "orchestrator/server/api/testing.hpp"
#include "orchestrator/server/api/validation_bodies.hpp"
#include "orchestrator/validation/progress.hpp"
#include "orchestrator/validation/queue/queue.hpp"

namespace requal {
namespace {

class ValidationRoutes : public ServerTest {
 protected:
  void SetUp() override {
    ok({"lab", "up", "--hosts", "2"});
    {
      // This process stands for a command that runs a validation of lab-2 itself.
      Store opened = store();
      Transaction transaction = opened.write();
      occupier = queue::enqueue(
          transaction, {.host = "lab-2", .owner = this_process(), .state = RequestState::running});
      transaction.commit();
    }
    serve("validations_at_once: 1");
    token = token_for({.name = "ada", .role = "operator"});
  }

  [[nodiscard]] Strings as_ada(Strings words) const {
    words.insert(words.end(), {"--state", *this / "elsewhere", "--server", url(), "--token-file",
                               write("token", token)});
    return words;
  }
  [[nodiscard]] std::unique_ptr<Process> start_queued() const {
    auto running = start(as_ada({"qualify", "lab-1"}));
    await([&] { return open_request().has_value() || running->has_exited(); });
    return running;
  }
  [[nodiscard]] std::optional<ValidationRequest> open_request() const {
    Store opened = store();
    Transaction transaction = opened.read();
    return queue::open_request(transaction, "lab-1", Origin::person);
  }

  int64_t occupier = 0;
  std::string token;
};

TEST_F(ValidationRoutes, CtrlCAndAbortEachCancelOneThatHasNotBegun) {
  const auto interrupted = start_queued();
  EXPECT_EQ(must(open_request()).requester, "ada");
  kill(interrupted->pid(), SIGINT);
  const Answer answer = finish(*interrupted);
  EXPECT_EQ(answer.status, 3);
  EXPECT_THAT(answer.errors, HasSubstr("aborted by ada"));
  EXPECT_FALSE(open_request().has_value());

  const auto aborted = start_queued();
  EXPECT_EQ(ok(as_ada({"abort", "lab-1"})).text("host_state"), "unverified");
  EXPECT_EQ(finish(*aborted).status, 3);
  EXPECT_FALSE(open_request().has_value());
}

TEST_F(ValidationRoutes, ACommandThatWaitsOnAStoppedServerEndsAtASignal) {
  const auto running = start_queued();
  signal_server(SIGSTOP);
  kill(running->pid(), SIGTERM);
  const Answer answer = finish(*running, Seconds(50));
  signal_server(SIGCONT);
  EXPECT_EQ(answer.status, 3) << answer.dump();
}

TEST_F(ValidationRoutes, ATokenNamesNoFileAndNoCommandForATicket) {
  const std::string plan = write("plan.yaml", "checks: [inventory]");
  for (const Strings& words : std::vector<Strings>{{"qualify", "lab-1"},
                                                   {"qualify", "lab-1", "lab-2"},
                                                   {"qualify", "lab-1", "--dry-run"},
                                                   {"doctor", "lab-1"}}) {
    Strings with_plan = as_ada(words);
    with_plan.insert(with_plan.end(), {"--plan", plan});
    EXPECT_THAT(refused(with_plan), HasSubstr("a token cannot name a file"));
  }
  EXPECT_THAT(ok({"qualify", "lab-1", "--dry-run", "--plan", "plan.yaml"}).dump(),
              HasSubstr("run inventory"))
      << "the folder's owner may";
  EXPECT_EQ(send(token, "POST", "/v1/hosts/lab-1/qualify", R"({"program": ["other"]})").status,
            202);
  EXPECT_THAT(must(open_request()).program, IsEmpty());
}

TEST_F(ValidationRoutes, ProgressIsBoundedAndGoesOnWhereAnotherProcessLeftIt) {
  stored_progress(site, occupier)->stage("first");
  const auto second = stored_progress(site, occupier);
  for (int line = 1; line < 300; ++line) {
    second->stage(std::to_string(line));
  }
  const auto after = [&](int seen) {
    return decode<api::ValidationStatus>(
               get(fmt::format("/v1/hosts/lab-2/validations/{}?after={}", occupier, seen)))
        .progress;
  };
  EXPECT_EQ(after(0).lines.size(), 256);
  EXPECT_EQ(after(0).line_count(), 300);
  ASSERT_EQ(after(299).lines.size(), 1);
  EXPECT_EQ(after(299).lines[0].text, "299");
  EXPECT_THAT(after(1000).lines, IsEmpty());
  EXPECT_EQ(send(admin, "GET", fmt::format("/v1/hosts/lab-1/validations/{}", occupier)).status,
            404);
}

}  // namespace
}  // namespace requal
