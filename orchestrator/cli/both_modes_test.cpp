// Runs each script of both_modes/ within the process and through a server, from the same start, and
// compares exit statuses, JSON, written files and the store. both_modes/README.md has the syntax.
#include <iomanip>
#include <sstream>

#include <re2/re2.h>

#include "orchestrator/server/api/gate.hpp"
#include "orchestrator/server/api/run_testing.hpp"
#include "orchestrator/server/api/testing.hpp"
#include "platform/identity.hpp"

namespace requal {
namespace {

const fs::path kScripts = fs::path(REQUAL_SOURCE_DIR) / "orchestrator/cli/both_modes";

Strings script_names(bool boots_guests) {
  Strings names;
  for (const fs::path& file : list_folder(kScripts)) {
    const std::string name = file.stem();
    if (file.extension() == ".txt" && name.ends_with("_vm") == boots_guests) {
      names.push_back(name);
    }
  }
  return names;
}

Strings lines_of(const std::string& text) {
  std::istringstream stream(text);
  Strings lines;
  for (std::string line; std::getline(stream, line);) {
    lines.push_back(line);
  }
  return lines;
}

Strings words_of(const std::string& line) {
  std::istringstream stream(line);
  Strings words;
  for (std::string word; stream >> std::quoted(word);) {
    words.push_back(word);
  }
  return words;
}

// Hides what differs between any two runs of a command: the clock, and chance.
std::string masked(std::string text) {
  static const RE2 kVarying(
      R"(\b\d{8}-\d{6}-[0-9a-f]{6}\b|\b(rq_)?[0-9a-f]{16,64}\b|\b1[6-9]\d{11}\b|)"
      R"(\b20\d\d-\d\d-\d\d[T ]\d\d:\d\d(:\d\d(\.\d+)?)?|\btime=.\d+\.\d+)");
  RE2::GlobalReplace(&text, kVarying, "*");
  return replace_all(std::move(text), " (a file is named by its path)", "");  // a token names none
}

// With no background work, so that only the commands change the store.
class RoutesOnly {
 public:
  RoutesOnly(const Site& site, const Endpoint& at)
      : core_(site, catalog_), http_(listen_tcp(at), [this](const HttpRequest& request) {
          return gate_.answer(request);
        }) {}

 private:
  const server::Settings settings_{.requests_a_second = 10'000};
  const health::FaultCatalog catalog_;
  server::Core core_;
  api::Gate gate_{core_, settings_, "unused"};
  HttpServer http_;
};

class BothModes : public ServerTest, public testing::WithParamInterface<std::string> {
 protected:
  // The token has the user's name, so that both modes credit the same person.
  void SetUp() override {
    serve("");
    write("token", token_for({.name = this_user_name(), .role = "admin"}));
    signal_server(SIGTERM);
    await([&] { return !fs::exists(site.state_dir / api::LocalAccess::kFile); });
    await([&] { return !server || server->has_exited(); });
    server.reset();
    fs::copy(site.state_dir, *this / "start", fs::copy_options::recursive);
  }

  // Returns all that the script showed and left behind.
  std::string play(bool through_server) {
    SCOPED_TRACE(through_server ? "through a server" : "within the process");
    fs::remove_all(site.state_dir);
    fs::remove_all(work_);
    fs::copy(*this / "start", site.state_dir, fs::copy_options::recursive);
    fs::create_directory(work_);
    transcript_.clear();
    through_server_ = through_server;
    const Strings lines = lines_of(slurp(kScripts / (GetParam() + ".txt")));
    const bool dispatches = lines.at(0) == "@server";
    std::optional<RoutesOnly> routes;
    if (through_server && dispatches) {
      serve("");
    } else if (through_server) {
      routes.emplace(site, at);
    }
    for (size_t index = dispatches ? 1 : 0; index < lines.size() && !HasFatalFailure(); ++index) {
      SCOPED_TRACE(fmt::format("{}.txt:{}: {}", GetParam(), index + 1, lines[index]));
      follow(lines, index);
    }
    routes.reset();
    server.reset();
    EXPECT_FALSE(fs::exists(*this / "elsewhere/requal.db")) << "a command used a local store";
    return masked(transcript_ + written_files() + (dispatches ? outcomes() : whole_store()));
  }

