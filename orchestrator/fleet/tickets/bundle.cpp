#include "orchestrator/fleet/tickets/bundle.hpp"

#include <algorithm>
#include <fstream>

#include <fmt/format.h>

#include "harness/run_folder.hpp"
#include "orchestrator/fleet/parts/resolutions.hpp"
#include "orchestrator/fleet/tickets/view.hpp"
#include "orchestrator/remediation/repair.hpp"
#include "orchestrator/validation/parts/fields.hpp"
#include "orchestrator/validation/parts/tracking.hpp"
#include "orchestrator/validation/ticketing.hpp"
#include "platform/error.hpp"
#include "platform/process.hpp"
#include "results/gpu_wear.hpp"
#include "results/judge.hpp"
#include "results/ocp_run.hpp"
#include "results/table.hpp"

namespace requal::tickets {
namespace {

constexpr size_t kMostAlerts = 500;
const Strings kMemoryFlags{"row_remap_failed", "rows_remapped", "ecc_uncorrected", "ecc_corrected",
                           "sram_threshold_exceeded"};

struct Reading {
  std::string run;
  std::string check;
  std::string name;
  int attempt = 1;
  json::value value;
  std::string unit;
  std::string expected;
  Standing standing = Standing::unjudged;
  std::string text;  // the value with its unit
};
BOOST_DESCRIBE_STRUCT(Reading, (), (run, check, name, attempt, value, unit, expected, standing))

struct PartFile {
  Part part;
  std::string warranty;
  Strings history;
  std::map<std::string, std::string> facts;  // as last stated: driver, firmware, remap flags
  std::vector<Reading> measurements;
  std::string kind;  // also one that no run sees, such as "psu"
  Part listed;       // the inventory's word, for what no run gives
};
BOOST_DESCRIBE_STRUCT(PartFile, (), (part, kind, warranty, history, facts, measurements))

struct Gathered {
  TicketView ticket;
  Host host;
  std::vector<PartFile> parts;
  Strings runs;  // those with evidence first, and then the newest
  json::array versions;
  Strings alerts;
  Strings lacks;
};

// The finding says which part it was. Another may be in its place by now.
PartFile file_for(Transaction& store, const Host& host, const Ticket& ticket,
                  const TicketFault& fault) {
  const Finding& finding = fault.finding;
  PartFile file{{.kind = finding.kind,
                 .name = finding.part,
                 .serial = finding.serial,
                 .uuid = finding.uuid,
                 .position = finding.position,
                 .slot = finding.slot}};
  file.kind = name_of(finding.kind);
  if (const std::optional<PartRecord> blamed = part_blamed(store, host, ticket, fault)) {
    file.part.serial = is_real_serial(finding.serial) ? finding.serial : blamed->serial;
    file.kind = blamed->kind;
    file.listed = {.position = blamed->position,
                   .slot = blamed->slot,
                   .model = blamed->model,
                   .firmware = blamed->firmware};
  }
  if (!file.part.serial.empty()) {
    const PartDossier dossier = dossier_of(store, file.part.serial);
    file.warranty = dossier.warranty;
    file.history = dossier.history;
  }
  return file;
}

bool is_same(const Part& one, const Part& other) {
  if (is_real_serial(one.serial) && is_real_serial(other.serial)) {
    return one.serial == other.serial;
  }
  return one.kind == other.kind &&
         (one.position.empty() ? one.name == other.name : one.position == other.position);
}

void fill_in(Part& part, const Part& seen) {
  for (const auto field :
       {&Part::model, &Part::firmware, &Part::pci_id, &Part::position, &Part::slot}) {
    part.*field = (part.*field).empty() ? seen.*field : part.*field;
  }
}

// With no cluster or node, which would name a tenant.
Strings alerts_of(Transaction& store, const std::string& host, Strings& lacks) {
  Strings lines;
  size_t left_out = 0;
  std::vector<remediation::Event> notes;
  for (Filter filter{.host = host, .limit = 1000}; !(notes = store.events(filter)).empty();
       filter.past_id = notes.back().id) {
    for (const remediation::Event& note : notes) {
      if (note.type.starts_with("alert.") && note.data.is_object()) {
        lines.push_back(printable(fmt::format("{} {} {} | {}", format_time(note.at_ms), note.type,
                                              note.text, text_member(note.data, "line"))));
      }
    }
    const size_t surplus = lines.size() - std::min(lines.size(), kMostAlerts);
    lines.erase(lines.begin(), lines.begin() + static_cast<ptrdiff_t>(surplus));
    left_out += surplus;
  }
  if (left_out > 0) {
    lacks.push_back(fmt::format("{} older alerts", left_out));
  }
  return lines;
}

Gathered gather(Transaction& store, const Site& site, int64_t id, const BundleLimits& limits) {
  const Ticket ticket = store.ticket(id);
  if (ticket.host.empty()) {
    throw InputError(
        fmt::format("ticket {0} is of the fabric, so it has no runs to bundle; `requal "
                    "ticket show {0}` has all its evidence",
                    id));
  }
  Gathered all{.ticket = view_of(store, site, ticket),
               .host = store.host(ticket.host),
               .versions = TicketBook(store).reported_versions(ticket.host)};
  all.alerts = alerts_of(store, ticket.host, all.lacks);
  // A vendor has no use for the site's trackers and folders.
  all.host.profile = fs::path(all.host.profile).filename();
  all.ticket.deliveries.clear();
  for (FindingView& finding : all.ticket.findings) {
    finding.run_dir = finding.run.empty() ? "" : "runs/" + finding.run;
  }
  const auto add_run = [&](const std::string& run) {
    if (!run.empty() && !is_one_of(run, all.runs)) {
      all.runs.push_back(run);
    }
  };
  Strings keys;
  for (const TicketFault& fault : ticket.faults) {
    add_run(fault.run_id);
    PartFile file = file_for(store, all.host, ticket, fault);
    const std::string& serial = file.part.serial;
    if (const std::string key =
            is_real_serial(serial) ? serial_key(serial) : part_key(fault.finding);
        !is_one_of(key, keys)) {
      keys.push_back(key);
      all.parts.push_back(std::move(file));
    }
  }
  if (all.runs.size() > limits.runs) {
    all.lacks.push_back(fmt::format("{} more runs with evidence", all.runs.size() - limits.runs));
  }
  for (const Run& run : store.runs(ticket.host, static_cast<int>(limits.runs))) {
    add_run(run.verdict ? run.id : "");
  }
  all.runs.resize(std::min(all.runs.size(), limits.runs));
  return all;
}

Reading reading_of(const std::string& run, const JudgedMeasurement& judged) {
  const Measurement& it = judged.measurement;
  return {run,
          judged.check,
          it.name,
          judged.attempt,
          std::visit([](const auto& value) { return to_json(value); }, it.value),
          it.unit,
          judged.expected,
          judged.standing,
          format_value(it.value, it.unit)};
}

void take_run(PartFile& file, const RunRecord& record, const Judgement& judgement) {
  const auto seen = std::ranges::find_if(
      record.header.parts, [&](const Part& part) { return is_same(file.part, part); });
  if (seen == record.header.parts.end()) {
    return;
  }
  std::map<std::string, std::string> facts;
  for (const Attempt& attempt : record.attempts) {
    for (const Measurement& it : attempt.measurements) {
      if (it.part == seen->name &&
          (std::holds_alternative<std::string>(it.value) || is_one_of(it.name, kMemoryFlags) ||
           std::ranges::count(gpu_wear::kCounts, it.name) > 0)) {
        facts[it.name] = format_value(it.value, it.unit);
      }
    }
  }
  // Only a check can read a GPU's serial, so only now does a swap show.
  if (const auto serial = facts.find(fact::kSerial);
      serial != facts.end() && is_real_serial(serial->second) &&
      !is_one_of(file.part.serial, {"", serial->second})) {
    return;
  }
  fill_in(file.part, {.slot = facts[fact::kSlot],
                      .model = facts[fact::kModel],
                      .firmware = facts[fact::kFirmware]});
  fill_in(file.part, *seen);
  for (const char* shown :
       {fact::kSerial, fact::kUuid, fact::kSlot, fact::kModel, fact::kFirmware}) {
    facts.erase(shown);
  }
  file.facts.merge(facts);
  for (const JudgedMeasurement& judged : judgement.measurements) {
    if (judged.measurement.part == seen->name) {
      file.measurements.push_back(reading_of(record.header.id, judged));
    }
  }
}

void read_runs(Gathered& all, const Site& site) {
  for (const std::string& run : all.runs) {
    try {
      const RunRecord record = ocp::read_run(site.run_dir(run) / kOcpFile).record;
      const Judgement judgement = judge(record);
      for (PartFile& file : all.parts) {
        take_run(file, record, judgement);
      }
      if (!record.header.image.empty()) {
        all.versions.push_back(json::object{
            {"of", "test image"}, {"model", "run " + run}, {"version", record.header.image}});
      }
    } catch (const std::runtime_error&) {
      all.lacks.push_back(fmt::format("the results of run {}, which are gone or damaged", run));
    }
  }
}

void note_gaps(Gathered& all) {
  for (PartFile& file : all.parts) {
    for (const Part& seen : all.host.last_seen) {
      if (seen.serial == file.part.serial && is_same(file.part, seen)) {
        fill_in(file.part, seen);
      }
    }
    fill_in(file.part, file.listed);
    const Part& part = file.part;
    for (const auto& [what, is_lacking] :
         {std::pair{"the serial", part.serial.empty()},
          {"the warranty", file.warranty.empty()},
          {"the model", part.model.empty()},
          {"the firmware version", part.firmware.empty()},
          {"the row-remap flags",
           part.kind == PartKind::gpu && !file.facts.contains(kMemoryFlags.front())},
          {"any measurement", file.measurements.empty()}}) {
      if (is_lacking) {
        all.lacks.push_back(fmt::format("{} of {}", what, printable(part.name)));
      }
    }
    if (part.kind == PartKind::gpu) {
      all.lacks.push_back(fmt::format(
          "nvidia-bug-report.sh's log and NVIDIA's field diagnostic of {}, which requal "
          "does not run",
          printable(part.name)));
    }
  }
  if (all.alerts.empty()) {
    all.lacks.emplace_back("alerts and log lines from the host's agent: none is stored");
  }
}

// The smallest first, so that one huge log costs no other file its place.
void copy_runs(Gathered& all, const Site& site, const fs::path& root, BundleLimits left) {
  for (const std::string& run : all.runs) {
    std::vector<std::pair<size_t, fs::path>> files;
    std::error_code absent;
    for (const auto& entry : fs::recursive_directory_iterator(site.run_dir(run), absent)) {
      if (fs::is_regular_file(entry.symlink_status())) {
        files.emplace_back(entry.file_size(), entry.path());
      }
    }
    std::ranges::sort(files);
    size_t left_out = 0;
    for (const auto& [size, from] : files) {
      const size_t kept = std::min(size, left.file_bytes);
      if (kept > left.total_bytes || left.files == 0) {
        ++left_out;
        continue;
      }
      left.total_bytes -= kept;
      --left.files;
      const fs::path name = "runs" / fs::path(run) / from.lexically_relative(site.run_dir(run));
      std::string bytes(kept, '\0');
      std::ifstream in(from, std::ios::binary);
      if (!in.seekg(static_cast<std::streamoff>(size - kept))
               .read(bytes.data(), std::ssize(bytes))) {
        all.lacks.push_back(printable(name.string()) + ", which cannot be read");
        continue;
      }
      write_file(root / name, bytes);
      if (kept < size) {
        all.lacks.push_back(
            fmt::format("the first {} bytes of {}", size - kept, printable(name.string())));
      }
    }
    if (left_out > 0) {
      all.lacks.push_back(fmt::format("{} files of run {}, for want of room", left_out, run));
    }
  }
}

std::string section_for(const PartFile& file) {
  const Part& part = file.part;
  std::vector<Strings> rows{
      {"Kind", file.kind == name_of(part.kind) ? label_of(part.kind) : file.kind},
      {"Serial", part.serial},
      {"UUID", part.uuid},
      {"Model", part.model},
      {"PCI id", part.pci_id},
      {"Position", part.position},
      {"Slot", part.slot},
      {"Firmware", part.firmware},
      {"Warranty", file.warranty}};
  for (const auto& [name, value] : file.facts) {
    rows.push_back({name, value});
  }
  for (const std::string& line : file.history) {
    rows.push_back({"History", line});
  }
  std::erase_if(rows, [](const Strings& row) { return row.at(1).empty(); });
  std::vector<Strings> judged{{"RUN", "CHECK", "FIGURE", "MEASURED", "EXPECTED", "STANDING"}};
  for (const Reading& it : file.measurements) {
    if (it.standing != Standing::unjudged) {
      judged.push_back({it.run, it.check, it.name, it.text, it.expected, name_of(it.standing)});
    }
  }
  return fmt::format("\nPart {}\n{}{}", printable(part.name), format_table(rows, "  "),
                     judged.size() > 1 ? "\n" + format_table(judged, "  ") : "");
}

std::string summary_of(const Gathered& all) {
  std::vector<Strings> rows = rows_of(all.ticket);
  rows.push_back({"Profile", all.host.profile});
  std::string text = format_table(rows);
  for (const FindingView& finding : all.ticket.findings) {
    text += "\n" + format_table(rows_of(finding));
  }
  for (const PartFile& file : all.parts) {
    text += section_for(file);
  }
  std::vector<Strings> versions{{"requal", "", requal_version()}};
  for (const json::value& it : all.versions) {
    versions.push_back(
        {text_member(it, "of"), text_member(it, "model"), text_member(it, "version")});
  }
  text += "\nVersions\n" + format_table(versions, "  ");
  text +=
      "\nbundle.json has every measurement of these parts, alerts.log the host's alerts, and "
      "runs/ each run's results and logs.\n";
  return text +
         (all.lacks.empty() ? "" : "\nThis bundle lacks\n  " + join(all.lacks, "\n  ") + "\n");
}

}  // namespace

Bundle make_bundle(Transaction& transaction, const Site& site, int64_t id,
                   const BundleLimits& limits) {
  Gathered all = gather(transaction, site, id, limits);
  const TempDir work;
  const std::string name = fmt::format("ticket-{}", id);
  const fs::path root = work.path() / name;
  read_runs(all, site);
  note_gaps(all);
  copy_runs(all, site, root, limits);
  write_file(root / "summary.txt", summary_of(all));
  write_file(root / "alerts.log", join(all.alerts, "\n") + (all.alerts.empty() ? "" : "\n"));
  write_file(root / "bundle.json",
             pretty_json(json::object{{"version", 1},
                                      {"made", format_time(unix_now_ms())},
                                      {"requal", requal_version()},
                                      {"ticket", json_of(all.ticket)},
                                      {"profile", all.host.profile},
                                      {"parts", to_json(all.parts)},
                                      {"host_parts", to_json(all.host.last_seen)},
                                      {"versions", all.versions},
                                      {"runs", to_json(all.runs)},
                                      {"lacks", to_json(all.lacks)}}));
  run_tool({.argv = {"tar", "--owner=0", "--group=0", "--sort=name", "-czf", "packed", name},
            .folder = work.path()},
           Seconds(300));
  const fs::path packed = work.path() / "packed";
  Bundle bundle{.lacks = all.lacks, .archive = read_file(packed, fs::file_size(packed))};
  for (const PartFile& each : all.parts) {
    bundle.serials.insert(bundle.serials.end(), each.part.serial.empty() ? 0 : 1, each.part.serial);
  }
  return bundle;
}

}  // namespace requal::tickets
