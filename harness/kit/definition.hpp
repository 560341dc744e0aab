#pragma once
// What a check program tells the harness about itself, and what the harness asks of it.
#include <map>
#include <string>
#include <vector>

#include "harness/kit/fabric.hpp"
#include "platform/tcp.hpp"
#include "results/part.hpp"

namespace requal {

struct Setting {
  std::string name;
  std::string unit;  // empty for a count
  double standard = 0;
  double least = 0;
  double most = 0;
  double step = 0;  // a value is a multiple of it
};
BOOST_DESCRIBE_STRUCT(Setting, (), (name, unit, standard, least, most, step))

// Values by the setting's name, each in the setting's unit.
using Settings = std::map<std::string, double>;

// More of either of these two makes a check more thorough.
inline constexpr const char* kDurationSetting = "duration";
inline constexpr const char* kSizeSetting = "size";

inline Setting duration_setting(double standard_s) {
  return {kDurationSetting, "s", standard_s, 0, 30 * 86400};
}

inline const Setting kRendezvousLimit{"meeting_limit", "s", 300, 1, 600};

// What limit `profile capture` drafts for a figure.
BOOST_DEFINE_ENUM_CLASS(Better, neither, higher, lower, nominal)

struct Figure {
  std::string name;
  std::string unit;
  Better better = Better::neither;
  bool total = false;  // over all parts at once
};
BOOST_DESCRIBE_STRUCT(Figure, (), (name, unit, better, total))

struct CheckDefinition {
  std::string name;
  std::string summary;
  std::vector<PartKind> kinds;  // with `host` among them, nothing runs beside it
  bool in_turn = false;         // one process for each part, one after another
  bool exclusive = false;       // its figures would suffer from any other check beside it
  // Its load and its figures stay within its parts, so it may run beside another such check even
  // if one of the two is of the host.
  bool confined = false;
  // It loads the paths between parts, so it needs two, and has partners when one is measured alone.
  bool in_pairs = false;
  std::vector<PartKind> uses;     // it needs and loads these as partners, and judges none of them
  std::vector<PartKind> may_use;  // the same, but it can do without them
  bool with_peer = false;  // it runs on a second host too, and tests the paths between the two
  Strings needs;           // the checks that must go before it, on both hosts
  Strings work;
  std::vector<Setting> settings;
  std::vector<Figure> figures;
  double overhead_s = 1;   // its usual time beyond `duration`
  double grace_s = 120;    // its deadline is this plus twice `duration`
  double bytes_per_s = 0;  // for the estimate, where its time grows with the host's memory
};
BOOST_DESCRIBE_STRUCT(CheckDefinition, (),
                      (name, summary, kinds, in_turn, exclusive, confined, in_pairs, uses, may_use,
                       with_peer, needs, work, settings, figures, overhead_s, grace_s, bytes_per_s))

// Hosts that run one check together.
struct HostGroup {
  Endpoint leader;  // where host 0 listens
  int size = 1;
  int index = 0;
  std::string secret;  // each proves it to host 0, and host 0 to each
};
BOOST_DESCRIBE_STRUCT(HostGroup, (), (leader, size, index, secret))

// Given to a check on its standard input.
struct CheckRequest {
  std::string check;
  Parts parts;
  Settings settings;
  std::string root = "/";
  double deadline_s = 0;
  Parts partners;
  HostGroup group;
  bool yields = false;  // it takes only the CPU time that other checks leave
  Fabric fabric;
};
BOOST_DESCRIBE_STRUCT(CheckRequest, (),
                      (check, parts, settings, root, deadline_s, partners, group, yields, fabric))

}  // namespace requal
