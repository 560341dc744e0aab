#pragma once
#include "orchestrator/store/acceptance_records.hpp"

namespace requal::api {

struct AcceptanceOrder {
  CampaignSpec spec;
  std::optional<std::string> packing_list;  // as CSV; one that is not given stays as it was
  std::string file;                         // for errors to name
};
BOOST_DESCRIBE_STRUCT(AcceptanceOrder, (), (spec, packing_list, file))

struct AcceptanceStatus {
  std::string name;
  int pass = 0;
  AcceptanceStage stage = AcceptanceStage::inventory;
  int64_t hosts = 0;
  Strings due;           // in this pass
  int64_t campaign = 0;  // of its stage
  bool is_paused = false;
  std::string progress;
};
BOOST_DESCRIBE_STRUCT(AcceptanceStatus, (),
                      (name, pass, stage, hosts, due, campaign, is_paused, progress))

}  // namespace requal::api
