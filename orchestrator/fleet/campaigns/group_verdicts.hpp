#pragma once
// What the planner's word means for hosts, tickets and the campaign's digest.
#include "orchestrator/fleet/groups/cluster_map.hpp"
#include "orchestrator/fleet/groups/planner.hpp"
#include "orchestrator/store/campaign_records.hpp"

namespace requal::campaigns {

class GroupVerdicts {
 public:
  GroupVerdicts(Transaction& transaction, Campaign& campaign, GroupProgress& progress,
                const groups::ClusterMap& map)
      : transaction_(transaction),
        book_(transaction),
        campaign_(campaign),
        progress_(progress),
        map_(map) {}

  void blame(const groups::Blame& blame);
  // Gives each member that was tested its result.
  void conclude(const groups::Decision& decision, const groups::History& history,
                const std::function<bool(int host)>& is_due);

 private:
  [[nodiscard]] std::string case_of(const groups::Blame& blame) const;
  [[nodiscard]] std::string some_hosts(const std::vector<int>& hosts) const;
  void blame_link(const groups::Blame& blame);
  void blame_host(const groups::Blame& blame);
  std::optional<int64_t> quarantine(const Member& member, const groups::Blame& blame,
                                    const std::string& summary);
  std::map<int, std::string> note_unplaced(const groups::Decision& decision);
  void note_loaded_links(const groups::Decision& decision, const groups::History& history);
  void note_gaps(const groups::Decision& decision, const groups::History& history);

  Transaction& transaction_;
  CampaignBook book_;
  Campaign& campaign_;
  GroupProgress& progress_;
  const groups::ClusterMap& map_;
};

}  // namespace requal::campaigns
