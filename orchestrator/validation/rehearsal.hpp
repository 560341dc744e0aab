#pragma once
// What a run would do, and what would stop it. Nothing here changes a host or the store.
#include "orchestrator/validation/launch.hpp"

namespace requal {

struct DryRun {
  Strings steps;
  Strings erases;                 // the drives' serials
  Strings erased_parts;           // the same drives, in words
  std::vector<Finding> findings;  // that the survey has made already
  std::string domain;
  double checks_s = 0;
};
BOOST_DESCRIBE_STRUCT(DryRun, (), (steps, erases, erased_parts, findings, domain, checks_s))

// Of a job on this machine, with no VM.
DryRun dry_run_of(const Job& job);
// Of what qualify() would do first. Throws InputError, as for a host that is not free.
DryRun dry_run_of(const Site& site, const QualifyRequest& request);

struct Examination {
  std::string host;
  std::string plan;
  bool ready = false;
  Troubles troubles;
  std::vector<Finding> findings;
};
BOOST_DESCRIBE_STRUCT(Examination, (), (host, plan, ready, troubles, findings))

// Looks at the host, which need not be free, and at this machine's image and hooks.
Examination examine(const Site& site, const QualifyRequest& request);

}  // namespace requal
