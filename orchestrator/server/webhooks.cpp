#include "orchestrator/server/webhooks.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <fnmatch.h>

namespace requal::server {
namespace {

using remediation::Event;

constexpr Seconds kSendLimit{15};
constexpr Seconds kFirstRetry{1};
constexpr Seconds kLongestRetry{300};
constexpr int kTriesWhenRefused = 5;

bool is_wanted(const Webhook& hook, const Event& event) {
  if (hook.events.empty()) {
    return !is_one_of(event.type,
                      {"alert.raised", "alert.changed", "alert.cleared", "webhook.dropped"});
  }
  return event.type != "webhook.dropped" &&
         std::ranges::any_of(hook.events, [&](const std::string& pattern) {
           return fnmatch(pattern.c_str(), event.type.c_str(), 0) == 0;
         });
}

// Or a log line could mention everyone, or hide a link.
std::string slack_text(const Event& event) {
  const std::string text =
      fmt::format("{}: {}: {}", event.type, subject_of(event), printable(event.text));
  return replace_all(replace_all(replace_all(text, "&", "&amp;"), "<", "&lt;"), ">", "&gt;");
}

std::string body_for(const Webhook& hook, const Event& event) {
  return hook.is_slack ? dump_json(json::object{{"text", slack_text(event)}, {"mrkdwn", false}})
                       : encode(event);
}

// Returns why it was given up; empty if it was taken, or at `stop`.
std::string send(WebhookSender& sender, const Webhook& hook, const Event& event,
                 const std::stop_token& stop) {
  int refusals = 0;
  for (Seconds pause = kFirstRetry;; pause = std::min(2 * pause, kLongestRetry)) {
    std::string trouble;
    try {
      const HttpResponse response = sender.post(fmt::format("event-{}-{}", event.id, event.at_ms),
                                                body_for(hook, event), Deadline(kSendLimit), stop);
      if (response.is_success()) {
        return "";
      }
      trouble = fmt::format("it answered with status {}", response.status);
      refusals += response.status < 500 && response.status != 408 && response.status != 429 ? 1 : 0;
      pause = std::clamp(retry_after(response), pause, kLongestRetry);
    } catch (const std::runtime_error& error) {
      trouble = error.what();
    }
    if (refusals >= kTriesWhenRefused || unix_now_ms() - event.at_ms > kDayMs) {
      return trouble;
    }
    log_line(
        fmt::format("webhook {}: event {} will be sent again: {}", hook.name, event.id, trouble));
    if (!sleep_for(pause, stop)) {
      return "";
    }
  }
}

}  // namespace

void enrol(Core& core, const Webhook& hook) {
  core.write([&](Turn& turn) {
    turn.store.set_webhook_place(
        hook.name, turn.store.webhook_place(hook.name).value_or(turn.store.last_event_id()));
  });
}

void deliver_events(const DutyContext& duty, const Webhook& hook) {
  Core& core = duty.core;
  const std::stop_token& stop = duty.stop;
  WebhookSender sender(hook.target);
  int64_t place = 0;
  core.read_store([&](Transaction& store) { place = store.webhook_place(hook.name).value_or(0); });
  while (!stop.stop_requested()) {
    const int64_t newest = core.await_event_past(place, Deadline(Seconds(60)), stop);
    std::vector<Event> events;
    core.read_store([&](Transaction& store) {
      events = store.events({.cluster = hook.cluster, .past_id = place});
    });
    place = events.empty() ? std::max(place, newest) : events.back().id;
    std::erase_if(events, [&](const Event& event) { return !is_wanted(hook, event); });
    for (const Event& event : events) {
      const std::string trouble = send(sender, hook, event, stop);
      if (stop.stop_requested()) {
        return;
      }
      duty.write([&](Turn& turn) {
        turn.store.set_webhook_place(hook.name, event.id);
        if (!trouble.empty()) {
          turn.store.add_event(
              {.at_ms = unix_now_ms(),
               .type = "webhook.dropped",
               .cluster = hook.cluster,
               .actor = "requal",
               .text = fmt::format("{} never took event {}: {}", hook.name, event.id, trouble)});
        }
      });
    }
  }
}

}  // namespace requal::server
