#pragma once
// One port of an RDMA device, from its folder in sysfs.
#include <array>
#include <map>
#include <optional>
#include <string>

#include "platform/file.hpp"

namespace requal::health {

struct PortStatus {
  std::string state;           // ACTIVE
  std::string physical_state;  // LinkUp
  std::optional<double> rate_gbps;
  std::optional<double> lanes;

  [[nodiscard]] bool is_active() const { return state == "ACTIVE"; }
};

// Throws std::runtime_error.
PortStatus read_port_status(const fs::path& port_folder);

// Whether the RDMA device in this sysfs folder is the ConnectX on an HGX B200's board, which leads
// to its NVSwitches and is Fabric Manager's alone.
bool manages_nvswitches(const fs::path& device_folder);

enum class PortTrouble { link_down, link_error, transport_error };

struct PortCounter {
  const char* path;
  PortTrouble counts;
  int bits;

  // InfiniBand's own counters stick at their maximum.
  [[nodiscard]] bool is_stuck_at(double value) const;
  [[nodiscard]] std::string name() const { return fs::path(path).filename(); }
  [[nodiscard]] std::string stuck_text() const;
};

inline constexpr auto kPortCounters = std::to_array<PortCounter>({
    {"counters/link_downed", PortTrouble::link_down, 8},
    {"counters/link_error_recovery", PortTrouble::link_error, 8},
    {"counters/symbol_error", PortTrouble::link_error, 16},
    {"counters/port_rcv_errors", PortTrouble::link_error, 16},
    {"counters/local_link_integrity_errors", PortTrouble::link_error, 4},
    {"counters/excessive_buffer_overrun_errors", PortTrouble::link_error, 4},
    {"counters/port_xmit_discards", PortTrouble::transport_error, 16},
    // mlx5
    {"hw_counters/local_ack_timeout_err", PortTrouble::transport_error, 64},
    {"hw_counters/packet_seq_err", PortTrouble::transport_error, 64},
    {"hw_counters/out_of_sequence", PortTrouble::transport_error, 64},
    {"hw_counters/implied_nak_seq_err", PortTrouble::transport_error, 64},
    {"hw_counters/rx_icrc_encapsulated", PortTrouble::link_error, 64},
    // Soft-RoCE
    {"hw_counters/link_downed", PortTrouble::link_down, 64},
    {"hw_counters/rcvd_seq_err", PortTrouble::transport_error, 64},
    {"hw_counters/retry_exceeded_err", PortTrouble::transport_error, 64},
});

// Those that could be read, by path.
std::map<std::string, double> read_port_counters(const fs::path& port_folder);

}  // namespace requal::health
