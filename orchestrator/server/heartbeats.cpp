// Most requests are reports with no news. They cost no writer's turn, commit or query of their own.
#include "orchestrator/server/core.hpp"

namespace requal::server {
namespace {

constexpr auto kHeartbeatMs = static_cast<int64_t>(health::kHeartbeat.count() * kSecondMs);
// An agent counts as silent after four heartbeats. One that is near that is stored at once.
constexpr int64_t kNearSilenceMs = 3 * kHeartbeatMs;
// One that follows the stored report so closely adds nothing to it.
constexpr int64_t kFreshReportMs = kHeartbeatMs / 3;
constexpr int kHeartbeatsACommit = 256;  // so that news never waits long behind them

}  // namespace

// With a shared store the engine may be a moment behind. That at worst leaves a change to the
// agent's next report.
bool Core::take_heartbeat(remediation::Reported& input) {
  std::optional<int64_t> stored_ms;
  if (const std::scoped_lock lock(engine_mutex_); engine_ && use_ == Use::server) {
    stored_ms = engine_->time_of_same(input);
  }
  const int64_t age_ms = stored_ms ? unix_now_ms() - *stored_ms : -1;
  if (age_ms < 0 || age_ms >= kNearSilenceMs) {
    return false;
  }
  if (age_ms >= kFreshReportMs) {
    const std::string key = remediation::Node::key_of(input.cluster, input.report.name);
    const std::scoped_lock lock(mutex_);
    heartbeats_[key] = std::move(input);
  }
  return true;
}

void Core::store_heartbeats() {
  std::unique_lock lock(mutex_);
  const auto heartbeats = std::exchange(heartbeats_, {});
  lock.unlock();
  for (auto next = heartbeats.begin(); next != heartbeats.end();) {
    write([&](Turn& turn) {
      for (int taken = 0; taken < kHeartbeatsACommit && next != heartbeats.end(); ++taken) {
        // What has happened to its node since must not be undone by it.
        if (const remediation::Reported& input = next++->second; engine_->time_of_same(input)) {
          turn.apply(input);
        }
      }
    });
  }
}

std::optional<Token> Core::find_token(const std::string& hash) {
  std::unique_lock lock(mutex_);
  if (const auto known = agent_tokens_.find(hash); known != agent_tokens_.end()) {
    return known->second;
  }
  const int64_t times_forgotten = times_tokens_forgotten_;
  lock.unlock();
  std::optional<Token> token;
  read_store([&](Transaction& store) { token = store.find_token(hash); });
  lock.lock();
  if (token && token->role == "agent" && !is_shared_ &&
      times_forgotten == times_tokens_forgotten_) {
    agent_tokens_[hash] = *token;
  }
  return token;
}

void Core::forget_tokens() {
  const std::scoped_lock lock(mutex_);
  agent_tokens_.clear();
  ++times_tokens_forgotten_;
}

}  // namespace requal::server
