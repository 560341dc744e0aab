// What may be done to hosts, and what is asked of them: holds, permits, waivers and pools.
#include "orchestrator/fleet/hosts.hpp"
#include "orchestrator/fleet/permits.hpp"
#include "orchestrator/server/api/fleet_routes.hpp"
#include "orchestrator/server/api/host_info.hpp"
#include "orchestrator/store/fleet_records.hpp"
#include "orchestrator/validation/documents.hpp"
#include "orchestrator/validation/passthrough/drive_history.hpp"

namespace requal::api {
namespace {

struct Holding {
  std::string reason;
  std::string owner;  // empty for the caller, as in the next
  bool allows_qualify = false;
};
BOOST_DESCRIBE_STRUCT(Holding, (), (reason, owner, allows_qualify))

struct Unholding {
  std::string owner;
};
BOOST_DESCRIBE_STRUCT(Unholding, (), (owner))

struct Waiving {
  std::string check;
  std::string reason;
};
BOOST_DESCRIBE_STRUCT(Waiving, (), (check, reason))

struct Permitting : PermitRule {
  Strings hosts;
  std::string pool;
  std::string rack;
};
BOOST_DESCRIBE_STRUCT(Permitting, (),
                      (hosts, pool, rack, kinds, drive_serials, drive_models, discarded_serials,
                       fills_per_week, revokes))

struct PoolInfo {
  std::string name;
  std::string plan;
  bool erase = true;
  int64_t hosts = 0;
  int64_t available = 0;
};
BOOST_DESCRIBE_STRUCT(PoolInfo, (), (name, plan, erase, hosts, available))

struct PoolChange {
  std::string plan;
  std::optional<bool> erase;
};
BOOST_DESCRIBE_STRUCT(PoolChange, (), (plan, erase))

// A technician may grant and waive, but neither expose a tenant's data nor destroy unknown data.
void expect_approver(const Call& call, const std::string& act) {
  if (!is_one_of(call.token.role, may::kApprove)) {
    throw Refusal(Refusal::Kind::forbidden,
                  fmt::format("{} takes the role {}, and the token's is {}", act,
                              join(may::kApprove, " or "), call.token.role));
  }
}

void place_own_hold(Call& call, const Host& host) {
  const auto body = call.read_body<Holding>();
  hold_host(call.turn->store, host.name,
            {body.owner.empty() ? call.token.name : body.owner, body.reason, unix_now_ms(),
             body.allows_qualify});
}

void lift_own_hold(Call& call, const Host& host) {
  const std::string owner = call.read_body<Unholding>().owner;
  refusing_as_conflict(
      [&] { unhold_host(call.turn->store, host.name, owner.empty() ? call.token.name : owner); });
}

void waive_owed_check(Call& call, const Host& host) {
  const auto body = call.read_body<Waiving>();
  if (lower(body.check) == kEraseCheck) {
    expect_approver(call, "waiving an erasure");
  }
  waive_check(call.turn->store, host.name, body.check, body.reason);
}

HttpResponse change_permits(Call& call) {
  const auto body = call.read_body<Permitting>();
  if (!body.discarded_serials.empty()) {
    expect_approver(call, "discarding a drive's contents");
  }
  Transaction& store = call.turn->store;
  return page("hosts",
              apply_permit_rule(store, choose_hosts(store, body.hosts, body.pool, body.rack), body),
              "");
}

std::map<std::string, PoolInfo> pools_by_name(Transaction& store) {
  std::map<std::string, PoolInfo> pools;
  for (const auto& [name, plan] : store.required_plans()) {
    pools[name] = {name, plan, store.pool_erases(name)};
  }
  for (const HostCount& count : FleetBook(store).counts()) {
    pools[count.pool].hosts += count.hosts;
    pools[count.pool].available += count.state == HostState::available ? count.hosts : 0;
  }
  return pools;
}

HttpResponse list_pool_infos(Call& call) {
  std::vector<PoolInfo> pools;
  call.core.read_store([&](Transaction& store) {
    for (const auto& [name, pool] : pools_by_name(store)) {
      if (name > call.argument("after") && std::ssize(pools) < call.limit()) {
        pools.push_back(pool);
      }
    }
  });
  return page("pools", pools, next_after(call, pools, &PoolInfo::name));
}

HttpResponse change_pool(Call& call) {
  const auto body = call.read_body<PoolChange>();
  Transaction& store = call.turn->store;
  const std::string pool = lower(call.argument("pool"));
  if (!store.required_plans().contains(pool)) {
    expect_name("pool", pool);
  }
  if (body.plan.empty() && !body.erase) {
    throw Refusal(Refusal::Kind::invalid, "give 'plan' or 'erase'");
  }
  if (!body.plan.empty()) {
    const Plan plan =
        plan_named(store, body.plan, read_catalog(call.core.site().programs_dir), call.is_owner);
    store.set_required_plan(pool, plan.reference);
    announce_change(store, "", "pool.changed", fmt::format("{} requires {}", pool, plan.reference));
  }
  if (body.erase) {
    store.set_pool_erases(pool, *body.erase);
    announce_change(store, "", "pool.changed",
                    fmt::format("{} {} drives", pool, *body.erase ? "erases" : "does not erase"));
  }
  return json_response(to_json(pools_by_name(store).at(pool)));
}

}  // namespace

Routes permit_routes() {
  return of_the_site(
      {host_change("hold", "Keep runs and tenants off a host", may::kOperate, schema_of<Holding>(),
                   place_own_hold),
       host_change("unhold", "Lift a hold", may::kOperate, schema_of<Unholding>(), lift_own_hold),
       host_change("waive", "Stop asking that a check must pass; an erasure takes an approver",
                   may::kOperate, schema_of<Waiving>(), waive_owed_check),
       {.method = "POST",
        .path = "/v1/permits",
        .summary = "Say which devices a run may take from hosts; discarding takes an approver",
        .roles = may::kOperate,
        .answer = change_permits,
        .response = page_schema<PermitChange>("hosts"),
        .request = schema_of<Permitting>(),
        .most_body_bytes = kMiB,
        .has_dry_run = true},
       {.method = "GET",
        .path = "/v1/pools",
        .summary = "List the pools",
        .roles = may::kView,
        .answer = list_pool_infos,
        .response = page_schema<PoolInfo>("pools"),
        .query = {"limit", "after"}},
       {.method = "POST",
        .path = "/v1/pools/{pool}/set",
        .summary = "Set a pool's required plan, or whether its drives are erased after a tenant",
        .roles = may::kAdminister,
        .answer = change_pool,
        .response = schema_of<PoolInfo>(),
        .request = schema_of<PoolChange>(),
        .has_dry_run = true}});
}

}  // namespace requal::api
