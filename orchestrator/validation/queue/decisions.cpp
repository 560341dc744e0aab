#include "orchestrator/validation/queue/decisions.hpp"

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "platform/clock.hpp"

namespace requal::queue {
namespace {

constexpr int64_t kRetryAfterMs = kMinuteMs;
constexpr int64_t kLongestWaitMs = kDayMs;
constexpr size_t kMostFaultsARequest = 64;

// It is wanted only if the host turns out to be unverified, so it may wait for any length of time,
// and nobody hears of it before it is due.
bool is_conditional(const ValidationRequest& request) {
  return request.origin == Origin::ticket || request.origin == Origin::window ||
         request.origin == Origin::withdrawal;
}

// Campaigns and withdrawals have events of their own.
bool has_events(const ValidationRequest& request) { return request.origin < Origin::withdrawal; }

// A person decides for themselves, and a campaign gives the host a new place in its line.
bool is_retried(const ValidationRequest& request) {
  return request.origin != Origin::person && request.origin != Origin::campaign;
}

template <class Item>
void add_new(std::vector<Item>& all, const std::vector<Item>& more) {
  for (const Item& item : more) {
    if (all.size() < kMostFaultsARequest && std::ranges::find(all, item) == all.end()) {
      all.push_back(item);
    }
  }
}

void take_faults(ValidationRequest& request, const ValidationRequest& other) {
  add_new(request.faults, other.faults);
  add_new(request.repeat_faults, other.repeat_faults);
}

// A campaign's run can be voided, and may boot an image on trial.
bool serves_too(const ValidationRequest& first, const ValidationRequest& other) {
  return first.origin != Origin::campaign && other.origin != Origin::campaign &&
         first.choices == other.choices && first.job_cluster == other.job_cluster;
}

void end_request(ValidationRequest& request, std::optional<ValidationResult> result,
                 int64_t now_ms) {
  request.state = RequestState::ended;
  request.ended_ms = now_ms;
  request.waits_for.clear();
  request.result = std::move(result);
}

class Planner {
 public:
  Planner(const std::vector<ValidationRequest>& open, const Outlook& outlook) : outlook_(outlook) {
    for (const ValidationRequest& request : open) {
      if (request.state == RequestState::running) {
        occupy(request);
      } else if (!request.faults.empty()) {
        add_new(waiting_faults_[request.host], request.faults);
      }
    }
  }

  void consider(ValidationRequest request) {
    const ValidationRequest before = request;
    if (!request.cancel_reason.empty()) {
      end_request(request, ValidationResult{.reason = request.cancel_reason, .was_aborted = true},
                  outlook_.now_ms);
    } else if (request.owner) {
      start(request);  // its command says at once what is in the way
    } else if (started_.contains(request.host) ||
               (request.not_before_ms <= outlook_.now_ms && !still_lacks_room(request))) {
      decide(request);
    }
    if (request.state != before.state || request.waits_for != before.waits_for) {
      changed_.push_back(std::move(request));
    }
  }

  std::vector<ValidationRequest> take_changes() { return std::move(changed_); }

 private:
  static constexpr const char* kNoRoom = "as many validations as the server allows are running";

  std::set<std::string>& share_of(const ValidationRequest& request) {
    return request.origin == Origin::campaign ? of_campaigns_ : of_others_;
  }

  bool lacks_room(const ValidationRequest& request) {
    // A group starts whole or not at all, under its campaign's own budget.
    return !request.choices.seat && std::ssize(share_of(request)) >= outlook_.at_once;
  }

  // So that a long line costs no look at each of its hosts.
  bool still_lacks_room(const ValidationRequest& request) {
    return request.waits_for == kNoRoom && lacks_room(request);
  }

  void occupy(const ValidationRequest& request) {
    share_of(request).insert(request.host);
    busy_.try_emplace(request.host, request.id);
    if (request.origin != Origin::campaign) {
      for (const std::string& peer : request.choices.peers) {
        named_peers_.try_emplace(peer, request.id);
      }
    }
  }

  [[nodiscard]] std::string rival_of(const ValidationRequest& request) const {
    if (const auto other = busy_.find(request.host); other != busy_.end()) {
      return fmt::format("validation {} has the host", other->second);
    }
    for (const std::string& peer : request.choices.peers) {
      if (const auto other = named_peers_.find(peer); other != named_peers_.end()) {
        return fmt::format("validation {} has its peer {}", other->second, peer);
      }
    }
    return "";
  }

