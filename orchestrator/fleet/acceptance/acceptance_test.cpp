#include "orchestrator/fleet/acceptance/document.hpp"
#include "orchestrator/fleet/acceptance/fabric_picture.hpp"
#include "orchestrator/fleet/fabric/ibsim_testing.hpp"
#include "platform/digest.hpp"

namespace requal::acceptance {
namespace {

Strings matches(const std::vector<PartLine>& lines) {
  Strings words;
  for (const PartLine& line : lines) {
    words.emplace_back(trim(join({line.serial, name_of(line.match), line.note}, " ")));
  }
  return words;
}

TEST(PackingList, NamesWhatIsMissingMovedUnlistedOrOtherwise) {
  const std::map<std::string, std::vector<PartLine>> batch{
      {"gpu1",
       {{"drive", "nvme0", "S1", "SAMSUNG MZQL2", "GDC5"},
        {"drive", "nvme1", "S9", "SAMSUNG MZQL2", "GDC5"},
        {"gpu", "gpu0", "165", "H100", "96.00"}}},
      {"gpu2",
       {{"drive", "nvme0", "S2", "SAMSUNG MZQL2", "GDC4"},
        {"drive", "nvme1", "S3", "SAMSUNG MZQL2", "GDC5"}}}};
  const PackingList list(parse_packing_list("Server Name,Component,Serial Number,Model,FW\n"
                                            "GPU1,SSD,s1,mzql2,GDC5\ngpu1,SSD,S3,,\ngpu1,SSD,S4,,\n"
                                            "gpu1,PSU,P1,,\ngpu2,SSD,S2,,GDC5\ngpu7,SSD,S7,,\n",
                                            "list.csv"),
                         batch);
  EXPECT_THAT(matches(list.compare("gpu1")),
              ElementsAre("S1 as_listed", "S9 not_listed", "165 found", "S3 missing it is in gpu2",
                          "S4 missing", "P1 unread it is listed, and its serial cannot be read"));
  EXPECT_THAT(matches(list.compare("gpu2")), ElementsAre("S2 differs the listed firmware is GDC5",
                                                         "S3 differs it is listed for gpu1"));
  EXPECT_THAT(list.left_over(), ElementsAre(testing::Field(&PackedPart::serial, "S7")));
  EXPECT_THAT(refusal([] { parse_packing_list("serial\nS1\ns1\n", "list.csv"); }),
              AllOf(HasSubstr("list.csv:3"), HasSubstr("line 2 too")));
}

TEST(PackingList, ExcusesOnlyAsManyRowsAsThereArePartsWithNoSerial) {
  const std::map<std::string, std::vector<PartLine>> batch{
      {"gpu1",
       {{"nvswitch", "nvswitch0"},
        {"hca", "mlx5_0", "a088:c203:00bb:0010"},
        {"gpu", "gpu0", "1652520012345", "NVIDIA H100 80GB HBM3"}}}};
  const PackingList list(
      parse_packing_list("host,serial,model\ngpu1,1652520012345,H100 SXM5\ngpu1,MT2330X1,\n"
                         "gpu1,MT2330X2,\ngpu1,N/A,cord\ngpu1,N/A,cord\n",
                         "list.csv"),
      batch);
  EXPECT_THAT(matches(list.compare("gpu1")),
              ElementsAre("unread", "a088:c203:00bb:0010 found", "1652520012345 as_listed",
                          HasSubstr("MT2330X1 unread"), "MT2330X2 missing"));
  EXPECT_THAT(refusal([] { parse_packing_list("serial\n1.65252E+12\n", "list.csv"); }),
              HasSubstr("a spreadsheet took the serial"));
}

TEST(Document, KeepsAVendorsTextAsText) {
  const std::string text = "=1+<script>";
  const Document document{
      .name = text,
      .hosts = {{.name = text, .reasons = {text}, .parts = {{text, text, text, text, text}}}},
      .not_found = {{text, text, text}},
      .figures = {{.check = text, .figure = text, .bins = {1}, .outliers = {{text, text}}}},
      .fabric = {.is_mapped = true, .boxes = {{text, 1}}, .findings = {{text, text}}},
      .not_checked = {text}};
  EXPECT_THAT(as_html(document), AllOf(HasSubstr("=1+&lt;script&gt;"), Not(HasSubstr("<script"))));
  EXPECT_THAT(as_csv(document), AllOf(HasSubstr("'=1+"), Not(HasSubstr(",=1+"))));
}

using MappedDelivery = fabric::IbsimTest;

TEST_F(MappedDelivery, HasAPictureOfEachLinkWithTheFailedHostApart) {
  fabric::RailCabling cabling(128, 8);
  cabling.at("gpu017 mlx5_3").options = "w=1";
  add_hosts(cabling);
  start_fabric(cabling);
  route();
  ASSERT_EQ(scan().status, 1);
  tell_simulator(R"(Unlink "leaf11"[50])");
  ASSERT_EQ(scan().status, 1);
  Acceptance delivery;
  for (int host = 0; host < cabling.hosts; ++host) {
    delivery.hosts.push_back({fabric::RailCabling::host_name(host)});
  }
  Store opened = store();
  Transaction transaction = opened.read();
  Document document;
  document.fabric =
      picture_of(transaction, delivery, {.parts = {{.kind = PartKind::hca, .count = 8}}},
                 document.not_checked);
  EXPECT_EQ(document.fabric.boxes.size(), 5 + 32 + 32);
  EXPECT_THAT(as_html(document),
              AllOf(HasSubstr("0 of 2048 links were loaded, by the tests that ran, and 2 failed"),
                    HasSubstr(">gpu017<"), HasSubstr("leaf11 port 50 to spine17 port 12")));
}

class WithVms : public ServerTest {
 protected:
  [[nodiscard]] Strings accept() const {
    return {"accept",
            "--hosts",
            "lab-[1-4]",
            "--name",
            "batch",
            "--out",
            "out",
            "--plan",
            write("plan.yaml", "version: 1\nchecks: [storage-verify]\nend: true\n")};
  }
  static Strings verdicts(const Document& document) {
    Strings all;
    for (const HostLine& host : document.hosts) {
      all.push_back(fmt::format("{} in {}", name_of(host.verdict), host.pass));
    }
    return all;
  }
};

TEST_F(WithVms, ADeliveryOutlivesItsCommandAndASecondPassCoversOnlyWhatWasRepaired) {
  ok({"lab", "up", "--hosts", "4"});
  ok({"lab", "fault", "lab-2", "bad-sector"});
  ok({"lab", "fault", "lab-4", "lossy-link"});
  {
    const auto killed = start(accept());
    await([&] { return contains(dump_json(call({"delivery", "list"}).document), "burn_in"); });
  }
  const Answer first = call(accept());
  ASSERT_EQ(first.status, 1) << first.dump();
  auto document = decode<Document>(slurp(*this / "out/acceptance.json"));
  EXPECT_THAT(verdicts(document), ElementsAre("pass in 1", "fail in 1", "pass in 1", "fail in 1"));
  EXPECT_EQ(ticket_count(), 2);
  EXPECT_THAT(
      slurp(*this / "out/acceptance.html"),
      AllOf(HasSubstr("nvme1"), HasSubstr("Check its cable"), HasSubstr(document.checksum)));
  EXPECT_THAT(run_tool({.argv = {"sha256sum", *this / "out/evidence.sha256"}}, kLimit),
              HasSubstr(document.checksum));
  EXPECT_THAT(run_tool({.argv = {"sha256sum", "-c", *this / "out/evidence.sha256"},
                        .folder = site.state_dir},
                       kLimit),
              HasSubstr(document.hosts.at(1).runs.at(0)));

  ok({"lab", "heal", "lab-2"});
  ok({"ticket", "close", std::to_string(document.hosts.at(1).tickets.at(0))});
  Strings again = accept();
  again.emplace_back("--dry-run");
  EXPECT_EQ(dump_json(ok(again).list("due")), R"(["lab-2"])");
  EXPECT_THAT(store().read().leased_hosts(), IsEmpty());
  ok({"lab", "down"});
}

}  // namespace
}  // namespace requal::acceptance
