#pragma once
#include <functional>
#include <stop_token>
#include <string>
#include <string_view>

#include "platform/clock.hpp"
#include "platform/described.hpp"
#include "platform/file.hpp"
#include "platform/text.hpp"

namespace requal {

struct Command {
  Strings argv;
  std::string input;    // all of its standard input
  Strings environment;  // NAME=value, on top of ours
  fs::path folder;      // empty: ours
  size_t max_output_bytes = 8 * kMiB;
};

BOOST_DEFINE_ENUM_CLASS(ProcessEnding, exited, signalled, timed_out, stopped, flooded)

struct ProcessResult {
  ProcessEnding ending = ProcessEnding::exited;
  int code = 0;  // exit status, or signal number
  std::string out;
  std::string err;

  [[nodiscard]] bool succeeded() const { return ending == ProcessEnding::exited && code == 0; }
  // "exited with status 1: <its last words>"
  [[nodiscard]] std::string describe() const;
  // With its last words on standard output too, for a program whose output is no data or secret.
  [[nodiscard]] std::string describe_with_output() const;
};
BOOST_DESCRIBE_STRUCT(ProcessResult, (), (ending, code, out, err))

// A child in a process group of its own. The group is killed when the child ends or this object
// goes, and the child when the thread that started it dies.
class Process {
 public:
  using OutputHandler = std::function<void(std::string_view)>;

  // Throws std::runtime_error if the program cannot be started.
  explicit Process(const Command& command);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  [[nodiscard]] int pid() const { return pid_; }
  [[nodiscard]] bool has_exited() const;
  // Call once. `on_output` sees standard output as it comes.
  ProcessResult wait(const Deadline& deadline, const std::stop_token& stop = {},
                     const OutputHandler& on_output = {});

 private:
  int kill_and_reap();

  int pid_ = -1;
  size_t max_output_bytes_;
  UniqueFd out_;
  UniqueFd err_;
};

ProcessResult run_process(const Command& command, Seconds limit, const std::stop_token& stop = {});
// Returns standard output, or throws std::runtime_error with the program's last words.
std::string run_tool(const Command& command, Seconds limit, const std::stop_token& stop = {});

// Starts a program that neither Ctrl-C nor our death reaches. Its output is added to `log`.
void spawn_detached(const Strings& argv, const fs::path& log);

}  // namespace requal
