#pragma once
// Runs that this process did not start.
#include <optional>

#include "orchestrator/validation/driver.hpp"

namespace requal {

// Carries on with the host's run, if nobody drives it and its order has this `fingerprint`. The
// guest has gone on with its checks, and has kept what nobody was there to take.
std::optional<Qualification> resume(const Site& site, const std::string& host,
                                    const std::string& fingerprint, Observer& observer,
                                    const std::stop_token& stop);

// Finishes or rolls back the host's run if the process that drove it is gone. Every command that
// acts on a host calls this first.
std::optional<Qualification> recover(const Site& site, const std::string& host, Observer& observer);

// Each throws InputError with the reason.
void expect_no_run(Transaction& transaction, const Host& host);
void expect_uri(const Host& host);
// A hold that allows its owner to qualify does not stop the person `requester` who owns it.
void expect_no_hold(Transaction& transaction, const Host& host, const std::string& requester = "");
void expect_free(Transaction& transaction, const Host& host, const std::string& requester = "");

}  // namespace requal
