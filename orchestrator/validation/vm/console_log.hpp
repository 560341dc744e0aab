#pragma once
// A test VM's console, read through libvirt into a file on this machine.
#include <thread>

#include "orchestrator/validation/vm/worker_client.hpp"

namespace requal {

inline constexpr size_t kMostConsoleBytes = kMiB;

// A log that outgrows its limit keeps its start, which shows the boot, and its end.
void append_to_console_log(const fs::path& file, std::string_view bytes);

// Adds to the file for as long as it lives, over as many connections as that takes. QEMU drops
// what a guest prints while nobody reads, so the first is made before the constructor returns.
class ConsoleRecorder {
 public:
  ConsoleRecorder(TestVm vm, fs::path file);

  // Why the first connection could not be made; empty if it was.
  [[nodiscard]] const std::string& trouble() const { return trouble_; }

 private:
  void record(const std::stop_token& stop);

  TestVm vm_;
  fs::path file_;
  std::optional<LineStream> console_;
  std::string trouble_;
  std::jthread thread_;
};

}  // namespace requal
