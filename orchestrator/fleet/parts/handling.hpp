#pragma once
// What people do to parts and spares. Each function works inside the caller's transaction, and
// throws InputError before it has changed anything.
#include "orchestrator/store/part_records.hpp"

namespace requal {

// What is empty is left as it is.
struct PartDetails {
  std::string serial;
  std::string kind;
  std::string model;
  std::string vendor;
  std::string warranty_end;
  std::string location;
  std::string note;
};
BOOST_DESCRIBE_STRUCT(PartDetails, (), (serial, kind, model, vendor, warranty_end, location, note))

struct PartReason {
  std::string reason;
};
BOOST_DESCRIBE_STRUCT(PartReason, (), (reason))

struct BenchTest {
  std::string result;  // "pass" or "fail"
  std::string note;
};
BOOST_DESCRIBE_STRUCT(BenchTest, (), (result, note))

struct Fitting {
  std::string host;
  std::string position;
};
BOOST_DESCRIBE_STRUCT(Fitting, (), (host, position))

struct StockMinimum {
  std::string kind;
  std::string model;  // empty for all of the kind together
  int minimum = 0;
};
BOOST_DESCRIBE_STRUCT(StockMinimum, (), (kind, model, minimum))

PartRecord known_part(Transaction& transaction, const std::string& serial);
// The part's record, or a new one, with these details. It is not saved. `stored` is given the
// record as it was, if there is one.
PartRecord with_details(Transaction& transaction, const PartDetails& details,
                        std::optional<PartRecord>& stored);
// Whether a person's word for a place in a host means where `part` is. "PSU 2" is a psu's "2".
bool is_at(const PartRecord& part, const std::string& position);

// Adds a part to the inventory, or changes its details.
PartRecord set_part(Transaction& transaction, const PartDetails& details);
// From now on it fails any host that it is seen in.
PartRecord condemn_part(Transaction& transaction, const std::string& serial, const PartReason& why);
// It must pass again before it counts as a spare.
PartRecord clear_part(Transaction& transaction, const std::string& serial, const PartReason& why);
// From its host or from the spares.
PartRecord remove_part(Transaction& transaction, const std::string& serial, const PartReason& why);

// One that comes out of a host keeps its pass.
PartRecord add_spare(Transaction& transaction, const PartDetails& details);
PartRecord test_spare(Transaction& transaction, const std::string& serial, const BenchTest& test);
PartRecord use_spare(Transaction& transaction, const std::string& serial, const Fitting& fitting);
StockLevel set_minimum(Transaction& transaction, const StockMinimum& wanted);

// From a person's words; those that are empty let all through.
PartFilter part_filter(Transaction& transaction, const std::string& host, const std::string& kind,
                       const std::string& state, bool only_faulty);
// Past the filter's limit too.
std::vector<PartRecord> all_parts(Transaction& transaction, PartFilter filter);

}  // namespace requal
