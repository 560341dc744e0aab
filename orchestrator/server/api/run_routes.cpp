// Runs are of hosts, which belong to the site. These routes only read: whoever drives a run ends
// it.
#include <list>

#include "harness/run_reader.hpp"
#include "harness/schedule.hpp"
#include "orchestrator/server/api/route.hpp"
#include "results/html_report.hpp"
#include "results/reports.hpp"
#include "results/run_diff.hpp"

namespace requal::api {
namespace {

using Kind = Refusal::Kind;

struct RunProgress {
  Step step = Step::recording;
  bool is_over = false;  // and its verdict is applied
  std::optional<double> left_s;
  std::string abort_reason;
  std::string stuck_reason;  // why its VM could not be seen gone
  RunView view;
};
BOOST_DESCRIBE_STRUCT(RunProgress, (), (step, is_over, left_s, abort_reason, stuck_reason, view))

// The readers of the runs that were last asked for, since a page asks again and again.
class Readers {
 public:
  void use(const fs::path& dir, const std::function<void(RunReader&)>& look) {
    const std::shared_ptr<Entry> entry = entry_of(dir);
    const std::scoped_lock lock(entry->mutex);
    look(entry->reader);
  }

 private:
  static constexpr size_t kMostKept = 16;

  struct Entry {
    explicit Entry(const fs::path& given) : dir(given), reader(given / kOcpFile) {}

    fs::path dir;
    RunReader reader;
    std::mutex mutex;
  };

  std::shared_ptr<Entry> entry_of(const fs::path& dir) {
    const std::scoped_lock lock(mutex_);
    const auto found = std::ranges::find(entries_, dir, &Entry::dir);
    if (found == entries_.end()) {
      entries_.push_front(std::make_shared<Entry>(dir));
      entries_.resize(std::min(entries_.size(), kMostKept));
    } else {
      entries_.splice(entries_.begin(), entries_, found);
    }
    return entries_.front();
  }

