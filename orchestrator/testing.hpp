#pragma once
// For tests only: the real program, on a state folder of its own.
#include <csignal>
#include <iostream>
#include <memory>

#include "harness/testing.hpp"
#include "orchestrator/lab/lab.hpp"
#include "platform/json.hpp"

namespace requal {

struct Answer {
  int status = -1;
  json::value document;
  std::string errors;

  [[nodiscard]] std::string text(std::string_view key) const { return text_member(document, key); }
  [[nodiscard]] const json::array& list(std::string_view key) const {
    return as_array(member(document, key));
  }
  // Of the findings that fail, as "part serial code".
  [[nodiscard]] Strings failures() const {
    Strings found;
    for (const Finding& finding : from_json<std::vector<Finding>>(list("findings"))) {
      if (finding.verdict == Verdict::fail) {
        found.push_back(join({finding.part, finding.serial, finding.code}, " "));
      }
    }
    return found;
  }
  [[nodiscard]] std::string dump() const { return errors + dump_json(document).substr(0, 3000); }
};

class ProgramTest : public testing::Test, public Scratch {
 protected:
  static constexpr Seconds kLimit{600};

  ProgramTest() { std::signal(SIGPIPE, SIG_IGN); }

  [[nodiscard]] Command command(const Strings& arguments) const {
    Strings argv{site.programs_dir / "requal"};
    argv.insert(argv.end(), arguments.begin(), arguments.end());
    return {
        .argv = argv, .environment = {"REQUAL_STATE=" + site.state_dir.string()}, .folder = path()};
  }
  [[nodiscard]] std::unique_ptr<Process> start(Strings arguments) const {
    arguments.emplace_back("--json");
    return std::make_unique<Process>(command(arguments));
  }
  static Answer finish(Process& process, Seconds limit = kLimit) {
    const ProcessResult result = process.wait(Deadline(limit));
    return {result.code, result.out.empty() ? json::object{} : parse_json(result.out), result.err};
  }
  Answer call(const Strings& arguments) const { return finish(*start(arguments)); }
  Answer ok(const Strings& arguments) const {
    Answer answer = call(arguments);
    EXPECT_EQ(answer.status, 0) << join(arguments, " ") << "\n" << answer.dump();
    return answer;
  }
  // What the command says as it exits with status 2.
  [[nodiscard]] std::string refused(const Strings& arguments) const {
    const Answer answer = call(arguments);
    EXPECT_EQ(answer.status, 2) << join(arguments, " ") << "\n" << answer.dump();
    return answer.errors;
  }

  [[nodiscard]] std::string state_of(const std::string& host) const {
    return ok({"host", "show", host}).text("state");
  }
  [[nodiscard]] size_t ticket_count() const {
    return ok({"ticket", "list"}).list("tickets").size();
  }
  [[nodiscard]] Store store() const { return {site.state_dir, "test"}; }
  void set_state(const std::string& name, HostState state) const {
    Store opened = store();
    Transaction transaction = opened.write();
    Host host = transaction.host(name);
    host.state = state;
    transaction.save_host(host);
    transaction.commit();
  }

  static void await(const std::function<bool()>& condition) {
    for (const Deadline deadline(kLimit); !condition(); sleep_for(Seconds(0.005))) {
      if (deadline.passed()) {
        throw TimeoutError("the test waited in vain");
      }
    }
  }
  // Until the host's running validation has stored a result that holds `text`.
  void await_result(const std::string& host, const std::string& text) const {
    Store opened = store();
    await([&] {
      const auto lease = opened.read().lease(host);
      return lease &&
             contains(read_attribute(site.run_dir(lease->run_id) / "ocp.jsonl").value_or(""), text);
    });
  }

  // Its path is longer than a socket's may be, and holds what QEMU and a shell take as syntax.
  Site site{.state_dir = *this / ("state, it's " + std::string(100, 'x')),
            .programs_dir = REQUAL_BIN_DIR,
            .actor = "test",
            .attach = lab::attach,
            .emulate = lab::emulate};
};

// Starts with lab-1 and lab-2, and ends by seeing that no lab host has a VM or a lease left.
class LabTest : public ProgramTest {
 protected:
  void SetUp() override { ok({"lab", "up", "--hosts", "2"}); }
  void TearDown() override {
    for (const char* host : {"lab-1", "lab-2", "lab-3"}) {
      EXPECT_FALSE(has_vm(host));
      EXPECT_FALSE(store().read().lease(host).has_value());
    }
    if (HasFailure()) {
      print_runs();
    }
    ok({"lab", "down"});
  }

  // Their folders go with the test, and a command's answer explains only its last run.
  void print_runs() const {
    for (const fs::path& dir : list_folder(site.state_dir / "runs")) {
      const Answer judged = call({"judge", dir});
      const json::value* findings = find_member(judged.document, "findings");
      std::cout << "Run " << dir.filename().string() << ": "
                << (findings != nullptr ? dump_json(*findings) : judged.errors) << '\n';
      for (const char* console : {"console.log", "peer/console.log"}) {
        std::cout << console << ": " << last_lines(read_attribute(dir / console).value_or(""))
                  << '\n';
      }
    }
  }

  [[nodiscard]] fs::path host_link(const std::string& host) const {
    return short_path_to(site.host_dir({.name = host}));
  }
  // By the process table, and so without taking libvirt's word for it.
  [[nodiscard]] bool has_vm(const std::string& host) const {
    const std::string link = host_link(host);
    return std::ranges::any_of(list_folder("/proc"), [&](const fs::path& process) {
      const std::string arguments = read_attribute(process / "cmdline").value_or("");
      return contains(arguments, "qemu-system") && contains(arguments, link);
    });
  }
};

}  // namespace requal
