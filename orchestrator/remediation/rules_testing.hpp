#pragma once
// For the tests of the rules of docs/remediation.md: 30 nodes, 3 spares, and time that passes.
#include "orchestrator/remediation/testing.hpp"
#include "platform/testing.hpp"

namespace requal::remediation {

using Answer = Answered::Answer;

inline constexpr const char* kAllAutomatic = "automatic: [{up_to: migrate}]\n";

class Rules : public testing::Test, public World {
 protected:
  Rules() { build(30, 3); }

  void report(const std::string& name) {
    tell(report_of(name));
    run_tasks();
  }
  void fault(const std::string& name, const std::string& what) {
    strike(name, what);
    report(name);
  }
  void show(const std::string& name) {
    tell(NodesSeen{kCluster, {nodes.at(name).view}});
    run_tasks();
  }
  // A node that has reported goes on doing so.
  void pass(int minutes) {
    for (const int step = minutes > 40 ? 10 : 1; minutes > 0; minutes -= step) {
      now_ms += std::min(step, minutes) * kMinuteMs;
      for (const auto& [name, node] : nodes) {
        if (!record_of(name).chart.report.name.empty() && !node.is_silent) {
          tell(report_of(name));
        }
      }
      tell(Tick{.forgets_the_old = true});
      run_tasks();
    }
  }
  void answer(int64_t id, Answer what = Answer::approve, Remedy action = Remedy::none,
              bool skips_wait = false) {
    tell(Answered{id, "ann", what, "", action, Remedy::none, skips_wait});
    run_tasks();
  }
  Reply ask(const std::string& name, Remedy action, const std::string& id, bool is_person = false,
            const std::string& evidence = "seen") {
    const Reply reply =
        tell(Requested{kCluster, name, {action, "sentinel", is_person, false, id, evidence}});
    run_tasks();
    return reply;
  }
  // "migrate recommended consent"
  [[nodiscard]] std::string standing(int64_t id) const {
    const Repair& repair = repairs.at(id);
    return std::string(
        trim(join({name_of(repair.action), name_of(repair.phase), repair.held_by}, " ")));
  }
  [[nodiscard]] Strings said(const std::string& type) const {
    Strings texts;
    for (const Event& event : events) {
      if (event.type == type) {
        texts.push_back(event.actor + ": " + event.text);
      }
    }
    return texts;
  }
  [[nodiscard]] Breaker breaker() const { return engine->breaker_of(kCluster); }
  void host_reports(const std::string& host, const std::vector<health::Episode>& episodes,
                    const std::vector<health::Guest>& guests) {
    tell(Reported{
        "",
        {.name = host, .boot_id = "b", .sent_ms = now_ms, .episodes = episodes, .guests = guests}});
    run_tasks();
  }
};

}  // namespace requal::remediation
