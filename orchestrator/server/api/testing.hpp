#pragma once
// For tests only: the real `requal serve`.
#include "health/report.hpp"
#include "orchestrator/remediation/schedulers/daemon_testing.hpp"
#include "orchestrator/server/api/bodies.hpp"
#include "orchestrator/testing.hpp"
#include "platform/http.hpp"

namespace requal {

class ServerTest : public ProgramTest {
 protected:
  // `settings` are the lines of its configuration, between the first and the last.
  void serve(const std::string& settings) {
    server.reset();
    fs::remove(site.state_dir / api::LocalAccess::kFile);
    const Command start =
        command({"serve", "--listen", describe(at), "--config",
                 write("server.yaml", "version: 1\n" + settings + "\nend: true")});
    server.emplace(start.argv, *this / "server.log", start.environment);
    server->await([&] { return fs::exists(site.state_dir / api::LocalAccess::kFile); });
    admin = decode<api::LocalAccess>(slurp(site.state_dir / api::LocalAccess::kFile)).token;
  }
  void signal_server(int signal) const {
    if (server) {
      kill(server->pid(), signal);
    }
  }
  void TearDown() override {
    server.reset();
    EXPECT_FALSE(HasFailure()) << read_attribute(*this / "server.log").value_or("").substr(0, 8000);
  }

  [[nodiscard]] std::string url() const { return "http://" + describe(at); }
  HttpResponse send(const std::string& token, const std::string& method, const std::string& target,
                    const std::string& body = "", HttpHeaders headers = {}) const {
    if (!token.empty()) {
      headers["authorization"] = "Bearer " + token;
    }
    return HttpClient({.endpoint = at})
        .send({method, target, headers, body}, Deadline(Seconds(60)));
  }
  [[nodiscard]] std::string get(const std::string& target) const {
    return send(admin, "GET", target).body;
  }
  [[nodiscard]] std::string token_for(const api::TokenRequest& request) const {
    return as_text(
        member(parse_json(send(admin, "POST", "/v1/tokens", encode(request)).body), "secret"));
  }
  [[nodiscard]] bool shows(const std::string& target, const std::string& text,
                           Seconds limit = Seconds(60)) const {
    return comes_true([&] { return contains(get(target), text); }, limit);
  }
  static std::string report(const std::string& fault, const std::string& boot_id = "first") {
    health::AgentReport it{.side = health::Side::guest, .boot_id = boot_id};
    it.episodes.assign(fault.empty() ? 0 : 1, {.number = 1,
                                               .fault = fault,
                                               .device = "0000:3b:00.0",
                                               .evidence = "<!channel>",
                                               .count = 1});
    return encode(it);
  }

  Endpoint at{"127.0.0.1", free_port()};
  std::string admin;
  std::optional<LoggedDaemon> server;
};

}  // namespace requal
