#include "orchestrator/cli/campaign_terms.hpp"

#include "orchestrator/cli/documents.hpp"

namespace requal::cli {

std::vector<Option> CampaignTerms::options(std::vector<Option> before,
                                           const std::vector<Option>& after) {
  const std::vector<Option> own{
      {"--no-peer", "Run each host alone", &spec.no_peer},
      {"--window", "Start no run later than this after the start, such as 6h", &window},
      {"--per-pool", "Hosts of a pool under test at once, with peers; by default 16",
       &spec.per_pool},
      {"--per-rack", "The same of a rack; by default 4", &spec.per_rack},
      {"--power-steps", "Runs at once whose plan has gpu-power; by default 1", &spec.power_steps},
      {"--reserve", "Available hosts that each pool keeps idle; by default 1", &spec.reserve},
      {"--breaker-window", "How long tickets wait for the breaker; by default 10 min",
       &breaker_window}};
  for (const std::vector<Option>& more :
       {job.options("A plan; by default what each host's pool requires"), own, after}) {
    before.insert(before.end(), more.begin(), more.end());
  }
  return before;
}

CampaignSpec CampaignTerms::parsed() const {
  CampaignSpec result = spec;
  const JobChoices choices = job.choices();
  result.plan = document_reference(job.plan);
  result.only = choices.only;
  result.duration_s = choices.duration_s;
  if (!window.empty()) {
    result.window_s = seconds_of("--window", window);
  }
  if (!breaker_window.empty()) {
    result.breaker_window_s = seconds_of("--breaker-window", breaker_window);
  }
  return result;
}

}  // namespace requal::cli
