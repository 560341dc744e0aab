#pragma once
// For tests only: a server that answers as Atlassian documents Jira's REST API to. It is strict,
// so that what Jira would refuse fails a test.
#include <deque>
#include <mutex>

#include <fmt/format.h>

#include "platform/digest.hpp"
#include "platform/http_testing.hpp"
#include "platform/json.hpp"
#include "platform/text.hpp"

namespace requal {

class JiraStandIn {
 public:
  struct Stored {
    json::object fields;
    std::string category = "new";
    std::string resolution;
    Strings labels;
    json::array comments;
    bool is_indexed = true;
    bool is_deleted = false;
  };
  // For the next request that holds `when`.
  struct Misbehaviour {
    std::string when;
    HttpResponse answer{.status = 0};  // with status 0 it hangs up
    bool takes_effect = false;
    std::function<void()> before;
  };
  struct World {
    std::vector<Stored> issues;  // the first has id 10000 and key OPS-1
    std::deque<Misbehaviour> misbehaviours;
    Strings requests;
    std::string token = "s3cret";
    std::string required_field;
    bool index_lags = false;
    bool can_reopen = true;
    int requests_a_minute = 0;  // 0 sets no limit
    int requests_limited = 0;
    int requests_too_soon = 0;  // that came before a Retry-After had passed
  };

  explicit JiraStandIn(bool is_cloud, std::function<int64_t()> now_ms = unix_now_ms)
      : is_cloud_(is_cloud), now_ms_(std::move(now_ms)) {}

  // The lines under `tickets`, with the token in the file jira.token.
  [[nodiscard]] std::string settings(const std::string& more = "") const {
    return fmt::format(
        "jira: {{url: '{}/jira', project: ops, token_file: jira.token, edition: {}{}}}",
        server_.url(), is_cloud_ ? "cloud, user: bot@example.net" : "data-center", more);
  }
  [[nodiscard]] World seen() const {
    const std::scoped_lock lock(mutex_);
    return world_;
  }
  void change(const std::function<void(World&)>& how) {
    const std::scoped_lock lock(mutex_);
    how(world_);
  }
  void plan(const Misbehaviour& misbehaviour) {
    change([&](World& world) { world.misbehaviours.push_back(misbehaviour); });
  }
  [[nodiscard]] size_t count(const std::string& piece) const {
    return std::ranges::count_if(seen().requests,
                                 [&](const std::string& it) { return contains(it, piece); });
  }

 private:
  static HttpResponse reply(int status, const json::value& body) {
    return {status, {{"content-type", "application/json"}}, dump_json(body)};
  }
  static HttpResponse refuse(int status, const std::string& message,
                             const std::string& field = "") {
    return reply(
        status,
        json::object{{"errorMessages", field.empty() ? json::array{message} : json::array()},
                     {"errors", field.empty() ? json::object() : json::object{{field, message}}}});
  }
  static json::object status_in(const std::string& category) {
    return {{"statusCategory", json::object{{"key", category}}}};
  }
  [[nodiscard]] json::object shown(size_t at) const {
    const Stored& it = world_.issues.at(at);
    const json::value resolution =
        it.resolution.empty() ? json::value() : json::object{{"name", it.resolution}};
    return {{"id", std::to_string(10000 + at)},
            {"key", fmt::format("OPS-{}", at + 1)},
            {"fields", json::object{{"status", status_in(it.category)},
                                    {"labels", to_json(it.labels)},
                                    {"resolution", resolution}}}};
  }

  HttpResponse answer(const HttpRequest& request) {
    std::unique_lock lock(mutex_);
    // The bar lets a test name the end of a path.
    const std::string line = fmt::format("{} {}| {}", request.method, request.target, request.body);
    world_.requests.push_back(line);
    const auto planned = std::ranges::find_if(
        world_.misbehaviours, [&](const Misbehaviour& it) { return contains(line, it.when); });
    if (planned == world_.misbehaviours.end()) {
      return is_over_limit() ? limited() : admit(request);
    }
    const Misbehaviour misbehaviour = std::move(*planned);
    world_.misbehaviours.erase(planned);
    if (misbehaviour.takes_effect) {
      admit(request);
    }
    lock.unlock();
    if (misbehaviour.before) {
      misbehaviour.before();
    }
    if (misbehaviour.answer.status == 0) {
      throw std::runtime_error("hang up");
    }
    return misbehaviour.answer;
  }

