#pragma once
// A drive's own account of its health, through libnvme.
#include <optional>
#include <string>

#include "harness/kit/check.hpp"

namespace requal::storage {

struct SmartLog {
  int critical_warning = 0;
  double temperature_c = 0;
  int spare_percent = 0;
  int wear_percent = 0;
  double media_errors = 0;
  double error_log_entries = 0;
  double power_on_hours = 0;
};
BOOST_DESCRIBE_STRUCT(SmartLog, (),
                      (critical_warning, temperature_c, spare_percent, wear_percent, media_errors,
                       error_log_entries, power_on_hours))

// These throw std::system_error: a log that cannot be read is not a clean one.
SmartLog read_smart(const Part& drive);
std::string read_serial(int drive_fd);

inline const Figure kTemperature{"temperature", "C"};
inline const Figure kNewMediaErrors{"new_media_errors", ""};

// Throws PartFault if the drive raises a critical warning.
void expect_no_warning(const SmartLog& log);

// Reads the log before a load and again after it. Does nothing for a filesystem.
class SmartWatch {
 public:
  SmartWatch(CheckContext& context, Part part);
  void report_change();

 private:
  CheckContext& context_;
  Part part_;
  std::optional<SmartLog> before_;
};

}  // namespace requal::storage