  std::mutex mutex_;
  std::list<std::shared_ptr<Entry>> entries_;  // the last used first
};

// An id becomes a path only once the store has known it.
Run run_named(Call& call, const std::string& id) {
  Run run;
  call.core.read_store([&](Transaction& store) {
    if (!store.has_run(id)) {
      throw Refusal(Kind::not_found, fmt::format("there is no run '{}'", id));
    }
    run = store.run(id);
    if (run.journal.abort_reason.empty() && !run.verdict) {
      run.journal.abort_reason = store.abort_request(id);
    }
  });
  return run;
}

Run ended_run(Call& call) {
  Run run = run_named(call, call.argument("id"));
  if (!run.verdict && run.journal.step != Step::held) {  // a held one has its report
    throw Refusal(Kind::not_found, fmt::format("the run {} has not ended", run.id));
  }
  return run;
}

fs::path folder_of(const Call& call, const Run& run) {
  fs::path dir = call.core.site().run_dir(run.id);
  if (!fs::exists(dir / kOcpFile)) {
    throw Refusal(Kind::not_found,
                  fmt::format("the results of the run {} are not on this server", run.id));
  }
  return dir;
}

RunProgress progress_of(Call& call, Readers& readers, const Run& run) {
  RunProgress progress{.step = run.journal.step,
                       .is_over = run.verdict.has_value(),
                       .abort_reason = run.journal.abort_reason};
  for (const RunHost& host : run.journal.hosts) {
    progress.stuck_reason += progress.stuck_reason.empty() ? host.stuck_reason : "";
  }
  if (!progress.is_over && !fs::exists(call.core.site().run_dir(run.id) / kOcpFile)) {
    progress.view = view_before_start(from_json<Job>(member(parse_json(run.order), "job")));
    progress.view.run.started_ms = run.started_ms;
    return progress;
  }
  readers.use(folder_of(call, run), [&](RunReader& reader) {
    progress.view = reader.view(!progress.is_over);
    if (progress.step == Step::checking && reader.job() != nullptr) {
      const RunRecord& record = reader.run(!progress.is_over).record;
      progress.left_s = time_left(*reader.job(), record, unix_now_ms()).count();
    }
  });
  return progress;
}

HttpResponse show_view(Readers& readers, Call& call) {
  return json_response(to_json(progress_of(call, readers, run_named(call, call.argument("id")))));
}

HttpResponse show_run(Readers& readers, Call& call) {
  const fs::path folder = folder_of(call, ended_run(call));
  json::object document;
  readers.use(folder, [&](RunReader& reader) {
    const JudgedRun& run = reader.run();
    document = json_report(run.record, run.judgement);
    document["text"] =
        terminal_report(run.record, run.judgement, call.argument("colour") == "true");
    document["surveyed_on"] = run.record.header.surveyed_on;
  });
  document["run_dir"] = folder.string();
  return json_response(document);
}

// A browser that opens it all the same gives it no script and no origin.
HttpResponse run_download(const Run& run, const char* ending, const char* type, std::string body) {
  return {200,
          {{"content-type", type},
           {"content-disposition",
            fmt::format("attachment; filename=\"requal-{}.{}\"", run.id, ending)},
           {"content-security-policy", "sandbox; default-src 'none'; style-src 'unsafe-inline'"},
           {"x-content-type-options", "nosniff"}},
          std::move(body)};
}

// It is made anew from the results, so nothing that lies in a run's folder is served as a page.
HttpResponse download_report(Readers& readers, Call& call) {
  const Run run = ended_run(call);
  return run_download(run, "html", "text/html; charset=utf-8",
                      html_report(progress_of(call, readers, run).view));
}

HttpResponse download_junit(Readers& readers, Call& call) {
  const Run run = ended_run(call);
  std::string xml;
  readers.use(folder_of(call, run), [&](RunReader& reader) {
    const JudgedRun& judged = reader.run();
    xml = junit_report(judged.record, judged.judgement);
  });
  return run_download(run, "xml", "application/xml", std::move(xml));
}

// Byte for byte, since the certificate has its digest.
HttpResponse download_results(Call& call) {
  const Run run = ended_run(call);
  const fs::path file = folder_of(call, run) / kOcpFile;
  return run_download(run, "jsonl", "application/x-ndjson", read_file(file, fs::file_size(file)));
}

HttpResponse show_diff(Readers& readers, Call& call) {
  const auto view_named = [&](const char* argument) {
    return progress_of(call, readers, run_named(call, call.argument(argument))).view;
  };
  const RunView before = view_named("id");
  return json_response(to_json(diff_runs(before, view_named("other"))));
}

// What json_report() writes, and three more.
json::object report_schema() {
  const auto object_of = [](const json::object& properties) {
    return json::object{{"type", "object"}, {"properties", properties}};
  };
  const auto list_of = [&](const json::object& properties) {
    return json::object{{"type", "array"}, {"items", object_of(properties)}};
  };
  const json::object text = schema_of<std::string>();
  return object_of({{"verdict", schema_of<Verdict>()},
                    {"run", text},
                    {"host", text},
                    {"plan", text},
                    {"profile", schema_of<std::optional<std::string>>()},
                    {"emulated", schema_of<bool>()},
                    {"peer", schema_of<std::optional<std::string>>()},
                    {"findings", schema_of<std::vector<Finding>>()},
                    {"marginal", schema_of<std::vector<Finding>>()},
                    {"not_checked", schema_of<Strings>()},
                    {"parts", list_of({{"name", text},
                                       {"kind", schema_of<PartKind>()},
                                       {"serial", text},
                                       {"uuid", text},
                                       {"position", text},
                                       {"slot", text},
                                       {"model", text}})},
                    {"measurements", list_of({{"check", text},
                                              {"part", text},
                                              {"name", text},
                                              {"value", schema_of<json::value>()},
                                              {"unit", text},
                                              {"attempt", schema_of<int>()},
                                              {"alone", schema_of<bool>()},
                                              {"standing", schema_of<Standing>()},
                                              {"expected", text}})},
                    {"soak_changes", schema_of<std::vector<FigureChange>>()},
                    {"run_dir", text},
                    {"surveyed_on", text},
                    {"text", text}});
}

}  // namespace

Routes run_routes() {
  const auto with_readers = [readers = std::make_shared<Readers>()](auto answer) {
    return [readers, answer](Call& call) { return answer(*readers, call); };
  };
  const std::string base = "/v1/runs/{id}";
  Routes routes{{"GET",
                 base,
                 "Show the report of a run that has ended",
                 may::kView,
                 with_readers(show_run),
                 report_schema(),
                 {},
                 {"colour"}},
                {"GET", base + "/view", "Show a run's progress, figures, heat maps and charts",
                 may::kView, with_readers(show_view), schema_of<RunProgress>()},
                {"GET", base + "/report", "Download the report of a run that has ended, as HTML",
                 may::kView, with_readers(download_report)},
                {"GET", base + "/junit", "Download that report as JUnit XML", may::kView,
                 with_readers(download_junit)},
                {"GET", base + "/ocp", "Download the results of a run that has ended, as OCP lines",
                 may::kView, download_results},
                {"GET", base + "/diff/{other}", "Show what changed from this run to another",
                 may::kView, with_readers(show_diff), schema_of<RunDiff>()}};
  return of_the_site(std::move(routes));
}

}  // namespace requal::api
