#pragma once
// Limits for a profile, from the fleet's own passes.
#include <functional>

#include "harness/profile.hpp"
#include "orchestrator/store/figure_records.hpp"

namespace requal {

struct ProposedLimit {
  Limit limit;
  std::optional<Limit> present;
  double median = 0;
  double spread_percent = 0;
  double worst = 0;
  int parts = 0;
  int hosts = 0;
};
BOOST_DESCRIBE_STRUCT(ProposedLimit, (),
                      (limit, present, median, spread_percent, worst, parts, hosts))

struct VerdictChange {
  std::string run;
  std::string host;
  int64_t at_ms = 0;
  Verdict was = Verdict::inconclusive;
  std::optional<Verdict> would_be;  // nothing if the run could not be judged again
  std::string cause;
};
BOOST_DESCRIBE_STRUCT(VerdictChange, (), (run, host, at_ms, was, would_be, cause))

struct Proposal {
  std::string profile;
  bool emulated = false;
  int runs = 0;  // that were looked at
  std::vector<ProposedLimit> limits;
  std::vector<VerdictChange> changes;  // newest first
  std::string yaml;  // the whole profile with these limits; empty if it is written in braces
};
BOOST_DESCRIBE_STRUCT(Proposal, (), (profile, emulated, runs, limits, changes, yaml))

struct ProposalTerms {
  std::vector<RunFigures> runs;  // of the profile, newest first
  Profile profile;
  Catalog catalog;
  int margin_percent = 0;  // from the median; 0 leaves it to each figure's spread
  std::function<fs::path(const std::string& run_id)> run_dir;
};

// Reads the folders of the runs whose verdicts could change. Throws InputError if none has passed.
Proposal propose_limits(ProposalTerms terms);

}  // namespace requal
