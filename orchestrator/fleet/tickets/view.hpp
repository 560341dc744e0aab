#pragma once
// A ticket as commands, the API and trackers show it, and what the API is given.
#include "orchestrator/store/ticket_records.hpp"
#include "orchestrator/validation/site.hpp"

namespace requal::tickets {

struct FindingView : Finding {
  int times_seen = 1;
  std::string run;  // empty if no run saw it
  std::string run_dir;
};
BOOST_DESCRIBE_STRUCT(FindingView, (),
                      (verdict, check, part, kind, serial, uuid, position, slot, code, summary,
                       measured, expected, times_seen, run, run_dir))

struct DeadlineView {
  std::optional<std::string> by;
  std::optional<std::string> done;
  bool is_missed = false;
};
BOOST_DESCRIBE_STRUCT(DeadlineView, (), (by, done, is_missed))

struct DeliveryView {
  std::string tracker;
  bool has_issue = false;
  std::string issue;
  std::string url;
  bool is_pending = false;
  std::string trouble;
};
BOOST_DESCRIBE_STRUCT(DeliveryView, (), (tracker, has_issue, issue, url, is_pending, trouble))

struct TicketView {
  int64_t id = 0;
  std::string key;
  std::string host;
  std::optional<HostState> host_state;  // nothing for a switch, or a link between two
  bool emulated = false;
  TicketState state = TicketState::open;
  Impact impact = Impact::outage;
  std::string title;
  std::string opened;
  std::optional<std::string> closed;
  std::optional<std::string> withheld_until;
  int64_t campaign = 0;
  DeadlineView response;
  DeadlineView restore;
  Resolution resolution = Resolution::unknown;
  Strings resolved_parts;
  std::string note;
  std::string revalidation;  // in words; empty unless a server is to see to one
  std::string reproduce;
  std::vector<FindingView> findings;
  std::vector<DeliveryView> deliveries;
};
BOOST_DESCRIBE_STRUCT(TicketView, (),
                      (id, key, host, host_state, emulated, state, impact, title, opened, closed,
                       withheld_until, campaign, response, restore, resolution, resolved_parts,
                       note, revalidation, reproduce, findings, deliveries))

TicketView view_of(Transaction& transaction, const Site& site, const Ticket& ticket);
// These two keep its conversions out of each user's build.
json::value json_of(const TicketView& view);
TicketView view_from(const json::value& document);
// Each a label and a text: of the ticket itself, and of one finding.
std::vector<Strings> rows_of(const TicketView& view);
std::vector<Strings> rows_of(const FindingView& finding);

struct OpenRequest {
  std::string host;
  std::string summary;
  std::string part;  // by serial, name or position; any other words for a part that has no record
};
BOOST_DESCRIBE_STRUCT(OpenRequest, (), (host, summary, part))

struct CloseRequest {
  std::string resolution;  // replaced, reseated, sound or empty
  Strings parts;
  std::string note;
};
BOOST_DESCRIBE_STRUCT(CloseRequest, (), (resolution, parts, note))

// 0 sets no deadline, and one that is absent stays as it is.
struct AllowedTimes {
  std::optional<double> respond_s;
  std::optional<double> restore_s;
};
BOOST_DESCRIBE_STRUCT(AllowedTimes, (), (respond_s, restore_s))

struct SiteDeadlines {
  AllowedTimes outage;
  AllowedTimes degradation;
};
BOOST_DESCRIBE_STRUCT(SiteDeadlines, (), (outage, degradation))

}  // namespace requal::tickets
