#include <algorithm>
#include <array>
#include <cmath>

#include <fmt/format.h>

#include "orchestrator/cli/command.hpp"
#include "orchestrator/cli/documents.hpp"
#include "orchestrator/cli/listing.hpp"
#include "orchestrator/validation/baselines/proposal.hpp"
#include "orchestrator/validation/baselines/trends.hpp"
#include "platform/error.hpp"
#include "results/limits.hpp"
#include "results/table.hpp"
#include "results/units.hpp"

namespace requal::cli {
namespace {

constexpr size_t kMostChangesShown = 40;

struct BaselineArguments {
  std::string profile;
  std::string margin;
  bool yaml = false;
  std::string name;
  std::string check;
  bool reset = false;
  bool dry_run = false;
};

// 0 if none was given.
int margin_percent(const std::string& text) {
  const double percent = parse_number(trim(replace_all(text, "%", ""))).value_or(0);
  if (!text.empty() && (percent < 1 || percent > 90 || percent != std::floor(percent))) {
    throw InputError("--margin must be a whole percentage from 1 to 90, such as 15%");
  }
  return static_cast<int>(percent);
}

// `given` as runs know it, or else the only one that they have used.
std::string profile_meant(const std::vector<ProfileRuns>& profiles, const std::string& given) {
  Strings names(profiles.size());
  std::ranges::transform(profiles, names.begin(), &ProfileRuns::profile);
  if (names.empty()) {
    throw InputError("no host's speeds have been measured yet; see `requal qualify`");
  }
  if (given.empty() && names.size() > 1) {
    throw InputError("choose a profile with --profile: " + join(names));
  }
  if (given.empty() || is_one_of(given, names)) {
    return given.empty() ? names.front() : given;
  }
  const auto found = std::ranges::find(names, lower(given), lower);
  if (found == names.end()) {
    throw InputError("--profile: " + unknown_word("measured profile", given, names));
  }
  return *found;
}

// A file is read here and sent, since a token may name none on the server.
Proposal fetch_proposal(const Session& session, const BaselineArguments& arguments) {
  const api::Client::Query query{{"margin", std::to_string(margin_percent(arguments.margin))}};
  const api::Client client = session.api().waiting_up_to(Seconds(600));
  const auto profiles =
      from_json<std::vector<ProfileRuns>>(member(client.call("GET", {"baselines"}), "profiles"));
  if (std::error_code unreadable; fs::is_regular_file(arguments.profile, unreadable)) {
    const Profile profile = read_profile(session, arguments.profile, session.catalog());
    return from_json<Proposal>(client.call("POST",
                                           {"baselines", profile_meant(profiles, profile.name)},
                                           json::object{{"text", profile.text}}, query));
  }
  return from_json<Proposal>(
      client.call("GET", {"baselines", profile_meant(profiles, arguments.profile)}, {}, query));
}

std::string changes_text(const Proposal& proposal) {
  const size_t count = proposal.changes.size();
  if (count == 0) {
    return "They would change no verdict of those runs.\n";
  }
  std::vector<Strings> rows{{"RUN", "HOST", "WAS", "WOULD BE", "WHY"}};
  for (size_t i = 0; i < std::min(count, kMostChangesShown); ++i) {
    const VerdictChange& change = proposal.changes[i];
    rows.push_back({change.run, change.host, name_of(change.was),
                    change.would_be ? name_of(*change.would_be) : "not judged again",
                    change.cause});
  }
  return fmt::format("They would change the verdict of {} of those runs:\n\n{}{}", count,
                     format_table(rows), count > kMostChangesShown ? "--json has the rest.\n" : "");
}

std::string proposal_text(const Proposal& proposal) {
  std::vector<Strings> rows{
      {"CHECK", "FIGURE", "HOSTS", "PARTS", "MEDIAN", "SPREAD", "WORST", "NOW", "PROPOSED"}};
  for (const ProposedLimit& each : proposal.limits) {
    const Limit& limit = each.limit;
    rows.push_back({limit.check, limit.figure, std::to_string(each.hosts),
                    std::to_string(each.parts), format_quantity(each.median, limit.unit),
                    each.parts > 1 ? fmt::format("{:.1f}%", each.spread_percent) : "",
                    format_quantity(each.worst, limit.unit),
                    each.present ? describe(*each.present) : "none", describe(limit)});
  }
  return fmt::format(
      "Limits for the profile {}, from the passes among its last {} run{}{}\n\n{}\n{}\n"
      "Nothing was changed. --yaml prints the profile with these limits.\n",
      printable(proposal.profile), proposal.runs, proposal.runs > 1 ? "s" : "",
      proposal.emulated ? " (emulated hardware)" : "", format_table(rows), changes_text(proposal));
}

ExitStatus propose(const Session& session, const BaselineArguments& arguments) {
  const Proposal proposal = fetch_proposal(session, arguments);
  if (arguments.yaml && proposal.yaml.empty()) {
    throw InputError("--yaml needs a profile in which each of the outermost keys begins a line");
  }
  return session.print(to_json(proposal), arguments.yaml ? proposal.yaml : proposal_text(proposal));
}

// Its full height is at least 10%, so that noise looks like noise.
std::string sparkline(const std::vector<TrendPoint>& points) {
  constexpr std::array kBars{"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
  const auto [least, most] = std::ranges::minmax(points, {}, &TrendPoint::value);
  const double height = std::max(most.value - least.value, 0.1 * most.value);
  const double bottom = (least.value + most.value - height) / 2;
  std::string line;
  for (const TrendPoint& point : points) {
    line += kBars.at(std::lround((point.value - bottom) / height * (kBars.size() - 1)));
  }
  return line;
}

Strings row_of(const FigureTrend& trend) {
  const auto shown = [&](std::optional<double> value) {
    return value ? format_quantity(*value, trend.unit) : "-";
  };
  std::string drift;
  if (trend.drift_per_day) {
    drift = fmt::format("{:+.2f}% a day", 100 * *trend.drift_per_day / trend.points.back().value);
    drift += trend.days_to_limit
                 ? fmt::format(", at its limit in {:.0f} d", std::ceil(*trend.days_to_limit))
                 : "";
  }
  return {trend.check,
          trend.figure,
          shown(trend.points.back().value),
          shown(trend.usual),
          shown(trend.fleet),
          shown(trend.limit),
          format_time(trend.points.back().at_ms).substr(0, 10),
          sparkline(trend.points),
          drift};
}

std::string trends_text(const std::vector<PartTrend>& parts) {
  Strings blocks;
  for (const PartTrend& part : parts) {
    if (part.figures.empty()) {
      continue;
    }
    std::vector<Strings> rows{
        {"CHECK", "FIGURE", "LAST", "USUAL", "FLEET", "LIMIT", "MEASURED", "RUNS", ""}};
    std::ranges::transform(part.figures, std::back_inserter(rows), row_of);
    const bool has_serial = !part.name.starts_with(part.host + " ");
    std::string block = printable(fmt::format("{} of {}{}{}{}", part.part, part.host,
                                              has_serial ? ", serial " + part.name : "",
                                              part.model.empty() ? "" : ", " + part.model,
                                              part.emulated ? " (emulated hardware)" : "")) +
                        "\n" + format_table(rows, "  ");
    for (const Finding& flag : part.flags) {
      block +=
          fmt::format("  Marginal in {}: {}\n", printable(flag.check), printable(flag.summary));
    }
    blocks.push_back(block);
  }
  return blocks.empty() ? "No speeds have been measured.\n" : join(blocks, "\n");
}

ExitStatus list_flagged(const Session& session) {
  auto parts = from_json<std::vector<PartTrend>>(session.api().list({"trends"}, "parts"));
  std::ranges::stable_sort(parts, {}, &PartTrend::host);
  std::vector<Strings> rows{{"HOST", "PART", "SERIAL", "CHECK", "FINDING"}};
  for (const PartTrend& part : parts) {
    for (const Finding& flag : part.flags) {
      rows.push_back({part.host, part.part, flag.serial, flag.check, flag.summary});
    }
  }
  return session.print(json::object{{"parts", to_json(parts)}},
                       parts.empty() ? "No part is slow or drifting.\n" : format_table(rows));
}

ExitStatus show_trends(const Session& session, const BaselineArguments& arguments) {
  if (arguments.name.empty() && (arguments.reset || !arguments.check.empty())) {
    throw InputError("--reset and --check need a host or a serial");
  }
  if (arguments.reset && !arguments.check.empty()) {
    throw InputError("--reset forgets the speeds of every check, so it takes no --check");
  }
  if (arguments.name.empty()) {
    return list_flagged(session);
  }
  const json::value answer = arguments.reset
                                 ? session.api().call("POST", {"trends", arguments.name, "reset"},
                                                      {}, dry_run_query(arguments.dry_run))
                                 : session.api().call("GET", {"trends", arguments.name});
  auto parts = from_json<std::vector<PartTrend>>(member(answer, "parts"));
  const auto is_of_another_check = [&](const auto& each) {
    return !arguments.check.empty() && each.check != lower(arguments.check);
  };
  for (PartTrend& part : parts) {
    std::erase_if(part.figures, is_of_another_check);
    std::erase_if(part.flags, is_of_another_check);
  }
  return session.print(
      json::object{{"parts", to_json(parts)}},
      arguments.reset
          ? fmt::format(
                "The speeds of {} part{} {} forgotten, and learnt afresh from the next runs.\n",
                parts.size(), parts.size() == 1 ? "" : "s", arguments.dry_run ? "would be" : "are")
          : trends_text(parts));
}

}  // namespace

Commands baseline_commands() {
  const auto given = std::make_shared<BaselineArguments>();
  return {
      {"baseline",
       "Propose a profile's limits from the fleet's passes, with the verdicts that they change",
       {{"--profile", "Its name or file; by default the only one in use", &given->profile},
        {"--margin", "How far from the median, as 15%; by default 6 spreads, from 10% to 50%",
         &given->margin},
        {"--yaml", "Print the whole profile, with the proposed limits", &given->yaml}},
       given_to(given, propose)},
      {"trend",
       "Show speeds over time against limit and fleet, or list the parts that are slow or drifting",
       {{"NAME", "A host, or a part's serial", &given->name},
        {"--check", "Only this check's figures", &given->check},
        {"--reset", "Forget its speeds, as after a change that is meant to stay", &given->reset},
        {"--dry-run", "Say what --reset would do, and change nothing", &given->dry_run}},
       given_to(given, show_trends)}};
}

}  // namespace requal::cli
