#include "orchestrator/cli/campaign_desk.hpp"

#include <iostream>

#include <fmt/format.h>

#include "orchestrator/cli/remote.hpp"
#include "orchestrator/fleet/campaigns/enrolment.hpp"
#include "platform/calendar.hpp"
#include "results/table.hpp"

namespace requal::cli {
namespace {

using campaigns::count_of;

std::string time_text(int64_t unix_ms) {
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
  std::vector<Strings> reasons;
  std::ranges::transform(digest.not_reached, std::back_inserter(reasons), [](const auto& each) {
    return Strings{std::to_string(each.second), each.first};
  });
  text += section("Not reached", reasons, 0);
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
  const Tally counts = campaign.digest.value_or(Digest()).counts;
  if (campaign.state != CampaignState::finished) {
    return ExitStatus::inconclusive;
  }
  if (count_of(counts, MemberState::failed) > 0) {
    return ExitStatus::hardware_failure;
  }
  const bool is_settled =
      campaign.spec.kind == CampaignKind::image_trial
          ? campaigns::why_trial_fails(campaign, counts).empty()
          : count_of(counts, MemberState::inconclusive) == 0 &&
                count_of(counts, MemberState::passed) + count_of(counts, MemberState::marginal) > 0;
  return is_settled ? ExitStatus::done : ExitStatus::inconclusive;
}

}  // namespace

std::vector<Option> joined(std::vector<Option> first, const std::vector<Option>& rest) {
  first.insert(first.end(), rest.begin(), rest.end());
  return first;
}

std::string with_ticket(const std::string& reason, const std::optional<int64_t>& ticket) {
  return (ticket ? fmt::format("ticket {}; ", *ticket) : "") + reason;
}

Campaign fetch_campaign(const Session& session, int64_t id) {
  return from_json<Campaign>(
      run_errand(session, {"GET", {"campaigns", std::to_string(id)}, {}, [&](Transaction& store) {
                             return to_json(campaigns::shown(store, id));
                           }}));
}

json::array list_pins(const Session& session) {
  return list_errand(session, {"pins"}, "pins",
                     [](Transaction& store) { return to_json(CampaignBook(store).pins()); });
}

std::string campaign_text(const Campaign& it) {
  const Digest digest = it.digest.value_or(Digest());
  const CampaignSpec& spec = it.spec;
  std::vector<Strings> facts{
      {"Plan:", (spec.plan.empty() ? "each pool's own" : spec.plan) +
                    (spec.only.empty() ? "" : ", only " + join(spec.only))},
      {"Image:", spec.image},
      {"Started:", fmt::format("{}, by {}", time_text(it.started_ms), it.started_by)},
      {"Window closes:", it.is_open() ? time_text(it.closes_ms) : ""},
      {"Ended:", time_text(it.ended_ms)},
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

ExitStatus print_campaign(const Session& session, const Campaign& campaign,
                          const std::string& text) {
  const std::string note = campaign.is_open() ? no_server_note(session) : "";
  std::cerr << note;
  json::value document = to_json(campaign);
  document.as_object()["awaits_a_server"] = !note.empty();
  return session.print(document, text);
}

json::value run_errand(const Session& session, const Errand& errand) {
  if (session.names_a_server()) {
    return connect(session).call(errand.method, errand.path, errand.body);
  }
  Store store = session.open_store();
  Transaction transaction = errand.method == "GET" ? store.read() : store.write();
  json::value answer = errand.locally(transaction);
  transaction.commit();
  return answer;
}

json::array list_errand(const Session& session, const Strings& path, const std::string& name,
                        const std::function<json::value(Transaction&)>& locally, size_t most) {
  return session.names_a_server() ? connect(session).list(path, name, {}, most)
                                  : as_array(run_errand(session, {"GET", path, {}, locally}));
}

std::vector<Option> TermsArguments::options() {
  return joined(
      job.options("A built-in plan or a file; by default what each host's pool requires"),
      {{"--no-peer", "Run each host alone", &spec.no_peer},
       {"--window", "Start no run later than this after the start, such as 6h", &window},
       {"--per-pool", "Hosts of a pool under test at once, with peers; by default 16",
        &spec.per_pool},
       {"--per-rack", "The same of a rack; by default 4", &spec.per_rack},
       {"--power-steps", "Runs at once whose plan has gpu-power; by default 1", &spec.power_steps},
       {"--reserve", "Available hosts that each pool keeps idle; by default 1", &spec.reserve},
       {"--breaker-window", "How long tickets wait for the breaker; by default 10 min",
        &breaker_window}});
}

CampaignSpec TermsArguments::parsed() const {
  CampaignSpec result = spec;
  const JobChoices choices = job.choices();
  result.plan = job.plan;
  result.only = choices.only;
  result.duration_s = choices.duration_s;
  if (!window.empty()) {
    result.window_s = seconds_of("--window", window);
  }
  if (!breaker_window.empty()) {
    result.breaker_window_s = seconds_of("--breaker-window", breaker_window);
  }
  return result;
}

CampaignSpec checked_here(const Session& session, const CampaignSpec& spec) {
  if (session.names_a_server()) {
    return spec;
  }
  Store store = session.open_store();
  Transaction transaction = store.read();
  return campaigns::checked(session.site(), transaction, spec);
}

ExitStatus print_preview(const Session& session, const CampaignSpec& spec,
                         const std::string& opening) {
  const json::value answer =
      run_errand(session, {session.names_a_server() ? "POST" : "GET",
                           {"campaign-previews"},
                           to_json(spec),
                           [&](Transaction& store) {
                             return to_json(campaigns::preview(store, store.engine_state(), spec,
                                                               INT64_MAX, unix_now_ms()));
                           }});
  const auto it = from_json<campaigns::Preview>(answer);
  std::vector<Strings> reasons;
  std::ranges::transform(it.not_idle, std::back_inserter(reasons), [](const auto& each) {
    return Strings{std::to_string(each.second), each.first};
  });
  return session.print(answer,
                       opening +
                           fmt::format("Hosts in scope: {}{}\nFirst in line: {}\n",
                                       it.is_cut_short ? "more than " : "", it.size,
                                       it.first.empty() ? "none" : printable(join(it.first))) +
                           section("Not idle now", reasons, 0));
}

std::string no_server_note(const Session& session) {
  try {
    connect(session).call("GET", {"pins"}, {}, {{"limit", "1"}});
    return "";
  } catch (const std::runtime_error&) {
    return "No server answers here. Campaigns run only while `requal serve` does.\n";
  }
}

void expect_server(const Session& session) {
  if (!session.names_a_server() && !no_server_note(session).empty()) {
    throw InputError(
        "no server answers here, so there would be no end to --wait; start `requal "
        "serve`, or name one with --server");
  }
}

ExitStatus await_campaign(const Session& session, int64_t id) {
  Campaign campaign = fetch_campaign(session, id);
  // The server may be restarting.
  Deadline patience(Seconds(300));
  for (std::string said; campaign.is_open() && !patience.passed();) {
    const Tally counts = campaign.digest.value_or(Digest()).counts;
    if (campaign.state == CampaignState::paused && count_of(counts, MemberState::running) == 0) {
      break;
    }
    const std::string note = no_server_note(session);
    const std::string line =
        note.empty() ? fmt::format("Campaign {}: {}\n", id, campaigns::summary_of(counts)) : note;
    std::cerr << (std::exchange(said, line) != line ? line : "");
    if (!sleep_for(Seconds(campaign.size > 1000 ? 5 : 0.5), session.stop())) {
      break;
    }
    if (note.empty()) {
      patience = Deadline(Seconds(300));
    }
    try {
      campaign = fetch_campaign(session, id);
    } catch (const InputError&) {
      throw;
    } catch (const std::runtime_error&) {
      // Ignored: the next look says that no server answers.
    }
  }
  print_campaign(session, campaign, campaign_text(campaign));
  return status_of_digest(campaign);
}

}  // namespace requal::cli
