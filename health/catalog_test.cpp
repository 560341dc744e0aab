#include "health/testing.hpp"

namespace requal::health {
namespace {

TEST(FaultCatalog, HasEveryPublishedCodeAndResetsWhereNvidiaDoes) {
  REQUIRE_REFERENCE_DATA();
  const FaultCatalog catalog;
  int rows = 0;
  for (const std::string family : {"xid", "sxid"}) {
    for (const std::string& line : split(slurp(reference_data() / (family + ".tsv")), "\n")) {
      const Strings cells = split(line, "\t");
      if (!parse_number(cells[0])) {
        continue;
      }
      ++rows;
      const Fault fault = catalog.find(family + "-" + cells[0]);
      EXPECT_FALSE(!fault.known || fault.mnemonic.empty()) << line;
      if (family == "xid") {
        EXPECT_EQ(contains(fault.text, "not in use"), cells[2] == "no") << line;
        EXPECT_TRUE(cells[3] != "RESET_GPU" || fault.fix != Fix::none) << line;
        EXPECT_TRUE(cells[3] != "RESTART_APP" || fault.fix == Fix::none) << line;
      } else if (!cells[2].starts_with("other")) {
        EXPECT_EQ(fault.fix == Fix::migrate, cells[2] != "non_fatal") << line;
      }
    }
  }
  EXPECT_EQ(rows, 176 + 92);
}

TEST(FaultCatalog, EveryCauseThatItNamesIsInIt) {
  const FaultCatalog catalog;
  for (const auto& [name, fault] : catalog.entries()) {
    for (const std::string& cause : fault.follows) {
      EXPECT_TRUE(catalog.find(cause).known) << name << " follows " << cause;
    }
  }
}

TEST(FaultCatalog, ASiteChangesJustWhatItNamesAndMayAddCodes) {
  const Scratch site;
  const FaultCatalog catalog(read_site_faults(site.write(
      "c.yaml",
      "version: 1\nxids:\n  119: {fix: Migrate}\n  200: {fix: reboot}\n"
      "  13: {fix: reboot, times: 2, within: 1 h}\nsxids: {20034: {fix: reboot}}\nend: true")));
  EXPECT_EQ(catalog.find("xid-119").mnemonic, "GSP_RPC_TIMEOUT");
  EXPECT_THAT(
      readings(scan_file(
          site.write("log",
                     "Xid (PCI:0000:01:00): 119, x\nXid (PCI:0000:02:00): 200, x\n"
                     "Xid (PCI:0000:03:00): 13, x\nSXid (PCI:0000:04:00.0): 20034, Fatal, x\n"),
          catalog)),
      ElementsAre("xid-119 0000:01:00.0 migrate", "sxid-20034 0000:04:00.0 reboot",
                  "xid-200 0000:02:00.0 reboot", "xid-13 0000:03:00.0 none"));
}

TEST(FaultCatalog, ASitesEntryKeepsTheChecksAndTheMutingOfItsFaultUnlessItNamesThem) {
  const FaultCatalog catalog({"c.yaml",
                              "version: 1\nxids: {48: {fix: migrate}, 79: {fix: reboot}, 13: "
                              "{checks: gpu-sm, never_muted: "
                              "true}}\nsxids: {99: {fix: reboot}}\nend: true"});
  EXPECT_THAT(catalog.find("xid-48").checks, ElementsAre("gpu-memory"));
  EXPECT_TRUE(catalog.find("xid-48").never_muted);
  EXPECT_TRUE(catalog.find("xid-79").loses_device);
  EXPECT_FALSE(catalog.find("xid-79").never_muted);
  EXPECT_THAT(catalog.find("xid-13").checks, ElementsAre("gpu-sm"));
  EXPECT_TRUE(catalog.find("xid-13").never_muted);
  for (const char* known_or_not : {"sxid-20034", "sxid-99", "sxid-1"}) {
    EXPECT_THAT(catalog.find(known_or_not).checks, ElementsAre("gpu-peer", "nccl-local"));
  }
}

TEST(FaultCatalog, AMistakeInASitesFileIsNamedByItsLine) {
  const Scratch site;
  for (const auto& [text, cause] :
       {std::pair{"xids: {79: {fix: migrat}}", "did you mean 'migrate'"},
        {"xids: {xid79: {fix: none}}", "is no code"},
        {"faults: {hung-tsk: {fix: none}}", "did you mean 'hung-task'"},
        {"xids: {13: {times: 3}}", "needs 'within'"},
        {"xids: {13: {within: 3 GB}}", "GB"},
        {"xids: {13: {follows: xid-999}}", "xid-999"},
        {"xids: {13: {checks: gpu-memroy}}", "did you mean 'gpu-memory'"},
        {"sxid_checks: [gpu-peer]", "sxid_checks"}}) {
    const fs::path file = site.write("c.yaml", fmt::format("version: 1\n{}\nend: true", text));
    EXPECT_THAT(refusal([&] { static_cast<void>(FaultCatalog(read_site_faults(file))); }),
                AllOf(HasSubstr("c.yaml:2"), HasSubstr(cause)));
  }
}

}  // namespace
}  // namespace requal::health
