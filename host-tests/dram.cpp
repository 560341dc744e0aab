#include "host-tests/dram.hpp"

#include <algorithm>

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "platform/error.hpp"
#include "platform/text.hpp"

namespace requal::host {

uint64_t available_memory_bytes(const fs::path& root) {
  const Strings words = split(read_attribute(root / "proc/meminfo").value_or(""), " \n");
  const auto label = std::ranges::find(words, "MemAvailable:");
  if (words.end() - label < 2) {
    throw std::runtime_error("the kernel does not say how much memory is available");
  }
  double bytes = parse_number(label[1]).value_or(0) * kKiB;
  for (const std::string& line :
       split(read_attribute(root / "proc/self/cgroup").value_or(""), "\n")) {
    if (!line.starts_with("0::")) {
      continue;
    }
    fs::path group = root / "sys/fs";
    for (const std::string& level : split("cgroup/" + line.substr(3), "/")) {
      group /= level;
      if (const auto limit = read_number_attribute(group / "memory.max")) {
        bytes =
            std::min(bytes, *limit - read_number_attribute(group / "memory.current").value_or(0));
      }
    }
  }
  return static_cast<uint64_t>(std::max(bytes, 0.0));
}

Pages::Pages(size_t bytes) {
  void* start = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) {
    throw_errno("cannot get memory to test");
  }
  madvise(start, bytes, MADV_HUGEPAGE);
  words_ = {static_cast<uint64_t*>(start), bytes / sizeof(uint64_t)};
}

Pages::~Pages() { munmap(words_.data(), words_.size_bytes()); }

std::optional<uint64_t> physical_address(const void* address) {
  constexpr uint64_t kFrameMask = (uint64_t{1} << 55U) - 1;
  const auto page_bytes = static_cast<uint64_t>(sysconf(_SC_PAGESIZE));
  const auto number = reinterpret_cast<uintptr_t>(address);
  const UniqueFd map(open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC));
  uint64_t entry = 0;
  const auto offset = static_cast<off_t>(number / page_bytes * sizeof entry);
  if (pread(map.get(), &entry, sizeof entry, offset) != sizeof entry || (entry & kFrameMask) == 0) {
    return std::nullopt;
  }
  return ((entry & kFrameMask) * page_bytes) + (number % page_bytes);
}

}  // namespace requal::host
