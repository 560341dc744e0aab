#include "orchestrator/testing.hpp"

namespace requal {
namespace {

class Tenancy : public ProgramTest {
 protected:
  Tenancy() {
    Store opened = store();
    Transaction transaction = opened.write();
    for (const std::string name : {"a", "b", "c"}) {
      transaction.save_host({.name = name,
                             .profile = "hgx-h100",
                             .uri = "qemu+ssh://" + name + ".invalid/system",
                             .rack = name == "c" ? "r2" : "r1",
                             .state = HostState::available,
                             .last_seen = {{.kind = PartKind::drive,
                                            .name = "nvme0",
                                            .serial = name + "0",
                                            .model = "SAMSUNG MZ1",
                                            .in_use_by = "the mount /"},
                                           {.kind = PartKind::drive,
                                            .name = "nvme1",
                                            .serial = name + "1",
                                            .model = "SAMSUNG MZ2"},
                                           {.kind = PartKind::drive,
                                            .name = "nvme2",
                                            .serial = name + "2",
                                            .model = "Micron"}}});
    }
    transaction.commit();
  }

  [[nodiscard]] Permits permits(const std::string& host) const {
    return store().read().host(host).permits;
  }
};

TEST_F(Tenancy, PlacersThatRaceEachGetAnotherHostAndNeverAHeldOne) {
  ok({"host", "hold", "b", "--reason", "chassis open"});
  std::vector<std::unique_ptr<Process>> placers;
  for (const char* tenant : {"t1", "t2", "t3", "t4"}) {
    placers.push_back(start({"host", "allocate", "--pool", "default", "--tenant", tenant}));
  }
  Strings given;
  for (const auto& placer : placers) {
    const Answer answer = finish(*placer);
    given.push_back(answer.status == 0 ? answer.text("name") : std::to_string(answer.status));
  }
  EXPECT_THAT(given, testing::UnorderedElementsAre("a", "c", "2", "2"));
}

TEST_F(Tenancy, AHostGoesBackOnlyThroughAQualification) {
  ok({"host", "allocate", "a", "--tenant", "t1", "--dry-run"});
  EXPECT_EQ(state_of("a"), "available");
  ok({"host", "allocate", "a", "--tenant", "t1"});
  ok({"host", "allocate", "a", "--tenant", "t1"});
  EXPECT_THAT(refused({"host", "allocate", "a", "--tenant", "t2"}),
              HasSubstr("is allocated to t1"));
  EXPECT_THAT(refused({"qualify", "a"}), HasSubstr("only a vacant host"));
  EXPECT_THAT(refused({"host", "vacate", "a", "--tenant", "t2"}), HasSubstr("to t1, not t2"));
  EXPECT_EQ(ok({"host", "vacate", "a", "--tenant", "t1"}).text("tenant"), "");
  EXPECT_THAT(refused({"host", "allocate", "a", "--tenant", "t2"}), HasSubstr("is unverified"));
}

TEST_F(Tenancy, ARuleGrantsFreeDrivesBySerialAcrossARack) {
  const Strings rule{"host",   "permit",  "--rack",        "R1",
                     "--kind", "hca,GPU", "--drive-model", "samsung*"};
  EXPECT_THAT(ok(rule).dump(), HasSubstr("nvme0 (serial b0) is in use by the mount /"));
  EXPECT_THAT(permits("b").drive_serials, ElementsAre("b1"));
  EXPECT_THAT(permits("b").kinds, ElementsAre(PartKind::gpu, PartKind::hca));
  EXPECT_THAT(permits("c").drive_serials, IsEmpty());
  ok({"host", "permit", "a", "b", "--revoke", "--drive-serial", "b1"});
  EXPECT_THAT(permits("b").drive_serials, IsEmpty());
  ok({"host", "import",
      write("moved.csv", "name,profile,uri\na,hgx-h100,qemu+ssh://other.invalid/system\n")});
  EXPECT_THAT(permits("a").kinds, IsEmpty()) << "another machine";
}

TEST_F(Tenancy, APersonsWordForOneSerialHasItsContentsErased) {
  EXPECT_THAT(refused({"host", "permit", "a", "--discard", "b1"}), HasSubstr("'b1'"));
  EXPECT_THAT(ok({"host", "permit", "a", "--discard", "a0"}).dump(), HasSubstr("in use by"));
  EXPECT_EQ(state_of("a"), "available");
  ok({"host", "permit", "a", "--discard", "a2"});
  EXPECT_THAT(permits("a").drive_serials, ElementsAre("a2"));
  EXPECT_EQ(encode(store().read().host("a").drives),
            R"([{"serial":"a2","position":"","data":"disposable"}])");
  EXPECT_EQ(state_of("a"), "unverified");
  EXPECT_THAT(ok({"host", "show", "a"}).list("must_pass"), ElementsAre("storage-erase"));
}

TEST_F(Tenancy, ARuleThatIsWrongChangesNothing) {
  EXPECT_THAT(refused({"host", "permit", "--kind", "gpu"}), HasSubstr("name some hosts"));
  EXPECT_THAT(refused({"host", "permit", "a", "--kind", "drive"}), HasSubstr("by serial or model"));
  EXPECT_THAT(refused({"host", "permit", "a", "--kind", "gpu", "--drive-serial", "b1"}),
              HasSubstr("'b1'"));
  EXPECT_THAT(refused({"host", "permit", "a", "--fills-per-week", "0"}), HasSubstr("above 0"));
  EXPECT_THAT(refused({"abort", "a"}), HasSubstr("has no run"));
  EXPECT_THAT(permits("a").kinds, IsEmpty());
}

TEST_F(Tenancy, CtrlCBeforeTheCommitChangesNothing) {
  write("more.csv", "name,profile\nd,lab\n");
  for (const Strings& words :
       {Strings{"host", "import", "more.csv"}, {"host", "hold", "a", "--reason", "x"}}) {
    Store opened = store();
    Transaction blocker = opened.write();
    const auto running = start(words);
    await([&] {
      return std::ranges::any_of(list_folder("/proc/" + std::to_string(running->pid()) + "/fd"),
                                 [](const fs::path& fd) {
                                   std::error_code closed;
                                   return fs::read_symlink(fd, closed).filename() == "requal.db";
                                 });
    });
    kill(running->pid(), SIGINT);
    EXPECT_FALSE(running->wait(Deadline(kLimit)).succeeded());
    blocker.commit();
  }
  EXPECT_THAT(store().read().audit_log("", 9), IsEmpty());
}

}  // namespace
}  // namespace requal
