#include "platform/process.hpp"

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "platform/error.hpp"
#include "platform/locations.hpp"

namespace requal {
namespace {

// Waking for nothing would steal time from the load that is being measured.
constexpr Seconds kLongestSleep{10};
constexpr Seconds kTickWithoutPidfd{0.05};
// A child stuck inside a driver cannot be killed, and is given up after this long.
constexpr Seconds kReapLimit{5};

struct Pipe {
  Pipe() {
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) {
      throw_errno("cannot make a pipe");
    }
    reader = UniqueFd(ends[0]);
    writer = UniqueFd(ends[1]);
  }
  UniqueFd reader;
  UniqueFd writer;
};

// All that a child needs, made before fork(), after which it may not allocate.
class Launch {
 public:
  explicit Launch(const Command& command)
      : arguments_(command.argv), variables_(command.environment), folder_(command.folder) {
    const auto found = find_program(command.argv.at(0));
    if (!found) {
      throw std::runtime_error(fmt::format("the program '{}' is not installed", command.argv[0]));
    }
    program_ = *found;
    for (char** variable = environ; *variable != nullptr; ++variable) {
      const std::string_view name(*variable, std::strcspn(*variable, "=") + 1);
      if (std::ranges::none_of(command.environment, [&](auto& v) { return v.starts_with(name); })) {
        variables_.emplace_back(*variable);
      }
    }
    argv_ = pointers(arguments_);
    envp_ = pointers(variables_);
  }

  // In the child.
  [[noreturn]] void exec(int in, int out, int err) const {
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, nullptr);
    std::signal(SIGPIPE, SIG_DFL);
    dup2(in, STDIN_FILENO);
    dup2(out, STDOUT_FILENO);
    dup2(err, STDERR_FILENO);
    close_range(STDERR_FILENO + 1, ~0U, CLOSE_RANGE_CLOEXEC);
    if (folder_.empty() || chdir(folder_.c_str()) == 0) {
      execve(program_.c_str(), argv_.data(), envp_.data());
    }
    const int cause = errno;
    _exit(write(failure_.writer.get(), &cause, sizeof cause) < 0 ? 126 : 127);
  }

  // In the parent: returns once the child has become the program.
  void confirm() {
    failure_.writer.reset();
    pollfd ready{.fd = failure_.reader.get(), .events = POLLIN};
    int cause = 0;
    if (poll(&ready, 1, 30'000) > 0 && read(ready.fd, &cause, sizeof cause) > 0) {
      throw std::system_error(cause, std::generic_category(), "cannot start " + program_);
    }
  }

 private:
  static std::vector<char*> pointers(Strings& strings) {
    std::vector<char*> result(strings.size() + 1);
    std::ranges::transform(strings, result.begin(), [](std::string& text) { return text.data(); });
    return result;
  }

  std::string program_;
  Strings arguments_;
  Strings variables_;
  fs::path folder_;
  std::vector<char*> argv_;
  std::vector<char*> envp_;
  Pipe failure_;
};

pid_t fork_or_throw() {
  const pid_t pid = fork();
  if (pid < 0) {
    throw_errno("cannot start a process");
  }
  return pid;
}

// Adds what `pipe` holds now to `text`, and closes the pipe at its end.
std::string_view read_some(UniqueFd& pipe, std::string& text) {
  std::array<char, 64 * kKiB> buffer;
  const ssize_t count = pipe ? read(pipe.get(), buffer.data(), buffer.size()) : -1;
  if (count == 0) {
    pipe.reset();
  }
  const size_t before = text.size();
  text.append(buffer.data(), std::max<ssize_t>(count, 0));
  return std::string_view(text).substr(before);
}

}  // namespace

std::string ProcessResult::describe() const {
  const std::string words = last_lines(err);
  const std::string tail = words.empty() ? "" : ": " + words;
  switch (ending) {
    case ProcessEnding::exited:
      return fmt::format("exited with status {}{}", code, tail);
    case ProcessEnding::signalled:
      return fmt::format("was killed by signal {} ({}){}", code, strsignal(code), tail);
    case ProcessEnding::timed_out:
      return "ran past its deadline" + tail;
    case ProcessEnding::stopped:
      return "was interrupted";
    case ProcessEnding::flooded:
      break;
  }
  return "printed more than its limit";
}

std::string ProcessResult::describe_with_output() const {
  const std::string words = ending == ProcessEnding::stopped ? "" : last_lines(out);
  return words.empty() ? describe()
                       : describe() + (last_lines(err).empty() ? ": " : "; it printed: ") + words;
}

