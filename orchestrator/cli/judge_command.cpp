#include <algorithm>
#include <memory>

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include "health/log_file.hpp"
#include "health/log_line.hpp"
#include "health/outputs/readers.hpp"
#include "orchestrator/cli/documents.hpp"
#include "orchestrator/cli/local_run.hpp"
#include "platform/error.hpp"
#include "results/judge.hpp"
#include "results/reports.hpp"

namespace requal::cli {
namespace {

constexpr size_t kMostOutputBytes = 32 * kMiB;

struct JudgeArguments {
  std::string file;
  std::string profile;

  [[nodiscard]] std::string name() const {
    return file == "-" ? "standard input" : printable(file);
  }
};

ExitStatus judge_stored(const Session& session, const JudgeArguments& arguments, RunRecord record) {
  if (!arguments.profile.empty()) {
    const Catalog catalog = session.catalog();
    const Profile profile = read_profile(session, arguments.profile, catalog);
    Criteria& criteria = record.header.criteria;
    criteria.profile = profile.name;
    criteria.parts = profile.parts;
    // The limits of other people's programs came from the plan, and stay.
    std::erase_if(criteria.limits,
                  [&](const Limit& limit) { return find_check(catalog, limit.check) != nullptr; });
    criteria.limits.insert(criteria.limits.end(), profile.limits.begin(), profile.limits.end());
  }
  return session.print_run({record, judge(record)}, {});
}

bool opens_a_stored_run(std::string_view text) {
  const std::string_view first = trim(text.substr(0, text.find('\n')));
  return first.starts_with('{') &&
         (contains(first, "\"schemaVersion\"") || contains(first, "\"testRunArtifact\""));
}

// Of a stored run in a file, which has a limit of its own, only the start is read.
std::string read_input(const JudgeArguments& arguments, bool is_a_file) {
  UniqueFd fd;
  try {
    fd = arguments.file == "-" ? UniqueFd(dup(STDIN_FILENO)) : open_file(arguments.file, O_RDONLY);
  } catch (const std::system_error& error) {
    throw InputError(error.what());
  }
  health::LogFile file(std::move(fd), arguments.name());
  std::string text(file.next_lines());
  if (is_a_file && opens_a_stored_run(text)) {
    return text;
  }
  for (std::string_view more = file.next_lines(); !more.empty(); more = file.next_lines()) {
    text += more;
    if (text.size() > kMostOutputBytes) {
      throw InputError(
          fmt::format("{}: larger than the limit of {} MiB; for a log, use `requal scan`",
                      arguments.name(), kMostOutputBytes / kMiB));
    }
  }
  if (file.is_cut_off()) {
    throw InputError(arguments.name() + ": its compressed data is cut off or damaged");
  }
  return text;
}

RunRecord read_piped_run(const std::string& text, const std::string& name) {
  const TempDir folder;
  const fs::path copy = folder.path() / kOcpFile;
  write_file(copy, text);
  try {
    return read_stored_run(copy);
  } catch (const InputError& error) {
    throw InputError(replace_all(error.what(), copy.string(), name));
  }
}

[[noreturn]] void refuse_unknown(std::string_view text, const std::string& name) {
  if (trim(text).empty()) {
    throw InputError(name + " is empty, which proves nothing");
  }
  const Strings opening = split(text.substr(0, 16 * kKiB), "\n");
  if (contains(text, "NVRM: ") || std::ranges::any_of(opening, [](const std::string& line) {
        return health::read_log_line(line).has_prefix;
      })) {
    throw InputError(name + " looks like a system's log, which `requal scan` reads");
  }
  Strings tools;
  for (const outputs::Reader& reader : outputs::readers()) {
    tools.emplace_back(reader.tool);
  }
  throw InputError(fmt::format("{} is no stored run, and no output that requal knows: it reads {}",
                               name, join(tools)));
}

ExitStatus judge_output(const Session& session, const JudgeArguments& arguments,
                        const std::string& text) {
  std::vector<ToolOutput> read;
  try {
    read = outputs::read_outputs(text);
  } catch (const InputError& error) {
    throw InputError(arguments.name() + ": " + error.what());
  }
  if (read.empty()) {
    refuse_unknown(text, arguments.name());
  }
  RunRecord record{.header = {.parts = parts_in(read)}};
  Criteria& criteria = record.header.criteria;
  if (!arguments.profile.empty()) {
    const Profile profile = read_profile(session, arguments.profile, session.catalog());
    criteria = {.profile = profile.name, .parts = profile.parts, .limits = profile.limits};
  }
  Strings tools;
  for (const ToolOutput& output : read) {
    if (!is_one_of(output.tool, tools)) {
      tools.push_back(output.tool);
    }
  }
  const Judgement judgement = judge(read, criteria);
  json::object document = json_report(record, judgement);
  document["tools"] = to_json(tools);
  const std::string heading =
      fmt::format("{}, output of {}, {}", arguments.name(), join(tools, " and "),
                  criteria.profile.empty() ? "no profile" : "profile " + criteria.profile);
  session.print(document, terminal_report(heading, judgement, wants_colour(STDOUT_FILENO)));
  return status_of(judgement.verdict);
}

ExitStatus judge_file(const Session& session, const JudgeArguments& arguments) {
  std::error_code unreadable;  // opening it says why
  const fs::file_status status =
      arguments.file == "-" ? fs::file_status() : fs::status(arguments.file, unreadable);
  if (fs::is_directory(status)) {
    return judge_stored(session, arguments, read_stored_run(arguments.file));
  }
  const bool is_a_file = fs::is_regular_file(status);
  const std::string text = read_input(arguments, is_a_file);
  if (!opens_a_stored_run(text)) {
    return judge_output(session, arguments, text);
  }
  return judge_stored(
      session, arguments,
      is_a_file ? read_stored_run(arguments.file) : read_piped_run(text, arguments.name()));
}

}  // namespace

Commands judge_commands() {
  const auto stored = std::make_shared<JudgeArguments>();
  return {
      {"judge",
       "Judge a stored run again, or another tool's output",
       {{"FILE",
         "A run's folder or ocp.jsonl, or what nccl-tests, perftest, fio, dcgmi diag, "
         "nvidia-smi, smartctl or ibstat printed; - is standard input",
         &stored->file, true},
        {"--profile", "What to judge it against; a run has its own by default", &stored->profile}},
       [stored](Session& session) { return judge_file(session, *stored); }}};
}

}  // namespace requal::cli
