// Baselines are of hosts, which belong to the site.
#include "orchestrator/server/api/route.hpp"
#include "orchestrator/validation/baselines/proposal.hpp"
#include "orchestrator/validation/baselines/trends.hpp"
#include "orchestrator/validation/documents.hpp"
#include "platform/config.hpp"

namespace requal::api {
namespace {

using Kind = Refusal::Kind;

struct ProfileText {
  std::string text;  // with all that it extends
};
BOOST_DESCRIBE_STRUCT(ProfileText, (), (text))

// No file that it names is read: only a run opens the table of addresses.
Profile profile_sent(const Call& call, const Catalog& catalog) {
  const std::string name = call.argument("name");
  const std::string text = call.read_body<ProfileText>().text;
  if (const ConfigNode root = ConfigNode::parse(text, name, 1); root.find("extends") != nullptr) {
    root.at("extends").fail("send the merged profile, as `requal profile show` prints it");
  }
  return parse_profile(text, name, catalog);
}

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
  if (call.request.method == "POST") {
    terms.profile = profile_sent(call, terms.catalog);
  } else {
    // A file is the one that a host's record names, and never the caller's choice.
    call.core.read_store([&](Transaction& store) {
      terms.profile =
          profile_named(store, terms.runs.front().profile_reference, terms.catalog, true);
    });
  }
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
  Routes routes{
      {"GET", "/v1/baselines", "List the profiles that runs have measured", may::kView,
       list_profiles, page_schema<ProfileRuns>("profiles")},
      {"GET",
       "/v1/baselines/{name}",
       "Propose a profile's limits from its passes, with the verdicts that they change",
       may::kView,
       propose,
       schema_of<Proposal>(),
       {},
       {"margin"}},
      {.method = "POST",
       .path = "/v1/baselines/{name}",
       .summary = "Propose limits for an edited copy of that profile; changes nothing",
       .roles = may::kView,
       .answer = propose,
       .response = schema_of<Proposal>(),
       .request = schema_of<ProfileText>(),
       .query = {"margin"},
       .most_body_bytes = 2 * kMiB,
       .has_no_turn = true},
      {"GET",
       "/v1/trends",
       "List the parts that are slow or drifting",
       may::kView,
       list_flagged,
       parts,
       {},
       {"limit", "after"}},
      {"GET", "/v1/trends/{name}", "Show the speeds over time of a host or of a serial", may::kView,
       show_trends, parts},
      {.method = "POST",
       .path = "/v1/trends/{name}/reset",
       .summary = "Forget the speeds of a host's parts or of a serial, and learn them afresh",
       .roles = may::kOperate,
       .answer = reset,
       .response = parts,
       .has_dry_run = true}};
  return of_the_site(std::move(routes));
}

}  // namespace requal::api
