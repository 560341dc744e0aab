#include "orchestrator/validation/vm/tenant_vm.hpp"

#include <fmt/format.h>

#include "platform/error.hpp"
#include "platform/json.hpp"

namespace requal {
namespace {

// Pinning or unpinning a large VM's memory, and resetting its devices, takes minutes.
constexpr Seconds kPowerLimit{900};
constexpr Seconds kCallLimit{120};
constexpr Seconds kPowerPoll{0.2};
// A guest that is still booting misses the button.
constexpr Seconds kBetweenPresses{5};
// The worker makes one call at a time, so a long upload must leave room for others.
constexpr uint64_t kPieceBytes = 64 * kMiB;

}  // namespace

TenantVm::TenantVm(WorkerAddress worker, std::string name, std::string pool, std::stop_token stop,
                   std::function<void()> before_change)
    : link_(std::move(worker)),
      name_(std::move(name)),
      pool_(std::move(pool)),
      stop_(std::move(stop)),
      before_change_(std::move(before_change)) {
  link_.heed(stop_);
}

void TenantVm::expect_no_stop() const {
  if (stop_.stop_requested()) {
    throw std::runtime_error("it was interrupted");
  }
}

std::string TenantVm::call(const TenantRequest& request) {
  expect_no_stop();
  if (before_change_ && request.call != TenantCall::describe && request.call != TenantCall::is_on) {
    before_change_();
  }
  const bool is_slow = request.call == TenantCall::start || request.call == TenantCall::power_off;
  return link_
      .call({.call = VmCall::tenant, .domain = name_, .text = encode(request)},
            is_slow ? kPowerLimit : kCallLimit)
      .text;
}

HostReport TenantVm::inspect_host() { return link_.call({VmCall::inspect}, kCallLimit).host; }

Strings TenantVm::host_domains() { return link_.call({VmCall::list}, kCallLimit).host.domains; }

std::optional<TenantFacts> TenantVm::describe() {
  return decode<std::optional<TenantFacts>>(call({TenantCall::describe}));
}

std::map<std::string, DiskVolume> TenantVm::find_volumes(const std::string& xml) {
  return decode<std::map<std::string, DiskVolume>>(call({TenantCall::find_volumes, xml}));
}

bool TenantVm::is_on() { return decode<bool>(call({TenantCall::is_on})); }

void TenantVm::define(const std::string& xml) { call({TenantCall::define, xml}); }

void TenantVm::start(const std::string& disk, uint64_t size_bytes) {
  call({.call = TenantCall::start, .text = disk, .size_bytes = size_bytes});
}

void TenantVm::power_off(Seconds grace) {
  Deadline next_press(Seconds(0));
  for (const Deadline deadline(grace); !deadline.passed() && is_on();
       sleep_for(kPowerPoll, stop_)) {
    if (next_press.passed()) {
      call({TenantCall::shut_down});
      next_press = Deadline(kBetweenPresses);
    }
  }
  for (const Deadline deadline(kPowerLimit); is_on(); sleep_for(kPowerPoll, stop_)) {
    if (deadline.passed()) {
      throw TimeoutError(
          fmt::format("{} is still on after {}", name_, format_duration(kPowerLimit)));
    }
    call({TenantCall::power_off});
  }
}

void TenantVm::set_autostart() { call({TenantCall::autostart}); }

void TenantVm::undefine(const Strings& volumes) {
  call({.call = TenantCall::undefine, .paths = volumes});
}

std::string TenantVm::make_blank_volume(const std::string& name, uint64_t size_bytes,
                                        const std::string& other_pool) {
  return call({.call = TenantCall::make_volume,
               .text = name,
               .pool = other_pool.empty() ? pool_ : other_pool,
               .size_bytes = size_bytes});
}

bool TenantVm::has_volume(const std::string& path) {
  return decode<bool>(call({TenantCall::has_volume, path}));
}

void TenantVm::fill_volume(const std::string& path, const fs::path& file) {
  const uint64_t size_bytes = fs::file_size(file);
  const fs::file_time_type written = fs::last_write_time(file);
  for (uint64_t offset_bytes = 0; offset_bytes < size_bytes; offset_bytes += kPieceBytes) {
    call({.call = TenantCall::fill_volume,
          .text = path,
          .file = fs::absolute(file),
          .offset_bytes = offset_bytes,
          .size_bytes = std::min(kPieceBytes, size_bytes - offset_bytes)});
  }
  if (fs::last_write_time(file) != written) {
    throw std::runtime_error(file.string() + " changed while it was being uploaded");
  }
}

void TenantVm::delete_volumes(const Strings& paths) {
  call({.call = TenantCall::delete_volumes, .paths = paths});
}

LineStream TenantVm::open_channel(const std::string& channel) {
  const TenantRequest request{TenantCall::open_channel, channel};
  return link_.open({.call = VmCall::tenant, .domain = name_, .text = encode(request)}, kCallLimit);
}

}  // namespace requal
