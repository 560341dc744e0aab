#pragma once
// Where tickets go. To add a kind, write its file and declare its maker below.
#include "orchestrator/store/ticket_records.hpp"
#include "platform/config.hpp"
#include "platform/webhook.hpp"

namespace requal::tickets {

// A call that failed. After any other exception, as after `unanswered`, it may have taken effect.
class Trouble : public std::runtime_error {
 public:
  enum class Kind {
    refused,     // for a reason that concerns this ticket
    gone,        // its issue cannot be found
    limited,     // all must wait
    shut_out,    // our credential is not taken
    unanswered,  // or answered with an error of the tracker's own
  };

  Trouble(Kind kind, const std::string& why, Seconds wait = {})
      : std::runtime_error(why), kind_(kind), wait_(wait) {}
  [[nodiscard]] Kind kind() const { return kind_; }
  // That the tracker asked for.
  [[nodiscard]] Seconds wait() const { return wait_; }

 private:
  Kind kind_;
  Seconds wait_;
};

enum class Stage { waiting, working, done };

struct IssueState {
  Stage stage = Stage::waiting;
  Resolution resolution = Resolution::unknown;
  Strings parts;  // that its closer named
};

// One thread calls it.
class Tracker {
 public:
  struct Traits {
    std::string address;  // an issue's id means nothing at another
    Seconds timeout{30};
    // How long find() may miss a new issue. With none, to open one twice does no harm.
    std::optional<Seconds> search_lag;
    std::optional<Seconds> poll;  // with none, it calls us when an issue is closed
  };
  static constexpr int kMostAtAGlance = 100;

  virtual ~Tracker() = default;
  [[nodiscard]] virtual const Traits& traits() const = 0;

  // Sends nothing after the deadline.
  virtual Issue open(const TrackerUpdate& update, const Deadline& deadline,
                     const std::stop_token& stop) = 0;
  // To give it an update again must do no harm.
  virtual void update(const Issue& issue, const TrackerUpdate& update,
                      const std::stop_token& stop) = 0;

  // With a `search_lag`.
  virtual std::optional<Issue> find(const std::string& /*key*/, const std::stop_token& /*stop*/) {
    return std::nullopt;
  }
  // With a `poll`: by id, perhaps stale and perhaps lacking some; and one as it is now.
  virtual std::map<std::string, Stage> glance(const Strings& /*ids*/,
                                              const std::stop_token& /*stop*/) {
    return {};
  }
  virtual IssueState read(const Issue& /*issue*/, const std::stop_token& /*stop*/) { return {}; }
};

std::shared_ptr<Tracker> make_jira(const ConfigNode& node, const fs::path& folder);
std::shared_ptr<Tracker> make_webhook(const ConfigNode& node, const fs::path& folder);

using Makers =
    std::map<std::string, std::shared_ptr<Tracker> (*)(const ConfigNode&, const fs::path&)>;
// By their keys in the configuration. The build writes it, from the declarations above.
Makers tracker_makers();

// Throws InputError.
Seconds read_time(const ConfigNode& node, const char* key, Seconds usual, Seconds least);
// For a response that is no success.
Trouble trouble_in(const HttpResponse& response, const std::string& detail);

}  // namespace requal::tickets
