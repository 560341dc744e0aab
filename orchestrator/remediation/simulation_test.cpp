// The production engine, executor and queue under seeded misfortune. REQUAL_SEEDS=FIRST-LAST runs
// others.
#include <random>

#include "orchestrator/remediation/testing.hpp"
#include "platform/testing.hpp"

namespace requal::remediation {
namespace {

using Answer = Answered::Answer;

constexpr int kNodes = 8;
constexpr int kSteps = 160;

// Not a std::exception, so that the executor cannot take it for a failed task.
struct Violation {
  std::string invariant;
};

class Simulation final : public World {
 public:
  Simulation(uint64_t seed, const Guards& with_guards) : random_(seed) {
    provider_traits = chance(75) ? ProviderTraits{true, true} : ProviderTraits{};
    build(kNodes, pick(3), with_guards);
    validations_at_once = 1 + pick(2);
    policy.cordons_at_once = chance(70);
    policy.requeues_jobs = chance(20);
    policy.power_cycles = chance(50);
    policy.most_out_percent = 12 * (1 + pick(4));
    if (chance(70)) {
      policy.automatic = {{.up_to = static_cast<Remedy>(2 + pick(3))}};
    }
    tell(PolicySet{kCluster, "admin", policy});
    for (auto& [name, node] : nodes) {
      node.has_job = chance(50);
      tell(report_of(name));
    }
  }

  void live() {
    for (int step = 0; step < kSteps; ++step) {
      happen(fmt::format("n{}", pick(kNodes)));
      deliver_some();
      work_a_little();
      now_ms += chance(85) ? pick(20) * kSecondMs : pick(40) * kMinuteMs;
      tell(Tick{.forgets_the_old = true});
    }
    calm_down();
  }

 private:
  bool chance(int percent) { return pick(100) < percent; }
  int pick(int below) { return static_cast<int>(random_() % below); }
  static void expect(bool holds, const char* invariant) {
    if (!holds) {
      throw Violation{invariant};
    }
  }
  void try_to(const Input& input) {
    try {
      tell(input);
    } catch (const Refusal&) {
      // Ignored: people ask for what cannot be had.
    }
  }

  void happen(const std::string& name) {
    FakeNode& node = nodes.at(name);
    const int what = pick(100);
    if (what < 14 && node.episodes.size() < 3) {
      const Strings faults{"xid-79", "xid-119", "xid-48", "memory-pressure", "filesystem-read-only",
                           "xid-13"};
      strike(name, faults[pick(6)]);
      hosts[node.host].verdict = static_cast<Verdict>(chance(70) ? 0 : pick(3));
    } else if (what < 24) {
      std::erase_if(node.episodes, [](const auto& episode) { return episode.is_condition; });
    } else if (what < 32) {
      node.has_job = !node.has_job && !node.view.is_cordoned;
    } else if (what < 35) {
      restart(chance(5));
      results_.clear();
    } else if (what < 47) {
      meddle(name, node);
    } else if (what < 72) {
      approve(name);
    } else if (what < 84) {
      want_a_host(std::next(hosts.begin(), pick(static_cast<int>(hosts.size())))->first);
    }
    if (!node.is_silent) {
      in_flight_.emplace_back(report_of(name));
    }
    in_flight_.emplace_back(NodesSeen{kCluster, {node.view}});
  }

  void want_a_host(const std::string& name) {
    if (name.empty() || hosts.at(name).state == "allocated") {
      return;
    }
    if (chance(25)) {
      hosts.at(name).is_held = !hosts.at(name).is_held;
    } else {
      const std::array origins{Origin::person, Origin::ticket, Origin::window, Origin::campaign};
      enqueue(
          {.host = name, .origin = origins.at(pick(4)), .choices = {.takes_no_peer = chance(20)}});
    }
  }

  void approve(const std::string& name) {
    const std::optional<Repair> repair = record_of(name).repair;
    if (repair && repair->acted_ms == 0 && is_calm_ && nodes.at(name).is_silent) {
      tell(Answered{repair->id, "person", Answer::reject});  // nothing will bring it back
    } else if (repair && repair->acted_ms == 0) {
      const Remedy choice =
          is_calm_ || chance(85) ? Remedy::none : static_cast<Remedy>(2 + pick(4));
      const bool skips = !is_calm_ && chance(15);
      Remedy& approved = approved_[repair->id];
      approved =
          std::max({approved, choice, choice == Remedy::none ? repair->action : Remedy::none});
      answers_warnings_[repair->id] |= repair->recommended == Remedy::withdraw;
      skipped_[repair->id] = skipped_[repair->id] || skips;
      tell(Answered{repair->id, "person", Answer::approve, "", choice, repair->action, skips});
    }
  }

