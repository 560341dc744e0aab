#include "orchestrator/fleet/acceptance/document.hpp"

#include "orchestrator/fleet/acceptance/fabric_picture.hpp"
#include "orchestrator/fleet/acceptance/spreads.hpp"
#include "orchestrator/fleet/campaigns/spec.hpp"
#include "orchestrator/store/part_records.hpp"
#include "orchestrator/validation/parts/fields.hpp"
#include "results/judge.hpp"
#include "results/ocp_run.hpp"

namespace requal::acceptance {
namespace {

// A GPU's driver alone knows its serial, so that is in the book of parts and not in the survey.
std::vector<PartLine> parts_of(Transaction& transaction, const Host& host) {
  std::vector<PartRecord> records =
      PartBook(transaction).list({.host = host.name, .state = PartState::installed});
  std::erase_if(records, [](const PartRecord& record) { return record.seen_ms == 0; });
  std::vector<PartLine> lines;
  for (const Part& part : host.last_seen) {
    if (part.is_gone || part.kind == PartKind::filesystem) {
      continue;
    }
    const auto record = std::ranges::find_if(records, [&](const PartRecord& each) {
      return each.kind == name_of(part.kind) && each.position == part.position;
    });
    lines.push_back(record == records.end()
                        ? PartLine{name_of(part.kind), part.name,
                                   is_real_serial(part.serial) ? part.serial : "", part.model,
                                   part.firmware}
                        : PartLine{record->kind, part.name, record->serial, record->reported_model,
                                   record->firmware});
  }
  for (const PartRecord& record : records) {
    if (!enum_named<PartKind>(record.kind)) {
      lines.push_back(
          {record.kind, record.position, record.serial, record.reported_model, record.firmware});
    }
  }
  return lines;
}

class Compiler {
 public:
  Compiler(Transaction& transaction, const Site& site, Acceptance acceptance)
      : transaction_(transaction), site_(site), acceptance_(std::move(acceptance)) {}

  Document compile() {
    document_ = {.name = acceptance_.name,
                 .pass = acceptance_.pass,
                 .scope = campaigns::scope_of(acceptance_.spec),
                 .plan = fs::path(acceptance_.spec.plan).stem(),
                 .has_packing_list = !acceptance_.packing_list.empty(),
                 .started_ms = acceptance_.started_ms,
                 .ended_ms = unix_now_ms()};
    std::ranges::for_each(acceptance_.hosts, std::bind_front(&Compiler::add_host, this));
    compare_parts();
    for (size_t at = 0; at < document_.hosts.size(); ++at) {
      acceptance_.hosts[at].verdict = document_.hosts[at].verdict;
    }
    if (has_rails()) {
      document_.fabric = picture_of(transaction_, acceptance_, criteria_, document_.not_checked);
    }
    for (const fabric::Finding& finding : document_.fabric.findings) {
      if (const auto host = std::ranges::find(document_.hosts, finding.host(), &HostLine::name);
          host != document_.hosts.end()) {
        fail(*host, "map: " + finding.summary);
      }
    }
    for (const auto& [what, hosts] : unchecked_) {
      document_.not_checked.push_back(
          hosts.size() == document_.hosts.size()
              ? what
              : fmt::format("{} (on {})", what, fabric::some_of(hosts)));
    }
    document_.figures = spreads_.all();
    document_.checksum = sha256_hex(document_.evidence);
    document_.verdict = verdict();
    return std::move(document_);
  }

 private:
  [[nodiscard]] bool has_rails() const {
    return std::ranges::any_of(criteria_.parts,
                               [](auto& it) { return it.kind == PartKind::hca && it.count > 0; });
  }

  static void fail(HostLine& line, const std::string& reason) {
    line.verdict = Verdict::fail;
    line.reasons.push_back(reason);
  }

  void note_unchecked(const std::string& host, const std::string& what) {
    if (Strings& hosts = unchecked_[what]; hosts.empty() || hosts.back() != host) {
      hosts.push_back(host);
    }
  }

