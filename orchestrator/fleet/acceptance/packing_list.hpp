#pragma once
// What the vendor says was delivered, against what the hosts have.
#include <set>

#include "orchestrator/store/acceptance_records.hpp"

namespace requal::acceptance {

// From CSV. Throws InputError, naming `file` and each bad line.
std::vector<PackedPart> parse_packing_list(std::string_view csv, const std::string& file);

// `found` is where there is no list for its kind, and `unread` where it shows no serial.
BOOST_DEFINE_ENUM_CLASS(Match, as_listed, found, unread, not_listed, missing, differs)

struct PartLine {
  std::string kind;
  std::string name;
  std::string serial;
  std::string model;
  std::string firmware;
  Match match = Match::found;
  std::string note;  // what the list has instead

  [[nodiscard]] bool is_wrong() const { return match >= Match::not_listed; }
};
BOOST_DESCRIBE_STRUCT(PartLine, (), (kind, name, serial, model, firmware, match, note))

class PackingList {
 public:
  // `batch` has the parts of each host that was surveyed, with no match yet.
  PackingList(std::vector<PackedPart> listed,
              const std::map<std::string, std::vector<PartLine>>& batch);

  // With a line for each that is listed for the host, and is in none.
  [[nodiscard]] std::vector<PartLine> compare(const std::string& host) const;
  // Those that are listed for no host of the batch, and were found in none.
  [[nodiscard]] std::vector<PackedPart> left_over() const;

 private:
  [[nodiscard]] PartLine compare(const std::string& host, PartLine line) const;

  std::vector<PackedPart> listed_;
  const std::map<std::string, std::vector<PartLine>>& batch_;
  std::map<std::string, const PackedPart*> by_serial_;
  std::multimap<std::string, const PackedPart*> by_host_;
  std::map<std::string, std::string> found_in_;  // hosts, by serial
  std::set<std::string> listed_kinds_;
};

}  // namespace requal::acceptance
