#pragma once
// What a vendor is told of a delivery.
#include "health/fabric/findings.hpp"
#include "orchestrator/fleet/acceptance/packing_list.hpp"
#include "orchestrator/validation/site.hpp"

namespace requal::acceptance {

struct HostLine {
  std::string name;
  std::string rack;
  Verdict verdict = Verdict::inconclusive;
  int pass = 0;     // of the acceptance, in which it was last tested
  Strings reasons;  // for a pass, what was marginal
  std::vector<int64_t> tickets;
  std::vector<PartLine> parts;
  Strings runs;
};
BOOST_DESCRIBE_STRUCT(HostLine, (), (name, rack, verdict, pass, reasons, tickets, parts, runs))

struct Outlier {
  std::string host;
  std::string part;
  double value = 0;
};
BOOST_DESCRIBE_STRUCT(Outlier, (), (host, part, value))

// One figure, over all like parts of the batch.
struct Spread {
  std::string check;
  std::string figure;
  std::string unit;
  std::string limit;
  int count = 0;
  double least = 0;
  double median = 0;
  double most = 0;
  std::vector<int> bins;          // of equal width, from `least` to `most`
  std::vector<Outlier> outliers;  // the farthest few
  int outlier_count = 0;
};
BOOST_DESCRIBE_STRUCT(Spread, (),
                      (check, figure, unit, limit, count, least, median, most, bins, outliers,
                       outlier_count))

// A switch, a host, or all sound hosts on the same leaves. Tier 0 is of hosts, and 1 of leaves.
struct Box {
  std::string name;
  int tier = 0;
  bool has_failed = false;
};
BOOST_DESCRIBE_STRUCT(Box, (), (name, tier, has_failed))

// All links between two boxes.
struct Wire {
  int from = 0;
  int to = 0;
  int links = 0;
  int loaded = 0;
  int failed = 0;
};
BOOST_DESCRIBE_STRUCT(Wire, (), (from, to, links, loaded, failed))

struct FabricPicture {
  bool is_mapped = false;
  bool has_counters = false;  // or the tests and their routes say what was loaded
  std::vector<Box> boxes;
  std::vector<Wire> wires;
  std::vector<fabric::Finding> findings;
  Strings unplaced;
  bool is_in_doubt = false;  // its scan was incomplete, or is old
};
BOOST_DESCRIBE_STRUCT(FabricPicture, (),
                      (is_mapped, has_counters, boxes, wires, findings, unplaced, is_in_doubt))

struct Document {
  int version = 1;
  std::string name;
  int pass = 0;
  Verdict verdict = Verdict::inconclusive;
  std::string scope;
  std::string plan;
  bool is_emulated = false;
  bool has_packing_list = false;
  int64_t started_ms = 0;
  int64_t ended_ms = 0;
  std::vector<HostLine> hosts;
  std::vector<PackedPart> not_found;  // listed for no host of the batch, and in none
  std::vector<Spread> figures;
  FabricPicture fabric;
  Strings not_checked;
  std::string evidence;  // as sha256sum prints it, of each run's results in the state folder
  std::string checksum;  // the SHA-256 of that text
};
BOOST_DESCRIBE_STRUCT(Document, (),
                      (version, name, pass, verdict, scope, plan, is_emulated, has_packing_list,
                       started_ms, ended_ms, hosts, not_found, figures, fabric, not_checked,
                       evidence, checksum))

// Of the parts that runs see, in order.
Strings serials_in(Transaction& transaction, const std::string& host);

// Only reads.
Document compile(Transaction& transaction, const Site& site, const std::string& name);

// "2 of 4 hosts passed, 2 failed"
std::string summary_of(const Document& document);
std::string as_html(const Document& document);
std::string as_csv(const Document& document);

}  // namespace requal::acceptance
