#pragma once
// Campaigns with their members and schedules, and the image that each pool pins.
#include "orchestrator/store/group_records.hpp"

namespace requal {

BOOST_DEFINE_ENUM_CLASS(CampaignKind, validation, fabric, image_trial, groups)

// What a person asks for. A host is in scope if it meets all of pool, rack and hosts.
struct CampaignSpec {
  CampaignKind kind = CampaignKind::validation;
  std::string pool;
  std::string rack;
  std::string hosts;    // "gpu[001-128]"
  std::string cluster;  // whose scheduler places the runs, as jobs
  std::string plan;     // empty: what each pool requires
  Strings only;
  std::optional<double> duration_s;
  bool no_peer = false;
  double window_s = 0;  // 0 for none
  int per_pool = 16;    // hosts under test at once, as is the next
  int per_rack = 4;
  int power_steps = 1;  // runs at once whose plan has that check
  int reserve = 1;      // available hosts that each pool keeps idle
  double breaker_window_s = 600;
  std::string image;  // on trial
  int trial_hosts = 3;
  Strings focus;  // if any, only these are tested; in groups, the rest may be their partners
};
BOOST_DESCRIBE_STRUCT(CampaignSpec, (),
                      (kind, pool, rack, hosts, cluster, plan, only, duration_s, no_peer, window_s,
                       per_pool, per_rack, power_steps, reserve, breaker_window_s, image,
                       trial_hosts, focus))

BOOST_DEFINE_ENUM_CLASS(MemberState, waiting, running, passed, marginal, failed, inconclusive,
                        not_reached)

// One host's part in one campaign.
struct Member {
  int64_t campaign = 0;
  std::string host;
  std::string pool;
  MemberState state = MemberState::waiting;
  int64_t place = 0;  // in line; the lowest goes first
  int64_t not_before_ms = 0;
  std::optional<MemberState> was;  // when its series last judged it
  std::string reason;
  int turn = 0;  // how many it has had
  int inconclusive_runs = 0;
  int setbacks = 0;  // turns that ended with no run
  int64_t started_ms = 0;
  bool steps_power = false;
  Strings peers;    // that its turn names
  Strings kept;     // hosts that no other turn may take, leased or not
  std::string run;  // the last that its turn opened
  std::optional<int64_t> ticket;
  // In a fabric campaign: the other end of a first pairing that was not sound.
  std::string failed_with;
  // The campaign cost it its place in the pool, or it showed a fault as a peer.
  bool owes_whole_plan = false;
  bool runs_whole_plan = false;   // in this turn, which began with that debt
  bool skips_own_checks = false;  // that plan lacks some of the campaign's
};
BOOST_DESCRIBE_STRUCT(Member, (),
                      (campaign, host, pool, state, place, not_before_ms, was, reason, turn,
                       inconclusive_runs, setbacks, started_ms, steps_power, peers, kept, run,
                       ticket, failed_with, owes_whole_plan, runs_whole_plan, skips_own_checks))

struct DigestLine {
  std::string host;
  MemberState state = MemberState::waiting;
  std::optional<MemberState> was;
  std::string reason;
  std::optional<int64_t> ticket;
};
BOOST_DESCRIBE_STRUCT(DigestLine, (), (host, state, was, reason, ticket))

using Tally = std::map<std::string, int64_t>;

// Its lists are cut short; the counts are whole.
struct Digest {
  Tally counts;       // by state
  Tally not_reached;  // by reason
  std::vector<DigestLine> troubled;
  int64_t previous = 0;  // the campaign before it in its series
  Tally previous_counts;
  int64_t changed_count = 0;
  std::vector<DigestLine> changed;
  std::optional<GroupProgress> groups;  // without its hosts and its loaded links
};
BOOST_DESCRIBE_STRUCT(Digest, (),
                      (counts, not_reached, troubled, previous, previous_counts, changed_count,
                       changed, groups))

// A run that ended badly, as the breaker counts it.
struct CampaignHit {
  std::string host;
  std::string rack;
  std::string sign;  // equal for runs that went wrong alike
  int64_t at_ms = 0;
  bool is_unbroken = true;  // every run since has had this sign
};
BOOST_DESCRIBE_STRUCT(CampaignHit, (), (host, rack, sign, at_ms, is_unbroken))

BOOST_DEFINE_ENUM_CLASS(CampaignState, running, paused, cancelling, voiding, finished, cancelled,
                        voided)

struct Campaign {
  int64_t id = 0;      // 0 until it is stored
  std::string series;  // its schedule, or else its scope and plan
  CampaignSpec spec;
  CampaignState state = CampaignState::running;
  std::string reason;  // for that state
  bool breaker_is_open = false;
  std::string started_by;
  int64_t started_ms = 0;
  int64_t closes_ms = 0;  // its window; 0 for never
  int64_t ended_ms = 0;   // 0 while it is open
  int64_t previous = 0;
  int64_t size = 0;
  Strings pools;
  bool is_enrolled = false;
  bool has_members = true;           // they are dropped in time
  std::string cursor;                // how far enrolling, or voiding, has got
  std::vector<CampaignHit> mishaps;  // the breaker's hits, under their stored name
  std::optional<Digest> digest;

