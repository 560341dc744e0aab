// The real program, on a made-up machine.
#include "harness/agent/report_sender.hpp"
#include "harness/agent/testing.hpp"
#include "health/agent_state.hpp"
#include "platform/http_testing.hpp"
#include "platform/line_stream.hpp"

namespace requal::agent {
namespace {

using health::AgentReport;

class Agent : public testing::Test, public WatchedMachine {
 protected:
  void start(Strings options = {}) {
    options.insert(options.end(), {"--name", "gpu1", "--metrics", describe(metrics_at)});
    agent.reset();
    agent = std::make_unique<RunningAgent>(*this, options);
    await_that([&] { return contains(metrics(), "requal_node_degraded"); });
  }
  [[nodiscard]] std::string metrics() const {
    return refusal<std::runtime_error>([&] {
      throw std::runtime_error(HttpClient({.endpoint = metrics_at})
                                   .send({.target = "/metrics"}, Deadline(Seconds(20)))
                                   .body);
    });
  }
  [[nodiscard]] ProcessResult call(Strings words) const {
    words.insert(words.begin(), REQUAL_BIN_DIR "/requal-agent");
    words.insert(words.end(), {"--state", *this / health::kAgentFolder});
    return run_process({.argv = words}, Seconds(60));
  }

  // Its reports go to the files 0, 1, 2... under `reports`.
  void start_server() {
    server.emplace(
        [this](const HttpRequest& request) {
          if (request.target != health::kReportRoute ||
              request.headers.at("authorization") != "Bearer abc") {
            return HttpResponse{403};
          }
          write(fmt::format("reports/{}", reports++), encode(health::read_report(request.body)));
          return HttpResponse{204};
        },
        nullptr, server_port);
  }
  [[nodiscard]] Strings server_options() const {
    return {"--server", fmt::format("http://127.0.0.1:{}", server_port), "--token-file",
            write("token",
                  "\xEF\xBB\xBF"
                  "abc\r\n")};
  }
  void await_reported(const std::string& text) const {
    await_that([&] {
      return std::ranges::any_of(list_folder(*this / "reports"), [&](const fs::path& file) {
        return contains(read_attribute(file).value_or(""), text);
      });
    });
  }

