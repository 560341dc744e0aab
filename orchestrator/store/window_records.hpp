#pragma once
// Maintenance windows, and what the report on a period reads.
#include <functional>

#include "orchestrator/store/store.hpp"

namespace requal {

// Its holds are placed while it is `opening`, and lifted while it is `closing`. One that recurs is
// then `planned` again.
BOOST_DEFINE_ENUM_CLASS(WindowState, planned, opening, open, closing, ended, cancelled)

struct MaintenanceTask {
  std::string name;
  bool is_due = true;  // each opening makes it so again
  int64_t done_ms = 0;
  std::string done_by;
  std::string note;
};
BOOST_DESCRIBE_STRUCT(MaintenanceTask, (), (name, is_due, done_ms, done_by, note))

struct WindowOccasion {
  int64_t opened_ms = 0;
  int64_t closed_ms = 0;
  int64_t hosts = 0;
  int64_t runs_aborted = 0;
  int64_t hosts_to_validate = 0;
  Strings tasks_left;
  // Bare-metal nodes that were worked on, which only a campaign validates: the first few.
  Strings nodes_to_validate;
  bool has_more_nodes = false;
};
BOOST_DESCRIBE_STRUCT(WindowOccasion, (),
                      (opened_ms, closed_ms, hosts, runs_aborted, hosts_to_validate, tasks_left,
                       nodes_to_validate, has_more_nodes))

struct Window {
  int64_t id = 0;  // 0 until it is stored
  WindowState state = WindowState::planned;
  std::string owner;
  std::string reason;
  // A host is in it if it meets all three. One that is empty lets all through.
  std::string pool;
  std::string rack;
  std::string hosts;  // as it was written
  std::string cron;   // empty if it happens once
  std::string zone;
  int64_t length_ms = 0;
  int64_t starts_ms = 0;  // of the occasion under way, the next, or else the last
  int64_t ends_ms = 0;
  bool revalidates = false;  // all its hosts count as worked on
  bool is_cancelled = false;
  std::vector<MaintenanceTask> tasks;
  std::vector<WindowOccasion> occasions;  // the last few, oldest first
  std::string reached;  // the last host that its opening or closing has dealt with
  int64_t due_ms = 0;   // when its next step is; 0 once it is over

  [[nodiscard]] bool is_open() const {
    return state == WindowState::opening || state == WindowState::open;
  }
};
BOOST_DESCRIBE_STRUCT(Window, (),
                      (id, state, owner, reason, pool, rack, hosts, cron, zone, length_ms,
                       starts_ms, ends_ms, revalidates, is_cancelled, tasks, occasions, reached,
                       due_ms))

std::string window_hold_owner(int64_t id);

struct WindowHost {
  std::string name;
  HostState state = HostState::unverified;
};

// What the engine has yet to be told of a host.
struct WindowNews {
  std::string host;
  int64_t held_until_ms = 0;  // by the last of its open windows; 0 if it has none
};

struct WindowFilter {
  std::string host;
  bool only_live = false;
  int64_t after = 0;
  int limit = 100;
};

class WindowBook : public Book {
 public:
  // Of those that are over.
  static constexpr int64_t kMostKept = 10'000;
  // How a window's request to abort a run begins.
  static constexpr const char* kAbortPrefix = "maintenance window ";

  using Book::Book;

  std::optional<Window> find(int64_t id);
  // By id.
  std::vector<Window> list(const WindowFilter& filter);
  int64_t live_count();
  // One that is to open comes before one that is to close, so that a host of both is never free.
  std::optional<Window> first_due(int64_t now_ms);
  // The one that has the host now, or else the first that will.
  std::optional<Window> next_for(const std::string& host);
  // `listed` are its `hosts`, by the names that the store has. Returns its id.
  int64_t add(Window window, const Strings& listed);
  void save(const Window& window);

  // The host's name as it is stored, if it is in the window's pool and rack.
  std::optional<std::string> name_within(const Window& window, const std::string& host);
  // Whatever its list.
  int64_t count_within(const Window& window);
  // Those that it is for, by name.
  Strings scope_after(const Window& window, const std::string& name, int limit);
  // The ids of its hosts' tickets that are open or were closed since `closed_since_ms`, in order.
  std::vector<int64_t> tickets_within(const Window& window, int64_t closed_since_ms, int64_t after,
                                      int limit);

  // The hosts that a window has now.
  void enter(int64_t id, const std::string& host);
  void leave(int64_t id, const std::string& host);
  bool has(int64_t id, const std::string& host);
  std::vector<WindowHost> hosts_after(int64_t id, const std::string& name, int limit);
  Strings hosts_with_a_run(int64_t id, int limit);
  // The window that has the host, and whose hold has this owner.
  std::optional<int64_t> holding_as(const std::string& owner, const std::string& host);
  // Whether a cluster has a node that is the host itself.
  bool is_bare_metal(const std::string& host);

  void add_news(const std::string& host);
  void add_news_of_all(int64_t id);
  bool has_news();
  // Removes what it returns.
  std::vector<WindowNews> take_news(int limit);
};

// All that a report needs of a host. Its parts have just their kind, model and place.
struct HostOutline {
  std::string profile;
  std::string rack;
  Parts parts;
};

// An empty pool stands for all.
class PeriodBook : public Book {
 public:
  using Book::Book;

  // The ids of those that were open at any time from `from_ms` up to `to_ms`, in order.
  std::vector<int64_t> tickets_open_within(int64_t from_ms, int64_t to_ms, const std::string& pool);
  // But those that are retired.
  void for_each_host(const std::string& pool, const std::function<void(const HostOutline&)>& look);
};

}  // namespace requal
