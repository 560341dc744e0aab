#pragma once
// Deliveries that are being accepted, or have been.
#include "orchestrator/store/campaign_records.hpp"

namespace requal {

// One line of a packing list. What is empty is not compared.
struct PackedPart {
  std::string host;
  std::string kind;
  std::string serial;
  std::string model;
  std::string firmware;
};
BOOST_DESCRIBE_STRUCT(PackedPart, (), (host, kind, serial, model, firmware))

BOOST_DEFINE_ENUM_CLASS(AcceptanceStage, inventory, map, burn_in, groups, report, done)

// How one host fared in one stage's campaign. It is copied here, since members are dropped in time.
struct StageResult {
  MemberState state = MemberState::waiting;
  std::string reason;
  std::optional<int64_t> ticket;
  Strings runs;

  [[nodiscard]] bool has_passed() const {
    return state == MemberState::passed || state == MemberState::marginal;
  }
};
BOOST_DESCRIBE_STRUCT(StageResult, (), (state, reason, ticket, runs))

struct AcceptedHost {
  std::string name;
  bool is_due = true;  // in this pass
  int pass = 0;        // that last covered it
  StageResult inventory;
  StageResult burn_in;
  StageResult groups;
  std::optional<int> bad_rail;  // that the groups blamed
  Strings serials;              // of the parts that had the burn-in
  // These two are as the last document that covered it has them.
  Verdict verdict = Verdict::inconclusive;
  int64_t judged_ms = 0;
};
BOOST_DESCRIBE_STRUCT(AcceptedHost, (),
                      (name, is_due, pass, inventory, burn_in, groups, bad_rail, verdict, serials,
                       judged_ms))

struct Acceptance {
  std::string name;
  CampaignSpec spec;  // its scope and budgets, and the burn-in's plan
  std::vector<PackedPart> packing_list;
  int pass = 1;
  AcceptanceStage stage = AcceptanceStage::inventory;
  int64_t stage_ms = 0;
  int64_t campaign = 0;                  // of that stage; 0 until it has begun
  std::vector<int64_t> group_campaigns;  // of each pass that had one
  bool retests_fabric = false;           // so groups cover all hosts in this pass
  bool is_cancelled = false;
  std::string started_by;
  int64_t started_ms = 0;
  std::vector<AcceptedHost> hosts;

  [[nodiscard]] bool is_open() const { return stage < AcceptanceStage::done; }
};
BOOST_DESCRIBE_STRUCT(Acceptance, (),
                      (name, spec, packing_list, pass, stage, stage_ms, campaign, group_campaigns,
                       retests_fabric, is_cancelled, started_by, started_ms, hosts))

class AcceptanceBook : public Book {
 public:
  using Book::Book;

  std::optional<Acceptance> find(const std::string& name);
  // By name.
  Strings names(bool only_open);
  void save(const Acceptance& acceptance);
  // As JSON. It is that of the last pass that ended; empty if none has.
  std::string document(const std::string& name);
  void save_document(const std::string& name, const std::string& document);
};

}  // namespace requal
