// The site's hooks, around runs of lab hosts and around a provider's moves.
#include "orchestrator/validation/hooks.hpp"

#include "orchestrator/remediation/providers/testing.hpp"
#include "orchestrator/server/api/testing.hpp"

namespace requal {
namespace {

constexpr const char* kFirst = "0x505400fffe000001";
constexpr const char* kSecond = "0x505400fffe000002";

class Hooked : public ServerTest {
 protected:
  void SetUp() override {
    ok({"lab", "up", "--hosts", "2"});
    set_state("lab-1", HostState::available);
    set_state("lab-2", HostState::available);
  }
  void TearDown() override {
    ServerTest::TearDown();
    ok({"lab", "down"});
  }

  // Each call is logged, and then does `rest` in the test's folder.
  void set_hooks(const std::string& rest, const std::string& more = "") const {
    const fs::path hook = script(
        "hook",
        fmt::format(R"(cd '{}'; cat >"$1-$2.json"; echo "$@" >>calls; {})", path().string(), rest));
    write_file(
        site.state_dir / kHooksFile,
        fmt::format("version: 1\nbefore: {0}\nafter: {0}\n{1}\nend: true\n", hook.string(), more));
  }
  [[nodiscard]] Strings calls() const {
    return split(read_attribute(*this / "calls").value_or(""), "\n");
  }
  [[nodiscard]] Strings take_calls() const {
    Strings made = calls();
    fs::remove(*this / "calls");
    return made;
  }
  [[nodiscard]] HookCall input(const std::string& name) const {
    return decode<HookCall>(slurp(*this / (name + ".json")));
  }
  static std::string line(const std::string& words, const char* guid = kFirst) {
    return words + " " + guid;
  }

