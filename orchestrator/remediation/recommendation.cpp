// Which action a node's alerts and requests call for, and whether the policy consents to it.
#include <algorithm>

#include <fmt/format.h>
#include <fnmatch.h>

#include "orchestrator/remediation/decision.hpp"

namespace requal::remediation {
namespace {

using health::Alert;
using health::Fix;

struct Advice {
  Remedy action = Remedy::none;
  std::string summary;
  std::string rule;
  bool needs_person = false;
};

std::string identity_of(const Alert& alert) {
  return alert.summary + " " + name_of(remedy_for(alert));
}

std::string action_key(const Node& node, const Alert& alert, Remedy action) {
  return join({node.cluster, alert.name, name_of(action)}, " ");
}

// A fault that follows a node from host to host is counted on the node too.
bool has_not_helped(const Decision& decision, const Node& node, const Alert& alert, Remedy action) {
  const Policy& policy = decision.policy(node);
  const auto is_spent = [&](const HealthState& health_state) {
    return count_since(health_state.actions, action_key(node, alert, action),
                       decision.now_ms - policy.escalate_window_ms) >= policy.escalate_after;
  };
  return is_spent(decision.host(node.host).chart) ||
         ((node.host.empty() || action == Remedy::migrate) && is_spent(node.chart));
}

Advice advice_on(const Decision& decision, const Node& node, const Alert& alert) {
  Advice advice{remedy_for(alert), alert.summary};
  advice.rule = advice.action == Remedy::withdraw
                    ? fmt::format("rule 27: {} withdraws a node", alert.name)
                    : fmt::format("rule 4: the lightest fix for {} is {}", alert.name,
                                  name_of(advice.action));
  while (advice.action >= Remedy::reboot && !advice.needs_person &&
         has_not_helped(decision, node, alert, advice.action)) {
    const Remedy spent = advice.action;
    advice.rule += fmt::format("; rule 18: it came back after {} ran {} times", name_of(spent),
                               decision.policy(node).escalate_after);
    advice.action = spent == Remedy::reboot
                        ? Remedy::reprovision
                        : allowed_action(decision, node, Remedy::migrate, advice.rule);
    advice.needs_person = advice.action == spent;
  }
  return advice;
}

Advice advice_for(const Decision& decision, const Node& node, const std::vector<Alert>& alerts,
                  const std::vector<Request>& requests) {
  Advice best;
  bool needs_person = node.last_action_failed;
  const auto weigh = [&](Advice advice) {
    advice.action = allowed_action(decision, node, advice.action, advice.rule);
    needs_person = needs_person || advice.needs_person;
    if (advice.action > best.action) {
      best = std::move(advice);
    }
  };
  for (const Alert& alert : alerts) {
    weigh(advice_on(decision, node, alert));
  }
  for (const Request& request : requests) {
    weigh({request.action, "a request by " + request.requester,
           fmt::format("rule 12: {}{} asked for {}", request.requester,
                       request.is_external ? " (external)" : "", name_of(request.action))});
  }
  best.needs_person = needs_person;
  return best;
}

bool covers(const Consent& consent, const Node& node, Remedy action) {
  return action <= consent.up_to &&
         (consent.nodes.empty() || std::ranges::any_of(consent.nodes, [&](const auto& pattern) {
            return fnmatch(pattern.c_str(), node.name.c_str(), 0) == 0;
          }));
}

// By its root cause, or by the fault in it that calls for its action.
bool names(const Consent& consent, const Alert& alert, const health::FaultCatalog& catalog) {
  return (consent.faults.empty() && consent.detectors.empty()) ||
         is_one_of(alert.name, consent.faults) ||
         (catalog.find(alert.name).fix < alert.action &&
          std::ranges::any_of(
              alert.signals,
              [&](const health::AlertCause& cause) {
                return is_one_of(cause.name, consent.faults) &&
                       catalog.find(cause.name).fix >= alert.action;
              }));
}

void follow(Decision& decision, Node& node, Repair& repair, const Advice& advice) {
  const Remedy before = repair.action;
  const bool was_chosen = repair.is_approved_by_person && repair.action != repair.recommended;
  const bool is_worse = advice.action > std::max(repair.action, repair.recommended) ||
                        std::ranges::any_of(repair.evidence, [&](const Alert& alert) {
                          return remedy_for(alert) > repair.action &&
                                 !is_one_of(alert.summary, node.progress.approved_for);
                        });
  repair.needs_person = advice.needs_person;
  repair.summary = advice.summary;
  // An approver's choice was made for a fault, and lapses once only lighter ones are left.
  if (was_chosen && !is_worse && advice.action >= repair.recommended) {
    return;
  }
  repair.action = repair.recommended = advice.action;
  repair.rule = advice.rule;
  repair.data_lost = data_lost_by(advice.action);
  if (advice.action > before) {  // an approval was of less than this
    repair.approved_by.clear();
    repair.is_approved_by_person = repair.skips_wait = false;
    repair.was_upgraded = before != Remedy::none;
  }
  if (before != advice.action) {
    decision
        .event(node, before == Remedy::none ? "repair.recommended" : "repair.changed",
               fmt::format("{} for {} ({})", name_of(repair.action), repair.summary, repair.rule))
        .data = to_json(repair);
  }
}

}  // namespace

Remedy remedy_for(const Alert& alert) {
  switch (alert.action) {
    case Fix::reboot:
      return Remedy::reboot;
    case Fix::reprovision:
      return Remedy::reprovision;
    case Fix::migrate:
      return Remedy::migrate;
    default:
      return std::ranges::any_of(alert.signals,
                                 [](const health::AlertCause& cause) {
                                   return cause.name == "repeated-warnings" ||
                                          cause.name == "port-outlier";
                                 })
                 ? Remedy::withdraw
                 : Remedy::none;
  }
}

std::vector<Alert> live_alerts(const Node& node) {
  std::vector<Alert> alerts;
  std::ranges::copy_if(node.chart.alerts, std::back_inserter(alerts), [&](const Alert& alert) {
    return remedy_for(alert) != Remedy::none && !is_one_of(identity_of(alert), node.declined);
  });
  return alerts;
}

void decline_alerts(Node& node) {
  std::ranges::transform(live_alerts(node), std::back_inserter(node.declined), identity_of);
}

Remedy allowed_action(const Decision& decision, const Node& node, Remedy action,
                      std::string& rule) {
  const int64_t critical_ms =
      (node.host.empty() ? node.chart : decision.host(node.host).chart).critical_ms;
  const int64_t window_ms = decision.policy(node).critical_window_ms;
  if (action != Remedy::migrate ||
      (critical_ms > 0 && decision.now_ms - critical_ms <= window_ms) ||
      std::ranges::count(node.chart.alerts, health::Severity::critical, &Alert::severity) > 0) {
    return action;
  }
  rule += "; rule 19: its host has had no critical alert lately, so migrate becomes reprovision";
  return Remedy::reprovision;
}

// The console has the same words, for an action that is only being weighed.
std::string data_lost_by(Remedy action) {
  if (action <= Remedy::withdraw) {
    return "nothing";
  }
  const std::string by_the_drain = "running jobs, their emptyDir data on Kubernetes, and ";
  return by_the_drain + (action == Remedy::reboot ? "memory; its disks are kept"
                                                  : "all on the node's root and scratch disks and "
                                                    "on the drives of a host that it leaves");
}

Repair& open_repair(Decision& decision, Node& node) {
  node.progress = {.reminded_ms = decision.now_ms};
  return node.repair.emplace(Repair{.id = decision.next_number("repair"),
                                    .cluster = node.cluster,
                                    .node = node.name,
                                    .opened_ms = decision.now_ms,
                                    .phase_ms = decision.now_ms});
}

void recommend(Decision& decision, Node& node) {
  std::erase_if(node.declined, [&](const std::string& declined) {
    return std::ranges::count(node.chart.alerts, declined, identity_of) == 0;
  });
  const std::vector<Alert> alerts = live_alerts(node);
  if (node.repair ? node.repair->acted_ms != 0
                  : alerts.empty() || node.view.is_gone || node.is_removed) {
    return;
  }
  Repair& repair = node.repair ? *node.repair : open_repair(decision, node);
  repair.host = node.host;
  // With none, it keeps the evidence that it had, for the record of its withdrawal.
  if (!alerts.empty() || !repair.requests.empty()) {
    repair.evidence = alerts;
    follow(decision, node, repair, advice_for(decision, node, alerts, repair.requests));
  }
}

bool is_automatic(const Decision& decision, const Node& node, const Repair& repair) {
  const auto any_consent = [&](Remedy action, const auto& is_of_it) {
    return std::ranges::any_of(decision.policy(node).automatic, [&](const Consent& consent) {
      return covers(consent, node, action) && is_of_it(consent);
    });
  };
  // Something that calls for this very action must have consent.
  const auto calls_for_it = [&](Remedy action) {
    std::string rule;
    return allowed_action(decision, node, action, rule) >= repair.action;
  };
  return !repair.needs_person &&
         (std::ranges::any_of(repair.evidence,
                              [&](const Alert& alert) {
                                return calls_for_it(advice_on(decision, node, alert).action) &&
                                       any_consent(repair.action, [&](const Consent& consent) {
                                         return names(consent, alert, decision.catalog);
                                       });
                              }) ||
          std::ranges::any_of(repair.requests, [&](const Request& request) {
            return !request.is_person && calls_for_it(request.action) &&
                   any_consent(repair.action, [&](const Consent& consent) {
                     return is_one_of(request.requester, consent.detectors);
                   });
          }));
}

void remember_action(Decision& decision, Node& node, const Repair& repair) {
  const int64_t kept_ms = decision.policy(node).escalate_window_ms;
  std::set<std::string> keys;
  node.mending = {repair.action};
  for (const Alert& alert : repair.evidence) {
    keys.insert(action_key(node, alert, repair.action));
    std::ranges::transform(alert.signals, std::back_inserter(node.mending.summaries),
                           health::summary_of);
  }
  for (const std::string& key : keys) {
    record(node.chart.actions, {key, decision.now_ms}, kept_ms);
    if (!node.host.empty()) {
      record(decision.edit_host(node.host).chart.actions, {key, decision.now_ms}, kept_ms);
    }
  }
}

}  // namespace requal::remediation
