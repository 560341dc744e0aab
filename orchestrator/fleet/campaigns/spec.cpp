#include "orchestrator/fleet/campaigns/spec.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include <fmt/format.h>

#include "orchestrator/fleet/campaigns/group_rounds.hpp"
#include "orchestrator/fleet/campaigns/turns.hpp"
#include "orchestrator/fleet/host_list.hpp"
#include "orchestrator/fleet/hosts.hpp"
#include "orchestrator/validation/documents.hpp"
#include "orchestrator/validation/launch.hpp"

namespace requal::campaigns {
namespace {

constexpr double kDayS = 86'400;

void expect_within(const std::string& what, double value, double least, double most) {
  if (std::isnan(value) || value < least || value > most) {
    throw InputError(fmt::format("{} must be from {} to {}", what, least, most));
  }
}

void expect_sound_terms(const CampaignSpec& spec) {
  expect_within("the cap per pool", spec.per_pool,
                spec.kind == CampaignKind::fabric || spec.kind == CampaignKind::groups ? 2 : 1,
                100'000);
  expect_within("the cap per rack", spec.per_rack, 1, 100'000);
  expect_within("the cap on power steps", spec.power_steps, 1, 100'000);
  expect_within("the reserve", spec.reserve, 0, 100'000);
  expect_within("the number of hosts in a trial", spec.trial_hosts, 1, 100);
  expect_within("the window, in seconds,", spec.window_s, 0, 30 * kDayS);
  expect_within("the breaker's window, in seconds,", spec.breaker_window_s, 1, kDayS);
  expect_within("the duration, in seconds,", spec.duration_s.value_or(1), 0.001, 30 * kDayS);
  for (const auto& [what, name] :
       {std::pair{"pool", spec.pool}, {"rack", spec.rack}, {"cluster", spec.cluster}}) {
    if (!name.empty()) {
      expect_plain_line(what, name);
    }
  }
  if (spec.pool.empty() && spec.rack.empty() && spec.hosts.empty() && spec.cluster.empty()) {
    throw InputError("a campaign needs a pool, a rack, a list of hosts or a cluster");
  }
  if (spec.kind == CampaignKind::fabric &&
      (spec.no_peer || !spec.only.empty() || !spec.cluster.empty())) {
    throw InputError(
        "fabric rounds run the plan's checks with a peer, in test VMs: they take no cluster and no "
        "choice of checks, and cannot do without peers. On bare metal, use --groups");
  }
  if (spec.kind == CampaignKind::groups && spec.no_peer) {
    throw InputError("groups cannot do without peers");
  }
  const bool is_trial = spec.kind == CampaignKind::image_trial;
  if (is_trial == spec.image.empty() ||
      (is_trial && (spec.pool.empty() || !spec.cluster.empty()))) {
    throw InputError("only a trial names an image, and that needs a pool and takes no cluster");
  }
}

// Throws unless there is one, and all that are named are known.
std::string first_in_scope(CampaignBook& book, const CampaignSpec& spec) {
  std::vector<HostSlot> slots;
  if (spec.hosts.empty()) {
    std::ranges::transform(book.candidates(spec.pool, spec.rack, "", 1, {}),
                           std::back_inserter(slots), &CandidateRow::slot);
  } else {
    const Strings names = expand_host_list(spec.hosts);
    slots = book.slots(names, 0);
    std::set<std::string> known;
    for (const HostSlot& slot : slots) {
      known.insert(lower(slot.name));
    }
    for (const std::string& name : names) {
      if (!known.contains(lower(name))) {
        throw InputError(
            fmt::format("there is no host named '{}'; see `requal host list`", printable(name)));
      }
    }
  }
  for (const HostSlot& slot : slots) {
    if (is_one_of(spec.pool, {"", slot.pool}) &&
        is_one_of(lower(spec.rack), {"", lower(slot.rack)})) {
      return slot.name;
    }
  }
  throw InputError("no host is in that scope: " + scope_of(spec));
}

}  // namespace

CampaignSpec checked(const Site& site, Transaction& transaction, CampaignSpec spec,
                     bool may_name_files) {
  spec.pool = lower(spec.pool);
  spec.cluster = lower(spec.cluster);
  spec.image = lower(spec.image);
  expect_sound_terms(spec);
  if (!spec.image.empty()) {
    expect_known_image(kept_images_dir(site), spec.image);
  }
  if (!spec.plan.empty()) {
    spec.plan = plan_named(transaction, spec.plan, read_catalog(site.programs_dir), may_name_files)
                    .reference;
  }
  CampaignBook book(transaction);
  const Preparation prepared = prepare(
      site,
      {first_in_scope(book, spec), spec.plan, {.only = spec.only, .duration_s = spec.duration_s}},
      {});
  if (spec.kind == CampaignKind::groups) {
    group_checks(spec);
    if (const std::string why = needs_of(site, spec, prepared.host.name).error; !why.empty()) {
      throw InputError(fmt::format("{} cannot be in a group: {}", prepared.host.name, why));
    }
  }
  if (spec.kind == CampaignKind::fabric && prepared.peer_checks.empty()) {
    throw InputError(fmt::format("the plan {} has no check that pairs {} with a peer",
                                 prepared.plan.name, prepared.host.name));
  }
  return spec;
}

std::string scope_of(const CampaignSpec& spec) {
  Strings parts;
  for (const auto& [what, name] : {std::pair{"cluster ", spec.cluster},
                                   {"pool ", spec.pool},
                                   {"rack ", spec.rack},
                                   {"", printable(spec.hosts, 80)}}) {
    if (!name.empty()) {
      parts.push_back(what + name);
    }
  }
  return join(parts);
}

std::string series_of(const CampaignSpec& spec) {
  if (spec.kind == CampaignKind::image_trial) {
    return "image of pool " + spec.pool;
  }
  return fmt::format(
      "{} {}", name_of(spec.kind),
      content_id(encode(Strings{spec.pool, lower(spec.rack), lower(spec.hosts), spec.cluster,
                                spec.plan, join(spec.only) + join(spec.focus)})));
}

}  // namespace requal::campaigns