  void decide(ValidationRequest& request) {
    const HostFacts facts = outlook_.facts_of(request);
    const bool is_campaigns = request.origin == Origin::campaign;
    if (request.job_cluster.empty() && !is_campaigns) {
      request.job_cluster = facts.job_cluster;
    }
    const auto first = started_.find(request.host);
    const bool shares_run = first != started_.end() && serves_too(changed_[first->second], request);
    const std::string obstacle =
        facts.obstacle.empty() && !shares_run ? rival_of(request) : facts.obstacle;
    if (facts.is_being_vacated) {
      request.waits_for = "the host is being vacated";
    } else if (!obstacle.empty()) {
      wait_for_host(request, obstacle);
    } else if (is_settled_without_a_run(request, facts)) {
      return;
    } else if (!facts.occupant.empty() && request.job_cluster.empty()) {
      wait_for_host(request, facts.occupant);
    } else if (shares_run) {
      take_faults(changed_[first->second], request);
      take_faults(request, changed_[first->second]);  // it may be the one that is tried again
      mark_running(request, changed_[first->second].key);
    } else if (lacks_room(request)) {
      request.is_announced = has_events(request);
      request.waits_for = kNoRoom;
      request.waiting_since_ms = 0;
    } else {
      if (takes_up_muted_faults(request)) {
        add_new(request.faults, facts.muted_faults);
      }
      start(request);
    }
  }

  void wait_for_host(ValidationRequest& request, const std::string& obstacle) const {
    if (request.waiting_since_ms == 0) {
      request.waiting_since_ms = outlook_.now_ms;
    }
    request.waits_for = obstacle;
    if (request.origin == Origin::campaign ||
        (!is_conditional(request) && outlook_.now_ms - request.waiting_since_ms > kLongestWaitMs)) {
      end_request(request, ValidationResult{.reason = obstacle}, outlook_.now_ms);
    }
  }

  bool is_settled_without_a_run(ValidationRequest& request, const HostFacts& facts) const {
    const int64_t now_ms = outlook_.now_ms;
    const bool lacks_verdict =
        facts.state == HostState::unverified || facts.state == HostState::validating;
    // A run that was under way at a muted fault has given the host its old pass back.
    const bool needs_run =
        lacks_verdict || (facts.state == HostState::available && !facts.muted_faults.empty());
    const bool is_vacant = facts.state != HostState::allocated && facts.state != HostState::retired;
    if (facts.newer_verdict && is_retried(request) && !lacks_verdict &&
        request.repeat_faults.empty() && facts.muted_faults.empty()) {
      end_request(request, facts.newer_verdict, now_ms);
    } else if (is_conditional(request) && facts.state == HostState::quarantined) {
      wait_for_host(request, "the host is quarantined");  // its ticket may yet be voided
    } else if (is_conditional(request) && !needs_run) {
      end_request(request, ValidationResult{.reason = "the host is " + name_of(facts.state)},
                  now_ms);
    } else if (!is_vacant && request.job_cluster.empty()) {
      end_request(
          request,
          ValidationResult{.reason = "the host is " + name_of(facts.state), .is_refused = true},
          now_ms);
    } else if (!facts.refusal.empty() && request.job_cluster.empty()) {
      end_request(request, ValidationResult{.reason = facts.refusal, .is_refused = true}, now_ms);
    } else {
      return false;
    }
    return true;
  }

  static void mark_running(ValidationRequest& request, const std::string& key) {
    request.state = RequestState::running;
    request.is_announced = has_events(request);
    request.waits_for.clear();
    request.waiting_since_ms = 0;
    request.key = key;
  }

  void start(ValidationRequest& request) {
    // Its pass may free the host, and so settle those that wait.
    if (const auto faults = waiting_faults_.find(request.host);
        faults != waiting_faults_.end() && request.choices.only.empty()) {
      add_new(request.faults, faults->second);
    }
    mark_running(request, request.key.empty() ? fmt::format("q{}-{}", request.id, outlook_.now_ms)
                                              : request.key);
    started_.emplace(request.host, changed_.size());
    occupy(request);
  }

