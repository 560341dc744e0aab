// A database and runs of each version are kept here, and every later build must open them whole.
#include "harness/run_folder.hpp"
#include "orchestrator/remediation/stored_state.hpp"
#include "orchestrator/store/migrations.hpp"
#include "orchestrator/store/testing.hpp"
#include "orchestrator/store/transfer.hpp"
#include "orchestrator/testing.hpp"
#include "orchestrator/validation/order.hpp"
#include "orchestrator/validation/passthrough/drive_history.hpp"

namespace requal {
namespace {

constexpr const char* kFailedRun = "20261226-125951-03cd16";

fs::path kept(const std::string& name) { return REQUAL_SOURCE_DIR "/formats/" + name; }

// `now` may have gained members, and must have lost or changed none.
void expect_all_of(const json::value& then, const json::value& now, const std::string& place) {
  if (then.is_object()) {
    for (const auto& [key, value] : then.get_object()) {
      const std::string inner = place + "/" + std::string(key);
      ASSERT_NE(find_member(now, key), nullptr) << inner;
      expect_all_of(value, member(now, key), inner);
    }
  } else if (then.is_array()) {
    ASSERT_EQ(as_array(now).size(), as_array(then).size()) << place;
    for (size_t index = 0; index < as_array(then).size(); ++index) {
      expect_all_of(then.at(index), now.at(index), fmt::format("{}/{}", place, index));
    }
  } else {
    EXPECT_EQ(dump_json(now), dump_json(then)) << place;
  }
}

// The names of each table's columns.
using Shape = std::map<std::string, Strings>;

Shape shape_of(sql::Database& database) {
  Shape shape;
  for (const sql::Row& row :
       database.query("SELECT t.name, c.name FROM sqlite_master t, pragma_table_info(t.name) c "
                      "WHERE t.type = 'table' AND t.name NOT LIKE 'sqlite%' ORDER BY c.name")) {
    shape[row.text(0)].push_back(row.text(1));
  }
  return shape;
}

// Version 6 keeps what these said in other places, which owed_test.cpp and the store's tests check.
Shape without_what_moved(Shape shape) {
  shape.erase("window_debts");
  std::erase(shape.at("window_hosts"), "owes_run");
  std::erase(shape.at("window_news"), "wants_run");
  std::erase(shape.at("campaign_touches"), "last_audit");
  return shape;
}

json::value value_of(const sql::Cell& cell) {
  const auto* text = std::get_if<std::string>(&cell);
  if (text == nullptr) {
    return std::get<int64_t>(cell);
  }
  return text->starts_with('{') || text->starts_with('[') ? parse_json(*text) : to_json(*text);
}

json::value rows_of(sql::Database& database, const Shape& shape) {
  json::object tables;
  for (const auto& [table, columns] : shape) {
    json::array& rows = tables[table].emplace_array();
    for (const sql::Row& row :
         database.query(fmt::format("SELECT {} FROM {} ORDER BY rowid", join(columns), table))) {
      json::object named;
      for (size_t index = 0; index < columns.size(); ++index) {
        named[columns[index]] = value_of(row.cells.at(index));
      }
      rows.push_back(std::move(named));
    }
  }
  return tables;
}

class KeptDatabase : public ProgramTest, public testing::WithParamInterface<size_t> {
 protected:
  KeptDatabase() {
    fs::create_directories(site.state_dir);
    open()->run_script(slurp(kept(fmt::format("database-{}.sql", GetParam()))));
  }

  [[nodiscard]] std::unique_ptr<sql::Database> open() const {
    return sql::open_database(site.state_dir);
  }
  [[nodiscard]] std::string shown(const Strings& command) const {
    return dump_json(ok(command).document);
  }

  // A member that this build no longer reads would be lost here.
  void write_each_record_back() const {
    Store opened = store();
    Transaction transaction = opened.write();
    for (const Host& host : transaction.hosts()) {
      transaction.save_host(host);
      for (const requal::Run& run : transaction.runs(host.name, 10)) {
        transaction.save_run(run);
      }
    }
    for (const Ticket& ticket : transaction.tickets()) {
      transaction.save_ticket(ticket);
    }
    const remediation::State state = remediation::load_state(transaction);
    remediation::Changes all;
    const auto add_keys = [](const auto& records, auto& keys) {
      std::ranges::copy(std::views::keys(records), std::inserter(keys, keys.end()));
    };
    add_keys(state.clusters, all.clusters);
    add_keys(state.nodes, all.nodes);
    add_keys(state.hosts, all.hosts);
    add_keys(state.memos, all.memos);
    for (const remediation::Repair& repair : remediation::find_repairs(transaction, {})) {
      all.repairs[repair.id] = repair;
    }
    remediation::save_changes(transaction, state, all);
    transaction.commit();
  }

