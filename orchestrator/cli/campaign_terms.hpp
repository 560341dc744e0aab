#pragma once
#include "orchestrator/cli/command.hpp"
#include "orchestrator/store/campaign_records.hpp"

namespace requal::cli {

// The options that say how a campaign runs.
struct CampaignTerms {
  CampaignSpec spec;
  JobArguments job;
  std::string window;
  std::string breaker_window;

  // Between those of the command's own.
  std::vector<Option> options(std::vector<Option> before, const std::vector<Option>& after);
  [[nodiscard]] CampaignSpec parsed() const;
};

}  // namespace requal::cli
