#pragma once
// What the rounds so far say of each rail, host and link. Nothing here reads a clock or the store.
#include <map>
#include <set>
#include <unordered_map>

#include "orchestrator/fleet/groups/topology.hpp"
#include "orchestrator/store/group_records.hpp"

namespace requal::groups {

// How one link's counters moved in one round.
struct LinkLoad {
  int64_t bytes = 0;
  int64_t errors = 0;  // 0 unless they were over the limit
};

struct History {
  std::vector<Group> groups;
  std::map<int, std::map<int, LinkLoad>> loads;  // by round and link, where it was counted
  std::set<int> out;                             // hosts that take no further part
  std::map<int, bool> blamed_links;              // and whether that was by their counters
};

// A thing that can be at fault: one rail of a host, a host under one load, or a link.
struct Suspect {
  static constexpr int kNone = -1;

  int link = kNone;
  GroupLoad load = GroupLoad::rdma;
  int host = kNone;
  int rail = kNone;

  auto operator<=>(const Suspect&) const = default;
};

struct Blame {
  Suspect suspect;
  GroupTrouble trouble = GroupTrouble::none;  // the worst; none if only its counters tell
  std::string words;                          // of that
  int failures = 0;
  int tests = 0;
  int rounds = 0;          // in which it failed, or counted errors
  std::set<int> partners;  // the other hosts of its failed tests
  int64_t errors = 0;
};

// A test of more than two hosts that failed, and that nothing explains yet.
struct FailedGroup {
  GroupLoad load = GroupLoad::collective;
  std::vector<int> hosts;
  int failures = 0;
  bool has_passed_since = false;
  std::string words;
};

class Evidence {
 public:
  Evidence(const Topology& topology, const History& history);

  // Those that are confirmed now. All else here already takes them as out.
  [[nodiscard]] const std::vector<Blame>& blamed() const { return blamed_; }
  [[nodiscard]] bool is_out(int host) const { return out_.contains(host); }
  [[nodiscard]] bool is_blamed(int link) const { return blamed_links_.contains(link); }
  // Neither blamed nor cleared, the likeliest first.
  [[nodiscard]] const std::vector<Blame>& suspects() const { return suspects_; }
  [[nodiscard]] bool is_suspect(const Suspect& suspect) const { return open_.contains(suspect); }
  [[nodiscard]] const std::vector<FailedGroup>& failed_groups() const { return failed_groups_; }
  // Hosts that failed one test, and passed others like it.
  [[nodiscard]] const std::map<int, std::string>& marginal() const { return marginal_; }

  [[nodiscard]] int passes(const Suspect& suspect) const;
  [[nodiscard]] int failures(const Suspect& suspect) const;
  // Of two hosts, whatever came of them.
  [[nodiscard]] int pair_tests(const Suspect& suspect) const;
  [[nodiscard]] int times_paired(int one, int other) const;
  // In which it was tested after it first gave cause.
  [[nodiscard]] int rounds_probed(const Suspect& suspect) const;

 private:
  // One rail of an RDMA test, or a collective of two hosts.
  struct Observation {
    int round = 0;
    const GroupTest* test = nullptr;
    int rail = Suspect::kNone;
    std::vector<Suspect> parts;
  };
  struct Tally {
    int passes = 0;
    int pair_tests = 0;
    std::set<int> rounds;
    std::vector<const Observation*> failed;  // that nothing explains
  };

  void take(const Group& group, const GroupTest& test);
  void tally_failures();
  [[nodiscard]] bool is_explained(const Observation& failure) const;
  [[nodiscard]] Blame case_against(const Suspect& suspect) const;
  [[nodiscard]] std::vector<Blame> cases() const;
  [[nodiscard]] bool is_confirmed(const Blame& blame) const;
  [[nodiscard]] double share_failing_by_chance(const Suspect& suspect) const;
  [[nodiscard]] bool carried_its_probes(int link) const;
  [[nodiscard]] bool outweighs_idle_links_at(int end, int link, int round) const;
  [[nodiscard]] bool carried_others_traffic(int link, int round) const;
  void find_suspects();
  void find_failed_groups();
  [[nodiscard]] bool is_explained(const std::vector<int>& hosts) const;

  const Topology& topology_;
  const History& history_;
  std::unordered_map<int64_t, int> link_numbers_;  // by id
  std::set<int> out_;
  std::map<int, bool> blamed_links_;
  std::vector<Observation> failures_;
  std::map<Suspect, Tally> tallies_;
  std::map<GroupLoad, int> observations_;
  std::map<std::pair<int, int>, int> pairings_;
  std::map<int, std::map<int, int>> routed_;  // by round and link: the pairs that should load it
  std::map<int, std::map<int, int64_t>> erring_;  // by link and round
  std::vector<Blame> blamed_;
  std::vector<Blame> suspects_;
  std::set<Suspect> open_;
  std::vector<FailedGroup> failed_groups_;
  std::map<int, std::string> marginal_;
};

// Far above what management packets come to, and far below any test's traffic.
inline constexpr int64_t kLoadedBytes = 100'000'000;

}  // namespace requal::groups
