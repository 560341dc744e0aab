#include "orchestrator/remediation/providers/redfish_power.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "orchestrator/remediation/providers/settings.hpp"
#include "platform/digest.hpp"
#include "platform/error.hpp"
#include "platform/http.hpp"
#include "platform/json.hpp"
#include "platform/secret.hpp"

namespace requal::providers {
namespace {

constexpr const char* kRoot = "/redfish/v1";
constexpr Seconds kRequestLimit{30};
constexpr Seconds kBetweenLooks{1};
constexpr Seconds kUsualTimeOff{10};
constexpr Seconds kPowerOffLimit{60};
constexpr int kTriesToPowerOn = 3;
constexpr int kConflict = 409;

struct Access {
  std::string url_template;
  Trust trust;
  std::string authorization;
  Seconds time_off;
};

Url url_for(const Access& access, const std::string& host) {
  // A host's name is free text, and must not steer the password elsewhere.
  if (contains(access.url_template, "{host}") &&
      lower(host).find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_.") !=
          std::string::npos) {
    throw InputError(printable(host) + " is no name that can stand in a URL");
  }
  Url url = parse_url(replace_all(access.url_template, "{host}", host));
  if (!url.is_private()) {
    throw InputError("a secret is sent only over https, or to this machine");
  }
  return url;
}

class Bmc {
 public:
  Bmc(const Access& access, const Url& url)
      : access_(access), client_(url, access.trust), system_(url.path) {
    const size_t root_at = std::min(url.path.find(kRoot), url.path.size());
    prefix_ = url.path.substr(0, root_at);
    system_.erase(0, root_at);
    if (!contains(system_, "/Systems/")) {
      system_ = only_system();
    }
    const json::value action = member(member(get(system_), "Actions"), "#ComputerSystem.Reset");
    reset_target_ = as_text(member(action, "target"));
    reset_types_ = allowed_types(action);
  }

  // ForceOff is preferred to PowerCycle, since each of its steps can be seen. No kind of restart
  // will do: a device that has left the bus needs its power cut.
  void cycle(const Deadline& deadline, const std::stop_token& stop) {
    const std::string on = first_allowed({"On", "ForceOn"});
    const bool is_off = power_state() == "Off";
    const std::string cut =
        on.empty() ? first_allowed({"PowerCycle"}) : first_allowed({"ForceOff", "PowerCycle"});
    if (is_off && !on.empty()) {
      power_on(on);
    } else if (cut == "ForceOff") {
      reset(cut);
      // A stop is not heeded here, or it would leave the host off.
      if (!await("Off", Deadline(std::min(kPowerOffLimit, deadline.left())), {})) {
        throw TimeoutError("the BMC took ForceOff, and the host is not seen to be off");
      }
      sleep_for(access_.time_off, stop);
      power_on(on);
    } else if (!cut.empty()) {
      reset(cut);
      await("Off", Deadline(access_.time_off), stop);  // it may be too brief to see
    } else {
      throw std::runtime_error("the BMC cannot cut the power; it allows only " +
                               printable(join(reset_types_), 300));
    }
    if (!await("On", deadline, stop)) {
      throw TimeoutError("the BMC does not say that the host is on again");
    }
  }

 private:
  HttpResponse send(const std::string& method, const std::string& path, const std::string& body) {
    if (!path.starts_with('/') || printable(path) != path || contains(path, " ")) {
      throw std::runtime_error("the BMC names no path of its own: " + printable(path, 200));
    }
    HttpHeaders headers{{"authorization", access_.authorization}, {"accept", "application/json"}};
    if (!body.empty()) {
      headers["content-type"] = "application/json";
    }
    return client_.send({method, prefix_ + path, headers, body}, Deadline(kRequestLimit));
  }

  static void expect_success(const HttpResponse& response, const std::string& what) {
    if (!response.is_success()) {
      throw std::runtime_error(fmt::format("the BMC answered {} with status {}: {}", what,
                                           response.status, printable(response.body, 200)));
    }
  }

