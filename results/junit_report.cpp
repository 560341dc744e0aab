#include <algorithm>
#include <sstream>

#include <fmt/format.h>
#include <pugixml.hpp>

#include "platform/clock.hpp"
#include "results/reports.hpp"

namespace requal {
namespace {

void set(pugi::xml_node node, const char* name, const std::string& value) {
  node.append_attribute(name) = printable(value).c_str();
}

// One test case for each check on each part, and one for each finding that is about neither.
std::vector<Outcome> cases_of(const Judgement& judgement) {
  std::vector<Outcome> cases = judgement.outcomes;
  for (const Finding& finding : judgement.findings) {
    if (std::ranges::none_of(cases, [&](const Outcome& each) {
          return each.check == finding.check && each.part == finding.part;
        })) {
      cases.push_back({.check = finding.check, .part = finding.part, .verdict = finding.verdict});
    }
  }
  return cases;
}

void add_case(pugi::xml_node suite, const Outcome& outcome, const Judgement& judgement) {
  pugi::xml_node test = suite.append_child("testcase");
  set(test, "classname", outcome.check);
  set(test, "name", outcome.part);
  set(test, "time", fmt::format("{:.3f}", outcome.duration_s));
  if (outcome.verdict == Verdict::pass) {
    return;
  }
  Strings lines;
  for (const Finding& finding : judgement.findings) {
    if (finding.check == outcome.check && finding.part == outcome.part) {
      lines.push_back(describe(finding));
    }
  }
  // Not `skipped`, which CI servers show as green.
  pugi::xml_node trouble =
      test.append_child(outcome.verdict == Verdict::fail ? "failure" : "error");
  set(trouble, "type", name_of(outcome.verdict));
  set(trouble, "message", lines.empty() ? "the check did not finish on this part" : lines.front());
  trouble.text() = join(lines, "\n").c_str();
}

}  // namespace

std::string junit_report(const RunRecord& record, const Judgement& judgement) {
  const std::vector<Outcome> cases = cases_of(judgement);
  const auto count = [&](Verdict verdict) {
    return std::to_string(std::ranges::count(cases, verdict, &Outcome::verdict));
  };
  pugi::xml_document document;
  pugi::xml_node suite = document.append_child("testsuites").append_child("testsuite");
  set(suite, "name", "requal " + record.header.criteria.plan);
  set(suite, "hostname", record.header.host);
  set(suite, "timestamp", format_time(record.started_ms).substr(0, 19));
  set(suite, "time",
      fmt::format("{:.3f}", static_cast<double>(record.ended_ms - record.started_ms) / 1000));
  set(suite, "tests", std::to_string(cases.size()));
  set(suite, "failures", count(Verdict::fail));
  set(suite, "errors", count(Verdict::inconclusive));
  pugi::xml_node properties = suite.append_child("properties");
  const auto add_property = [&](const std::string& name, const std::string& value) {
    const pugi::xml_node property = properties.append_child("property");
    set(property, "name", name);
    set(property, "value", value);
  };
  add_property("verdict", name_of(judgement.verdict));
  add_property("emulated", record.header.emulated ? "true" : "false");
  for (const std::string& text : judgement.not_checked) {
    add_property("not_checked", text);
  }
  for (const Outcome& outcome : cases) {
    add_case(suite, outcome, judgement);
  }
  std::ostringstream text;
  document.save(text, "  ");
  return text.str();
}

}  // namespace requal
