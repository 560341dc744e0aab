// What each drive says of itself before any load. The load checks read the same log around theirs.
#include "platform/json.hpp"
#include "storage-tests/checks.hpp"
#include "storage-tests/health.hpp"

namespace requal::storage {
namespace {

const Figure kLogsRead{"operations_verified", ""};
const Figure kWear{"wear", "%"};
const Figure kSpare{"spare", "%"};
const Figure kMediaErrors{"media_errors", ""};

void run(CheckContext& context) {
  context.for_each_part_at_once([&](const Part& drive) {
    const SmartLog log = read_smart(drive);
    context.save_raw(drive.name + "-smart.json", pretty_json(to_json(log)));
    context.measure(drive.name, kLogsRead, 1);
    context.measure(drive.name, kWear, log.wear_percent);
    context.measure(drive.name, kSpare, log.spare_percent);
    context.measure(drive.name, kMediaErrors, log.media_errors);
    context.measure(drive.name, kTemperature, log.temperature_c);
    expect_no_warning(log);
  });
}

}  // namespace

Check smart_check() {
  return {{.name = "storage-smart",
           .summary = "no critical warning; wear, spare blocks, media errors and temperature",
           .kinds = {PartKind::drive},
           .work = {kLogsRead.name},
           .figures = {kLogsRead, kWear, kSpare, kMediaErrors, kTemperature},
           .overhead_s = 0.5},
          run};
}

}  // namespace requal::storage
