#pragma once
// What happened in a run, with no opinion on it.
#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "results/criteria.hpp"
#include "results/part.hpp"

namespace requal {

using Value = std::variant<double, bool, std::string>;
std::string format_value(const Value& value, const std::string& unit);

BOOST_DEFINE_ENUM_CLASS(Comparison, equal, not_equal, less_than, less_than_or_equal, greater_than,
                        greater_than_or_equal, regex_match, regex_no_match, in_set, not_in_set)

// What a check itself demands of a value. Unlike a limit, it is not measured again.
struct Requirement {
  Comparison comparison = Comparison::equal;
  std::vector<Value> values;  // one, except for sets and patterns
};

struct Measurement {
  std::string part;
  std::string name;
  Value value;
  std::string unit;
  std::vector<Requirement> requirements;
};

// `fail` is evidence against the part. `unknown` says why the check could not tell.
BOOST_DEFINE_ENUM_CLASS(DiagnosisType, pass, fail, unknown)

struct Diagnosis {
  std::string part;
  DiagnosisType type = DiagnosisType::unknown;
  std::string code;
  std::string message;
};

// A fault of the check or the harness, never of a part.
struct Problem {
  std::string symptom;
  std::string message;
};

// Measurements in words that mean something to the judge or the reports.
namespace fact {
// Only a GPU's driver knows these, so a check gives them where the survey could not.
inline constexpr const char* kSerial = "serial";
inline constexpr const char* kUuid = "uuid";
inline constexpr const char* kModel = "model";
inline constexpr const char* kFirmware = "firmware";
inline constexpr const char* kSlot = "slot";
inline constexpr const char* kCapacity = "capacity";  // of a drive, in bytes
// Equal for two parts that went wrong in just the same way.
inline constexpr const char* kSignature = "corruption_signature";
inline constexpr const char* kSeed = "seed";
}  // namespace fact

// In a measurement's name, sets off a size or a peer: "all_reduce:4096", "bandwidth:gpu3".
inline constexpr char kDetailMark = ':';

namespace fault {
inline constexpr const char* kDataCorrupted = "data-corrupted";
inline constexpr const char* kWrongResult = "wrong-result";
inline constexpr const char* kOffTheBus = "part-off-the-bus";
inline constexpr const char* kRdmaFailed = "rdma-failed";
}  // namespace fault

namespace symptom {
inline constexpr const char* kCouldNotCheck = "could-not-check";
inline constexpr const char* kLibraryMissing = "library-missing";
// A part that nothing asks for and that is not in service, such as a port with no cable.
inline constexpr const char* kUnused = "part-unused";
inline constexpr const char* kPeerUnreachable = "peer-unreachable";
// A member of a group met no other; or it did, and another was missing or unfit.
inline constexpr const char* kGroupUnreachable = "group-unreachable";
inline constexpr const char* kGroupBroken = "group-broken";
// A drive that waits for a person: one with a password, and one with data of unknown origin.
inline constexpr const char* kDriveLocked = "drive-locked";
inline constexpr const char* kUnknownContents = "unknown-contents";
// After these a host can no longer be trusted, though no part is to blame.
inline constexpr const char* kHung = "check-hung";
inline constexpr const char* kCrashed = "check-crashed";
inline constexpr const char* kGarbage = "check-unreadable";
inline constexpr const char* kFlooded = "check-flooded";
inline constexpr const char* kVmCrashed = "vm-crashed";
inline constexpr const char* kVmSilent = "vm-silent";
}  // namespace symptom

// Says something that a reader should know was not checked.
struct Caveat {
  std::string message;
};

struct Remark {
  std::string message;
};

struct RawFile {
  std::string name;
};

struct AttemptStart {
  std::string check;
};

struct AttemptScope {
  int number = 1;
  bool alone = false;  // nothing else ran on the machine
  Strings parts;
  Strings partners;  // that the load needs, and that it proves nothing of
};
BOOST_DESCRIBE_STRUCT(AttemptScope, (), (number, alone, parts, partners))

BOOST_DEFINE_ENUM_CLASS(Completion, complete, error, skip)

struct AttemptEnd {
  Completion completion = Completion::error;
};

// One thing that is said about an attempt. Each is one OCP test step artifact.
using Report = std::variant<AttemptStart, AttemptScope, Measurement, Diagnosis, Problem, Caveat,
                            Remark, RawFile, AttemptEnd>;

// One start of one check's program, on some parts.
struct Attempt {
  std::string id;
  std::string check;
  AttemptScope scope;
  int64_t started_ms = 0;
  int64_t ended_ms = 0;
  bool ended = false;
  bool complete = false;
  std::vector<Measurement> measurements;
  std::vector<Diagnosis> diagnoses;
  std::vector<Problem> problems;
  Strings caveats;
  Strings raw_files;
};

// Something in the host's set-up that can make sound parts slow.
struct Skew {
  std::string cause;
  Strings checks;  // empty if it weighs on all
  Strings parts;   // the same
};
BOOST_DESCRIBE_STRUCT(Skew, (), (cause, checks, parts))

// How the paths between two hosts fared in one run. A path is a rail under one check, or all that a
// check of whole hosts uses. One that settled nothing is in neither list.
struct Pairing {
  std::string host;
  std::string peer;
  std::string run_id;
  Strings sound;
  Strings failed;
};
BOOST_DESCRIBE_STRUCT(Pairing, (), (host, peer, run_id, sound, failed))

// What is known before the first check starts.
struct RunHeader {
  int format = 1;
  std::string id;
  std::string host;
  bool in_vm = false;
  bool emulated = false;
  std::string image;
  bool surveyed = false;    // without a survey, an absent part proves nothing
  std::string surveyed_on;  // this machine's own name, where a host's record stands for it
  Parts parts;
  Parts last_seen;  // from earlier surveys, to name what is now missing
  Criteria criteria;
  std::vector<Skew> skews;
  std::string peer;               // the host at the far end of its rails
  std::vector<Pairing> pairings;  // the runs that led to this one
  Strings group;                  // all hosts of a run of several, in their order
};
BOOST_DESCRIBE_STRUCT(RunHeader, (),
                      (format, id, host, in_vm, emulated, image, surveyed, surveyed_on, parts,
                       last_seen, criteria, skews, peer, pairings, group))

struct RunRecord {
  RunHeader header;
  int64_t started_ms = 0;
  int64_t ended_ms = 0;
  bool ended = false;
  std::vector<Attempt> attempts;
  std::vector<Problem> problems;  // of the run as a whole: an abort, a lost VM

  void add(const std::string& attempt_id, const Report& report, int64_t at_ms);
  [[nodiscard]] double bytes_written_to(const std::string& part) const;
};

// Builds a visitor for std::visit from lambdas.
template <class... Handlers>
struct Overloaded : Handlers... {
  using Handlers::operator()...;
};
template <class... Handlers>
Overloaded(Handlers...) -> Overloaded<Handlers...>;

}  // namespace requal
