#pragma once
// What an agent sends. Each report is whole, so one that is lost or comes twice does no harm.
#include "health/ledger.hpp"

namespace requal::health {

inline constexpr Seconds kHeartbeat{30};
inline constexpr const char* kReportRoute = "/v1/agent-reports";
// A guest with no route to the server sends a report a line over the virtio-serial port of this
// name.
inline constexpr const char* kHealthChannel = "requal.health";

// A VM of a host.
struct Guest {
  std::string name;
  Strings addresses;  // of its devices, and of all that they hang from
  std::string channel_socket;

  bool operator==(const Guest&) const = default;
};
BOOST_DESCRIBE_STRUCT(Guest, (), (name, addresses))

struct AgentReport {
  static constexpr size_t kMostBytes = 2 * kMiB;

  int version = 1;
  std::string name;
  Side side = Side::host;
  std::string relayed_by;  // the host whose agent vouches for the name
  std::string boot_id;
  int64_t sent_ms = 0;
  int64_t uptime_ms = 0;
  std::vector<Episode> episodes;  // all that are open, and those whose end was not yet delivered
  int64_t dropped = 0;
  std::vector<BlindSpot> blind_spots;
  std::vector<Version> versions;
  std::vector<Guest> guests;
};
BOOST_DESCRIBE_STRUCT(AgentReport, (),
                      (version, name, side, relayed_by, boot_id, sent_ms, uptime_ms, episodes,
                       dropped, blind_spots, versions, guests))

// With no name, side or guests yet.
AgentReport report_of(const Ledger& ledger);
void note_delivered(Ledger& ledger, const AgentReport& report);

// Of an agent that is trusted for nothing: its texts come back printable. Throws JsonError.
AgentReport read_report(std::string_view text);
AgentReport report_from(json::value document);

}  // namespace requal::health