  // Nothing if its folder cannot be read.
  std::optional<JudgedRun> read_run(HostLine& line, const std::string& id) {
    const fs::path file = site_.run_dir(id) / kOcpFile;
    try {
      JudgedRun run{ocp::read_run(file).record};
      run.judgement = judge(run.record);
      document_.evidence += fmt::format("{}  {}\n", sha256_hex(read_file(file, SIZE_MAX / 2)),
                                        file.lexically_relative(site_.state_dir).string());
      document_.is_emulated = document_.is_emulated || run.record.header.emulated;
      criteria_ = run.record.header.criteria;
      line.runs.push_back(id);
      spreads_.add(line.name, run);
      return run;
    } catch (const std::runtime_error&) {
      line.reasons.push_back(fmt::format("the results of run {} are not on this server", id));
      return std::nullopt;
    }
  }

  // Returns whether all its runs can be shown.
  bool add_stage(HostLine& line, const std::string& stage, const StageResult& result,
                 bool was_in_groups) {
    bool has_evidence = true;
    for (const std::string& id : result.runs) {
      const auto run = read_run(line, id);
      document_.plan = run && stage == "burn-in" ? criteria_.plan : document_.plan;
      has_evidence = has_evidence && run;
      for (const std::string& what :
           run&& stage == "burn-in" ? run->judgement.not_checked : Strings()) {
        if (!was_in_groups || (!contains(what, "peer") && !what.starts_with("no HCA"))) {
          note_unchecked(line.name, what);
        }
      }
    }
    if (!result.reason.empty() &&
        (line.verdict != Verdict::fail || result.state == MemberState::failed)) {
      line.reasons.push_back(stage + ": " + result.reason);
    }
    line.verdict = result.state == MemberState::failed ? Verdict::fail : line.verdict;
    if (result.ticket && std::ranges::count(line.tickets, *result.ticket) == 0) {
      line.tickets.push_back(*result.ticket);
    }
    return has_evidence;
  }

  void heed_what_came_later(HostLine& line, const Host& host, const AcceptedHost& accepted) {
    const auto ticket = transaction_.newest_ticket(host.name);
    if (host.state == HostState::quarantined && ticket && line.verdict != Verdict::fail) {
      fail(line, "it is quarantined: " + ticket->title);
      line.tickets.push_back(ticket->id);
    } else if (line.verdict == Verdict::pass &&
               serials_in(transaction_, host.name) != accepted.serials) {
      line.verdict = Verdict::inconclusive;
      line.reasons.emplace_back("a part has been changed since its burn-in");
    }
  }

  void add_host(const AcceptedHost& accepted) {
    const Host host = transaction_.find_host(accepted.name).value_or(Host());
    HostLine& line = document_.hosts.emplace_back(accepted.name, host.rack, Verdict::inconclusive,
                                                  accepted.pass);
    const bool was_in_groups = !accepted.groups.runs.empty();
    add_stage(line, "inventory", accepted.inventory, was_in_groups);
    const bool shows_burn_in = add_stage(line, "burn-in", accepted.burn_in, was_in_groups);
    const bool shows_groups = add_stage(line, "groups", accepted.groups, was_in_groups);
    if (line.verdict != Verdict::fail && accepted.burn_in.has_passed() && shows_burn_in &&
        shows_groups && (accepted.groups.has_passed() || !has_rails())) {
      line.verdict = Verdict::pass;
      line.reasons.resize(has_rails() || accepted.groups.reason.empty() ? line.reasons.size()
                                                                        : line.reasons.size() - 1);
    }
    heed_what_came_later(line, host, accepted);
    if (accepted.burn_in.runs.empty()) {
      note_unchecked(line.name, "the burn-in");
    }
    if (!was_in_groups && has_rails()) {
      note_unchecked(line.name, "traffic to other hosts");
    }
    if (!host.last_seen.empty()) {
      batch_[host.name] = parts_of(transaction_, host);
    }
    if (!host.serial.empty()) {
      acceptance_.packing_list.push_back({host.name, kHostPart, host.serial});
    }
  }