  [[nodiscard]] bool is_open() const { return state < CampaignState::finished; }
  [[nodiscard]] std::string actor() const { return "campaign " + std::to_string(id); }
};
BOOST_DESCRIBE_STRUCT(Campaign, (),
                      (id, series, spec, state, reason, breaker_is_open, started_by, started_ms,
                       closes_ms, ended_ms, previous, size, pools, is_enrolled, has_members, cursor,
                       mishaps, digest))

struct CampaignSchedule {
  std::string name;
  std::string cron;
  std::string zone;
  CampaignSpec spec;
  int64_t next_ms = 0;
};
BOOST_DESCRIBE_STRUCT(CampaignSchedule, (), (name, cron, zone, spec, next_ms))

struct ImagePin {
  std::string pool;
  std::string image;
  std::string previous;
  int64_t trial = 0;  // the campaign that it passed; 0 if it had none
  int64_t pinned_ms = 0;
};
BOOST_DESCRIBE_STRUCT(ImagePin, (), (pool, image, previous, trial, pinned_ms))

// A host as a campaign sees it.
struct HostSlot {
  std::string name;
  std::string pool;
  std::string rack;
  std::string profile;
  HostState state = HostState::available;
  bool owes_a_peer = false;
  bool is_held = false;
  bool is_leased = false;
  bool is_recalled = false;  // a tenant is waiting for it
  std::string leaves;        // equal for hosts on the same switches; empty without a map
  bool has_link_fault = false;
};

// A host in a campaign's scope, with its past.
struct CandidateRow {
  HostSlot slot;
  int64_t judged_ms = 0;  // its last pass or failure; 0 if it has had none
  int64_t inconclusive_runs = 0;
  int64_t tickets = 0;
  bool owes_cable_check = false;
};

struct Lookback {
  int64_t now_ms = 0;
  int64_t runs_since_ms = 0;
  int64_t tickets_since_ms = 0;
  std::string ignored_plans;  // how the names end of those that leave a host stale; empty for none
};

// How a host stood before a campaign ran on it.
struct Touch {
  std::string host;
  HostState state = HostState::unverified;
  std::vector<OwedCheck> owed;
  int64_t open_ticket = 0;
  bool was_changed_by_another = false;  // since then
};

class CampaignBook : public Book {
 public:
  using Book::Book;

  std::optional<Campaign> find(int64_t id);
  // Newest first, below `past_id` unless that is 0.
  std::vector<Campaign> list(int64_t past_id, int limit);
  std::vector<Campaign> open();
  // The newest that was not voided.
  std::optional<Campaign> last_of(const std::string& series);
  int64_t save(const Campaign& campaign);
  // Drops some members of a campaign that ended before the first time and is not the last of its
  // series, or some of one that ended before the second, and then it. False if nothing is left.
  bool forget_some(int64_t members_before_ms, int64_t all_before_ms);

  // By name. What is empty lets all through.
  std::vector<CandidateRow> candidates(const std::string& pool, const std::string& rack,
                                       const std::string& after, int limit,
                                       const Lookback& lookback);
  std::vector<CandidateRow> candidates(const Strings& names, const Lookback& lookback);
  std::vector<HostSlot> slots(const Strings& names, int64_t now_ms);
  std::vector<HostSlot> leased_slots(int64_t now_ms);
  // Some with its pool and profile that nothing has, from its name on and then from the start.
  std::vector<HostSlot> idle_slots_like(const HostSlot& slot, HostState state, int limit,
                                        int64_t now_ms);
  // Of available hosts that nothing has; it stops counting at `most`.
  int idle_count(const std::string& pool, int most, int64_t now_ms);

  std::optional<Member> member(int64_t campaign, const std::string& host);
  void save(const Member& member);
  // By name.
  std::vector<Member> members(int64_t campaign, std::optional<MemberState> state,
                              const std::string& after, int limit);
  // In line, without those that must wait longer or are in one of `full_racks`.
  std::vector<Member> in_line(int64_t campaign, MemberState state, const std::string& pool,
                              const Strings& full_racks, int64_t now_ms, int limit);
  // Of all campaigns.
  std::vector<Member> running();
  bool has_any(int64_t campaign, MemberState state);
  void give_up_waiting(int64_t campaign, const std::string& reason);
  Tally counts(int64_t campaign);
  size_t count_in_rack(int64_t campaign, const std::string& rack);
  // The most common reasons for not being reached.
  Tally reasons(int64_t campaign, int limit);
  // Those judged otherwise than the last time, and how many they are.
  std::pair<std::vector<Member>, int64_t> changed(int64_t campaign, int limit);

  // Keeps how the host stands now, unless that is known and only the campaign has changed it since.
  void touch(const Campaign& campaign, const std::string& host);
  std::optional<Touch> touch_of(int64_t campaign, const std::string& host);
  // These tell each campaign that has touched the host, but for the actor's own, of a change. The
  // first comes before the host is saved, and looks for one itself.
  void note_saving(const Host& host);
  void note_work_on(const std::string& host);
  void note_parts_changed(const std::string& host);
  // By name: hosts that stand otherwise than before, or have an open ticket.
  std::vector<Touch> altered(int64_t campaign, const std::string& after, int limit);
  std::vector<int64_t> open_tickets_of_touched(int64_t campaign);

  std::vector<CampaignSchedule> schedules();
  std::vector<CampaignSchedule> schedules_due(int64_t now_ms);
  void save(const CampaignSchedule& schedule);
  bool remove_schedule(const std::string& name);

  void recall(const std::string& host, const std::string& tenant, int64_t until_ms);
  // Empty if no tenant is waiting for it.
  std::string recalled_for(const std::string& host, int64_t now_ms);
  void end_recalls(const std::string& tenant);

  std::optional<ImagePin> pin(const std::string& pool);
  std::vector<ImagePin> pins();
  void save(const ImagePin& pin);
  void remove_pin(const std::string& pool);
};

}  // namespace requal
