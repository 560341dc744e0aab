#include "orchestrator/store/campaign_records.hpp"

#include <span>

#include <fmt/format.h>

#include "orchestrator/store/rows.hpp"

namespace requal {
namespace {

using sql::Row;
using Cells = std::vector<sql::Cell>;

constexpr size_t kNamesAtOnce = 100;
constexpr int kDroppedAtOnce = 2000;

const std::string kSelectCampaigns = "SELECT record, id, has_members FROM campaigns ";
const std::string kSelectMembers = "SELECT m.record, m.state, m.reason FROM campaign_members m ";

// The values of `change_by_another`.
constexpr int64_t kPartsChanged = 1;
constexpr int64_t kHostChanged = 2;
const std::string kSelectTouches =
    "SELECT t.host, t.state, t.owed, open_ticket, change_by_another, h.state FROM campaign_touches "
    "t JOIN hosts h ON h.name = t.host ";
const std::string kNoteChange =
    "UPDATE campaign_touches SET change_by_another = $3 WHERE host = $1 AND change_by_another < $3 "
    "AND 'campaign ' || CAST(campaign AS TEXT) <> $2";

// In these, $1 is the time.
const std::string kHolds = "FROM holds WHERE holds.host = h.name";
const std::string kLeases = "FROM leases WHERE leases.host = h.name";
const std::string kRecalls = "FROM campaign_recalls r WHERE r.host = h.name AND r.until_ms > $1";
const std::string kSlotColumns = fmt::format(
    "h.name, h.pool, h.rack, h.profile, h.state, h.owed, (SELECT count(*) {0}), (SELECT count(*) "
    "{1}), (SELECT count(*) {2}), (SELECT min(leaves) {3}), (SELECT count(*) {3} AND faults > 0)",
    kHolds, kLeases, kRecalls, "FROM network_hosts n WHERE n.host = h.name");
const std::string kIsIdle = fmt::format(
    "NOT EXISTS (SELECT 1 {}) AND NOT EXISTS (SELECT 1 {}) AND NOT EXISTS (SELECT 1 {})", kHolds,
    kLeases, kRecalls);
const std::string kSelectSlots = "SELECT " + kSlotColumns + " FROM hosts h ";
const std::string kSelectCandidates =
    "SELECT " + kSlotColumns +
    ", coalesce((SELECT ended_ms FROM runs WHERE runs.host = h.name AND verdict IN ('pass', "
    "'fail') AND plan NOT LIKE $2 ORDER BY started_ms DESC LIMIT 1), 0), (SELECT count(*) FROM "
    "runs WHERE runs.host = h.name AND started_ms > $3 AND verdict = 'inconclusive' AND "
    "abort_request = ''), (SELECT count(*) FROM tickets WHERE tickets.host = h.name AND opened_ms "
    "> $4), h.owes_cable_check FROM hosts h ";

Campaign campaign_from(const Row& row) {
  auto campaign = sql::record_from<Campaign>(row);
  campaign.id = row.number(1);
  campaign.has_members = row.number(2) > 0;
  return campaign;
}

// Those that were never reached are changed in their columns alone.
Member member_from(const Row& row) {
  auto member = sql::record_from<Member>(row);
  member.state = sql::word<MemberState>(row.text(1));
  member.reason = row.text(2);
  return member;
}

HostSlot slot_from(const Row& row) {
  return {row.text(0),
          row.text(1),
          row.text(2),
          row.text(3),
          sql::word<HostState>(row.text(4)),
          std::ranges::any_of(decode<std::vector<OwedCheck>>(row.text(5)), &OwedCheck::needs_peer),
          row.number(6) > 0,
          row.number(7) > 0,
          row.number(8) > 0,
          row.text(9),
          row.number(10) > 0};
}

CandidateRow candidate_from(const Row& row) {
  return {slot_from(row), row.number(11), row.number(12), row.number(13), row.number(14) != 0};
}

// A change of parts does not count on an available host, or that would keep the campaign's pass.
Touch touch_from(const Row& row) {
  const bool is_available = sql::word<HostState>(row.text(5)) == HostState::available;
  return {row.text(0), sql::word<HostState>(row.text(1)),
          decode<std::vector<OwedCheck>>(row.text(2)), row.number(3),
          row.number(4) >= (is_available ? kHostChanged : kPartsChanged)};
}

Tally tally_of(const std::vector<Row>& rows) {
  Tally tally;
  for (const Row& row : rows) {
    tally[row.text(0)] = row.number(1);
  }
  return tally;
}

Cells cells_of(const Lookback& lookback) {
  return {lookback.now_ms, lookback.ignored_plans.empty() ? "" : "%" + lookback.ignored_plans,
          lookback.runs_since_ms, lookback.tickets_since_ms};
}

// Adds the words to `cells`, and returns their marks, each as `shape` has it.
std::string listed(std::span<const std::string> words, const char* shape, Cells& cells) {
  Strings marks;
  for (const std::string& each : words) {
    cells.emplace_back(each);
    marks.push_back(replace_all(shape, "{}", fmt::format("${}", cells.size())));
  }
  return join(marks);
}

std::vector<Row> of_hosts_named(sql::Database& database, const std::string& select,
                                const Cells& first, const Strings& names) {
  std::vector<Row> rows;
  for (size_t at = 0; at < names.size(); at += kNamesAtOnce) {
    Cells cells = first;
    const std::string marks =
        listed(std::span(names).subspan(at, std::min(kNamesAtOnce, names.size() - at)), "lower({})",
               cells);
    std::ranges::move(
        database.query(fmt::format("{} WHERE lower(h.name) IN ({})", select, marks), cells),
        std::back_inserter(rows));
  }
  return rows;
}

}  // namespace

std::optional<Campaign> CampaignBook::find(int64_t id) {
  return first_of(database().query(kSelectCampaigns + "WHERE id = $1", {id}), campaign_from);
}

std::vector<Campaign> CampaignBook::list(int64_t past_id, int limit) {
  return all_of(database().query(kSelectCampaigns + "WHERE id < $1 ORDER BY id DESC LIMIT $2",
                                 {past_id == 0 ? INT64_MAX : past_id, limit}),
                campaign_from);
}

std::vector<Campaign> CampaignBook::open() {
  return all_of(database().query(kSelectCampaigns + "WHERE ended_ms = 0 ORDER BY id"),
                campaign_from);
}

std::optional<Campaign> CampaignBook::last_of(const std::string& series) {
  return first_of(
      database().query(
          kSelectCampaigns + "WHERE series = $1 AND state <> 'voided' ORDER BY id DESC LIMIT 1",
          {series}),
      campaign_from);
}

int64_t CampaignBook::save(const Campaign& campaign) {
  Cells cells{campaign.series, name_of(campaign.state), campaign.is_open() ? 0 : campaign.ended_ms,
              encode(campaign)};
  if (campaign.id == 0) {
    return database()
        .query(
            "INSERT INTO campaigns (series, state, ended_ms, record, has_members) VALUES ($1, $2, "
            "$3, $4, 1) RETURNING id",
            cells)
        .at(0)
        .number(0);
  }
  cells.emplace_back(campaign.id);
  database().query(
      "UPDATE campaigns SET series = $1, state = $2, ended_ms = $3, record = $4 WHERE id = $5",
      cells);
  return campaign.id;
}

bool CampaignBook::forget_some(int64_t members_before_ms, int64_t all_before_ms) {
  const auto old = database().query(
      "SELECT id, ended_ms FROM campaigns c WHERE ended_ms > 0 AND (ended_ms < $2 OR (ended_ms < "
      "$1 AND has_members <> 0 AND EXISTS (SELECT 1 FROM campaigns later WHERE later.series = "
      "c.series AND later.id > c.id AND later.ended_ms > 0 AND later.state <> 'voided'))) LIMIT 1",
      {members_before_ms, all_before_ms});
  if (old.empty()) {
    return false;
  }
  const int64_t id = old.front().number(0);
  size_t dropped = 0;
  for (const char* table : {"campaign_members", "campaign_touches"}) {
    dropped += database()
                   .query(fmt::format("DELETE FROM {0} WHERE campaign = $1 AND host IN (SELECT "
                                      "host FROM {0} WHERE campaign = $1 LIMIT $2) RETURNING host",
                                      table),
                          {id, kDroppedAtOnce})
                   .size();
  }
  // -1 says that they are on their way out.
  database().query("UPDATE campaigns SET has_members = $2 WHERE id = $1",
                   {id, dropped > 0 ? -1 : 0});
  if (dropped == 0 && old.front().number(1) < all_before_ms) {
    database().query("DELETE FROM campaigns WHERE id = $1", {id});
  }
  return true;
}

std::vector<CandidateRow> CampaignBook::candidates(const std::string& pool, const std::string& rack,
                                                   const std::string& after, int limit,
                                                   const Lookback& lookback) {
  sql::Conditions where{.parameters = cells_of(lookback)};
  // Not by the index of pools, which would have the whole pool sorted for each page.
  where.add("lower(h.pool) = lower({})", pool)
      .add("lower(h.rack) = lower({})", rack)
      .add("h.name > {}", after);
  return all_of(database().query(fmt::format("{} WHERE {} ORDER BY h.name LIMIT {}",
                                             kSelectCandidates, where.text, limit),
                                 where.parameters),
                candidate_from);
}

std::vector<CandidateRow> CampaignBook::candidates(const Strings& names, const Lookback& lookback) {
  return all_of(of_hosts_named(database(), kSelectCandidates, cells_of(lookback), names),
                candidate_from);
}

std::vector<HostSlot> CampaignBook::slots(const Strings& names, int64_t now_ms) {
  return all_of(of_hosts_named(database(), kSelectSlots, {now_ms}, names), slot_from);
}

std::vector<HostSlot> CampaignBook::leased_slots(int64_t now_ms) {
  return all_of(
      database().query(kSelectSlots + "WHERE h.name IN (SELECT host FROM leases)", {now_ms}),
      slot_from);
}

std::vector<HostSlot> CampaignBook::idle_slots_like(const HostSlot& slot, HostState state,
                                                    int limit, int64_t now_ms) {
  std::vector<Row> rows;
  for (const char* side : {">=", "<"}) {
    std::ranges::move(
        database().query(
            fmt::format("{} WHERE h.pool = $2 AND h.state = $3 AND h.name {} $4 AND h.profile = $5 "
                        "AND {} ORDER BY h.name LIMIT $6",
                        kSelectSlots, side, kIsIdle),
            {now_ms, slot.pool, name_of(state), slot.name, slot.profile, limit - std::ssize(rows)}),
        std::back_inserter(rows));
  }
  return all_of(rows, slot_from);
}

int CampaignBook::idle_count(const std::string& pool, int most, int64_t now_ms) {
  return static_cast<int>(
      database()
          .query("SELECT count(*) FROM (SELECT 1 AS one FROM hosts h WHERE h.pool = $2 AND h.state "
                 "= 'available' AND " +
                     kIsIdle + " LIMIT $3) AS idle",
                 {now_ms, pool, most})
          .at(0)
          .number(0));
}

std::optional<Member> CampaignBook::member(int64_t campaign, const std::string& host) {
  return first_of(
      database().query(kSelectMembers + "WHERE campaign = $1 AND host = $2", {campaign, host}),
      member_from);
}

void CampaignBook::save(const Member& member) {
  database().query(
      "INSERT INTO campaign_members VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9) ON CONFLICT "
      "(campaign, host) DO UPDATE SET state = $4, place = $5, not_before_ms = $6, reason = $8, "
      "record = $9",
      {member.campaign, member.host, member.pool, name_of(member.state), member.place,
       member.not_before_ms, member.was ? name_of(*member.was) : "", member.reason,
       encode(member)});
}

std::vector<Member> CampaignBook::members(int64_t campaign, std::optional<MemberState> state,
                                          const std::string& after, int limit) {
  sql::Conditions where{.text = "campaign = $1", .parameters = {campaign}};
  where.add("state = {}", state ? name_of(*state) : "").add("host > {}", after);
  return all_of(database().query(fmt::format("{} WHERE {} ORDER BY host LIMIT {}", kSelectMembers,
                                             where.text, limit),
                                 where.parameters),
                member_from);
}

std::vector<Member> CampaignBook::in_line(int64_t campaign, MemberState state,
                                          const std::string& pool, const Strings& full_racks,
                                          int64_t now_ms, int limit) {
  Cells cells{campaign, name_of(state), pool, now_ms, limit};
  const std::string has_room =
      full_racks.empty()
          ? ""
          : fmt::format("AND (SELECT rack FROM hosts WHERE name = m.host) NOT IN ({})",
                        listed(full_racks, "{}", cells));
  return all_of(
      database().query(fmt::format("{} WHERE campaign = $1 AND m.state = $2 AND m.pool = $3 AND "
                                   "not_before_ms <= $4 {} ORDER BY place, host LIMIT $5",
                                   kSelectMembers, has_room),
                       cells),
      member_from);
}

std::vector<Member> CampaignBook::running() {
  return all_of(database().query(kSelectMembers +
                                 "WHERE campaign IN (SELECT id FROM campaigns WHERE ended_ms = 0) "
                                 "AND m.state = 'running'"),
                member_from);
}

bool CampaignBook::has_any(int64_t campaign, MemberState state) {
  return !database()
              .query("SELECT 1 FROM campaign_members WHERE campaign = $1 AND state = $2 LIMIT 1",
                     {campaign, name_of(state)})
              .empty();
}

void CampaignBook::give_up_waiting(int64_t campaign, const std::string& reason) {
  // One that has a reason has had a run, which settled nothing.
  database().query(
      "UPDATE campaign_members SET state = CASE WHEN reason = '' THEN 'not_reached' ELSE "
      "'inconclusive' END, reason = CASE WHEN reason = '' THEN $2 ELSE reason END WHERE campaign = "
      "$1 AND state = 'waiting'",
      {campaign, reason});
}

Tally CampaignBook::counts(int64_t campaign) {
  return tally_of(database().query(
      "SELECT state, count(*) FROM campaign_members WHERE campaign = $1 GROUP BY state",
      {campaign}));
}

size_t CampaignBook::count_in_rack(int64_t campaign, const std::string& rack) {
  return database()
      .query(
          "SELECT count(*) FROM campaign_members m JOIN hosts h ON h.name = m.host WHERE "
          "campaign = $1 AND h.rack = $2",
          {campaign, rack})
      .at(0)
      .number(0);
}

Tally CampaignBook::reasons(int64_t campaign, int limit) {
  return tally_of(
      database().query("SELECT reason, count(*) FROM campaign_members WHERE campaign = $1 AND "
                       "state = 'not_reached' GROUP BY reason ORDER BY 2 DESC, 1 LIMIT $2",
                       {campaign, limit}));
}

std::pair<std::vector<Member>, int64_t> CampaignBook::changed(int64_t campaign, int limit) {
  const std::string where =
      "WHERE campaign = $1 AND state IN ('passed', 'marginal', 'failed', 'inconclusive') AND was "
      "<> '' AND was <> state ";
  return {all_of(database().query(kSelectMembers + where + "ORDER BY state, host LIMIT $2",
                                  {campaign, limit}),
                 member_from),
          database()
              .query("SELECT count(*) FROM campaign_members " + where, {campaign})
              .at(0)
              .number(0)};
}

std::optional<Touch> CampaignBook::touch_of(int64_t campaign, const std::string& host) {
  return first_of(
      database().query(kSelectTouches + "WHERE campaign = $1 AND t.host = $2", {campaign, host}),
      touch_from);
}

void CampaignBook::touch(const Campaign& campaign, const std::string& host) {
  const auto known = touch_of(campaign.id, host);
  if (known && !known->was_changed_by_another) {
    return;
  }
  database().query(
      "INSERT INTO campaign_touches (campaign, host, state, owed, open_ticket) SELECT CAST($1 AS "
      "BIGINT), name, state, owed, coalesce((SELECT max(id) FROM tickets WHERE host = $2 AND "
      "tickets.state = 'open'), 0) FROM hosts WHERE name = $2 ON CONFLICT (campaign, host) DO "
      "UPDATE SET state = excluded.state, owed = excluded.owed, open_ticket = "
      "excluded.open_ticket, change_by_another = 0",
      {campaign.id, host});
}

void CampaignBook::note_saving(const Host& host) {
  static const std::string kQuery =
      kNoteChange +
      " AND NOT EXISTS (SELECT 1 FROM hosts WHERE name = $1 AND state = $4 AND owed = $5 AND "
      "profile = $6 AND uri = $7 AND pool = $8 AND rack = $9 AND tenant = $10)";
  database().query(kQuery,
                   {host.name, transaction().actor(), kHostChanged, name_of(host.state),
                    encode(host.owed), host.profile, host.uri, host.pool, host.rack, host.tenant});
}

void CampaignBook::note_work_on(const std::string& host) {
  database().query(kNoteChange, {host, transaction().actor(), kHostChanged});
}

void CampaignBook::note_parts_changed(const std::string& host) {
  database().query(kNoteChange, {host, transaction().actor(), kPartsChanged});
}

std::vector<Touch> CampaignBook::altered(int64_t campaign, const std::string& after, int limit) {
  return all_of(
      database().query(
          kSelectTouches +
              "WHERE campaign = $1 AND t.host > $2 AND (h.state <> t.state OR h.owed <> t.owed OR "
              "EXISTS (SELECT 1 FROM tickets WHERE tickets.host = t.host AND tickets.state = "
              "'open' AND tickets.id <> open_ticket)) ORDER BY t.host LIMIT $3",
          {campaign, after, limit}),
      touch_from);
}

std::vector<int64_t> CampaignBook::open_tickets_of_touched(int64_t campaign) {
  return all_of(
      database().query("SELECT id FROM tickets WHERE state = 'open' AND EXISTS (SELECT 1 FROM "
                       "campaign_touches t WHERE campaign = $1 AND t.host = tickets.host)",
                       {campaign}),
      sql::number_from);
}

std::vector<CampaignSchedule> CampaignBook::schedules() { return schedules_due(INT64_MAX); }

std::vector<CampaignSchedule> CampaignBook::schedules_due(int64_t now_ms) {
  return all_of(
      database().query("SELECT record FROM campaign_schedules WHERE next_ms <= $1 ORDER BY name",
                       {now_ms}),
      sql::record_from<CampaignSchedule>);
}

void CampaignBook::save(const CampaignSchedule& schedule) {
  database().query(
      "INSERT INTO campaign_schedules VALUES ($1, $2, $3) ON CONFLICT (name) DO UPDATE SET next_ms "
      "= $2, record = $3",
      {schedule.name, schedule.next_ms, encode(schedule)});
}

bool CampaignBook::remove_schedule(const std::string& name) {
  return !database()
              .query("DELETE FROM campaign_schedules WHERE name = $1 RETURNING name", {name})
              .empty();
}

void CampaignBook::recall(const std::string& host, const std::string& tenant, int64_t until_ms) {
  database().query(
      "INSERT INTO campaign_recalls VALUES ($1, $2, $3) ON CONFLICT (host) DO UPDATE SET tenant = "
      "$2, until_ms = $3",
      {host, tenant, until_ms});
}

std::string CampaignBook::recalled_for(const std::string& host, int64_t now_ms) {
  const auto rows = database().query(
      "SELECT tenant FROM campaign_recalls WHERE host = $1 AND until_ms > $2", {host, now_ms});
  return rows.empty() ? "" : rows.front().text(0);
}

void CampaignBook::end_recalls(const std::string& tenant) {
  database().query("DELETE FROM campaign_recalls WHERE tenant = $1 OR until_ms < $2",
                   {tenant, unix_now_ms()});
}

std::optional<ImagePin> CampaignBook::pin(const std::string& pool) {
  return first_of(database().query("SELECT record FROM image_pins WHERE pool = $1", {pool}),
                  sql::record_from<ImagePin>);
}

std::vector<ImagePin> CampaignBook::pins() {
  return all_of(database().query("SELECT record FROM image_pins ORDER BY pool"),
                sql::record_from<ImagePin>);
}

void CampaignBook::save(const ImagePin& pin) {
  database().query(
      "INSERT INTO image_pins VALUES ($1, $2) ON CONFLICT (pool) DO UPDATE SET record = $2",
      {pin.pool, encode(pin)});
}

void CampaignBook::remove_pin(const std::string& pool) {
  database().query("DELETE FROM image_pins WHERE pool = $1", {pool});
}

}  // namespace requal
