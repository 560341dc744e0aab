// Tickets through the real program and its server.
#include "harness/run_folder.hpp"
#include "orchestrator/fleet/tickets/bundle.hpp"
#include "orchestrator/fleet/tickets/jira_testing.hpp"
#include "orchestrator/server/api/testing.hpp"
#include "orchestrator/store/part_records.hpp"
#include "orchestrator/validation/ticketing.hpp"

namespace requal {
namespace {

using World = JiraStandIn::World;

const Part kGpu{.kind = PartKind::gpu, .name = "gpu0", .serial = "G1", .position = "0000:3b:00.0"};
const Part kDrive{.kind = PartKind::drive, .name = "nvme0", .serial = "D1"};

class Tickets : public ServerTest {
 protected:
  // Its profile is gone, so its validation ends before it would boot a VM.
  void add_host(HostState state, const Parts& faulty = {}) {
    Store opened = store();
    Transaction transaction = opened.write();
    transaction.save_host({.name = "h",
                           .profile = *this / "gone.yaml",
                           .state = state,
                           .emulation = "{}",
                           .last_seen = {kGpu, kDrive}});
    Ticket ticket{.host = "h", .title = "bad", .opened_ms = unix_now_ms()};
    ticket.faults.reserve(faulty.size());
    for (const Part& part : faulty) {
      ticket.faults.push_back({finding_on(part, Verdict::fail, "c", "x", "bad"), "r-" + part.name});
    }
    if (!faulty.empty()) {
      file_ticket(transaction, ticket);
    }
    transaction.commit();
  }
  Answer remote(Strings arguments) {
    arguments.insert(arguments.end(), {"--server", url()});
    return ok(arguments);
  }
  std::string unpacked(const std::string& file, const std::string& name) {
    return run_tool({{"tar", "-xzOf", *this / file, "ticket-1/" + name}}, kLimit);
  }
};

TEST_F(Tickets, AServerKilledAsJiraMakesTheIssueMakesNoOtherAndValidatesWhenItIsClosed) {
  std::atomic<bool> is_dead = false;
  JiraStandIn jira(true);
  jira.change([](World& world) { world.index_lags = true; });
  jira.plan({"/issue|", {0}, true, [&] { comes_true([&] { return is_dead.load(); }); }});
  write("jira.token", "s3cret");
  const std::string settings = "tickets: {" + jira.settings(", poll: 1 s") + "}";
  add_host(HostState::quarantined, {kGpu});
  serve(settings);
  ASSERT_TRUE(comes_true([&] { return jira.count("/issue|") == 1; }));
  server.reset();
  is_dead = true;
  serve(settings);
  ASSERT_TRUE(comes_true([&] { return jira.count("/search/jql") > 1; }));
  jira.change([](World& world) { world.issues.at(0).is_indexed = true; });
  ASSERT_TRUE(shows("/v1/tickets/1", "OPS-1"));

  ok({"host", "hold", "h", "--owner", "ann", "--reason", "chassis open"});
  jira.change([](World& world) {
    world.issues.at(0).category = "done";
    world.issues.at(0).resolution = "Reseated";
  });
  ASSERT_TRUE(shows("/v1/tickets/1", "waits until the hold of ann is lifted"));
  EXPECT_EQ(ok({"ticket", "show", "1"}).text("resolution"), "reseated");
  EXPECT_THAT(get("/v1/events"), Not(HasSubstr("validation.queued")));
  ok({"host", "unhold", "h", "--owner", "ann"});
  EXPECT_TRUE(shows("/v1/events", "validation.queued"));
  EXPECT_EQ(jira.seen().issues.size(), 1);
}

TEST_F(Tickets, TheRoutesListAcknowledgeAndCloseAndABreachIsAnEvent) {
  ok({"ticket", "deadlines", "outage", "--respond", "1s", "--restore", "0"});
  add_host(HostState::quarantined, {kGpu, kDrive});
  serve("");
  EXPECT_TRUE(shows("/v1/events", "the response deadline of this outage passed"));
  EXPECT_EQ(remote({"ticket", "ack", "1"}).document.at("response").at("is_missed"), true);
  EXPECT_EQ(remote({"ticket", "deadlines", "degradation", "--restore", "7d"})
                .document.at_pointer("/degradation/restore_s"),
            604800);
  EXPECT_EQ(send(admin, "PUT", "/v1/ticket-deadlines", R"({"outage": {"respond": 1}})").status,
            400);
  const auto close = [&](const std::string& query, const std::string& body) {
    return send(admin, "POST", "/v1/tickets/1/close" + query, body).status;
  };
  EXPECT_EQ(close("?key=requal-0", ""), 404);
  EXPECT_EQ(close("", R"({"resolution": "voided"})"), 400);
  EXPECT_EQ(close("", R"({"resolution": "replaced"})"), 400);
  EXPECT_EQ(close("?key=" + remote({"ticket", "show", "1"}).text("key"),
                  R"({"resolution": "replaced", "parts": ["D1"]})"),
            200);
  EXPECT_EQ(close("", ""), 409);
  EXPECT_TRUE(shows("/v1/events", "validation.queued"));
  set_state("h", HostState::allocated);
  remote({"ticket", "open", "H", "--summary", "worn", "--part", "nvme0"});
  EXPECT_THAT(get("/v1/tickets?limit=1"), AllOf(HasSubstr("worn"), HasSubstr(R"("next":"2")")));
  EXPECT_THAT(get("/v1/tickets?after=2&host=H"), AllOf(HasSubstr("G1"), Not(HasSubstr("worn"))));
  EXPECT_EQ(remote({"ticket", "list", "--open"}).list("tickets").size(), 1);
}

TEST_F(Tickets, AHostsOwnWarningOpensADegradationAndATenantsDoesNot) {
  add_host(HostState::allocated);
  serve("tickets: {from_alerts: {lasts: 0 s}}");
  ok({"node", "place", "vm", "h"});
  send(token_for({"vm", "agent", "default", "vm"}), "POST", health::kReportRoute,
       report("drive-media-error"));
  send(token_for({.name = "h", .role = "agent", .host = "h"}), "POST", health::kReportRoute,
       report("fan-failed"));
  ASSERT_TRUE(shows("/v1/tickets", "fan-failed"));
  EXPECT_THAT(get("/v1/alerts"), HasSubstr("drive-media-error"));
  EXPECT_THAT(get("/v1/tickets"), AllOf(HasSubstr("degradation"), Not(HasSubstr("drive-media"))));
  EXPECT_EQ(remote({"ticket", "close", "1", "--resolution", "replaced"}).text("host_state"),
            "allocated");
}

TEST_F(Tickets, ACloserSaysWhichPartWasReplacedAndADryRunChangesNothing) {
  add_host(HostState::quarantined, {kGpu, kDrive});
  EXPECT_THAT(refused({"ticket", "open", "h", "--summary", "x"}), HasSubstr("ticket 1 open"));
  EXPECT_THAT(refused({"ticket", "close", "1", "--resolution", "replcaed"}),
              HasSubstr("'replaced'"));
  EXPECT_THAT(refused({"ticket", "close", "1", "--resolution", "replaced"}), HasSubstr("D1"));
  EXPECT_THAT(refused({"ticket", "close", "1", "--resolution", "replaced", "--part", "G2"}),
              HasSubstr("no part 'G2'"));
  EXPECT_THAT(refused({"ticket", "deadlines", "outage", "--respond", "9d"}), HasSubstr("longer"));
  ok({"ticket", "close", "1", "--dry-run"});
  EXPECT_EQ(state_of("h"), "quarantined");
  const Answer closed = ok({"ticket", "close", "1", "--resolution", "Replaced", "--part", "gpu0"});
  EXPECT_THAT(from_json<Strings>(closed.list("resolved_parts")), ElementsAre(HasSubstr("G1")));
  EXPECT_THAT(refused({"ticket", "open", "h", "--summary", "x"}), HasSubstr("not yet proved"));
}

TEST_F(Tickets, TheInventoryNamesAPartForItsBundleAndItsClosing) {
  Part nameless = kGpu;
  nameless.serial.clear();
  add_host(HostState::quarantined, {nameless, kGpu, {.name = "PSU 1"}});
  {
    Store opened = store();
    Transaction transaction = opened.write();
    for (const auto& [serial, kind, position] :
         {std::tuple{"G1", "gpu", "0000:3b:00.0"}, {"P1", "psu", "1"}}) {
      PartBook(transaction)
          .save({.serial = serial,
                 .kind = kind,
                 .model = std::string("Big ") + kind,
                 .warranty_end = "2099-01-31",
                 .state = PartState::installed,
                 .host = "h",
                 .position = position});
    }
    transaction.commit();
  }
  ok({"part", "set", "P1", "--vendor", "Acme"});
  EXPECT_THAT(from_json<Strings>(ok({"ticket", "bundle", "1"}).list("lacks")),
              Not(Contains(testing::ContainsRegex("serial|warranty|model"))));
  EXPECT_THAT(unpacked("ticket-1.tar.gz", "summary.txt"),
              AllOf(testing::ContainsRegex("Kind +psu"), testing::ContainsRegex("Serial +P1"),
                    HasSubstr("Big psu"), HasSubstr("2099-01-31, from Acme"), HasSubstr("edited")));
  EXPECT_EQ(parse_json(unpacked("ticket-1.tar.gz", "bundle.json")).at("parts").as_array().size(),
            2);
  ok({"ticket", "close", "1", "--resolution", "replaced", "--part", "p1"});
  EXPECT_EQ(ok({"part", "show", "P1"}).text("trust"), "faulty");
  EXPECT_EQ(ok({"part", "show", "G1"}).text("trust"), "sound");
}

TEST_F(Tickets, AViewerFetchesABundleAsAFileWithNoAccessToTheStateFolder) {
  add_host(HostState::quarantined, {kGpu});
  serve("");
  const std::string token = token_for({"tech", "viewer"});
  const HttpResponse fetched = send(token, "GET", "/v1/tickets/1/bundle");
  EXPECT_EQ(fetched.headers.at("content-type"), "application/gzip");
  write("fetched", fetched.body);
  EXPECT_THAT(unpacked("fetched", "summary.txt"), HasSubstr("G1"));
  remote({"ticket", "bundle", "1", "--state", *this / "elsewhere", "--token-file",
          write("token", token)});
  EXPECT_THAT(unpacked("ticket-1.tar.gz", "summary.txt"), HasSubstr("G1"));
  EXPECT_FALSE(fs::exists(*this / "elsewhere"));
  EXPECT_EQ(send(token, "GET", "/v1/tickets/2/bundle").status, 404);
  EXPECT_EQ(send(token_for({"other", "viewer", "default"}), "GET", "/v1/tickets/1/bundle").status,
            403);
}

TEST_F(Tickets, ABundleHasWhatAVendorAsksForAndSaysWhatItLacks) {
  add_host(HostState::quarantined, {kGpu, kDrive});
  const fs::path dir = site.run_dir("r-gpu0");
  RunFolder::create(dir, {.header = {.id = "r-gpu0", .parts = {kGpu}}});
  RunFolder folder(dir);
  for (const Report& said : std::vector<Report>{
           AttemptStart{"gpu-state"}, AttemptScope{.parts = {"gpu0"}},
           Measurement{"gpu0", "driver", std::string("550.54")},
           Measurement{"gpu0", "firmware", std::string("96.00.74")},
           Measurement{"gpu0", "banks_without_spares", 2.0},
           Measurement{"gpu0", "row_remap_failed", 1.0, "", {{Comparison::equal, {0.0}}}},
           AttemptEnd{Completion::complete}}) {
    folder.add({"1", said});
  }
  folder.finish();
  write_file(dir / "console.log", std::string(50'000, 'x') + "the end");
  fs::create_symlink(write("private", "not for a vendor"), dir / "link");

  const Answer made = ok({"ticket", "bundle", "1"});
  EXPECT_THAT(from_json<Strings>(made.list("lacks")),
              AllOf(Contains("the warranty of gpu0"), Contains(HasSubstr("run r-nvme0")),
                    Not(Contains(HasSubstr("remap")))));
  EXPECT_THAT(unpacked("ticket-1.tar.gz", "summary.txt"),
              AllOf(HasSubstr("G1"), HasSubstr("550.54"), HasSubstr("96.00.74"),
                    HasSubstr("emulated"), testing::ContainsRegex("row_remap_failed +1"),
                    testing::ContainsRegex("banks_without_spares +2")));
  EXPECT_THAT(unpacked("ticket-1.tar.gz", "bundle.json"), Not(HasSubstr(path().string())));
  EXPECT_THROW(unpacked("ticket-1.tar.gz", "runs/r-gpu0/link"), std::runtime_error);
  EXPECT_THAT(refused({"ticket", "bundle", "1"}), HasSubstr("must be a new file"));

  Store opened = store();
  Transaction transaction = opened.read();
  const tickets::Bundle cut = tickets::make_bundle(transaction, site, 1, {.file_bytes = 7});
  EXPECT_THAT(cut.lacks, Contains("the first 50000 bytes of runs/r-gpu0/console.log"));
  write("cut", cut.archive);
  EXPECT_EQ(unpacked("cut", "runs/r-gpu0/console.log"), "the end");
  EXPECT_THAT(tickets::make_bundle(transaction, site, 1, {.total_bytes = 50'000}).lacks,
              Contains(HasSubstr("for want of room")));
}

}  // namespace
}  // namespace requal
