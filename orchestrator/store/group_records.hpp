#pragma once
// The rounds of a campaign over groups of hosts. A host is a place in GroupProgress::hosts.
#include "orchestrator/store/group_seat.hpp"
#include "orchestrator/store/store.hpp"

namespace requal {

// A later one says more. An `error` may be software's doing, and so gets no ticket.
BOOST_DEFINE_ENUM_CLASS(GroupTrouble, none, error, hung, slow, corrupted)

struct GroupTest {
  int step = 0;
  GroupLoad load = GroupLoad::rdma;
  std::vector<int> hosts;
  int reports = 0;  // it counts once each host has reported, or any has had trouble
  GroupTrouble trouble = GroupTrouble::none;
  std::vector<int> bad_rails;  // of an RDMA test; the others were sound
  std::string words;           // of the trouble
  // By rail, the ids of the links on its routes when it was planned. Those may change later.
  std::vector<std::vector<int64_t>> links;

  [[nodiscard]] bool has_result() const {
    return trouble != GroupTrouble::none || reports == std::ssize(hosts);
  }
};
BOOST_DESCRIBE_STRUCT(GroupTest, (), (step, load, hosts, reports, trouble, bad_rails, words, links))

BOOST_DEFINE_ENUM_CLASS(GroupStage, probe, leaf, across, all)
// One is `broken` if a member did not come, or left before the end.
BOOST_DEFINE_ENUM_CLASS(GroupState, waiting, running, done, broken)

struct Group {
  int number = 0;
  int round = 0;  // from 1
  GroupStage stage = GroupStage::probe;
  std::vector<int> hosts;
  std::vector<GroupTest> tests;
  GroupState state = GroupState::waiting;
  int seats_ended = 0;
  int64_t cancel_at_ms = 0;  // for those that still run after others have ended
  std::string trouble;       // why it broke
  std::vector<int> absent;   // by their own doing
  std::vector<int> missed;   // they met no other
  std::vector<int> busy;     // their nodes had other jobs for as long as it waited
  bool has_met = false;      // some of them did
  bool is_excused = false;   // a tenant, a pause, the scheduler or the server's end broke it
  std::vector<int> skewed;   // whose set-up can explain a low figure
  Strings runs;
};
BOOST_DESCRIBE_STRUCT(Group, (),
                      (number, round, stage, hosts, tests, state, seats_ended, cancel_at_ms,
                       trouble, absent, missed, busy, has_met, is_excused, skewed, runs))

struct LinkCount {
  std::string link;
  int64_t bytes = -1;
  int64_t errors = 0;
  int64_t losses = 0;  // of the link
};
BOOST_DESCRIBE_STRUCT(LinkCount, (), (link, bytes, errors, losses))

// The fabric's counters after a round. Those of round 0 are from before the first.
struct RoundCounters {
  int round = 0;
  int64_t read_ms = 0;
  std::vector<LinkCount> links;
};
BOOST_DESCRIBE_STRUCT(RoundCounters, (), (round, read_ms, links))

struct BlamedLink {
  std::string link;
  std::string summary;
  bool by_counters = false;
  std::optional<int64_t> ticket;
};
BOOST_DESCRIBE_STRUCT(BlamedLink, (), (link, summary, by_counters, ticket))

struct GroupProgress {
  Strings hosts;
  int rounds = 0;
  int groups = 0;
  int largest_group = 0;
  int64_t wants_scan_since_ms = 0;  // 0 while a round is under way
  std::vector<BlamedLink> blamed_links;
  std::map<std::string, int> bad_rails;  // by host
  // These are filled in at its end.
  Strings unplaced;
  Strings not_checked;
  bool has_counters = false;
  Strings loaded_links;  // by the counters, or without them by the routes
  Strings idle_links;    // in words, and only the first few
  int idle_link_count = 0;
};
BOOST_DESCRIBE_STRUCT(GroupProgress, (),
                      (hosts, rounds, groups, largest_group, wants_scan_since_ms, blamed_links,
                       bad_rails, unplaced, not_checked, has_counters, loaded_links, idle_links,
                       idle_link_count))

class GroupBook : public Book {
 public:
  GroupBook(Transaction& transaction, int64_t campaign) : Book(transaction), campaign_(campaign) {}

  std::optional<GroupProgress> progress();
  void save(const GroupProgress& progress);

  // By number, as is the next.
  std::vector<Group> groups();
  std::vector<Group> open_groups();
  std::optional<Group> open_group(int number);
  void save(const Group& group);

  std::vector<RoundCounters> counters();
  void save(const RoundCounters& counters);
  void drop_counters();

 private:
  void put(const char* kind, int number, std::string record);

  int64_t campaign_;
};

}  // namespace requal
