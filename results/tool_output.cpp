#include "results/tool_output.hpp"

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "results/limits.hpp"
#include "results/units.hpp"

namespace requal {
namespace {

Measurement measurement_of(const ToolFigure& figure) {
  return {figure.part.name, figure.name, figure.value, figure.unit};
}

bool siblings_meet(const ToolOutput& output, const Limit& limit) {
  int alike = 0;
  int rendezvous = 0;
  for (const ToolFigure& each : output.figures) {
    if (each.name == limit.figure) {
      ++alike;
      rendezvous += compare(measurement_of(each), limit) == Standing::met ? 1 : 0;
    }
  }
  return siblings_bear_out(rendezvous, alike);
}

class OutputJudge {
 public:
  explicit OutputJudge(const Criteria& criteria) : criteria_(criteria) {}

  void weigh(const ToolOutput& output) {
    has_surplus_ = false;
    std::ranges::for_each(output.findings, [&](const Finding& finding) { add(finding); });
    if (!criteria_.profile.empty()) {
      for (const Parts& listing : output.listings) {
        weigh_listing(output.check, listing);
      }
    }
    for (const Outage& outage : output.outages) {
      weigh_outage(output.check, outage);
    }
    for (const ToolFigure& figure : output.figures) {
      weigh_figure(output, figure);
    }
    std::ranges::for_each(output.not_checked, [&](const std::string& text) { note(text); });
    if (output.figures.empty() && output.findings.empty() && output.outages.empty()) {
      doubt({.name = kHostPart}, kWholeRun, "no-work", output.tool + " gave no result");
    }
  }

  Judgement conclude() && {
    std::ranges::stable_sort(result_.findings, {}, &Finding::verdict);
    result_.verdict = result_.findings.empty() ? Verdict::pass : result_.findings.front().verdict;
    // The table shows a part's figures only under an outcome, which the findings may worsen.
    std::set<std::pair<std::string, std::string>> seen;
    for (const JudgedMeasurement& judged : result_.measurements) {
      if (seen.emplace(judged.check, judged.measurement.part).second) {
        const auto worst =
            std::ranges::find(result_.findings, judged.measurement.part, &Finding::part);
        result_.outcomes.push_back(
            {judged.check, judged.measurement.part,
             worst == result_.findings.end() ? result_.verdict : worst->verdict});
      }
    }
    return std::move(result_);
  }

 private:
  void add(const Finding& finding) {
    if (said_.insert(join({finding.part, finding.summary, finding.measured}, "\n")).second) {
      result_.findings.push_back(finding);
    }
  }

  void doubt(const Part& part, const std::string& check, const std::string& code,
             const std::string& summary) {
    add(finding_on(part, Verdict::inconclusive, check, code, summary));
  }

  void note(const std::string& text) {
    if (said_.insert(text).second) {
      result_.not_checked.push_back(printable(text));
    }
  }

  [[nodiscard]] ExpectedParts expected(PartKind kind) const {
    const auto found = std::ranges::find(criteria_.parts, kind, &ExpectedParts::kind);
    return found == criteria_.parts.end() ? ExpectedParts{.kind = kind} : *found;
  }

  // Positions are passed over, since the tool may have run in a guest.
  [[nodiscard]] bool is_of_another_model(const Part& part) const {
    const Strings ids = expected(part.kind).pci_ids;
    return !ids.empty() && !part.pci_id.empty() && !is_one_of(part.pci_id, ids);
  }

  // Absence is judged on the host's side, and nothing says that the tool ran there.
  void weigh_listing(const std::string& check, const Parts& listing) {
    if (listing.empty()) {
      return;
    }
    const ExpectedParts wanted = expected(listing.front().kind);
    const std::string label = label_of(wanted.kind);
    const Part all{.kind = wanted.kind, .name = name_of(wanted.kind)};
    const auto count = std::ranges::count_if(
        listing, [&](const Part& part) { return !is_of_another_model(part); });
    has_surplus_ = has_surplus_ || count > wanted.count;
    if (count == 0) {
      const Part& first = listing.front();
      doubt(all, check, "other-kind-of-host",
            fmt::format("the profile {} is for {}s with the PCI id {}, and these are {}{}",
                        criteria_.profile, label, join(wanted.pci_ids, " or "), first.pci_id,
                        first.model.empty() ? "" : " (" + first.model + ")"));
    } else if (count != wanted.count) {
      doubt(
          all, check, count < wanted.count ? "part-not-shown" : "part-surplus",
          fmt::format("the profile {} counts {} of kind {}, and the output shows {}; `requal run` "
                      "on the host tells which it has",
                      criteria_.profile, wanted.count, label, count));
    }
  }

