#pragma once
// Where a Kubernetes API server is, and who we are to it.
#include "platform/config.hpp"
#include "platform/http.hpp"
#include "platform/process.hpp"

namespace requal::kubernetes {

struct Access {
  Url url;
  Trust trust;
  std::string token;
  fs::path token_file;  // its token may change at any time
  Command plugin;       // prints an ExecCredential; no argv for none
};

// These throw InputError. An empty `context` is the file's current one.
Access read_kubeconfig(const fs::path& file, const std::string& context);
Access in_cluster_access();
// One or the other, by the `kubeconfig` and `context` of a cluster's settings.
Access access_for(const ConfigNode& settings, const fs::path& folder);

struct Credential {
  std::string token;
  Trust trust;
  Deadline expiry;
};

// Throws std::runtime_error.
Credential fetch_credential(const Access& access, const Deadline& deadline,
                            const std::stop_token& stop);

}  // namespace requal::kubernetes
