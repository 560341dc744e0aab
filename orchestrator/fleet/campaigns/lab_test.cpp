// Campaigns of the real server, in real VMs.
#include "orchestrator/server/api/testing.hpp"
#include "orchestrator/store/queue_records.hpp"

namespace requal {
namespace {

class CampaignLab : public ServerTest {
 protected:
  void SetUp() override {
    ok({"lab", "up", "--hosts", "4"});
    ok({"pool", "set", "lab", "--plan",
        write("short.yaml", "version: 1\nchecks: [storage-smart]\nend: true")});
  }
  void TearDown() override {
    ServerTest::TearDown();
    EXPECT_THAT(store().read().leased_hosts(), IsEmpty());
    ok({"lab", "down"});
  }

  void make_available() const {
    for (const std::string& host : hosts) {
      set_state(host, HostState::available);
    }
  }
  [[nodiscard]] Strings states() const {
    Strings all;
    std::ranges::transform(store().read().hosts(), std::back_inserter(all),
                           [](const Host& host) { return name_of(host.state); });
    return all;
  }
  // Until the host's newest run has got that far, or further.
  void await_step(const std::string& host, Step step) const {
    Store opened = store();
    await([&] {
      const std::vector<requal::Run> runs = opened.read().runs(host, 1);
      return !runs.empty() && runs.front().journal.step >= step;
    });
  }
  static int64_t count(const Answer& campaign, const char* state) {
    return campaign.document.at("digest").at("counts").at(state).as_int64();
  }

  const Strings hosts{"lab-1", "lab-2", "lab-3", "lab-4"};
};

TEST_F(CampaignLab, OneFaultAmongFourHostsGetsTheOnlyTicketThoughTheServerIsKilled) {
  ok({"lab", "fault", "lab-2", "smart-warning"});
  const std::string image =
      text_member(member(ok({"image", "pin", "lab", "--skip-trial"}).document, "pin"), "image");
  EXPECT_THAT(dump_json(ok({"image", "list"}).list("images")), HasSubstr(image));
  serve("");
  ok({"campaign", "start", "--hosts", "lab-[1-4]", "--per-pool", "2"});
  await_step("lab-1", Step::checking);
  await_step("lab-2", Step::checking);
  server.reset();  // by SIGKILL
  EXPECT_EQ(ok({"campaign", "show", "1"}).text("state"), "running");
  serve("");
  // Once more, between a run's last result and its verdict.
  await_step("lab-3", Step::checking);
  await_step("lab-4", Step::tearing_down);
  serve("");
  const Answer digest = call({"campaign", "show", "1", "--wait"});
  EXPECT_EQ(digest.status, 1) << digest.dump();
  EXPECT_EQ(digest.text("state"), "finished");
  EXPECT_EQ(count(digest, "passed"), 3);
  EXPECT_THAT(states(), ElementsAre("available", "quarantined", "available", "available"));
  const std::vector<Ticket> tickets = store().read().tickets();
  ASSERT_EQ(tickets.size(), 1);
  EXPECT_EQ(tickets[0].host, "lab-2");
  EXPECT_GT(tickets[0].course.withheld_until_ms, tickets[0].opened_ms);
  for (const std::string& host : hosts) {
    const std::vector<requal::Run> runs = store().read().runs(host, 10);
    EXPECT_EQ(
        std::ranges::count_if(
            runs, [](const requal::Run& run) { return run.verdict != Verdict::inconclusive; }),
        1);
    EXPECT_EQ(decode<Order>(runs.at(0).order).image.root_disk,
              site.state_dir / "images" / image / "root.erofs");
  }
  EXPECT_EQ(store().read().runs("lab-2", 10).size(), 1) << "its run was taken up, not repeated";
  EXPECT_THAT(get("/v1/events"), HasSubstr("3 passed, 1 failed"));
}

TEST_F(CampaignLab, InAGroupTheHostWithALossyCableGetsTheOnlyTicketThoughTheServerIsKilled) {
  make_available();
  ok({"lab", "fault", "lab-3", "lossy-link"});
  serve("");
  ok({"campaign", "start", "--groups", "--pool", "lab", "--per-pool", "4", "--reserve", "0"});
  await_step("lab-4", Step::checking);
  serve("");  // after a SIGKILL
  const Answer digest = call({"campaign", "show", "1", "--wait"});
  EXPECT_EQ(count(digest, "passed") + count(digest, "marginal"), 3) << digest.dump();
  EXPECT_EQ(digest.document.at_pointer("/digest/groups/largest_group"), 4);
  EXPECT_THAT(states(), ElementsAre("available", "available", "quarantined", "available"));
  const std::vector<Ticket> tickets = store().read().tickets();
  ASSERT_EQ(tickets.size(), 1);
  EXPECT_THAT(tickets[0].faults.at(0).finding.summary, HasSubstr("passed with others"));
  Store opened = store();
  Transaction transaction = opened.read();
  EXPECT_THAT(QueueBook(transaction).open(), IsEmpty());
}

TEST_F(CampaignLab, WithABrokenImageItPausesAndFilesNothing) {
  make_available();
  for (const std::string& host : hosts) {
    ok({"lab", "fault", host, "bad-image"});
  }
  serve("");
  const Answer paused = call({"campaign", "start", "--pool", "lab", "--per-pool", "1", "--wait"});
  EXPECT_EQ(paused.status, 3);
  EXPECT_EQ(paused.text("state"), "paused");
  EXPECT_THAT(paused.text("reason"), HasSubstr("3 hosts were inconclusive"));
  EXPECT_EQ(ticket_count(), 0);
  EXPECT_THAT(states(), testing::Each("available"));
}

TEST_F(CampaignLab, AHostThatATenantNeedsIsGivenBackAsAnAbort) {
  make_available();
  serve("");
  ok({"campaign", "start", "--hosts", "lab-1", "--plan",
      write("long.yaml",
            "version: 1\nchecks: [{check: wait, command: [sleep, '600']}]\nend: true")});
  await_step("lab-1", Step::booting);
  EXPECT_THAT(ok({"host", "allocate", "lab-1", "--tenant", "t"}).errors, HasSubstr("Aborting"));
  EXPECT_EQ(count(call({"campaign", "show", "1", "--wait"}), "not_reached"), 1);
  EXPECT_EQ(store().read().runs("lab-1", 1).at(0).verdict, Verdict::inconclusive);
  EXPECT_EQ(state_of("lab-1"), "allocated");
  EXPECT_EQ(ticket_count(), 0);
}

}  // namespace
}  // namespace requal
