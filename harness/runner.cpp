#include "harness/runner.hpp"

#include <algorithm>
#include <future>
#include <mutex>
#include <shared_mutex>
#include <utility>

#include <fmt/format.h>

#include "harness/kit/rendezvous.hpp"
#include "harness/peer_link.hpp"
#include "harness/schedule.hpp"
#include "results/inventory.hpp"
#include "results/judge.hpp"
#include "results/limits.hpp"
#include "results/outliers.hpp"
#include "results/paths.hpp"

namespace requal {
namespace {

// The waits here need no deadlines of their own: each is for attempts, and every attempt has one.
class Runner {
 public:
  Runner(const Job& job, const Machine& machine, const EventSink& sink)
      : job_(job),
        machine_(machine),
        sink_(sink),
        parts_(parts_under_test(job.header.criteria, job.header.parts)),
        record_{.header = job.header},
        peer_checks_left_(std::ranges::count_if(job.checks, &CheckJob::with_peer)) {}

  void run(const std::stop_token& stop, const Onlooker& onlooker) {
    const std::stop_callback on_stop(stop, [this] { stop_.request_stop(); });
    const std::stop_source over;
    auto looking_on = std::async(std::launch::async, [&] {
      if (onlooker) {
        onlooker([this](const RunEvent& event) { emit(event); }, stop_, over.get_token());
      }
    });
    try {
      run_checks();
    } catch (const std::exception&) {
      over.request_stop();
      throw;
    }
    over.request_stop();
    looking_on.get();
  }

 private:
  void run_checks() {
    std::vector<std::shared_future<void>> started;
    for (const CheckJob& check : job_.checks) {
      if (check.step) {
        break;
      }
      std::vector<std::shared_future<void>> blockers;
      for (size_t earlier = 0; earlier < started.size(); ++earlier) {
        if (share_a_part(check, job_.checks[earlier])) {
          blockers.push_back(started[earlier]);
        }
      }
      started.emplace_back(
          std::async(std::launch::async, [this, &check, blockers] { run_after(blockers, check); }));
    }
    std::ranges::for_each(started, &std::shared_future<void>::wait);
    std::ranges::for_each(started, &std::shared_future<void>::get);
    if (serves() && is_fit_to_serve()) {
      serve();
    }
    if (job_.gathering) {
      run_steps(*job_.gathering);
    }
  }

  void run_steps(const Gathering& gathering) {
    const char* trouble = symptom::kGroupUnreachable;
    try {
      Rendezvous members(gathering.group, Seconds(gathering.arrival_s), stop_.get_token());
      trouble = members.has_met_any() ? symptom::kGroupBroken : trouble;
      const bool is_fit = unfitness_as_peer(record_.header, judge_so_far()).empty();
      const Strings fitness = members.share(is_fit ? "fit" : "unfit", Seconds(gathering.arrival_s));
      if (const auto unfit = std::ranges::find(fitness, "unfit"); unfit != fitness.end()) {
        throw std::runtime_error(
            fmt::format("host {} did not pass its own checks", unfit - fitness.begin()));
      }
      for (int step = 0; step < gathering.steps; ++step) {
        run_step(members, step, Seconds(gathering.step_s));
      }
    } catch (const std::runtime_error& error) {
      const CheckJob& check = job_.checks.back();
      emit_only(next_id(check), check, {.parts = names_of(parts_for(check, parts_))},
                {trouble, fmt::format("its group broke up: {}", error.what())});
    }
  }

  // A figure that is low at either end is measured again, and no member goes on before that.
  void run_step(Rendezvous& members, int step, Seconds patience) {
    const auto own = std::ranges::find(job_.checks, std::optional(step), &CheckJob::step);
    const auto measure = [&](int number) {
      return attempt(*own, {.number = number, .parts = names_of(parts_for(*own, parts_))});
    };
    const auto first = own != job_.checks.end() ? measure(1) : std::nullopt;
    // Those of one test have one leader.
    const std::string test = own != job_.checks.end() ? describe(own->group.leader) : "none";
    const bool is_low = first && !parts_always_low(job_.header, {*first}).empty();
    if (is_one_of(test, members.share(is_low ? test : "", patience))) {
      measure(2);
    }
    members.share("", patience);
  }

  void emit_only(const std::string& id, const CheckJob& check, const AttemptScope& scope,
                 const Problem& problem) {
    for (const Report& report : std::vector<Report>{AttemptStart{check.name}, scope, problem,
                                                    AttemptEnd{Completion::error}}) {
      emit({id, report});
    }
  }

  [[nodiscard]] bool serves() const { return job_.peering && job_.peering->serves; }

  [[nodiscard]] std::string secret() const { return job_.peering ? job_.peering->secret : ""; }

  bool is_fit_to_serve() {
    return !stop_.stop_requested() && unfitness_as_peer(record_.header, judge_so_far()).empty();
  }

