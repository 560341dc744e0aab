#include <fmt/format.h>

#include "health/fabric/saved_output.hpp"
#include "health/fabric/scanner.hpp"
#include "orchestrator/cli/command.hpp"
#include "orchestrator/cli/listing.hpp"
#include "orchestrator/server/api/fabric_report.hpp"
#include "platform/calendar.hpp"
#include "platform/csv.hpp"
#include "platform/error.hpp"
#include "platform/text_file.hpp"
#include "results/table.hpp"

namespace requal::cli {
namespace {

struct FabricArguments {
  Strings files;
  fabric::ScanOrder order{.reads_own_ports = true};
  std::string name;
  std::string port;
  std::string reason;
  bool removes = false;
  bool dry_run = false;
};

std::string list_section(const std::string& title, const Strings& lines) {
  std::string text = lines.empty() ? "" : "\n" + title + "\n";
  for (const std::string& line : lines) {
    text += "  " + printable(line) + "\n";
  }
  return text;
}

std::string table_of(const std::vector<fabric::Finding>& findings) {
  std::vector<Strings> rows{{"FINDING", "TICKET", "WHERE AND WHAT"}};
  for (const fabric::Finding& finding : findings) {
    rows.push_back(
        {finding.code, finding.ticket ? std::to_string(*finding.ticket) : "", finding.summary});
  }
  return findings.empty() ? "" : "\n" + format_table(rows);
}

ExitStatus print_fabric(const Session& session, api::FabricReport report,
                        const char* if_no_network) {
  if (report.networks.empty() && report.unread.empty()) {
    report.unread.emplace_back(if_no_network);
  }
  const Verdict verdict = !report.findings.empty() ? Verdict::fail
                          : report.unread.empty()  ? Verdict::pass
                                                   : Verdict::inconclusive;
  std::string text;
  for (const api::NetworkInfo& it : report.networks) {
    text += fmt::format("{}: {} links, {} switches and {} host ports, at {}\n", it.name, it.links,
                        it.switches, it.host_ports, format_local_time(it.read_ms, ""));
  }
  text += table_of(report.findings) + list_section("Not read:", report.unread) +
          list_section("Notes:", report.notes) +
          (verdict == Verdict::fail   ? fmt::format("\nFindings: {}.\n", report.findings.size())
           : verdict == Verdict::pass ? "\nNo finding.\n"
                                      : "\nInconclusive: what was not read could hold a fault.\n");
  json::object document = to_json(report).as_object();
  document["verdict"] = name_of(verdict);
  session.print(document, text);
  return status_of(verdict);
}

json::value saved_scan(const Strings& files) {
  constexpr size_t kMostOutputBytes = 256 * kMiB;
  std::vector<fabric::SavedOutput> outputs;
  for (const std::string& file : files) {
    const fs::path path = file == "-" ? "/dev/stdin" : file;
    std::string text = read_text_file(path, kMostOutputBytes);
    const auto saved = std::chrono::file_clock::to_sys(fs::last_write_time(path));
    outputs.push_back(
        {printable(file), std::move(text),
         fs::is_regular_file(path)
             ? std::chrono::floor<std::chrono::milliseconds>(saved).time_since_epoch().count()
             : unix_now_ms()});
  }
  return to_json(fabric::Scan{{parse_saved_outputs(outputs)}});
}

ExitStatus scan_fabric(const Session& session, const FabricArguments& arguments) {
  constexpr Seconds kLongestIntake{300};
  const json::value scan =
      arguments.files.empty()
          ? parse_json(scan_here(session.site().programs_dir, arguments.order, session.stop()))
          : saved_scan(arguments.files);
  return print_fabric(session,
                      from_json<api::FabricReport>(session.api()
                                                       .waiting_up_to(kLongestIntake)
                                                       .call("POST", {"fabric", "scans"}, scan,
                                                             dry_run_query(arguments.dry_run))),
                      arguments.order.device.empty()
                          ? "the fabric: this machine has no InfiniBand or RoCE port with a link"
                          : "the fabric: --device names no InfiniBand device with a link");
}

ExitStatus list_links(const Session& session, const FabricArguments& arguments) {
  const auto row = [](const json::value& item) -> Strings {
    const auto link = from_json<api::LinkInfo>(item);
    Strings figures;
    for (const fabric::Cable& cable : link.cables) {
      if (cable.received_dbm) {
        figures.push_back(fmt::format("{:g} dBm", *cable.received_dbm));
      }
      if (cable.raw_ber) {
        figures.push_back(fmt::format("raw BER {:g}", *cable.raw_ber));
      }
    }
    return {link.network,
            describe(link.ends.at(0)),
            describe(link.ends.at(1)),
            name_of(link.state),
            link.speed,
            join(figures)};
  };
  return print_list(session, {.path = {"fabric", "links"},
                              .name = "links",
                              .query = {{"node", arguments.name}},
                              .heading = {"NETWORK", "FROM", "TO", "STATE", "SPEED", "CABLE"},
                              .row = row,
                              .if_empty = "No such link is known. See `requal fabric scan`."});
}

ExitStatus set_cabling_plan(const Session& session, const FabricArguments& arguments) {
  if (arguments.name.empty() != arguments.removes) {
    throw InputError("give a file, or --remove");
  }
  const std::string text = arguments.removes ? "" : read_csv_text(arguments.name, 32 * kMiB);
  if (text.empty() && !arguments.removes) {
    throw InputError(printable(arguments.name) + " is empty");
  }
  const json::value answer = session.api().call(
      "PUT", {"fabric", "cabling"}, json::object{{"text", text}, {"file", arguments.name}},
      dry_run_query(arguments.dry_run));
  return session.print(
      answer, fmt::format("{} held to {}.\n",
                          arguments.dry_run ? "Dry run: scans would be" : "Scans are now",
                          arguments.removes
                              ? "no plan"
                              : "a plan of " + dump_json(member(answer, "cables")) + " cables"));
}

ExitStatus waive_findings(const Session& session, const FabricArguments& arguments) {
  const json::value answer = session.api().call(
      "POST", {"fabric", "waivers"},
      json::object{
          {"node", arguments.name}, {"port", arguments.port}, {"reason", arguments.reason}},
      dry_run_query(arguments.dry_run));
  return session.print(
      answer, (arguments.dry_run ? "Dry run: these would be waived.\n"
                                 : "These are waived for as long as they last.\n") +
                  table_of(from_json<std::vector<fabric::Finding>>(member(answer, "findings"))));
}

ExitStatus forget_network(const Session& session, const FabricArguments& arguments) {
  session.api().call("DELETE", {"fabric", "networks", arguments.name});
  return session.print(
      json::object{{"network", arguments.name}},
      printable(arguments.name) + " is forgotten. Its next scan is a first one.\n");
}

}  // namespace

Commands fabric_commands() {
  const auto given = std::make_shared<FabricArguments>();
  const Option dry_run{"--dry-run", "Store nothing, and raise no alert or ticket", &given->dry_run};
  return {{"fabric", "The map of the InfiniBand or RoCE fabric"},
          {"fabric scan",
           "Read the fabric, and name each bad link by both ends",
           {{"FILE",
             "Saved output of ibnetdiscover, iblinkinfo and ibqueryerrors, in place of this "
             "machine's ports",
             &given->files},
            {"--device", "Read only the subnet of this HCA, such as mlx5_0", &given->order.device},
            {"--routes", "Also read routes and traffic, for a campaign over groups",
             &given->order.in_depth},
            {"--sysroot", "Where the host's sys is, for its cables and Ethernet ports",
             &given->order.root},
            dry_run},
           given_to(given, scan_fabric)},
          {"fabric show",
           "Show the findings of the last scans",
           {},
           [](Session& session) {
             return print_fabric(
                 session, from_json<api::FabricReport>(session.api().call("GET", {"fabric"})),
                 "the fabric: run `requal fabric scan` on a host with a port");
           }},
          {"fabric links",
           "List the links, with both ends and their cables",
           {{"NODE", "Only those of this host or switch", &given->name}},
           given_to(given, list_links)},
          {"fabric plan",
           "Hold all later scans to a cabling plan",
           {{"FILE", "CSV with the columns from, from_port, to and to_port", &given->name},
            {"--remove", "Have no plan", &given->removes},
            dry_run},
           given_to(given, set_cabling_plan)},
          {"fabric waive",
           "Say that the findings at a host, a switch or one port are intended",
           {{"NODE", "Its name, description or GUID", &given->name, true},
            {"--port", "Only this port, or this HCA of a host", &given->port},
            {"--reason", "For the audit log", &given->reason, true},
            dry_run},
           given_to(given, waive_findings)},
          {"fabric forget",
           "Forget a network that was rebuilt, with its history",
           {{"NETWORK", "As `fabric show` names it", &given->name, true}},
           given_to(given, forget_network)}};
}

}  // namespace requal::cli
