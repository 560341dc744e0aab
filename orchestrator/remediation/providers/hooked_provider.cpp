#include "orchestrator/remediation/providers/hooked_provider.hpp"

#include <fmt/format.h>

#include "orchestrator/store/roster_records.hpp"
#include "orchestrator/validation/documents.hpp"
#include "orchestrator/validation/hooks.hpp"
#include "results/inventory.hpp"

namespace requal::providers {
namespace {

using remediation::ActionOrder;
using remediation::Remedy;

bool leaves_its_host(const ActionOrder& order) {
  return order.action >= Remedy::migrate ||
         (order.action == Remedy::reprovision && !is_one_of(order.target_host, {"", order.host}));
}

class HookedProvider final : public remediation::Provider {
 public:
  HookedProvider(std::unique_ptr<Provider> provider, Site site)
      : provider_(std::move(provider)), site_(std::move(site)) {}

  [[nodiscard]] remediation::ProviderTraits traits() const override { return provider_->traits(); }

  void vet(const ActionOrder& order, const std::stop_token& stop) override {
    provider_->vet(order, stop);
  }

  void act(const ActionOrder& order, const std::stop_token& stop) override {
    if (!leaves_its_host(order)) {
      provider_->act(order, stop);
      return;
    }
    const Hooks hooks(site_);
    // Its result was lost. A `before` that failed now would call a finished move failed.
    if (!hooks.empty() && provider_->has_moved(order, stop)) {
      return;
    }
    const std::vector<HookCall> calls = calls_for(hooks, order);
    try {
      for (const HookCall& call : calls) {
        expect_lease(site_, order);
        hooks.before(call, stop);
      }
      provider_->act(order, stop);
    } catch (const std::runtime_error& error) {
      // A server that stops leaves the try to the next one, hooks and all.
      if (const std::string why =
              stop.stop_requested() ? "" : call_after(hooks, order, calls, "failed");
          !why.empty()) {
        throw std::runtime_error(fmt::format("{}; and {}", error.what(), why));
      }
      throw;
    }
  }

  void announce_move(const ActionOrder& order) override { announce(order, "done"); }

  void give_up(const ActionOrder& order) override {
    provider_->give_up(order);
    announce(order, "failed");
  }

  void delete_old_disks(const ActionOrder& order, const std::stop_token& stop) override {
    provider_->delete_old_disks(order, stop);
  }

 private:
  void announce(const ActionOrder& order, const std::string& outcome) const {
    if (!leaves_its_host(order)) {
      return;
    }
    const Hooks hooks(site_);
    if (const std::string why = call_after(hooks, order, calls_for(hooks, order), outcome);
        !why.empty()) {
      throw std::runtime_error(why);
    }
  }

  // A site's command may move nodes between hosts that requal does not know.
  [[nodiscard]] HookCall call_for(const ActionOrder& order, HookRole role) const {
    const bool is_source = role == HookRole::source;
    HookCall call{.role = role,
                  .key = order.key,
                  .fence = order.fence,
                  .host = is_source ? order.host : order.target_host,
                  .other_host = is_source ? order.target_host : order.host,
                  .cluster = order.cluster,
                  .node = order.node};
    Store store(site_.state_dir, site_.actor);
    Transaction transaction = store.read();
    if (const auto host = transaction.find_host(call.host)) {
      Criteria criteria;
      criteria.profile = host->profile;
      criteria.parts =
          profile_named(transaction, host->profile, read_catalog(site_.programs_dir), true).parts;
      call.pool = host->pool;
      call.ports =
          ports_of(host->last_seen, names_of(parts_under_test(criteria, host->last_seen)), {});
    }
    return call;
  }

  [[nodiscard]] std::vector<HookCall> calls_for(const Hooks& hooks,
                                                const ActionOrder& order) const {
    std::vector<HookCall> calls;
    if (!hooks.empty()) {
      calls.push_back(call_for(order, HookRole::source));
      if (!order.target_host.empty()) {
        calls.push_back(call_for(order, HookRole::target));
      }
    }
    return calls;
  }

  // For each host, whatever became of the other's. Returns why the last that failed did.
  [[nodiscard]] std::string call_after(const Hooks& hooks, const ActionOrder& order,
                                       std::vector<HookCall> calls,
                                       const std::string& outcome) const {
    std::string why;
    for (HookCall& call : calls) {
      expect_lease(site_, order);
      call.outcome = outcome;
      try {
        hooks.after(call);
      } catch (const std::runtime_error& error) {
        why = error.what();
      }
    }
    return why;
  }

  std::unique_ptr<Provider> provider_;
  Site site_;
};

}  // namespace

std::unique_ptr<remediation::Provider> with_hooks(std::unique_ptr<remediation::Provider> provider,
                                                  const Site& site) {
  return std::make_unique<HookedProvider>(std::move(provider), site);
}

void expect_lease(const Site& site, const ActionOrder& order) {
  if (order.fence == 0) {
    return;  // no server gave the order
  }
  Store store(site.state_dir, site.actor);
  Transaction transaction = store.read();
  RosterBook(transaction).expect_lease(work_of(order.cluster), order.fence);
}

}  // namespace requal::providers