  void serve() {
    serve_peer_requests(
        machine_.peer_door, secret(), stop_.get_token(), [this](const PeerRequest& request) {
          const auto known = std::ranges::find(job_.checks, request.check, &CheckJob::name);
          if (known == job_.checks.end()) {
            throw std::runtime_error("the other host asked for " + printable(request.check, 80));
          }
          CheckJob check = *known;
          check.group = {request.leader, 2, 0, secret()};
          Parts parts = parts_for(check, parts_);
          std::erase_if(parts, [&](const Part& part) {
            return std::ranges::count(request.ordinals, part.ordinal) == 0;
          });
          attempt(check, {.parts = names_of(parts)});
        });
  }

  // Gives the check its group. If the peer is out of reach, that is all that the attempt says.
  bool summon_peer(const std::string& id, const AttemptScope& scope, CheckJob& check) {
    PeerRequest request{check.name};
    for (const std::string& name : scope.parts) {
      request.ordinals.push_back(find_part(parts_, name)->ordinal);
    }
    try {
      const Seconds patience(check.settings.at(kRendezvousLimit.name));
      PeerLink& link =
          peer_ ? *peer_
                : peer_.emplace(machine_.peer_doors, secret(), patience, stop_.get_token());
      check.group = {link.ask(request, patience), 2, 1, secret()};
      return true;
    } catch (const std::runtime_error& error) {
      const Problem problem{
          symptom::kPeerUnreachable,
          fmt::format(
              "its peer {} cannot be reached over any rail: {}; see the profile's `fabric`, for a "
              "partition or for routed addresses",
              job_.header.peer, error.what())};
      emit_only(id, check, scope, problem);
      return false;
    }
  }

  // These checks have the machine to themselves, so only one thread is here at a time.
  void after_peer_check(bool stops_early) {
    if (--peer_checks_left_ == 0) {
      peer_.reset();
    }
    const Judgement so_far = judge_so_far();
    const bool is_cut_off =
        std::ranges::count(so_far.findings, symptom::kPeerUnreachable, &Finding::code) > 0;
    if (so_far.verdict != Verdict::fail &&
        (is_cut_off || (stops_early && calls_for_another_peer(so_far)))) {
      stop_.request_stop();
    }
  }

  Judgement judge_so_far() {
    const std::scoped_lock lock(mutex_);
    return judge(record_);
  }

  RunRecord record_so_far() {
    const std::scoped_lock lock(mutex_);
    return record_;
  }

  void run_after(const std::vector<std::shared_future<void>>& blockers, const CheckJob& check) {
    std::ranges::for_each(blockers, &std::shared_future<void>::wait);
    if (check.with_peer && serves()) {
      return;
    }
    try {
      const Strings parts = names_of(parts_for(check, parts_));
      if (check.in_turn) {
        for (const std::string& part : parts) {
          settle(check, {part});
        }
      } else {
        settle(check, parts);
      }
      if (!is_of_gpus_in_a_group(check)) {
        settle_outliers(check);
      }
      if (check.with_peer && job_.peering) {
        after_peer_check(job_.peering->stops_at_trouble);
      }
    } catch (const std::exception&) {
      stop_.request_stop();
      throw;
    }
  }

  // Whether it loads GPUs with hosts that a person started, and that no run of ours can summon.
  [[nodiscard]] bool is_of_gpus_in_a_group(const CheckJob& check) const {
    return check.group.size > 1 && !job_.peering &&
           std::ranges::count(check.kinds, PartKind::gpu) > 0;
  }

  // Those hosts repeat a check only for a figure that they all share. Without them a path cannot be
  // loaded, and GPUs that mostly lagged them would look sound.
  [[nodiscard]] bool can_measure_again(const CheckJob& check, const Strings& parts,
                                       const Strings& low) const {
    if (!is_of_gpus_in_a_group(check)) {
      return !check.in_soak;  // a soak's load cannot be had again by one of its checks
    }
    return !check.in_soak &&
           (check.with_peer ? is_one_of(kHostPart, low) : 2 * low.size() <= parts.size());
  }

  // A low figure is measured again under the same load, and if it is low again, alone.
  void settle(const CheckJob& check, const Strings& parts) {
    std::vector<Attempt> attempts;
    Strings low;
    for (const int number : {1, 2}) {
      const auto done = attempt(check, {.number = number, .parts = parts});
      if (!done) {
        return;
      }
      attempts.push_back(*done);
      low = parts_always_low(job_.header, attempts);
      if (low.empty() || !can_measure_again(check, parts, low)) {
        return;
      }
    }
    if (!check.with_peer || !is_of_gpus_in_a_group(check)) {
      measure_alone(check, parts, low, 3);
    }
  }

