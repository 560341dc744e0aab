// A cluster's policy: as text, as a checklist, and against the history of its faults.
#include "orchestrator/remediation/policies/preview.hpp"
#include "orchestrator/server/api/engine_access.hpp"
#include "platform/digest.hpp"

namespace requal::api {
namespace {

using remediation::Policy;

constexpr int64_t kMostEventsPreviewed = 50'000;
constexpr Seconds kReplayLimit{5};
constexpr Seconds kLongestWaitForAPreview{10};

struct PolicyInEffect {
  std::string cluster;
  std::string text;      // empty while it has the defaults
  std::string revision;  // changes with the text
  Policy policy;
  Strings warnings;
};
BOOST_DESCRIBE_STRUCT(PolicyInEffect, (), (cluster, text, revision, policy, warnings))

struct NewPolicy {
  std::string text;
  std::string file;      // for errors to name
  std::string revision;  // that it replaces; empty for any
};
BOOST_DESCRIBE_STRUCT(NewPolicy, (), (text, file, revision))

struct Checklist {
  PolicyInEffect in_effect;
  std::vector<policies::ChecklistFault> faults;
};
BOOST_DESCRIBE_STRUCT(Checklist, (), (in_effect, faults))

struct Preview {
  std::string revision;  // of the policy that was changed
  std::string old_text;
  std::string text;
  Strings notices;
  Strings warnings;
  policies::Comparison comparison;
};
BOOST_DESCRIBE_STRUCT(Preview, (), (revision, old_text, text, notices, warnings, comparison))

PolicyInEffect policy_in(const remediation::State& state, const std::string& name) {
  const remediation::Cluster& cluster = cluster_in(state, name);
  return {name, cluster.policy_text, content_id(cluster.policy_text), cluster.policy,
          cluster.policy.warnings()};
}

PolicyInEffect policy_for(const Call& call) {
  PolicyInEffect it;
  call.core.read_engine(
      [&](const remediation::Engine& engine) { it = policy_in(engine.state(), call.cluster()); });
  return it;
}

HttpResponse set_policy(Call& call) {
  const auto body = call.read_body<NewPolicy>();
  const Policy policy = remediation::read_policy(
      body.text, body.file.empty() ? "the policy" : body.file, call.core.catalog());
  const PolicyInEffect old = policy_in(call.turn->state(), call.cluster());
  if (!is_one_of(body.revision, {"", old.revision})) {
    throw Refusal(Refusal::Kind::conflict,
                  "someone has changed the policy meanwhile, so nothing was saved");
  }
  const auto of_hosts = [](const Policy& it) {
    return std::tuple(it.power_cycles, it.erases_drives, it.second_fault_window_ms);
  };
  if (!call.token.cluster.empty() && of_hosts(policy) != of_hosts(old.policy)) {
    throw Refusal(Refusal::Kind::forbidden,
                  "`hosts` concerns the whole site, and this token must leave it as it is");
  }
  tell_engine(call, call.cluster(),
              remediation::PolicySet{call.cluster(), call.token.name, policy, body.text});
  return json_response(to_json(policy_in(call.turn->state(), call.cluster())));
}

HttpResponse show_checklist(Call& call) {
  const PolicyInEffect in_effect = policy_for(call);
  return json_response(
      to_json(Checklist{in_effect, policies::checklist_of(in_effect.policy, call.core.catalog())}));
}

remediation::Trace history_past(const Call& call, int64_t event_id) {
  policies::History history;
  Filter filter{.cluster = call.cluster(), .past_id = event_id, .limit = 1000};
  for (bool has_more = true; has_more;) {
    std::vector<remediation::Event> events;
    call.core.read_store([&](Transaction& store) { events = store.events(filter); });
    for (const remediation::Event& event : events) {
      history.add(event);
      filter.past_id = event.id;
    }
    has_more = std::ssize(events) == filter.limit;
  }
  call.core.read_engine([&](const remediation::Engine& engine) {
    history.trace.nodes = static_cast<int>(engine.size_of(filter.cluster));
  });
  return history.trace;
}

// They go one at a time, so that viewers cannot take more than a core.
HttpResponse preview(const std::shared_ptr<std::timed_mutex>& turn, Call& call) {
  const auto edit = call.read_body<policies::PolicyEdit>();
  // GCC 12's ThreadSanitizer does not see a lock that is awaited by the steady clock.
  const std::unique_lock lock(*turn, std::chrono::system_clock::now() + kLongestWaitForAPreview);
  if (!lock) {
    return problem(429, "other previews are being made; try again");
  }
  const PolicyInEffect present = policy_for(call);
  const policies::EditedPolicy edited =
      policies::edit_policy(present.text, edit, call.core.catalog());
  const int64_t skipped_id = std::max<int64_t>(0, call.core.last_event_id() - kMostEventsPreviewed);
  remediation::Trace history = history_past(call, skipped_id);
  policies::Comparison comparison =
      policies::compare(std::move(history), present.policy, edited.policy, call.core.catalog(),
                        Deadline(kReplayLimit));
  comparison.is_cut_short = comparison.is_cut_short || skipped_id > 0;
  return json_response(to_json(Preview{present.revision, present.text, edited.text, edited.notices,
                                       edited.policy.warnings(), comparison}));
}

}  // namespace

Routes policy_routes() {
  const std::string base = "/v1/clusters/{cluster}";
  return {{"GET", base + "/policy", "Show the policy", may::kView,
           [](Call& call) { return json_response(to_json(policy_for(call))); },
           schema_of<PolicyInEffect>()},
          {.method = "PUT",
           .path = base + "/policy",
           .summary = "Check a policy, and put it into effect; 409 if `revision` is out of date",
           .roles = may::kAdminister,
           .answer = set_policy,
           .response = schema_of<PolicyInEffect>(),
           .request = schema_of<NewPolicy>(),
           .most_body_bytes = kMiB},
          {"GET", base + "/policy/checklist",
           "List the catalog's faults, each with what the policy consents to", may::kView,
           show_checklist, schema_of<Checklist>()},
          {.method = "POST",
           .path = base + "/policy/preview",
           .summary = "Show the text that a change would give, and replay the history under both",
           .roles = may::kView,
           .answer = std::bind_front(preview, std::make_shared<std::timed_mutex>()),
           .response = schema_of<Preview>(),
           .request = schema_of<policies::PolicyEdit>(),
           .has_no_turn = true},
          {"GET", base + "/history", "Export a cluster's faults, for a replay", may::kView,
           [](Call& call) { return json_response(to_json(history_past(call, 0))); },
           schema_of<remediation::Trace>()}};
}

}  // namespace requal::api
