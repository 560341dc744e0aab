#include "orchestrator/cli/validation_follower.hpp"

#include <future>

#include <fmt/format.h>
#include <unistd.h>

#include "orchestrator/cli/progress.hpp"
#include "orchestrator/server/dispatcher.hpp"
#include "platform/error.hpp"

namespace requal::cli {
namespace {

constexpr Seconds kServerRestartLimit{60};
constexpr Seconds kRollbackLimit{600};

class ValidationFollower {
 public:
  ValidationFollower(const Session& session, const std::string& host, size_t among)
      : session_(session),
        stop_(session.stop()),
        progress_(among > 0 ? host : ""),
        // All of a command's hosts together ask at most 20 times a second.
        between_looks_(std::max(0.2, 0.05 * static_cast<double>(among))) {}

  FinishedValidation run(const std::string& host, const api::QualifyBody& body) {
    queued_ =
        from_json<api::QueuedValidation>(call("POST", {"hosts", host, "qualify"}, to_json(body)));
    queued_.caller_runs_it ? run_here() : await_server();
    progress_.close();
    if (!result_) {
      throw std::runtime_error(
          fmt::format("validation {} was left unfinished; see `{}`", queued_.id,
                      shell_words({"requal", "host", "recover", queued_.host})));
    }
    if (result_->run.empty() && result_->is_refused) {
      throw InputError(result_->reason);
    }
    if (result_->run.empty()) {
      throw std::runtime_error(result_->reason);
    }
    return {queued_.host, *result_, report_of(*result_)};
  }

 private:
  // A call that Ctrl-C cuts short is made again, briefly, since the abort needs its answer. To ask
  // twice for one validation queues it once.
  json::value call(const std::string& method, const Strings& path, const json::value& body = {},
                   const api::Client::Query& query = {}) {
    try {
      return session_.api().call(method, path, body, query);
    } catch (const std::runtime_error&) {
      if (!stop_.stop_requested()) {
        throw;
      }
    }
    return session_.api().despite_stop().call(method, path, body, query);
  }

  void look() {
    auto status = from_json<api::ValidationStatus>(
        call("GET", {"hosts", queued_.host, "validations", std::to_string(queued_.id)}, {},
             {{"after", std::to_string(lines_seen_)}}));
    if (status.waits_for != std::exchange(waits_for_, status.waits_for) && !waits_for_.empty()) {
      progress_.note(fmt::format("Validation {} is queued: {}", queued_.id, waits_for_));
    }
    progress_.show(status.progress);
    lines_seen_ = status.progress.line_count();
    // A soak is too long to lose to a restart or a dropped terminal.
    if (!status.run.empty() && std::exchange(queued_.has_soak, false)) {
      session_.interrupts().let_hangups_kill();
      progress_.note(queued_.caller_runs_it
                         ? "Ctrl-C aborts. If this command ends otherwise, give it again within an "
                           "hour to carry on."
                         : "Ctrl-C aborts. If this command ends otherwise, the run goes on.");
    }
    result_ = std::move(status.result);
  }

  // No server will run the request, so the dispatcher's code does, in this process.
  void run_here() {
    server::Core core(session_.site(), health::FaultCatalog(), server::Core::Use::command);
    auto work = std::async(std::launch::async, [&] { server::carry_out(core, queued_.id, stop_); });
    while (work.wait_for(between_looks_) != std::future_status::ready) {
      try {
        look();
      } catch (const std::runtime_error&) {
        // Ignored: the run goes on, and says for itself if the store has failed.
      }
    }
    work.get();
    look();
  }

  void await_server() {
    for (Deadline patience(kServerRestartLimit); !result_ && sleep_for(between_looks_, stop_);) {
      try {
        look();
        if (!result_ && !session_.has_server()) {
          throw std::runtime_error("the server has stopped");
        }
        patience = Deadline(kServerRestartLimit);
      } catch (const InputError&) {
        throw;
      } catch (const std::runtime_error& error) {
        if (patience.passed() || stop_.stop_requested()) {
          throw left_queued(error.what());
        }
      }
    }
    if (!result_) {
      abort_and_await_rollback();
    }
  }

  void abort_and_await_rollback() {
    try {
      call("POST", {"hosts", queued_.host, "abort"}, json::object{{"validation", queued_.id}});
    } catch (const std::runtime_error& error) {
      throw left_queued(error.what());
    }
    for (const Deadline deadline(kRollbackLimit); look(), !result_; sleep_for(between_looks_)) {
      if (deadline.passed() || !session_.has_server()) {
        return;
      }
    }
  }

  [[nodiscard]] std::runtime_error left_queued(const std::string& why) const {
    return std::runtime_error(
        fmt::format("{}. Validation {} of {} is still the server's to run; `{}` ends it", why,
                    queued_.id, queued_.host, shell_words({"requal", "abort", queued_.host})));
  }

  json::object report_of(const ValidationResult& result) {
    try {
      return as_object(call("GET", {"runs", result.run}, {},
                            {{"colour", wants_colour(STDOUT_FILENO) ? "true" : ""}}));
    } catch (const InputError& error) {
      return {{"verdict", name_of(result.verdict)},
              {"run", result.run},
              {"host", queued_.host},
              {"not_checked", to_json(result.not_checked)},
              {"text", fmt::format("{}  {}\nNo report: {}.\n", upper(name_of(result.verdict)),
                                   printable(result.finding), printable(error.what()))}};
    }
  }

  const Session& session_;
  const std::stop_token stop_;
  Progress progress_;
  const Seconds between_looks_;
  api::QueuedValidation queued_;
  int64_t lines_seen_ = 0;
  std::string waits_for_;
  std::optional<ValidationResult> result_;
};

}  // namespace

FinishedValidation follow_validation(const Session& session, const std::string& host,
                                     const api::QualifyBody& body, size_t among) {
  return ValidationFollower(session, host, among).run(host, body);
}

}  // namespace requal::cli