  void meddle(const std::string& name, FakeNode& node) {
    const std::optional<Repair> repair = record_of(name).repair;
    const int what = pick(20);
    if (what < 5) {
      node.view.is_cordoned = !node.view.is_cordoned;
      node.view.cordon_mark.clear();
      meddled_ms_[name] = now_ms;
    } else if (what < 8 && repair) {
      try_to(Answered{repair->id, "person", chance(50) ? Answer::reject : Answer::cancel});
    } else if (what < 11) {
      try_to(Requested{kCluster,
                       name,
                       {static_cast<Remedy>(2 + pick(4)), "person", chance(50), false,
                        std::to_string(pick(20)), "seen"}});
    } else if (what < 13) {
      try_to(BreakerReset{kCluster, "person"});
    } else if (what < 15) {
      policy.mode = policy.mode == Mode::active && chance(50) ? Mode::shadow : Mode::active;
      tell(PolicySet{kCluster, "admin", policy});
    } else if (what < 16) {
      node.view.is_gone = node.is_silent = true;
    } else if (what < 18) {
      try_to(AlertCleared{kCluster, name, "person", "xid-119"});
    } else {
      only_claims_to_act = !only_claims_to_act && provider_traits.repeats_safely && chance(50);
    }
  }

  // Some are lost, some come twice, and some wait while later ones pass.
  void deliver_some() {
    for (Input& input : std::exchange(in_flight_, {})) {
      const int fate = pick(100);
      if (fate >= 30) {
        tell(input);
      }
      if (fate >= 10 && fate < 40) {
        in_flight_.push_back(std::move(input));
      }
    }
  }

  void work_a_little() {
    for (auto& [id, ended] : std::exchange(results_, {})) {
      if (chance(20)) {
        results_[id] = ended;
        continue;
      }
      for (int times = chance(10) ? 2 : 1; times > 0; --times) {
        tell(ended);
      }
    }
    for (const Task& task : engine->tasks()) {
      if (!results_.contains(task.id) && chance(80)) {
        results_[task.id] = {task, run(task)};
      }
    }
    start_validations();
    for (const std::string& key : attempts()) {
      if (chance(30)) {
        finish_attempt(key);
      }
    }
  }

  void calm_down() {
    is_calm_ = true;
    only_claims_to_act = false;
    for (auto& [name, host] : hosts) {
      host.is_held = false;
    }
    policy.mode = Mode::active;
    tell(PolicySet{kCluster, "admin", policy});
    for (int round = 0; round < 200; ++round) {
      hosts[fmt::format("new{}", round)] = {.state = "available", .has_passed = true};
      tell(all_views());
      try_to(BreakerReset{kCluster, "person"});
      for (auto& [name, node] : nodes) {
        node.has_job = false;
        node.view.is_gone =
            node.is_silent;  // a person deletes what is dead, which frees its budget
        if (const Node& known = record_of(name); known.cordon.is_for_a_request && !known.repair) {
          node.view.is_cordoned = false;
          node.view.cordon_mark.clear();
          tell(NodesSeen{kCluster, {node.view}});
        }
        if (!node.is_silent) {
          tell(report_of(name));
        }
        approve(name);
      }
      run_tasks();
      if (is_at_rest()) {
        return expect_nothing_left();
      }
      now_ms += 11 * kMinuteMs;
      tell(Tick{.forgets_the_old = true});
    }
    expect(false, "everything ends");
  }

  [[nodiscard]] bool is_at_rest() const {
    const auto is_busy = [&](auto& each) {
      const Node& node = each.second;
      return node.repair || node.cordon.is_for_a_request ||
             std::ranges::any_of(node.setbacks,
                                 [&](auto& it) { return it.second.retry_ms > now_ms; });
    };
    // Only a quarantine, or a node that nobody removes, may keep one waiting for good.
    const auto is_parked = [&](auto& each) {
      const ValidationRequest& request = each.second;
      return request.origin > Origin::engine && request.not_before_ms <= now_ms &&
             (request.waits_for == "the host is quarantined" ||
              request.waits_for.starts_with("the node "));
    };
    return std::ranges::all_of(requests, is_parked) &&
           std::ranges::none_of(engine->state().nodes, is_busy) &&
           std::ranges::none_of(engine->state().hosts,
                                [](auto& each) { return each.second.revalidation.has_value(); });
  }

