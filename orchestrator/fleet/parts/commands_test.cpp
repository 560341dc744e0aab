#include "orchestrator/server/api/testing.hpp"
#include "orchestrator/store/part_records.hpp"
#include "orchestrator/validation/parts/fields.hpp"

namespace requal {
namespace {

TEST(PartFields, DatesAreReadAsPeopleWriteThemOrRefused) {
  for (const char* text : {"2027-01-31", "2027/1/31", "20270131", "31.01.2027", "31/1/27",
                           "1/31/2027 12:00:00 AM", "31-Jan-27", "January 31st, 2027",
                           "Sunday, 31 January 2027", "2027-01-31T00:00:00Z", "46418"}) {
    EXPECT_EQ(parse_date(text, DateOrder::unknown), "2027-01-31") << text;
  }
  EXPECT_EQ(parse_date("01/02/2027", date_order_of({"01/02/2027", "1/31/2027"})), "2027-01-02");
  EXPECT_EQ(date_order_of({"31/1/2027", "1/31/2027"}), DateOrder::unknown);
  for (const char* text : {"01/02/2027", "27-01-28"}) {
    EXPECT_THAT(refusal([&] { parse_date(text, DateOrder::unknown); }), HasSubstr("two ways"));
  }
  for (const char* text : {"2027-02-30", "3 years", "36", "1 Foo 2027", "31/1/2027"}) {
    EXPECT_THAT(refusal([&] { parse_date(text, DateOrder::mdy); }), HasSubstr("is no date"));
  }
}

TEST(PartFields, ASerialThatASpreadsheetRuinedIsRefused) {
  for (const char* text : {"1.65252E+12", "1,65E+12", "2e+12", "1,652,520,012,345", "1234.00"}) {
    EXPECT_THAT(refusal([&] { parse_serial(text); }), HasSubstr("format the column as text"));
  }
  EXPECT_EQ(parse_serial("12E345"), "12E345");
  EXPECT_EQ(parse_serial("=\"0123\""), "0123");
  for (const char* text : {"n/a", "Grand Total:"}) {
    EXPECT_THAT(refusal([&] { parse_serial(text); }), HasSubstr("is no serial"));
  }
}

class PartCommands : public ServerTest {
 protected:
  void SetUp() override {
    ok({"host", "import", write("hosts.csv", "Host Name;Profile;Rack ID\ngpu1;lab;=r1\n")});
  }
  std::string exported(const std::string& what) { return ok({what, "export"}).text("csv"); }
  std::string counts(const std::string& what, const std::string& text) {
    const json::value summary = ok({what, "import", write("sheet.csv", text)}).document;
    return encode(std::vector{summary.at("added"), summary.at("updated"), summary.at("unchanged")});
  }
};

TEST_F(PartCommands, ASavedSheetImportsLikeACleanOneAndItsExportChangesNothing) {
  EXPECT_EQ(counts("part",
                   "sep=;\r\nInventar;;;\r\n\r\nSerial Number;Type;Supplier;Warranty Expiry;"
                   "Hostname;Slot;Notes\r\nP1;Power Supply;M\xFCller;31.01.2027;GPU1;psu1;"
                   "=HYPERLINK(1)\r\n0042;GPU;;1.2.2027;;;\"a;@b\"\r\n;;;;;;\r\n"),
            "[2,0,0]");
  EXPECT_EQ(counts("part",
                   "serial,kind,vendor,warranty_end,host,position,note\n"
                   "P1,psu,Müller,2027-01-31,gpu1,psu1,=HYPERLINK(1)\n42,gpu,,2027-02-01,,,a;@b\n"),
            "[0,0,2]");
  EXPECT_THAT(exported("part"), AllOf(HasSubstr(",'=HYPERLINK(1),"), HasSubstr("\"a;'@b\"")));
  ok({"part", "export", "out.csv"});
  EXPECT_EQ(counts("part", slurp(*this / "out.csv")), "[0,0,2]");
  EXPECT_THAT(exported("host"), HasSubstr(",'=r1,"));
  EXPECT_EQ(counts("host", exported("host")), "[0,0,1]");
  EXPECT_EQ(counts("part", "serial,kind,host,position\nP2,psu,gpu1,PSU1\n"), "[1,0,0]");
  EXPECT_EQ(ok({"part", "show", "p1"}).text("state"), "removed");
  EXPECT_EQ(counts("part", "serial,kind,host,slot\nF1,fan,gpu1,2\nF2,fan,gpu1,2.1\n"), "[2,0,0]");
  EXPECT_EQ(counts("part", "serial,kind,host,slot\nF1,fan,gpu1,2.0\nF2,fan,gpu1,2.1\n"), "[0,0,2]");
}

TEST_F(PartCommands, APartShowsItsWearAndAnImportLeavesThatAlone) {
  {
    Store opened = store();
    Transaction transaction = opened.write();
    PartBook(transaction)
        .save({.serial = "G1",
               .kind = "gpu",
               .wear = {{.name = "banks_remapped", .count = 9, .previous = 7, .first = 1}}});
    transaction.commit();
  }
  EXPECT_EQ(counts("part", "serial,vendor\nG1,Acme\n"), "[0,1,0]");
  EXPECT_EQ(as_number(member(ok({"part", "show", "g1"}).list("wear").at(0), "count")), 9);
  EXPECT_THAT(run_process(command({"part", "show", "g1"}), Seconds(60)).out,
              testing::ContainsRegex(R"(banks_remapped +9 +1970-01-01 +\+2 +\+8 since)"));
}

TEST_F(PartCommands, AnImportTakesAllRowsOrNone) {
  const std::string good = "serial,kind,warranty,host\nF1,fan,01/02/2027,gpu1\n";
  write("bad.csv", good + "1.2E+11,gpu,,\nF2,fan,,gpu9\nf2,fan,,\nF3,,,\nF4,fan,,\n");
  EXPECT_THAT(refused({"part", "import", "bad.csv"}),
              AllOf(HasSubstr("bad.csv:2: the date '01/02/2027'"),
                    HasSubstr("bad.csv:3: a spreadsheet took"), HasSubstr("bad.csv:4: there is no"),
                    HasSubstr("bad.csv:5: 'f2' is on line 4"), HasSubstr("bad.csv:6: F3 is new")));
  ok({"part", "import", write("good.csv", good), "--dates", "dmy", "--dry-run"});
  EXPECT_THAT(ok({"part", "list"}).list("parts"), IsEmpty());
  ok({"part", "import", "good.csv", "--dates", "dmy"});
  EXPECT_EQ(ok({"part", "show", "F1"}).text("warranty_end"), "2027-02-01");
}

TEST_F(PartCommands, AKindThatMayBeMisspeltGetsOneNote) {
  write("kinds.csv", "serial,kind\nA1,PSU.\nA2,gpuu\nA3,gpuu\n");
  EXPECT_EQ(dump_json(ok({"spare", "import", "kinds.csv"}).list("notes")),
            R"(["line 3: gpuu A2 is the first of the kind 'gpuu', which no run sees"])");
}

TEST_F(PartCommands, AnOldListOfSparesUndoesNothing) {
  const std::string list =
      "S/N,Kind,Shelf,Passed\nP1,psu,A,yes\nP2,psu,A,2020-01-31\nP3,psu,A,\nG1,gpu,B,yes\n";
  const auto ready = [&](const std::string& kind) {
    return ok({"spare", "list", "--kind", kind}).list("stock").at(0).at("ready");
  };
  EXPECT_EQ(counts("spare", list), "[4,0,0]");
  EXPECT_EQ(counts("spare", exported("spare")), "[0,0,4]");
  EXPECT_EQ(ready("psu"), 2);
  EXPECT_EQ(ready("gpu"), 0);
  ok({"spare", "use", "P1", "gpu1"});
  ok({"spare", "test", "P2", "fail"});
  EXPECT_EQ(counts("spare", list), "[0,0,4]");
  EXPECT_EQ(ready("psu"), 0);
  EXPECT_THAT(refused({"spare", "add", "P2"}), HasSubstr("is faulty"));
  ok({"spare", "test", "P3", "pass"});
  EXPECT_EQ(ready("psu"), 1);
}

TEST_F(PartCommands, TheServerKeepsStockAndShowsAClustersDrift) {
  serve("requests_a_second: 100000");
  const auto remote = [&](Strings arguments) {
    arguments.insert(arguments.end(), {"--server", url()});
    return ok(arguments);
  };
  remote({"spare", "add", "CN/1 a", "--kind", "cable"});
  remote({"spare", "add", "CN/2", "--kind", "cable"});
  remote({"spare", "test", "CN/1 a", "pass"});
  EXPECT_EQ(remote({"spare", "minimum", "cable", "1"}).document.at("is_low"), false);
  EXPECT_THAT(get("/v1/spares?limit=1"), HasSubstr(R"("next":"CN/1 a")"));
  remote({"spare", "use", "CN/1 a", "gpu1"});
  EXPECT_EQ(remote({"part", "show", "cn/1 A"}).list("history").size(), 3);
  EXPECT_EQ(remote({"part", "list", "--host", "GPU1"}).list("parts").size(), 1);
  EXPECT_EQ(remote({"spare", "list"}).list("stock").at(0).at("is_low"), true);
  EXPECT_THAT(get("/v1/events"), HasSubstr("stock.low"));
  EXPECT_EQ(send(admin, "GET", "/v1/parts/none").status, 404);

  for (const auto& [node, driver] : {std::pair{"n1", "570"}, {"n2", "570"}, {"n3", "550"}}) {
    const health::AgentReport sent{.side = health::Side::guest,
                                   .boot_id = "first",
                                   .versions = {{"nvidia", "", driver}, {"bios", "", node}}};
    const std::string token = token_for({node, "agent", "default", node});
    ASSERT_EQ(send(token, "POST", health::kReportRoute, encode(sent)).status, 204);
  }
  const Answer drift = remote({"drift", "--cluster", "default"});
  EXPECT_EQ(dump_json(drift.list("drift")),
            R"([{"scope":"cluster default","component":"guest nvidia","model":"","usual":"570",)"
            R"("versions":[{"version":"570","count":2,"where":["n1","n2"]},)"
            R"({"version":"550","count":1,"where":["n3"]}]}])");
  EXPECT_EQ(ok({"drift", "--cluster", "default"}).document, drift.document);
  EXPECT_THAT(refused({"drift", "--pool", "none"}), HasSubstr("no host is in the pool"));
}

}  // namespace
}  // namespace requal
