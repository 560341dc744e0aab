#include <fmt/format.h>

#include "orchestrator/cli/command.hpp"
#include "orchestrator/server/api/in_process.hpp"
#include "orchestrator/server/api/route.hpp"
#include "orchestrator/server/api/service.hpp"
#include "orchestrator/server/core.hpp"
#include "platform/error.hpp"

namespace requal::cli {
namespace {

struct ServeArguments {
  std::string config;
  std::string listen;
  std::string catalog;
  bool allows_plain_http = false;
  bool dry_run = false;
  bool prints_table = false;
};

ExitStatus serve(const Session& session, const ServeArguments& arguments) {
  server::Settings settings = arguments.config.empty()
                                  ? server::Settings()
                                  : server::read_settings(arguments.config, session.site());
  settings.listen = arguments.listen.empty() ? settings.listen : parse_endpoint(arguments.listen);
  if (!is_loopback(settings.listen) && settings.certificate_file.empty() &&
      !arguments.allows_plain_http) {
    throw InputError(
        fmt::format("tokens would cross the network in the clear to {}; give `tls` in the "
                    "configuration, or --allow-plain-http",
                    describe(settings.listen)));
  }
  const health::SiteFaults site_faults = health::read_site_faults(arguments.catalog);
  Strings clusters;
  for (const auto& [name, cluster] : settings.clusters) {
    Strings lacks{cluster.scheduler ? "" : "no scheduler", cluster.provider ? "" : "no provider"};
    std::erase(lacks, "");
    clusters.push_back(lacks.empty() ? name : name + ", with " + join(lacks, " and "));
  }
  if (arguments.dry_run) {
    if (!settings.certificate_file.empty()) {
      server_tls(settings.certificate_file, settings.key_file);
    }
    return session.print(
        json::object{{"clusters", to_json(clusters)}},
        fmt::format("The configuration is sound. Its clusters: {}.\n", join(clusters, "; ")));
  }
  const std::stop_token& stop = session.stop();
  const api::Service service(session.site(), std::move(settings), health::FaultCatalog(site_faults),
                             [](const remediation::Event& event) {
                               server::log_line(fmt::format("{} {}: {}", event.type,
                                                            server::subject_of(event), event.text));
                             });
  api::keep_site_faults(session.site().state_dir, site_faults);
  server::log_line(fmt::format("serving {} from {}; clusters: {}", service.access().url,
                               session.site().state_dir.string(), join(clusters, "; ")));
  while (sleep_for(std::chrono::hours(1), stop)) {
  }
  return session.print(json::object(), "");
}

std::string route_table(const api::Routes& routes) {
  std::string table = "| Route | Does | Roles |\n|---|---|---|\n";
  for (const api::Route& route : routes) {
    table += fmt::format("| `{} {}` | {}{} | {} |\n", route.method, route.path,
                         replace_all(route.summary, "|", "\\|"),
                         route.has_dry_run ? ". Takes `dry_run`" : "",
                         route.roles.empty() ? "needs no token" : join(route.roles));
  }
  return table;
}

ExitStatus print_openapi(const Session& session, const ServeArguments& arguments) {
  const api::Routes routes = api::all_routes();
  const json::value document = api::openapi_document(routes);
  return session.print(document,
                       arguments.prints_table ? route_table(routes) : pretty_json(document));
}

}  // namespace

Commands serve_commands() {
  const auto given = std::make_shared<ServeArguments>();
  return {{"serve",
           "Run the remediation engine, its API and the console",
           {{"--config", "A file of clusters, webhooks and TLS", &given->config},
            {"--listen", "ADDRESS:PORT; by default 127.0.0.1:7700", &given->listen},
            {"--allow-plain-http", "Listen beyond loopback with no TLS", &given->allows_plain_http},
            {"--catalog", "A site's changes to the fault catalog", &given->catalog},
            {"--dry-run", "Check the configuration, and end", &given->dry_run}},
           given_to(given, serve)},
          {"openapi",
           "Print the OpenAPI document of the server's API",
           {{"--table", "Only a table of its routes, in Markdown", &given->prints_table}},
           given_to(given, print_openapi)}};
}

}  // namespace requal::cli