  // A part that lags its siblings or its norms is measured again, once all of them have a figure.
  void settle_outliers(const CheckJob& check) {
    for (bool has_news = true; std::exchange(has_news, false);) {
      for (const AttemptScope& scope :
           further_attempts(record_so_far(), check.name, check.in_turn)) {
        if (attempt(check, scope)) {
          has_news = true;
          measure_alone(check, scope.parts, parts_low_twice(record_so_far(), check.name),
                        scope.number + 1);
        }
      }
    }
  }

  void measure_alone(const CheckJob& check, const Strings& parts, const Strings& low, int number) {
    // A path has two ends, so the other must be one that did well.
    Strings partners = check.in_pairs ? parts : Strings{};
    std::erase_if(partners, [&](const std::string& part) { return is_one_of(part, low); });
    for (const std::string& part : low) {
      if (is_one_of(part, parts)) {
        attempt(check, {.number = number, .alone = true, .parts = {part}, .partners = partners});
      }
    }
  }

  // Nothing if it did not run to its end.
  std::optional<Attempt> attempt(CheckJob check, AttemptScope scope) {
    std::shared_lock beside_others(floor_, std::defer_lock);
    std::unique_lock alone(floor_, std::defer_lock);
    {
      const std::scoped_lock in_line(turnstile_);  // or a stream of others would starve `alone`
      scope.alone ? alone.lock() : beside_others.lock();
    }
    if (!fit_scope(check, scope) || stop_.stop_requested()) {
      return std::nullopt;
    }
    if (scope.number > 1 && !check.with_peer) {
      check.group = {};  // the other hosts have no cause to measure again
    }
    const std::string id = next_id(check);
    if (check.with_peer && job_.peering && !serves() && !summon_peer(id, scope, check)) {
      return std::nullopt;
    }
    supervise(
        {id, scope, check, parts_as_they_stand(), job_.fabric}, machine_,
        [this](const RunEvent& event) { emit(event); }, stop_.get_token());
    const std::scoped_lock lock(mutex_);
    const Attempt& done = *std::ranges::find(record_.attempts, id, &Attempt::id);
    return done.complete ? std::optional(done) : std::nullopt;
  }

  Parts parts_as_they_stand() {
    const std::scoped_lock lock(mutex_);
    Parts parts = parts_;
    for (Part& part : parts) {
      if (part.write_allowance_bytes) {
        *part.write_allowance_bytes -= record_.bytes_written_to(part.name);
      }
    }
    return parts;
  }

  // Leaves only the parts that can take the load, and returns whether they are enough.
  bool fit_scope(const CheckJob& check, AttemptScope& scope) {
    Strings used = names_of(parts_of_kinds(parts_, check.uses));
    Strings welcome = names_of(parts_of_kinds(parts_, check.may_use));
    for (Strings* parts : {&scope.parts, &scope.partners, &used, &welcome}) {
      drop_unfit_parts(check, *parts);
    }
    std::erase_if(welcome, [&](const std::string& part) { return is_one_of(part, scope.parts); });
    const bool has_both_ends = !check.in_pairs || scope.parts.size() + scope.partners.size() > 1;
    scope.partners.insert(scope.partners.end(), used.begin(), used.end());
    scope.partners.insert(scope.partners.end(), welcome.begin(), welcome.end());
    return !scope.parts.empty() && has_both_ends && used.empty() == check.uses.empty();
  }

  // More load on a part that a check has failed would only bury the first finding.
  void drop_unfit_parts(const CheckJob& check, Strings& parts) {
    const Judgement so_far = judge_so_far();
    std::erase_if(parts, [&](const std::string& name) {
      const Part& part = *find_part(parts_, name);
      const bool failed = std::ranges::any_of(so_far.findings, [&](const Finding& finding) {
        return finding.verdict == Verdict::fail && finding.part == name &&
               finding.check != kInventoryCheck && name != kHostPart;
      });
      return failed || !part.responds || (!part.reachable && check.name != kInventoryCheck);
    });
  }

  std::string next_id(const CheckJob& check) {
    const std::scoped_lock lock(mutex_);
    return fmt::format("{}.{}", check.name, ++attempt_counts_[check.name]);
  }

  void emit(const RunEvent& event) {
    const std::scoped_lock lock(mutex_);
    record_.add(event.attempt_id, event.report, unix_now_ms());
    sink_(event);
  }

  const Job& job_;
  const Machine& machine_;
  const EventSink& sink_;
  const Parts parts_;
  std::stop_source stop_;
  std::mutex turnstile_;
  std::shared_mutex floor_;
  std::mutex mutex_;  // guards what follows, and the sink
  RunRecord record_;
  std::map<std::string, int> attempt_counts_;
  int64_t peer_checks_left_;
  std::optional<PeerLink> peer_;
};

}  // namespace

void run_job(const Job& job, const Machine& machine, const EventSink& sink,
             const std::stop_token& stop, const Onlooker& onlooker) {
  Runner(job, machine, sink).run(stop, onlooker);
}

}  // namespace requal
