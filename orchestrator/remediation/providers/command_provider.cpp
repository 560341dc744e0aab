// Hands each action to a site's own program.
#include <fmt/format.h>

#include "orchestrator/remediation/providers/hooked_provider.hpp"
#include "orchestrator/remediation/providers/providers.hpp"
#include "orchestrator/remediation/providers/settings.hpp"
#include "platform/json.hpp"

namespace requal {
namespace {

constexpr Seconds kUsualDeadline{1800};
constexpr int kRefusedStatus = 2;

class CommandProvider final : public remediation::Provider {
 public:
  CommandProvider(const ConfigNode& settings, const fs::path& folder)
      : command_(command_of(settings.at("command"), folder)),
        limit_(deadline_of(settings, kUsualDeadline)),
        repeats_safely_(settings.flag_at("repeats_safely")) {}

  [[nodiscard]] remediation::ProviderTraits traits() const override {
    return {.repeats_safely = repeats_safely_};
  }

  void act(const remediation::ActionOrder& order, const std::stop_token& stop) override {
    if (order.node.starts_with('-')) {
      throw remediation::PermanentError("the node's name would be taken for an option");
    }
    Command command = command_;
    command.argv.insert(command.argv.end(), {name_of(order.action), order.node});
    command.input = encode(order) + "\n";
    const ProcessResult result = run_process(command, limit_, stop);
    if (result.succeeded()) {
      return;
    }
    const std::string why = fmt::format("{} {}", fs::path(command.argv.front()).filename().string(),
                                        result.describe_with_output());
    if (result.ending == ProcessEnding::exited && result.code == kRefusedStatus) {
      throw remediation::PermanentError(why);
    }
    throw std::runtime_error(why);
  }

 private:
  Command command_;
  Seconds limit_;
  bool repeats_safely_;
};

}  // namespace

std::unique_ptr<remediation::Provider> make_command_provider(const ConfigNode& settings,
                                                             const fs::path& folder,
                                                             const Site& site) {
  settings.allow_only({"command", "deadline", "repeats_safely"});
  return providers::with_hooks(std::make_unique<CommandProvider>(settings, folder), site);
}

}  // namespace requal
