#include "orchestrator/fleet/campaigns/queue_rules.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "orchestrator/fleet/campaigns/group_rounds.hpp"
#include "orchestrator/fleet/campaigns/turns.hpp"
#include "platform/identity.hpp"

namespace requal::campaigns {
namespace {

using queue::AttemptEnd;

constexpr const char* kStayedBusy = "its node stayed busy while other hosts waited";

// They outlast the request, since a campaign does not end while it has a turn.
std::pair<Campaign, Member> turn_of(Transaction& transaction, const ValidationRequest& request) {
  CampaignBook book(transaction);
  return {book.find(request.campaign).value_or(Campaign()),
          book.member(request.campaign, request.host).value_or(Member())};
}

// Empty unless the host must boot an image that this server lacks.
std::string why_no_image(Transaction& transaction, const Site& site, const CampaignSpec& spec,
                         const std::string& host) {
  const std::string pool = transaction.host(host).pool;
  const std::string image = spec.image.empty()
                                ? CampaignBook(transaction).pin(pool).value_or(ImagePin()).image
                                : spec.image;
  if (!spec.cluster.empty() || image.empty() ||
      is_one_of(image, known_images(kept_images_dir(site)))) {
    return "";
  }
  return fmt::format(
      "the image {}, which the pool {} {}, is not in {} on {}; put it there{}, and resume", image,
      pool, spec.image.empty() ? "pins" : "has on trial", kept_images_dir(site).string(),
      this_host_name(), spec.image.empty() ? " or pin another" : "");
}

TurnResult turn_result_of(Transaction& transaction, const Site& site, const Campaign& campaign,
                          const std::string& host, const queue::Outcome& outcome) {
  using enum TurnResult::Kind;
  if (outcome.end == AttemptEnd::withdrawn) {
    return {outcome.reason == kStayedBusy ? gave_way : yielded, outcome.reason};
  }
  if (outcome.last) {
    return result_of(transaction, *outcome.last);
  }
  if (outcome.end == AttemptEnd::never_placed) {
    const bool has_time = campaign.closes_ms > unix_now_ms() + (kTimeToPlaceMs / 2);
    return {has_time ? set_back : given_up, "its scheduler never placed the job"};
  }
  if (outcome.end == AttemptEnd::aborted) {
    return {given_up, outcome.reason};
  }
  const std::string no_image = why_no_image(transaction, site, campaign.spec, host);
  return no_image.empty() ? TurnResult{set_back, printable(outcome.reason, 300)}
                          : TurnResult{halted, no_image};
}

}  // namespace

bool QueueRules::may_serve(Transaction& transaction, const ValidationRequest& request,
                           const std::string& peer) {
  const auto turn = turn_of(transaction, request);
  if (!campaigns::may_serve(transaction, turn.second, peer, unix_now_ms())) {
    return false;
  }
  Strings job_clusters;
  for (const auto& [name, patience] : server_.job_patience) {
    job_clusters.push_back(name);
  }
  std::string why;
  server_.read_engine([&](const remediation::State& engine) {
    why = why_engine_has(transaction, engine, job_clusters, turn.first.spec, peer, unix_now_ms());
  });
  return why.empty();
}

bool QueueRules::admit(Transaction& transaction, const ValidationRequest& request,
                       const RunHeader& run) {
  return campaigns::admit(transaction, turn_of(transaction, request).second, run, unix_now_ms());
}

std::string QueueRules::why_withdraw(Transaction& transaction, const ValidationRequest& request) {
  CampaignBook book(transaction);
  if (book.find(request.campaign).value_or(Campaign()).state == CampaignState::paused) {
    return "its campaign is paused";
  }
  if (request.choices.seat || unix_now_ms() - request.since_ms <
                                  ms_of(server_.job_patience.at(request.job_cluster).count())) {
    return "";
  }
  // Other campaigns share only the server's threads with this one.
  const bool is_full = std::ssize(book.running()) >= server_.most_turns;
  const bool keeps_others_waiting = std::ranges::any_of(book.open(), [&](const Campaign& each) {
    return (each.id == request.campaign || is_full) && starts_runs(each, unix_now_ms()) &&
           book.has_any(each.id, MemberState::waiting);
  });
  return keeps_others_waiting ? kStayedBusy : "";
}

void QueueRules::ended(Transaction& transaction, const ValidationRequest& request,
                       const queue::Outcome& outcome) {
  const auto [campaign, member] = turn_of(transaction, request);
  const std::string actor = transaction.actor();
  transaction.act_as(campaign.actor());
  if (request.choices.seat) {
    end_seat(transaction, request, outcome);
    transaction.act_as(actor);
    return;
  }
  TurnResult result = turn_result_of(transaction, server_.site, campaign, request.host, outcome);
  if (result.kind == TurnResult::Kind::judged && result.verdict == Verdict::inconclusive &&
      !outcome.refused_run.empty()) {
    result.reason += "; a further run, " + outcome.refused_run;
  }
  end_turn(transaction, member, result, unix_now_ms());
  transaction.act_as(actor);
}

}  // namespace requal::campaigns
