#include "orchestrator/cli/transport.hpp"

#include <mutex>

#include "orchestrator/server/api/bodies.hpp"
#include "orchestrator/server/api/in_process.hpp"
#include "platform/error.hpp"
#include "platform/locations.hpp"
#include "platform/secret.hpp"

namespace requal::cli {
namespace {

std::optional<api::LocalAccess> local_access(const fs::path& state_dir) {
  const auto text = read_attribute(state_dir / api::LocalAccess::kFile);
  return text ? std::optional(decode<api::LocalAccess>(*text)) : std::nullopt;
}

std::string token_of(const ServerChoice& choice) {
  return choice.token_file.empty() ? printable(trim(environment("REQUAL_TOKEN")))
                                   : read_secret(choice.token_file);
}

api::Transport to_own_server(const api::LocalAccess& access, const ServerChoice& choice) {
  const Url url = parse_url(access.url);
  const std::string token = token_of(choice);
  return api::over_http(
      url,
      {choice.ca_file.empty() ? access.certificate_file : fs::path(choice.ca_file),
       is_loopback(url.endpoint)},
      token.empty() ? access.token : token);
}

api::Transport to_named_server(const fs::path& state_dir, const ServerChoice& choice) {
  if (const auto access = local_access(state_dir); access && access->url == choice.url) {
    return to_own_server(*access, choice);
  }
  const Url url = parse_url(choice.url);
  const std::string token = token_of(choice);
  if (!token.empty() && !url.is_private()) {
    throw InputError("--server: a token is sent only over https, or to this machine");
  }
  return api::over_http(url, {choice.ca_file}, token);
}

// Follows a server that starts, stops or restarts while a command runs.
class StateFolderTransport {
 public:
  StateFolderTransport(const Site& site, ServerChoice choice)
      : state_dir_(site.state_dir),
        choice_(std::move(choice)),
        within_(api::within_process(site)) {}

  HttpResponse send(const HttpRequest& request, Seconds limit, const std::stop_token& stop) {
    for (const Deadline deadline(limit); !deadline.passed();) {
      if (!api::is_served(state_dir_)) {
        try {
          return within_(request, limit, stop);
        } catch (const api::ServerStarted&) {
          continue;
        }
      }
      if (const auto access = local_access(state_dir_)) {
        return transport_to(*access)(request, limit, stop);
      }
      if (!sleep_for(Seconds(0.05), stop)) {
        throw std::runtime_error("interrupted");
      }
    }
    throw TimeoutError("a server has the state in " + state_dir_.string() +
                       ", and its address cannot be read from " + api::LocalAccess::kFile);
  }

 private:
  api::Transport transport_to(const api::LocalAccess& access) {
    const std::scoped_lock lock(mutex_);
    if (access.token != server_token_) {
      server_ = to_own_server(access, choice_);
      server_token_ = access.token;
    }
    return server_;
  }

  const fs::path state_dir_;
  const ServerChoice choice_;
  const api::Transport within_;
  std::mutex mutex_;  // guards what follows
  std::string server_token_;
  api::Transport server_;
};

}  // namespace

api::Transport transport_for(const Site& site, const ServerChoice& choice) {
  if (!choice.url.empty()) {
    return to_named_server(site.state_dir, choice);
  }
  return std::bind_front(&StateFolderTransport::send,
                         std::make_shared<StateFolderTransport>(site, choice));
}

}  // namespace requal::cli
