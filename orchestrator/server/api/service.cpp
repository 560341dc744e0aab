#include "orchestrator/server/api/service.hpp"

#include <sys/resource.h>

#include "orchestrator/server/api/gate.hpp"
#include "orchestrator/server/api/in_process.hpp"
#include "orchestrator/server/console/pages.hpp"
#include "orchestrator/server/workers.hpp"
#include "platform/error.hpp"

namespace requal::api {
namespace {

constexpr size_t kMostConnections = 1024;

UniqueFd lock_state(const fs::path& state_dir) {
  fs::create_directories(state_dir);
  try {
    return lock_file(state_dir / kServerLockFile, Deadline(Seconds(2)));
  } catch (const TimeoutError&) {
    throw InputError("another server has the state in " + state_dir.string());
  }
}

UniqueFd listen_at(const Endpoint& endpoint) {
  rlimit files{};  // the usual soft limit is below our connections
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur =
      std::max(files.rlim_cur, std::min<rlim_t>(files.rlim_max, 16 * kMostConnections));
  setrlimit(RLIMIT_NOFILE, &files);
  try {
    return listen_tcp(endpoint);
  } catch (const std::runtime_error& error) {
    throw InputError(error.what());
  }
}

// It is never readable by others, even for a moment.
void write_secret(const fs::path& file, const std::string& text) {
  const TempDir folder(file.parent_path());
  write_file(folder.path() / "new", text);
  fs::permissions(folder.path() / "new", fs::perms::owner_read | fs::perms::owner_write);
  fs::rename(folder.path() / "new", file);
}

HttpResponse refusal(int status) {
  return problem(status, status == 413 ? "the limits are 16 KiB of headers, and 2 MiB of body but "
                                         "for an import with a token that may make it"
                                       : "that is no HTTP request");
}

}  // namespace

struct Service::Running {
  Running(server::Settings given, const Site& site, const health::FaultCatalog& catalog)
      : settings(std::move(given)), core(site, catalog) {}

  HttpResponse answer(const HttpRequest& request) {
    std::optional<HttpResponse> page = pages.answer(request);
    HttpResponse response = page ? std::move(*page) : gate->answer(request, stopping.get_token());
    // Whatever of the API's a browser is led to, it neither runs it, frames it nor keeps it.
    response.headers.insert(
        {{"x-content-type-options", "nosniff"},
         {"content-security-policy", "default-src 'none'; frame-ancestors 'none'"},
         {"cache-control", "no-store"}});
    return response;
  }

  std::stop_source stopping;
  server::Settings settings;
  server::Core core;
  console::Pages pages;
  std::optional<server::Workers> workers;
  std::unique_ptr<Gate> gate;
  std::optional<HttpServer> http;
};

Service::Service(const Site& site, server::Settings settings, const health::FaultCatalog& catalog,
                 Listener listener)
    : access_file_(site.state_dir / LocalAccess::kFile), lock_(lock_state(site.state_dir)) {
  fs::remove(access_file_);  // that a killed server left
  const TlsSettings tls = settings.certificate_file.empty()
                              ? nullptr
                              : server_tls(settings.certificate_file, settings.key_file);
  UniqueFd socket = listen_at(settings.listen);
  const bool is_everywhere = is_one_of(settings.listen.host, {"0.0.0.0", "::"});
  access_ = {.url = (tls ? "https://" : "http://") +
                    describe(Endpoint{is_everywhere ? "localhost" : settings.listen.host,
                                      port_of(socket)}),
             .token = "rq_" + random_hex(32),
             .certificate_file = settings.certificate_file};
  running_ = std::make_unique<Running>(std::move(settings), site, catalog);
  Running& it = *running_;
  it.workers.emplace(it.core, it.settings, access_.url, std::move(listener));
  it.gate = std::make_unique<Gate>(it.core, it.settings, access_.token);
  it.http.emplace(
      std::move(socket), std::bind_front(&Running::answer, &it),
      HttpLimits{.connections = kMostConnections,
                 .body_bytes = Gate::kMostBodyBytes,
                 .refusal = refusal,
                 .larger_body_bytes = std::bind_front(&Gate::most_body_bytes, it.gate.get())},
      tls);
  write_secret(access_file_, encode(access_));
}

Service::~Service() {
  running_->stopping.request_stop();
  std::error_code absent;
  fs::remove(access_file_, absent);
}

}  // namespace requal::api