  json::value get(const std::string& path) {
    const HttpResponse response = send("GET", path, "");
    expect_success(response, path);
    return parse_json(response.body);
  }

  // Some BMCs call it a conflict when the host is as asked already.
  void reset(const std::string& type) {
    const HttpResponse response =
        send("POST", reset_target_, dump_json(json::object{{"ResetType", type}}));
    if (response.status != kConflict || type == "PowerCycle" ||
        power_state() != (type == "ForceOff" ? "Off" : "On")) {
      expect_success(response, type);
    }
  }

  void power_on(const std::string& type) {
    for (int tries = 1;; ++tries) {
      try {
        reset(type);
        return;
      } catch (const std::runtime_error&) {
        if (tries == kTriesToPowerOn) {
          throw;
        }
      }
      sleep_for(access_.time_off);
    }
  }

  std::string power_state() { return text_member(get(system_), "PowerState"); }

  bool await(const std::string& state, const Deadline& deadline, const std::stop_token& stop) {
    do {
      try {
        if (power_state() == state) {
          return true;
        }
      } catch (const std::runtime_error&) {
        // Ignored: a BMC is often busy while the power changes.
      }
    } while (!deadline.passed() && sleep_for(kBetweenLooks, stop));
    return false;
  }

  // An HGX baseboard is a system of its own, beside the host.
  std::string only_system() {
    const json::value systems = get(fmt::format("{}/Systems", kRoot));
    Strings paths;
    for (const json::value& each : as_array(member(systems, "Members"))) {
      paths.push_back(text_member(each, "@odata.id"));
    }
    if (paths.size() != 1) {
      throw std::runtime_error(fmt::format("the BMC has {} systems; end its URL with one of: {}",
                                           paths.size(), printable(join(paths), 500)));
    }
    return paths.front();
  }

  Strings allowed_types(const json::value& action) {
    if (const json::value* listed = find_member(action, "ResetType@Redfish.AllowableValues")) {
      return from_json<Strings>(*listed);
    }
    if (const std::string path = text_member(action, "@Redfish.ActionInfo"); !path.empty()) {
      const json::value info = get(path);
      for (const json::value& parameter : as_array(member(info, "Parameters"))) {
        if (text_member(parameter, "Name") == "ResetType") {
          return from_json<Strings>(member(parameter, "AllowableValues"));
        }
      }
    }
    return {"On", "ForceOff"};
  }

  [[nodiscard]] std::string first_allowed(const Strings& types) const {
    const auto found = std::ranges::find_first_of(types, reset_types_);
    return found != types.end() ? *found : "";
  }

  const Access& access_;
  HttpClient client_;
  std::string prefix_;  // of a proxy in front of the BMC
  std::string system_;
  std::string reset_target_;
  Strings reset_types_;
};

}  // namespace

PowerCycle redfish_power_cycle(const ConfigNode& settings, const fs::path& folder) {
  const ConfigNode& credentials = settings.at("credentials");
  const std::string secret = read_secret(file_at(settings, "credentials", folder));
  if (!contains(secret, ":")) {
    credentials.fail("credentials: the file must hold one line, USER:PASSWORD");
  }
  const ConfigNode& url = settings.at("redfish");
  const Access access{url.text(),
                      {file_at(settings, "ca_file", folder), settings.flag_at("insecure")},
                      "Basic " + to_base64(secret),
                      time_at(settings, "off_for", kUsualTimeOff)};
  if (!contains(access.url_template, "{host}")) {
    url.fail("redfish: the URL must hold {host}, or one machine would be cycled for every host");
  }
  try {
    const HttpClient trial(url_for(access, "host"), access.trust);
  } catch (const InputError& error) {
    url.fail(std::string("redfish: ") + error.what());
  }
  return [access](const std::string& host, const Deadline& deadline, const std::stop_token& stop) {
    Bmc(access, url_for(access, host)).cycle(deadline, stop);
  };
}

}  // namespace requal::providers
