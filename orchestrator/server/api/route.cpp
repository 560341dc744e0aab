#include "orchestrator/server/api/route.hpp"

#include <charconv>

#include "orchestrator/store/names.hpp"

namespace requal::api {

std::string Call::argument(const std::string& name) const {
  const auto found = arguments.find(name);
  return found != arguments.end() ? found->second : "";
}

Site Call::site() const {
  Site own = core.site();
  own.actor = token.name;
  return own;
}

int64_t Call::number(const std::string& name, int64_t usual) const {
  const std::string text = argument(name);
  int64_t value = usual;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (!text.empty() && (error != std::errc() || end != text.data() + text.size() || value < 0)) {
    throw Refusal(Refusal::Kind::invalid, fmt::format("'{}' must be a whole number", name));
  }
  return value;
}

std::string Call::cluster() const {
  const std::string named = lower(argument("cluster"));
  if (!named.empty() && !token.cluster.empty() && named != token.cluster) {
    throw Refusal(Refusal::Kind::forbidden, "the token is limited to the cluster " + token.cluster);
  }
  if (!named.empty() && !settings.clusters.contains(named)) {
    throw Refusal(Refusal::Kind::not_found, fmt::format("there is no cluster named '{}'", named));
  }
  return named.empty() ? token.cluster : named;
}

int Call::limit() const {
  const int64_t wanted = number("limit", Filter().limit);
  if (wanted < 1 || wanted > 1000) {
    throw Refusal(Refusal::Kind::invalid, "'limit' must be from 1 to 1000");
  }
  return static_cast<int>(wanted);
}

Filter Call::filter() const {
  return {cluster(),        argument("node"),           argument("host"),
          number("repair"), argument("open") == "true", number("after"),
          limit()};
}

Routes of_the_site(Routes routes) {
  for (Route& route : routes) {
    route.is_of_the_site = true;
  }
  return routes;
}

HttpResponse json_response(const json::value& body, int status) {
  return {status, {{"content-type", "application/json"}}, dump_json(body) + "\n"};
}

HttpResponse page_of_text(const char* name, const std::string& list, const std::string& next) {
  return {200,
          {{"content-type", "application/json"}},
          fmt::format("{{\"{}\":{},\"next\":{}}}\n", name, list, encode(next))};
}

HttpResponse problem(int status, const std::string& detail) {
  constexpr size_t kMostDetailLines = 50;
  static const std::map<int, const char*> kTitles{
      {400, "Bad Request"},        {401, "Unauthorized"},          {403, "Forbidden"},
      {404, "Not Found"},          {405, "Method Not Allowed"},    {409, "Conflict"},
      {413, "Content Too Large"},  {422, "Unprocessable Content"}, {429, "Too Many Requests"},
      {503, "Service Unavailable"}};
  // A file's mistakes come one to a line.
  Strings lines = split(detail, "\n");
  lines.resize(std::min(lines.size(), kMostDetailLines));
  std::ranges::transform(lines, lines.begin(), [](const auto& line) { return printable(line); });
  HttpResponse response = json_response(json::object{{"type", "about:blank"},
                                                     {"title", kTitles.at(status)},
                                                     {"status", status},
                                                     {"detail", join(lines, "\n")}},
                                        status);
  response.headers["content-type"] = "application/problem+json";
  if (status == 401) {
    response.headers["www-authenticate"] = "Bearer";
  } else if (status == 429 || status == 503) {
    response.headers["retry-after"] = "1";
  }
  return response;
}

std::string expect_line(const std::string& what, const std::string& text, size_t most_bytes) {
  if (text.size() > most_bytes || printable(text, most_bytes) != text) {
    throw Refusal(Refusal::Kind::invalid,
                  fmt::format("'{}' must be one line of at most {} bytes", what, most_bytes));
  }
  return text;
}

std::string expect_node_name(const Call& call, const std::string& name) {
  if (!call.turn->state().nodes.contains(remediation::Node::key_of(call.cluster(), name))) {
    expect_name("node", name);
  }
  return expect_line("node", name);
}

}  // namespace requal::api
