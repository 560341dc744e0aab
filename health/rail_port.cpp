#include "health/rail_port.hpp"

#include <cmath>

#include "platform/text.hpp"

namespace requal::health {
namespace {

// "4: ACTIVE" as "ACTIVE".
std::string read_word(const fs::path& path) {
  const auto text = read_attribute(path);
  if (!text) {
    throw std::runtime_error("cannot read " + path.string());
  }
  return std::string(trim(text->substr(text->find(':') + 1)));
}

}  // namespace

PortStatus read_port_status(const fs::path& port_folder) {
  // "400 Gb/sec (4X NDR)"
  const std::string rate = read_attribute(port_folder / "rate").value_or("");
  const Strings words = split(rate, " (X");
  return {.state = read_word(port_folder / "state"),
          .physical_state = read_word(port_folder / "phys_state"),
          .rate_gbps = words.empty() ? std::nullopt : parse_number(words[0]),
          .lanes = words.size() < 3 ? std::nullopt : parse_number(words[2])};
}

bool PortCounter::is_stuck_at(double value) const { return value == std::exp2(bits) - 1; }

std::string PortCounter::stuck_text() const {
  return name() + " is stuck at its maximum; clear it with `perfquery -R`";
}

std::map<std::string, double> read_port_counters(const fs::path& port_folder) {
  std::map<std::string, double> counters;
  for (const PortCounter& counter : kPortCounters) {
    if (const auto value = read_number_attribute(port_folder / counter.path)) {
      counters[counter.path] = *value;
    }
  }
  return counters;
}

bool manages_nvswitches(const fs::path& device_folder) {
  return contains(read_attribute(device_folder / "device/vpd").value_or(""), "SMDL=SW_MNG");
}

}  // namespace requal::health
