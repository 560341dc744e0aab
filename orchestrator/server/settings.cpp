#include "orchestrator/server/settings.hpp"

#include <algorithm>

#include "orchestrator/fleet/tickets/settings.hpp"
#include "orchestrator/remediation/providers/providers.hpp"
#include "orchestrator/remediation/schedulers/schedulers.hpp"
#include "orchestrator/store/retention.hpp"
#include "orchestrator/validation/jobs/cluster.hpp"
#include "platform/error.hpp"
#include "platform/text_file.hpp"
#include "results/units.hpp"

namespace requal::server {
namespace {

// Gives an error the place of the value that caused it.
template <class Read>
auto read_at(const ConfigNode& node, Read read) {
  const std::string& text = node.text();
  try {
    return read(text);
  } catch (const std::exception& error) {
    node.fail(error.what());
  }
}

ClusterSettings read_cluster(const ConfigNode& node, const fs::path& folder, const Site& site) {
  constexpr size_t kLongestName = 63;
  if (node.key().empty() || node.key().size() > kLongestName ||
      node.key().find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_") != std::string::npos) {
    node.fail("a cluster's name has at most 63 letters, digits, '-' and '_'");
  }
  Strings keys = scheduler_keys();
  keys.insert(keys.end(), {"libvirt", "command", "jobs"});
  node.allow_only(keys);
  const ConfigNode* libvirt = node.find("libvirt");
  const ConfigNode* command = node.find("command");
  if (libvirt != nullptr && command != nullptr) {
    node.fail("a cluster has at most one provider");
  }
  ClusterScheduler scheduler = read_scheduler(node, folder);
  return {scheduler.nodes,
          libvirt != nullptr   ? make_libvirt_provider(*libvirt, folder, site)
          : command != nullptr ? make_command_provider(*command, folder, site)
                               : nullptr,
          scheduler.jobs ? std::make_shared<jobs::Cluster>(jobs::read_job_settings(node),
                                                           std::move(scheduler.jobs))
                         : nullptr};
}

Webhook read_webhook(const ConfigNode& node, const fs::path& folder, const Settings& settings) {
  node.allow_only({"url", "secret_file", "ca_file", "format", "cluster", "events"});
  const std::string format = lower(node.text_at("format"));
  if (!is_one_of(format, {"", "json", "slack"})) {
    node.at("format").fail(unknown_word("format", format, {"json", "slack"}));
  }
  Webhook hook{.name = node.key(),
               .target = read_webhook_target(node, folder, format != "slack"),
               .is_slack = format == "slack",
               .cluster = lower(node.text_at("cluster")),
               .events = split(lower(join(node.texts_at("events"))), ", ")};
  if (!hook.cluster.empty() && !settings.clusters.contains(hook.cluster)) {
    node.at("cluster").fail("there is no such cluster in this file");
  }
  return hook;
}

void read_retention(const ConfigNode& node, Settings& settings) {
  node.allow_only({"runs", "events", "tickets"});
  for (const auto& [key, keeps_ms] : {std::pair{"runs", &settings.keeps_runs_ms},
                                      {"events", &settings.keeps_events_ms},
                                      {"tickets", &settings.keeps_tickets_ms}}) {
    if (const ConfigNode* given = node.find(key)) {
      *keeps_ms = read_at(*given, parse_retention_ms);
    }
  }
}

Seconds read_takeover(const ConfigNode& node) {
  const Seconds time(read_at(node, [](auto& text) { return parse_quantity(text, "s"); }));
  if (time < Seconds(1) || time > std::chrono::hours(1)) {
    node.fail("a takeover follows a silence of 1 s to 1 h");
  }
  return time;
}

}  // namespace

Settings read_settings(const fs::path& file, const Site& site) {
  const ConfigNode root = ConfigNode::parse(read_text_file(file, kMiB), file, 1);
  const fs::path folder = fs::absolute(file).parent_path();
  Settings settings;
  ConfigErrors errors;
  errors.attempt([&] {
    root.allow_only({"version", "listen", "tls", "clusters", "webhooks", "power", "tickets",
                     "probe_port", "requests_a_second", "validations_at_once", "retention",
                     "takeover", "end"});
  });
  errors.attempt_at(root, "requests_a_second",
                    [&](auto& it) { settings.requests_a_second = it.integer(1, 1'000'000); });
  errors.attempt_at(root, "validations_at_once",
                    [&](auto& it) { settings.validations_at_once = it.integer(1, 256); });
  errors.attempt_at(root, "probe_port", [&](auto& it) {
    settings.probe_port = static_cast<uint16_t>(it.integer(1, UINT16_MAX));
  });
  errors.attempt_at(root, "retention", [&](auto& it) { read_retention(it, settings); });
  errors.attempt_at(root, "takeover", [&](auto& it) { settings.takeover = read_takeover(it); });
  errors.attempt_at(root, "listen",
                    [&](auto& it) { settings.listen = read_at(it, parse_endpoint); });
  errors.attempt_at(root, "tls", [&](const ConfigNode& tls) {
    tls.allow_only({"certificate_file", "key_file"});
    settings.certificate_file = folder / tls.at("certificate_file").text();
    settings.key_file = folder / tls.at("key_file").text();
  });
  if (root.find("clusters") != nullptr) {
    settings.clusters.clear();
  }
  errors.attempt_entries(root, "clusters", [&](const ConfigNode& cluster) {
    // A webhook may name it, even if it has a mistake.
    ClusterSettings& read = settings.clusters[cluster.key()];
    read = read_cluster(cluster, folder, site);
  });
  errors.attempt_entries(root, "webhooks", [&](auto& it) {
    settings.webhooks.push_back(read_webhook(it, folder, settings));
  });
  errors.attempt_at(root, "power",
                    [&](auto& it) { settings.power = make_power_switch(it, folder, site); });
  errors.attempt_at(root, "tickets",
                    [&](auto& it) { settings.tickets = tickets::read_settings(it, folder); });
  errors.throw_if_any();
  return settings;
}

}  // namespace requal::server
