#include "ib-tests/counters.hpp"

#include <array>
#include <cmath>

#include <fmt/format.h>

#include "platform/json.hpp"

namespace requal::ib {
namespace {

struct Counter {
  const char* path;
  const Figure* sum;
  int bits;  // InfiniBand's own counters stick at their maximum
};

constexpr auto kCounters = std::to_array<Counter>({
    {"counters/link_downed", &kLinkDowns, 8},
    {"counters/link_error_recovery", &kLinkErrors, 8},
    {"counters/symbol_error", &kLinkErrors, 16},
    {"counters/port_rcv_errors", &kLinkErrors, 16},
    {"counters/local_link_integrity_errors", &kLinkErrors, 4},
    {"counters/excessive_buffer_overrun_errors", &kLinkErrors, 4},
    {"counters/port_xmit_discards", &kTransportErrors, 16},
    // mlx5
    {"hw_counters/local_ack_timeout_err", &kTransportErrors, 64},
    {"hw_counters/packet_seq_err", &kTransportErrors, 64},
    {"hw_counters/out_of_sequence", &kTransportErrors, 64},
    {"hw_counters/implied_nak_seq_err", &kTransportErrors, 64},
    {"hw_counters/rx_icrc_encapsulated", &kLinkErrors, 64},
    // Soft-RoCE
    {"hw_counters/link_downed", &kLinkDowns, 64},
    {"hw_counters/rcvd_seq_err", &kTransportErrors, 64},
    {"hw_counters/retry_exceeded_err", &kTransportErrors, 64},
});

}  // namespace

Counters read_counters(const fs::path& port_folder) {
  Counters counters;
  for (const Counter& counter : kCounters) {
    if (const auto value = read_number_attribute(port_folder / counter.path)) {
      counters[counter.path] = *value;
    }
  }
  return counters;
}

void report_counters(CheckContext& context, const Part& part, const Counters& before,
                     const Counters& after) {
  context.save_raw(
      part.name + "-counters.json",
      pretty_json(json::object{{"before", to_json(before)}, {"after", to_json(after)}}));
  std::map<const Figure*, double> sums;
  Strings blind;
  for (const Counter& counter : kCounters) {
    const auto start = before.find(counter.path);
    const auto end = after.find(counter.path);
    if (start == before.end()) {
      continue;
    }
    const std::string name = fs::path(counter.path).filename();
    if (end == after.end() || end->second < start->second) {
      blind.push_back(name + " was reset or lost during the check");
    } else if (start->second == std::exp2(counter.bits) - 1 && end->second == start->second) {
      blind.push_back(name + " is stuck at its maximum; clear it with `perfquery -R`");
    } else {
      sums[counter.sum] += end->second - start->second;
    }
  }
  for (const Figure* figure : {&kLinkDowns, &kLinkErrors, &kTransportErrors}) {
    if (sums.contains(figure)) {
      figure == &kLinkDowns ? context.require(part, *figure, sums[figure], 0)
                            : context.measure(part.name, *figure, sums[figure]);
    }
  }
  if (before.empty()) {
    context.not_checked(part.name + ": error counters, of which it shows none");
  }
  if (!blind.empty()) {
    throw std::runtime_error("errors may have gone uncounted: " + join(blind, "; "));
  }
}

}  // namespace requal::ib
