// Taking a host as it is: as the model for a profile, or as what it is held to from now on.
#include "orchestrator/server/api/route.hpp"
#include "orchestrator/validation/baselines/host_draft.hpp"
#include "orchestrator/validation/baselines/precedents.hpp"

namespace requal::api {
namespace {

struct ProfileDraft {
  std::string name;
  std::string text;
};
BOOST_DESCRIBE_STRUCT(ProfileDraft, (), (name, text))

struct AcceptedHost {
  std::string name;
  Strings forgotten;
};
BOOST_DESCRIBE_STRUCT(AcceptedHost, (), (name, forgotten))

HttpResponse show_profile_draft(Call& call) {
  ProfileDraft draft{call.argument("name")};
  call.core.read_store([&](Transaction& store) {
    const Host host = store.host(call.argument("host"));
    draft.name = draft.name.empty() ? host.name : draft.name;
    draft.text = draft_from_host(store, call.core.site(), host, draft.name);
  });
  return json_response(to_json(draft));
}

HttpResponse accept_as_surveyed(Call& call) {
  Transaction& store = call.turn->store;
  const std::string name = store.host(call.argument("host")).name;
  return json_response(
      to_json(AcceptedHost{name, accept_host(store, name, call.read_body<Reason>().reason)}));
}

}  // namespace

Routes capture_routes() {
  return of_the_site({{.method = "GET",
                       .path = "/v1/hosts/{host}/profile-draft",
                       .summary = "Draft a profile from a host's last survey and its newest pass",
                       .roles = may::kView,
                       .answer = show_profile_draft,
                       .response = schema_of<ProfileDraft>(),
                       .query = {"name"}},
                      {.method = "POST",
                       .path = "/v1/hosts/{host}/accept",
                       .summary = "Say that a host is meant to lack what its last survey missed",
                       .roles = may::kApprove,
                       .answer = accept_as_surveyed,
                       .response = schema_of<AcceptedHost>(),
                       .request = schema_of<Reason>(),
                       .has_dry_run = true}});
}

}  // namespace requal::api
