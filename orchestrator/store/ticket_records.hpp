#pragma once
// What is kept beside a ticket: the site's deadlines, what is still to do, and its deliveries.
#include "orchestrator/store/store.hpp"
#include "platform/json.hpp"

namespace requal {

// The time allowed for one impact; 0 sets no deadline.
struct Allowance {
  int64_t respond_ms = 0;
  int64_t restore_ms = 0;
};

struct TicketNews {
  std::string what;  // "opened", for the event ticket.opened
  std::string actor;
  std::string text;
};
BOOST_DESCRIBE_STRUCT(TicketNews, (), (what, actor, text))

// How a closed ticket stood when a run opened it again.
struct ClosedTicket {
  std::string title;
  std::string reproduce;
  std::vector<TicketFault> faults;
  int64_t closed_ms = 0;
  std::string note;
  TicketCourse course;
  Strings resolved_parts;
};
BOOST_DESCRIBE_STRUCT(ClosedTicket, (),
                      (title, reproduce, faults, closed_ms, note, course, resolved_parts))

struct TicketSchedule {
  std::vector<TicketNews> unsaid;  // while the ticket is withheld
  bool is_said_open = false;
  int64_t clock_ms = 0;  // from which its deadlines count
  Strings breaches;      // "response" and "restore", once told of
  int reopenings = 0;
  std::optional<ClosedTicket> before_reopening;
  Strings resolved_parts;
};
BOOST_DESCRIBE_STRUCT(TicketSchedule, (),
                      (unsaid, is_said_open, clock_ms, breaches, reopenings, before_reopening,
                       resolved_parts))

// What a tracker knows of a ticket.
struct SentState {
  TicketState state = TicketState::open;
  Impact impact = Impact::outage;
  int reopenings = 0;
  bool is_proven = false;
  Strings evidence;  // a digest of each fault
  Strings breaches;
};
BOOST_DESCRIBE_STRUCT(SentState, (), (state, impact, reopenings, is_proven, evidence, breaches))

BOOST_DEFINE_ENUM_CLASS(LetterKind, opened, updated, escalated, overdue, closed, voided, reopened,
                        restored)

// One message to a tracker. It is stored before it is sent, so each try says the same.
struct TrackerUpdate {
  std::string id;
  std::string key;  // the ticket's
  LetterKind kind = LetterKind::opened;
  Resolution resolution = Resolution::unknown;
  std::string title;
  Strings lines;
  json::value ticket;
  SentState told;  // once it has arrived
};
BOOST_DESCRIBE_STRUCT(TrackerUpdate, (), (id, key, kind, resolution, title, lines, ticket, told))

// A ticket's counterpart in a tracker.
struct Issue {
  std::string id;    // empty until there is one
  std::string name;  // "OPS-12"
  std::string url;
};
BOOST_DESCRIBE_STRUCT(Issue, (), (id, name, url))

struct Delivery {
  int64_t ticket = 0;
  std::string tracker;
  int64_t due_ms = 0;   // 0 with nothing to do
  std::string address;  // of the tracker that has the issue
  Issue issue;
  SentState told;
  int letters = 0;  // updates that have arrived, by its stored name
  std::optional<TrackerUpdate> sending;
  int64_t doubted_ms = 0;  // since when there may be an issue that we do not know
  int times_lost = 0;
  bool needs_look = false;
  int failures = 0;  // in a row
  std::string trouble;
  bool is_trouble_told = false;
  std::string watch_trouble;
};
BOOST_DESCRIBE_STRUCT(Delivery, (),
                      (address, issue, told, letters, sending, doubted_ms, times_lost, needs_look,
                       failures, trouble, is_trouble_told, watch_trouble))

class TicketBook : public Book {
 public:
  using Book::Book;

  std::optional<Ticket> find(int64_t id);
  // Newest first; by host and by whether they are open.
  std::vector<Ticket> tickets(const Filter& filter);
  // Those with no host that are open, or were closed since then. Oldest first.
  std::vector<Ticket> of_the_fabric(int64_t closed_since_ms);

  Allowance allowance(Impact impact);
  void set_allowance(Impact impact, const Allowance& allowance);

  TicketSchedule tending(int64_t id);
  void save_tending(int64_t id, const TicketSchedule& tending);
  // A ticket is due at once whenever it is saved; 0 is never.
  void set_due(int64_t id, int64_t due_ms);
  std::vector<int64_t> due_tickets(int64_t now_ms, int limit);
  // Makes each open ticket due, and each delivery that waits to be tried again.
  void wake_all();

  // Makes it due, unless it waits for a time of its own.
  void wake_delivery(int64_t id, const std::string& tracker);
  // Does nothing if its ticket is gone.
  void save_delivery(const Delivery& delivery);
  std::vector<Delivery> deliveries(int64_t id);
  // The one that has waited longest.
  std::optional<Delivery> due_delivery(const std::string& tracker, int64_t now_ms);
  // Those whose issue is open as far as we know, by ticket.
  std::vector<Delivery> watched_after(const std::string& tracker, int64_t id, int limit);

  // As the host's agent last told a server; a list of `of`, `model` and `version`.
  json::array reported_versions(const std::string& host);
};

}  // namespace requal
