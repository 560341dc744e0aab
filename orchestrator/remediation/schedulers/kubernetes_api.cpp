#include "orchestrator/remediation/schedulers/kubernetes_api.hpp"

#include <fmt/format.h>

#include "platform/line_stream.hpp"

namespace requal::kubernetes {
namespace {

constexpr size_t kMostIdleLines = 4;
constexpr int kPageItems = 250;
constexpr size_t kMostPageBytes = 64 * kMiB;
constexpr size_t kMostEventBytes = 16 * kMiB;
// The server ends each watch after this long, so a longer silence means a dead connection.
constexpr int kWatchSeconds = 60;
constexpr Seconds kLongestSilence{kWatchSeconds + 15};
constexpr int kUnauthorized = 401;
constexpr int kExpired = 410;

std::string with_query(const std::string& collection, const std::string& query) {
  return collection + (contains(collection, "?") ? "&" : "?") + query;
}

}  // namespace

const json::value* find_at(const json::value& object, std::string_view pointer) {
  boost::system::error_code absent;
  const json::value* found = object.find_pointer(pointer, absent);
  return found == nullptr || found->is_null() ? nullptr : found;
}

std::string text_at(const json::value& object, std::string_view pointer) {
  const json::value* found = find_at(object, pointer);
  return found != nullptr && found->is_string() ? as_text(*found) : "";
}

std::span<const json::value> items_at(const json::value& object, std::string_view pointer) {
  const json::value* found = find_at(object, pointer);
  if (found == nullptr) {
    return {};
  }
  return {as_array(*found).data(), as_array(*found).size()};
}

std::string escaped(std::string_view text) {
  std::string result;
  for (const unsigned char byte : text) {
    const bool is_plain = std::isalnum(byte) != 0 || byte == '-' || byte == '.';
    result += is_plain ? std::string(1, static_cast<char>(byte)) : fmt::format("%{:02X}", byte);
  }
  return result;
}

std::string complaint_of(const HttpResponse& response) {
  try {
    const json::value status = parse_json(response.body);
    std::string words = text_at(status, "/message");
    for (const json::value& cause : items_at(status, "/details/causes")) {
      if (const std::string detail = text_at(cause, "/message"); !contains(words, detail)) {
        words += " " + detail;
      }
    }
    return printable(words, 500);
  } catch (const JsonError&) {
    return printable(response.body, 200);
  }
}

void expect_success(const HttpResponse& response) {
  if (!response.is_success()) {
    throw std::runtime_error(
        fmt::format("Kubernetes answered {}: {}", response.status, complaint_of(response)));
  }
}

json::value body_of(const HttpResponse& response) {
  expect_success(response);
  return parse_json(response.body);
}

Credential Api::credential(bool was_refused, const Deadline& deadline,
                           const std::stop_token& stop) {
  if (const std::scoped_lock lock(mutex_);
      credential_ && !was_refused && !credential_->expiry.passed()) {
    return *credential_;
  }
  // Not under the lock, as a plugin that hangs must not hold others past their own deadlines.
  Credential fresh = fetch_credential(access_, deadline, stop);
  const std::scoped_lock lock(mutex_);
  credential_ = fresh;
  return fresh;
}

Api::Line Api::take_line(const Trust& trust) {
  {
    const std::scoped_lock lock(mutex_);
    std::erase_if(idle_lines_,
                  [&](const Line& line) { return line.certificate_pem != trust.certificate_pem; });
    if (!idle_lines_.empty()) {
      Line line = std::move(idle_lines_.back());
      idle_lines_.pop_back();
      return line;
    }
  }
  return {trust.certificate_pem, HttpClient(access_.url, trust, kMostPageBytes)};
}

HttpResponse Api::authorized(HttpRequest request, const Exchange& exchange,
                             const Deadline& deadline, const std::stop_token& stop) {
  request.target = access_.url.path + request.target;
  request.headers["accept"] = "application/json";
  request.headers["user-agent"] = "requal";
  for (bool was_refused = false;; was_refused = true) {
    const Credential current = credential(was_refused, deadline, stop);
    if (!current.token.empty()) {
      request.headers["authorization"] = "Bearer " + current.token;
    }
    HttpResponse response = exchange(current.trust, request);
    if (response.status != kUnauthorized || was_refused) {
      return response;
    }
  }
}

HttpResponse Api::send(HttpRequest request, const Deadline& deadline, const std::stop_token& stop) {
  const auto exchange = [&](const Trust& trust, const HttpRequest& whole) {
    Line line = take_line(trust);
    HttpResponse response = line.client.send(whole, deadline, stop);
    if (const std::scoped_lock lock(mutex_); idle_lines_.size() < kMostIdleLines) {
      idle_lines_.push_back(std::move(line));
    }
    return response;
  };
  return authorized(std::move(request), exchange, deadline, stop);
}

std::string Api::list(const std::string& collection, const Visit& visit, const Deadline& deadline,
                      const std::stop_token& stop) {
  for (std::string next;;) {
    const std::string query = fmt::format("limit={}&continue={}", kPageItems, escaped(next));
    const json::value page =
        body_of(send({.target = with_query(collection, query)}, deadline, stop));
    for (const json::value& item : items_at(page, "/items")) {
      visit(item);
    }
    next = text_at(page, "/metadata/continue");
    if (next.empty()) {
      return text_at(page, "/metadata/resourceVersion");
    }
  }
}

std::optional<std::string> Api::watch(const std::string& collection, std::string version,
                                      const OnChange& on_change, const std::stop_token& stop) {
  bool has_expired = false;
  const auto take_event = [&](const json::value& event) {
    const std::string type = text_at(event, "/type");
    const json::value& object = member(event, "object");
    if (type == "ERROR") {
      has_expired = as_number(member(object, "code")) == kExpired;
      if (!has_expired) {
        throw std::runtime_error("Kubernetes ended the watch: " +
                                 printable(text_at(object, "/message")));
      }
      return;
    }
    if (type != "BOOKMARK") {
      on_change(object, type == "DELETED");
    }
    version = text_at(object, "/metadata/resourceVersion");
  };
  LineBuffer lines;
  const ByteSink take_bytes = [&](std::string_view bytes) {
    lines.add(bytes);
    while (const auto line = lines.next_line()) {
      take_event(parse_json(*line));
    }
    if (lines.rest().size() > kMostEventBytes) {
      throw std::runtime_error("Kubernetes sent an event that is too large");
    }
  };
  const std::string query =
      fmt::format("watch=true&allowWatchBookmarks=true&timeoutSeconds={}&resourceVersion={}",
                  kWatchSeconds, escaped(version));
  const auto exchange = [&](const Trust& trust, const HttpRequest& whole) {
    return HttpClient(access_.url, trust).stream(whole, take_bytes, kLongestSilence, stop);
  };
  const HttpResponse response = authorized({.target = with_query(collection, query)}, exchange,
                                           Deadline(kLongestSilence), stop);
  if (has_expired || response.status == kExpired) {
    return std::nullopt;
  }
  expect_success(response);
  return version;
}

}  // namespace requal::kubernetes
