#include "orchestrator/server/api/client.hpp"

#include <mutex>

#include <boost/url/encode.hpp>
#include <boost/url/rfc/unreserved_chars.hpp>
#include <fmt/format.h>

#include "platform/digest.hpp"
#include "platform/error.hpp"

namespace requal::api {
namespace {

constexpr Seconds kLimitAfterStop{5};
constexpr size_t kMostItemsAPage = 1000;
constexpr size_t kMostAnswerBytes = 256 * kMiB;

std::string escaped(const std::string& text) {
  return boost::urls::encode(text, boost::urls::unreserved_chars);
}

std::string detail_in(const HttpResponse& response) {
  try {
    return as_text(member(parse_json(response.body), "detail"));
  } catch (const JsonError&) {
    return fmt::format("the server answered with status {}", response.status);
  }
}

}  // namespace

Transport over_http(const Url& url, const Trust& trust, std::string token) {
  struct Connections {
    std::mutex mutex;
    std::vector<std::unique_ptr<HttpClient>> idle;
  };
  const auto connections = std::make_shared<Connections>();
  connections->idle.push_back(std::make_unique<HttpClient>(url, trust, kMostAnswerBytes));
  return [=, token = std::move(token)](HttpRequest request, Seconds limit,
                                       const std::stop_token& stop) {
    request.target.insert(0, url.path);
    if (!token.empty()) {
      request.headers["authorization"] = "Bearer " + token;
    }
    if (request.method != "GET") {
      request.headers["idempotency-key"] = random_hex(16);  // since it may arrive twice
    }
    std::unique_ptr<HttpClient> http;
    if (const std::scoped_lock lock(connections->mutex); !connections->idle.empty()) {
      http = std::move(connections->idle.back());
      connections->idle.pop_back();
    } else {
      http = std::make_unique<HttpClient>(url, trust, kMostAnswerBytes);
    }
    const Deadline deadline(limit);
    const auto send = [&] {
      try {
        return http->send(request, deadline, stop);
      } catch (const std::runtime_error& error) {
        if (request.method == "GET" || !(stop.stop_requested() || deadline.passed())) {
          throw;
        }
        throw std::runtime_error(fmt::format("{}; the change may still be made", error.what()));
      }
    };
    HttpResponse response = send();
    while (response.status == 429 && deadline.left() > Seconds(5) && sleep_for(Seconds(1), stop)) {
      response = send();
    }
    const std::scoped_lock lock(connections->mutex);
    connections->idle.push_back(std::move(http));
    return response;
  };
}

Client::Client(Transport transport, std::stop_token stop, Notify notify)
    : transport_(std::move(transport)), stop_(std::move(stop)), notify_(std::move(notify)) {}

Client Client::waiting_up_to(Seconds limit) const {
  Client other = *this;
  other.limit_ = limit;
  return other;
}

Client Client::despite_stop() const {
  Client other = waiting_up_to(kLimitAfterStop);
  other.stop_ = {};
  return other;
}

HttpResponse Client::send(const std::string& method, const Strings& path, std::string body,
                          const Query& query) const {
  if (stop_.stop_requested()) {
    throw std::runtime_error("interrupted");
  }
  HttpRequest request{method, "/v1", {{"content-type", "application/json"}}, std::move(body)};
  for (const std::string& segment : path) {
    if (segment.empty()) {
      throw InputError("a name is empty");
    }
    request.target += "/" + escaped(segment);
  }
  for (const auto& [name, value] : query) {
    request.target += value.empty()
                          ? ""
                          : fmt::format("{}{}={}", contains(request.target, "?") ? '&' : '?', name,
                                        escaped(value));
  }
  HttpResponse response = transport_(std::move(request), limit_, stop_);
  if (response.status / 100 == 4) {
    throw InputError(detail_in(response));
  }
  if (!response.is_success()) {
    throw std::runtime_error(detail_in(response));
  }
  if (const auto notice = response.headers.find(kNoticeHeader);
      notice != response.headers.end() && notify_) {
    notify_(notice->second);
  }
  return response;
}

json::value Client::call(const std::string& method, const Strings& path, const json::value& body,
                         const Query& query) const {
  const HttpResponse response = send(method, path, body.is_null() ? "" : dump_json(body), query);
  return response.body.empty() ? json::value() : parse_json(response.body);
}

std::string Client::fetch(const Strings& path, const Query& query) const {
  return send("GET", path, "", query).body;
}

bool Client::for_each(const Strings& path, const std::string& name,
                      const std::function<void(json::value&)>& take, Query query,
                      size_t most) const {
  do {
    query["limit"] = std::to_string(std::min(most, kMostItemsAPage));
    json::value page = call("GET", path, {}, query);
    most -= std::min(most, as_array(member(page, name)).size());
    std::ranges::for_each(page.at(name).as_array(), take);
    query["after"] = text_member(page, "next");
  } while (!query["after"].empty() && most > 0);
  // A full page has a `next` even when it is the last.
  query["limit"] = "1";
  return !query["after"].empty() && !as_array(member(call("GET", path, {}, query), name)).empty();
}

json::array Client::list(const Strings& path, const std::string& name, Query query,
                         size_t most) const {
  json::array items;
  for_each(
      path, name, [&](json::value& item) { items.push_back(std::move(item)); }, std::move(query),
      most);
  return items;
}

}  // namespace requal::api
