#include "orchestrator/validation/link_evidence.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "harness/run_signals.hpp"
#include "orchestrator/store/fabric_records.hpp"

namespace requal {

void add_link_evidence(Transaction& transaction, RunFolder& folder) {
  const RunRecord record = folder.read();
  const std::string label = "fabric";
  if (folder.has_ended() || record.attempts.empty() ||
      std::ranges::any_of(record.attempts,
                          [&](auto& it) { return it.id.ends_with("." + label); })) {
    return;
  }
  const Parts rails = parts_of_kinds(record.header.parts, {PartKind::hca});
  std::vector<Report> reports;
  for (const HostLinks& links : FabricBook(transaction).links_of(record.header.host)) {
    for (const auto& [position, burst] : links.bursts) {
      const auto rail = std::ranges::find(rails, position, &Part::position);
      if (rail != rails.end() && burst.since_ms >= record.attempts.front().started_ms) {
        reports.emplace_back(
            Diagnosis{rail->name, DiagnosisType::fail, burst.finding.code, burst.finding.summary});
      }
    }
    for (const fabric::Finding& finding : links.findings) {
      if (finding.code != fabric::code::kHostGone) {
        reports.emplace_back(
            Caveat{fmt::format("whether this has been mended, which a scan of the "
                               "fabric found at {}: {}",
                               format_time(links.read_ms), finding.summary)});
      }
    }
  }
  for (const RunEvent& event : as_health_attempt(label, reports)) {
    folder.add(event);
  }
}

}  // namespace requal
