#pragma once
// What the routes of the fleet and of its hosts share.
#include "orchestrator/server/api/route.hpp"

namespace requal::api {

Routes fleet_routes();
Routes host_view_routes();
Routes inventory_routes();
Routes permit_routes();
Routes tenancy_routes();

// The one that the path names. Throws Refusal.
Host host_for(const Call& call, Transaction& store);
// "12.rest" as its number and its rest; 0 and nothing for an empty one. Throws Refusal.
std::pair<int64_t, std::string> split_cursor(const std::string& cursor);

}  // namespace requal::api
