#pragma once
// What the commands of campaigns and of pins share.
#include "orchestrator/cli/command.hpp"
#include "orchestrator/fleet/campaigns/control.hpp"

namespace requal::cli {

// A request, as the API takes it and as it is done on the state folder.
struct Errand {
  std::string method;
  Strings path;
  json::value body;
  std::function<json::value(Transaction&)> locally;
};

// Through the server, if one is named.
json::value run_errand(const Session& session, const Errand& errand);
// The same for all the items of a list, or the first `most`.
json::array list_errand(const Session& session, const Strings& path, const std::string& name,
                        const std::function<json::value(Transaction&)>& locally,
                        size_t most = SIZE_MAX);

Campaign fetch_campaign(const Session& session, int64_t id);
json::array list_pins(const Session& session);

template <class Enum>
std::string words_of(Enum value) {
  return replace_all(name_of(value), "_", " ");
}
std::string with_ticket(const std::string& reason, const std::optional<int64_t>& ticket);
// With its digest.
std::string campaign_text(const Campaign& it);
// Also says if it is open and no server runs.
ExitStatus print_campaign(const Session& session, const Campaign& campaign,
                          const std::string& text);

std::vector<Option> joined(std::vector<Option> first, const std::vector<Option>& rest);

// The options that say how a campaign runs.
struct TermsArguments {
  CampaignSpec spec;
  JobArguments job;
  std::string window;
  std::string breaker_window;

  std::vector<Option> options();
  [[nodiscard]] CampaignSpec parsed() const;
};

// With no server named, it is checked here. Throws InputError.
CampaignSpec checked_here(const Session& session, const CampaignSpec& spec);
ExitStatus print_preview(const Session& session, const CampaignSpec& spec,
                         const std::string& opening);
// Empty if a server is there to run campaigns.
std::string no_server_note(const Session& session);
// Throws InputError if none is, since the wait would not end.
void expect_server(const Session& session);
// Until it ends or pauses. Prints its digest, and gives the status of its worst result.
ExitStatus await_campaign(const Session& session, int64_t id);

}  // namespace requal::cli
