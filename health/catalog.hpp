#pragma once
// What each fault means, and the lightest thing that mends it.
#include <map>
#include <string>

#include "platform/clock.hpp"
#include "platform/described.hpp"
#include "platform/embedded.hpp"
#include "platform/file.hpp"
#include "platform/text.hpp"

namespace requal {
EmbeddedFiles built_in_faults();
}

namespace requal::health {

BOOST_DEFINE_ENUM_CLASS(Severity, info, warning, critical)
// Lightest first.
BOOST_DEFINE_ENUM_CLASS(Fix, none, reboot, reprovision, migrate)

struct Fault {
  std::string name;  // xid-79, sxid-20034, hung-task
  std::string mnemonic;
  std::string text;
  Severity severity = Severity::warning;
  Fix fix = Fix::none;
  bool hardware = false;   // it is evidence against the part
  bool secondary = false;  // it is the root cause only where its part shows nothing else
  Strings follows;         // faults of other parts that can cause it
  // It calls for its fix only once it has come so often. Until then, a quiet one is no alert at
  // all.
  int times = 1;
  double within_s = 0;
  bool quiet = false;
  bool latches = false;      // once it has come so often, it stands as a fatal event does
  double lull_s = 0;         // a condition ends only once it has not held for so long
  double lasts_s = 0;        // and a condition only once it has held so long
  double grace_s = 0;        // after a boot, in which it counts for nothing
  Strings checks;            // that the validation of a host which it emptied adds, or makes longer
  bool never_muted = false;  // by a maintenance window
  bool loses_device = false;  // which only a power cycle may bring back
  bool known = true;
};
BOOST_DESCRIBE_STRUCT(Fault, (),
                      (name, mnemonic, text, severity, fix, hardware, secondary, follows, times,
                       within_s, quiet, latches, lull_s, lasts_s, grace_s, checks, never_muted,
                       loses_device, known))

// A site's changes to the catalog.
struct SiteFaults {
  std::string file;
  std::string text;
};
BOOST_DESCRIBE_STRUCT(SiteFaults, (), (file, text))

// From `file`, or else from $REQUAL_CATALOG; none if both are empty. Throws InputError.
SiteFaults read_site_faults(const fs::path& file = {});

class FaultCatalog {
 public:
  // Throws InputError.
  explicit FaultCatalog(const SiteFaults& site = {});

  // One that it lacks is a warning that is not `known`.
  [[nodiscard]] Fault find(const std::string& name) const;
  // In which a condition of the hardware need not last.
  [[nodiscard]] FaultCatalog with_no_wait_for_hardware() const;
  [[nodiscard]] const std::map<std::string, Fault>& entries() const { return entries_; }

 private:
  void read(std::string_view text, const std::string& file, bool may_add_names);
  [[nodiscard]] Fault blank(const std::string& name) const;

  std::map<std::string, Fault> entries_;
  Strings sxid_checks_;  // of any SXid that names none, even one that the catalog lacks
};

}  // namespace requal::health
