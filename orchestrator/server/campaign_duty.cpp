// Gives each turn of a campaign a thread, and takes up those that an earlier server left.
#include <atomic>
#include <thread>

#include <fmt/format.h>

#include "orchestrator/fleet/campaigns/enrolment.hpp"
#include "orchestrator/fleet/campaigns/progress.hpp"
#include "orchestrator/fleet/campaigns/turns.hpp"
#include "orchestrator/server/duties.hpp"
#include "orchestrator/server/host_pool.hpp"
#include "orchestrator/store/job_records.hpp"
#include "orchestrator/validation/jobs/cluster.hpp"
#include "orchestrator/validation/jobs/job_run.hpp"
#include "orchestrator/validation/qualify.hpp"

namespace requal::server {
namespace {

using campaigns::Needs;
using campaigns::TurnResult;
using Kind = TurnResult::Kind;

constexpr Seconds kTick{0.5};
constexpr Seconds kBetweenBusyTicks{0.02};  // for other writers to get a turn
constexpr Seconds kBetweenTidyings{600};
constexpr Seconds kAfterAnError{5};
constexpr int64_t kTimeToPlaceMs = kHourMs;
constexpr int64_t kMembersKeptMs = 14 * kDayMs;
constexpr const char* kNeverPlaced = "its scheduler never placed the job";

// Null if the cluster runs no jobs.
jobs::Cluster* runner_for(const Settings& settings, const CampaignSpec& spec) {
  const auto found = settings.clusters.find(spec.cluster);
  return found != settings.clusters.end() ? found->second.jobs.get() : nullptr;
}

Needs needs_for(const DutyContext& duty, const CampaignSpec& spec, const std::string& host) {
  if (!spec.cluster.empty() && runner_for(duty.settings, spec) == nullptr) {
    return {.error = fmt::format("the server has no cluster {} with `jobs`", spec.cluster)};
  }
  return campaigns::needs_of(duty.core.site(), spec, host);
}

std::string key_of(const Member& turn) {
  return fmt::format("c{}-{}-{}", turn.campaign,
                     content_id(fmt::format("{} {}", turn.host, turn.started_ms)), turn.turn);
}

class TurnTaker final : public RunAdmission {
 public:
  TurnTaker(const DutyContext& duty, Campaign campaign, Member member, std::stop_token stop)
      : duty_(duty),
        site_(duty.core.site()),
        campaign_(std::move(campaign)),
        member_(std::move(member)),
        stop_(std::move(stop)) {
    site_.actor = campaign_.actor();
  }

  // At a stop the member stays running in the store, for the next server to take up.
  void take() {
    const TurnResult result = attempt();
    const bool has_a_verdict =
        result.kind == Kind::judged && result.verdict != Verdict::inconclusive;
    if (has_a_verdict || !stop_.stop_requested()) {
      duty_.write([&](Turn& turn) {
        turn.store.act_as(site_.actor);
        campaigns::end_turn(turn.store, member_, result, unix_now_ms());
      });
    }
  }

  bool may_serve(Transaction& transaction, const std::string& peer) override {
    bool is_free = campaigns::may_serve(transaction, member_, peer, unix_now_ms());
    duty_.core.read_engine([&](const remediation::Engine& engine) {
      is_free = is_free && campaigns::why_engine_has(transaction, engine.state(),
                                                     job_clusters_of(duty_.settings),
                                                     campaign_.spec, peer, unix_now_ms())
                               .empty();
    });
    return is_free;
  }

  bool admit(Transaction& transaction, const RunHeader& run) override {
    try {
      if (!campaigns::admit(transaction, member_, run, unix_now_ms())) {
        return false;
      }
    } catch (const InputError& error) {
      refusal_ = fmt::format("; a further run, of {}, was refused: {}", run.host, error.what());
      throw;
    }
    member_.run = run.id;
    return true;
  }

 private:
  TurnResult attempt() {
    try {
      const Needs needs = needs_for(duty_, campaign_.spec, member_.host);
      // A job's order is in the store, so to follow it takes no plan.
      if (!needs.error.empty() && (runner() == nullptr || !run_of_job())) {
        clear_up();
        return {Kind::given_up, needs.error};
      }
      QualifyRequest request = campaigns::request_for(campaign_, member_, needs);
      const Qualification last =
          campaign_.spec.cluster.empty() ? in_a_vm(request) : by_job(request);
      Store store = open();
      Transaction transaction = store.read();
      TurnResult result = campaigns::result_of(transaction, last);
      if (withdrawn_ && result.kind == Kind::given_up) {
        return *withdrawn_;  // its job started just as it was withdrawn
      }
      if (result.kind == Kind::judged && result.verdict == Verdict::inconclusive) {
        result.reason += refusal_;
      }
      return result;
    } catch (const jobs::NeverPlaced&) {
      const bool has_time = campaign_.closes_ms > unix_now_ms() + kTimeToPlaceMs / 2;
      return withdrawn_.value_or(
          TurnResult{has_time ? Kind::set_back : Kind::given_up, kNeverPlaced});
    } catch (const std::exception& error) {
      if (!campaign_.spec.cluster.empty() && dynamic_cast<const InputError*>(&error) == nullptr) {
        throw;  // the job goes on, and is followed again under the same key
      }
      clear_up();
      if (const std::string why = campaigns::why_no_image(site_, campaign_.spec, member_.host);
          campaign_.spec.cluster.empty() && !why.empty()) {
        return {Kind::halted, why};
      }
      return {Kind::set_back, printable(error.what(), 300)};
    }
  }

