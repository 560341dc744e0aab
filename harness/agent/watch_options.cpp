#include "harness/agent/watch_options.hpp"

#include <iostream>

#include <fmt/format.h>

#include "platform/error.hpp"
#include "platform/identity.hpp"
#include "platform/locations.hpp"
#include "platform/secret.hpp"
#include "results/units.hpp"

namespace requal::agent {
namespace {

constexpr const char* kUsualMetrics = "127.0.0.1:7710";

void expect_private(const std::string& option, const Url& url) {
  if (!url.is_private()) {
    throw InputError(option + ": a secret is sent only over https, or to this machine");
  }
}

std::optional<Server> server_of(const WatchOptions& given) {
  if (given.uses_channel && !given.server.empty()) {
    throw InputError("give --server or --channel, and not both");
  }
  const std::string url = given.server.empty() ? environment("REQUAL_SERVER") : given.server;
  if (given.uses_channel || url.empty()) {
    return std::nullopt;
  }
  Server server{health::parse_url_of("--server", url),
                {given.ca_file},
                given.token_file.empty() ? printable(trim(environment("REQUAL_TOKEN")))
                                         : read_secret(given.token_file)};
  if (!server.token.empty()) {
    expect_private("--server", server.url);
  }
  return server;
}

std::optional<health::RedfishSettings> bmc_of(const WatchOptions& given) {
  if (given.redfish.empty()) {
    return std::nullopt;
  }
  if (given.redfish_credentials.empty()) {
    throw InputError("--redfish needs --redfish-credentials");
  }
  health::RedfishSettings bmc{health::parse_url_of("--redfish", given.redfish),
                              {given.redfish_ca_file, given.redfish_takes_any_certificate},
                              read_secret(given.redfish_credentials)};
  if (!contains(bmc.credentials, ":")) {
    throw InputError(fmt::format("--redfish-credentials: {} must hold USER:PASSWORD",
                                 given.redfish_credentials));
  }
  if (const std::string root = "/redfish/v1"; bmc.url.path.ends_with(root)) {
    bmc.url.path.resize(bmc.url.path.size() - root.size());
  }
  expect_private("--redfish", bmc.url);
  return bmc;
}

Seconds interval_of(const std::string& option, const std::string& given,
                    const std::optional<Server>& server) try {
  const Seconds interval(given.empty() ? 0 : parse_quantity(given, "s"));
  if (!given.empty() && (!server || interval < Seconds(1) || interval > std::chrono::days(30))) {
    throw InputError("it needs --server, and a time from 1 s to 30 d");
  }
  return interval;
} catch (const InputError& error) {
  throw InputError(fmt::format("{}: {}", option, error.what()));
}

UniqueFd listen_for_scrapes(const std::string& given, bool reports_elsewhere) {
  if (lower(given) == "off" || (given.empty() && reports_elsewhere)) {
    return {};
  }
  try {
    return listen_tcp(parse_endpoint(given.empty() ? kUsualMetrics : given));
  } catch (const std::runtime_error& error) {
    if (!given.empty()) {
      throw InputError(fmt::format("--metrics: {}", error.what()));
    }
    std::cerr << fmt::format("requal-agent: no metrics are served: {}\n", error.what());
    return {};
  }
}

}  // namespace

std::vector<Option> WatchOptions::options() {
  std::vector<Option> all{
      {"--name", "Of this node or host; by default its host name", &name},
      {"--server", "The URL to report to; by default $REQUAL_SERVER", &server},
      {"--token-file", "Holds the server's token; by default $REQUAL_TOKEN is it", &token_file},
      {"--ca-file", "The authority that signed the server's certificate", &ca_file},
      {"--channel", "Report through the host, by the virtio-serial port requal.health",
       &uses_channel},
      {"--metrics",
       fmt::format("ADDRESS:PORT for Prometheus, or off; {} if it reports nowhere", kUsualMetrics),
       &metrics},
      {"--guests", "libvirt's folder of running VMs; by default /run/libvirt/qemu", &guests},
      {"--redfish", "The URL of this host's BMC", &redfish},
      {"--redfish-credentials", "A file that holds USER:PASSWORD", &redfish_credentials},
      {"--redfish-ca-file", "The BMC's certificate, or its authority's", &redfish_ca_file},
      {"--redfish-insecure", "Take any certificate from the BMC", &redfish_takes_any_certificate},
      {"--ipmitool-option",
       "A word for ipmitool, as in --ipmitool-option=-Ilanplus; may be repeated",
       &ipmitool_options},
      {"--scan-fabric", "Read the InfiniBand subnet this often, such as 5min; for one or two hosts",
       &scan_fabric},
      {"--scan-ports", "Read this host's cables and LLDP neighbours this often, such as 1h",
       &scan_ports},
      {"--json", "Print each notice as a line of JSON", &prints_json}};
  std::ranges::move(sources.options(), std::back_inserter(all));
  return all;
}

WatchOrder WatchOptions::order() const {
  health::SourceSettings settings = sources.settings();
  settings.redfish = bmc_of(*this);
  settings.ipmitool_options = ipmitool_options;
  const std::optional<Server> chosen = server_of(*this);
  return {.name = printable(trim(name).empty() ? this_host_name() : name, 250),
          .side = settings.side,
          .root = settings.root,
          .folder = sources.agent_folder(),
          .guests_folder = guests.empty() ? settings.root / "run/libvirt/qemu" : fs::path(guests),
          .catalog = sources.faults(),
          .sources = sources.sources(settings),
          .server = chosen,
          .uses_channel = uses_channel,
          .metrics_listener = listen_for_scrapes(metrics, chosen || uses_channel),
          .prints_json = prints_json,
          .fabric = {interval_of("--scan-fabric", scan_fabric, chosen),
                     interval_of("--scan-ports", scan_ports, chosen)}};
}

}  // namespace requal::agent
