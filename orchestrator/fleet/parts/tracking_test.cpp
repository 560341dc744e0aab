#include "orchestrator/validation/parts/tracking.hpp"

#include <fmt/format.h>

#include "orchestrator/fleet/campaigns/voiding.hpp"
#include "orchestrator/fleet/parts/drift.hpp"
#include "orchestrator/fleet/parts/handling.hpp"
#include "orchestrator/fleet/parts/resolutions.hpp"
#include "orchestrator/fleet/parts/sheets.hpp"
#include "orchestrator/remediation/state.hpp"
#include "orchestrator/validation/conclusion.hpp"
#include "orchestrator/validation/parts/part_history.hpp"
#include "orchestrator/validation/parts/wear.hpp"
#include "platform/json.hpp"
#include "results/ocp_run.hpp"
#include "results/testing.hpp"

namespace requal {
namespace {

// One GPU for each serial, but for "-", which is an empty slot.
Parts gpus(const Strings& serials) {
  Parts parts{{.name = kHostPart, .serial = "To Be Filled By O.E.M."}};
  for (size_t slot = 0; slot < serials.size(); ++slot) {
    if (serials[slot] != "-") {
      parts.push_back({.kind = PartKind::gpu,
                       .name = fmt::format("gpu{}", slot),
                       .serial = serials[slot],
                       .position = fmt::format("0000:0{}:00.0", slot),
                       .model = "H100"});
    }
  }
  return parts;
}

// Real run folders, judged and concluded, of checks whose results the test gives.
class Tracking : public testing::Test, public Scratch {
 protected:
  Tracking() {
    for (const char* name : {"a", "b"}) {
      transaction.save_host({.name = name, .uri = fmt::format("qemu+ssh://{}/system", name)});
    }
  }

  fs::path measure(const std::string& host, const Parts& parts, const Strings& failing = {}) {
    const PartKind kind = parts.back().kind;
    order.job.header = {
        .id = fmt::format("run-{}", ++runs),
        .host = host,
        .surveyed = true,
        .parts = parts,
        .criteria = {.profile = "p",
                     .parts = {{.kind = kind, .count = static_cast<int>(parts.size()) - 1}}}};
    // As in a test VM, a GPU's serial comes from a check.
    for (Part& part : order.job.header.parts) {
      part.serial = part.kind == PartKind::gpu ? "" : part.serial;
    }
    const auto kinds_for = [&](const std::string& check) {
      return check == kInventoryCheck ? std::vector{PartKind::host, kind} : std::vector{kind};
    };
    for (const std::string& check : checks) {
      order.job.header.criteria.checks.push_back({check, kinds_for(check), {"work"}});
    }
    const fs::path dir = *this / order.job.header.id;
    RunFolder::create(dir, order.job);
    RunFolder folder(dir);
    for (const std::string& check : checks) {
      folder.add({check, AttemptStart{check}});
      folder.add({check, AttemptScope{.parts = names_of(parts)}});
      for (const Part& part : parts_of_kinds(parts, kinds_for(check))) {
        folder.add({check, Measurement{part.name, "work", 1.0}});
        folder.add({check, Measurement{part.name, fact::kSerial, part.serial}});
        for (const auto& [name, count] : wear[part.serial]) {
          folder.add({check, Measurement{part.name, name, count}});
        }
        if (check == "load" && is_one_of(part.name, failing)) {
          folder.add(
              {check, Diagnosis{part.name, DiagnosisType::fail, "wrong-result", "bad sums"}});
        }
      }
      folder.add({check, AttemptEnd{Completion::complete}});
    }
    return dir;
  }

  // Returns the findings.
  Strings conclude(const fs::path& dir, bool is_aborted = false) {
    RunFolder folder(dir);
    if (is_aborted) {
      folder.add_problem({"aborted", "by the test"});
    }
    charge_returned_parts(transaction, folder);
    const JudgedRun judged = folder.finish();
    sleep_for(Seconds(0.002));  // what happens next is later, to the millisecond
    requal::Run run{.id = judged.record.header.id,
                    .journal = {.hosts = {{judged.record.header.host}}}};
    run.order = encode(order);
    transaction.save_run(run);
    conclude_run(transaction, run, order, judged);
    transaction.save_run(run);
    sleep_for(Seconds(0.002));
    return codes_of(judged.judgement);
  }
  Strings run(const std::string& host, const Strings& serials, const Strings& failing = {}) {
    return conclude(measure(host, gpus(serials), failing));
  }

