#include "orchestrator/fleet/acceptance/stages.hpp"

#include <ranges>

#include <fmt/format.h>

#include "orchestrator/fleet/campaigns/control.hpp"
#include "orchestrator/fleet/host_list.hpp"
#include "orchestrator/fleet/hosts.hpp"
#include "orchestrator/store/fleet_records.hpp"
#include "orchestrator/store/queue_records.hpp"

namespace requal::acceptance {
namespace {

constexpr int kMostInABatch = 200'000;
// A closed ticket has queued its host's own validation, which a campaign would skip the host for.
constexpr int64_t kLongestWaitForTheQueueMs = 6 * kHourMs;

Strings hosts_in_scope(Transaction& transaction, const CampaignSpec& spec) {
  Strings names = FleetBook(transaction).names_in(spec.pool, spec.rack);
  std::set<std::string> listed;
  for (const std::string& name : spec.hosts.empty() ? Strings() : expand_host_list(spec.hosts)) {
    listed.insert(lower(name));
  }
  std::erase_if(names, [&](const std::string& name) {
    return (!listed.empty() && !listed.contains(lower(name))) ||
           transaction.host(name).state == HostState::retired;
  });
  return names;
}

// Hosts of one group are alike, and a document has one picture of their fabric.
void expect_one_kind(Transaction& transaction, const Strings& names, const CampaignSpec& spec) {
  if (names.empty()) {
    throw InputError("no host is in that scope: " + campaigns::scope_of(spec));
  }
  const Host first = transaction.host(names.front());
  for (const std::string& name : names) {
    if (const Host host = transaction.host(name);
        host.pool != first.pool || host.profile != first.profile) {
      throw InputError(fmt::format(
          "{} and {} differ in pool or profile; accept each kind as a delivery of its own",
          first.name, name));
    }
  }
}

// As the next pass starts with it. A failure stands while its ticket is open, and a burn-in while
// its parts are the same and nothing else has gone wrong.
AcceptedHost for_next_pass(Transaction& transaction, AcceptedHost host, bool is_same_test) {
  const bool is_quarantined = transaction.host(host.name).state == HostState::quarantined;
  const auto ticket = transaction.newest_ticket(host.name);
  const bool had_other_trouble =
      ticket && ticket->closed_ms > host.judged_ms && ticket->id != host.groups.ticket;
  const bool keeps_burn_in = is_same_test && host.burn_in.has_passed() && !had_other_trouble &&
                             host.serials == serials_in(transaction, host.name);
  host.is_due = !is_quarantined && (!keeps_burn_in || host.verdict != Verdict::pass);
  if (!host.is_due) {
    return host;
  }
  return keeps_burn_in ? AcceptedHost{.name = host.name,
                                      .pass = host.pass,
                                      .inventory = host.inventory,
                                      .burn_in = host.burn_in,
                                      .serials = host.serials}
                       : AcceptedHost{host.name};
}

bool tests_alike(const CampaignSpec& one, const CampaignSpec& other) {
  return std::tie(one.plan, one.duration_s) == std::tie(other.plan, other.duration_s);
}

// Its budgets may change on the way, and take effect at once.
void amend(Transaction& transaction, Acceptance& it, const CampaignSpec& spec) {
  if (!tests_alike(it.spec, spec)) {
    throw InputError(fmt::format(
        "the delivery {0} is under way with another plan or duration; give those, or run `requal "
        "delivery cancel {0}`",
        it.name));
  }
  it.spec = spec;
  CampaignBook book(transaction);
  if (auto campaign = book.find(it.campaign)) {
    campaign->spec.per_pool = spec.per_pool;
    campaign->spec.per_rack = spec.per_rack;
    campaign->spec.power_steps = spec.power_steps;
    book.save(*campaign);
  }
}

void enter(Acceptance& acceptance, AcceptanceStage stage, int64_t now_ms) {
  acceptance.stage = stage;
  acceptance.stage_ms = now_ms;
  acceptance.campaign = 0;
}

class StageRunner {
 public:
  StageRunner(Transaction& transaction, Acceptance& acceptance, int64_t now_ms)
      : transaction_(transaction), book_(transaction), it_(acceptance), now_ms_(now_ms) {}

  // Returns whether the acceptance has changed.
  bool step() {
    if (it_.campaign == 0) {
      return start();
    }
    const Campaign campaign =
        book_.find(it_.campaign).value_or(Campaign{.state = CampaignState::cancelled});
    if (campaign.is_open()) {
      return false;
    }
    take_results(campaign);
    campaign.state == CampaignState::finished ? go_on()
                                              : enter(it_, AcceptanceStage::report, now_ms_);
    return true;
  }

