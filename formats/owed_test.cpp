// A store of version 4 owes one validation from each origin: lab-1 was vacated, lab-2's ticket was
// closed, lab-3 left a window, a campaign had begun on lab-4, and the node metal is withdrawn.
#include "orchestrator/store/queue_records.hpp"
#include "orchestrator/store/testing.hpp"
#include "orchestrator/store/transfer.hpp"
#include "orchestrator/validation/jobs/testing.hpp"

namespace requal {
namespace {

class OwedByVersion4 : public BareMetalTest {
 protected:
  void load() const {
    fs::remove_all(site.state_dir);
    fs::create_directories(site.state_dir);
    sql::open_database(site.state_dir)
        ->run_script(replace_all(slurp(REQUAL_SOURCE_DIR "/formats/owed-4.sql"),
                                 "/tmp/requal-owed-4", path().string()));
  }

  [[nodiscard]] Strings queued() const {
    Strings all;
    const Answer answer = ok({"queue", "list"});
    for (const json::value& each : answer.list("validations")) {
      all.push_back(fmt::format("{} {} {}", dump_json(each.at("id")), text_member(each, "host"),
                                text_member(each, "origin")));
    }
    return all;
  }

  [[nodiscard]] int64_t runs_since(const std::string& host, int64_t since_ms) const {
    return std::ranges::count_if(store().read().runs(host, 10), [&](const requal::Run& run) {
      return run.started_ms >= since_ms;
    });
  }
};

TEST_F(OwedByVersion4, IsInTheQueueOnBothDatabasesAndKeepsItsIds) {
  load();
  const fs::path backup = *this / "backup";
  fs::copy_file(site.state_dir / sql::kSqliteFile, backup);
  const auto owed = ElementsAre("1 lab-1 engine", "2 lab-2 ticket", "3 lab-3 window");
  EXPECT_THAT(queued(), owed);

  const TestPostgres postgres;
  fs::remove_all(site.state_dir);
  fs::create_directories(site.state_dir);
  sql::write_location(site.state_dir, sql::PostgresLocation{.url = postgres.url()});
  restore(site.state_dir, {backup, "test"});
  EXPECT_THAT(queued(), owed);
  EXPECT_EQ(ok({"host", "vacate", "lab-4"}).document.at("id"), 4);
}

TEST_F(OwedByVersion4, EachIsRunOnce) {
  const std::string settings = start_slurm({"metal"});  // which also mends its profile
  write("plan.yaml", "version: 1\nname: nightly\nchecks: [inventory]\nend: true\n");
  load();
  const int64_t since_ms = unix_now_ms();
  serve(settings + "validations_at_once: 1");
  const Strings lab{"lab-1", "lab-2", "lab-3", "lab-4"};
  for (const std::string& host : lab) {
    ASSERT_TRUE(shows("/v1/hosts/" + host, R"("state":"available")", kLimit)) << get("/v1/queue");
  }
  EXPECT_TRUE(shows("/v1/hosts/metal", R"("state":"allocated")"));
  EXPECT_TRUE(shows("/v1/campaigns/2", R"("state":"finished")"));
  EXPECT_TRUE(shows("/v1/queue", R"("validations":[])"));
  EXPECT_THAT(get("/v1/hosts/lab-1/validations/1"), HasSubstr(R"("verdict":"pass")"));
  server.reset();
  for (const std::string& host : lab) {
    EXPECT_EQ(runs_since(host, since_ms), 1) << host;
  }
  EXPECT_EQ(runs_since("metal", since_ms), 1);
  ok({"lab", "down"});
}

}  // namespace
}  // namespace requal
