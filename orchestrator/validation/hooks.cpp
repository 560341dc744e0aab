#include "orchestrator/validation/hooks.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "orchestrator/validation/command_settings.hpp"
#include "platform/json.hpp"
#include "platform/text_file.hpp"

namespace requal {
namespace {

constexpr int kTriesAfter = 3;
constexpr Seconds kBetweenTries{1};

// It may be a guest's word, and becomes an argument.
std::string as_guid(const std::string& text) {
  constexpr size_t kDigits = 16;
  const std::string digits =
      replace_all(lower(text.substr(text.starts_with("0x") ? 2 : 0)), ":", "");
  const bool is_sound = digits.size() == kDigits &&
                        digits.find_first_not_of("0123456789abcdef") == std::string::npos &&
                        digits != std::string(kDigits, '0');
  return is_sound ? "0x" + digits : "";
}

std::string guid_of(const Part& port, const Parts& last_seen) {
  const auto earlier = std::ranges::find_if(last_seen, [&](const Part& old) {
    return old.kind == PartKind::hca && old.position == port.position && old.port == port.port &&
           (port.serial.empty() || old.serial.empty() || old.serial == port.serial);
  });
  return as_guid(port.port_guid.empty() && earlier != last_seen.end() ? earlier->port_guid
                                                                      : port.port_guid);
}

// Why it failed; empty if it did not.
std::string run_hook(Command command, const HookCall& call, Seconds limit,
                     const std::stop_token& stop) {
  if (command.argv.empty()) {
    return "";
  }
  command.argv.insert(command.argv.end(), {call.hook, name_of(call.role)});
  for (const HookPort& port : call.ports) {
    if (port.is_rail && !port.guid.empty()) {
      command.argv.push_back(port.guid);
    }
  }
  command.input = encode(call) + "\n";
  const ProcessResult result = run_process(command, limit, stop);
  return result.succeeded()
             ? ""
             : fmt::format("{} {}", fs::path(command.argv.front()).filename().string(),
                           result.describe_with_output());
}

}  // namespace

std::vector<HookPort> ports_of(const Parts& parts, const Strings& rails, const Parts& last_seen) {
  std::vector<HookPort> ports;
  for (const Part& part : parts_of_kinds(parts, {PartKind::hca})) {
    ports.push_back({part.name, part.position, part.serial, guid_of(part, last_seen),
                     is_one_of(part.name, rails)});
  }
  return ports;
}

Hooks::Hooks(const Site& site) {
  const fs::path file = site.state_dir / kHooksFile;
  if (!fs::exists(fs::symlink_status(file))) {  // a link that leads nowhere is an error
    return;
  }
  const ConfigNode root = ConfigNode::parse(read_text_file(file, kMiB), file, 1);
  ConfigErrors errors;
  errors.attempt([&] { root.allow_only({"version", "before", "after", "deadline", "end"}); });
  errors.attempt_at(root, "before", [&](auto& it) { before_ = command_of(it, site.state_dir); });
  errors.attempt_at(root, "after", [&](auto& it) { after_ = command_of(it, site.state_dir); });
  errors.attempt([&] { limit_ = deadline_of(root, limit_); });
  errors.throw_if_any();
}

void Hooks::before(HookCall call, const std::stop_token& stop) const {
  call.hook = "before";
  if (const std::string why = run_hook(before_, call, limit_, stop); !why.empty()) {
    throw std::runtime_error("the before hook failed: " + why);
  }
}

void Hooks::after(HookCall call) const {
  call.hook = "after";
  for (int tries = 1;; ++tries, sleep_for(kBetweenTries)) {
    const std::string why = run_hook(after_, call, limit_, {});
    if (why.empty()) {
      return;
    }
    if (tries == kTriesAfter) {
      throw std::runtime_error(fmt::format("{}: {}", kAfterHookFailed, why));
    }
  }
}

}  // namespace requal
