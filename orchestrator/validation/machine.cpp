#include "orchestrator/validation/machine.hpp"

#include <algorithm>

namespace requal {
namespace {

void enter(Journal& journal, Step step) {
  journal.step = step;
  journal.pending.clear();
  const std::string& subject = journal.hosts.at(0).name;
  for (RunHost& host : journal.hosts) {
    if (step == Step::recording) {
      journal.pending.push_back({Action::record_host, host.name});
    } else if (step == Step::booting) {
      host.may_have_vm = true;  // journalled first, so that no death can hide a VM
      journal.pending.push_back({Action::boot_vm, host.name});
    } else if (step == Step::checking) {
      journal.pending.push_back({Action::run_plan, host.name});
    } else if (step == Step::tearing_down && host.may_have_vm) {
      journal.pending.push_back({Action::remove_vm, host.name});
    }
  }
  if (step == Step::judging) {
    journal.pending.push_back({Action::judge, subject});
  } else if (step == Step::tearing_down && journal.pending.empty()) {
    enter(journal, Step::judging);
  }
}

Step step_after(const Journal& journal) {
  switch (journal.step) {
    case Step::recording:
      return Step::booting;
    case Step::booting:
      return Step::checking;
    case Step::checking:
      return Step::tearing_down;
    case Step::tearing_down:
      return std::ranges::any_of(journal.hosts, &RunHost::may_have_vm) ? Step::held : Step::judging;
    default:
      return Step::finished;
  }
}

void abort(Journal& journal, const std::string& reason) {
  journal.abort_reason = reason;
  enter(journal, Step::tearing_down);
}

}  // namespace

Journal begin_validation(std::vector<RunHost> hosts) {
  Journal journal{.hosts = std::move(hosts)};
  enter(journal, Step::recording);
  return journal;
}

Journal decide(Journal journal, const ValidationEvent& event) {
  const bool results_are_in = journal.step >= Step::tearing_down;
  if (event.kind == ValidationEvent::Kind::taken_over) {
    if (!results_are_in) {
      abort(journal, event.reason);
    } else if (journal.step == Step::held) {
      enter(journal, Step::tearing_down);
    }
    return journal;
  }
  const bool failed = event.kind == ValidationEvent::Kind::failed;
  // Judging has no other way out, so it stays pending until it succeeds.
  if ((failed && journal.step == Step::judging) || std::erase(journal.pending, event.effect) == 0) {
    return journal;
  }
  const bool is_of_peer = event.effect.host != journal.hosts.front().name;
  if (event.effect.action == Action::remove_vm) {
    RunHost& host = *std::ranges::find(journal.hosts, event.effect.host, &RunHost::name);
    host.may_have_vm = failed;
    host.stuck_reason = failed ? event.reason : "";
    host.given_back = is_of_peer && !failed;
  } else if (failed) {
    journal.peer_let_down = is_of_peer && !event.is_interruption;
    abort(journal, journal.peer_let_down
                       ? "its peer " + event.effect.host + " dropped out: " + event.reason
                       : event.reason);
    return journal;
  } else if (event.effect.action == Action::run_plan && is_of_peer) {
    journal.pending.push_back({Action::remove_vm, event.effect.host});
  } else if (event.effect.action == Action::run_plan) {
    journal.pending.clear();
  }
  if (journal.pending.empty()) {
    enter(journal, step_after(journal));
  }
  return journal;
}

}  // namespace requal
