#pragma once
// Requests, paged lists and watches. Any thread may call.
#include <mutex>

#include "orchestrator/remediation/schedulers/kubeconfig.hpp"
#include "platform/json.hpp"

namespace requal::kubernetes {

// Kubernetes leaves out whatever is empty, so these take an absent value for an empty one.
// `pointer` is a JSON pointer, such as /metadata/name.
const json::value* find_at(const json::value& object, std::string_view pointer);
std::string text_at(const json::value& object, std::string_view pointer);
std::span<const json::value> items_at(const json::value& object, std::string_view pointer);

// Makes any text safe as one part of a path, or as a value in a query.
std::string escaped(std::string_view text);
// The server's own words for why it refused.
std::string complaint_of(const HttpResponse& response);
// These throw std::runtime_error with the complaint, unless it is a success.
void expect_success(const HttpResponse& response);
json::value body_of(const HttpResponse& response);

// These throw std::runtime_error if no answer comes.
class Api {
 public:
  using Visit = std::function<void(const json::value& object)>;
  using OnChange = std::function<void(const json::value& object, bool is_deleted)>;

  explicit Api(Access access) : access_(std::move(access)) {}

  HttpResponse send(HttpRequest request, const Deadline& deadline,
                    const std::stop_token& stop = {});
  // `collection` is a path, and may have a query. Returns the version to watch from.
  std::string list(const std::string& collection, const Visit& visit, const Deadline& deadline,
                   const std::stop_token& stop = {});
  // Follows one stream to its end. Returns the version to go on from, or nothing if the server no
  // longer has the history since `version`.
  std::optional<std::string> watch(const std::string& collection, std::string version,
                                   const OnChange& on_change, const std::stop_token& stop);

 private:
  struct Line {
    std::string certificate_pem;
    HttpClient client;
  };
  using Exchange = std::function<HttpResponse(const Trust&, const HttpRequest&)>;

  HttpResponse authorized(HttpRequest request, const Exchange& exchange, const Deadline& deadline,
                          const std::stop_token& stop);
  Credential credential(bool was_refused, const Deadline& deadline, const std::stop_token& stop);
  Line take_line(const Trust& trust);

  const Access access_;
  std::mutex mutex_;
  std::optional<Credential> credential_;
  std::vector<Line> idle_lines_;
};

}  // namespace requal::kubernetes
