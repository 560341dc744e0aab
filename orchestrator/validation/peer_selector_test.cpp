// On a real store, with leases that this process holds. No VM is booted.
#include "orchestrator/validation/peer_selector.hpp"

#include "orchestrator/testing.hpp"
#include "orchestrator/validation/machine.hpp"

namespace requal {
namespace {

class Matches : public ProgramTest, public Observer {
 protected:
  Matches() { lab::bring_up(site, 3, false); }

  void stage(const std::string& text) override {
    said.push_back(text);
    if (text.starts_with("Waiting")) {
      meanwhile();
    }
  }
  void job_known(const Job& /*job*/, const RunRecord& /*so_far*/) override {}
  void event(const RunEvent& /*event*/) override {}

  void change(const std::function<void(Transaction&)>& work) const {
    Store opened = store();
    Transaction transaction = opened.write();
    work(transaction);
    transaction.commit();
  }
  // The first is the one that is judged.
  void open_run(const std::vector<RunHost>& hosts, const Order& order = {},
                int64_t started_ms = 1) {
    change([&](Transaction& transaction) {
      const requal::Run run{.id = new_run_id(),
                            .journal = begin_validation(hosts),
                            .order = encode(order),
                            .started_ms = started_ms};
      transaction.save_run(run);
      take_leases(transaction, run);
    });
    for (const RunHost& host : hosts) {
      set_state(host.name, HostState::validating);
    }
  }
  void give_back(const std::string& host, HostState state) {
    change([&](Transaction& transaction) { transaction.end_lease(must(transaction.lease(host))); });
    set_state(host, state);
  }
  void use_fabric(const std::string& keys) {
    const fs::path profile = write("mine.yaml", "extends: lab\nfabric: {" + keys + "}");
    change([&](Transaction& transaction) {
      for (Host host : transaction.hosts()) {
        host.profile = profile;
        transaction.save_host(host);
      }
    });
  }
  std::optional<std::string> peer_of_first(bool takes_no_peer = false) {
    const QualifyRequest request{.host = "lab-1", .takes_no_peer = takes_no_peer};
    said.clear();
    return PeerSelector(site, request, prepare(site, request, {}))
        .await_next(false, *this, stop.get_token());
  }
  bool would_wait(bool takes_no_peer = false) {
    stop = {};
    meanwhile = [&] { stop.request_stop(); };
    return !peer_of_first(takes_no_peer).has_value();
  }

