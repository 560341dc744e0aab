#include "orchestrator/validation/seating.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "harness/fabric_settings.hpp"
#include "harness/rail_network.hpp"
#include "platform/digest.hpp"
#include "platform/error.hpp"
#include "platform/json.hpp"

namespace requal {
namespace {

// A member has a run of ports: one for the group, and one for each rail. All are below those that
// Linux gives out. They differ between members, since one machine can be several Slurm nodes.
constexpr int kFirstGroupPort = 21'000;
constexpr int kPortsAMember = 40;
constexpr int kRunsOfPorts = 256;

}  // namespace

std::string check_for(GroupLoad load) {
  return load == GroupLoad::rdma         ? "ib-peer"
         : load == GroupLoad::collective ? "nccl-cluster"
                                         : "gpu-training";
}

void seat_order(Order& order, const GroupSeat& seat, const AddressOf& address_of,
                Seconds lateness) {
  const auto endpoint_of = [&](int member, int offset) {
    const int run = seat.addresses.at(member) % kRunsOfPorts;
    return Endpoint{address_of(member),
                    static_cast<uint16_t>(kFirstGroupPort + (run * kPortsAMember) + offset)};
  };
  Job& job = order.job;
  const std::vector<CheckJob> models = job.checks;
  Strings tested;
  for_each_enumerator<GroupLoad>(
      [&](GroupLoad load, const char*) { tested.push_back(check_for(load)); });
  std::erase_if(job.checks, [&](const CheckJob& check) { return is_one_of(check.name, tested); });
  std::erase_if(job.header.criteria.checks, [&](const PlannedCheck& check) {
    return is_one_of(check.name, tested) &&
           std::ranges::none_of(seat.tests, [&](const SeatTest& test) {
             return check_for(test.load) == check.name;
           });
  });
  for (PlannedCheck& check : job.header.criteria.checks) {
    check.with_peer = check.with_peer || is_one_of(check.name, tested);
  }
  for (const SeatTest& test : seat.tests) {
    CheckJob& check =
        job.checks.emplace_back(*std::ranges::find(models, check_for(test.load), &CheckJob::name));
    check.with_peer = check.exclusive = true;
    check.step = test.step;
    check.group = {
        endpoint_of(test.members.front(), 1), static_cast<int>(test.members.size()),
        static_cast<int>(std::ranges::find(test.members, seat.index) - test.members.begin()),
        fmt::format("{} {}", seat.secret, test.step)};
  }
  job.gathering = {
      .group = {endpoint_of(0, 0), static_cast<int>(seat.hosts.size()), seat.index, seat.secret},
      .steps = seat.steps,
      .arrival_s = lateness.count() + job.checks.back().settings.at(kRendezvousLimit.name),
      .step_s = std::ranges::max(models, {}, &CheckJob::deadline_s).deadline_s + 60,
      .address = seat.addresses.at(seat.index)};
  job.header.group = seat.hosts;
  order.seat = seat;
  order.lacks_peer = false;
  order.fingerprint = content_id(order.fingerprint + encode(seat));
}

AddressOf guest_addresses(const Fabric& fabric, const GroupSeat& seat) {
  if (fabric.address_file.empty()) {
    return [seat](int member) { return group_address(seat.addresses.at(member), 0); };
  }
  return [seat, file = fabric.address_file,
          table = read_address_table(fabric.address_file)](int member) {
    const auto rails = table.find(lower(seat.hosts.at(member)));
    if (rails == table.end()) {
      throw InputError(fmt::format("{} has no address for {}", file, seat.hosts.at(member)));
    }
    return rails->second.at(0).address;
  };
}

}  // namespace requal
