#pragma once
// For tests only: campaigns on a real store, with no VM.
#include "orchestrator/fleet/campaigns/control.hpp"
#include "orchestrator/fleet/campaigns/progress.hpp"
#include "orchestrator/fleet/campaigns/turns.hpp"
#include "orchestrator/fleet/hosts.hpp"
#include "orchestrator/fleet/ticket_closing.hpp"
#include "orchestrator/server/api/testing.hpp"
#include "orchestrator/store/event.hpp"
#include "orchestrator/validation/conclusion.hpp"
#include "orchestrator/validation/ticketing.hpp"

namespace requal::campaigns {

// The test stands where the dispatcher and the VMs would.
class Campaigns : public testing::Test, public Scratch {
 protected:
  Campaigns() { add_hosts(5); }

  void add_hosts(int count) {
    for (int number = 1; number <= count; ++number) {
      const std::string name = "h" + std::to_string(number);
      txn.save_host({.name = name,
                     .uri = "qemu+ssh://" + name + ".invalid/system",
                     .state = HostState::available});
    }
  }
  int64_t begin(CampaignSpec spec) {
    spec.pool = "default";
    return start_campaign(txn, spec, now_ms).id;
  }
  // Returns the hosts whose turn it is.
  Strings step() {
    txn.act_as("requal");
    while (advance(
        txn, {engine, [&](const Campaign&, const HostSlot&) { return &needs; }, 16, now_ms})) {
    }
    Strings hosts;
    std::ranges::transform(book.running(), std::back_inserter(hosts), &Member::host);
    std::ranges::sort(hosts);
    return hosts;
  }
  requal::Run open_run(int64_t id, const std::string& host, const std::string& peer = "") {
    txn.act_as(must(book.find(id)).actor());
    Order order{.job = {.header = {.id = new_run_id(), .host = host, .peer = peer}},
                .campaign = id,
                .ticket_wait_ms = 600'000 + now_ms - unix_now_ms()};  // by the test's clock
    if (needs.pool_plan && !request(id, host).choices.only.empty()) {
      order.short_of_required = {"memory"};
    }
    EXPECT_TRUE(admit(txn, must(book.member(id, host)), order.job.header, now_ms));
    requal::Run run{.id = order.job.header.id, .order = encode(order), .started_ms = unix_now_ms()};
    for (const std::string& name : peer.empty() ? Strings{host} : Strings{host, peer}) {
      run.journal.hosts.push_back({name, txn.host(name).state});
    }
    txn.save_run(run);
    ValidationRequest started = request(id, host);
    started.state = RequestState::running;
    started.run = run.id;
    QueueBook(txn).save(started);
    return run;
  }
  void end_run(int64_t id, requal::Run run, Verdict verdict, const std::string& code = "io-error") {
    const auto order = decode<Order>(run.order);
    JudgedRun judged{{order.job.header}, {verdict}};
    if (verdict != Verdict::pass) {
      judged.judgement.findings = {finding_on({.kind = PartKind::drive, .name = "nvme0"}, verdict,
                                              "storage-verify", code, "it broke")};
    }
    judged.judgement.host_is_suspect = code == "crashed";
    const Conclusion conclusion = conclude_run(txn, run, order, judged);
    txn.save_run(run);
    end(must(book.member(id, order.job.header.host)),
        result_of(txn, {.run = judged,
                        .host_state = conclusion.host_state,
                        .ticket = conclusion.ticket,
                        .was_aborted = !txn.abort_request(run.id).empty(),
                        .peer_failures = peer_failures}));
  }
  void end(const Member& turn, const TurnResult& result) {
    QueueBook(txn).remove(must(request_of(txn, turn)).id);
    end_turn(txn, turn, result, now_ms);
  }
  ValidationRequest request(int64_t id, const std::string& host) {
    return must(request_of(txn, must(book.member(id, host))));
  }
  // The host passes, and its peer is given back as the driver gives back one that showed a fault.
  void pass_with_a_broken_peer(int64_t id, const std::string& host, const std::string& peer) {
    const requal::Run run = open_run(id, host, peer);
    Host broken = txn.host(peer);
    set_state(txn, broken, HostState::unverified, "it failed as a peer");
    peer_failures = {"health"};
    end_run(id, run, Verdict::pass);
    peer_failures.clear();
  }
  Strings withheld() {
    Strings hosts;
    for (const Ticket& ticket : txn.tickets()) {
      if (is_withheld(ticket, now_ms)) {
        hosts.push_back(ticket.host);
      }
    }
    std::ranges::sort(hosts);
    return hosts;
  }
  void judge(int64_t id, const Strings& hosts, Verdict verdict) {
    for (const std::string& host : hosts) {
      end_run(id, open_run(id, host), verdict);
    }
  }
  void put(const std::string& name, HostState state) {
    txn.act_as("ann");
    Host host = txn.host(name);
    set_state(txn, host, state, "by hand");
  }
  std::string standing(int64_t id) {
    const Campaign campaign = shown(txn, id);
    return name_of(campaign.state) + ": " + summary_of(must(campaign.digest).counts);
  }
  std::string events() {
    Strings lines;
    for (const Event& note : txn.events({})) {
      lines.push_back(note.type + " " + note.text);
    }
    return join(lines, "\n");
  }

  Store store{path(), "ann"};
  Transaction txn = store.write();
  CampaignBook book{txn};
  remediation::State engine;
  Needs needs;
  Strings peer_failures;
  int64_t now_ms = unix_now_ms();
};

}  // namespace requal::campaigns