  void expect_nothing_left() {
    for (const auto& [name, node] : nodes) {
      expect(node.view.cordon_mark.empty() || node.is_silent, "no cordon is left behind");
    }
    for (const auto& each : hosts) {
      const bool has_node = std::ranges::any_of(nodes, [&](auto& node) {
        return node.second.host == each.first || record_of(node.first).host == each.first;
      });
      expect(each.second.tenant.empty() || has_node || had_trouble_.contains(each.first),
             "no spare is left reserved");
      expect(!owed_.contains(each.first), "each vacated host is validated, or a person is told");
    }
  }

  // What must hold at the moment that jobs are evicted, or that an action first begins.
  void expect_warrant(const std::string& call, const std::string& name) {
    const Repair& repair = repairs.at(running.repair);
    const FakeNode& node = nodes.at(name);
    const Remedy action = running.order.action;
    expect(!repair.requests.empty() ||
               std::ranges::any_of(record_of(name).chart.alerts,
                                   [&](auto& alert) {
                                     return alert.action != health::Fix::none ||
                                            (answers_warnings_[repair.id] &&
                                             alert.name == "repeated-warnings");
                                   }),
           "evidence");
    const bool is_approved = approved_[repair.id] >= action;
    expect(is_approved || (!policy.automatic.empty() && action <= policy.automatic[0].up_to),
           "consent");
    expect(is_approved || !is_breaker_open_, "breaker");
    expect(now_ms >= ended_ms_[name] + policy.cooldown_ms, "cooldown");
    expect(policy.mode == Mode::active, "shadow");
    expect(node.view.is_cordoned, "cordon");
    expect(!node.view.is_gone, "gone is final");
    expect(!node.has_job || skipped_[repair.id] || meddled_ms_[name] > 0 ||
               now_ms >= waiting_ms_[repair.id] + policy.wait_ms,
           "idle");
    const std::string& target = running.order.target_host;
    if (action == Remedy::migrate && provider_traits.uses_our_hosts) {
      expect(!target.empty() && hosts.at(target).has_passed && !hosts.at(target).tenant.empty(),
             "capacity");
    }
    expect(call != "act" || !acted_.contains(repair.id), "never twice");
  }

  void before(const std::string& call, const std::string& subject) override {
    if (call == "drain" || (call == "act" && !begun_.contains(running.order.key))) {
      expect_warrant(call, subject);
    }
    if (call == "act") {
      expect(begun_.insert(running.order.key).second || provider_traits.repeats_safely,
             "never twice");
      acted_.try_emplace(running.repair, nodes.at(subject).view.boot_id);
    }
    if (!is_calm_ && chance(12)) {
      had_trouble_.insert(call == "vacate" ? subject : "");
      throw std::runtime_error("it failed");
    }
  }

  void done(const std::string& call, const std::string& subject) override {
    const auto out = std::ranges::count_if(nodes, [](const auto& each) {
      return !each.second.view.cordon_mark.empty() && !each.second.is_silent;
    });
    expect(out <= ((kNodes * policy.most_out_percent) + 99) / 100, "budget");
    for (const auto& [name, host] : hosts) {
      expect(host.state != "available" || host.has_passed, "no host is allocatable without a pass");
    }
    expect(call != "cycle" || cycled_.insert(running.id).second, "never twice");
    World::done(call, subject);
    if (!is_calm_ && chance(8)) {
      had_trouble_.insert(call == "vacate" ? subject : "");
      throw std::runtime_error("it was done, and the answer was lost");
    }
  }

  void keep(const ValidationRequest& request) override {
    const bool was_running =
        requests.contains(request.id) && requests.at(request.id).state == RequestState::running;
    expect(!ended_.contains(request.id), "a validation ends once");
    expect(request.attempts <= queue::kMostAttempts, "at most three attempts");
    if (request.state == RequestState::running && !was_running) {
      expect(!hosts.at(request.host).is_held, "no run on a held host");
      expect(hosts.at(request.host).state != "allocated", "no run on a tenant's host");
    }
    if (request.state == RequestState::ended) {
      ended_.insert(request.id);
    } else if (request.origin == Origin::engine) {
      owed_.insert(request.host);
    }
    World::keep(request);
    std::map<std::string, std::string> keys;
    int others = 0;
    for (const auto& [id, each] : requests) {
      if (each.state == RequestState::running) {
        const auto [known, is_new] = keys.try_emplace(each.host, each.key);
        expect(known->second == each.key, "one run at a time on a host");
        others += is_new && each.origin != Origin::campaign ? 1 : 0;
      }
    }
    expect(others <= validations_at_once, "validations at once");
  }

