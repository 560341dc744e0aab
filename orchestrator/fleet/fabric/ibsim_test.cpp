// `requal fabric scan`, on ibsim with the real opensm.
#include "harness/agent/testing.hpp"
#include "orchestrator/fleet/fabric/ibsim_testing.hpp"
#include "orchestrator/fleet/groups/cluster_map.hpp"
#include "orchestrator/fleet/groups/simulation_testing.hpp"

namespace requal::fabric {
namespace {

class Ibsim : public IbsimTest {
 protected:
  void bring_up(const std::string& engine = "minhop") {
    start_fabric(cabling);
    route(engine);
  }
  [[nodiscard]] static std::string notes_of(const Answer& answer) {
    return dump_json(answer.list("notes"));
  }

  RailCabling cabling{256, 8};
};

TEST_F(Ibsim, AHealthyFabricGivesNoFindingThoughItsCountersHaveHistoryAndTheScanChangesNothing) {
  bring_up();
  set_counter("leaf3", 40, "SymbolErrorCounter", 5000);
  set_counter("gpu100 mlx5_2", 1, "LinkDownedCounter", 14);
  const std::string errors = output_of({"ibqueryerrors", "--skip-sl"});
  const std::string routes = output_of({"ibroute", "-D", "0,1"});
  for (const char* note : {"history, and are not judged", "[]"}) {
    const Answer answer = scan({"--routes"});
    EXPECT_EQ(answer.status, 0) << answer.dump();
    EXPECT_EQ(dump_json(member(answer.document, "links")), "4096");
    EXPECT_THAT(notes_of(answer), HasSubstr(note));
  }
  EXPECT_THAT(output_of({"ibqueryerrors", "--skip-sl"}),
              AllOf(HasSubstr("SymbolErrorCounter == 5000"), testing::Eq(errors)));
  EXPECT_THAT(output_of({"ibroute", "-D", "0,1"}),
              AllOf(HasSubstr("gpu255 mlx5_7"), testing::Eq(routes)));
  EXPECT_EQ(ticket_count(), 0);
}

TEST_F(Ibsim, AFirstScanFindsWhatWasCabledWronglyByWhatTheOtherHostsDo) {
  cabling.at("gpu017 mlx5_3").options = "w=1";
  cabling.at("leaf9", 40).options = "w=1";
  for (RailCabling::Wire& wire : cabling.wires) {
    wire.options += wire.from == "gpu200 mlx5_0" ? "w=4"
                    : wire.options.empty()       ? "w=4 s=2"
                                                 : " s=2";
  }
  cabling.swap("gpu070 mlx5_1", "gpu070 mlx5_2");
  std::erase_if(cabling.wires, [](const RailCabling::Wire& wire) {
    return wire.from == "gpu130 mlx5_6" || (wire.from == "leaf20" && wire.from_port == 35);
  });
  bring_up();
  const Answer answer = scan();
  EXPECT_EQ(answer.status, 1);
  EXPECT_THAT(named(answer), ElementsAre("link-missing: gpu130 mlx5_6 | leaf38",
                                         "link-missing: leaf20 port 35 | spine2 port 21",
                                         "link-narrow: gpu017 mlx5_3 port 1 | leaf3 port 18",
                                         "link-narrow: leaf9 port 40 | spine7 port 10",
                                         "link-slow: gpu200 mlx5_0 port 1 | leaf48 port 9",
                                         "miscabled: gpu070 mlx5_1 port 1 | leaf18 port 7",
                                         "miscabled: gpu070 mlx5_2 port 1 | leaf17 port 7"));
}

TEST_F(Ibsim, APlanFindsWhatLooksRightToTheOtherHosts) {
  write("plan.csv", cabling.plan());
  cabling.swap("gpu004 mlx5_5", "gpu005 mlx5_5");
  bring_up();
  EXPECT_EQ(scan().status, 0);
  ok({"fabric", "plan", "plan.csv"});
  EXPECT_THAT(named(scan()), ElementsAre("miscabled: gpu004 mlx5_5 port 1 | leaf5 port 6",
                                         "miscabled: gpu005 mlx5_5 port 1 | leaf5 port 5"));
  ok({"fabric", "waive", "leaf5", "--port", "6", "--reason", "a broken cage"});
  EXPECT_THAT(named(scan()), ElementsAre("miscabled: gpu005 mlx5_5 port 1 | leaf5 port 5"));
  ok({"fabric", "plan", "--remove"});
  EXPECT_EQ(scan().status, 0);
}

TEST_F(Ibsim, LinksThatGoAreNamedAndASwitchThatGoesIsOneTicketThatQuarantinesNobody) {
  add_hosts(cabling);
  bring_up();
  ASSERT_EQ(scan().status, 0);
  for (const char* what : {R"("leaf2"[5])", R"("leaf11"[50])", R"("leaf63")"}) {
    tell_simulator(std::string("Unlink ") + what);
  }
  route();
  for (int again = 0; again < 2; ++again) {
    EXPECT_THAT(named(scan()),
                ElementsAre("link-gone: gpu004 mlx5_2 port 1 | leaf2 port 5",
                            "link-gone: leaf11 port 50 | spine17 port 12", "switch-gone: leaf63"));
  }
  const Answer tickets = ok({"ticket", "list"});
  EXPECT_EQ(tickets.list("tickets").size(), 2);
  EXPECT_THAT(tickets.dump(), AllOf(HasSubstr("leaf11 port 50 to spine17 port 12"),
                                    HasSubstr("leaf63 has gone, with 64 links")));
  EXPECT_THAT(dump_json(ok({"host", "list"}).document), Not(HasSubstr("quarantined")));
  EXPECT_THAT(ok({"alert", "list"}).dump(),
              AllOf(HasSubstr("fabric-link-gone"), HasSubstr("gpu004"), Not(HasSubstr("gpu255"))));

  for (const char* what : {R"("leaf2"[5])", R"("leaf11"[50])", R"("leaf63")"}) {
    tell_simulator(std::string("ReLink ") + what);
  }
  route();
  EXPECT_THAT(named(scan()), IsEmpty());
  EXPECT_THAT(ok({"alert", "list"}).list("alerts"), IsEmpty());
  EXPECT_EQ(ok({"report"}).document.at("tickets"), 2);
  ok({"ticket", "close", "1", "--resolution", "replaced", "--part", "leaf63"});
  EXPECT_EQ(ok({"ticket", "list", "--open"}).list("tickets").size(), 1);
}

TEST_F(Ibsim, ErrorsAreRatesAtEitherEndAndAResetOrSaturatedCounterIsSaidToBeSo) {
  bring_up();
  set_counter("leaf5", 3, "SymbolErrorCounter", 900);
  ASSERT_EQ(scan().status, 0);
  set_counter("leaf3", 40, "SymbolErrorCounter", 500);
  set_counter("spine9", 30, "PortRcvErrors", 300);
  set_counter("gpu100 mlx5_2", 1, "LinkErrorRecoveryCounter", 2);
  set_counter("leaf7", 60, "LinkDownedCounter", 3);
  set_counter("leaf8", 2, "SymbolErrorCounter", 40);
  set_counter("leaf5", 3, "SymbolErrorCounter", 0);
  set_counter("leaf6", 3, "SymbolErrorCounter", 2);
  set_counter("leaf6", 4, "PortXmitDiscards", 9000);
  const Answer second = scan();
  EXPECT_THAT(named(second), ElementsAre("errors-outlier: gpu033 mlx5_0 port 1 | leaf8 port 2",
                                         "link-errors: gpu100 mlx5_2 port 1 | leaf26 port 5",
                                         "link-errors: leaf29 port 42 | spine9 port 30",
                                         "link-errors: leaf3 port 40 | spine7 port 4",
                                         "link-flapping: leaf7 port 60 | spine27 port 8"));
  EXPECT_THAT(notes_of(second), HasSubstr("The counters of leaf5 port 3 were reset"));
  EXPECT_EQ(scan().status, 0) << "nothing has been counted since";

  set_counter("leaf3", 40, "SymbolErrorCounter", 65535);
  EXPECT_EQ(scan().status, 1);
  const Answer blind = scan();
  EXPECT_EQ(blind.status, 3);
  EXPECT_THAT(blind.dump(), HasSubstr("SymbolErrorCounter of leaf3 port 40: saturated"));
}

TEST_F(Ibsim, LossesOfALinkAddUpOverScansAndThoseOfARestartedSwitchDoNot) {
  cabling = RailCabling(8, 2, 4);
  bring_up();
  for (int losses = 0; losses < 3; ++losses) {
    set_counter("leaf1", 5, "LinkDownedCounter", losses);
    for (int leaf = 0; leaf < 4; ++leaf) {
      set_counter(fmt::format("leaf{}", leaf), 8, "LinkDownedCounter", 2 * losses);
    }
    EXPECT_EQ(named(scan()),
              losses < 2 ? Strings() : Strings{"link-flapping: leaf1 port 5 | spine0 port 2"});
  }
}

TEST_F(Ibsim, AWaiverOutlastsAnOutageAndErrorsAreKeptForARunThatEndsAfterAQuietScan) {
  cabling = RailCabling(8, 2, 4);
  cabling.at("leaf2", 6).options = "w=1";
  add_hosts(cabling);
  bring_up();
  ASSERT_EQ(scan().status, 1);
  ok({"fabric", "waive", "leaf2", "--reason", "a split cable"});
  set_counter("leaf1", 3, "SymbolErrorCounter", 5000);
  for (const std::string verb : {"Unlink", "ReLink"}) {
    tell_simulator(verb + R"( "leaf2"[6])");
    route();
    EXPECT_EQ(scan().status, verb == "Unlink" ? 1 : 0);
  }
  Store opened = store();
  Transaction transaction = opened.read();
  EXPECT_TRUE(
      FabricBook(transaction).links_of("gpu002").at(0).bursts.contains(FakeMachine::address(1)));
}

TEST_F(Ibsim, SavedOutputNamesTheSameLinksAndShowsACounterThatClimbs) {
  cabling.at("gpu017 mlx5_3").options = "w=1";
  bring_up();
  write("ibnetdiscover.txt", output_of({"ibnetdiscover"}));
  write("iblinkinfo.txt", output_of({"iblinkinfo"}));
  write("lines.txt", output_of({"iblinkinfo", "--line"}));
  const std::string narrow = "link-narrow: gpu017 mlx5_3 port 1 | leaf3 port 18";
  const std::array links{"ibnetdiscover.txt", "iblinkinfo.txt", "lines.txt", "ibnetdiscover.txt"};
  const std::array counts{100, 102, 110, 140};
  for (size_t hour = 0; hour < links.size(); ++hour) {
    set_counter("spine4", 9, "SymbolErrorCounter", counts.at(hour));
    write("errors.txt", output_of({"ibqueryerrors", "--skip-sl"}));
    for (const char* file : {links.at(hour), "errors.txt"}) {
      fs::last_write_time(
          *this / file, fs::file_time_type::clock::now() - std::chrono::hours(links.size() - hour));
    }
    const Answer answer = call({"fabric", "scan", links.at(hour), "errors.txt"});
    EXPECT_EQ(dump_json(member(answer.document, "links")), "4096") << answer.dump();
    EXPECT_EQ(named(answer),
              (hour < 3 ? Strings{narrow}
                        : Strings{"errors-climbing: leaf8 port 37 | spine4 port 9", narrow}));
  }
  EXPECT_EQ(ok({"fabric", "links", "leaf3"}).list("links").size(), 64);
  EXPECT_EQ(call({"fabric", "show"}).list("networks").size(), 1);
}

TEST_F(Ibsim, AFabricThatCannotBeReadIsInconclusive) {
  cabling = RailCabling(8, 2, 4);
  EXPECT_EQ(call({"fabric", "show"}).status, 3);
  start_fabric(cabling);
  const Answer unmanaged = scan();
  EXPECT_EQ(unmanaged.status, 3);
  EXPECT_THAT(unmanaged.dump(), HasSubstr("needs a subnet manager"));
  route();
  EXPECT_EQ(scan().status, 0);
  EXPECT_EQ(scan({"--device", "mlx5_9"}).status, 3);

  tell_simulator(R"(Error "leaf3" 100)");
  const Answer hung = scan();
  EXPECT_EQ(hung.status, 3) << hung.dump();
  EXPECT_THAT(hung.dump(), HasSubstr("its far end does not answer"));
  tell_simulator(R"(Unlink "gpu000 mlx5_0"[1])");
  EXPECT_EQ(scan().status, 3);
  EXPECT_EQ(ticket_count(), 0);
}

TEST_F(Ibsim, AnAgentScansOnAScheduleAndTheServerFilesTheTicket) {
  cabling = RailCabling(8, 2, 4);
  add_hosts(cabling);
  bring_up();
  serve("");
  EXPECT_EQ(send(token_for({.name = "plain", .role = "agent", .host = "gpu001"}), "POST",
                 kScanRoute, encode(Scan{{Map()}}))
                .status,
            403);
  const WatchedMachine machine;
  const Command agent = on_fabric(
      {.argv = {site.programs_dir / "requal-agent", "watch", "--sysroot", machine.path(),
                "--server", url(), "--scan-fabric", "1s"},
       .environment = {
           "REQUAL_TOKEN=" +
           token_for({.name = "agent", .role = "agent", .host = "gpu000", .scans_fabric = true})}});
  const LoggedDaemon running(agent.argv, *this / "agent.log", agent.environment);
  ASSERT_TRUE(shows("/v1/fabric", R"("links":32)")) << slurp(*this / "agent.log");
  tell_simulator(R"(Unlink "leaf1"[6])");
  EXPECT_TRUE(shows("/v1/tickets", "leaf1 port 6 to spine1 port 2"));
}

class IbsimRoutes : public Ibsim, public testing::WithParamInterface<const char*> {};

TEST_P(IbsimRoutes, ThePlannerFollowsTheRoutesOfOpensmAndPlacesBadLinksOnThem) {
  add_hosts(cabling);
  bring_up(GetParam());
  ASSERT_EQ(scan({"--routes"}).status, 0);
  Strings names;
  for (int host = 0; host < cabling.hosts; ++host) {
    names.push_back(RailCabling::host_name(host));
  }
  Store opened = store();
  Transaction transaction = opened.read();
  const groups::ClusterMap map(transaction, names,
                               {.parts = {{.kind = PartKind::hca, .count = cabling.rails}}});
  const auto lid_of = [&](int host) {
    const auto& [index, link, leaf] = map.rails_of(host).at(3);
    return std::to_string(index->node(link->a.node).lid);
  };
  const std::string trace = output_of({"ibtracert", lid_of(5), lid_of(201)});
  const std::vector<int> lanes = map.topology().route(5, 201, 3);
  ASSERT_EQ(lanes.size(), 2);
  const auto& [index, uplink, leaf] = map.links().at(lanes[0] / 2);
  EXPECT_THAT(trace, HasSubstr('"' + index->node(uplink->b.node).description + '"'));

  groups::Simulation healthy(map.topology());
  healthy.run(1);
  EXPECT_THAT(healthy.blamed, IsEmpty());
  EXPECT_LE(healthy.rounds, 3);
  EXPECT_EQ(healthy.last.routed_links.size(), 2048);
  for (int seed = 1; seed <= 10; ++seed) {
    groups::Simulation faulty(map.topology());
    faulty.faults = {{{.link = seed * 97}}, {{.link = 2047 - (seed * 61)}}};
    faulty.run(seed);
    const auto within_four = testing::Le(4);
    EXPECT_THAT(faulty.blamed, ElementsAre(testing::Pair(faulty.faults[0].at, within_four),
                                           testing::Pair(faulty.faults[1].at, within_four)))
        << "seed " << seed;
  }
}

INSTANTIATE_TEST_SUITE_P(Engines, IbsimRoutes, testing::Values("minhop", "ftree"));

}  // namespace
}  // namespace requal::fabric