  const Strings short_run{"qualify", "lab-1", "--only", "storage-smart"};
};

TEST_F(Hooked, AFailedOrSlowBeforeHookStopsTheRunAsInconclusiveByEveryRoute) {
  const auto expect_stopped = [&](const Strings& arguments, const std::string& why) {
    const Answer answer = call(arguments);
    EXPECT_EQ(answer.status, 3);
    EXPECT_THAT(answer.dump(), HasSubstr(why));
    EXPECT_EQ(state_of("lab-1"), "available");
    EXPECT_FALSE(fs::exists(answer.text("run_dir") + "/domain.xml"));
  };
  set_hooks("[ $1 = after ] || sleep 600", "deadline: 2 s");
  expect_stopped(short_run, "the before hook failed: hook ");
  EXPECT_THAT(take_calls(), ElementsAre(line("before test"), line("after test")));

  // The host's own call fails only once its peer's has been made.
  set_hooks(
      fmt::format("[ $1 = after ] || [ $3 = {} ] || {{ until grep -q {} calls; do sleep 0.1; done; "
                  "echo no room >&2; exit 1; }}",
                  kSecond, kSecond));
  expect_stopped({"qualify", "lab-1", "--peer", "lab-2"}, "hook exited with status 1: no room");
  EXPECT_THAT(take_calls(),
              testing::IsSupersetOf({line("before test"), line("before test", kSecond),
                                     line("after test"), line("after test", kSecond)}));

  set_hooks("[ $1 = after ]");
  serve("");
  expect_stopped({"qualify", "lab-1", "--only", "storage-smart", "--server", url()},
                 "the before hook failed");
  EXPECT_THAT(take_calls(), ElementsAre(line("before test"), line("after test")));
  server.reset();

  set_hooks("", "befor: x");
  expect_stopped(short_run, "hooks.yaml:4");
  EXPECT_THAT(call({"doctor", "lab-1"}).dump(), HasSubstr("bad-hooks"));
  EXPECT_THAT(calls(), IsEmpty());
  EXPECT_EQ(ticket_count(), 0);
}

TEST_F(Hooked, TheAfterHookFollowsAnAbortAndATakeover) {
  set_hooks("[ $1 = after ] || exec sleep 600");
  for (const int signal : {SIGINT, SIGKILL}) {
    const auto running = start(short_run);
    await([&] { return !calls().empty(); });
    kill(running->pid(), signal);
    const Answer answer = finish(*running);
    if (signal == SIGKILL) {
      EXPECT_THAT(calls(), ElementsAre(line("before test")));
      call({"host", "recover", "lab-1"});
    } else {
      EXPECT_THAT(answer.dump(), HasSubstr("the run was interrupted"));
    }
    EXPECT_THAT(take_calls(), ElementsAre(line("before test"), line("after test")));
    EXPECT_EQ(input("after-test").key, input("before-test").key);
    EXPECT_EQ(state_of("lab-1"), "available");
  }
}

TEST_F(Hooked, AHostIsHeldUntilItsAfterHookHasSucceeded) {
  set_hooks("[ $1 = before ] || [ -e mended ]");
  const Answer answer = call(short_run);
  EXPECT_EQ(answer.status, 3);
  EXPECT_THAT(answer.list("measurements"), Not(IsEmpty()));
  EXPECT_THAT(dump_json(ok({"host", "show", "lab-1"}).list("holds")),
              HasSubstr("the after hook failed"));
  EXPECT_EQ(take_calls().size(), 4);
  write("mended", "");
  call({"host", "recover", "lab-1"});
  EXPECT_THAT(calls(), ElementsAre(line("after test")));
  EXPECT_THAT(ok({"host", "show", "lab-1"}).list("holds"), IsEmpty());
}

TEST_F(Hooked, AMoveTellsOfBothHostsAndOfHowItEnded) {
  script("act", "echo act $1 >>calls; [ ! -e broken ]");
  const auto provider = make_command_provider(settings_from("command: ./act"), path(), site);
  const ActionOrder move{"k", Remedy::migrate, "c", "n", "lab-1", "lab-2"};
  const auto why_not = [&] {
    return refusal<std::runtime_error>([&] { provider->act(move, {}); });
  };
  const Strings whole{line("before source"), line("before target", kSecond), "act migrate",
                      line("after source"), line("after target", kSecond)};
  set_hooks("");
  provider->act({"j", Remedy::reprovision, "c", "n", "lab-1"}, {});
  EXPECT_THAT(take_calls(), ElementsAre("act reprovision"));
  provider->act(move, {});
  provider->announce_move(move);
  EXPECT_EQ(take_calls(), whole);
  const HookCall last = input("after-target");
  EXPECT_THAT((Strings{last.host, last.other_host, last.node, last.key, last.outcome}),
              ElementsAre("lab-2", "lab-1", "n", "k", "done"));

  write("broken", "");
  EXPECT_THAT(why_not(), HasSubstr("act exited with status 1"));
  EXPECT_EQ(take_calls(), whole);
  EXPECT_EQ(input("after-source").outcome, "failed");
  provider->give_up(move);
  EXPECT_THAT(take_calls(), ElementsAre(whole[3], whole[4]));

  set_hooks("[ $1 = after ]");
  EXPECT_THAT(why_not(), HasSubstr("the before hook failed"));
  EXPECT_THAT(take_calls(), ElementsAre(whole[0], whole[3], whole[4]));
}

TEST(HookPorts, AnHcaThatHidesItsGuidHasTheOneLastSeenUnlessItIsAnotherCard) {
  const auto hca = [](const std::string& position, const std::string& serial,
                      const std::string& guid) {
    Part part{.kind = PartKind::hca, .name = position, .serial = serial, .position = position};
    part.port_guid = guid;
    return part;
  };
  const Parts seen{hca("a", "A", "0002:C903:0000:000a"), hca("b", "B", "0002:c903:0000:000b"),
                   hca("c", "C", "0002:c903:0000:000c")};
  Strings guids;
  for (const HookPort& port :
       ports_of({hca("a", "", ""), hca("b", "new", ""), hca("c", "C", "0x0002c9030000000d"),
                 hca("d", "D", "--all")},
                {"a"}, seen)) {
    guids.push_back(port.guid + (port.is_rail ? " rail" : ""));
  }
  EXPECT_THAT(guids, ElementsAre("0x0002c9030000000a rail", "", "0x0002c9030000000d", ""));
}

}  // namespace
}  // namespace requal
