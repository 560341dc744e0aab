#pragma once
// What an agent has seen, in the form in which it is stored and sent.
#include "health/alert.hpp"

namespace requal::health {

struct Burst {
  int64_t at_ms = 0;
  int64_t count = 0;
};
BOOST_DESCRIBE_STRUCT(Burst, (), (at_ms, count))

// All signals of one fault on one device from one source, until it ends. A flood is one of these.
struct Episode {
  int64_t number = 0;  // no other of its agent has the same
  std::string source;
  std::string fault;
  std::string device;
  std::string address;  // the device's, on the PCI bus; empty if it has none
  std::string serial;
  std::string uuid;
  std::string evidence;
  std::optional<Fix> fix;  // that the signal itself asked for
  std::optional<double> peak_temperature_c;
  // A condition holds, and is counted at each look. Anything else is an event, which happens.
  bool is_condition = false;
  int64_t count = 0;
  int64_t first_ms = 0;
  int64_t last_ms = 0;
  int64_t ended_ms = 0;
  std::vector<Burst> recent;  // of an event, within its fault's window
  bool is_latched = false;    // it came due, and stays so
  bool is_dismissed = false;  // by a person
  bool is_delivered = false;  // with its end

  [[nodiscard]] bool is_open() const { return ended_ms == 0; }
  // Whether it has lasted, or come, enough to call for its fix.
  [[nodiscard]] bool is_due(const Fault& entry, int64_t now_ms) const;
  void shift(int64_t by_ms);
};
BOOST_DESCRIBE_STRUCT(Episode, (),
                      (number, source, fault, device, address, serial, uuid, evidence, fix,
                       peak_temperature_c, is_condition, count, first_ms, last_ms, ended_ms, recent,
                       is_latched, is_dismissed, is_delivered))

struct BlindSpot {
  std::string source;
  std::string device;  // empty if the source sees nothing at all
  std::string reason;

  bool operator==(const BlindSpot&) const = default;
};
BOOST_DESCRIBE_STRUCT(BlindSpot, (), (source, device, reason))

// "gpus (0000:3b:00.0): ..."
std::string describe(const BlindSpot& spot);

struct Version {
  std::string of;  // a device, or "kernel"
  std::string model;
  std::string version;

  bool operator==(const Version&) const = default;
};
BOOST_DESCRIBE_STRUCT(Version, (), (of, model, version))

struct SidedEpisode {
  const Episode* episode = nullptr;
  Side side = Side::host;
};

// Of those that have not ended and were not dismissed.
std::vector<Alert> standing_alerts(const std::vector<SidedEpisode>& episodes,
                                   const FaultCatalog& catalog, int64_t now_ms);
std::vector<Alert> standing_alerts(const std::vector<Episode>& episodes, Side side,
                                   const FaultCatalog& catalog, int64_t now_ms);

}  // namespace requal::health