  Qualification in_a_vm(QualifyRequest& request) {
    // qualify() takes up only the host's own run, while its guest checks. Any other is ended here,
    // since it may have its results already, and would be repeated.
    if (const auto left = await_last_run();
        left && (left->step != Step::checking || left->hosts.front().name != member_.host)) {
      recover(site_, left->leased_hosts().front().name, nobody_);
    }
    if (auto reached = verdict_reached()) {
      return std::move(*reached);
    }
    request.admission = this;
    return qualify(site_, request, nobody_, stop_);
  }

  Qualification by_job(const QualifyRequest& request) {
    const int64_t latest_ms = member_.started_ms + kTimeToPlaceMs;
    return jobs::qualify_by_job(
        site_, *runner(), request,
        {key_of(member_),
         campaign_.closes_ms == 0 ? latest_ms : std::min(latest_ms, campaign_.closes_ms),
         std::bind_front(&TurnTaker::why_withdraw, this)},
        stop_);
  }

  std::string why_withdraw(Transaction& transaction) {
    CampaignBook book(transaction);
    if (const auto now = book.find(campaign_.id); now && now->state == CampaignState::paused) {
      withdrawn_ = {Kind::yielded, "its campaign is paused"};
    } else if (unix_now_ms() - member_.started_ms >=
                   campaigns::ms_of(runner()->settings().patience.count()) &&
               keeps_others_waiting(book)) {
      withdrawn_ = {Kind::gave_way, "its node stayed busy while other hosts waited"};
    }
    return withdrawn_ ? withdrawn_->reason : "";
  }

  // Other campaigns share only the server's threads with this one.
  bool keeps_others_waiting(CampaignBook& book) const {
    const bool is_full = std::ssize(book.running()) >= duty_.settings.validations_at_once;
    return std::ranges::any_of(book.open(), [&](const Campaign& each) {
      return (each.id == campaign_.id || is_full) && campaigns::starts_runs(each, unix_now_ms()) &&
             book.has_any(each.id, MemberState::waiting);
    });
  }

  [[nodiscard]] jobs::Cluster* runner() const { return runner_for(duty_.settings, campaign_.spec); }

  [[nodiscard]] std::optional<Run> run_of_job() const {
    Store store = open();
    Transaction transaction = store.read();
    return JobRecords(transaction).run_of(key_of(member_));
  }

  // Until no process drives the turn's last run, which takes as long as its lease where a server
  // froze. Returns its journal, if it still has a host.
  std::optional<Journal> await_last_run() {
    for (Store store = open(); true;) {
      Transaction transaction = store.read();
      Journal journal =
          transaction.has_run(member_.run) ? transaction.run(member_.run).journal : Journal();
      const std::vector<RunHost> hosts = journal.leased_hosts();
      const auto lease = hosts.empty() ? std::nullopt : transaction.lease(hosts.front().name);
      transaction.commit();
      if (!lease || lease->run_id != member_.run) {
        return std::nullopt;
      }
      if (is_abandoned(*lease)) {
        return journal;
      }
      if (!sleep_for(Seconds(1), stop_)) {
        throw std::runtime_error("the server is stopping");
      }
    }
  }

  // A turn that broke off must not leave its hosts under test.
  void clear_up() {
    if (const auto run = run_of_job()) {
      member_.run = run->id;
      if (runner() != nullptr && !stop_.stop_requested()) {
        jobs::cancel_job(*runner(), key_of(member_));
      }
    }
    if (const auto left = await_last_run(); left && !stop_.stop_requested()) {
      recover(site_, left->leased_hosts().front().name, nobody_);
    }
  }

  // The server may have died between a run's end and the member's record of that.
  std::optional<Qualification> verdict_reached() {
    Store store = open();
    Transaction transaction = store.read();
    for (const Run& run : transaction.runs(member_.host, 1)) {
      const bool was_aborted = !transaction.abort_request(run.id).empty();
      if (run.started_ms < member_.started_ms || !run.verdict ||
          (run.verdict == Verdict::inconclusive && !was_aborted)) {
        break;
      }
      const auto ticket = transaction.newest_ticket(member_.host);
      return Qualification{.run = RunFolder(site_.run_dir(run.id)).finish(),
                           .host_state = transaction.host(member_.host).state,
                           .ticket = ticket && ticket->state == TicketState::open
                                         ? std::optional(ticket->id)
                                         : std::nullopt,
                           .was_aborted = was_aborted};
    }
    return std::nullopt;
  }

  [[nodiscard]] Store open() const { return {site_.state_dir, site_.actor}; }

