#pragma once
// How the commands of campaigns and of pins show a campaign.
#include "orchestrator/cli/session.hpp"
#include "orchestrator/store/campaign_records.hpp"

namespace requal::cli {

template <class Enum>
std::string words_of(Enum value) {
  return replace_all(name_of(value), "_", " ");
}
std::string with_ticket(const std::string& reason, const std::optional<int64_t>& ticket);

// With its digest.
ExitStatus print_campaign(const Session& session, const json::value& answer);
ExitStatus print_preview(const Session& session, const CampaignSpec& spec,
                         const std::string& opening);

// Throws InputError if no server runs, since --wait would not end.
void expect_server(const Session& session);
// Until it ends or pauses. Prints its digest, and gives the status of its worst result.
ExitStatus await_campaign(const Session& session, const json::value& first);

}  // namespace requal::cli
