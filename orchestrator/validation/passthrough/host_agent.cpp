#include "orchestrator/validation/passthrough/host_agent.hpp"

#include "health/agent_state.hpp"
#include "orchestrator/validation/passthrough/snapshot.hpp"

namespace requal {
namespace {

constexpr Seconds kLimit{40};

// A login script may print lines of its own.
std::string marked(const Strings& lines, const std::string& mark) {
  for (const std::string& line : lines) {
    if (line.starts_with(mark)) {
      return line.substr(mark.size());
    }
  }
  return "";
}

}  // namespace

HostAgentView read_host_agent(Command shell, const std::stop_token& stop) {
  shell.input = host_scripts().at("agent_state");
  shell.max_output_bytes = health::kMostStateBytes;
  try {
    const Strings lines = split(run_tool(shell, kLimit, stop), "\r\n");
    const std::string text = marked(lines, "requal-state ");
    const double now_s = parse_number(marked(lines, "requal-now ")).value_or(0);
    const auto now_ms = static_cast<int64_t>(std::clamp(now_s, 0.0, 1e12) * 1000);
    health::AgentState state = text.empty() ? health::AgentState{} : health::read_agent_state(text);
    if (text.empty() || !state.is_current(marked(lines, "requal-boot "), now_ms)) {
      return {.why_none = "no agent runs there"};
    }
    state.ledger.now_ms = now_ms;
    return {std::move(state.ledger)};
  } catch (const std::runtime_error& error) {
    return {.why_none = "its agent's state cannot be read: " + printable(error.what(), 300)};
  }
}

}  // namespace requal
