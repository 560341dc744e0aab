#include "orchestrator/validation/vm/console_log.hpp"

#include <fcntl.h>

namespace requal {
namespace {

constexpr size_t kKeptAtEachEnd = kMostConsoleBytes / 4;
constexpr Seconds kTick{0.1};
constexpr Seconds kBetweenTries{1};
constexpr Seconds kLastWordsLimit{2};

}  // namespace

void append_to_console_log(const fs::path& file, std::string_view bytes) {
  write_all(open_file(file, O_WRONLY | O_CREAT | O_APPEND).get(), bytes, file);
  if (const size_t size = fs::file_size(file); size > kMostConsoleBytes) {
    const std::string text = read_file(file, size);
    write_file(file, text.substr(0, kKeptAtEachEnd) + "\n[the middle of this log was cut]\n" +
                         text.substr(text.size() - kKeptAtEachEnd));
  }
}

ConsoleRecorder::ConsoleRecorder(TestVm vm, fs::path file)
    : vm_(std::move(vm)), file_(std::move(file)) {
  append_to_console_log(file_, "");
  try {
    console_.emplace(vm_.open_console());
  } catch (const std::runtime_error& error) {
    trouble_ = error.what();
  }
  thread_ = std::jthread([this](const std::stop_token& stop) { record(stop); });
}

void ConsoleRecorder::record(const std::stop_token& stop) {
  const auto copy = [this] {
    const std::string bytes = console_ ? console_->receive_bytes(Deadline(kTick)) : "";
    if (!bytes.empty()) {
      append_to_console_log(file_, bytes);
    }
    return !bytes.empty();
  };
  vm_.heed(stop);
  while (!stop.stop_requested()) {
    try {
      if (!console_) {
        console_.emplace(vm_.open_console());
      }
      copy();
      for (const Deadline limit(kLastWordsLimit);
           stop.stop_requested() && !limit.passed() && copy();) {
      }
    } catch (const std::exception&) {
      // The VM has ended, or its host is out of reach. A console is no evidence, so the run goes
      // on.
      console_.reset();
      sleep_for(kBetweenTries, stop);
    }
  }
}

}  // namespace requal
