#include <iostream>

#include <fmt/format.h>

#include "orchestrator/cli/command.hpp"
#include "orchestrator/cli/documents.hpp"
#include "orchestrator/cli/listing.hpp"
#include "orchestrator/fleet/acceptance/document.hpp"
#include "orchestrator/server/api/acceptance_bodies.hpp"
#include "orchestrator/server/api/service.hpp"
#include "platform/csv.hpp"
#include "platform/error.hpp"
#include "results/table.hpp"

namespace requal::cli {
namespace {

using api::AcceptanceStatus;

struct DeliveryArguments {
  // New hosts have no tenants to keep a reserve for.
  CampaignSpec spec{.per_pool = 256, .reserve = 0};
  std::string name;
  std::string plan;
  std::string duration;
  std::string packing_list;
  std::string folder;
  bool goes_on_alone = false;
  bool dry_run = false;
};

std::string status_line(const AcceptanceStatus& it) {
  return printable(fmt::format("{}, pass {}: {}{}{}", it.name, it.pass,
                               replace_all(name_of(it.stage), "_", "-"),
                               it.campaign == 0 ? "" : fmt::format(" (campaign {})", it.campaign),
                               it.progress.empty() ? "" : ": " + it.progress)) +
         "\n";
}

ExitStatus write_document(const Session& session, const std::string& name,
                          const std::string& given_folder) {
  constexpr Seconds kLongestDownload{300};
  const api::Client client = session.api().waiting_up_to(kLongestDownload);
  const Strings route{"deliveries", name, "document"};
  json::value answer = client.call("GET", route);
  const auto document = from_json<acceptance::Document>(answer);
  const fs::path folder =
      given_folder.empty() ? "delivery-" + replace_all(document.name, "/", "_") : given_folder;
  write_file(folder / "acceptance.json", pretty_json(answer));
  write_file(folder / "evidence.sha256", document.evidence);
  for (const std::string format : {"html", "csv"}) {
    write_file(folder / ("acceptance." + format), client.fetch(route, {{"format", format}}));
  }
  std::vector<Strings> rows;
  for (const acceptance::HostLine& host : document.hosts) {
    if (host.verdict != Verdict::pass) {
      rows.push_back({host.name, upper(name_of(host.verdict)), join(host.reasons, "; ")});
    }
  }
  for (const fabric::Finding& finding : document.fabric.findings) {
    if (!finding.is_of_a_host) {
      rows.push_back({"(fabric)", "FAIL", finding.summary});
    }
  }
  answer.as_object()["folder"] = folder.string();
  session.print(answer,
                printable(fmt::format("Delivery {}: {}. {}.", document.name,
                                      upper(name_of(document.verdict)), summary_of(document))) +
                    "\n" + format_table(rows, "  ") +
                    fmt::format("Document: {}, with its CSV and JSON beside it\n",
                                printable((folder / "acceptance.html").string())));
  return status_of(document.verdict);
}

// Through a restart of the server, until it has ended or needs a person.
AcceptanceStatus follow_acceptance(const Session& session, AcceptanceStatus status) {
  constexpr Seconds kTimeToRestart{300};
  Deadline patience(kTimeToRestart);
  for (std::string said; status.stage != AcceptanceStage::done && !status.is_paused &&
                         !patience.passed() &&
                         sleep_for(Seconds(status.hosts > 1000 ? 5 : 0.5), session.stop());) {
    std::string line = "No server answers. The acceptance goes on when one does.\n";
    try {
      if (session.has_server()) {
        status =
            from_json<AcceptanceStatus>(session.api().call("GET", {"deliveries", status.name}));
        line = status_line(status);
        patience = Deadline(kTimeToRestart);
      }
    } catch (const InputError&) {
      throw;
    } catch (const std::runtime_error&) {
      // Ignored: `line` says so.
    }
    std::cerr << (std::exchange(said, line) != line ? line : "");
  }
  return status;
}

api::AcceptanceOrder order_of(const DeliveryArguments& arguments) {
  api::AcceptanceOrder order{arguments.spec, std::nullopt, arguments.packing_list};
  order.spec.plan = document_reference(arguments.plan);
  if (!arguments.duration.empty()) {
    order.spec.duration_s = seconds_of("--duration", arguments.duration);
  }
  if (!arguments.packing_list.empty()) {
    order.packing_list = read_csv_text(arguments.packing_list, 32 * kMiB);
  }
  return order;
}

ExitStatus accept_delivery(const Session& session, const DeliveryArguments& arguments) {
  const CampaignSpec& spec = arguments.spec;
  Strings names{arguments.name, join(split(spec.hosts, "[], "), "_"), spec.rack, spec.pool};
  std::erase(names, "");
  if ((spec.hosts + spec.rack + spec.pool).empty()) {
    throw InputError("give --pool, --rack or --hosts");
  }
  const Strings route{"deliveries", names.front()};
  const json::value order = to_json(order_of(arguments));
  std::optional<api::Service> own_server;
  if (!session.has_server() && !arguments.dry_run && !arguments.goes_on_alone) {
    static_cast<void>(session.stop());
    session.api().call("PUT", route, order, dry_run_query(true));
    server::Settings settings;
    settings.listen.port = 0;
    own_server.emplace(session.site(), std::move(settings),
                       health::FaultCatalog(health::read_site_faults()),
                       [](const remediation::Event& /*event*/) {});
  }
  const json::value answer =
      session.api().call("PUT", route, order, dry_run_query(arguments.dry_run));
  auto status = from_json<AcceptanceStatus>(answer);
  const std::string opening =
      printable(fmt::format("{}Pass {} of {} covers {} of its {} hosts{}.",
                            arguments.dry_run ? "Dry run: nothing was started. " : "", status.pass,
                            status.name, status.due.size(), status.hosts,
                            status.due.empty() || std::ssize(status.due) == status.hosts
                                ? ""
                                : ": " + fabric::some_of(status.due))) +
      "\n";
  if (arguments.dry_run || arguments.goes_on_alone) {
    return session.print(answer, opening);
  }
  std::cerr << opening;
  status = follow_acceptance(session, status);
  if (status.stage == AcceptanceStage::done) {
    return write_document(session, status.name, arguments.folder);
  }
  session.print(to_json(status),
                status.is_paused
                    ? fmt::format("Campaign {0} has paused. See `requal campaign show {0}`, resume "
                                  "it, and give this command again.\n",
                                  status.campaign)
                    : "The acceptance is not over. The same command takes it up again.\n");
  return ExitStatus::inconclusive;
}

ExitStatus show_delivery(const Session& session, const DeliveryArguments& arguments) {
  const json::value answer = session.api().call("GET", {"deliveries", arguments.name});
  const auto status = from_json<AcceptanceStatus>(answer);
  if (status.stage == AcceptanceStage::done) {
    return write_document(session, status.name, arguments.folder);
  }
  session.print(answer, status_line(status));
  return ExitStatus::inconclusive;
}

ExitStatus list_deliveries(const Session& session) {
  const auto row = [](const json::value& item) -> Strings {
    const auto it = from_json<AcceptanceStatus>(item);
    return {it.name, std::to_string(it.hosts), std::to_string(it.pass),
            replace_all(name_of(it.stage), "_", "-"), it.progress};
  };
  return print_list(session, {.path = {"deliveries"},
                              .name = "deliveries",
                              .heading = {"NAME", "HOSTS", "PASS", "STAGE", "PROGRESS"},
                              .row = row,
                              .if_empty = "No deliveries. See `requal accept`."});
}

ExitStatus cancel_delivery(const Session& session, const DeliveryArguments& arguments) {
  return session.print(session.api().call("POST", {"deliveries", arguments.name, "cancel"}),
                       "Its runs are being ended. Its document will have what was found so far.\n");
}

}  // namespace

Commands acceptance_commands() {
  const auto given = std::make_shared<DeliveryArguments>();
  CampaignSpec& spec = given->spec;
  const Option name{"NAME", "As `delivery list` shows it", &given->name, true};
  const Option folder{"--out", "The folder for the document; by default delivery-NAME",
                      &given->folder};
  return {
      {"accept",
       "Take a delivery through inventory, the map, burn-in and groups, and write the vendor's "
       "document",
       {{"--pool", "The hosts of this pool", &spec.pool},
        {"--rack", "The hosts of this rack", &spec.rack},
        {"--hosts", "A list, such as 'gpu[001-064]'", &spec.hosts},
        {"--cluster", "Run as exclusive jobs of this bare-metal cluster", &spec.cluster},
        {"--name", "Of the delivery; by default its hosts, rack or pool", &given->name},
        {"--packing-list", "CSV with the column serial, and perhaps host, kind, model and firmware",
         &given->packing_list},
        {"--plan", "Of the burn-in; by default acceptance, which takes a day", &given->plan},
        {"--duration", "Of the burn-in's soak, or with none of each check", &given->duration},
        {"--per-pool", "Hosts under test at once; by default 256", &spec.per_pool},
        {"--per-rack", "The same of a rack; by default 4", &spec.per_rack},
        {"--power-steps", "Burn-ins at once whose plan has gpu-power; by default 1",
         &spec.power_steps},
        folder,
        {"--no-wait", "Leave it to the server; `delivery show` writes the document",
         &given->goes_on_alone},
        {"--dry-run", "Say which hosts it would cover, and start nothing", &given->dry_run}},
       given_to(given, accept_delivery)},
      {"delivery", "Deliveries that `accept` has taken on"},
      {"delivery list", "List them, and how far each has got", {}, list_deliveries},
      {"delivery show",
       "Show how far one has got, or write its document",
       {name, folder},
       given_to(given, show_delivery)},
      {"delivery cancel",
       "End one, with what it has found so far",
       {name},
       given_to(given, cancel_delivery)}};
}

}  // namespace requal::cli