  Endpoint metrics_at{"127.0.0.1", free_port()};
  uint16_t server_port = free_port();
  std::atomic<int> reports = 0;
  std::optional<LocalServer> server;
  std::unique_ptr<RunningAgent> agent;
};

TEST_F(Agent, PrintsEachAlertOnceThroughRestartsAndServesMetrics) {
  log_xid(119);
  start();
  agent->await_printed("ALERT gpu1: xid-119 on 0000:3b:00.0: critical");
  EXPECT_THAT(agent->printed(), HasSubstr("BLIND gpu1: edac"));
  EXPECT_THAT(
      metrics(),
      AllOf(
          HasSubstr(
              R"(requal_alert{node="gpu1",name="xid-119",device="0000:3b:00.0",severity="critical",action="reboot"} 1)"),
          HasSubstr("requal_node_needs_repair{node=\"gpu1\"} 1\n")));
  EXPECT_THAT(call({"watch", "--metrics", "off", "--sysroot", path()}).err,
              HasSubstr("another agent"));
  agent->end_by(SIGKILL);
  log_xid(64, 0x4c);
  start();
  agent->await_printed("ALERT gpu1: xid-64");
  EXPECT_EQ(agent->end_by(SIGTERM), 0);

  write("proc/sys/kernel/random/boot_id", "second\n");
  write("dev/kmsg", "4,0,0,-;NVRM: Xid (PCI:0000:5d:00): 79, early\n");
  start();
  for (const char* once : {"ALERT gpu1: xid-119", "ALERT gpu1: xid-64", "ALERT gpu1: xid-79",
                           "CLEARED", "CLEARED gpu1: xid-119", "BLIND gpu1: edac"}) {
    EXPECT_EQ(times_in(agent->printed(), once), 1) << once << " in " << agent->printed();
  }
}

TEST_F(Agent, AnAlertIsClearedByHandWhetherItRunsOrNot) {
  log_xid(79);
  log_xid(79, 0x4c);
  start({"--json"});
  EXPECT_THAT(call({"clear", "xid-97"}).err, HasSubstr("these do: xid-79 on"));
  EXPECT_EQ(call({"clear", "Xid-79", "0000:4C:00.0"}).out, "Cleared xid-79 on 0000:4c:00.0.\n");
  agent->await_printed(R"({"event":"cleared","node":"gpu1","subject":"xid-79 on 0000:4c:00.0")");
  agent->end_by(SIGKILL);
  EXPECT_EQ(call({"clear", "xid-79"}).out, "Cleared xid-79 on 0000:3b:00.0.\n");
  start();
  EXPECT_THAT(metrics(), Not(HasSubstr("xid-79")));
}

TEST_F(Agent, AFaultThatReturnsAfterABootIsPrintedAgain) {
  log_xid(119);
  start();
  agent->await_printed("ALERT gpu1: xid-119");
  agent->end_by(SIGKILL);
  write("proc/sys/kernel/random/boot_id", "second\n");
  start();
  agent->await_printed("ALERT gpu1: xid-119");
}

TEST_F(Agent, KeepsSignalsOnDiskWhileTheServerIsAway) {
  log_xid(119);
  start(server_options());
  agent->await_printed("reports are kept until they can be sent");
  agent->end_by(SIGKILL);
  write("proc/sys/kernel/random/boot_id", "second\n");
  write("dev/kmsg", "");
  start(server_options());
  start_server();
  await_reported("xid-119");
  log_xid(79);
  await_reported("xid-79");
  const auto latest = decode<AgentReport>(slurp(list_folder(*this / "reports").back()));
  EXPECT_EQ(latest.name, "gpu1");
  EXPECT_THAT(encode(latest), AllOf(Not(HasSubstr("xid-119")), HasSubstr("no EDAC driver")));
}

TEST_F(Agent, AHostRelaysItsGuestsReportsUnderTheNameOfTheirDomain) {
  const UniqueFd qemu = listen_unix(*this / "channel");
  write("run/libvirt/qemu/a.xml",
        fmt::format(
            "<domstatus><domain><name>tenant \"a\"</name><devices><channel><source path='{}'/>"
            "<target name='requal.health'/></channel></devices></domain></domstatus>",
            (*this / "channel").string()));
  start_server();
  start(server_options());
  const Deadline deadline(Seconds(90));
  LineStream channel(accept_connection(qemu, deadline));
  channel.send("{\"cut off", deadline);
  EXPECT_THAT(decode<Receipt>(must(channel.receive(deadline))).refusal, Not(IsEmpty()));
  channel.send(encode(AgentReport{.name = "gpu1", .sent_ms = 7, .episodes = {{.fault = "xid-79"}}}),
               deadline);
  EXPECT_EQ(must(channel.receive(deadline)), encode(Receipt{7}));
  await_reported(R"("name":"tenant \"a\"","side":"guest","relayed_by":"gpu1")");
  agent->await_printed("ALERT tenant \"a\": xid-79");
  await_that(
      [&] { return contains(metrics(), R"(requal_node_needs_repair{node="tenant \"a\""} 1)"); });
  EXPECT_THAT(metrics(), HasSubstr(R"(requal_node_needs_repair{node="gpu1"} 0)"));
  EXPECT_EQ(call({"clear", "xid-79"}).out, "Cleared xid-79.\n");
  agent->await_printed("CLEARED tenant \"a\": xid-79");
}

TEST_F(Agent, ADamagedStateIsKeptAsideAndANewerOneIsLeftAlone) {
  const std::string file = std::string(health::kAgentFolder) + "/state.json";
  write(file, R"({"version":2})");
  EXPECT_THAT(call({"watch", "--metrics", "off", "--sysroot", path()}).err,
              HasSubstr("a newer requal-agent"));
  write(file, R"({"version":1,"led)");
  log_xid(79);
  start();
  agent->await_printed("xid-79");
  EXPECT_EQ(slurp(*this / health::kAgentFolder / "state.damaged"), R"({"version":1,"led)");
}

TEST_F(Agent, WrongOptionsAreNamedBeforeAnythingStarts) {
  for (const auto& [words, complaint] : std::vector<std::pair<Strings, std::string>>{
           {{"--server", "http://name.invalid", "--token-file", write("t", "abc")},
            "only over https"},
           {{"--server", "gpu1"}, "--server: 'gpu1' is no URL"},
           {{"--redfish", "https://127.0.0.1"}, "needs --redfish-credentials"},
           {{"--redfish", "https://127.0.0.1", "--redfish-credentials", *this / "t"},
            "USER:PASSWORD"},
           {{"--skip", "nvlm"}, "unknown source"},
           {{"--metrics", "7710"}, "--metrics"}}) {
    Strings all{"watch", "--sysroot", path()};
    all.insert(all.end(), words.begin(), words.end());
    const ProcessResult result = call(all);
    EXPECT_EQ(result.code, 2) << complaint;
    EXPECT_THAT(result.err, HasSubstr(complaint));
  }
}

}  // namespace
}  // namespace requal::agent