  const DutyContext& duty_;
  Site site_;
  Campaign campaign_;
  Member member_;
  std::stop_token stop_;
  Unwatched nobody_;
  std::string refusal_;                  // of a run that was to place the blame
  std::optional<TurnResult> withdrawn_;  // set once its job is to wait no longer
};

class CampaignDuty {
 public:
  explicit CampaignDuty(const DutyContext& duty) : duty_(duty) {}
  CampaignDuty(const CampaignDuty&) = delete;
  CampaignDuty& operator=(const CampaignDuty&) = delete;
  ~CampaignDuty() {
    for (auto& [key, worker] : workers_) {
      worker.thread.request_stop();
    }
  }

  // Returns whether there is more to do at once.
  bool tick() {
    // Before the turns are read, or one that ends in between would be started again.
    std::erase_if(workers_, [](const auto& each) { return each.second.is_done.load(); });
    bool has_work = false;
    duty_.core.read_store([&](Transaction& store) {
      CampaignBook book(store);
      has_work = !book.open().empty() || !book.schedules_due(unix_now_ms()).empty();
    });
    const bool has_more = has_work && advance();
    return (next_tidying_.passed() && tidy()) || has_more;
  }

 private:
  using NeedsKey = std::tuple<int64_t, std::string, std::string>;  // campaign, pool and profile

  struct Worker {
    std::atomic<bool> is_done = false;
    Deadline next_cancel{Seconds(0)};
    std::jthread thread;
  };

  bool advance() {
    std::map<NeedsKey, std::pair<CampaignSpec, std::string>> unknown;
    const auto needs = [&](const Campaign& campaign, const HostSlot& seat) -> const Needs* {
      const NeedsKey key{campaign.id, seat.pool, seat.profile};
      if (const auto found = needs_.find(key); found != needs_.end()) {
        return &found->second;
      }
      unknown.try_emplace(key, campaign.spec, seat.name);
      return nullptr;
    };
    bool has_more = false;
    std::vector<Campaign> open;
    std::vector<Member> turns;
    duty_.write([&](Turn& turn) {
      turn.store.act_as("requal");
      has_more =
          campaigns::advance(turn.store, {turn.state(), needs, duty_.settings.validations_at_once,
                                          unix_now_ms(), job_clusters_of(duty_.settings)});
      open = CampaignBook(turn.store).open();
      turns = CampaignBook(turn.store).running();
    });
    for (const Member& turn : turns) {
      tend(*std::ranges::find(open, turn.campaign, &Campaign::id), turn);
    }
    for (const auto& [key, sample] : unknown) {
      needs_[key] = needs_for(duty_, sample.first, sample.second);
    }
    return has_more;
  }

  void tend(const Campaign& campaign, const Member& turn) {
    Worker& worker = workers_[key_of(turn)];
    if (!worker.thread.joinable()) {
      worker.thread = std::jthread([this, campaign, turn, &worker](const std::stop_token& stop) {
        try {
          TurnTaker(duty_, campaign, turn, stop).take();
        } catch (const std::exception& error) {
          if (!stop.stop_requested()) {
            log_line(fmt::format("campaign {}, {}: {}", campaign.id, turn.host, error.what()));
          }
          sleep_for(kAfterAnError, stop);
        }
        worker.is_done = true;
      });
    } else if (jobs::Cluster* runner = runner_for(duty_.settings, campaign.spec);
               runner != nullptr && campaign.state >= CampaignState::cancelling &&
               worker.next_cancel.passed()) {
      // Again and again, since the job may not have been submitted yet.
      worker.next_cancel = Deadline(kAfterAnError);
      jobs::cancel_job(*runner, key_of(turn));
    }
  }

  bool tidy() {
    bool has_more = false;
    Strings images;
    duty_.write([&](Turn& turn) {
      CampaignBook book(turn.store);
      has_more = book.forget_some(unix_now_ms() - kMembersKeptMs,
                                  unix_now_ms() - duty_.settings.keeps_runs_ms);
      for (const ImagePin& pin : book.pins()) {
        images.insert(images.end(), {pin.image, pin.previous});
      }
      for (const Campaign& campaign : book.open()) {
        images.push_back(campaign.spec.image);
      }
    });
    if (!has_more) {
      drop_kept_images(kept_images_dir(duty_.core.site()), images);
      needs_.clear();  // a pool's plan may have changed
      next_tidying_ = Deadline(kBetweenTidyings);
    }
    return has_more;
  }

  const DutyContext& duty_;
  std::map<NeedsKey, Needs> needs_;
  Deadline next_tidying_{Seconds(60)};
  std::map<std::string, Worker> workers_;
};

}  // namespace

void run_campaigns(const DutyContext& duty) {
  CampaignDuty campaigns(duty);
  for (Seconds pause(0); sleep_for(pause, duty.stop) && !duty.stop.stop_requested();) {
    try {
      pause = campaigns.tick() ? kBetweenBusyTicks : kTick;
    } catch (const LeaseLost&) {
      throw;
    } catch (const std::exception& error) {
      // To start the duty afresh would abort every run under way.
      log_line(std::string("campaigns: ") + error.what());
      pause = kAfterAnError;
    }
  }
}

}  // namespace requal::server