  void close(const std::string& host, Resolution resolution) {
    Ticket ticket = must(transaction.newest_ticket(host));
    ticket.state = TicketState::closed;
    ticket.course.resolution = resolution;
    transaction.save_ticket(ticket);
    note_resolution(transaction, ticket);
  }

  PartRecord part(const std::string& serial) { return known_part(transaction, serial); }
  // Those since the last call.
  Strings events() {
    Strings found;
    for (const remediation::Event& note : transaction.events({.past_id = last_event})) {
      last_event = note.id;
      if (note.type.starts_with("part.") || note.type.starts_with("stock.")) {
        found.emplace_back(trim(note.type + " " + text_member(note.data, "serial")));
      }
    }
    return found;
  }

  Store store{*this / "state", "test"};
  Transaction transaction = store.write();
  Strings checks{kInventoryCheck, "load"};
  std::map<std::string, std::map<std::string, double>> wear;  // by serial
  Order order;
  int runs = 0;
  int64_t last_event = 0;
};

TEST_F(Tracking, WearFollowsTheSerialAndItsGrowthIsAnEvent) {
  const auto table = [&] { return replace_all(encode(wear_rows(part("G1"))), "\"", ""); };
  wear["G1"] = {{"dram_corrected_lifetime", 5e9}, {"rows_remapped_uncorrected", 2}};
  wear["G2"] = {{"rows_remapped_uncorrected", 0}};
  EXPECT_THAT(run("a", {"G1", "G2"}), IsEmpty());
  wear["G1"]["dram_corrected_lifetime"] += 30;
  run("a", {"G1", "G2"}, {"gpu1"});
  EXPECT_THAT(events(), IsEmpty());

  wear["G1"] = {{"dram_corrected_lifetime", 5e9 + 31}, {"rows_remapped_uncorrected", 5}};
  EXPECT_THAT(run("b", {"G3", "G1"}), IsEmpty());
  EXPECT_THAT(events(), ElementsAre("part.moved G1", "part.worn G1"));
  EXPECT_THAT(dossier_of(transaction, "G1").history,
              Contains(testing::EndsWith("run run-3: rows_remapped_uncorrected from 2 to 5")));
  const std::string grown = table();
  EXPECT_THAT(grown, testing::ContainsRegex(
                         R"(dram_corrected_lifetime,5000000031,[-0-9]+,\+1,\+31 since .*)"
                         R"(rows_remapped_uncorrected,5,[-0-9]+,\+3,\+3 since)"));
  EXPECT_THAT(part("G3").wear, IsEmpty());

  wear.clear();  // as under MIG, or with a plan that has no gpu-state
  run("b", {"G3", "G1"});
  EXPECT_EQ(table(), grown);
  wear["G1"] = {{"dram_corrected_lifetime", 0}};
  run("b", {"G3", "G1"});
  EXPECT_THAT(dossier_of(transaction, "G1").history.back(), HasSubstr("from 5000000031 to 0"));
}

TEST_F(Tracking, HistoryFollowsTheSerialAndASwapIsAnEvent) {
  run("a", {"G1", "G2"});
  run("a", {"G1", "G2"});
  EXPECT_THAT(events(), IsEmpty());
  run("a", {"G2", "G3"});
  EXPECT_THAT(events(), ElementsAre("part.moved G2", "part.missing G1"));
  run("a", {"G2", "G4"});
  EXPECT_THAT(events(), ElementsAre("part.swapped G3"));
  run("b", {"G3"});
  EXPECT_THAT(events(), ElementsAre("part.moved G3"));
  set_part(transaction, {.serial = "g3", .vendor = "Acme", .warranty_end = "31 Jan 2099"});
  const PartDossier dossier = dossier_of(transaction, "G3");
  EXPECT_EQ(dossier.warranty, "until 2099-01-31, from Acme");
  EXPECT_THAT(
      dossier.history,
      ElementsAre(HasSubstr("in a at 0000:01:00.0"), HasSubstr("passed: run run-3"),
                  HasSubstr("G4 has taken its place"),
                  HasSubstr("from a at 0000:01:00.0 to b at 0000:00:00.0"), HasSubstr("edited")));
}

TEST_F(Tracking, NoSerialAndNoWholeRunProveNothing) {
  run("a", {"G1", "G2", "G3"});
  run("a", {"", "N/A", "0000000000000"});
  run("a", {"SAME", "SAME", "G3"});
  run("b", {"N/A", "SAME", "SAME"});
  conclude(measure("a", gpus({"G1", "-", "-"})), true);
  track_parts(transaction, transaction.host("a"), {});
  EXPECT_THAT(events(), IsEmpty());
  EXPECT_EQ(all_parts(transaction, {.state = PartState::installed}).size(), 3);
}

TEST_F(Tracking, AnHcaIsOnePartWhateverItsPortsAndItsGuidIsNoSwap) {
  const auto hca = [](const std::string& serial) {
    return Parts{
        {.name = kHostPart, .serial = "N/A"},
        {.kind = PartKind::hca, .name = "p0", .serial = serial, .position = "0000:01:00.0"},
        {.kind = PartKind::hca, .name = "p1", .serial = serial, .position = "0000:01:00.1"}};
  };
  conclude(measure("a", hca("MT1"), {"p1"}));
  close("a", Resolution::replaced);  // its cable
  for (const char* serial : {"0c42:a103:0001:0002", "MT1", "MT1"}) {
    EXPECT_THAT(conclude(measure("a", hca(serial))), IsEmpty());
  }
  EXPECT_THAT(events(), IsEmpty());
}

TEST_F(Tracking, HostsThatAreOneMachineMoveNothingAndAnOlderRecordShowsASwap) {
  transaction.save_host({.name = "a", .uri = kEmbeddedUri, .last_seen = gpus({"G0"})});
  transaction.save_host({.name = "b", .uri = "qemu:///system"});
  track_survey(transaction, transaction.host("a"), gpus({"G1"}));
  run("b", {"G1"});
  EXPECT_THAT(events(), ElementsAre("part.swapped G0"));
}

TEST_F(Tracking, AReturnedPartFailsItsHostWhichIsFreedOnceItIsOut) {
  for (const Strings& plan : {Strings{kInventoryCheck, "load"}, Strings{"load"}}) {
    checks = plan;
    const std::string bad = fmt::format("BAD{}", plan.size());
    run("a", {bad, "G2"}, {"gpu0"});
    close("a", Resolution::replaced);
    EXPECT_THAT(run("a", {"G3", "G2"}), IsEmpty());
    EXPECT_EQ(part(bad).trust, PartTrust::faulty);
    EXPECT_THAT(run("b", {"G4", bad}), ElementsAre("gpu1 faulty-part-returned"));
    EXPECT_THAT(events(), Contains("part.returned " + bad));
    EXPECT_EQ(transaction.host("b").state, HostState::quarantined);
    close("b", Resolution::sound);
    EXPECT_THAT(run("b", {"G4", bad}), ElementsAre("gpu1 faulty-part-returned"));
    close("b", Resolution::replaced);
    EXPECT_THAT(run("b", {"G4", "G5"}), IsEmpty());
    EXPECT_EQ(transaction.host("b").state, HostState::available);
    clear_part(transaction, bad, {"repaired by its vendor"});
    EXPECT_THAT(run("b", {"G4", bad}), IsEmpty());
  }
}

TEST_F(Tracking, TheFailureIsInTheFileOnceWhereverItsWriterDied) {
  set_part(transaction, {.serial = "BAD", .kind = "gpu"});
  condemn_part(transaction, "BAD", {"recalled"});
  fs::path file;
  for (size_t lines_lost = 0; lines_lost <= 4; ++lines_lost) {
    const fs::path dir = measure("a", gpus({"BAD"}));
    file = dir / kOcpFile;
    RunFolder first(dir);
    charge_returned_parts(transaction, first);
    Strings lines = split(slurp(file), "\n");
    lines.resize(lines.size() - lines_lost);
    write_file(file, join(lines, "\n") + "\n{\"testStepArt");
    conclude(dir);
    RunFolder again(dir);
    charge_returned_parts(transaction, again);
    const RunRecord stored = ocp::read_run(file).record;
    EXPECT_THAT(codes_of(judge(stored)), ElementsAre("gpu0 faulty-part-returned"));
    EXPECT_EQ(stored.attempts.back().diagnoses.size(), 1);
    EXPECT_EQ(split(slurp(file), "\n").size(), lines.size() + lines_lost + 1);
    EXPECT_THAT(slurp(file), HasSubstr(R"("result":"FAIL")"));
  }
  REQUIRE_REFERENCE_DATA();
  EXPECT_EQ(ocp_schema_faults(file), "");
}

TEST_F(Tracking, ATicketsOnlyPartMustLeaveUnlessTheTicketIsClosedOtherwise) {
  run("a", {"G1", "G2"}, {"gpu0"});
  close("a", Resolution::replaced);
  EXPECT_THAT(run("a", {"G1", "G9"}), ElementsAre("gpu0 part-not-replaced"));
  close("a", Resolution::reseated);
  EXPECT_THAT(run("a", {"G1", "G9"}), IsEmpty());
  EXPECT_EQ(transaction.host("a").state, HostState::available);
}

TEST_F(Tracking, OfSeveralPartsOnlyThoseThatLeftAreFaulty) {
  run("a", {"G1", "G2", "G3"}, {"gpu0", "gpu1", "gpu2"});
  close("a", Resolution::replaced);
  EXPECT_THAT(run("b", {"G3"}), ElementsAre("gpu0 faulty-part-returned"));
  EXPECT_THAT(run("a", {"G8", "G2", "G9"}), IsEmpty());
  EXPECT_EQ(part("G1").trust, PartTrust::faulty);
  EXPECT_EQ(part("G2").trust, PartTrust::sound);
}

TEST_F(Tracking, AGpuThatGaveNoSerialIsKnownByItsSlotAsItWasThen) {
  run("a", {"G1"});
  run("a", {""}, {"gpu0"});
  run("a", {"G2"});
  close("a", Resolution::replaced);
  EXPECT_EQ(part("G1").trust, PartTrust::faulty);
  EXPECT_THAT(run("a", {"G2"}), IsEmpty());
}

TEST_F(Tracking, APartThatIsNotSaidToBeReplacedOrIsTheLabsFailsNothing) {
  run("a", {"G1"}, {"gpu0"});
  close("a", Resolution::unknown);
  EXPECT_THAT(run("a", {"G1"}), IsEmpty());
  transaction.save_host({.name = "b", .emulation = "{}"});
  run("b", {"LAB"}, {"gpu0"});
  close("b", Resolution::replaced);
  EXPECT_THAT(run("b", {"LAB"}), IsEmpty());
}

TEST_F(Tracking, AFailedPartThatIsSwappedOutIsFaultyThoughItsClosingSaidNothing) {
  run("a", {"G1", "G2", "G3", "G4"}, {"gpu0", "gpu1", "gpu2", "gpu3"});
  run("a", {"G5", "G2", "G3", "G6"});
  run("b", {"G4"});
  close("a", Resolution::unknown);
  EXPECT_THAT(run("a", {"G5", "G7", "G3", "G6"}), IsEmpty());
  EXPECT_THAT(part("G1").fault, testing::StartsWith("failed in a under ticket 1"));
  EXPECT_EQ(part("G3").trust, PartTrust::sound) << "it has stayed";
  EXPECT_THAT(run("b", {"G4", "G1", "G2"}),
              ElementsAre("gpu1 faulty-part-returned", "gpu2 faulty-part-returned"));
}

TEST_F(Tracking, AClosingThatSaysNothingCondemnsNoAbsentPartAndExcusesNone) {
  run("a", {"G1", "G2"}, {"gpu0"});
  close("a", Resolution::unknown);
  track_survey(transaction, transaction.host("a"), gpus({"-", "G2"}));
  EXPECT_EQ(part("G1").state, PartState::missing);
  EXPECT_THAT(run("a", {"G1", "G2"}), IsEmpty());

  run("b", {"G3"}, {"gpu0"});
  close("b", Resolution::replaced);
  run("b", {"G3"});
  close("b", Resolution::unknown);
  EXPECT_THAT(run("b", {"G3"}), ElementsAre("gpu0 part-not-replaced"));
}

TEST_F(Tracking, VoidingACampaignClearsOnlyThePartsThatItsTicketCondemned) {
  CampaignBook book(transaction);
  Campaign campaign;
  order.campaign = campaign.id = book.save(campaign);
  book.touch(campaign, "a");
  run("a", {"G1", "G2", "G3"}, {"gpu0", "gpu1", "gpu2"});
  close("a", Resolution::replaced);
  condemn_part(transaction, "G3", {"recalled"});
  run("a", {"G4", "G2", "G5"}, {"gpu1"});
  ASSERT_EQ(part("G1").trust, PartTrust::faulty);
  campaigns::restore_some(transaction, campaign, unix_now_ms());
  EXPECT_EQ(transaction.ticket(1).course.resolution, Resolution::voided);
  EXPECT_EQ(part("G1").trust, PartTrust::sound);
  EXPECT_EQ(part("G3").trust, PartTrust::faulty);
}

TEST_F(Tracking, AnOldInventoryUndoesNoSwap) {
  const SheetText list{"serial,kind,host,position\nOLD,fan,a,2\n"};
  const auto notes = [&] { return import_sheet(transaction, Sheet::inventory, list).notes; };
  const auto fit = [&](const std::string& serial, const std::string& host) {
    add_spare(transaction, {.serial = serial, .kind = "fan"});
    use_spare(transaction, serial, {host, "2"});
  };
  notes();
  fit("NEW", "a");
  EXPECT_THAT(notes(), ElementsAre(HasSubstr("was taken out of a")));
  fit("OLD", "b");
  EXPECT_THAT(notes(), ElementsAre(HasSubstr("was taken out of a")));
  EXPECT_EQ(part("NEW").state, PartState::installed);
  EXPECT_EQ(part("OLD").host, "b");
  fit("OLD", "a");
  EXPECT_THAT(notes(), IsEmpty());
  EXPECT_EQ(part("NEW").state, PartState::removed);
}

TEST_F(Tracking, ASpareThatAListSaysHasFailedIsFaultyUntilItIsCleared) {
  const auto notes = [&](const std::string& rows) {
    const SheetText list{"serial,kind,passed\n" + rows};
    return import_sheet(transaction, Sheet::spares, list).notes;
  };
  notes("P1,psu,yes\n");
  set_minimum(transaction, {.kind = "psu", .minimum = 1});
  EXPECT_THAT(notes("P1,psu,Failed\nP2,psu,fail\nP3,psu,no\n"),
              ElementsAre(HasSubstr("P1 has failed"), HasSubstr("P2 has failed")));
  EXPECT_THAT(events(), ElementsAre("part.faulty P1", "part.faulty P2", "stock.low"));
  EXPECT_EQ(stock_levels(transaction).at(0).untested, 1);
  clear_part(transaction, "P1", {"repaired"});
  add_spare(transaction, {"P1"});
  EXPECT_THAT(notes("P1,psu,failed\n"), ElementsAre(HasSubstr("was cleared once")));
  EXPECT_EQ(part("P1").trust, PartTrust::sound);
}

TEST_F(Tracking, APowerSupplyThatATicketReplacedFailsTheHostThatAnInventoryHasItIn) {
  const auto list_in = [&](const std::string& host) {
    const std::string text = "serial,kind,host,position\nP1,psu," + host + ",1\n";
    return import_sheet(transaction, Sheet::inventory, {text}).notes;
  };
  list_in("a");
  transaction.save_ticket(
      {.host = "a",
       .faults = {{finding_on({.name = "psu 1"}, Verdict::inconclusive, "by hand", "", "hums")}},
       .opened_ms = unix_now_ms()});
  close("a", Resolution::replaced);
  EXPECT_THAT(events(), ElementsAre("part.faulty P1"));
  EXPECT_THAT(list_in("a"), ElementsAre(HasSubstr("must not be in a")));
  EXPECT_THAT(run("a", {"G1"}), IsEmpty()) << "that list is only out of date";
  EXPECT_THAT(list_in("b"), ElementsAre(HasSubstr("will fail b")));
  EXPECT_THAT(events(), ElementsAre("part.moved P1", "part.returned P1"));
  EXPECT_THAT(run("b", {"G2"}), ElementsAre("host faulty-part-returned"));
  close("b", Resolution::replaced);
  list_in("b");
  EXPECT_THAT(run("b", {"G2"}), IsEmpty());
  EXPECT_EQ(transaction.host("b").state, HostState::available);
}

TEST_F(Tracking, ATicketMayNameAPartThatOnlyAnInventoryKnowsYet) {
  import_sheet(transaction, Sheet::inventory, {"serial,kind,host\nG1,gpu,a\n"});
  transaction.save_ticket(
      {.host = "a", .faults = {{finding_on({.name = "g1"}, Verdict::inconclusive, "", "", "")}}});
  close("a", Resolution::replaced);
  EXPECT_THAT(run("b", {"G1"}), ElementsAre("gpu0 faulty-part-returned"));
}

TEST_F(Tracking, ASpareCountsOnceItHasPassedAndIsUsedWhenSeen) {
  const auto ready = [&] { return stock_levels(transaction).at(0).ready; };
  const auto used = [&] { return PartBook(transaction).spares_used(0, INT64_MAX).size(); };
  add_spare(transaction, {.serial = "S1", .kind = "GPU"});
  set_minimum(transaction, {.kind = "gpu", .minimum = 1});
  add_spare(transaction, {.serial = "S2", .kind = "gpu"});
  EXPECT_THAT(events(), ElementsAre("stock.low"));
  EXPECT_THAT(refusal([&] { test_spare(transaction, "S1", {"pass"}); }),
              HasSubstr("only in a run"));
  checks = {kInventoryCheck};
  run("a", {"S1"});
  add_spare(transaction, {"S1"});
  EXPECT_EQ(ready(), 0);
  checks = {"load"};
  run("a", {"S1", "S2"}, {"gpu1"});
  add_spare(transaction, {"S2"});
  add_spare(transaction, {"S1"});
  EXPECT_EQ(ready(), 1);
  EXPECT_EQ(used(), 0);
  EXPECT_EQ(events().back(), "stock.restored");
  run("b", {"S1"});
  run("b", {"S1"});
  EXPECT_THAT(events(), ElementsAre("part.used S1", "stock.low"));
  EXPECT_EQ(used(), 1);
}

TEST_F(Tracking, DriftIsAmongTheSameModelAndOutlastsARunThatReadsNoFirmware) {
  Parts parts = gpus({"G1", "G2", "G3"});
  parts[1].firmware = parts[2].firmware = "96.1";
  parts[3].model = "H200";
  parts[3].firmware = "97.0";
  track_survey(transaction, transaction.host("a"), parts);
  const StateReader no_agents = [](const auto& look) { look(remediation::State()); };
  EXPECT_THAT(find_drift(transaction, {}, no_agents).drift, IsEmpty());
  parts[2].firmware = "96.2";
  track_survey(transaction, transaction.host("a"), parts);
  parts = gpus({"G4"});
  parts[1].firmware = "96.1";
  track_survey(transaction, transaction.host("b"), parts);
  run("a", {"G1", "G2"});
  const std::vector<Drift> drift = find_drift(transaction, {.pool = "Default"}, no_agents).drift;
  ASSERT_EQ(drift.size(), 1);
  EXPECT_EQ(drift[0].usual, "96.1");
  EXPECT_THAT(drift[0].versions.at(1).where, ElementsAre("a (0000:01:00.0)"));
  EXPECT_THAT(dossier_of(transaction, "G2").history, Contains(HasSubstr("from 96.1 to 96.2")));
}

}  // namespace
}  // namespace requal
