// host-bench rates: how often each memory test catches each class of simulated fault.
// host-bench loop MIB SECONDS: the GB/s of a bare read-and-write loop, as a peer for host-memory.
#include <iostream>
#include <memory>

#include <fmt/format.h>

#include "host-tests/cores.hpp"
#include "host-tests/dram.hpp"
#include "host-tests/faulty_memory.hpp"
#include "results/table.hpp"

namespace requal::host {
namespace {

constexpr int kTrials = 10000;

void print_rates() {
  std::vector<Strings> rows{{"test"}};
  const auto add_row = [&](const std::string& title, const Strings& tests) {
    Strings row{title};
    for_each_enumerator<FaultClass>([&](FaultClass fault, const char*) {
      row.push_back(fmt::format("{:.2f}%", 100 * detection_rate<8>(fault, tests, kTrials)));
    });
    rows.push_back(row);
  };
  for_each_enumerator<FaultClass>(
      [&](FaultClass, const char* name) { rows[0].emplace_back(name); });
  for (const std::string& test : memory_test_names()) {
    add_row(test, {test});
  }
  add_row("all", memory_test_names());
  std::cout << format_table(rows) << fmt::format("Each rate is of {} simulated faults.\n", kTrials);
}

[[gnu::target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")]] void invert(
    std::span<uint64_t> words) {
  using Line = VectorOf<kWordsPerLine>::Type;
  for (Line& line :
       std::span(reinterpret_cast<Line*>(words.data()), words.size() / kWordsPerLine)) {
    line = ~line;
  }
}

void print_bare_loop(size_t bytes, Seconds time) {
  const std::vector<int> cpus = usable_cpus();
  const Pages pages(bytes);
  const size_t share = pages.words().size() / cpus.size() / kWordsPerLine * kWordsPerLine;
  const auto pass = [&] {
    on_each_cpu(cpus, [&](size_t slot) { invert(pages.words().subspan(slot * share, share)); });
  };
  pass();
  const Stopwatch stopwatch;
  double moved_bytes = 0;
  while (stopwatch.elapsed() < time) {
    pass();
    moved_bytes += static_cast<double>(2 * share * sizeof(uint64_t) * cpus.size());
  }
  std::cout << moved_bytes / stopwatch.elapsed().count() / 1e9 << '\n';
}

}  // namespace
}  // namespace requal::host

int main(int argc, char** argv) try {
  const requal::Strings words(argv + 1, argv + argc);
  if (words.at(0) == "rates") {
    requal::host::print_rates();
  } else {
    requal::host::print_bare_loop(std::stoul(words.at(1)) * requal::kMiB,
                                  requal::Seconds(std::stod(words.at(2))));
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << "usage: host-bench rates | loop MIB SECONDS (" << error.what() << ")\n";
  return 2;
}
