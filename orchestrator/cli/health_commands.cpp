// Saved logs, and the catalog that gives them meaning.
#include <algorithm>
#include <cstring>
#include <memory>

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include "health/scan.hpp"
#include "orchestrator/cli/command.hpp"
#include "platform/error.hpp"
#include "results/table.hpp"

namespace requal::cli {
namespace {

using health::Alert;
using health::Fix;

constexpr size_t kMostShown = 50;

struct ScanArguments {
  std::string file;
  Strings words;
  std::string catalog;
  bool lists_keywords = false;

  [[nodiscard]] health::FaultCatalog faults() const {
    return health::FaultCatalog(health::read_site_faults(catalog));
  }
};

UniqueFd open_log(const std::string& file) {
  try {
    return file == "-" ? UniqueFd(dup(STDIN_FILENO)) : open_file(file, O_RDONLY);
  } catch (const std::system_error& error) {
    throw InputError(error.what());
  }
}

ExitStatus scan(const Session& session, const ScanArguments& arguments) {
  if (arguments.lists_keywords) {
    return session.print(json::object{{"keywords", to_json(health::scan_keywords())}},
                         join(health::scan_keywords(), "\n") + "\n");
  }
  if (arguments.file.empty()) {
    throw InputError("name a log, or give - for standard input");
  }
  const std::string name = arguments.file == "-" ? "standard input" : arguments.file;
  const health::FaultCatalog catalog = arguments.faults();
  health::LogFile file(open_log(arguments.file), name);
  const health::Scan found = health::scan_log(file, catalog);
  if (!found.is_a_log) {
    throw InputError(found.lines == 0
                         ? name + " is empty, which proves nothing"
                         : name +
                               " is no log that requal knows: it reads dmesg, journalctl, syslog, "
                               "/dev/kmsg and nvidia-bug-report, plain or gzipped");
  }
  std::string text;
  for (size_t i = 0; i < std::min(found.alerts.size(), kMostShown); ++i) {
    text += alert_text(found.alerts[i]);
  }
  const auto repairs = std::ranges::count_if(
      found.alerts, [](const Alert& alert) { return alert.action != Fix::none; });
  text += found.alerts.empty()
              ? fmt::format("Lines read: {}. None shows a fault that requal knows.\n", found.lines)
              : fmt::format("Lines read: {}. Incidents: {}{}. Calling for a repair: {}.\n",
                            found.lines, found.alerts.size(),
                            found.alerts.size() > kMostShown ? ", of which --json has all" : "",
                            repairs);
  for (const std::string& note : found.notes) {
    text += note + "\n";
  }
  session.print(json::object{{"alerts", to_json(found.alerts)},
                             {"lines", found.lines},
                             {"notes", to_json(found.notes)}},
                text);
  return repairs > 0 ? ExitStatus::hardware_failure : ExitStatus::done;
}

ExitStatus list_faults(const Session& session, const health::FaultCatalog& catalog) {
  json::array listed;
  std::vector<Strings> rows{{"FAULT", "SEVERITY", "FIX", "MEANS"}};
  for (const auto& [name, fault] : catalog.entries()) {
    listed.push_back(to_json(fault));
    rows.push_back({name, name_of(fault.severity), name_of(fault.fix), fault.text});
  }
  std::sort(rows.begin() + 1, rows.end(), [](const Strings& one, const Strings& other) {
    return strverscmp(one[0].c_str(), other[0].c_str()) < 0;
  });
  return session.print(json::object{{"faults", listed}}, format_table(rows));
}

ExitStatus explain(const Session& session, const ScanArguments& arguments) {
  const health::FaultCatalog catalog = arguments.faults();
  if (arguments.words.empty()) {
    return list_faults(session, catalog);
  }
  const std::string name = join(split(lower(join(arguments.words, " ")), " -"), "-");
  const health::Fault fault = catalog.find(parse_number(name) ? "xid-" + name : name);
  if (!fault.known) {
    throw InputError(fmt::format("the catalog has no {}; `requal explain` lists what it has",
                                 printable(fault.name, 80)));
  }
  const std::string when =
      fault.times > 1     ? fmt::format(", once it has come {} times in {}", fault.times,
                                        format_duration(Seconds(fault.within_s)))
      : fault.lasts_s > 0 ? ", once it has lasted " + format_duration(Seconds(fault.lasts_s))
                          : "";
  return session.print(
      to_json(fault),
      fmt::format(
          "{}{}\n{}\n\n{}", fault.name,
          fault.mnemonic.empty() ? "" : "  " + printable(fault.mnemonic), printable(fault.text),
          format_table({{"Severity", name_of(fault.severity)},
                        {"Lightest fix", advice(fault.fix) + (fault.fix == Fix::none ? "" : when)},
                        {"Hardware fault", fault.hardware ? "yes" : "not by itself"}})));
}

}  // namespace

Commands health_commands() {
  const auto given = std::make_shared<ScanArguments>();
  const Option catalog{"--catalog",
                       "A site's changes to the catalog of faults; by default $REQUAL_CATALOG",
                       &given->catalog};
  return {
      {"scan",
       "Find the incidents in a saved log, and say what to do about each",
       {{"FILE",
         "dmesg, journalctl, syslog, kmsg or a bug report, gzipped or not; - for standard input",
         &given->file},
        catalog,
        {"--keywords", "Print the words that a log is searched for, instead",
         &given->lists_keywords}},
       [given](Session& session) { return scan(session, *given); }},
      {"explain",
       "Say what a fault means, as in `explain xid 79`; with no fault, list them all",
       {{"FAULT", "xid 79, sxid 20034, or an alert's name", &given->words}, catalog},
       [given](Session& session) { return explain(session, *given); }}};
}

}  // namespace requal::cli
