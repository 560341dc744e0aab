// Baselines are of hosts, which belong to the site.
#include "orchestrator/server/api/route.hpp"
#include "orchestrator/validation/baselines/proposal.hpp"
#include "orchestrator/validation/baselines/trends.hpp"

namespace requal::api {
namespace {

using Kind = Refusal::Kind;

HttpResponse list_profiles(Call& call) {
  std::vector<ProfileRuns> profiles;
  call.core.read_store([&](Transaction& store) { profiles = FigureRecords(store).profiles(); });
  return page("profiles", profiles, "");
}

HttpResponse propose(Call& call) {
  const Site& site = call.core.site();
  ProposalTerms terms{
      .margin_percent = static_cast<int>(std::min<int64_t>(call.number("margin"), 100)),
      .run_dir = [&](const std::string& id) { return site.run_dir(id); }};
  call.core.read_store([&](Transaction& store) {
    terms.runs = FigureRecords(store).runs_of(call.argument("name"));
  });
  if (terms.runs.empty()) {
    throw Refusal(Kind::not_found,
                  fmt::format("no run of a profile named '{}' is known", call.argument("name")));
  }
  terms.catalog = read_catalog(site.programs_dir);
  // The file is the one that a host's record names, and never the caller's choice.
  terms.profile = load_profile(terms.runs.front().profile_reference, terms.catalog);
  return json_response(to_json(propose_limits(std::move(terms))));
}

HttpResponse list_flagged(Call& call) {
  std::vector<PartTrend> parts;
  call.core.read_store([&](Transaction& store) {
    parts = flagged_parts(store, call.argument("after"), call.limit());
  });
  return page("parts", parts, next_after(call, parts, &PartTrend::name));
}

HttpResponse answer_with(const Call& call, const std::optional<std::vector<PartTrend>>& parts) {
  if (!parts) {
    throw Refusal(Kind::not_found, no_trends_of(call.argument("name")));
  }
  return page("parts", *parts, "");
}

HttpResponse show_trends(Call& call) {
  std::optional<std::vector<PartTrend>> parts;
  call.core.read_store(
      [&](Transaction& store) { parts = trends_of(store, call.argument("name")); });
  return answer_with(call, parts);
}

HttpResponse reset(Call& call) {
  return answer_with(call, reset_trends(call.turn->store, call.argument("name")));
}

}  // namespace

Routes baseline_routes() {
  const json::object parts = page_schema<PartTrend>("parts");
  Routes routes{{"GET", "/v1/baselines", "List the profiles that runs have measured", may::kView,
                 list_profiles, page_schema<ProfileRuns>("profiles")},
                {"GET",
                 "/v1/baselines/{name}",
                 "Propose a profile's limits from its passes, with the verdicts that they change",
                 may::kView,
                 propose,
                 schema_of<Proposal>(),
                 {},
                 {"margin"}},
                {"GET",
                 "/v1/trends",
                 "List the parts that are slow or drifting",
                 may::kView,
                 list_flagged,
                 parts,
                 {},
                 {"limit", "after"}},
                {"GET", "/v1/trends/{name}", "Show the speeds over time of a host or of a serial",
                 may::kView, show_trends, parts},
                {"POST", "/v1/trends/{name}/reset",
                 "Forget the speeds of a host's parts or of a serial, and learn them afresh",
                 may::kOperate, reset, parts}};
  return of_the_site(std::move(routes));
}

}  // namespace requal::api