  void compare_parts() {
    const PackingList list(acceptance_.packing_list, batch_);
    document_.not_found = list.left_over();
    if (!document_.has_packing_list) {
      document_.not_checked.emplace_back(
          "the parts' serials and firmware against a packing list: none was given");
    }
    for (HostLine& host : document_.hosts) {
      host.parts = list.compare(host.name);
      for (const PartLine& part : host.parts) {
        const std::string name =
            fmt::format("{} {}", part.name.empty() ? part.kind : part.name, part.serial);
        if (part.is_wrong()) {
          fail(host, fmt::format("packing list: {} {}{}", trim(name),
                                 part.match == Match::missing   ? "is missing"
                                 : part.match == Match::differs ? "differs"
                                                                : "is not listed",
                                 part.note.empty() ? "" : "; " + part.note));
        } else if (part.match == Match::unread && !part.note.empty()) {
          note_unchecked(host.name,
                         fmt::format("listed parts whose serial or firmware cannot be read: {}",
                                     part.kind.empty() ? "of no given kind" : part.kind));
        }
      }
    }
  }

  // A part that is in no host may be in one that was never surveyed.
  [[nodiscard]] Verdict verdict() const {
    const auto has = [this](Verdict verdict) {
      return std::ranges::count(document_.hosts, verdict, &HostLine::verdict) > 0;
    };
    if (has(Verdict::fail) || !document_.fabric.findings.empty()) {
      return Verdict::fail;
    }
    return has(Verdict::inconclusive) || !document_.fabric.unplaced.empty() ||
                   !document_.not_found.empty() || document_.fabric.is_in_doubt
               ? Verdict::inconclusive
               : Verdict::pass;
  }

  Transaction& transaction_;
  const Site& site_;
  Acceptance acceptance_;
  Document document_;
  Criteria criteria_;  // of the last run that was read
  Spreads spreads_;
  std::map<std::string, std::vector<PartLine>> batch_;
  std::map<std::string, Strings> unchecked_;  // the hosts, by what
};

}  // namespace

Strings serials_in(Transaction& transaction, const std::string& host) {
  Strings keys;
  for (const PartRecord& part :
       PartBook(transaction).list({.host = host, .state = PartState::installed})) {
    if (part.seen_ms != 0 && enum_named<PartKind>(part.kind)) {
      keys.push_back(serial_key(part.serial));
    }
  }
  std::ranges::sort(keys);
  return keys;
}

Document compile(Transaction& transaction, const Site& site, const std::string& name) {
  return Compiler(transaction, site, AcceptanceBook(transaction).find(name).value_or(Acceptance()))
      .compile();
}

std::string summary_of(const Document& document) {
  const auto count = [&](Verdict verdict) {
    return std::ranges::count(document.hosts, verdict, &HostLine::verdict);
  };
  const auto between =
      std::ranges::count(document.fabric.findings, false, &fabric::Finding::is_of_a_host);
  Strings parts{fmt::format("{} of {} hosts passed", count(Verdict::pass), document.hosts.size())};
  for (const auto& [number, words] :
       {std::pair<size_t, const char*>{count(Verdict::fail), "failed"},
        {count(Verdict::inconclusive), "inconclusive"},
        {between, "bad among the switches and their links"},
        {document.fabric.unplaced.size(), "unplaced among the fabric's faults"},
        {document.not_found.size(), "of the listed parts not found"}}) {
    if (number > 0) {
      parts.push_back(fmt::format("{} {}", number, words));
    }
  }
  if (document.fabric.is_in_doubt) {
    parts.emplace_back("and the fabric has had no whole and recent scan");
  }
  return join(parts);
}

}  // namespace requal::acceptance
