// What a tenant's leaving does to a host, by each route. The hosts are held, so that no VM is made.
#include "orchestrator/server/api/testing.hpp"
#include "orchestrator/store/queue_records.hpp"
#include "orchestrator/validation/passthrough/drive_history.hpp"

namespace requal {
namespace {

class Vacated : public ServerTest {
 protected:
  void SetUp() override {
    ok({"lab", "up", "--hosts", "4"});
    for (const char* host : {"lab-1", "lab-2", "lab-3", "lab-4"}) {
      ok({"host", "hold", host, "--reason", "no VM"});
      set_state(host, HostState::allocated);
    }
  }

  int vacate(const std::string& host, const std::string& body = "{}") const {
    const int status = send(admin, "POST", "/v1/hosts/" + host + "/vacate", body).status;
    EXPECT_TRUE(status != 202 || shows("/v1/events", host + " is held by"));
    return status;
  }
  [[nodiscard]] bool owes(const std::string& host) const {
    return owes_erasure(store().read().host(host));
  }
};

TEST_F(Vacated, AHostOwesAnErasureByEveryRoute) {
  EXPECT_THAT(ok({"host", "vacate", "lab-1"}).dump(), HasSubstr("owes an erasure"));
  serve("");
  EXPECT_EQ(vacate("lab-2"), 202);
  set_state("lab-3", HostState::quarantined);
  EXPECT_EQ(vacate("lab-3"), 200);
  EXPECT_EQ(state_of("lab-3"), "quarantined");
  EXPECT_TRUE(owes("lab-1") && owes("lab-2") && owes("lab-3"));
  EXPECT_FALSE(owes("lab-4"));
  ok({"host", "unhold", "lab-3"});
  set_state("lab-3", HostState::available);
  EXPECT_THAT(refused({"host", "allocate", "lab-3", "--tenant", "t"}),
              HasSubstr("last tenant's data"));
}

TEST_F(Vacated, APoolOptsOutBySayingSoAndAPolicyOverrulesThatWithNoClusterNamed) {
  EXPECT_THAT(refused({"pool", "set", "lab"}), HasSubstr("--no-erase"));
  EXPECT_EQ(ok({"pool", "set", "LAB", "--no-erase"}).text("plan"), "revalidate");
  EXPECT_EQ(ok({"pool", "set", "lab", "--plan", "thorough"}).document.at("erase"), false);
  serve("");
  EXPECT_EQ(vacate("lab-1"), 202);
  EXPECT_FALSE(owes("lab-1"));
  EXPECT_EQ(state_of("lab-1"), "unverified");
  ok({"policy", "set", write("policy.yaml", "hosts: {erase: true}")});
  EXPECT_EQ(vacate("lab-2"), 202);
  EXPECT_TRUE(owes("lab-2"));
}

TEST_F(Vacated, AnAvailableHostIsValidatedUnlessItsLastTenantsLeavingIsOnlyRepeated) {
  serve("");
  set_state("lab-1", HostState::available);
  EXPECT_EQ(vacate("lab-1", R"({"faults":["xid-79"]})"), 202);
  EXPECT_EQ(state_of("lab-1"), "unverified");
  EXPECT_TRUE(owes("lab-1"));

  ok({"host", "vacate", "lab-2", "--tenant", "ann"});
  ok({"host", "waive", "lab-2", "storage-erase", "--reason", "as if it had passed"});
  set_state("lab-2", HostState::available);
  EXPECT_EQ(vacate("lab-2", R"({"tenant":"ann"})"), 200);
  EXPECT_EQ(ok({"host", "vacate", "lab-2", "--tenant", "ann"}).text("state"), "available");
  EXPECT_EQ(vacate("lab-2", R"({"tenant":"bob"})"), 202);
  EXPECT_TRUE(owes("lab-2"));
}

TEST_F(Vacated, AFaultThatIsNamedLaterJoinsTheRequestThatWaits) {
  ok({"host", "vacate", "lab-1"});
  ok({"host", "vacate", "lab-1", "--fault", "xid-79"});
  Store opened = store();
  Transaction transaction = opened.read();
  const std::vector<ValidationRequest> open = QueueBook(transaction).open();
  ASSERT_EQ(open.size(), 1);
  EXPECT_THAT(open[0].faults, ElementsAre("xid-79"));
}

TEST_F(Vacated, AHostWithNoUriIsNeverTakenForThisMachineAndNeedsAPerson) {
  EXPECT_THAT(ok({"host", "add", "gpu001", "--profile", "hgx-h100"}).text("uri"), "");
  for (const Strings& command : std::vector<Strings>{
           {"qualify", "gpu001"}, {"qualify", "gpu001", "--dry-run"}, {"doctor", "gpu001"}}) {
    EXPECT_THAT(refused(command), AllOf(HasSubstr("has no libvirt URI"), HasSubstr(kEmbeddedUri)));
  }
  serve("");
  EXPECT_THAT(refused({"qualify", "gpu001", "--server", url()}), HasSubstr("has no libvirt URI"));
  ok({"host", "vacate", "gpu001", "--server", url()});
  EXPECT_TRUE(shows("/v1/fleet/needs", "unsettled_host"));
  EXPECT_THAT(get("/v1/fleet/hosts?unsettled=true"),
              AllOf(HasSubstr("gpu001"), Not(HasSubstr("lab-1"))));
  EXPECT_THAT(ok({"host", "show", "gpu001"}).list("runs"), IsEmpty());
  EXPECT_EQ(ticket_count(), 0);
}

}  // namespace
}  // namespace requal