  void expect_commands_to_show_it() const {
    EXPECT_EQ(state_of("lab-2"), "quarantined");
    EXPECT_THAT(shown({"host", "show", "gpu002"}), HasSubstr("Zoë's on it"));
    EXPECT_THAT(shown({"host", "show", "lab-2"}), HasSubstr(kFailedRun));
    EXPECT_THAT(shown({"ticket", "show", "1"}), HasSubstr("LAB2-NVME1"));
    EXPECT_THAT(shown({"pool", "list"}), HasSubstr("thorough"));
    EXPECT_THAT(shown({"audit", "--host", "gpu002"}), HasSubstr("Chassis open"));
    {
      Store opened = store();
      Transaction transaction = opened.read();
      EXPECT_EQ(
          remediation::load_state(transaction).nodes.at("default/worker-1").chart.alerts.at(0).name,
          "xid-119");
      EXPECT_EQ(must(remediation::find_repair(transaction, 1)).node, "worker-1");
      EXPECT_NE(must(transaction.token_named("ann")).revoked_ms, 0);
      EXPECT_THAT(transaction.events({}), Not(IsEmpty()));
    }
    EXPECT_THAT(shown({"campaign", "list"}), AllOf(HasSubstr("finished"), HasSubstr("0 1 * * *")));
    EXPECT_THAT(shown({"window", "show", "1"}), HasSubstr("Flash the BMC"));
    EXPECT_THAT(shown({"spare", "list"}), HasSubstr("PSU-0042"));
    EXPECT_THAT(shown({"part", "show", "LAB2-NVME1"}), HasSubstr(kFailedRun));
    EXPECT_THAT(shown({"trend", "lab-1"}), HasSubstr("LAB1-NVME0"));
    // So a drive that holds the patterns of an earlier release's runs needs no person's word.
    EXPECT_EQ(data_on(store().read().host("lab-1"), {.serial = "LAB1-NVME1"}), DriveData::tests);
    EXPECT_TRUE(store().read().pool_erases("training"));
    if (GetParam() >= 5) {
      EXPECT_FALSE(store().read().pool_erases("burn"));
      EXPECT_THAT(shown({"host", "show", "gpu001"}),
                  AllOf(HasSubstr("it is locked"), HasSubstr("owes an erasure")));
    }
    if (GetParam() >= 6) {
      EXPECT_THAT(shown({"queue", "list"}), HasSubstr("rack7-a"));
      EXPECT_THAT(shown({"audit", "--host", "rack7-a"}), HasSubstr("gpu071"));
      EXPECT_THAT(shown({"plan", "show", "brief"}), HasSubstr("host-cpu"));
    }
    if (GetParam() >= 7) {
      EXPECT_THAT(shown({"fabric", "links", "spine1"}), HasSubstr("4x NDR"));
      EXPECT_THAT(shown({"ticket", "list"}), HasSubstr("line 3 of the cabling plan"));
      EXPECT_THAT(shown({"delivery", "list"}), HasSubstr("po-4711"));
    }
  }
};

TEST_P(KeptDatabase, BecomesTodaysAndLosesNothing) {
  ASSERT_EQ(open()->version(), GetParam());
  const Shape shape = without_what_moved(shape_of(*open()));
  json::value before = rows_of(*open(), shape);
  expect_commands_to_show_it();
  expect_all_of(before, rows_of(*open(), shape), "");
  write_each_record_back();
  for (json::value& ticket : before.at("tickets").as_array()) {
    ticket.as_object().erase("due_ms");  // to save a ticket makes it due
  }
  expect_all_of(before, rows_of(*open(), shape), "");
  for (const json::value& run : as_array(member(before, "runs"))) {
    const json::value& order = member(run, "run_order");
    expect_all_of(order, to_json(from_json<Order>(order)), "order");
  }
  const auto fresh = sql::open_sqlite(":memory:");
  sql::migrate(*fresh, sql::migrations());
  EXPECT_EQ(shape_of(*open()), shape_of(*fresh)) << "a file in store/schema was edited";
}

TEST_P(KeptDatabase, IsRestoredIntoPostgres) {
  const TestPostgres postgres;
  const fs::path backup = *this / "backup";
  fs::rename(site.state_dir / sql::kSqliteFile, backup);
  sql::write_location(site.state_dir, sql::PostgresLocation{.url = postgres.url()});
  restore(site.state_dir, {backup, "test"});
  expect_commands_to_show_it();
}

INSTANTIATE_TEST_SUITE_P(OfVersion, KeptDatabase,
                         testing::Range<size_t>(sql::kOldestVersion, sql::migrations().size() + 1),
                         testing::PrintToStringParamName());

using KeptRun = ProgramTest;

TEST_F(KeptRun, OfEachFormatIsJudgedAsItWasAndGivesItsReports) {
  for (int format = 1; format <= RunHeader().format; ++format) {
    for (const char* outcome : {"passed", "failed"}) {
      const fs::path folder = kept(fmt::format("run-{}/{}", format, outcome));
      const json::value judged = parse_json(slurp(folder.string() + ".json"));
      expect_all_of(judged, call({"judge", folder}).document, folder);
      const Scratch copy;
      fs::copy(folder, copy.path(), fs::copy_options::recursive);
      EXPECT_EQ(RunFolder(copy.path()).finish().record.header.format, format);
      EXPECT_THAT(slurp(copy / kReportFile), HasSubstr(text_member(judged, "run")));
    }
    const json::value job =
        parse_json(slurp(kept(fmt::format("run-{}/failed", format)) / kJobFile));
    expect_all_of(job, to_json(from_json<Job>(job)), kJobFile);
  }
}

}  // namespace
}  // namespace requal
