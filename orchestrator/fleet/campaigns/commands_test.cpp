// The commands and routes of campaigns. No VM is booted.
#include "orchestrator/fleet/campaigns/pins.hpp"
#include "orchestrator/fleet/campaigns/turns.hpp"
#include "orchestrator/server/api/testing.hpp"
#include "orchestrator/validation/image/digests.hpp"
#include "platform/locations.hpp"

namespace requal::campaigns {
namespace {

class CampaignCommands : public ServerTest {
 protected:
  CampaignCommands() { ok({"lab", "up", "--hosts", "3"}); }
};

TEST_F(CampaignCommands, RefuseWhatIsWrongAndSayThatNoServerRuns) {
  for (const auto& [words, why] : {std::pair{"", "needs a pool"},
                                   {"--pool nowhere", "no host is in that scope"},
                                   {"--hosts lab-[1-4]", "no host named 'lab-4'"},
                                   {"--pool lab --only storage-smrt", "storage-smart"},
                                   {"--pool lab --per-rack 0", "cap per rack"},
                                   {"--pool lab --window soon", "--window"},
                                   {"--pool lab --fabric --plan quick", "no check that pairs"},
                                   {"--pool lab --wait", "no server answers"}}) {
    EXPECT_THAT(refused(split(std::string("campaign start ") + words, " ")), HasSubstr(why));
  }
  EXPECT_THAT(refused({"campaign", "schedule", "n", "--pool", "lab", "--cron", "0 25 * * *"}),
              HasSubstr("25"));
  EXPECT_THAT(refused({"image", "pin", "lab", "--image", "../x"}), HasSubstr("no image"));
  ok({"host", "hold", "lab-2", "--reason", "open"});
  EXPECT_EQ(ok({"campaign", "start", "--pool", "LAB", "--dry-run"}).list("first"),
            (json::array{"lab-1", "lab-3"}));
  EXPECT_THAT(ok({"campaign", "list"}).list("campaigns"), IsEmpty());
  EXPECT_THAT(ok({"campaign", "start", "--pool", "lab"}).errors, HasSubstr("No server is running"));
  EXPECT_THAT(refused({"campaign", "resume", "1"}), HasSubstr("is running"));
  EXPECT_EQ(ok({"campaign", "void", "1"}).text("state"), "voided");
}

TEST_F(CampaignCommands, ThePoolsPlanStandsInOnlyForOneThatFreesNoHost) {
  EXPECT_FALSE(needs_of(site, {}, "lab-1").pool_plan.has_value());
  const Needs quick = needs_of(site, {.only = {"storage-smart"}}, "lab-1");
  EXPECT_FALSE(must(quick.pool_plan).lacks_own_checks);
  const std::string own =
      write("own.yaml", "version: 1\nchecks: [{check: mine, command: ['true']}]\nend: true");
  EXPECT_TRUE(must(needs_of(site, {.plan = own}, "lab-1").pool_plan).lacks_own_checks);
}

class CampaignImages : public CampaignCommands {
 protected:
  CampaignImages() { setenv("XDG_CACHE_HOME", (*this / "cache").c_str(), 1); }
  ~CampaignImages() override { setenv("XDG_CACHE_HOME", usual_cache_.parent_path().c_str(), 1); }

 private:
  fs::path usual_cache_ = cache_dir();
};

TEST_F(CampaignImages, APinKeepsItsImageAndAServerThatLacksItPauses) {
  const fs::path base = cache_dir() / "images" / "base";
  fs::create_directories(base);
  write_file(base / "manifest.json", "{}");
  write_file(base / "guest-abc123.json", "{}");
  record_digests(base / "digests.json", {"manifest.json"});
  serve("");
  const HttpResponse pinned =
      send(admin, "PUT", "/v1/pins/lab", R"({"image": "abc123", "skip_trial": true})");
  ASSERT_EQ(pinned.status, 200) << pinned.body;
  EXPECT_TRUE(fs::exists(kept_images_dir(site) / "abc123" / "guest-abc123.json"));

  fs::remove_all(base);
  fs::remove_all(kept_images_dir(site));
  const Answer paused = call({"campaign", "start", "--pool", "lab", "--wait"});
  EXPECT_EQ(paused.text("state"), "paused");
  EXPECT_THAT(paused.text("reason"),
              HasSubstr("the image abc123, which the pool lab pins, is not"));
  EXPECT_THAT(paused.dump(), HasSubstr(R"("not_reached":0)"));
}

TEST_F(CampaignCommands, WorkThroughTheApiWhichTakesNoFileOfTheServers) {
  serve("");
  const auto remote = [&](const std::string& words) {
    return split(words + " --server " + url(), " ");
  };
  for (const char* host : {"lab-1", "lab-2", "lab-3"}) {
    set_state(host, HostState::allocated);
  }
  const Answer empty = call(remote("campaign start --hosts lab-[1-2] --wait"));
  EXPECT_EQ(empty.status, 3) << "no host passed";
  EXPECT_THAT(empty.dump(), HasSubstr(R"("not_reached":{"it is allocated":2})"));
  EXPECT_THAT(get("/v1/campaigns/1/hosts?limit=1"), HasSubstr(R"("next":"lab-1")"));
  EXPECT_EQ(ok(remote("campaign show 1 --hosts")).list("hosts").size(), 2);
  EXPECT_EQ(ok(remote("campaign start --pool lab --dry-run")).document.at("size"), 3);
  EXPECT_THAT(
      ok(remote(
             "campaign schedule nightly --pool lab --cron @yearly --zone Asia/Tokyo --window 2h"))
          .errors,
      HasSubstr("pins no image"));
  EXPECT_EQ(ok(remote("campaign list")).list("schedules").size(), 1);
  ok(remote("campaign unschedule nightly"));
  EXPECT_THAT(ok(remote("campaign void 1 --dry-run")).list("restorations"), IsEmpty());
  EXPECT_EQ(send(admin, "POST", "/v1/campaigns/1/pause").status, 409);
  EXPECT_EQ(send(admin, "GET", "/v1/campaigns/9").status, 404);
  EXPECT_EQ(ok(remote("campaign void 1")).text("state"), "voided");
  EXPECT_THAT(ok(remote("image list")).list("pins"), IsEmpty());
  const std::string token = write("token", token_for({.name = "ada", .role = "admin"}));
  Strings with_token = remote("campaign start --pool lab --plan server.yaml");
  with_token.insert(with_token.end(), {"--token-file", token});
  EXPECT_THAT(refused(with_token), HasSubstr("a token cannot name a file"));
  EXPECT_THAT(refused(remote("campaign start --cluster default")), HasSubstr("`jobs`"));
  EXPECT_THAT(send(admin, "PUT", "/v1/campaign-schedules/n",
                   R"({"cron": "@daily", "spec": {"pool": "lab", "per_rak": 1}})")
                  .body,
              HasSubstr("per_rack"));
}

}  // namespace
}  // namespace requal::campaigns
