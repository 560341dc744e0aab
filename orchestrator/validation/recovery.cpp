#include "orchestrator/validation/recovery.hpp"

#include <fmt/format.h>

#include "orchestrator/validation/machine.hpp"
#include "platform/error.hpp"
#include "platform/json.hpp"

namespace requal {

std::optional<Qualification> resume(const Site& site, const std::string& host,
                                    const std::string& fingerprint, Observer& observer,
                                    const std::stop_token& stop) {
  Store store(site.state_dir, site.actor);
  Transaction transaction = store.write();
  const auto old = transaction.lease(host);
  if (!old || !is_abandoned(*old) || !transaction.abort_request(old->run_id).empty()) {
    return std::nullopt;
  }
  const Run run = transaction.run(old->run_id);
  if (run.journal.step != Step::checking || run.journal.hosts.front().name != host ||
      decode<Order>(run.order).fingerprint != fingerprint) {
    return std::nullopt;
  }
  transaction.audit(old->host, "run resumed", "run " + run.id, {run.id});
  const std::vector<Lease> leases = take_leases(transaction, run);
  transaction.commit();
  observer.stage(fmt::format("Carrying on with run {} of {}", run.id, old->host));
  return drive(site, run, leases, observer, stop);
}

void expect_no_run(Transaction& transaction, const Host& host) {
  if (const auto lease = transaction.lease(host.name)) {
    throw InputError(lease->owner && !is_abandoned(*lease)
                         ? fmt::format("{} is busy with run {}, in process {} on {}", host.name,
                                       lease->run_id, lease->owner->pid, lease->owner->machine)
                         : fmt::format("run {} of {} is unfinished; see `{}`", lease->run_id,
                                       host.name,
                                       shell_words({"requal", "host", "recover", host.name})));
  }
}

void expect_no_hold(Transaction& transaction, const Host& host, const std::string& requester) {
  for (const Hold& hold : transaction.holds(host.name)) {
    if (!hold.allows_qualify || hold.owner != requester) {
      throw InputError(fmt::format("{} is held by {}: {}", host.name, hold.owner, hold.reason));
    }
  }
}

void expect_uri(const Host& host) {
  if (host.lacks_uri()) {
    throw InputError(fmt::format(
        "{} has no libvirt URI, so no test VM can be made on it. Give it one with `requal host "
        "set --uri`: qemu+ssh://root@HOST/system, or {} if it is this very machine",
        host.name, kEmbeddedUri));
  }
}

void expect_free(Transaction& transaction, const Host& host, const std::string& requester) {
  expect_no_hold(transaction, host, requester);
  expect_no_run(transaction, host);
  // Two records can stand for the one machine that we run on.
  for (const std::string& name : host.is_this_machine() ? transaction.leased_hosts() : Strings{}) {
    if (transaction.host(name).is_this_machine()) {
      throw InputError(
          fmt::format("{} and {} are both this machine, which has a run already", host.name, name));
    }
  }
  if (host.state == HostState::allocated || host.state == HostState::retired) {
    throw InputError(fmt::format("{} is {}, and only a vacant host is validated", host.name,
                                 name_of(host.state)));
  }
}

std::optional<Qualification> recover(const Site& site, const std::string& host,
                                     Observer& observer) {
  Store store(site.state_dir, site.actor);
  Transaction transaction = store.write();
  const auto old = transaction.lease(transaction.host(host).name);
  if (!old || !is_abandoned(*old)) {
    return std::nullopt;
  }
  Run run = transaction.run(old->run_id);
  transaction.audit(old->host, "run taken over",
                    fmt::format("run {}: it was left {}", run.id, name_of(run.journal.step)),
                    {run.id});
  run.journal = decide(run.journal, {.kind = ValidationEvent::Kind::taken_over,
                                     .reason = "the process that drove the run died or stalled"});
  transaction.save_run(run);
  const std::vector<Lease> leases = take_leases(transaction, run);
  transaction.commit();
  observer.stage(fmt::format("Recovering run {} of {}", run.id, old->host));
  Qualification result = drive(site, run, leases, observer, {});
  observer.stage(fmt::format("Run {} ended as {}; {} is {}", run.id,
                             name_of(result.run.judgement.verdict), old->host,
                             name_of(store.read().host(old->host).state)));
  return result;
}

}  // namespace requal