  void heard(const Event& event) override {
    events.push_back(event);
    if (is_one_of(event.type,
                  {"validation.passed", "validation.failed", "validation.inconclusive"})) {
      owed_.erase(event.host);
    }
    is_breaker_open_ =
        event.type.starts_with("breaker.") ? event.type != "breaker.reset" : is_breaker_open_;
    const auto phase = event.type == "repair.paused" ? Phase::recommended
                       : event.type.starts_with("repair.") && event.type != "repair.recommended"
                           ? enum_named<Phase>(event.type.substr(7))
                           : std::optional<Phase>();
    if (!phase) {
      return;
    }
    at_work_.erase(event.repair);
    if (phase == Phase::draining || phase == Phase::acting) {
      at_work_.insert(event.repair);
      expect(std::ssize(at_work_) <= policy.per_pool, "pool");
    }
    waiting_ms_[event.repair] = phase == Phase::waiting ? now_ms : waiting_ms_[event.repair];
    ended_ms_[event.node] = phase >= Phase::done ? now_ms : ended_ms_[event.node];
    if (phase == Phase::done && repairs.at(event.repair).action != Remedy::remove) {
      expect(acted_.contains(event.repair) &&
                 acted_[event.repair] != nodes.at(event.node).view.boot_id,
             "health");
    }
  }

  std::mt19937_64 random_;
  bool is_calm_ = false;
  bool is_breaker_open_ = false;
  std::vector<Input> in_flight_;
  std::map<int64_t, TaskEnded> results_;
  std::map<int64_t, Remedy> approved_;
  std::map<int64_t, bool> skipped_;
  std::map<int64_t, bool> answers_warnings_;  // a person may choose an action on those alone
  std::map<int64_t, int64_t> waiting_ms_;
  std::map<int64_t, std::string> acted_;  // the boot before
  std::map<std::string, int64_t> ended_ms_;
  std::map<std::string, int64_t> meddled_ms_;
  std::set<std::string> begun_;
  std::set<std::string> had_trouble_;
  std::set<int64_t> at_work_;
  std::set<int64_t> cycled_;
  std::set<int64_t> ended_;  // requests
  std::set<std::string> owed_;
};

struct Life {
  std::string violated;
  std::string story;
  size_t actions = 0;
};

Life live(uint64_t seed, const Guards& guards) {
  Simulation simulation(seed, guards);
  try {
    simulation.live();
    return {.actions = simulation.acts.size()};
  } catch (const Violation& violation) {
    Life life{violation.invariant, "at the task " + encode(simulation.running.order)};
    for (const Event& event : simulation.events) {
      life.story += fmt::format("\n{} {} {} #{} {}", format_time(event.at_ms).substr(11, 8),
                                event.type, event.node, event.repair, event.text.substr(0, 90));
    }
    for (const auto& [key, node] : simulation.stored.nodes) {
      life.story +=
          fmt::format("\n{} {} {}", encode(node.view), encode(node.cordon), encode(node.setbacks));
    }
    return life;
  }
}

TEST(Simulation, EveryInvariantHoldsThroughCrashesLostEventsFailuresAndMeddling) {
  const Strings range = split(environment("REQUAL_SEEDS"), "-");
  const uint64_t first = range.empty() ? 1 : std::stoull(range.front());
  const uint64_t last = range.empty() ? 500 : std::stoull(range.back());
  size_t actions = 0;
  for (uint64_t seed = first; seed <= last; ++seed) {
    const Life life = live(seed, all_guards());
    ASSERT_EQ(life.violated, "") << "seed " << seed << " " << life.story;
    actions += life.actions;
  }
  EXPECT_GT(actions, last - first);
  std::cout << fmt::format("{} seeds, {} actions\n", last - first + 1, actions);
}

TEST(Simulation, EachGuardHasAnInvariantThatFailsWithoutIt) {
  for (const Guard& removed : all_guards()) {
    Guards guards = all_guards();
    std::erase_if(guards, [&](const Guard& guard) { return guard.name == removed.name; });
    std::string violated;
    for (uint64_t seed = 1; seed <= 500 && violated != removed.name; ++seed) {
      violated = live(seed, guards).violated;
    }
    EXPECT_EQ(violated, removed.name);
  }
}

}  // namespace
}  // namespace requal::remediation
