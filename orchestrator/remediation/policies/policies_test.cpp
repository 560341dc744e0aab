#include "orchestrator/remediation/policies/preview.hpp"
#include "platform/testing.hpp"

namespace requal::policies {
namespace {

using remediation::Mode;

const health::FaultCatalog& catalog() {
  static const health::FaultCatalog kCatalog;
  return kCatalog;
}

Policy policy_of(const std::string& lines) {
  return remediation::read_policy("version: 1\n" + lines + "\nend: true", "policy", catalog());
}

ChecklistFault row_for(const std::string& name, const Policy& policy) {
  const auto rows = checklist_of(policy, catalog());
  return *std::ranges::find(rows, name, &ChecklistFault::name);
}

// The lines between `version` and `end`, after an edit that must have been made in place.
std::string after(const PolicyEdit& edit, const std::string& lines) {
  const EditedPolicy edited = edit_policy("version: 1\n" + lines + "end: true", edit, catalog());
  EXPECT_THAT(edited.notices, IsEmpty());
  return replace_all(replace_all(edited.text, "version: 1\n", ""), "end: true", "");
}

TEST(Checklist, ABoxIsTickedJustWhereTheEngineGoesAheadByItself) {
  const Policy policy = policy_of(R"(automatic:
  - {faults: [119, 79, xfs-shutdown]}
  - {faults: [64, 95], detectors: sentinel, up_to: migrate}
  - {detectors: other, up_to: migrate}
  - {nodes: "batch-*", up_to: reprovision})");
  const auto goes_ahead = [](const Policy& under, const std::string& fault, const char* node) {
    const remediation::Trace trace{.nodes = 2, .faults = {{node, fault, "0000:3b:00.0", kDayMs}}};
    return remediation::replay(trace, under, {}, catalog()).automatic > 0;
  };
  const Policy all = policy_of("automatic: [{up_to: migrate}]");
  int compared = 0;
  for (const ChecklistFault& row : checklist_of(policy, catalog())) {
    // A replay has one signal of each fault, and some need more. Most SXids are alike.
    if (row.action >= Remedy::reboot && row.code < 11010 && !row.needs_its_line &&
        catalog().find(row.name).times == 1) {
      ASSERT_TRUE(goes_ahead(all, row.name, "n1")) << row.name;
      EXPECT_EQ(row.is_automatic, goes_ahead(policy, row.name, "n1")) << row.name;
      EXPECT_EQ(is_automatic_on(row, "batch-1"), goes_ahead(policy, row.name, "batch-1"))
          << row.name;
      ++compared;
    }
  }
  EXPECT_GT(compared, 50);
  EXPECT_EQ(row_for("xid-79", policy).up_to, Remedy::reboot);
  EXPECT_EQ(row_for("port-outlier", policy).action, Remedy::withdraw);
  EXPECT_TRUE(row_for("xid-154", policy).needs_its_line);
  EXPECT_EQ(row_for("sxid-10001", policy).action, Remedy::migrate);
  EXPECT_EQ(row_for("xid-13", policy).action, Remedy::none);
}

TEST(Checklist, AnEditLeavesAllElseByteForByte) {
  const std::string head = "# Ours – für alle\nNames: {GpuLost: 79}\n\nAutomatic:\n";
  const std::string rest = "  # batch work can be moved\n  - nodes: 'batch-*'\n    faults: [95]\n";
  EXPECT_EQ(after({.automatic = {{"95", false}, {"xid-120", true}, {"Xid 79", true}},
                   .mode = Mode::shadow,
                   .wait_ms = 90 * kMinuteMs,
                   .never_interrupts = true},
                  head + "  - {faults: [119, Xid 95]}  # safe\n" + rest +
                      "wait:\n  limit: \"4 h\"  # agreed\nguards: {per_pool: 2}\n"),
            head + "  - {faults: [119, 120]}  # safe\n" + rest +
                "  - {faults: [79], up_to: migrate}\n"
                "wait:\n  limit: 90 min  # agreed\n  do_not_interrupt: true\n"
                "guards: {per_pool: 2}\nmode: shadow\n");
}

TEST(Checklist, EachFormOfListIsChangedInPlace) {
  const PolicyEdit swap{.automatic = {{"119", false}, {"120", true}}};
  EXPECT_EQ(after(swap, "automatic: [{faults: 119}]\n"), "automatic: [{faults: [120]}]\n");
  EXPECT_EQ(after(swap, "automatic: []\n"), "automatic: [{faults: [120], up_to: reboot}]\n");
  EXPECT_EQ(after(swap, "automatic:\n- faults:\n  - 119\n  - 95 # ecc\n"),
            "automatic:\n- faults:\n  - 95 # ecc\n  - 120\n");
  EXPECT_EQ(after(swap, "automatic:\n- faults: [119, # gsp\n    95,]\n"),
            "automatic:\n- faults: [ # gsp\n    95, 120,]\n");
  EXPECT_EQ(after({.automatic = {{"79", true}, {"119", true}}, .checkpoint_ms = kHourMs}, ""),
            "automatic:\n  - {faults: [119], up_to: reboot}\n  - {faults: [79], up_to: migrate}\n"
            "wait: {checkpoint_interval: 1 h}\n");
  EXPECT_EQ(after({.wait_ms = 0, .checkpoint_ms = 1500}, "wait: {}\n"),
            "wait: {limit: 0 h, checkpoint_interval: 1500 ms}\n");
  EXPECT_EQ(
      edit_policy("\xEF\xBB\xBFversion: 1\r\nend: true\r\n", {.mode = Mode::shadow}, catalog())
          .text,
      "\xEF\xBB\xBFversion: 1\r\nmode: shadow\r\nend: true\r\n");
  EXPECT_EQ(edit_policy(R"({"version": 1, "end": true})", {.mode = Mode::shadow}, catalog()).text,
            R"({"version": 1, mode: shadow, "end": true})");
}

TEST(Checklist, APolicyWithNoVersionAndNoEndIsEditedToo) {
  const std::string bare = "# Ours: careful.\nautomatic: [{faults: [119], up_to: reboot}]";
  const auto edited = [&](const PolicyEdit& edit) {
    return edit_policy(bare, edit, catalog()).text;
  };
  EXPECT_EQ(edited({.mode = Mode::shadow}), bare + "\nmode: shadow");
  EXPECT_EQ(edited({.automatic = {{"119", false}}}), "# Ours: careful.\nautomatic: []\n");
  EXPECT_EQ(edited({.automatic = {{"119", false}}, .mode = Mode::shadow}),
            "# Ours: careful.\nmode: shadow");
}

TEST(Checklist, AnEntryThatLosesItsLastFaultNeverWidensToAll) {
  const PolicyEdit untick{.automatic = {{"119", false}}};
  EXPECT_EQ(
      after(untick, "automatic:\n  - faults: 119 # gsp\n    up_to: migrate\n  - {faults: 95}\n"),
      "automatic:\n  # gsp\n  - {faults: 95}\n");
  EXPECT_EQ(after(untick, "automatic:\n  - faults: [119]\n    detectors: sentinel\n"),
            "automatic:\n  - detectors: sentinel\n");
  EXPECT_EQ(after(untick, "automatic:\n  - {faults: [119, 119]}\n"), "");
}

TEST(Checklist, UntickingUnderAnEntryForEveryFaultNamesTheOthersAndSaysSo) {
  const std::string lines = "automatic:\n  - up_to: migrate # all";
  const EditedPolicy edited = edit_policy("version: 1\n" + lines + "\nend: true",
                                          {.automatic = {{"79", false}}}, catalog());
  EXPECT_THAT(edited.notices, ElementsAre(HasSubstr("no longer covers")));
  EXPECT_THAT(edited.text, HasSubstr(lines + "\n    faults: [46, 48, "));
  for (const std::string& line : split(edited.text, "\n")) {
    EXPECT_LE(line.size(), 100);
  }
  for (const ChecklistFault& row : checklist_of(edited.policy, catalog())) {
    EXPECT_EQ(row.is_automatic, row.action != Remedy::none && row.name != "xid-79") << row.name;
  }
}

TEST(Checklist, APolicyWithAnAnchorIsWrittenAnewAndSaysSo) {
  const EditedPolicy edited = edit_policy(R"(version: 1
automatic:
  - {faults: &gsp [119, 120]}  # ours
  - {faults: *gsp, nodes: "*-batch", up_to: migrate}
end: true)",
                                          {.automatic = {{"119", false}}}, catalog());
  EXPECT_THAT(edited.notices, ElementsAre(HasSubstr("written anew")));
  EXPECT_EQ(edited.text, R"(# ours
version: 1
automatic:
  - {faults: [120]}
  - {faults: [119, 120], nodes: "*-batch", up_to: migrate}
end: true
)");
}

TEST(Checklist, ABadEditSaysWhy) {
  const auto refusal_of = [](const PolicyEdit& edit) {
    return refusal([&] { edit_policy("", edit, catalog()); });
  };
  EXPECT_THAT(refusal_of({.automatic = {{"hung-tsak", true}}}), HasSubstr("'hung-task'"));
  EXPECT_THAT(refusal_of({.automatic = {{"13", true}}}), HasSubstr("xid-13 calls for no repair"));
  EXPECT_EQ(refusal_of({.wait_ms = 25 * kHourMs}), "the wait must be from 0 to 24 h");
}

TEST(Preview, CountsWhatChangesHandsOnlyWhereItWouldAndKeepsToItsBounds) {
  const Policy present = policy_of("automatic: [{faults: 95}, {nodes: 'batch-*'}]");
  const Policy proposed = policy_of("automatic: [{faults: 119}, {nodes: 'batch-*'}]");
  remediation::Trace trace{.nodes = 20};
  for (const char* node : {"n1", "n2", "batch-1"}) {
    trace.faults.push_back({node, "xid-119", "", (std::ssize(trace.faults) + 1) * kDayMs});
  }
  const Comparison it = compare(trace, present, proposed, catalog(), Deadline(Seconds(60)));
  EXPECT_EQ(encode(it.hand_overs),
            encode(std::vector<HandOver>{{"xid-119", Remedy::reboot, true, 2},
                                         {"xid-95", Remedy::reboot, false, 0}}));
  EXPECT_EQ(it.present.value_or(remediation::ReplayResult()).approvals, 2);
  EXPECT_EQ(it.proposed.value_or(remediation::ReplayResult()).automatic, 3);

  trace.faults.resize(Comparison::kMostFaults + 1, {"n1", "xid-119", "", 9 * kDayMs});
  const Comparison hurried = compare(trace, present, proposed, catalog(), Deadline(Seconds(0)));
  EXPECT_TRUE(hurried.is_cut_short);
  EXPECT_EQ(hurried.since_ms, 2 * kDayMs);
  EXPECT_FALSE(hurried.present || hurried.proposed);
  EXPECT_EQ(hurried.hand_overs.at(0).times, Comparison::kMostFaults - 1);
}

}  // namespace
}  // namespace requal::policies
