#include "results/paths.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "results/events.hpp"
#include "results/inventory.hpp"

namespace requal {
namespace {

// The same at both ends, where the parts' names may differ.
std::string path_of(const RunHeader& header, const std::string& check, const std::string& name) {
  const Parts parts = parts_under_test(header.criteria, header.parts);
  const Part* part = find_part(parts, name);
  return part != nullptr && part->kind == PartKind::hca
             ? fmt::format("{} on rail {}", check, part->ordinal)
             : check;
}

bool was_seen(const RunHeader& header, Strings Pairing::* how, const std::string& path,
              const std::string& one, const std::string& other) {
  return std::ranges::any_of(header.pairings, [&](const Pairing& pairing) {
    return is_one_of(path, pairing.*how) &&
           std::minmax(pairing.host, pairing.peer) == std::minmax(one, other);
  });
}

}  // namespace

bool is_with_peer(const RunHeader& header, const std::string& check) {
  return std::ranges::any_of(header.criteria.checks, [&](const PlannedCheck& planned) {
    return planned.name == check && planned.with_peer;
  });
}

bool is_of_a_path(const RunHeader& header, const Finding& failure) {
  // A GPU's heat, errors and NVLinks are its own host's, whatever the load.
  const bool is_of_gpus =
      failure.kind == PartKind::gpu || failure.code.ends_with(kNvlinkRecoveries);
  return failure.verdict == Verdict::fail && is_with_peer(header, failure.check) &&
         (failure.code == fault::kRdmaFailed ||
          (failure.code == fault::kDataCorrupted &&
           (!header.peer.empty() || !header.group.empty())) ||
          (failure.code.starts_with("limit-") && !is_of_gpus));
}

Finding place_blame(const RunHeader& header, Finding failure) {
  const std::string path = path_of(header, failure.check, failure.part);
  for (const Pairing& pairing : header.pairings) {
    const std::string& other = pairing.host == header.host ? pairing.peer : pairing.host;
    if (other != header.peer && was_seen(header, &Pairing::failed, path, header.host, other) &&
        was_seen(header, &Pairing::sound, path, other, header.peer)) {
      failure.summary = printable(
          fmt::format("{}, with {}. That path failed with {} too, in run {}, and is sound between "
                      "those two: check its cable and the switch port",
                      failure.summary, header.peer, other, pairing.run_id));
      return failure;
    }
  }
  failure.verdict = Verdict::inconclusive;
  failure.code = kPathSuspect;
  if (!header.group.empty()) {
    failure.summary = printable(failure.summary + ", in a group; its campaign places the fault");
    return failure;
  }
  failure.summary = printable(fmt::format(
      "{}, with {}; either end may be at fault, and {}", failure.summary,
      header.peer.empty() ? "the other host" : header.peer,
      header.pairings.empty() ? "it takes a third host to tell" : "no pairing so far tells which"));
  return failure;
}

std::vector<Finding> unplaced_faults(const RunHeader& header, const Judgement& judgement) {
  if (header.pairings.empty() || header.pairings.front().host != header.host) {
    return {};
  }
  const Pairing& first = header.pairings.front();
  Strings unplaced = pairing_of(header, judgement).sound;
  std::erase_if(unplaced, [&](const std::string& path) {
    return !is_one_of(path, first.failed) ||
           was_seen(header, &Pairing::failed, path, first.peer, header.peer);
  });
  std::vector<Finding> findings;
  for (const Outcome& outcome : judgement.outcomes) {
    const std::string path = path_of(header, outcome.check, outcome.part);
    if (std::erase(unplaced, path) == 0) {
      continue;
    }
    const std::string why =
        was_seen(header, &Pairing::sound, path, first.peer, header.peer)
            ? fmt::format(
                  "the failure followed neither host to {}: it comes and goes, or lies between "
                  "their switches",
                  header.peer)
            : fmt::format("not with {}, but no pairing of those two has shown whose fault it was",
                          header.peer);
    findings.push_back(finding_on(
        *find_part(header.parts, outcome.part), Verdict::inconclusive, outcome.check, kPathUnplaced,
        fmt::format("it failed with {} in run {}, and {}", first.peer, first.run_id, why)));
  }
  return findings;
}

Pairing pairing_of(const RunHeader& header, const Judgement& judgement) {
  Pairing pairing{header.host, header.peer, header.id};
  Strings unsettled;
  for (const Finding& finding : judgement.findings) {
    const std::string path = path_of(header, finding.check, finding.part);
    unsettled.push_back(path);
    if ((finding.code == kPathSuspect || is_of_a_path(header, finding)) &&
        !is_one_of(path, pairing.failed)) {
      pairing.failed.push_back(path);
    }
  }
  for (const Outcome& outcome : judgement.outcomes) {
    const std::string path = path_of(header, outcome.check, outcome.part);
    if (outcome.verdict != Verdict::pass) {
      unsettled.push_back(path);
    } else if (is_with_peer(header, outcome.check) && !is_one_of(path, pairing.sound)) {
      pairing.sound.push_back(path);
    }
  }
  std::erase_if(pairing.sound, [&](const std::string& path) { return is_one_of(path, unsettled); });
  return pairing;
}

bool calls_for_another_peer(const Judgement& judgement) {
  return std::ranges::any_of(judgement.findings, [](const Finding& finding) {
    return is_one_of(finding.code, {kPathSuspect, symptom::kPeerUnreachable});
  });
}

std::vector<Finding> unfitness_as_peer(const RunHeader& header, const Judgement& judgement) {
  std::vector<Finding> findings = judgement.findings;
  std::erase_if(findings, [&](const Finding& finding) {
    return is_with_peer(header, finding.check) &&
           (finding.verdict != Verdict::fail || is_of_a_path(header, finding));
  });
  return findings;
}

}  // namespace requal
