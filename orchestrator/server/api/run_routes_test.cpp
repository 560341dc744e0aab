#include "orchestrator/server/api/run_testing.hpp"
#include "orchestrator/server/api/testing.hpp"
#include "results/run_diff.hpp"

namespace requal {
namespace {

class RunRoutes : public ServerTest {
 protected:
  RunRoutes() {
    failed.shares = {{"gpu5", 0.5}};
    mended.part("gpu5").serial = "NEW";
  }

  [[nodiscard]] RunView view() const {
    return from_json<RunView>(member(parse_json(get("/v1/runs/1/view")), "view"));
  }

  HgxRecord failed{"1"};
  HgxRecord mended{"2"};
  fs::path results = site.run_dir("1") / kOcpFile;
};

TEST_F(RunRoutes, ARunIsShownAtEachStepAndLookingChangesNoFile) {
  put_made_up_run(site.state_dir, failed, 0);
  serve("");
  EXPECT_EQ(view().checks.at(0).state, CheckState::waiting);
  EXPECT_FALSE(fs::exists(site.run_dir("1")));

  put_made_up_run(site.state_dir, failed, 5);
  const std::string half_written = slurp(results) + R"({"testStepArt)";
  write_file(results, half_written);
  EXPECT_EQ(view().checks.at(0).state, CheckState::running);
  EXPECT_GT(as_number(member(parse_json(get("/v1/runs/1/view")), "left_s")), 200);
  EXPECT_THAT(get("/v1/runs/1/diff/1"), HasSubstr("has not ended"));
  for (const char* target : {"/v1/runs/1", "/v1/runs/1/report", "/v1/runs/..%2Fruns%2F1/view"}) {
    EXPECT_EQ(send(admin, "GET", target).status, 404) << target;
  }
  EXPECT_EQ(slurp(results), half_written);
  EXPECT_FALSE(fs::exists(site.run_dir("1") / kReportFile));

  put_made_up_run(site.state_dir, failed);
  EXPECT_EQ(view().run.verdict, Verdict::fail);
  EXPECT_EQ(view().run.digest, sha256_hex(slurp(results)));
  EXPECT_EQ(view().over_time.size(), 3);
  fs::remove_all(site.run_dir("1"));
  EXPECT_THAT(get("/v1/runs/1/view"), HasSubstr("not on this server"));
}

TEST_F(RunRoutes, TheReportIsMadeAnewAsADownloadAndTheJsonIsAsDescribed) {
  put_made_up_run(site.state_dir, failed);
  const std::string stored = slurp(site.run_dir("1") / kReportFile);
  write_file(site.run_dir("1") / kReportFile, "<script>");
  serve("");
  HttpResponse report = send(admin, "GET", "/v1/runs/1/report");
  EXPECT_TRUE(report.body == stored);
  EXPECT_THAT(report.headers["content-security-policy"], testing::StartsWith("sandbox;"));
  EXPECT_EQ(report.headers["content-disposition"], R"(attachment; filename="requal-1.html")");

  const auto keys_of = [](const json::value& object) {
    Strings keys;
    for (const auto& each : as_object(object)) {
      keys.emplace_back(each.key());
    }
    std::ranges::sort(keys);
    return keys;
  };
  const json::value run = parse_json(get("/v1/runs/1"));
  const json::value described = parse_json(get("/openapi.json"))
                                    .at_pointer(
                                        "/paths/~1v1~1runs~1{id}/get/responses/200/content/"
                                        "application~1json/schema/properties");
  EXPECT_EQ(keys_of(run), keys_of(described));
  for (const char* list : {"parts", "measurements"}) {
    EXPECT_EQ(keys_of(run.at(list).at(0)),
              keys_of(described.at(list).at("items").at("properties")));
  }
}

TEST_F(RunRoutes, DiffTakesIdsFoldersAndFilesAndSaysTheSameThroughAServer) {
  put_made_up_run(site.state_dir, failed);
  put_made_up_run(site.state_dir, mended);
  const json::value diff = ok({"diff", "1", "2"}).document;
  EXPECT_EQ(from_json<RunDiff>(diff).parts.at(0).change, PartFate::swapped);
  EXPECT_EQ(ok({"diff", results, site.run_dir("2")}).document, diff);
  EXPECT_THAT(run_process(command({"diff", "1", "2"}), kLimit).out,
              AllOf(HasSubstr("gpu5 at 0000:1f:00.0: swapped"), HasSubstr("Findings gone"),
                    testing::ContainsRegex("185 GB/s MISSED +370 GB/s +\\+100.0% +better")));
  EXPECT_THAT(ok({"diff", write("saved.jsonl", slurp(results)), "2"}).dump(),
              HasSubstr("loads of the first run are not known"));
  EXPECT_THAT(refused({"diff", "1", "3"}), HasSubstr("'3' is no file or folder"));
  EXPECT_THAT(refused({"diff", "1", write("notes", "hello\n")}), HasSubstr("notes:1"));

  serve("");
  EXPECT_EQ(parse_json(get("/v1/runs/1/diff/2")), diff);
  const Strings remote{"--state",      *this / "elsewhere",   "--server", url(),
                       "--token-file", write("token", admin), "diff",     "1"};
  const auto with = [&](const std::string& other) {
    Strings words = remote;
    words.push_back(other);
    return words;
  };
  EXPECT_EQ(ok(with("2")).document, diff);
  EXPECT_EQ(ok(with(site.run_dir("2"))).document, diff);
  EXPECT_THAT(refused(with("3")), HasSubstr("there is no run '3'"));
}

}  // namespace
}  // namespace requal