 private:
  void go_on() {
    enter(it_, static_cast<AcceptanceStage>(static_cast<int>(it_.stage) + 1), now_ms_);
  }

  [[nodiscard]] StageResult& result_of(AcceptedHost& host) const {
    return it_.stage == AcceptanceStage::inventory ? host.inventory
           : it_.stage == AcceptanceStage::burn_in ? host.burn_in
                                                   : host.groups;
  }
  [[nodiscard]] bool is_in_stage(const AcceptedHost& host) const {
    const bool has_failed = host.inventory.state == MemberState::failed ||
                            host.burn_in.state == MemberState::failed ||
                            host.groups.state == MemberState::failed;
    return !has_failed &&
           (it_.stage == AcceptanceStage::groups ? host.is_due || it_.retests_fabric
                                                 : host.is_due && !host.burn_in.has_passed());
  }

  bool start() {
    CampaignSpec spec = it_.spec;
    for (const AcceptedHost& host : it_.hosts) {
      if (is_in_stage(host)) {
        spec.focus.push_back(host.name);
      }
    }
    if (spec.focus.empty()) {
      go_on();
      return true;
    }
    const std::set<std::string> focus(spec.focus.begin(), spec.focus.end());
    if (now_ms_ < it_.stage_ms + kLongestWaitForTheQueueMs &&
        std::ranges::any_of(
            QueueBook(transaction_).open(),
            [&](const ValidationRequest& request) {
              return request.origin != Origin::campaign && focus.contains(request.host) &&
                     transaction_.holds(request.host).empty();
            })) {
      return false;
    }
    // The groups load every cable, and place a fault better than a burn-in's pairs would.
    spec.no_peer = it_.stage != AcceptanceStage::groups;
    if (it_.stage != AcceptanceStage::burn_in) {
      spec.duration_s.reset();
      spec.kind =
          it_.stage == AcceptanceStage::groups ? CampaignKind::groups : CampaignKind::validation;
      spec.only =
          it_.stage == AcceptanceStage::groups ? Strings() : Strings{kInventoryCheck, "gpu-state"};
    }
    const std::string actor = transaction_.actor();
    transaction_.act_as("acceptance " + it_.name);
    try {
      it_.campaign = campaigns::start_campaign(transaction_, spec, now_ms_).id;
    } catch (const InputError&) {
      // Ignored: too many are open, or one that does the same, and that will end.
    }
    transaction_.act_as(actor);
    return it_.campaign != 0;
  }

  void take_results(const Campaign& campaign) {
    std::map<std::string, Member> members;
    for (Member& member : book_.members(campaign.id, std::nullopt, "", kMostInABatch)) {
      members[member.host] = std::move(member);
    }
    GroupBook rounds(transaction_, campaign.id);
    const GroupProgress progress = rounds.progress().value_or(GroupProgress());
    std::map<std::string, Strings> runs;
    for (const Group& group : rounds.groups()) {
      for (const std::string& run : group.runs) {
        runs[transaction_.has_run(run) ? transaction_.run(run).journal.hosts.at(0).name : ""]
            .push_back(run);
      }
    }
    if (it_.stage == AcceptanceStage::groups && campaign.state != CampaignState::voided) {
      it_.group_campaigns.push_back(campaign.id);
    }
    for (AcceptedHost& host : it_.hosts) {
      const Member member = members.contains(host.name) ? members.at(host.name) : Member();
      // A host that passed before may fail as a partner.
      if ((!is_in_stage(host) && member.state != MemberState::failed) ||
          (!host.is_due && !members.contains(host.name))) {
        continue;
      }
      host.pass = it_.pass;
      StageResult& result =
          result_of(host) = {member.state, member.reason, member.ticket, runs[host.name]};
      if (campaign.state == CampaignState::voided) {
        result = {MemberState::not_reached, "its campaign was voided"};
      } else if (result.runs.empty() && !member.run.empty()) {
        result.runs = {member.run};
      }
      if (it_.stage == AcceptanceStage::burn_in) {
        host.serials = serials_in(transaction_, host.name);
      }
      if (progress.bad_rails.contains(host.name)) {
        host.bad_rail = progress.bad_rails.at(host.name);
      }
    }
  }