 private:
  void follow(const Strings& lines, size_t& index) {
    std::string line = lines[index];
    for (const auto& [name, value] : kept_) {
      line = replace_all(line, fmt::format("{{{}}}", name), value);
    }
    const std::string mark = line.substr(0, line.find(' '));
    const std::string rest(trim(line.substr(mark.size())));
    if (mark == "$") {
      const bool has_status = index + 1 < lines.size() && lines[index + 1].starts_with('[');
      run(words_of(rest), has_status ? std::stoi(lines[++index].substr(1)) : 0);
    } else if (mark == "~" || mark == "!~") {
      EXPECT_EQ(contains(dump_json(last_.document), rest), mark == "~") << last_.dump();
    } else if (mark == "=") {
      const json::value& value = last_.document.at_pointer(words_of(rest).at(1));
      kept_[words_of(rest).at(0)] = value.is_string() ? as_text(value) : dump_json(value);
    } else if (mark == "<") {
      std::string text;
      while (lines.at(++index) != ".") {
        text += lines[index] + "\n";
      }
      write_file(work_ / rest, text);
    } else if (mark.starts_with('@')) {
      prepare(mark, rest);
    } else if (!mark.empty() && mark != "#") {
      FAIL() << "no such kind of line";
    }
  }

  void prepare(const std::string& mark, const std::string& rest) {
    const Strings words = words_of(rest);
    if (mark == "@state") {
      set_state(words.at(0), from_json<HostState>(json::value(words.at(1))));
    } else if (mark == "@run") {
      HgxRecord made(words.at(1));
      made.header.host = words.at(0);
      if (words.size() > 2) {
        made.shares["gpu3"] = 0.5;
      }
      put_made_up_run(site.state_dir, made);
    } else if (mark == "@lab") {
      ok({"lab", "up", "--hosts", words.at(0)});
    } else if (mark == "@local") {
      ok(words);
    } else if (mark == "@sql") {
      static_cast<void>(sql(rest));
    } else {
      FAIL() << "no such preparation";
    }
  }

  void run(Strings words, int status) {
    transcript_ += "$ " + join(words, " ") + "\n";
    if (through_server_) {
      words.insert(words.end(), {"--state", *this / "elsewhere", "--server", url(), "--token-file",
                                 *this / "token"});
    }
    words.emplace_back("--json");
    Command given = command(words);
    given.folder = work_;
    Process process(given);
    last_ = finish(process);
    EXPECT_EQ(last_.status, status) << last_.dump();
    transcript_ += pretty_json(steady_part_of(last_.document));
  }

  // No two boots of a guest measure the same, or in the same order.
  static json::value steady_part_of(json::value document) {
    if (!document.is_object() || !GetParam().ends_with("_vm")) {
      return document;
    }
    if (json::value* runs = document.as_object().if_contains("runs")) {
      std::ranges::transform(runs->as_array(), runs->as_array().begin(), steady_part_of);
    }
    if (json::value* measurements = document.as_object().if_contains("measurements")) {
      for (json::value& each : measurements->as_array()) {
        each.as_object().erase("value");
      }
      std::ranges::sort(measurements->as_array(), {}, dump_json);
    }
    return document;
  }

  [[nodiscard]] std::string sql(const std::string& statement) const {
    return run_tool(
        {.argv = {"sqlite3", "-cmd", ".timeout 10000", site.state_dir / "requal.db", statement}},
        kLimit);
  }

  // Only a request over HTTP can arrive twice, so only its reply is kept.
  [[nodiscard]] std::string whole_store() const {
    static_cast<void>(sql("DELETE FROM kept_replies"));
    return sql(".dump --data-only");
  }

  // A server at work also stores its leases and its own events.
  [[nodiscard]] std::string outcomes() const {
    return sql(
        "SELECT name, state FROM hosts ORDER BY name; SELECT plan, verdict FROM runs ORDER "
        "BY started_ms; SELECT host, title FROM tickets ORDER BY id");
  }

  [[nodiscard]] std::string written_files() const {
    std::string all;
    for (const fs::path& file : list_folder(work_)) {
      const std::string bytes = fs::is_regular_file(file) ? slurp(file) : "";
      const bool is_text = valid_utf8(bytes) == bytes && !GetParam().ends_with("_vm");
      all += fmt::format("< {}\n{}\n", file.filename().string(), is_text ? bytes : "");
    }
    return all;
  }

  const fs::path work_ = *this / "work";
  bool through_server_ = false;
  std::map<std::string, std::string> kept_;
  Answer last_;
  std::string transcript_;
};

TEST_P(BothModes, GiveTheSame) {
  const fs::path within = write("within-the-process", play(false));
  const fs::path through = write("through-a-server", play(true));
  const ProcessResult differences = run_process({.argv = {"diff", "-U2", within, through}}, kLimit);
  EXPECT_TRUE(differences.succeeded()) << differences.out.substr(0, 6000);
}

INSTANTIATE_TEST_SUITE_P(Scripts, BothModes, testing::ValuesIn(script_names(false)),
                         [](const auto& each) { return each.param; });
INSTANTIATE_TEST_SUITE_P(WithVms, BothModes, testing::ValuesIn(script_names(true)),
                         [](const auto& each) { return each.param; });

}  // namespace
}  // namespace requal
