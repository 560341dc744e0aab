#pragma once
#include <cstdint>
#include <string>

#include "platform/described.hpp"

namespace requal {

std::string requal_version();
std::string this_host_name();
std::string this_user_name();
uint64_t fresh_seed();

// Names one process for all time, which a process id alone does not.
struct ProcessIdentity {
  std::string machine;
  std::string boot_id;
  std::string pid_namespace;
  int pid = 0;
  std::string start_ticks;
};
BOOST_DESCRIBE_STRUCT(ProcessIdentity, (), (machine, boot_id, pid_namespace, pid, start_ticks))

ProcessIdentity this_process();
// True only with proof. A process on another machine may be dead without this knowing.
bool is_known_dead(const ProcessIdentity& process);

}  // namespace requal
