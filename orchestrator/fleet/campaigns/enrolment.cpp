#include "orchestrator/fleet/campaigns/enrolment.hpp"

#include <algorithm>
#include <set>

#include "orchestrator/fleet/host_list.hpp"
#include "orchestrator/store/queue_records.hpp"

namespace requal::campaigns {
namespace {

constexpr int kEnrolledAtOnce = 500;
constexpr int64_t kTimeToSeeNodesMs = 60'000;
constexpr const char* kHasOwnValidation = "it has a validation of its own";

template <class Record>
const Record* find_in(const std::map<std::string, Record>& records, const std::string& key) {
  const auto found = records.find(key);
  return found != records.end() ? &found->second : nullptr;
}

const remediation::Node* node_of(const remediation::State& engine, const CampaignSpec& spec,
                                 const std::string& host) {
  return find_in(engine.nodes, remediation::Node::key_of(spec.cluster, host));
}

Suspicion suspicion_of(const remediation::State& engine, const CampaignSpec& spec,
                       const std::string& host) {
  Suspicion suspicion;
  const auto count = [&](const auto* record) {
    for (size_t at = 0; record != nullptr && at < record->chart.alerts.size(); ++at) {
      const health::Severity severity = record->chart.alerts[at].severity;
      suspicion.critical_alerts += severity == health::Severity::critical ? 1 : 0;
      suspicion.warnings += severity == health::Severity::warning ? 1 : 0;
    }
  };
  count(find_in(engine.hosts, host));
  count(node_of(engine, spec, host));
  return suspicion;
}

// Moves the campaign's cursor on, and marks it enrolled at the end.
std::vector<CandidateRow> next_in_scope(CampaignBook& book, const remediation::State& engine,
                                        Campaign& campaign, const Strings& named, int64_t now_ms) {
  const CampaignSpec& spec = campaign.spec;
  const Lookback lookback = lookback_for(spec, now_ms);
  std::vector<CandidateRow> hosts;
  if (named.empty()) {
    hosts = book.candidates(spec.pool, spec.rack, campaign.cursor, kEnrolledAtOnce, lookback);
    campaign.is_enrolled = hosts.size() < kEnrolledAtOnce;
    campaign.cursor = campaign.is_enrolled ? "" : hosts.back().slot.name;
  } else {
    const auto first =
        campaign.cursor.empty() ? named.begin() : std::ranges::find(named, campaign.cursor);
    const auto last = std::ranges::next(first, kEnrolledAtOnce, named.end());
    hosts = book.candidates({first, last}, lookback);
    campaign.is_enrolled = last == named.end();
    campaign.cursor = campaign.is_enrolled ? "" : *last;
  }
  const bool is_whole_cluster = spec.pool.empty() && spec.rack.empty() && named.empty();
  const std::set<std::string> focus(spec.focus.begin(), spec.focus.end());
  std::erase_if(hosts, [&](const CandidateRow& host) {
    const HostSlot& slot = host.slot;
    return !is_one_of(spec.pool, {"", slot.pool}) ||
           !is_one_of(lower(spec.rack), {"", lower(slot.rack)}) ||
           (!focus.empty() && spec.kind != CampaignKind::groups && !focus.contains(slot.name)) ||
           (is_whole_cluster && node_of(engine, spec, slot.name) == nullptr) ||
           (spec.kind == CampaignKind::image_trial &&
            !is_known_good(host, suspicion_of(engine, spec, slot.name)));
  });
  return hosts;
}

Strings named_by(const CampaignSpec& spec) {
  return spec.hosts.empty() ? Strings() : expand_host_list(spec.hosts);
}

Member enrolled(CampaignBook& book, const remediation::State& engine, const Campaign& campaign,
                const CandidateRow& host) {
  Member member{campaign.id, host.slot.name, host.slot.pool};
  if (const auto last = book.member(campaign.previous, member.host)) {
    member.was = last->state == MemberState::not_reached ? last->was : last->state;
  }
  Suspicion suspicion = suspicion_of(engine, campaign.spec, member.host);
  suspicion.was_marginal = member.was == MemberState::marginal;
  member.place = campaign.spec.kind == CampaignKind::image_trial
                     ? ((host.inconclusive_runs + host.tickets) * kWeekMs) - host.judged_ms
                     : place_in_line(host, suspicion, campaign.started_ms);
  return member;
}

}  // namespace

bool enrol_some(Transaction& transaction, const remediation::State& engine, Campaign& campaign,
                int64_t now_ms) {
  CampaignBook book(transaction);
  const CampaignSpec& spec = campaign.spec;
  // A new server may not have heard from the scheduler yet.
  const std::string prefix = remediation::Node::key_of(spec.cluster, "");
  const auto node = engine.nodes.lower_bound(prefix);
  if (spec.pool.empty() && spec.rack.empty() && spec.hosts.empty() &&
      (node == engine.nodes.end() || !node->first.starts_with(prefix)) &&
      now_ms < campaign.started_ms + kTimeToSeeNodesMs) {
    return false;
  }
  for (const CandidateRow& host : next_in_scope(book, engine, campaign, named_by(spec), now_ms)) {
    ++campaign.size;
    book.save(enrolled(book, engine, campaign, host));
    if (!is_one_of(host.slot.pool, campaign.pools)) {
      campaign.pools.push_back(host.slot.pool);
    }
  }
  book.save(campaign);
  return true;
}

std::string why_only_a_job_validates(Transaction& transaction, const remediation::State& engine,
                                     const Strings& job_clusters, const std::string& host) {
  for (const std::string& cluster : job_clusters) {
    if (!engine.nodes.contains(remediation::Node::key_of(cluster, host))) {
      continue;
    }
    if (const Host record = transaction.host(host);
        record.lacks_uri() || record.is_this_machine()) {
      return "it is a bare-metal node, which a campaign with --cluster " + cluster + " validates";
    }
  }
  return "";
}

std::string why_engine_has(Transaction& transaction, const remediation::State& engine,
                           const Strings& job_clusters, const CampaignSpec& spec,
                           const std::string& host, int64_t now_ms) {
  if (std::string why = spec.cluster.empty()
                            ? why_only_a_job_validates(transaction, engine, job_clusters, host)
                            : "";
      !why.empty()) {
    return why;
  }
  if (spec.cluster.empty() && transaction.host(host).lacks_uri()) {
    return "it has no libvirt URI, and so gets no test VM";
  }
  if (const remediation::Node* node = node_of(engine, spec, host);
      node != nullptr && (node->repair || node->is_out() || !node->is_present())) {
    return "its node is out of service";
  }
  if (std::ranges::any_of(QueueBook(transaction).open_for(host), [](const ValidationRequest& it) {
        return it.origin != Origin::campaign;
      })) {
    return kHasOwnValidation;
  }
  const remediation::HostRecord* file = find_in(engine.hosts, host);
  if (file == nullptr) {
    return "";
  }
  if (file->revalidation || file->deferred) {
    return kHasOwnValidation;
  }
  if (file->muted_from_ms <= now_ms && now_ms < file->muted_until_ms) {
    return "it is in a maintenance window";
  }
  const bool has_a_node = std::ranges::any_of(file->nodes, [&](const std::string& key) {
    return key != remediation::Node::key_of(spec.cluster, host);
  });
  return has_a_node ? "a node is placed on it" : "";
}

Preview preview(Transaction& transaction, const EngineReader& read_engine, const CampaignSpec& spec,
                int64_t now_ms, const Strings& job_clusters) {
  constexpr int kMostPreviewed = 100'000;
  constexpr size_t kNamed = 20;
  CampaignBook book(transaction);
  Campaign campaign{.spec = spec, .started_ms = now_ms};
  const Strings named = named_by(spec);
  std::set<std::pair<int64_t, std::string>> line;
  Preview result;
  const auto add_page = [&](const remediation::State& engine) {
    for (const CandidateRow& host : next_in_scope(book, engine, campaign, named, now_ms)) {
      std::string why = why_not_idle(spec, host.slot);
      why = why.empty()
                ? why_engine_has(transaction, engine, job_clusters, spec, host.slot.name, now_ms)
                : why;
      ++result.size;
      if (!why.empty()) {
        ++result.not_idle[why];
        continue;
      }
      line.emplace(enrolled(book, engine, campaign, host).place, host.slot.name);
      if (line.size() > kNamed) {
        line.erase(std::prev(line.end()));
      }
    }
  };
  for (int seen = 0; !campaign.is_enrolled && seen < kMostPreviewed; seen += kEnrolledAtOnce) {
    read_engine(add_page);
  }
  result.is_cut_short = !campaign.is_enrolled;
  std::ranges::transform(line, std::back_inserter(result.first),
                         [](const auto& each) { return each.second; });
  return result;
}

}  // namespace requal::campaigns