  void weigh_outage(const std::string& check, const Outage& outage) {
    if (is_of_another_model(outage.part)) {
      note(
          fmt::format("{}, which the profile does not list: {}", outage.part.name, outage.summary));
    } else if (criteria_.profile.empty() || has_surplus_) {
      doubt(outage.part, check, symptom::kUnused,
            outage.summary + "; only a profile that counts this part can call that a fault");
    } else {
      add(finding_on(outage.part, Verdict::fail, check, outage.code, outage.summary));
    }
  }

  void weigh_figure(const ToolOutput& output, const ToolFigure& figure) {
    JudgedMeasurement judged{.check = figure.check.empty() ? output.check : figure.check,
                             .measurement = measurement_of(figure)};
    if (is_of_another_model(figure.part)) {
      note(figure.part.name + " against limits: the profile is for another model");
    } else if (figure.bearing != Bearing::shown) {
      Strings bounds;
      for (const Limit& limit : limits_on(criteria_, judged.check, figure.part)) {
        if (limit.figure != figure.name) {
          continue;
        }
        const Standing standing = compare(judged.measurement, limit);
        judged.standing = std::max(judged.standing, standing);
        judged.source = limit.source;
        bounds.push_back(describe(limit));
        if (standing != Standing::met) {
          add(miss_of(output, figure, limit));
        }
      }
      judged.expected = join(bounds, " and ");
      if (bounds.empty() && figure.bearing != Bearing::state) {
        lack_limit(judged.check, figure);
      }
    }
    result_.measurements.push_back(std::move(judged));
  }

  void lack_limit(const std::string& check, const ToolFigure& figure) {
    const bool has_profile = !criteria_.profile.empty();
    doubt(figure.part, check, has_profile ? "no-limit" : "no-profile",
          (has_profile
               ? fmt::format("the profile {} has no limit on {}, so nothing says what is normal",
                             criteria_.profile, figure.name)
               : fmt::format("only a profile can say what is normal for {}; give --profile",
                             figure.name)) +
              (figure.handicap.empty() || figure.bearing != Bearing::speed
                   ? ""
                   : ". Note that " + figure.handicap));
  }

  [[nodiscard]] Finding miss_of(const ToolOutput& output, const ToolFigure& figure,
                                const Limit& limit) const {
    Finding finding = finding_on(figure.part, Verdict::inconclusive, limit.check,
                                 "limit-" + figure.name, figure.name + " missed its limit");
    finding.measured = format_quantity(figure.value, figure.unit);
    finding.expected = describe(limit);
    const std::string settle =
        limit.check == "nccl-cluster"
            ? "`requal qualify` with a peer measures it again and places the blame"
            : fmt::format("to settle it, use `requal run --only {}` with this profile",
                          limit.check);
    if (!figure.handicap.empty()) {
      finding.code = "not-comparable";
      finding.summary +=
          fmt::format(", which blames no part, since {}; {}", figure.handicap, settle);
    } else if (figure.bearing == Bearing::speed) {
      finding.summary +=
          ", but a part is blamed only once it is measured again and alone; " + settle;
    } else if (has_surplus_) {
      finding.summary += ", but the profile may not mean this part";
    } else if (limit.provisional && !siblings_meet(output, limit)) {
      finding.summary += ", but the limit is provisional and no siblings bear it out";
    } else {
      finding.verdict = Verdict::fail;
    }
    return finding;
  }

  const Criteria& criteria_;
  bool has_surplus_ = false;  // the output at hand has more parts than the profile counts
  std::set<std::string> said_;
  Judgement result_;
};

}  // namespace

void ToolOutput::fail(const Part& part, const std::string& code, const std::string& summary) {
  findings.push_back(finding_on(part, Verdict::fail, check, code, summary));
}

void ToolOutput::doubt(const Part& part, const std::string& code, const std::string& summary) {
  findings.push_back(finding_on(part, Verdict::inconclusive, check, code, summary));
}

void ToolOutput::doubt(const std::string& code, const std::string& summary) {
  findings.push_back(
      finding_on({.name = kHostPart}, Verdict::inconclusive, kWholeRun, code, summary));
}

Judgement judge(const std::vector<ToolOutput>& outputs, const Criteria& criteria) {
  OutputJudge output_judge(criteria);
  for (const ToolOutput& output : outputs) {
    output_judge.weigh(output);
  }
  if (outputs.empty()) {
    output_judge.weigh({.tool = "the file"});
  }
  return std::move(output_judge).conclude();
}

Parts parts_in(const std::vector<ToolOutput>& outputs) {
  Parts parts;
  std::set<std::string> seen;
  const auto add = [&](const Part& part) {
    if (seen.insert(part.name + "\n" + part.serial).second) {
      parts.push_back(part);
    }
  };
  for (const ToolOutput& output : outputs) {
    for (const Parts& listing : output.listings) {
      std::ranges::for_each(listing, add);
    }
    std::ranges::for_each(output.figures, add, &ToolFigure::part);
  }
  return parts;
}

}  // namespace requal
