#pragma once
// Services that a configuration names, and signed POSTs to them as Standard Webhooks has it.
#include "platform/http.hpp"

namespace requal {

class ConfigNode;

struct Destination {
  Url url;
  Trust trust;
};

// From `url` and `ca_file`. Throws InputError, as for plain HTTP to another machine.
Destination read_destination(const ConfigNode& node, const fs::path& folder);
// What Retry-After asks for, up to an hour; 0 if there is none.
Seconds retry_after(const HttpResponse& response);

struct WebhookTarget {
  Destination to;        // its path may be a secret, as Slack's is
  fs::path secret_file;  // empty for no signature
};

// From `url`, `ca_file` and `secret_file`. Throws InputError.
WebhookTarget read_webhook_target(const ConfigNode& node, const fs::path& folder,
                                  bool needs_secret = true);

// For one thread at a time.
class WebhookSender {
 public:
  explicit WebhookSender(const WebhookTarget& target);

  // Posts JSON. The secret is read for each, so it can be changed under a running server. Throws
  // std::runtime_error if there is no response.
  HttpResponse post(const std::string& id, const std::string& body, const Deadline& deadline,
                    const std::stop_token& stop);

 private:
  HttpClient client_;
  fs::path secret_file_;
};

}  // namespace requal
