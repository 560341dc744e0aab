#pragma once
// The one way in to a validation.
#include <optional>
#include <stop_token>

#include "orchestrator/validation/driver.hpp"

namespace requal {

struct QualifyRequest {
  std::string host;
  std::string plan;  // empty: what the host's pool requires
  JobChoices choices;
  Strings program;  // how this program was called, up to its command, for a ticket to repeat
};

// Throws InputError, with the host untouched, for a bad profile or plan, or a host that is not
// free.
Qualification qualify(const Site& site, const QualifyRequest& request, Observer& observer,
                      const std::stop_token& stop);

struct Rehearsal {
  Order order;
  std::string domain_xml;
};

// What qualify() would do. Changes nothing, and builds no image.
Rehearsal rehearse(const Site& site, const QualifyRequest& request);

// Finishes or rolls back the host's run if the process that drove it is gone. Every command that
// acts on a host calls this first.
std::optional<Qualification> recover(const Site& site, const std::string& host, Observer& observer);

// Throws InputError if a run has the host.
void expect_no_run(Transaction& transaction, const Host& host);

}  // namespace requal
