#include "orchestrator/validation/launch.hpp"

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "harness/guest_setup.hpp"
#include "orchestrator/store/campaign_records.hpp"
#include "orchestrator/validation/baselines/baselines.hpp"
#include "orchestrator/validation/baselines/precedents.hpp"
#include "orchestrator/validation/documents.hpp"
#include "orchestrator/validation/guest_watch.hpp"
#include "orchestrator/validation/machine.hpp"
#include "platform/json.hpp"

namespace requal {
namespace {

constexpr Seconds kServiceLimit{7200};
constexpr Seconds kTimeToResume{5};
// For a site's own image: its loader, systemd and cloud-init.
constexpr Seconds kTimeForOwnBoot{300};

Strings files_for_guest(const Job& job) {
  Strings files;
  for (const CheckJob& check : job.checks) {
    files.insert(files.end(), check.files.begin(), check.files.end());
  }
  return files;
}

Strings command_for(const QualifyRequest& request, const Preparation& prepared) {
  Strings command = request.program;
  command.insert(command.end(), {"qualify", prepared.host.name, "--plan", prepared.plan.reference});
  if (request.choices.duration_s) {
    command.push_back(fmt::format("--duration={}s", *request.choices.duration_s));
  }
  return command;
}

// The peer gets the same checks with a peer, and only what those need before them.
void add_peer(const Site& site, const Host& peer_host, const PeerTerms& terms,
              const Catalog& catalog, Preparation& prepared) {
  Order& order = prepared.order;
  order.job.header.peer = terms.peer;
  order.job.header.pairings = terms.pairings;
  const std::string secret = random_hex(16);
  order.job.peering = {.stops_at_trouble = terms.stops_at_trouble, .secret = secret};
  order.peer_dir = site.host_dir(peer_host);

  Order peer{.job = make_job(prepared.plan, prepared.profile,
                             {.only = peer_checks(order.job), .has_peer = true}, catalog),
             .vm = order.vm,
             .peer_dir = site.host_dir(prepared.host)};
  for (CheckJob& check : peer.job.checks) {
    if (check.with_peer) {
      check = *std::ranges::find(order.job.checks, check.name, &CheckJob::name);
    }
  }
  RunHeader& header = peer.job.header;
  header.id = order.job.header.id;
  header.host = terms.peer;
  header.peer = prepared.host.name;
  header.in_vm = true;
  header.emulated = order.job.header.emulated;
  peer.job.peering = {.serves = true, .secret = secret};
  order.peers = {peer};
}

void take_seat(const Site& site, Store& store, const QualifyRequest& request, Order& order) {
  // A scheduler may have to pull an image, and a test VM to be uploaded and to boot.
  constexpr Seconds kTimeToStartAJob{600};
  const GroupSeat seat = request.seat.value_or(GroupSeat());
  if (request.address_of) {
    seat_order(order, seat, request.address_of, kTimeToStartAJob);
    return;
  }
  seat_order(order, seat, guest_addresses(order.job.fabric, seat),
             Seconds(2 * order.vm.boot_deadline_s));
  Transaction transaction = store.read();
  if (transaction.host(request.host).is_emulated()) {
    for (const std::string& member : seat.hosts) {
      order.group_dirs.push_back(site.host_dir(transaction.host(member)));
    }
  }
}

bool serves_as_peer(Transaction& transaction, const std::string& host) {
  const auto lease = transaction.lease(host);
  return lease && !is_abandoned(*lease) &&
         transaction.run(lease->run_id).journal.hosts.front().name != host;
}

bool was_left_as_peer(Store& store, const std::string& host) {
  Transaction transaction = store.read();
  const auto lease = transaction.lease(host);
  const Journal journal =
      lease && is_abandoned(*lease) ? transaction.run(lease->run_id).journal : Journal{};
  return journal.step == Step::checking && journal.hosts.front().name != host;
}

// Runs of another state folder may share the fabric, hence the random start.
int free_address_block(Transaction& transaction) {
  std::set<int> used;
  for (const std::string& host : transaction.leased_hosts()) {
    if (const auto lease = transaction.lease(host)) {
      used.insert(transaction.run(lease->run_id).journal.address_block);
    }
  }
  const auto first = static_cast<int>(fresh_seed() % kAddressBlocks);
  for (int step = 0; step < kAddressBlocks; ++step) {
    if (const int block = (first + step) % kAddressBlocks; !used.contains(block)) {
      return block;
    }
  }
  throw PeerNotFree(fmt::format("at most {} runs can have a peer at once", kAddressBlocks));
}

RunHost enlist(Transaction& transaction, const std::string& name, const std::string& run_id,
               const std::string& why) {
  Host host = transaction.host(name);
  const HostState prior_state = std::exchange(host.state, HostState::validating);
  transaction.audit(name, "run started",
                    fmt::format("run {}: {}; the host was {}", run_id, why, name_of(prior_state)),
                    {run_id});
  transaction.save_host(host);
  return {.name = name, .prior_state = prior_state};
}

Run open_run(Transaction& transaction, Preparation& prepared) {
  const Host host = transaction.host(prepared.host.name);
  expect_free(transaction, host, prepared.requester);
  if (host.profile != prepared.host.profile || host.pool != prepared.host.pool) {
    throw InputError(host.name + " was changed while its run was being prepared; try again");
  }
  Order& order = prepared.order;
  RunHeader& header = order.job.header;
  header.criteria.norms = norms_for(transaction, host, order.job, order.image.manifest);
  std::vector<RunHost> members{
      enlist(transaction, host.name, header.id, "plan " + header.criteria.plan)};
  const int block = order.peers.empty() ? -1 : free_address_block(transaction);
  for (Order& peer : order.peers) {
    expect_fit_peer(transaction, host, header.peer);
    members.push_back(enlist(transaction, header.peer, header.id, "as the peer of " + host.name));
    peer.image = order.image;
    peer.vm = order.vm;
    peer.job.header.image = order.image.id;
    for (Job* job : {&order.job, &peer.job}) {
      if (job->peering) {
        job->peering->address_block = block;
      }
    }
  }
  Run run{.id = header.id,
          .plan = header.criteria.plan,
          .journal = begin_validation(members),
          .order = encode(order),
          .started_ms = unix_now_ms()};
  run.journal.address_block = block;
  transaction.save_run(run);
  return run;
}

std::string pinned_image(Store& store, const std::string& pool) {
  Transaction transaction = store.read();
  return CampaignBook(transaction).pin(pool).value_or(ImagePin()).image;
}

Image image_for(const Site& site, const Preparation& prepared, const BaseOptions& options) {
  const Strings files = files_for_guest(prepared.order.job);
  if (!prepared.image.empty()) {
    return ensure_kept_image(kept_images_dir(site), prepared.image, site.programs_dir, files,
                             options.stop);
  }
  return (needs_gpu_image(prepared.order) ? ensure_gpu_image : ensure_image)(site.programs_dir,
                                                                             files, options);
}

bool is_admitted(Transaction& transaction, const Preparation& prepared) {
  if (prepared.admission == nullptr) {
    return true;
  }
  const RunHeader& header = prepared.order.job.header;
  const Host host = transaction.host(header.host);
  expect_free(transaction, host, prepared.requester);
  if (!header.peer.empty()) {
    expect_fit_peer(transaction, host, header.peer);
  }
  return prepared.admission->admit(transaction, header);
}

}  // namespace

fs::path kept_images_dir(const Site& site) { return site.state_dir / "images"; }

Preparation prepare(const Site& site, const QualifyRequest& request, const PeerTerms& terms) {
  Store store(site.state_dir, site.actor);
  Preparation prepared{.host = store.read().host(request.host)};
  prepared.image = request.image.empty() ? pinned_image(store, prepared.host.pool) : request.image;
  prepared.admission = request.admission;
  prepared.requester = request.requester;
  const std::string required = store.read().required_plan(prepared.host.pool);
  const Catalog catalog = read_catalog(site.programs_dir);
  Transaction transaction = store.read();
  prepared.profile = profile_named(transaction, prepared.host.profile, catalog, true);
  const Plan required_plan = plan_named(transaction, required, catalog, true);
  prepared.plan =
      request.plan.empty() ? required_plan : plan_named(transaction, request.plan, catalog, true);
  transaction.commit();

  Order& order = prepared.order;
  Profile lengthened = prepared.profile;
  add_extra_checks(request.extra_checks, catalog, prepared.plan, lengthened);
  order.erases_drives = owes_erasure(prepared.host);
  if (std::ranges::count(prepared.host.owed, kEraseCheck, &OwedCheck::name) > 0) {
    add_extra_checks({kEraseCheck}, catalog, prepared.plan, lengthened);
  }
  order.repeat_faults = request.repeat_faults;
  order.campaign = request.campaign;
  order.ticket_wait_ms = request.ticket_wait_ms;
  JobChoices choices = request.choices;
  const Job alone = make_job(prepared.plan, lengthened, choices, catalog);
  order.fingerprint =
      content_id(encode(alone) + (order.repeat_faults.empty() ? "" : encode(order.repeat_faults)));
  choices.has_peer = true;
  const Job paired = make_job(prepared.plan, lengthened, choices, catalog);
  prepared.peer_checks = peer_checks(paired);
  order.job = terms.peer.empty() && !request.seat ? alone : paired;
  order.lacks_peer = terms.peer.empty() && !prepared.peer_checks.empty();
  order.vm = prepared.profile.vm;
  order.vm.boot_deadline_s =
      std::min(order.vm.boot_deadline_s, request.longest_boot_s.value_or(order.vm.boot_deadline_s));
  if (request.seat) {
    take_seat(site, store, request, order);
  }
  order.plan_reference = prepared.plan.reference;
  order.required_plan = required_plan.name;
  order.short_of_required =
      checks_falling_short(order.job, make_job(required_plan, prepared.profile, {}, catalog));
  // No choice of plan may escape the required one's demand to load every kind of part.
  order.job.header.criteria.every_part |=
      required_plan.every_part && order.short_of_required.empty();
  order.command = command_for(request, prepared);
  RunHeader& header = order.job.header;
  header.id = new_run_id();
  header.host = prepared.host.name;
  header.in_vm = true;
  header.surveyed_on = prepared.host.is_this_machine() ? this_host_name() : "";
  header.emulated = prepared.host.is_emulated() || order.vm.emulated;
  add_precedents(store, prepared.host, header.criteria);
  if (!terms.peer.empty()) {
    add_peer(site, store.read().host(terms.peer), terms, catalog, prepared);
  }
  return prepared;
}

bool needs_gpu_image(const Order& order) {
  return std::ranges::any_of(order.job.header.criteria.parts, [](const ExpectedParts& expected) {
    return expected.kind == PartKind::gpu && expected.count > 0;
  });
}

void expect_fit_peer(Transaction& transaction, const Host& host, const std::string& peer_name) {
  const Host peer = transaction.host(peer_name);
  const auto refuse = [&](const std::string& why) {
    throw PeerNotFree(fmt::format("{} cannot be the peer of {}: {}", peer.name, host.name, why));
  };
  if (peer.name == host.name || (!host.is_emulated() && peer.uri == host.uri) ||
      (peer.is_this_machine() && host.is_this_machine())) {
    refuse("they are one machine");
  }
  if (peer.profile != host.profile || peer.is_emulated() != host.is_emulated()) {
    refuse("they are not of one kind, with one profile");
  }
  if (peer.state == HostState::quarantined) {
    refuse("it is quarantined");
  }
  try {
    expect_free(transaction, peer);
    expect_uri(peer);
  } catch (const InputError& error) {
    refuse(error.what());
  }
}

Qualification launch(const Site& site, Preparation prepared, Observer& observer,
                     const std::stop_token& stop) {
  Store store(site.state_dir, site.actor);
  const std::string name = prepared.host.name;
  // The command that carries on with several hosts' runs may be about to take this one up.
  for (const Deadline deadline(kTimeToResume); !deadline.passed() && was_left_as_peer(store, name);
       sleep_for(Seconds(0.1))) {
  }
  recover(site, name, observer);
  if (Transaction transaction = store.read(); serves_as_peer(transaction, name)) {
    observer.stage(fmt::format("Waiting for {}, which is serving as a peer", name));
  } else {
    expect_free(transaction, transaction.host(name), prepared.requester);
  }
  expect_uri(prepared.host);
  Order& order = prepared.order;
  order.image =
      image_for(site, prepared,
                {.say = [&](const std::string& text) { observer.stage(text); }, .stop = stop});
  order.job.header.image = order.image.id;
  if (order.image.site) {
    order.vm.boot_deadline_s += kTimeForOwnBoot.count();
  }
  for (const Deadline deadline(kServiceLimit);;) {
    Transaction transaction = store.write();
    if ((!serves_as_peer(transaction, name) || deadline.passed()) &&
        is_admitted(transaction, prepared)) {
      const Run run = open_run(transaction, prepared);
      save_documents(site.run_dir(run.id), prepared.profile, prepared.plan);
      const std::vector<Lease> leases = take_leases(transaction, run);
      transaction.commit();
      return drive(site, run, leases, observer, stop);
    }
    transaction.commit();
    if (deadline.passed()) {
      throw InputError("there was no room for the run within " + format_duration(kServiceLimit));
    }
    if (!sleep_for(Seconds(0.5), stop)) {
      throw std::runtime_error(kInterrupted);
    }
  }
}

}  // namespace requal
