#include "results/ocp_run.hpp"

#include <fmt/format.h>

#include "platform/error.hpp"
#include "platform/identity.hpp"
#include "results/ocp.hpp"

namespace requal::ocp {
namespace {

constexpr size_t kMaxRunBytes = 512 * kMiB;

void read_start(const json::value& start, RunRecord& record) {
  const json::value* header = find_member(member(start, "parameters"), "requal");
  if (header == nullptr) {
    throw JsonError("this run was not written by requal");
  }
  if (from_json<int>(member(*header, "format")) > RunHeader{}.format) {
    throw JsonError("a newer requal wrote this run; upgrade to read it");
  }
  record.header = from_json<RunHeader>(*header);
}

void read_line(const json::value& line, RunRecord& record) {
  const int64_t at_ms = parse_time(as_text(member(line, "timestamp"))).value_or(0);
  if (const json::value* step = find_member(line, "testStepArtifact")) {
    if (const auto report = read_report(*step)) {
      record.add(as_text(member(*step, "testStepId")), *report, at_ms);
    }
  } else if (const json::value* run = find_member(line, "testRunArtifact")) {
    record.ended_ms = at_ms;
    record.ended = find_member(*run, "testRunEnd") != nullptr;
    if (const json::value* start = find_member(*run, "testRunStart")) {
      read_start(*start, record);
      record.started_ms = at_ms;
    } else if (const json::value* error = find_member(*run, "error")) {
      record.problems.push_back(read_problem(*error));
    }
  }
}

}  // namespace

json::value write_run_start(const std::string& name, const std::string& host, const Parts& parts) {
  json::array hardware;
  for (const Part& part : parts) {
    hardware.push_back(json::object{{"hardwareInfoId", part.name},
                                    {"name", part.name},
                                    {"partType", name_of(part.kind)},
                                    {"serialNumber", part.serial},
                                    {"location", part.position},
                                    {"partNumber", part.model},
                                    {"version", part.firmware}});
  }
  return json::object{{"name", name},
                      {"version", requal_version()},
                      {"commandLine", name},
                      {"parameters", json::object{}},
                      {"dutInfo", json::object{{"dutInfoId", host}, {"hardwareInfos", hardware}}}};
}

json::value write_run_start(const RunHeader& header) {
  json::value start = write_run_start("requal", header.host, header.parts);
  start.at("commandLine") =
      header.in_vm ? shell_words({"requal", "qualify", header.host}) : std::string("requal run");
  start.at("parameters") = json::object{{"requal", to_json(header)}};
  return start;
}

json::value write_run_end(Verdict verdict) {
  if (verdict == Verdict::inconclusive) {
    return json::object{{"status", "ERROR"}, {"result", "NOT_APPLICABLE"}};
  }
  return json::object{{"status", "COMPLETE"}, {"result", upper(name_of(verdict))}};
}

StoredRun read_run(const fs::path& file) {
  StoredRun run;
  try {
    if (fs::file_size(file) > kMaxRunBytes) {
      throw InputError(
          fmt::format("{}: larger than the limit of {} MiB", file.string(), kMaxRunBytes / kMiB));
    }
    const std::string text = read_file(file, kMaxRunBytes);
    run.whole_bytes = text.starts_with("\xEF\xBB\xBF") ? 3 : 0;
    for (size_t end = text.find('\n'); end != std::string::npos; end = text.find('\n', end + 1)) {
      const auto line = trim(std::string_view(text).substr(run.whole_bytes, end - run.whole_bytes));
      if (!line.empty()) {
        read_line(parse_json(line), run.record);
      }
      run.whole_bytes = end + 1;
      ++run.line_count;
    }
  } catch (const JsonError& error) {
    throw InputError(fmt::format("{}:{}: {}", file.string(), run.line_count + 1, error.what()));
  } catch (const std::system_error& error) {
    throw InputError(fmt::format("cannot read {}: {}", file.string(), error.code().message()));
  }
  if (run.record.header.id.empty()) {
    throw InputError(file.string() + ":1: there is no run here; expected a run's ocp.jsonl");
  }
  return run;
}

}  // namespace requal::ocp
