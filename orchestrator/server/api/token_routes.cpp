#include "orchestrator/server/api/route.hpp"

namespace requal::api {
namespace {

using Kind = Refusal::Kind;

void event(Call& call, const Token& token, const std::string& type) {
  call.turn->store.add_event({.at_ms = unix_now_ms(),
                              .type = type,
                              .cluster = token.cluster,
                              .node = token.node,
                              .host = token.host,
                              .actor = call.token.name,
                              .text = fmt::format("{}, with the role {}", token.name, token.role)});
}

HttpResponse list_tokens(Call& call) {
  std::vector<Token> tokens;
  call.core.read_store([&](Transaction& store) {
    tokens = store.tokens_after(call.argument("after"), call.cluster(), call.limit());
  });
  return page("tokens", tokens, next_after(call, tokens, &Token::name));
}

void expect_sound(const Token& token) {
  const Strings roles{"viewer", "operator", "approver", "admin", "detector", "agent"};
  if (!is_one_of(token.role, roles)) {
    throw Refusal(Kind::invalid, unknown_word("role", token.role, roles));
  }
  // The audit log must not be able to take it for the engine, a label or the local token.
  if (token.name.empty() || is_one_of(lower(token.name), {"requal", "policy"}) ||
      lower(token.name).find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789.-_@") !=
          std::string::npos) {
    throw Refusal(Kind::invalid,
                  "a token's name has letters, digits and .-_@, and is not requal or policy");
  }
  const bool is_bound = token.host.empty() ? !token.node.empty() && !token.cluster.empty()
                                           : token.node.empty() && token.cluster.empty();
  if (token.role == "agent" ? !is_bound : !token.node.empty() || !token.host.empty()) {
    throw Refusal(Kind::invalid,
                  "an agent's token, and no other, has a cluster and a node, or else a host");
  }
  if (token.scans_fabric && token.host.empty()) {
    throw Refusal(Kind::invalid, "only the token of a host's agent needs the right to scan");
  }
}

HttpResponse create_token(Call& call) {
  const auto body = call.read_body<TokenRequest>();
  call.arguments["cluster"] = body.cluster;
  if (!body.host.empty() && !call.token.cluster.empty()) {
    throw Refusal(Kind::forbidden, "a host belongs to the whole site");
  }
  Transaction& store = call.turn->store;
  const NewToken made{
      {expect_line("name", body.name), lower(body.role), call.cluster(),
       body.node.empty() ? "" : expect_node_name(call, body.node),
       body.host.empty() ? "" : store.host(body.host).name, unix_now_ms(), 0, body.scans_fabric},
      "rq_" + random_hex(32)};
  expect_sound(made.token);
  if (store.token_named(body.name)) {
    throw Refusal(
        Kind::conflict,
        fmt::format("the name '{}' is taken, and stays so once its token is revoked", body.name));
  }
  store.add_token(sha256_hex(made.secret), made.token);
  event(call, made.token, "token.created");
  return json_response(to_json(made), 201);
}

HttpResponse revoke_token(Call& call) {
  std::optional<Token> token = call.turn->store.token_named(call.argument("name"));
  if (!token || !is_one_of(call.token.cluster, {"", token->cluster})) {
    throw Refusal(Kind::not_found,
                  fmt::format("there is no token named '{}'", call.argument("name")));
  }
  if (token->revoked_ms == 0) {
    token->revoked_ms = unix_now_ms();
    call.turn->store.update_token(*token);
    event(call, *token, "token.revoked");
  }
  return json_response(to_json(*token));
}

}  // namespace

Routes token_routes() {
  return {{"GET", "/v1/whoami", "Show the caller's own token", may::kView,
           [](Call& call) { return json_response(to_json(call.token)); }, schema_of<Token>()},
          {"GET",
           "/v1/tokens",
           "List the tokens",
           may::kAdminister,
           list_tokens,
           page_schema<Token>("tokens"),
           {},
           {"cluster", "limit", "after"}},
          {.method = "POST",
           .path = "/v1/tokens",
           .summary = "Make a token, whose secret is shown this once",
           .roles = may::kAdminister,
           .answer = create_token,
           .response = schema_of<NewToken>(),
           .request = schema_of<TokenRequest>(),
           .status = 201,
           .gives_a_secret = true},
          {"DELETE", "/v1/tokens/{name}", "Revoke a token", may::kAdminister, revoke_token,
           schema_of<Token>()}};
}

}  // namespace requal::api