  Strings said;
  std::function<void()> meanwhile = [] {};
  std::stop_source stop;
};

TEST_F(Matches, AHostWaitsForOneThatARunGivesBack) {
  for (const HostState before : {HostState::available, HostState::unverified}) {
    open_run({{"lab-2", before}});
    meanwhile = [&] { give_back("lab-2", HostState::available); };
    EXPECT_EQ(peer_of_first(), "lab-2");
    EXPECT_THAT(said, ElementsAre(HasSubstr("Waiting up to 2 min")));
  }
}

TEST_F(Matches, TheWaitEndsWhenThatHostFailsOrTheTimeIsUp) {
  use_fabric("peer_wait: 2 h");
  open_run({{"lab-2", HostState::available}});
  meanwhile = [&] { give_back("lab-2", HostState::quarantined); };
  EXPECT_EQ(peer_of_first(), "");
  use_fabric("peer_wait: 0.2 s");
  open_run({{"lab-3", HostState::available}});
  meanwhile = [] {};
  EXPECT_EQ(peer_of_first(), "");
  EXPECT_THAT(said, Contains("No peer became free, so lab-1 runs without one"));
}

TEST_F(Matches, APoolThatCanGiveNoPeerIsNotWaitedFor) {
  EXPECT_FALSE(would_wait()) << "none has passed";
  set_state("lab-2", HostState::allocated);
  EXPECT_FALSE(would_wait());
  open_run({{"lab-2", HostState::quarantined}, {"lab-3", HostState::unverified}});
  EXPECT_FALSE(would_wait()) << "neither will be available after that run";
  give_back("lab-2", HostState::unverified);
  open_run({{"lab-2", HostState::unverified}}, {.short_of_required = {"host-cpu"}});
  EXPECT_FALSE(would_wait()) << "its plan frees no host";
  give_back("lab-2", HostState::unverified);
  open_run({{"lab-2", HostState::unverified}}, {}, unix_now_ms() + kWeekMs);
  EXPECT_FALSE(would_wait()) << "the two were asked for together";
  give_back("lab-2", HostState::unverified);
  open_run({{"lab-2", HostState::available}},
           {.job = {.checks = {CheckJob{.settings = {{kDurationSetting, 86400}}}}}}, unix_now_ms());
  EXPECT_FALSE(would_wait()) << "its soak outlasts the wait";
  give_back("lab-2", HostState::unverified);
  open_run({{"lab-2", HostState::available}});
  EXPECT_TRUE(would_wait());
  EXPECT_FALSE(would_wait(true));
  change([](Transaction& transaction) {
    Host host = transaction.host("lab-2");
    host.pool = "another";
    transaction.save_host(host);
  });
  EXPECT_FALSE(would_wait());
}

TEST_F(Matches, AHostThatCannotRunIsRefusedWithNoWaitButOneThatServesWaits) {
  open_run({{"lab-2", HostState::available}, {"lab-1", HostState::available}});
  EXPECT_TRUE(would_wait());
  give_back("lab-1", HostState::allocated);
  EXPECT_FALSE(would_wait());
  open_run({{"lab-1", HostState::available}});
  EXPECT_FALSE(would_wait());
}

TEST_F(Matches, OnARoutedFabricOnlyHostsWithAddressesRunOrServe) {
  use_fabric("addresses: rails.csv");
  write("rails.csv", "host,rail,address\nLAB-1,0,10.0.0.1/24\nlab-3,0,10.0.0.3/24\n");
  set_state("lab-2", HostState::available);
  EXPECT_EQ(peer_of_first(), "");
  EXPECT_THAT(refused({"qualify", "lab-1", "--peer", "lab-2"}), HasSubstr("has 0 of its rails"));
  EXPECT_THAT(refused({"qualify", "lab-2"}), HasSubstr("rails.csv has no address for lab-2"));
  ok({"qualify", "lab-2", "--only", "storage-smart", "--dry-run"});
  set_state("lab-3", HostState::available);
  EXPECT_EQ(peer_of_first(), "lab-3");
}

using DryRun = ProgramTest;

TEST_F(DryRun, ShowsEachRailsAddressAndTheHooksAndFindsWhatWouldStopTheRun) {
  ok({"lab", "up"});
  write("routed.yaml", "extends: lab\nfabric: {addresses: rails.csv}");
  ok({"host", "import", write("hosts.csv", "name,profile\nlab-1,routed.yaml\n")});
  write("rails.csv", "host,rail,address,gw\nlab-1,0000:99:00.0,10.1.0.1/31,10.1.0.0\n");
  EXPECT_THAT(call({"doctor", "lab-1"}).dump(), HasSubstr("no-address"));
  write("rails.csv", "host,rail,address,gw\nlab-1,0,10.1.0.1/31,10.1.0.0\n");
  write_file(site.state_dir / "hooks.yaml", "before: [/bin/true]");
  EXPECT_THAT(ok({"qualify", "lab-1", "--dry-run"}).dump(),
              AllOf(HasSubstr("10.1.0.1 in 10.1.0.0/31, with the gateway 10.1.0.0"),
                    HasSubstr("call the `before` hook")));
  write_file(site.state_dir / "hooks.yaml", "befor: [/bin/true]\ndeadline: soon");
  EXPECT_THAT(refused({"qualify", "lab-1", "--dry-run"}),
              AllOf(HasSubstr("hooks.yaml:1"), HasSubstr("hooks.yaml:2")));
}

}  // namespace
}  // namespace requal
