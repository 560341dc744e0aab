#include "orchestrator/store/group_records.hpp"

#include "orchestrator/store/rows.hpp"

namespace requal {
namespace {

const std::string kSelectOfGroups = "SELECT record FROM campaign_groups WHERE campaign = $1 AND ";

}  // namespace

void GroupBook::put(const char* kind, int number, std::string record) {
  database().query(
      "INSERT INTO campaign_groups VALUES ($1, $2, $3, $4) ON CONFLICT (campaign, kind, number) DO "
      "UPDATE SET record = $4",
      {campaign_, kind, number, std::move(record)});
}

std::optional<GroupProgress> GroupBook::progress() {
  return first_of(database().query(kSelectOfGroups + "kind = 'progress'", {campaign_}),
                  sql::record_from<GroupProgress>);
}

void GroupBook::save(const GroupProgress& progress) { put("progress", 0, encode(progress)); }

std::vector<Group> GroupBook::groups() {
  return all_of(
      database().query(kSelectOfGroups + "kind IN ('open', 'ended') ORDER BY number", {campaign_}),
      sql::record_from<Group>);
}

std::vector<Group> GroupBook::open_groups() {
  return all_of(database().query(kSelectOfGroups + "kind = 'open' ORDER BY number", {campaign_}),
                sql::record_from<Group>);
}

std::optional<Group> GroupBook::open_group(int number) {
  return first_of(
      database().query(kSelectOfGroups + "kind = 'open' AND number = $2", {campaign_, number}),
      sql::record_from<Group>);
}

void GroupBook::save(const Group& group) {
  database().query(
      "DELETE FROM campaign_groups WHERE campaign = $1 AND kind = 'open' AND number = $2",
      {campaign_, group.number});
  put(group.state <= GroupState::running ? "open" : "ended", group.number, encode(group));
}

std::vector<RoundCounters> GroupBook::counters() {
  return all_of(
      database().query(kSelectOfGroups + "kind = 'counters' ORDER BY number", {campaign_}),
      sql::record_from<RoundCounters>);
}

void GroupBook::save(const RoundCounters& counters) {
  put("counters", counters.round, encode(counters));
}

void GroupBook::drop_counters() {
  database().query("DELETE FROM campaign_groups WHERE campaign = $1 AND kind = 'counters'",
                   {campaign_});
}

}  // namespace requal
