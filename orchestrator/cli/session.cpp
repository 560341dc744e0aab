#include "orchestrator/cli/session.hpp"

#include <iostream>

#include <unistd.h>

#include "orchestrator/cli/transport.hpp"
#include "orchestrator/lab/lab.hpp"
#include "orchestrator/server/api/in_process.hpp"
#include "platform/error.hpp"
#include "platform/identity.hpp"
#include "platform/locations.hpp"
#include "results/reports.hpp"

namespace requal::cli {

ExitStatus status_of(Verdict verdict) {
  if (verdict == Verdict::pass) {
    return ExitStatus::done;
  }
  return verdict == Verdict::fail ? ExitStatus::hardware_failure : ExitStatus::inconclusive;
}

bool is_terminal(int fd) { return isatty(fd) == 1 && environment("TERM") != "dumb"; }

bool wants_colour(int fd) { return is_terminal(fd) && environment("NO_COLOR").empty(); }

Session::Session(const std::string& state_dir, ServerChoice server, bool json,
                 InterruptWatcher& interrupts)
    : site_{.state_dir = state_dir.empty() ? default_state_dir()
                                           : fs::weakly_canonical(fs::absolute(state_dir)),
            .programs_dir = programs_dir(),
            .actor = this_user_name(),
            .attach = lab::attach,
            .emulate = lab::emulate},
      server_(std::move(server)),
      json_(json),
      interrupts_(interrupts) {
  if (fs::exists(site_.state_dir) && !fs::is_directory(site_.state_dir)) {
    throw InputError("the state folder " + site_.state_dir.string() + " is not a folder");
  }
  if (!state_dir.empty()) {
    program_.insert(program_.end(), {"--state", site_.state_dir});
  }
}

const std::stop_token& Session::stop() const {
  std::call_once(stop_once_, [this] {
    on_interrupt_.emplace(interrupts_.token(),
                          [source = stop_source_]() mutable { source.request_stop(); });
  });
  return stop_;
}

api::Client& Session::api() const {
  if (!api_) {
    api_.emplace(transport_for(site_, server_), stop_,
                 [once = std::make_shared<std::once_flag>()](const std::string& notice) {
                   std::call_once(*once, [&] { std::cerr << printable(notice) << '\n'; });
                 });
  }
  return *api_;
}

bool Session::has_server() const { return !server_.url.empty() || api::is_served(site_.state_dir); }

void Session::write(std::string_view text) { write_all(STDOUT_FILENO, text, "standard output"); }

ExitStatus Session::print(const json::value& document, const std::string& text) const {
  write(json_ ? pretty_json(document) : text);
  return ExitStatus::done;
}

ExitStatus Session::print_run(const JudgedRun& run, const fs::path& run_dir,
                              const json::object& extra, const std::string& closing) const {
  json::object document = json_report(run.record, run.judgement);
  std::string ending = closing;
  if (!run_dir.empty()) {
    document["run_dir"] = run_dir.string();
    ending += "Report: " + (run_dir / kReportFile).string() + "\n";
  }
  document.insert(extra.begin(), extra.end());
  print(document, terminal_report(run.record, run.judgement, wants_colour(STDOUT_FILENO)) +
                      (ending.empty() ? "" : "\n" + ending));
  return status_of(run.judgement.verdict);
}

}  // namespace requal::cli