  // A bucket of tokens, which is filled each minute.
  bool is_over_limit() {
    if (now_ms_() >= refill_ms_) {
      refill_ms_ = now_ms_() + 60'000;
      spent_ = 0;
    }
    return world_.requests_a_minute > 0 && ++spent_ > world_.requests_a_minute;
  }

  HttpResponse limited() {
    ++world_.requests_limited;
    world_.requests_too_soon += spent_ > world_.requests_a_minute + 1 ? 1 : 0;
    const std::string limit = std::to_string(world_.requests_a_minute);
    HttpResponse response = refuse(429, "Rate limit exceeded.");
    response.headers.insert({{"retry-after", std::to_string((refill_ms_ - now_ms_() + 999) / 1000)},
                             {"x-ratelimit-limit", limit},
                             {"x-ratelimit-remaining", "0"}});
    response.headers.merge(is_cloud_ ? HttpHeaders{{"ratelimit-reason", "jira-burst-based"}}
                                     : HttpHeaders{{"x-ratelimit-interval-seconds", "60"},
                                                   {"x-ratelimit-fillrate", limit}});
    return response;
  }

  [[nodiscard]] HttpResponse to_a_stranger(bool searches) const {
    HttpResponse response = searches ? reply(200, json::object{{"issues", json::array()}})
                                     : refuse(401, "You are not authenticated.");
    response.headers.merge(is_cloud_ ? HttpHeaders{{"x-seraph-loginreason", "AUTHENTICATED_FAILED"}}
                                     : HttpHeaders{{"x-ausername", "anonymous"}});
    return response;
  }

  HttpResponse admit(HttpRequest request) {
    const std::string root = is_cloud_ ? "/jira/rest/api/3/" : "/jira/rest/api/2/";
    if (!request.target.starts_with(root)) {
      return refuse(404, "No such resource.");
    }
    const Strings path = split(split(request.target.substr(root.size()), "?").at(0), "/");
    if (request.headers["authorization"] !=
        (is_cloud_ ? "Basic " + to_base64("bot@example.net:" + world_.token)
                   : "Bearer " + world_.token)) {
      return to_a_stranger(path.at(0) == "search");
    }
    if (request.method != "GET" && request.headers["content-type"] != "application/json") {
      return {.status = 415};
    }
    const json::value body = request.body.empty() ? json::value() : parse_json(request.body);
    const std::string call = request.method + " " + join(path, "/");
    if (call == "POST search" && is_cloud_) {
      return refuse(410, "This endpoint has been removed.");
    }
    if (call == (is_cloud_ ? "POST search/jql" : "POST search")) {
      return search(body);
    }
    if (call == "POST issue/bulkfetch" && is_cloud_) {
      return fetch(from_json<Strings>(member(body, "issueIdsOrKeys")), false);
    }
    return call == "POST issue" ? create(as_object(member(body, "fields")))
                                : on_issue(request, path, body);
  }

  [[nodiscard]] HttpResponse fetch(const Strings& ids, bool is_strict) const {
    json::array issues;
    for (const std::string& id : ids) {
      if (const size_t at = std::stoul(id) - 10000; !world_.issues.at(at).is_deleted) {
        issues.push_back(shown(at));
      } else if (is_strict) {
        return refuse(400, "No issue has the id " + id);
      }
    }
    return ids.size() > 100 ? refuse(400, "Too many issues.")
                            : reply(200, json::object{{"issues", issues}});
  }

  [[nodiscard]] HttpResponse search(const json::value& body) const {
    const std::string jql = text_member(body, "jql");
    if (jql.starts_with("id in (")) {
      return fetch(split(jql.substr(7), ", )"), find_member(body, "validateQuery") == nullptr);
    }
    const Strings pieces = split(jql, "\"");
    if (pieces.size() != 3 || pieces[0] != "labels = ") {
      return refuse(400, "Error in the JQL Query.");
    }
    json::array issues;
    for (size_t at = 0; at < world_.issues.size(); ++at) {
      if (world_.issues[at].is_indexed && is_one_of(pieces[1], world_.issues[at].labels)) {
        issues.push_back(shown(at));
      }
    }
    return reply(200, json::object{{"issues", issues}});
  }

  [[nodiscard]] bool is_text(const json::value& text) const {
    return dump_json(text).size() <= 32767 &&
           (is_cloud_ ? text.is_object() && text_member(text, "type") == "doc" : text.is_string());
  }

