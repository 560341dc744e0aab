#include "orchestrator/remediation/schedulers/kubeconfig.hpp"

#include <fmt/format.h>

#include "platform/config.hpp"
#include "platform/digest.hpp"
#include "platform/error.hpp"
#include "platform/json.hpp"
#include "platform/locations.hpp"
#include "platform/secret.hpp"
#include "platform/text_file.hpp"

namespace requal::kubernetes {
namespace {

constexpr Seconds kTokenFileLife{60};
constexpr Seconds kLongestLife{3600};
constexpr Seconds kRenewalMargin{10};

// `kind` is cluster, user or context.
ConfigNode entry_named(const ConfigNode& root, const std::string& kind, const std::string& name) {
  Strings names;
  for (const ConfigNode& entry : root.items_at(kind + "s")) {
    if (names.emplace_back(entry.text_at("name")) == name) {
      return entry.at(kind);
    }
  }
  root.fail(unknown_word(kind, name, names));
}

// Given in place, or else as a file.
std::string pem_at(const ConfigNode& node, const std::string& key, const fs::path& folder) {
  if (const std::string data = node.text_at(key + "-data"); !data.empty()) {
    try {
      return from_base64(join(split(data, " \n"), ""));
    } catch (const std::invalid_argument&) {
      node.at(key + "-data").fail("this is not base64");
    }
  }
  return node.text_at(key).empty() ? "" : read_secret(folder / node.text_at(key), SecretLines::any);
}

// To pass over one of these would mean acting by another route, or as someone else.
void refuse_keys(const ConfigNode& node, const Strings& keys) {
  for (const ConfigNode& entry : node.entries()) {
    if (is_one_of(entry.key(), keys)) {
      entry.fail(fmt::format("requal does not support '{}'", entry.key()));
    }
  }
}

Command plugin_of(const ConfigNode& exec, const ConfigNode& cluster, const std::string& ca_pem,
                  const fs::path& folder) {
  const std::string& program = exec.at("command").text();
  Command command{.argv = exec.texts_at("args"), .max_output_bytes = kMiB};
  command.argv.insert(command.argv.begin(),
                      contains(program, "/") ? (folder / program).string() : program);
  for (const ConfigNode& variable : exec.items_at("env")) {
    command.environment.push_back(variable.at("name").text() + "=" + variable.text_at("value"));
  }
  json::object spec{{"interactive", false}};
  if (exec.flag_at("provideclusterinfo")) {
    spec["cluster"] = {{"server", cluster.text_at("server")},
                       {"certificate-authority-data", to_base64(ca_pem)}};
  }
  command.environment.push_back("KUBERNETES_EXEC_INFO=" +
                                dump_json({{"apiVersion", exec.at("apiversion").text()},
                                           {"kind", "ExecCredential"},
                                           {"spec", spec}}));
  return command;
}

Credential run_plugin(const Access& access, const Deadline& deadline, const std::stop_token& stop) {
  const std::string output = run_tool(access.plugin, deadline.left(), stop);
  try {
    const json::value status = member(parse_json(output), "status");
    Trust trust = access.trust;
    if (const std::string key = text_member(status, "clientKeyData"); !key.empty()) {
      trust.key_pem = key;
      trust.certificate_pem = text_member(status, "clientCertificateData");
    }
    Seconds life = kLongestLife;
    if (const auto expiry_ms = parse_time(text_member(status, "expirationTimestamp"))) {
      life = std::min<Seconds>(
          life, std::chrono::milliseconds(*expiry_ms - unix_now_ms()) - kRenewalMargin);
    }
    return {text_member(status, "token"), trust, Deadline(life)};
  } catch (const JsonError&) {
    // The parser's own complaint could quote a secret.
    throw std::runtime_error(access.plugin.argv[0] + " printed no ExecCredential");
  }
}

}  // namespace

Access read_kubeconfig(const fs::path& file, const std::string& context) {
  const fs::path folder = fs::absolute(file).parent_path();
  const ConfigNode root = ConfigNode::parse_foreign(read_text_file(file, 4 * kMiB), file);
  const ConfigNode chosen =
      entry_named(root, "context", context.empty() ? root.at("current-context").text() : context);
  const ConfigNode cluster = entry_named(root, "cluster", chosen.at("cluster").text());
  const ConfigNode user = entry_named(root, "user", chosen.at("user").text());
  refuse_keys(cluster, {"proxy-url"});
  refuse_keys(user, {"auth-provider", "username", "as", "as-groups"});
  Access access{.url = parse_url(cluster.at("server").text()),
                .trust = {.takes_any_certificate = cluster.flag_at("insecure-skip-tls-verify"),
                          .ca_pem = pem_at(cluster, "certificate-authority", folder),
                          .certificate_pem = pem_at(user, "client-certificate", folder),
                          .key_pem = pem_at(user, "client-key", folder),
                          .server_name = cluster.text_at("tls-server-name")},
                .token = user.text_at("token")};
  if (!access.url.is_private()) {
    cluster.at("server").fail("a server on another machine needs https");
  }
  if (const std::string token_file = user.text_at("tokenfile"); !token_file.empty()) {
    access.token_file = folder / token_file;
  }
  if (const ConfigNode* exec = user.find("exec")) {
    access.plugin = plugin_of(*exec, cluster, access.trust.ca_pem, folder);
  }
  try {
    check_trust(access.trust);
  } catch (const InputError& error) {
    root.fail(error.what());
  }
  return access;
}

Access in_cluster_access() {
  const std::string host = environment("KUBERNETES_SERVICE_HOST");
  if (host.empty()) {
    throw InputError("this is no pod of a cluster, so the key 'kubeconfig' is needed");
  }
  const fs::path folder = "/var/run/secrets/kubernetes.io/serviceaccount";
  return {
      .url = parse_url(fmt::format("https://{}:{}", contains(host, ":") ? "[" + host + "]" : host,
                                   environment("KUBERNETES_SERVICE_PORT"))),
      .trust = {.ca_file = folder / "ca.crt"},
      .token_file = folder / "token"};
}

Access access_for(const ConfigNode& settings, const fs::path& folder) {
  const std::string kubeconfig = settings.text_at("kubeconfig");
  if (kubeconfig.empty() && settings.find("context") != nullptr) {
    settings.at("context").fail("'context' needs the key 'kubeconfig'");
  }
  return kubeconfig.empty() ? in_cluster_access()
                            : read_kubeconfig(folder / kubeconfig, settings.text_at("context"));
}

Credential fetch_credential(const Access& access, const Deadline& deadline,
                            const std::stop_token& stop) {
  if (!access.token_file.empty()) {
    return {read_secret(access.token_file), access.trust, Deadline(kTokenFileLife)};
  }
  if (access.token.empty() && !access.plugin.argv.empty()) {
    return run_plugin(access, deadline, stop);
  }
  return {access.token, access.trust, Deadline(kLongestLife)};
}

}  // namespace requal::kubernetes
