#pragma once
// Takes back what a campaign did to hosts and tickets, inside the caller's transaction.
#include "orchestrator/store/campaign_records.hpp"

namespace requal::campaigns {

// What voiding does to one host.
struct Restoration {
  std::string host;
  HostState from = HostState::unverified;
  HostState to = HostState::unverified;
  std::optional<int64_t> voided_ticket;
  bool has_changed_since = false;  // so it is not put back as it was
};
BOOST_DESCRIBE_STRUCT(Restoration, (), (host, from, to, voided_ticket, has_changed_since))

// By name. Changes nothing.
std::vector<Restoration> restorations(Transaction& transaction, const Campaign& campaign,
                                      const std::string& after, int limit);

// Does so to the next few hosts, and stores how far it got. Returns whether more may be left.
bool restore_some(Transaction& transaction, Campaign& campaign, int64_t now_ms);

}  // namespace requal::campaigns
