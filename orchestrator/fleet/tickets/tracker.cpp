#include "orchestrator/fleet/tickets/tracker.hpp"

#include <fmt/format.h>

#include "platform/error.hpp"
#include "results/units.hpp"

namespace requal::tickets {

Seconds read_time(const ConfigNode& node, const char* key, Seconds usual, Seconds least) {
  constexpr Seconds kLongest = std::chrono::days(7);
  const ConfigNode* given = node.find(key);
  if (given == nullptr) {
    return usual;
  }
  const std::string& text = given->text();
  Seconds time{};
  try {
    time = Seconds(parse_quantity(text, "s"));
  } catch (const InputError& error) {
    given->fail(error.what());
  }
  if (time < least || time > kLongest) {
    given->fail(fmt::format("'{}' must be from {} s to 7 d", key, least.count()));
  }
  return time;
}

Trouble trouble_in(const HttpResponse& response, const std::string& detail) {
  using Kind = Trouble::Kind;
  const int status = response.status;
  const Kind kind = status == 429                    ? Kind::limited
                    : status == 401                  ? Kind::shut_out
                    : status >= 500 || status == 408 ? Kind::unanswered
                                                     : Kind::refused;
  return {kind,
          fmt::format("it answered with status {}{}", status,
                      detail.empty() ? "" : ": " + printable(detail, 500)),
          retry_after(response)};
}

}  // namespace requal::tickets
