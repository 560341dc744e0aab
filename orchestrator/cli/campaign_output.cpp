#include "orchestrator/cli/campaign_output.hpp"

#include <iostream>

#include <fmt/format.h>

#include "orchestrator/fleet/campaigns/control.hpp"
#include "orchestrator/fleet/campaigns/enrolment.hpp"
#include "platform/calendar.hpp"
#include "results/table.hpp"

namespace requal::cli {
namespace {

using campaigns::count_of;

std::string local_time_or_none(int64_t unix_ms) {
  return unix_ms == 0 ? "" : format_local_time(unix_ms, "");
}

std::string section(const std::string& title, const std::vector<Strings>& rows, int64_t total) {
  if (rows.empty()) {
    return "";
  }
  return fmt::format("\n{}\n{}{}", title, format_table(rows, "  "),
                     total > std::ssize(rows)
                         ? fmt::format("  and {} more; see --hosts\n", total - std::ssize(rows))
                         : "");
}

std::string tally_section(const std::string& title, const Tally& reasons) {
  std::vector<Strings> rows;
  for (const auto& [reason, count] : reasons) {
    rows.push_back({std::to_string(count), reason});
  }
  return section(title, rows, 0);
}

Tally counts_of(const Campaign& campaign) { return campaign.digest.value_or(Digest()).counts; }

std::string groups_text(const GroupProgress& groups) {
  const auto lines = [](const std::string& title, const Strings& texts) {
    std::vector<Strings> rows;
    std::ranges::transform(texts, std::back_inserter(rows),
                           [](auto& text) { return Strings{text}; });
    return section(title, rows, 0);
  };
  Strings bad;
  for (const BlamedLink& link : groups.blamed_links) {
    bad.push_back(with_ticket(link.summary, link.ticket));
  }
  return lines("Bad links between switches", bad) +
         lines("Faults that could not be placed", groups.unplaced) +
         lines(fmt::format("Links that were not loaded, by the {}: {}",
                           groups.has_counters ? "counters" : "routes", groups.idle_link_count),
               groups.idle_links) +
         lines("Not checked", groups.not_checked);
}

std::string digest_text(const Digest& digest) {
  std::string text;
  for (const auto& [state, title] : {std::pair{MemberState::failed, "Failed"},
                                     {MemberState::inconclusive, "Inconclusive"},
                                     {MemberState::marginal, "Marginal"}}) {
    std::vector<Strings> rows;
    for (const DigestLine& line : digest.troubled) {
      if (line.state == state) {
        rows.push_back({line.host, with_ticket(line.reason, line.ticket)});
      }
    }
    text += section(title, rows, count_of(digest.counts, state));
  }
  text += tally_section("Not reached", digest.not_reached) +
          groups_text(digest.groups.value_or(GroupProgress()));
  if (digest.previous == 0) {
    return text;
  }
  std::vector<Strings> changes;
  std::ranges::transform(digest.changed, std::back_inserter(changes), [](const DigestLine& line) {
    return Strings{line.host, fmt::format("was {}, now {}", name_of(line.was.value_or(line.state)),
                                          name_of(line.state))};
  });
  const std::string since = fmt::format("since campaign {} ({})", digest.previous,
                                        campaigns::summary_of(digest.previous_counts));
  return text + (changes.empty() ? "\nNo host's result has changed " + since + ".\n"
                                 : section("Changed " + since, changes, digest.changed_count));
}

ExitStatus status_of_digest(const Campaign& campaign) {
  const Tally counts = counts_of(campaign);
  if (campaign.state != CampaignState::finished) {
    return ExitStatus::inconclusive;
  }
  const GroupProgress groups = campaign.digest.value_or(Digest()).groups.value_or(GroupProgress());
  if (count_of(counts, MemberState::failed) > 0 || !groups.blamed_links.empty()) {
    return ExitStatus::hardware_failure;
  }
  const bool is_settled =
      campaign.spec.kind == CampaignKind::image_trial
          ? campaigns::why_trial_fails(campaign, counts).empty()
          : count_of(counts, MemberState::inconclusive) == 0 &&
                count_of(counts, MemberState::passed) + count_of(counts, MemberState::marginal) > 0;
  return is_settled && groups.unplaced.empty() ? ExitStatus::done : ExitStatus::inconclusive;
}

std::string campaign_text(const Campaign& it) {
  const Digest digest = it.digest.value_or(Digest());
  const CampaignSpec& spec = it.spec;
  std::vector<Strings> facts{
      {"Plan:", (spec.plan.empty() ? "each pool's own" : spec.plan) +
                    (spec.only.empty() ? "" : ", only " + join(spec.only))},
      {"Image:", spec.image},
      {"Started:", fmt::format("{}, by {}", local_time_or_none(it.started_ms), it.started_by)},
      {"Window closes:", it.is_open() ? local_time_or_none(it.closes_ms) : ""},
      {"Ended:", local_time_or_none(it.ended_ms)},
      {"Rounds:", digest.groups
                      ? fmt::format("{}, with {} groups of up to {} hosts", digest.groups->rounds,
                                    digest.groups->groups, digest.groups->largest_group)
                      : ""},
      {"Hosts:", it.is_enrolled || !it.is_open() ? campaigns::summary_of(digest.counts)
                                                 : "not all enrolled yet"}};
  std::erase_if(facts, [](const Strings& row) { return row[1].empty(); });
  return printable(fmt::format(
             "Campaign {} ({} over {}) is {}{}{}", it.id, words_of(spec.kind),
             campaigns::scope_of(spec), name_of(it.state),
             it.breaker_is_open ? ", with its breaker open" : "",
             it.reason.empty() ? "" : (it.reason.starts_with("by ") ? " " : ": ") + it.reason)) +
         "\n" + format_table(facts, "  ") + digest_text(digest) +
         (it.breaker_is_open && it.state == CampaignState::paused
              ? fmt::format("\nAny tickets of it are withheld. If the image or the fabric is at "
                            "fault: requal campaign void {0}\nTo go on, and send them: requal "
                            "campaign resume {0}\n",
                            it.id)
              : "");
}

}  // namespace

std::string with_ticket(const std::string& reason, const std::optional<int64_t>& ticket) {
  return (ticket ? fmt::format("ticket {}; ", *ticket) : "") + reason;
}

ExitStatus print_campaign(const Session& session, const json::value& answer) {
  return session.print(answer, campaign_text(from_json<Campaign>(answer)));
}

ExitStatus print_preview(const Session& session, const CampaignSpec& spec,
                         const std::string& opening) {
  const json::value answer = session.api().call("POST", {"campaign-previews"}, to_json(spec));
  const auto it = from_json<campaigns::Preview>(answer);
  return session.print(answer,
                       opening +
                           fmt::format("Hosts in scope: {}{}\nFirst in line: {}\n",
                                       it.is_cut_short ? "more than " : "", it.size,
                                       it.first.empty() ? "none" : printable(join(it.first))) +
                           tally_section("Not idle now", it.not_idle));
}

void expect_server(const Session& session) {
  if (!session.has_server()) {
    throw InputError(
        "no server answers here, so there would be no end to --wait; start `requal serve`, or name "
        "one with --server");
  }
}

ExitStatus await_campaign(const Session& session, const json::value& first) {
  constexpr Seconds kTimeToRestart{300};
  const std::stop_token& stop = session.stop();
  json::value answer = first;
  auto campaign = from_json<Campaign>(answer);
  Deadline patience(kTimeToRestart);
  for (std::string said; campaign.is_open() && !patience.passed();) {
    std::string line = "No server answers. The campaign goes on when one does.\n";
    try {
      if (session.has_server()) {
        answer = session.api().call("GET", {"campaigns", std::to_string(campaign.id)});
        campaign = from_json<Campaign>(answer);
        line = fmt::format("Campaign {}: {}\n", campaign.id,
                           campaigns::summary_of(counts_of(campaign)));
        patience = Deadline(kTimeToRestart);
      }
    } catch (const InputError&) {
      throw;
    } catch (const std::runtime_error&) {
      // Ignored: `line` says so.
    }
    const bool has_paused = campaign.state == CampaignState::paused &&
                            count_of(counts_of(campaign), MemberState::running) == 0;
    if (has_paused || !campaign.is_open() || stop.stop_requested()) {
      break;
    }
    std::cerr << (std::exchange(said, line) != line ? line : "");
    sleep_for(Seconds(campaign.size > 1000 ? 5 : 0.5), stop);
  }
  print_campaign(session, answer);
  return status_of_digest(campaign);
}

}  // namespace requal::cli
