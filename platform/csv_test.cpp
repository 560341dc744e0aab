#include "platform/csv.hpp"

#include "platform/testing.hpp"

namespace requal {
namespace {

CsvTable read(const std::string& text) {
  const Scratch scratch;
  return read_csv(scratch.write("hosts.csv", text), {{"name", "profile"}, {"rack"}}, kMiB);
}

TEST(Csv, EveryWayOfSavingReadsTheSame) {
  for (const char* text :
       {"name,profile,rack\na,lab,r 1\n", "\xEF\xBB\xBFName;PROFILE;Rack\r\na;lab;r 1\r\n",
        "Inventory, May\n\nrack\tprofile\tname\nr 1\tlab\ta\n\t\t\n",
        "sep=;\n\"name\"; \"profile\" ;rack;\n a ;\"lab\";\"r 1\";",
        "name,profile,rack,owner\na,lab,r 1,kim"}) {
    const CsvTable table = read(text);
    ASSERT_EQ(table.rows.size(), 1) << text;
    const std::map<std::string, std::string> expected{
        {"name", "a"}, {"profile", "lab"}, {"rack", "r 1"}};
    EXPECT_EQ(table.rows[0].cells, expected) << text;
  }
}

TEST(Csv, QuotesHoldSeparatorsAndLinesAreCounted) {
  const CsvTable table = read("name,profile\n\"a,\"\"b\"\"\nc\",lab\nd,lab\n");
  EXPECT_EQ(table.rows.at(0).cells.at("name"), "a,\"b\"\nc");
  EXPECT_EQ(table.rows.at(1).line, 4);
}

TEST(Csv, DamageIsNamedByLine) {
  EXPECT_THAT(refusal([] { read("name,profile,rack\na,lab,r\nb,la"); }),
              AllOf(HasSubstr("hosts.csv:3:"), HasSubstr("cut off")));
  EXPECT_THAT(refusal([] { read("name,profile\n\"a,lab\n"); }), HasSubstr("hosts.csv:2: a quote"));
  EXPECT_THAT(refusal([] { read("name,profile,Name\n"); }), HasSubstr("two columns named 'name'"));
  EXPECT_THAT(refusal([] { read("host,kind\n"); }), HasSubstr("no header row"));
}

TEST(Csv, WhatIsPastALimitIsRefusedByLineInTheHeaderAndInARow) {
  const std::string long_cell(100 * kKiB, 'x');
  for (const auto& [row, cause] :
       {std::pair<std::string, std::string>{std::string(kMiB, ','), "more than 16,384 cells"},
        {std::string(kMiB, 'x'), "a cell is longer than 128 KiB"},
        {std::string(kMiB, ' '), "a cell is longer than 128 KiB"},
        {'"' + std::string(kMiB, '\n'), "or its quote is never closed"},
        {join(Strings(11, long_cell), ","), "this row is longer than 1 MiB"}}) {
    for (const std::string before : {"title\n", "name,profile\n"}) {
      const std::string text = before + row;
      EXPECT_THAT(refusal([&] { parse_csv(text, "a.csv", {{"name", "profile"}}); }),
                  AllOf(HasSubstr("a.csv:2: "), HasSubstr(cause)));
    }
  }
}

TEST(Csv, ALongLineIsRefusedAsTheFileIsRead) {
  const Scratch scratch;
  const std::string longest = std::string(kMiB, ',') + "\n";
  const std::string sound = "name\n" + longest + longest;
  EXPECT_EQ(read_csv_text(scratch.write("a.csv", sound), 4 * kMiB).size(), sound.size());
  EXPECT_THAT(
      refusal([&] { read_csv_text(scratch.write("a.csv", sound + "," + longest), 4 * kMiB); }),
      HasSubstr("a.csv:4: this row is longer than 1 MiB"));
}

TEST(Csv, TheWidestAndLongestThatASpreadsheetSavesIsRead) {
  const std::string padding(16'382, ';');
  const std::string cell(128 * kKiB, 'x');
  const CsvTable table =
      parse_csv("\xEF\xBB\xBFname;profile" + padding + "\r\n\n\n" + cell + ";\"lab\"" + padding,
                "a.csv", {{"name", "profile"}});
  EXPECT_EQ(table.rows.at(0).cells.at("name"), cell);
  EXPECT_EQ(table.rows.at(0).line, 4);
}

TEST(CsvLine, NoCellIsAFormulaAndNumbersStayNumbers) {
  EXPECT_EQ(csv_line({"=1+1", " @x", "\t-A1", "-1.5", "a;=b", "say \"x\", y", "＝1"}),
            "'=1+1,' @x,' -A1,-1.5,\"a;'=b\",\"say \"\"x\"\", y\",'＝1\r\n");
}

TEST(CsvLine, WhatIsWrittenIsReadBack) {
  for (const std::string cell :
       {"=1+1", "'=1", "''@x", "a; =b;'-c;\"+d", "-3", "'-3", "it's", "'a"}) {
    const std::string line = csv_line({cell, "lab"});
    EXPECT_THAT(line, Not(testing::ContainsRegex("(^|;)[ \"]*([=+@]|-[a-z])"))) << cell;
    EXPECT_EQ(read("name,profile\n" + line).rows.at(0).cells.at("name"), cell);
  }
}

TEST(Csv, TheLikeliestSpellingOfAColumnIsTakenAndRowsAreBounded) {
  const Scratch scratch;
  const CsvColumns columns{{"serial"}, {"model"}, {{"serial", {"sn"}}, {"model", {"part no"}}}, 1};
  const std::string text = "Part-No.;S/N;Model\n1;2;3\n";
  const CsvTable table = read_csv(scratch.write("a.csv", text), columns, kMiB);
  EXPECT_THAT(table.rows.at(0).cells,
              ElementsAre(testing::Pair("model", "3"), testing::Pair("serial", "2")));
  EXPECT_THAT(table.ignored_columns, ElementsAre("part-no."));
  EXPECT_THAT(refusal([&] { read_csv(scratch.write("a.csv", text + "4;5;6"), columns, kMiB); }),
              HasSubstr("a.csv:3: there are more than 1 rows"));
}

}  // namespace
}  // namespace requal
