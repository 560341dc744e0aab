#include "orchestrator/remediation/replay.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "orchestrator/remediation/decision.hpp"
#include "platform/error.hpp"

namespace requal::remediation {
namespace {

using Status = TaskResult::Status;

constexpr const char* kCluster = "replay";
constexpr const char* kPerson = "a person";

struct Machine {
  NodeView view;
  int64_t cordoned_ms = 0;
  std::set<const PastFault*> faults;  // that a repair mends, and that it has now
  bool is_counted_out = false;
  bool is_counted_exposed = false;
};

class Replay {
 public:
  Replay(const Trace& trace, const Policy& policy, const Assumptions& assumptions,
         const health::FaultCatalog& catalog)
      : assumptions_(assumptions), engine_(catalog) {
    for (const PastFault& fault : trace.faults) {
      ++result_.faults;
      machines_.try_emplace(fault.node);
      last_ms_ = std::max({last_ms_, fault.start_ms, fault.end_ms});
      if (!catalog.entries().contains(fault.fault) ||
          catalog.find(fault.fault).fix == health::Fix::none) {
        ++result_.unmapped;
        continue;
      }
      at(fault.start_ms, [this, &fault] { start(fault); });
      if (fault.end_ms != 0) {
        at(fault.end_ms, [this, &fault] { end(fault); });
      }
    }
    for (int number = 0; std::ssize(machines_) < trace.nodes; ++number) {
      machines_.try_emplace(fmt::format("healthy-{}", number));
    }
    NodesSeen all{.cluster = kCluster, .is_all = true};
    for (auto& [name, machine] : machines_) {
      all.views.push_back(machine.view = {.name = name, .is_ready = true, .boot_id = "first"});
    }
    tell(Configured{kCluster, ProviderTraits{.repeats_safely = true}});
    tell(PolicySet{kCluster, kPerson, policy});
    tell(all);
  }

  ReplayResult run(const std::optional<Deadline>& deadline) {
    for (last_ms_ += 2 * kDayMs;;) {
      if (deadline && deadline->passed()) {
        throw TimeoutError("the replay took too long");
      }
      const int64_t wake_ms = engine_.next_wake_ms();
      const bool wakes = wake_ms != 0 && (agenda_.empty() || wake_ms < agenda_.begin()->first);
      if ((!wakes && agenda_.empty()) || (wakes ? wake_ms : agenda_.begin()->first) > last_ms_) {
        return result_;
      }
      pass_time_until(wakes ? wake_ms : agenda_.begin()->first);
      if (wakes) {
        tell(Tick{});
      } else {
        agenda_.extract(agenda_.begin()).mapped()();
      }
    }
  }

 private:
  void at(int64_t at_ms, std::function<void()> event) { agenda_.emplace(at_ms, std::move(event)); }

  void pass_time_until(int64_t then_ms) {
    const double hours = static_cast<double>(then_ms - std::exchange(now_ms_, then_ms)) / kHourMs;
    result_.node_hours_out += hours * out_;
    result_.node_hours_exposed += hours * exposed_;
    result_.most_out = std::max(result_.most_out, out_);
  }

  void recount(Machine& machine) {
    const auto count = [](int& total, bool& is_counted, bool counts) {
      total += (counts ? 1 : 0) - (std::exchange(is_counted, counts) ? 1 : 0);
    };
    count(out_, machine.is_counted_out, machine.view.is_cordoned);
    count(exposed_, machine.is_counted_exposed,
          !machine.view.is_cordoned && !machine.faults.empty());
  }

  Signalled signal_of(const PastFault& fault, bool holds) const {
    return {kCluster, fault.node, {"trace", fault.fault, fault.device, "", now_ms_}, holds};
  }

  void start(const PastFault& fault) {
    Machine& machine = machines_.at(fault.node);
    machine.faults.insert(&fault);
    recount(machine);
    tell(signal_of(fault, true));
  }

  // Whatever ended it then, a fatal event included, ends it here.
  void end(const PastFault& fault) {
    if (Machine& machine = machines_.at(fault.node); machine.faults.erase(&fault) > 0) {
      recount(machine);
      tell(AlertCleared{kCluster, fault.node, kPerson, fault.fault, fault.device});
      tell(signal_of(fault, false));
    }
  }

