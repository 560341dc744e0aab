#pragma once
// Makes a host's job its part in a group's.
#include <functional>

#include "orchestrator/store/group_seat.hpp"
#include "orchestrator/validation/order.hpp"

namespace requal {

std::string check_for(GroupLoad load);

// Where the others reach the member at this place in the group.
using AddressOf = std::function<std::string(int member)>;

// The order's job has each check of the seat once, and gets it once for each test instead.
// `lateness` is how long after the first member the last may come.
void seat_order(Order& order, const GroupSeat& seat, const AddressOf& address_of, Seconds lateness);

// On its first rail, in a test VM. Throws InputError if the site's table leaves a member out.
AddressOf guest_addresses(const Fabric& fabric, const GroupSeat& seat);

}  // namespace requal
