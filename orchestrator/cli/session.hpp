#pragma once
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>

#include "harness/catalog.hpp"
#include "harness/run_folder.hpp"
#include "orchestrator/server/api/client.hpp"
#include "orchestrator/validation/site.hpp"
#include "platform/json.hpp"
#include "platform/signals.hpp"

namespace requal::cli {

enum class ExitStatus { done = 0, hardware_failure = 1, wrong_usage = 2, inconclusive = 3 };

ExitStatus status_of(Verdict verdict);
bool is_terminal(int fd);
bool wants_colour(int fd);

struct ServerChoice {
  std::string url;  // empty if the user named none
  std::string token_file;
  std::string ca_file;
};

// What one call of the program has to work with.
class Session {
 public:
  // `state_dir` is empty if the user named none.
  Session(const std::string& state_dir, ServerChoice server, bool json,
          InterruptWatcher& interrupts);

  [[nodiscard]] const Site& site() const { return site_; }
  // Until this is called, Ctrl-C and SIGTERM end the program at once. So call it before starting
  // what needs cleaning up.
  [[nodiscard]] const std::stop_token& stop() const;
  [[nodiscard]] InterruptWatcher& interrupts() const { return interrupts_; }
  // The one way to the store: over HTTP if a server is named or has the state folder, and
  // otherwise within this process.
  [[nodiscard]] api::Client& api() const;
  // Whether api() goes over HTTP now.
  [[nodiscard]] bool has_server() const;
  [[nodiscard]] const ServerChoice& server() const { return server_; }
  [[nodiscard]] bool prints_json() const { return json_; }
  [[nodiscard]] Catalog catalog() const { return read_catalog(site_.programs_dir); }
  // The words that start another command on the same state.
  [[nodiscard]] const Strings& program() const { return program_; }

  // These throw if standard output cannot be written.
  static void write(std::string_view text);
  // One or the other.
  ExitStatus print(const json::value& document, const std::string& text) const;
  // `extra` joins the JSON document, and `closing` follows the table.
  ExitStatus print_run(const JudgedRun& run, const fs::path& run_dir,
                       const json::object& extra = {}, const std::string& closing = "") const;

 private:
  Site site_;
  Strings program_{"requal"};
  ServerChoice server_;
  bool json_;
  InterruptWatcher& interrupts_;
  std::stop_source stop_source_;
  std::stop_token stop_ = stop_source_.get_token();
  mutable std::once_flag stop_once_;
  mutable std::optional<std::stop_callback<std::function<void()>>> on_interrupt_;
  mutable std::optional<api::Client> api_;
};

}  // namespace requal::cli
