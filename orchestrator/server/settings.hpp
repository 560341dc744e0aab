#pragma once
// The server's configuration file.
#include <memory>

#include "orchestrator/remediation/provider.hpp"
#include "orchestrator/remediation/scheduler.hpp"
#include "orchestrator/validation/site.hpp"
#include "platform/webhook.hpp"

namespace requal::jobs {
class Cluster;
}
namespace requal::tickets {
struct Settings;
}

namespace requal::server {

struct ClusterSettings {
  std::shared_ptr<remediation::Scheduler> scheduler;  // it may have neither
  std::shared_ptr<remediation::Provider> provider;
  std::shared_ptr<jobs::Cluster> jobs;
};

struct Webhook {
  std::string name;
  WebhookTarget target;
  bool is_slack = false;
  std::string cluster;  // empty for all, and for hosts
  Strings events;       // as the shell matches file names
};

struct Settings {
  Endpoint listen{"127.0.0.1", 7700};
  fs::path certificate_file;
  fs::path key_file;
  int requests_a_second = 50;
  int validations_at_once = 16;
  uint16_t probe_port = 0;  // 0 for no probes
  std::map<std::string, ClusterSettings> clusters{{"default", {}}};
  std::vector<Webhook> webhooks;
  std::shared_ptr<remediation::PowerSwitch> power;
  std::shared_ptr<const tickets::Settings> tickets;  // null if they go nowhere
  int64_t keeps_runs_ms = 400 * kDayMs;
  int64_t keeps_events_ms = 90 * kDayMs;
  int64_t keeps_tickets_ms = 1830 * kDayMs;
  Seconds takeover{15};  // of a silent server's work, by another
};

// Throws InputError, naming the line.
Settings read_settings(const fs::path& file, const Site& site);

}  // namespace requal::server
