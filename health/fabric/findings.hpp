#pragma once
// What is wrong with a fabric, as a pure function of this scan and the last.
#include "health/fabric/cabling_plan.hpp"
#include "health/fabric/map.hpp"

namespace requal::fabric {

namespace code {
inline constexpr const char* kLinkGone = "link-gone";
inline constexpr const char* kLinkMissing = "link-missing";  // no scan has seen it
inline constexpr const char* kHostGone = "host-gone";
inline constexpr const char* kSwitchGone = "switch-gone";
inline constexpr const char* kNarrow = "link-narrow";
inline constexpr const char* kSlow = "link-slow";
inline constexpr const char* kErrors = "link-errors";
inline constexpr const char* kFlapping = "link-flapping";
inline constexpr const char* kOutlier = "errors-outlier";
inline constexpr const char* kClimbing = "errors-climbing";
inline constexpr const char* kMiscabled = "miscabled";
inline constexpr const char* kLowPower = "cable-low-power";
inline constexpr const char* kBitErrors = "cable-bit-errors";
inline constexpr const char* kFailsUnderLoad = "link-fails-under-load";  // by a campaign's groups
}  // namespace code

// Such a finding is of one interval between scans.
inline bool tells_of_errors(const std::string& what) {
  return is_one_of(what, {code::kErrors, code::kFlapping, code::kOutlier, code::kClimbing});
}

struct End {
  std::string node;  // its description
  int port = 0;      // 0 for a whole switch, one that is not known, or one that has only a name
  std::string port_name;
  std::string guid;
  std::string host;  // these three where the store knows the GUID
  std::string part;
  std::string position;
  std::string cable;  // its serial
};
BOOST_DESCRIBE_STRUCT(End, (), (node, port, port_name, guid, host, part, position, cable))

struct Finding {
  std::string code;
  std::string summary;
  std::vector<End> ends;  // a host's come first
  std::string subject;    // the same for one link or switch in every scan
  bool is_of_a_host = false;
  std::optional<int64_t> ticket;

  // Empty between switches, and for a host that the store does not know.
  [[nodiscard]] std::string host() const { return is_of_a_host ? ends.at(0).host : ""; }
  [[nodiscard]] std::string key() const { return code + " " + subject; }
};
BOOST_DESCRIBE_STRUCT(Finding, (), (code, summary, ends, subject, is_of_a_host, ticket))

// The recent past of one counter that has moved.
struct Trend {
  PortId at;
  size_t counter = 0;
  double count =
      0;  // in `seconds`: at most an hour, or a day for a link between switches that drops
  double seconds = 0;
  std::vector<double> rates;  // an hour, in the last few intervals
};
BOOST_DESCRIBE_STRUCT(Trend, (), (at, counter, count, seconds, rates))

// All that is kept of one network.
struct Survey {
  Map map;                 // with the links that have gone
  int64_t counted_ms = 0;  // when its counters were read
  std::vector<Trend> trends;
  std::vector<Finding> findings;
  Strings waived;  // the keys of findings that a person has called intended
  Strings notes;
  Strings unread;  // each could hold a fault
};
BOOST_DESCRIBE_STRUCT(Survey, (), (map, counted_ms, trends, findings, waived, notes, unread))

// `now` is normalised. `before` is empty at a first scan.
Survey inspect(Map now, const Survey& before, const CablingPlan& plan);

// "leaf1, leaf2, leaf3 and 4 more"
std::string some_of(const Strings& names);
End end_of(const MapIndex& index, const PortId& port);
// "leaf1 port 3"
std::string describe(const End& end);
// Its summary is both ends, and then `what`.
Finding finding_on(const MapIndex& index, const Link& link, const std::string& code,
                   const std::string& what);

}  // namespace requal::fabric
