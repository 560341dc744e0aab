#include "platform/identity.hpp"

#include <array>
#include <csignal>
#include <random>

#include <fmt/format.h>
#include <pwd.h>
#include <unistd.h>

#include "platform/file.hpp"
#include "platform/text.hpp"

namespace requal {
namespace {

// The fields of /proc/PID/stat that follow the program's name, which may itself hold spaces.
Strings status_fields(int pid) {
  const std::string status = read_attribute(fmt::format("/proc/{}/stat", pid)).value_or("");
  return split(status.substr(status.rfind(')') + 1), " ");
}
constexpr size_t kStateField = 0;
constexpr size_t kStartTicksField = 19;

}  // namespace

std::string requal_version() { return REQUAL_VERSION; }

std::string this_host_name() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

std::string this_user_name() {
  passwd entry{};
  passwd* found = nullptr;
  std::array<char, 4096> storage{};
  getpwuid_r(getuid(), &entry, storage.data(), storage.size(), &found);
  return found != nullptr ? found->pw_name : fmt::format("uid {}", getuid());
}

uint64_t fresh_seed() {
  std::random_device source;
  return std::uniform_int_distribution<uint64_t>()(source);
}

ProcessIdentity this_process() {
  std::error_code ignored;
  return {.machine = this_host_name(),
          .boot_id = read_attribute("/proc/sys/kernel/random/boot_id").value_or(""),
          .pid_namespace = fs::read_symlink("/proc/self/ns/pid", ignored),
          .pid = getpid(),
          .start_ticks = status_fields(getpid()).at(kStartTicksField)};
}

bool is_known_dead(const ProcessIdentity& process) {
  const ProcessIdentity self = this_process();
  if (process.boot_id != self.boot_id || process.pid_namespace != self.pid_namespace) {
    return false;
  }
  const Strings fields = status_fields(process.pid);
  if (fields.size() <= kStartTicksField) {
    return kill(process.pid, 0) != 0 && errno == ESRCH;  // /proc may hide other users' processes
  }
  return fields[kStateField] == "Z" || fields[kStartTicksField] != process.start_ticks;
}

}  // namespace requal