  const Outlook& outlook_;
  std::set<std::string> of_campaigns_;  // hosts under test, as is the next
  std::set<std::string> of_others_;
  std::map<std::string, int64_t> busy_;  // by host, the request that has it
  std::map<std::string, int64_t> named_peers_;
  std::map<std::string, Strings> waiting_faults_;  // by host
  std::map<std::string, size_t> started_;  // by host, where in the changes its first request is
  std::vector<ValidationRequest> changed_;
};

std::string words_for(const ValidationResult& result) {
  return fmt::format(
      "{}{}{}{}",
      result.host_state.empty() ? "" : "the host is " + result.host_state + ", because ",
      result.reason, result.finding.empty() ? "" : ": " + result.finding,
      result.ticket ? fmt::format("; see ticket {}", *result.ticket) : "");
}

}  // namespace

bool takes_up_muted_faults(const ValidationRequest& request) {
  return request.origin != Origin::campaign && !request.owner && request.choices == RunChoices();
}

std::vector<ValidationRequest> sharing_attempt(std::vector<ValidationRequest> open,
                                               const std::string& key) {
  std::erase_if(open, [&](const ValidationRequest& request) {
    return request.state != RequestState::running || request.key != key;
  });
  std::ranges::stable_sort(open, {}, &ValidationRequest::origin);
  return open;
}

ValidationRequest joined(const std::vector<ValidationRequest>& open, ValidationRequest added,
                         int64_t now_ms) {
  added.since_ms = added.since_ms == 0 ? now_ms : added.since_ms;
  added.is_announced = has_events(added) && !is_conditional(added);
  for (ValidationRequest older : open) {
    if (older.origin != added.origin || older.choices != added.choices || older.owner ||
        added.owner || !older.cancel_reason.empty() || added.origin == Origin::campaign) {
      continue;
    }
    if (added.origin == Origin::person && older.requester == added.requester) {
      return older;  // so that its progress can be followed again
    }
    // A run that has begun cannot answer for what has happened since.
    if (added.origin != Origin::person && older.state == RequestState::waiting) {
      take_faults(older, added);
      older.requester = added.requester;
      older.why = added.why;
      older.since_ms = added.since_ms;
      older.attempts = 0;
      return older;
    }
  }
  return added;
}

std::vector<ValidationRequest> next_steps(std::vector<ValidationRequest> open,
                                          const Outlook& outlook) {
  Planner planner(open, outlook);
  std::erase_if(open, [](const auto& request) { return request.state != RequestState::waiting; });
  std::ranges::stable_sort(open, {}, &ValidationRequest::origin);
  for (ValidationRequest& request : open) {
    planner.consider(std::move(request));
  }
  return planner.take_changes();
}

ValidationRequest after_attempt(ValidationRequest request, AttemptEnd end,
                                const ValidationResult& result, int64_t now_ms) {
  const bool is_put_off = end == AttemptEnd::put_off;
  request.attempts += is_put_off ? 0 : 1;
  const bool is_unsettled = is_put_off || end == AttemptEnd::not_started ||
                            end == AttemptEnd::never_placed || end == AttemptEnd::fell_short ||
                            (end == AttemptEnd::judged && result.verdict == Verdict::inconclusive);
  if (!is_unsettled || !is_retried(request) || !request.cancel_reason.empty() ||
      request.attempts >= kMostAttempts) {
    end_request(request, result, now_ms);
    return request;
  }
  request.state = RequestState::waiting;
  request.result = result;
  request.key.clear();
  request.run.clear();
  request.not_before_ms = is_put_off ? 0 : now_ms + kRetryAfterMs;
  request.waits_for =
      is_put_off
          ? "a maintenance window stopped its run"
          : fmt::format("attempt {} of {} settled nothing: {}", request.attempts, kMostAttempts,
                        result.finding.empty() ? result.reason : result.finding);
  return request;
}

ValidationRequest cancelled(ValidationRequest request, const std::string& reason, int64_t now_ms) {
  request.cancel_reason = reason;
  if (request.state == RequestState::waiting && request.origin != Origin::campaign &&
      request.job_cluster.empty()) {
    end_request(request, ValidationResult{.reason = reason, .was_aborted = true}, now_ms);
  }
  return request;
}

std::vector<Announcement> announcements(const ValidationRequest& before,
                                        const ValidationRequest& after) {
  std::vector<Announcement> all;
  if (!after.is_announced) {
    return all;
  }
  if (!before.is_announced) {
    all.push_back({"validation.queued", after.why});
  }
  const ValidationResult result = after.result.value_or(ValidationResult());
  if (after.state == RequestState::ended && before.state != RequestState::ended) {
    all.push_back({result.verdict == Verdict::pass   ? "validation.passed"
                   : result.verdict == Verdict::fail ? "validation.failed"
                                                     : "validation.inconclusive",
                   words_for(result)});
  } else if (after.attempts > before.attempts) {
    all.push_back({"validation.retried", words_for(result)});
  } else if (after.waiting_since_ms != 0 && before.waiting_since_ms == 0) {
    all.push_back(
        {"validation.deferred",
         (is_conditional(after) ? "it waits: " : "it waits for up to a day: ") + after.waits_for});
  }
  return all;
}

}  // namespace requal::queue
