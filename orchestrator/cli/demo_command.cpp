// The whole story on lab hosts, through a real server and its API, in a state folder of its own.
#include <iostream>

#include <fmt/format.h>

#include "orchestrator/cli/command.hpp"
#include "orchestrator/cli/progress.hpp"
#include "orchestrator/cli/validation_follower.hpp"
#include "orchestrator/fleet/tenancy.hpp"
#include "orchestrator/lab/lab.hpp"
#include "orchestrator/lab/tenant.hpp"
#include "orchestrator/server/api/client.hpp"
#include "orchestrator/server/api/service.hpp"

namespace requal::cli {
namespace {

constexpr const char* kCluster = "demo";
constexpr const char* kNode = "worker";
constexpr const char* kOldHost = "lab-1";
constexpr const char* kSpare = "lab-2";
constexpr Seconds kStepLimit{900};

class Demo {
 public:
  Demo(const Session& session, bool has_bad_drive)
      : session_(session), site_(session.site()), has_bad_drive_(has_bad_drive) {
    site_.state_dir /= "demo";
    fs::create_directories(site_.state_dir);
    lock_ = lock_file(site_.state_dir / "demo.lock", Deadline(Seconds(1)));
    clear_away();
    for (const fs::path& old : list_folder(site_.state_dir)) {
      if (old.filename() != "demo.lock") {
        fs::remove_all(old);
      }
    }
  }

  ExitStatus play() {
    try {
      set_the_stage();
      return tell_the_story();
    } catch (const std::exception&) {
      clear_away();
      throw;
    }
  }

 private:
  void say(const std::string& text) const {
    std::cerr << fmt::format("{:4.0f} s  {}\n", clock_.elapsed().count(), printable(text, 300));
  }

  void set_the_stage() {
    lab::bring_up(site_, 2, false);
    say("Two emulated hosts. Qualifying lab-2, since only a host that has passed can be a spare.");
    const Session own(site_.state_dir, {}, false, session_.interrupts());
    if (follow_validation(own, kSpare, {.no_peer = true}).result.host_state != "available") {
      throw std::runtime_error(
          "the spare did not pass; see `requal lab up` and `requal qualify lab-1`");
    }
    Store store(site_.state_dir, site_.actor);
    Transaction transaction = store.write();
    adopt_host(transaction, kOldHost, {}, {kNode});
    transaction.commit();
    say("Booting a tenant's VM on lab-1, and starting the server and the hosts' agents.");
    lab::start_tenant(site_, kOldHost, kNode);
    const fs::path config = site_.state_dir / "server.yaml";
    write_file(config, fmt::format("version: 1\nclusters:\n  {}:\n    libvirt: {{image: {}, "
                                   "shutdown_deadline: 10 s}}\nend: true\n",
                                   kCluster, dump_json(to_json(lab::tenant_image(site_)))));
    server::Settings settings = server::read_settings(config, site_);
    settings.listen.port = 0;
    const api::LocalAccess access =
        service_
            .emplace(site_, std::move(settings), health::FaultCatalog(),
                     [this](const remediation::Event& event) {
                       if (!is_one_of(event.type, {"node.placed", "token.created"})) {
                         say(fmt::format("  {}: {}", event.type, event.text));
                       }
                     })
            .access();
    api::Client& client =
        client_.emplace(api::over_http(parse_url(access.url), Trust(), access.token));
    client.call("PUT", {"clusters", kCluster, "nodes", kNode, "placement"},
                to_json(api::Placement{kOldHost}));
    for (const std::string host : {kOldHost, kSpare}) {
      const fs::path token = site_.host_dir({.name = host}) / "token";
      write_file(token, text_member(client.call("POST", {"tokens"},
                                                to_json(api::TokenRequest{
                                                    .name = host, .role = "agent", .host = host})),
                                    "secret"));
      agents_.push_back(
          std::make_unique<Process>(lab::host_agent_command(site_, host, access.url, token)));
    }
  }

  json::value await(const Strings& path, const std::function<bool(const json::value&)>& is_so) {
    for (const Deadline deadline(kStepLimit);
         !deadline.passed() && sleep_for(Seconds(0.5), session_.stop());) {
      if (json::value answer = client_ ? client_->call("GET", path) : nullptr; is_so(answer)) {
        return answer;
      }
    }
    throw std::runtime_error(session_.stop().stop_requested()
                                 ? "the demo was interrupted"
                                 : "the demo is stuck; its last step is above");
  }

  ExitStatus tell_the_story() {
    const Strings node{"clusters", kCluster, "nodes", kNode};
    await(node, [](const json::value& it) { return member(it, "reported_ms") != 0; });
    if (has_bad_drive_) {
      Progress quiet;
      lab::inject(site_, kOldHost, "bad-sector", quiet);
    }
    say("The tenant's agent reports. Now its kernel logs that a GPU has fallen off the bus.");
    lab::lose_gpu(site_, kOldHost, kNode);
    const std::string id = dump_json(member(
        await(node, [](const json::value& it) { return member(it, "repair") != 0; }), "repair"));
    say("Approving, as `requal repair approve " + id + "` does.");
    if (client_) {
      client_->call("POST", {"repairs", id, "approve"});
    }
    const json::value repair =
        await({"repairs", id}, [](const json::value& it) { return member(it, "ended_ms") != 0; });
    const json::value host = await(
        {"hosts", kOldHost}, [](const json::value& it) { return member(it, "validation") == 0; });
    const std::string state = text_member(host, "state");
    const std::optional<Ticket> ticket =
        Store(site_.state_dir, site_.actor).read().newest_ticket(kOldHost);
    clear_away();
    session_.print(
        json::object{{"repair", repair},
                     {"host_state", state},
                     {"ticket", ticket ? json::value(ticket->title) : nullptr}},
        fmt::format(
            "\nThe repair is {}, and lab-1 is {}.\n{}The lab is taken down. Its record stays: {}\n",
            text_member(repair, "phase"), state,
            ticket ? "Its ticket: " + ticket->title + "\n" : "",
            shell_words({"requal", "--state", site_.state_dir, "audit"})));
    return text_member(repair, "phase") == "done" &&
                   state == (has_bad_drive_ ? "quarantined" : "available")
               ? ExitStatus::done
               : ExitStatus::inconclusive;
  }

  void clear_away() {
    agents_.clear();
    service_.reset();
    Progress progress;
    lab::take_down(site_, progress);
  }

  const Session& session_;
  Site site_;
  bool has_bad_drive_;
  UniqueFd lock_;
  Stopwatch clock_;
  std::optional<api::Service> service_;
  std::optional<api::Client> client_;
  std::vector<std::unique_ptr<Process>> agents_;
};

}  // namespace

Commands demo_commands() {
  const auto has_bad_drive = std::make_shared<bool>();
  return {{"lab demo",
           "Watch a lost GPU become a repaired node and a revalidated host",
           {{"--bad-drive", "The vacated host has a bad drive, and so gets a ticket",
             has_bad_drive.get()}},
           [has_bad_drive](Session& session) { return Demo(session, *has_bad_drive).play(); }}};
}

}  // namespace requal::cli
