#include "orchestrator/server/api/in_process.hpp"

#include <fcntl.h>
#include <sys/file.h>

#include "orchestrator/server/api/gate.hpp"
#include "orchestrator/store/engine_records.hpp"

namespace requal::api {
namespace {

constexpr const char* kSiteFaultsFile = "catalog.json";

health::SiteFaults kept_site_faults(const fs::path& state_dir) {
  const auto text = read_attribute(state_dir / kSiteFaultsFile);
  return text ? decode<health::SiteFaults>(*text) : health::read_site_faults();
}

struct Routing {
  explicit Routing(const Site& site)
      : catalog(kept_site_faults(site.state_dir)), core(site, catalog, server::Core::Use::command) {
    Strings clusters;
    core.read_store([&](Transaction& store) { clusters = EngineBook(store).cluster_names(); });
    if (!clusters.empty()) {
      settings.clusters.clear();
    }
    for (const std::string& name : clusters) {
      settings.clusters[name] = {};
    }
  }

  server::Settings settings;  // of a server's, only the clusters' names are known
  const health::FaultCatalog catalog;
  server::Core core;
  Gate gate{core, settings, random_hex(32)};
};

struct Lazily {
  std::once_flag once;
  std::optional<Routing> routing;
};

}  // namespace

bool is_served(const fs::path& state_dir) {
  if (!fs::exists(state_dir / kServerLockFile)) {
    return false;
  }
  const UniqueFd lock = open_file(state_dir / kServerLockFile, O_RDONLY);
  return flock(lock.get(), LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
}

void keep_site_faults(const fs::path& state_dir, const health::SiteFaults& faults) {
  write_file(state_dir / kSiteFaultsFile, encode(faults));
}

Transport within_process(const Site& site) {
  return [site, lazily = std::make_shared<Lazily>()](const HttpRequest& request, Seconds /*limit*/,
                                                     const std::stop_token& stop) {
    std::call_once(lazily->once, [&] { lazily->routing.emplace(site); });
    bool was_overtaken = false;
    try {
      HttpResponse response = lazily->routing->gate.answer_within(request, stop, [&] {
        // A server's engine would never learn of this write.
        was_overtaken = is_served(site.state_dir);
        if (was_overtaken || stop.stop_requested()) {
          throw std::runtime_error("interrupted, and nothing was changed");
        }
      });
      if (response.stream) {
        response.stream([&](std::string_view bytes) { response.body += bytes; }, stop);
      }
      return response;
    } catch (const std::runtime_error&) {
      if (was_overtaken) {
        throw ServerStarted();
      }
      throw;
    }
  };
}

}  // namespace requal::api
