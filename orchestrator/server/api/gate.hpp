#pragma once
// What every request passes: its route, token, role, cluster, rate, body and idempotency key.
#include "orchestrator/server/api/route.hpp"

namespace requal::api {

class Gate {
 public:
  static constexpr size_t kMostBodyBytes = 2 * kMiB;

  // `local_secret` is that of an admin token which lasts as long as this does.
  Gate(server::Core& core, const server::Settings& settings, const std::string& local_secret);

  // Any thread may call.
  HttpResponse answer(const HttpRequest& request, const std::stop_token& stop = {});
  // Of a request whose head has come: its route's limit if its token may use the route, or else 0.
  size_t most_body_bytes(const HttpRequest& head);
  // For a command's own process: as the state folder's owner, with no limit of rate or size. What
  // is no refusal is thrown. `before_commit` may throw, and then nothing is stored.
  HttpResponse answer_within(const HttpRequest& request, const std::stop_token& stop,
                             const std::function<void()>& before_commit);

 private:
  struct Allowance {
    double requests = 0;
    Stopwatch since;
  };

  using Handler = std::function<HttpResponse(const Route&, Call&)>;

  HttpResponse dispatch(Call call, const Handler& handler);
  HttpResponse admit(const Route& route, Call& call);
  std::optional<Token> token_with(const std::string& hash);
  bool is_within_rate(const std::string& caller);

  server::Core& core_;
  const server::Settings& settings_;
  const Routes routes_ = all_routes();
  const std::string local_hash_;
  std::mutex mutex_;  // guards allowances_
  std::map<std::string, Allowance> allowances_;
};

}  // namespace requal::api
