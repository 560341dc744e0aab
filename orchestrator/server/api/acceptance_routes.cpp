// Deliveries.
#include "orchestrator/fleet/acceptance/stages.hpp"
#include "orchestrator/fleet/campaigns/control.hpp"
#include "orchestrator/server/api/acceptance_bodies.hpp"
#include "orchestrator/server/api/route.hpp"
#include "orchestrator/server/host_pool.hpp"
#include "orchestrator/validation/jobs/job_runner.hpp"

namespace requal::api {
namespace {

AcceptanceStatus status_of_acceptance(Transaction& store, const Acceptance& it) {
  AcceptanceStatus status{it.name, it.pass, it.stage, std::ssize(it.hosts), {}, it.campaign};
  for (const AcceptedHost& host : it.hosts) {
    if (host.is_due) {
      status.due.push_back(host.name);
    }
  }
  if (it.campaign != 0) {
    const Campaign campaign = campaigns::shown(store, it.campaign);
    const Digest digest = campaign.digest.value_or(Digest());
    status.is_paused = campaign.state == CampaignState::paused;
    status.progress = status.is_paused ? "paused: " + campaign.reason
                      : digest.groups  ? fmt::format("round {}; {}", digest.groups->rounds,
                                                     campaigns::summary_of(digest.counts))
                                       : campaigns::summary_of(digest.counts);
  }
  return status;
}

Acceptance acceptance_named(Transaction& store, const Call& call) {
  if (auto found = AcceptanceBook(store).find(lower(call.argument("name")))) {
    return std::move(*found);
  }
  throw Refusal(Refusal::Kind::not_found, "there is no such delivery; see `requal delivery list`");
}

HttpResponse begin_acceptance(Call& call) {
  Transaction& store = call.turn->store;
  auto order = call.read_body<AcceptanceOrder>();
  CampaignSpec& spec = order.spec;
  if (spec.kind != CampaignKind::validation || !spec.only.empty() || !spec.focus.empty() ||
      spec.no_peer || spec.window_s != 0 || spec.per_pool < 2 ||
      (spec.pool + spec.rack + spec.hosts).empty()) {
    throw Refusal(Refusal::Kind::invalid,
                  "a delivery is a pool, a rack or a list of hosts. It runs whole plans with no "
                  "window, and needs room for two hosts at once");
  }
  spec.plan = spec.plan.empty() ? "acceptance" : spec.plan;
  spec = campaigns::checked(call.core.site(), store, spec, call.is_owner);
  if (!spec.cluster.empty() && !is_one_of(spec.cluster, server::job_clusters_of(call.settings))) {
    throw Refusal(Refusal::Kind::invalid, jobs::why_no_jobs(spec.cluster));
  }
  std::optional<std::vector<PackedPart>> packing_list;
  if (order.packing_list) {
    packing_list = acceptance::parse_packing_list(
        *order.packing_list, order.file.empty() ? "text" : printable(order.file));
  }
  const Acceptance begun =
      acceptance::begin(store, lower(call.argument("name")), spec, packing_list);
  call.leave_work_for_a_server();
  return json_response(to_json(status_of_acceptance(store, begun)));
}

HttpResponse cancel_acceptance(Call& call) {
  Transaction& store = call.turn->store;
  const Acceptance cancelled = acceptance::cancel(store, acceptance_named(store, call).name);
  call.leave_work_for_a_server();
  return json_response(to_json(status_of_acceptance(store, cancelled)));
}

HttpResponse show_acceptance(Call& call) {
  AcceptanceStatus status;
  call.core.read_store([&](Transaction& store) {
    status = status_of_acceptance(store, acceptance_named(store, call));
  });
  return json_response(to_json(status));
}

HttpResponse list_acceptances(Call& call) {
  std::vector<AcceptanceStatus> all;
  call.core.read_store([&](Transaction& store) {
    AcceptanceBook book(store);
    for (const std::string& name : book.names(false)) {
      if (name > call.argument("after") && std::ssize(all) < call.limit()) {
        all.push_back(status_of_acceptance(store, book.find(name).value_or(Acceptance())));
      }
    }
  });
  return page("deliveries", all, next_after(call, all, &AcceptanceStatus::name));
}

HttpResponse show_acceptance_document(Call& call) {
  const std::string format = call.argument("format");
  if (!is_one_of(format, {"", "json", "html", "csv"})) {
    throw Refusal(Refusal::Kind::invalid, unknown_word("format", format, {"json", "html", "csv"}));
  }
  std::string stored;
  call.core.read_store([&](Transaction& store) {
    stored = AcceptanceBook(store).document(acceptance_named(store, call).name);
  });
  if (stored.empty()) {
    throw Refusal(Refusal::Kind::not_found,
                  "the delivery has no document before its first pass has ended");
  }
  if (format.empty() || format == "json") {
    return {200, {{"content-type", "application/json"}}, stored};
  }
  const auto document = decode<acceptance::Document>(stored);
  return {200,
          {{"content-type", fmt::format("text/{}; charset=utf-8", format)}},
          format == "html" ? as_html(document) : as_csv(document)};
}

}  // namespace

Routes acceptance_routes() {
  return of_the_site(
      {{.method = "GET",
        .path = "/v1/deliveries",
        .summary = "List the deliveries",
        .roles = may::kView,
        .answer = list_acceptances,
        .response = page_schema<AcceptanceStatus>("deliveries"),
        .query = {"limit", "after"}},
       {"GET", "/v1/deliveries/{name}", "Show how far a delivery's acceptance has got", may::kView,
        show_acceptance, schema_of<AcceptanceStatus>()},
       {.method = "PUT",
        .path = "/v1/deliveries/{name}",
        .summary =
            "Start a delivery's acceptance, or another pass over what failed or was replaced",
        .roles = may::kOperate,
        .answer = begin_acceptance,
        .response = schema_of<AcceptanceStatus>(),
        .request = schema_of<AcceptanceOrder>(),
        .most_body_bytes = 48 * kMiB,
        .has_dry_run = true},
       {"POST", "/v1/deliveries/{name}/cancel",
        "End a delivery's acceptance with what it has found so far", may::kOperate,
        cancel_acceptance, schema_of<AcceptanceStatus>()},
       {.method = "GET",
        .path = "/v1/deliveries/{name}/document",
        .summary = "The document for the vendor, as JSON, HTML or CSV",
        .roles = may::kView,
        .answer = show_acceptance_document,
        .response = schema_of<acceptance::Document>(),
        .query = {"format"}}});
}

}  // namespace requal::api