Process::Process(const Command& command) : max_output_bytes_(command.max_output_bytes) {
  Launch launch(command);
  const UniqueFd input(memfd_create("input", MFD_CLOEXEC));
  write_all(input.get(), command.input, "a child's input");
  lseek(input.get(), 0, SEEK_SET);
  Pipe out;
  Pipe err;
  const pid_t parent = getpid();
  pid_ = fork_or_throw();
  if (pid_ == 0) {
    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent) {
      _exit(127);
    }
    launch.exec(input.get(), out.writer.get(), err.writer.get());
  }
  out_ = std::move(out.reader);
  err_ = std::move(err.reader);
  fcntl(out_.get(), F_SETFL, O_NONBLOCK);
  fcntl(err_.get(), F_SETFL, O_NONBLOCK);
  try {
    launch.confirm();
  } catch (const std::system_error&) {
    kill_and_reap();
    throw;
  }
}

Process::~Process() {
  if (pid_ > 0) {
    kill_and_reap();
  }
}

bool Process::has_exited() const {
  siginfo_t info{};
  return waitid(P_PID, pid_, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid != 0;
}

int Process::kill_and_reap() {
  // The leader is not reaped yet, so its id cannot have gone to another group.
  kill(-pid_, SIGKILL);
  kill(pid_, SIGKILL);
  int status = SIGKILL;
  const Deadline deadline(kReapLimit);
  while (waitpid(pid_, &status, WNOHANG) == 0 && !deadline.passed()) {
    sleep_for(Seconds(0.002));
  }
  pid_ = -1;
  return status;
}

ProcessResult Process::wait(const Deadline& deadline, const std::stop_token& stop,
                            const OutputHandler& on_output) {
  ProcessResult result;
  const UniqueFd exit_signal(static_cast<int>(syscall(SYS_pidfd_open, pid_, 0)));
  const UniqueFd stop_signal(eventfd(0, EFD_CLOEXEC));
  const std::stop_callback on_stop(stop, [&] { eventfd_write(stop_signal.get(), 1); });
  const Seconds longest = exit_signal && stop_signal ? kLongestSleep : kTickWithoutPidfd;
  while (result.ending == ProcessEnding::exited) {
    const bool exited = has_exited();
    const std::string_view fresh = read_some(out_, result.out);
    const bool quiet = read_some(err_, result.err).empty() && fresh.empty();
    if (on_output && !fresh.empty()) {
      on_output(fresh);
    }
    if (result.out.size() + result.err.size() > max_output_bytes_) {
      result.ending = ProcessEnding::flooded;
    } else if (exited && quiet) {
      break;
    } else if (stop.stop_requested()) {
      result.ending = ProcessEnding::stopped;
    } else if (deadline.passed()) {
      result.ending = ProcessEnding::timed_out;
    } else if (quiet) {
      std::array<pollfd, 4> sources{{{out_.get(), POLLIN, 0},
                                     {err_.get(), POLLIN, 0},
                                     {exit_signal.get(), POLLIN, 0},
                                     {stop_signal.get(), POLLIN, 0}}};
      poll(sources.data(), sources.size(), deadline.poll_ms(longest));
    }
  }
  const int status = kill_and_reap();
  if (result.ending == ProcessEnding::exited && WIFSIGNALED(status)) {
    result.ending = ProcessEnding::signalled;
  }
  result.code = WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status);
  return result;
}

ProcessResult run_process(const Command& command, Seconds limit, const std::stop_token& stop) {
  return Process(command).wait(Deadline(limit), stop);
}

std::string run_tool(const Command& command, Seconds limit, const std::stop_token& stop) {
  ProcessResult result = run_process(command, limit, stop);
  if (!result.succeeded()) {
    throw std::runtime_error(command.argv[0] + " " + result.describe());
  }
  return std::move(result.out);
}

void spawn_detached(const Strings& argv, const fs::path& log) {
  Launch launch({.argv = argv, .folder = "/"});
  const UniqueFd nothing = open_file("/dev/null", O_RDONLY);
  const UniqueFd output = open_file(log, O_WRONLY | O_CREAT | O_APPEND);
  const pid_t middle = fork_or_throw();
  if (middle == 0) {
    // The second fork hands the program to init, so that nobody here has to reap it.
    if (setsid() < 0 || _Fork() != 0) {
      _exit(0);
    }
    launch.exec(nothing.get(), output.get(), output.get());
  }
  waitpid(middle, nullptr, 0);
  launch.confirm();
}

}  // namespace requal