  Transaction& transaction_;
  CampaignBook book_;
  Acceptance& it_;
  int64_t now_ms_;
};

}  // namespace

Acceptance begin(Transaction& transaction, const std::string& name, const CampaignSpec& spec,
                 const std::optional<std::vector<PackedPart>>& packing_list) {
  expect_name("delivery's name", name);
  AcceptanceBook book(transaction);
  Acceptance it =
      book.find(name).value_or(Acceptance{.name = name, .pass = 0, .stage = AcceptanceStage::done});
  if (it.pass > 0 && campaigns::scope_of(it.spec) != campaigns::scope_of(spec)) {
    throw InputError(fmt::format("the delivery {} is over {}; give that scope, or another name",
                                 name, campaigns::scope_of(it.spec)));
  }
  it.packing_list = packing_list.value_or(it.packing_list);
  if (it.is_open()) {
    amend(transaction, it, spec);
    book.save(it);
    return it;
  }
  const Strings names = hosts_in_scope(transaction, spec);
  expect_one_kind(transaction, names, spec);
  // One that was retired, or has moved to another pool, stays in the document as it was.
  std::map<std::string, AcceptedHost> hosts;
  for (AcceptedHost& host : std::exchange(it.hosts, {})) {
    host.is_due = false;
    hosts[host.name] = host;
  }
  for (const std::string& host : names) {
    hosts[host] = hosts.contains(host)
                      ? for_next_pass(transaction, hosts[host], tests_alike(it.spec, spec))
                      : AcceptedHost{host};
  }
  std::ranges::copy(std::views::values(hosts), std::back_inserter(it.hosts));
  it.spec = spec;
  it.started_by = transaction.actor();
  it.started_ms = unix_now_ms();
  ++it.pass;
  enter(it, AcceptanceStage::inventory, it.started_ms);
  book.save(it);
  campaigns::tell(
      transaction, "acceptance.started",
      fmt::format("{}, pass {}, over {} of {} hosts", name, it.pass,
                  std::ranges::count(it.hosts, true, &AcceptedHost::is_due), it.hosts.size()),
      {{"acceptance", name}});
  return it;
}

Acceptance cancel(Transaction& transaction, const std::string& name) {
  AcceptanceBook book(transaction);
  auto it = book.find(name);
  if (!it || !it->is_open()) {
    throw InputError(fmt::format("no delivery named '{}' is under way", printable(name, 80)));
  }
  if (const auto campaign = CampaignBook(transaction).find(it->campaign); !campaign) {
    enter(*it, AcceptanceStage::report, unix_now_ms());
  } else if (campaigns::why_not(*campaign, campaigns::Verb::cancel).empty()) {
    campaigns::steer(transaction, campaign->id, campaigns::Verb::cancel,
                     "its acceptance was cancelled", unix_now_ms());
  }
  it->is_cancelled = true;
  book.save(*it);
  return *it;
}

Strings advance(Transaction& transaction, int64_t now_ms,
                const fabric::HasTriedScan& has_tried_scan) {
  AcceptanceBook book(transaction);
  Strings ready;
  for (const std::string& name : book.names(true)) {
    Acceptance it = book.find(name).value_or(Acceptance());
    if (it.stage == AcceptanceStage::report) {
      ready.push_back(name);
    } else if (it.is_cancelled && it.campaign == 0) {
      enter(it, AcceptanceStage::report, now_ms);
      book.save(it);
    } else if (it.stage != AcceptanceStage::map) {
      if (StageRunner(transaction, it, now_ms).step()) {
        book.save(it);
      }
    } else if (!fabric::awaits_scan(transaction, it.stage_ms, now_ms, has_tried_scan)) {
      enter(it, AcceptanceStage::burn_in, now_ms);
      book.save(it);
    }
  }
  return ready;
}

void conclude(Transaction& transaction, const Document& document) {
  AcceptanceBook book(transaction);
  auto it = book.find(document.name);
  if (!it || it->stage != AcceptanceStage::report) {
    return;
  }
  for (size_t at = 0; at < it->hosts.size(); ++at) {
    AcceptedHost& host = it->hosts[at];
    host.verdict = document.hosts.at(at).verdict;
    if (host.pass == it->pass) {
      host.judged_ms = document.ended_ms;
    }
  }
  it->retests_fabric =
      !document.fabric.unplaced.empty() ||
      std::ranges::count(document.fabric.findings, false, &fabric::Finding::is_of_a_host) > 0;
  it->is_cancelled = false;
  enter(*it, AcceptanceStage::done, document.ended_ms);
  book.save(*it);
  book.save_document(it->name, encode(document));
  campaigns::tell(transaction, "acceptance.finished",
                  fmt::format("{}: {}", it->name, summary_of(document)),
                  {{"acceptance", it->name}, {"verdict", name_of(document.verdict)}});
}

}  // namespace requal::acceptance
