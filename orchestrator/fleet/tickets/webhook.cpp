// Any tracker that can take a POST, signed as Standard Webhooks has it.
#include "orchestrator/fleet/tickets/tracker.hpp"
#include "platform/digest.hpp"

namespace requal::tickets {
namespace {

class Webhook final : public Tracker {
 public:
  Webhook(const ConfigNode& node, const WebhookTarget& target)
      : sender_(target),
        traits_{.address = describe(target.to.url.endpoint) + " " + content_id(target.to.url.path),
                .timeout = read_time(node, "timeout", Traits().timeout, Seconds(1))} {}

  [[nodiscard]] const Traits& traits() const override { return traits_; }

  Issue open(const TrackerUpdate& update, const Deadline& deadline,
             const std::stop_token& stop) override {
    const std::string answer = send(update, deadline, stop);
    try {
      const json::value own = parse_json(answer);
      const std::string url = printable(text_member(own, "url"), 500);
      return {update.key, printable(text_member(own, "name"), 100),
              url.starts_with("https://") || url.starts_with("http://") ? url : ""};
    } catch (const JsonError&) {
      return {update.key};
    }
  }

  void update(const Issue& /*issue*/, const TrackerUpdate& update,
              const std::stop_token& stop) override {
    send(update, Deadline(traits_.timeout), stop);
  }

 private:
  std::string send(const TrackerUpdate& update, const Deadline& deadline,
                   const std::stop_token& stop) {
    const std::string body = dump_json(json::object{{"type", "ticket." + name_of(update.kind)},
                                                    {"key", update.key},
                                                    {"title", update.title},
                                                    {"text", join(update.lines, "\n")},
                                                    {"ticket", update.ticket}});
    const HttpResponse response = sender_.post(update.id, body, deadline, stop);
    if (!response.is_success()) {
      throw trouble_in(response, std::string(trim(response.body)));
    }
    return response.body;
  }

  WebhookSender sender_;
  Traits traits_;
};

}  // namespace

std::shared_ptr<Tracker> make_webhook(const ConfigNode& node, const fs::path& folder) {
  node.allow_only({"url", "secret_file", "ca_file", "timeout"});
  return std::make_shared<Webhook>(node, read_webhook_target(node, folder));
}

}  // namespace requal::tickets
