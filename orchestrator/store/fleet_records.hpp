#pragma once
// The fleet as people look at it: counts, pages of hosts, what waits for them, and a host's past.
#include "orchestrator/store/store.hpp"

namespace requal {

struct HostCount {
  std::string pool;
  HostState state = HostState::unverified;
  int64_t hosts = 0;
};
BOOST_DESCRIBE_STRUCT(HostCount, (), (pool, state, hosts))

struct HostPlace {
  std::string pool;
  std::string rack;
  std::string name;
};

// What is empty lets all through.
struct FleetFilter {
  std::string pool;
  std::string rack;
  std::optional<HostState> state;
  bool only_held = false;
  bool only_unsettled = false;
  std::string text;    // within a name, a rack or a tenant, in either letter case
  Strings also_named;  // hosts that count as having the text
  HostPlace after;
  int limit = 100;
};

struct HostRow : HostPlace {
  HostState state = HostState::unverified;
  std::string tenant;
  bool is_held = false;
  std::optional<int64_t> ticket;  // that is open
};

struct OpenTicket {
  int64_t id = 0;
  std::string host;
  std::string title;
  int64_t opened_ms = 0;
  TicketCourse course;
};

struct HostHold : Hold {
  std::string host;
};

struct UnsettledHost : Unsettled {
  std::string host;
};

struct RunSummary {
  std::string id;
  std::string plan;
  std::optional<Verdict> verdict;
  Step step = Step::recording;
  int64_t started_ms = 0;
  int64_t ended_ms = 0;
};
BOOST_DESCRIBE_STRUCT(RunSummary, (), (id, plan, verdict, step, started_ms, ended_ms))

// Where a device hangs in its host's PCIe tree.
struct PciePlace {
  std::optional<int> numa_node;
  Strings bridges;  // above it, from the root port down
};
BOOST_DESCRIBE_STRUCT(PciePlace, (), (numa_node, bridges))
using Wiring = std::map<std::string, PciePlace>;  // by PCI address

class FleetBook : public Book {
 public:
  using Book::Book;

  // By pool.
  std::vector<HostCount> counts();
  int64_t count(HostState state);
  int64_t count_held();
  // By pool, rack and name.
  std::vector<HostRow> hosts(const FleetFilter& filter);
  // By name, as is the next. What is empty lets all through.
  Strings names_in(const std::string& pool, const std::string& rack);
  Strings emulated_hosts();
  // Oldest first, as is the next. A host has at most one.
  std::vector<OpenTicket> open_tickets();
  // Those of runs that still have their hosts.
  std::vector<HostHold> holds_of_runs();
  // Those that need a person, since their tries come to no verdict: how many, and the oldest.
  int64_t count_unsettled();
  std::vector<UnsettledHost> unsettled(int limit);

  // Newest first, as are the next two. With `after_id`, those that began before that run.
  std::vector<RunSummary> runs(const std::string& host, int64_t after_ms,
                               const std::string& after_id, int limit);
  // Without the steps within runs, and without reminders.
  std::vector<AuditEntry> milestones(const std::string& host, int64_t past_id, int limit);
  std::vector<Event> alert_events(const std::string& host, int64_t past_id, int limit);
  // The last entry that put it in this state.
  std::optional<AuditEntry> cause_of_state(const std::string& host, HostState state);

  // Its agents', revoked or not.
  std::vector<Token> tokens_of(const std::string& host);

  Wiring wiring(const std::string& host);
  // A device that `seen` lacks keeps its place, so that it can be shown as missing there.
  void add_wiring(const std::string& host, Wiring seen);
};

}  // namespace requal
