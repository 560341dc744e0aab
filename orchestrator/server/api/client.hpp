#pragma once
// The API as a command sees it, whether a server answers or the command's own process.
#include "platform/http.hpp"
#include "platform/json.hpp"
#include "platform/text.hpp"

namespace requal::api {

// On an answer: something for the user to know, beside it.
inline constexpr const char* kNoticeHeader = "requal-notice";

using Transport = std::function<HttpResponse(HttpRequest, Seconds limit, const std::stop_token&)>;

// Any thread may call it.
Transport over_http(const Url& url, const Trust& trust, std::string token);

// Its calls throw InputError for what the API refuses, and otherwise std::runtime_error. After the
// stop, none is sent. Any thread may call.
class Client {
 public:
  using Query = std::map<std::string, std::string>;  // an empty value is left out
  using Notify = std::function<void(const std::string&)>;

  explicit Client(Transport transport, std::stop_token stop = {}, Notify notify = {});

  // `path` is under /v1, as in {"repairs", "4"}. Null if the answer has no body.
  json::value call(const std::string& method, const Strings& path, const json::value& body = {},
                   const Query& query = {}) const;
  // For an answer that is no JSON, such as a report.
  [[nodiscard]] std::string fetch(const Strings& path, const Query& query = {}) const;
  // The items of its pages, up to `most`.
  [[nodiscard]] json::array list(const Strings& path, const std::string& name, Query query = {},
                                 size_t most = SIZE_MAX) const;
  // As list(), but with one page in memory at a time. Returns whether there are more than `most`.
  bool for_each(const Strings& path, const std::string& name,
                const std::function<void(json::value&)>& take, Query query = {},
                size_t most = SIZE_MAX) const;

  // For a route that waits on a host.
  [[nodiscard]] Client waiting_up_to(Seconds limit) const;
  // For the one call that answers Ctrl-C, such as an abort. It waits only briefly.
  [[nodiscard]] Client despite_stop() const;

 private:
  [[nodiscard]] HttpResponse send(const std::string& method, const Strings& path, std::string body,
                                  const Query& query) const;

  Transport transport_;
  std::stop_token stop_;
  Notify notify_;
  Seconds limit_{60};
};

}  // namespace requal::api
