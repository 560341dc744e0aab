#include "orchestrator/validation/jobs/node_output.hpp"

#include <fmt/format.h>

#include "harness/agent/job_order.hpp"
#include "harness/run_folder.hpp"
#include "platform/digest.hpp"
#include "results/ocp_run.hpp"

namespace requal::jobs {
namespace {

// What the job printed beside its stream, such as the scheduler's complaints.
constexpr const char* kOtherOutputFile = "job.log";
constexpr size_t kMostOtherBytes = 256 * kKiB;
constexpr size_t kMostFiles = 8192;
constexpr size_t kLongestNameBytes = 255;

class OfAnotherRun : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Names come from the node, which must not choose where we write.
void expect_plain_name(const std::string& name) {
  if (is_one_of(name, {"", ".", ".."}) || name.size() > kLongestNameBytes || contains(name, "/") ||
      printable(name) != name) {
    throw JsonError("a raw file has the unsafe name '" + printable(name, 80) + "'");
  }
}

// The run's times are the node's, or each check would seem to have taken none.
std::string at_time(const std::string& line, const std::string& timestamp) {
  json::value parsed = parse_json(line);
  parsed.at("timestamp") = timestamp;
  return dump_json(parsed) + "\n";
}

class Reading {
 public:
  explicit Reading(Job job) : job_(std::move(job)) {}

  // All that comes before a bad line counts, and nothing after it.
  void read(std::string_view output) {
    for (size_t end = 0; (end = output.find('\n')) != std::string_view::npos;
         output.remove_prefix(end + 1)) {
      const std::string_view line = trim(output.substr(0, end));
      if (!line.starts_with('{')) {
        other_ += other_.size() < kMostOtherBytes ? printable(line) + "\n" : "";
      } else if (!flaw_ && !has_ended_) {
        read_line(line);
      }
    }
  }

  void write(const fs::path& dir, const Problem& why_cut_off) {
    RunFolder::create(dir, job_);
    for (const auto& [path, content] : files_) {
      write_file(dir / path, content);
    }
    if (!other_.empty()) {
      write_file(dir / kOtherOutputFile, other_);
    }
    if (!has_ended_) {
      const std::string words = last_lines(other_);
      Problem problem = flaw_.value_or(why_cut_off);
      problem.message += (job_.header.surveyed || flaw_ ? "" : "; it gave no results") +
                         (words.empty() ? "" : "; it said: " + words);
      lines_ += lines_.empty() ? opening(format_time(unix_now_ms())) : "";
      lines_ += writer_.run_artifact("error", ocp::write_problem(problem));
    }
    write_file(dir / kOcpFile, lines_);
  }

 private:
  std::string opening(const std::string& timestamp) {
    const std::string first = at_time(writer_.schema_version(), timestamp);
    return first + at_time(writer_.run_artifact("testRunStart", ocp::write_run_start(job_.header)),
                           timestamp);
  }

  void read_line(std::string_view line) {
    try {
      take(parse_json(line));
      ++next_number_;
    } catch (const OfAnotherRun& error) {
      flaw_ = {"wrong-run", error.what()};
    } catch (const std::exception& error) {
      flaw_ = {"output-unreadable",
               fmt::format("result {} of the job's output: {}", next_number_, error.what())};
    }
  }

  void take(const json::value& line) {
    if (from_json<int64_t>(member(line, "sequenceNumber")) != next_number_) {
      throw JsonError("it is missing");
    }
    const auto at_ms = parse_time(as_text(member(line, "timestamp")));
    if (!at_ms) {
      throw JsonError("it has no time");
    }
    const json::value* step = find_member(line, "testStepArtifact");
    if (next_number_ == 0) {
      static_cast<void>(member(line, "schemaVersion"));
    } else if (next_number_ == 1) {
      take_start(member(member(line, "testRunArtifact"), "testRunStart"));
      lines_ = opening(format_time(*at_ms));
    } else if (step != nullptr) {
      take_step(*step, format_time(*at_ms));
    } else {
      static_cast<void>(member(member(line, "testRunArtifact"), "testRunEnd"));
      has_ended_ = true;
    }
  }

  void take_start(const json::value& start) {
    auto theirs = from_json<RunHeader>(member(member(start, "parameters"), "requal"));
    RunHeader& header = job_.header;
    if (theirs.id != header.id || theirs.host != header.host) {
      throw OfAnotherRun(fmt::format("the job's output is that of run {} on {}",
                                     printable(theirs.id, 80), printable(theirs.host, 80)));
    }
    if (!theirs.surveyed || find_part(theirs.parts, kHostPart) == nullptr) {
      throw JsonError("it lists no parts");
    }
    header.parts = std::move(theirs.parts);
    header.surveyed = true;
  }

  void take_step(const json::value& step, const std::string& timestamp) {
    const std::string id = as_text(member(step, "testStepId"));
    const auto report = ocp::read_report(step);
    if (!report) {
      return;
    }
    if (const auto* file = std::get_if<RawFile>(&*report)) {
      expect_plain_name(id);
      expect_plain_name(file->name);
      if (files_.size() == kMostFiles) {
        throw JsonError("it is one file too many");
      }
      std::string content = from_base64(
          as_text(member(member(member(step, "file"), "metadata"), agent::kFileContentMember)));
      files_[ocp::raw_file_path(id, file->name)] = std::move(content);
    }
    lines_ += at_time(writer_.step_artifact(id, *report), timestamp);
  }

  Job job_;
  ocp::LineWriter writer_;
  std::string lines_;
  std::map<std::string, std::string> files_;  // by path in the run folder
  std::string other_;
  int64_t next_number_ = 0;
  bool has_ended_ = false;
  std::optional<Problem> flaw_;
};

}  // namespace

// Within a text, each quotation mark would be escaped.
bool has_end(std::string_view last_line) {
  return contains(last_line, R"({"testRunEnd":)") && last_line.ends_with('\n');
}

bool holds_results(const fs::path& dir) {
  try {
    return ocp::read_run(dir / kOcpFile).record.header.surveyed;
  } catch (const std::runtime_error&) {
    return false;
  }
}

void take_in_output(const fs::path& dir, const Job& job, std::string_view output,
                    const Problem& why_cut_off) {
  if (output.empty() && holds_results(dir)) {
    return;
  }
  Reading reading(job);
  reading.read(output);
  reading.write(dir, why_cut_off);
}

}  // namespace requal::jobs