  HttpResponse create(const json::object& fields) {
    const std::string summary = text_member(fields, "summary");
    const auto labels = from_json<Strings>(fields.at("labels"));
    const auto characters =
        std::ranges::count_if(summary, [](char byte) { return (byte & 0xC0) != 0x80; });
    for (const auto& [field, is_wrong] :
         {std::pair<std::string, bool>{"project",
                                       text_member(fields.at("project"), "key") != "OPS"},
          {"summary", characters > 255 || summary.find_first_of("\r\n") != std::string::npos},
          {"description", !is_text(fields.at("description"))},
          {"labels", contains(join(labels, ""), " ")},
          {world_.required_field,
           !world_.required_field.empty() && !fields.contains(world_.required_field)}}) {
      if (is_wrong) {
        return refuse(400, "This field needs a valid value.", field);
      }
    }
    world_.issues.push_back({.fields = fields, .labels = labels, .is_indexed = !world_.index_lags});
    json::object made = shown(world_.issues.size() - 1);
    made.erase("fields");
    return reply(201, made);
  }

  HttpResponse on_issue(const HttpRequest& request, const Strings& path, const json::value& body) {
    const size_t at = std::stoul(path.at(1)) - 10000;
    if (at >= world_.issues.size() || world_.issues[at].is_deleted) {
      return refuse(404, "The issue does not exist, or you may not see it.");
    }
    Stored& issue = world_.issues[at];
    const std::string call = request.method + " " + (path.size() > 2 ? path[2] : "");
    if (call == "GET ") {
      return reply(200, shown(at));
    }
    if (call == "PUT " && issue.category != "done") {
      if (const json::value* update = find_member(body, "update")) {
        for (const json::value& step : as_array(member(*update, "labels"))) {
          std::erase(issue.labels, text_member(step, "remove"));
        }
      } else {
        for (const auto& field : as_object(member(body, "fields"))) {
          issue.fields[field.key()] = field.value();
        }
      }
      return {.status = 204};
    }
    if (call == "GET comment") {
      return reply(200, json::object{{"comments", issue.comments}});
    }
    if (call == "POST comment" && is_text(member(body, "body"))) {
      issue.comments.push_back(body);
      return reply(201, body);
    }
    if (call == "GET transitions") {
      return reply(200, json::object{{"transitions", transitions_of(issue)}});
    }
    return call == "POST transitions" ? move(issue, body) : refuse(400, "That cannot be done.");
  }

  [[nodiscard]] json::array transitions_of(const Stored& issue) const {
    if (issue.category == "done") {
      const json::object reopen{{"id", "41"}, {"name", "Reopen"}, {"to", status_in("new")}};
      return world_.can_reopen ? json::array{reopen} : json::array();
    }
    return as_array(parse_json(R"([
      {"id": "11", "name": "Start", "to": {"statusCategory": {"key": "indeterminate"}}},
      {"id": "21", "name": "Cancel", "to": {"statusCategory": {"key": "done"}}},
      {"id": "31", "name": "Resolve", "to": {"statusCategory": {"key": "done"}}, "fields": {
        "resolution": {"required": true, "allowedValues":
          [{"name": "Duplicate"}, {"name": "Done"}, {"name": "Won't Do"}, {"name": "Replaced"}]}}}])"));
  }

  HttpResponse move(Stored& issue, const json::value& body) const {
    const json::value* fields = find_member(body, "fields");
    for (const json::value& offered : transitions_of(issue)) {
      if (offered.at("id") == body.at_pointer("/transition/id")) {
        if ((fields != nullptr) != (find_member(offered, "fields") != nullptr)) {
          return refuse(400, "It is required, or is not on the screen.", "resolution");
        }
        issue.category = as_text(offered.at_pointer("/to/statusCategory/key"));
        issue.resolution = fields != nullptr ? as_text(fields->at_pointer("/resolution/name")) : "";
        return {.status = 204};
      }
    }
    return refuse(400, "That transition is not valid here.");
  }

  const bool is_cloud_;
  const std::function<int64_t()> now_ms_;
  mutable std::mutex mutex_;
  World world_;
  int64_t refill_ms_ = 0;
  int spent_ = 0;
  LocalServer server_{[this](const HttpRequest& request) { return answer(request); }};
};

}  // namespace requal