  Reply tell(const Input& input) {
    Reply reply;
    try {
      reply = engine_.apply(input, now_ms_);
    } catch (const Refusal&) {
      // Ignored: the repair or the alert has ended before the person came to it.
    }
    const Changes changes = engine_.take_changes();
    std::ranges::for_each(changes.events, std::bind_front(&Replay::hear, this));
    for (const Task& task : changes.tasks) {
      at(now_ms_, [this, task] { carry_out(task); });
    }
    return reply;
  }

  void hear(const Event& event) {
    result_.withdrawn += event.type == "repair.withdrawn" ? 1 : 0;
    result_.approvals += event.type == "repair.approved" ? 1 : 0;
    if (event.type == "breaker.opened") {
      ++result_.breaker_openings;
      at(now_ms_ + assumptions_.answer_ms, [this] { tell(BreakerReset{kCluster, kPerson}); });
    } else if (event.type == "repair.held") {
      at(now_ms_ + assumptions_.answer_ms, [this, event] {
        const auto& repair = engine_.state().nodes.at(Node::key_of(kCluster, event.node)).repair;
        if (repair && repair->id == event.repair && repair->held_by == "consent") {
          tell(Answered{.repair = event.repair, .actor = kPerson, .expected = repair->action});
        }
      });
    }
  }

  void act(const Task& task, Machine& machine) {
    const auto& repair = engine_.state().nodes.at(task.subject).repair;
    ++result_.repairs;
    ++result_.actions[name_of(task.order.action)];
    result_.automatic += repair && !repair->is_approved_by_person ? 1 : 0;
    at(now_ms_ + assumptions_.action_ms, [this, task, &machine] {
      machine.view.boot_id = task.order.key;
      for (const PastFault* fault : std::set(machine.faults)) {
        if (remedy_for({.action = engine_.catalog().find(fault->fault).fix}) <= task.order.action) {
          machine.faults.erase(fault);
          recount(machine);
          tell(signal_of(*fault, false));
        }
      }
      tell(TaskEnded{task});
    });
  }

  void carry_out(const Task& task) {
    Machine& machine = machines_.at(task.order.node);
    const bool is_busy = now_ms_ < machine.cordoned_ms + assumptions_.job_ms;
    TaskResult result;
    if (task.kind == TaskKind::cordon || task.kind == TaskKind::uncordon) {
      machine.view.is_cordoned = task.kind == TaskKind::cordon;
      machine.view.cordon_mark = machine.view.is_cordoned ? task.mark : "";
      machine.cordoned_ms = now_ms_;
      recount(machine);
    } else if (task.kind == TaskKind::await_idle) {
      result.status = is_busy ? Status::not_yet : Status::done;
    } else if (task.kind == TaskKind::look || task.kind == TaskKind::announce_move) {
      result.status = Status::done;
    } else if (!tell(TaskBegins{task, machine.view}).may_begin) {
      result.status = Status::not_yet;
    } else if (task.kind == TaskKind::act) {
      act(task, machine);
      return;
    } else {
      result_.jobs_interrupted += is_busy ? 1 : 0;
      machine.cordoned_ms = now_ms_ - assumptions_.job_ms;
    }
    result.view = machine.view;
    tell(TaskEnded{task, result});
  }

  Assumptions assumptions_;
  Engine engine_;
  std::map<std::string, Machine> machines_;
  int out_ = 0;
  int exposed_ = 0;  // faulty, and not cordoned
  std::multimap<int64_t, std::function<void()>> agenda_;
  int64_t now_ms_ = 0;
  int64_t last_ms_ = 0;
  ReplayResult result_;
};

}  // namespace

ReplayResult replay(const Trace& trace, const Policy& policy, const Assumptions& assumptions,
                    const health::FaultCatalog& catalog, const std::optional<Deadline>& deadline) {
  return Replay(trace, policy, assumptions, catalog).run(deadline);
}

}  // namespace requal::remediation
