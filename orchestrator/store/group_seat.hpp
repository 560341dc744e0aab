#pragma once
// One host's part in a run of several hosts.
#include "platform/described.hpp"
#include "platform/text.hpp"

namespace requal {

// By ib-peer, nccl-cluster and gpu-training.
BOOST_DEFINE_ENUM_CLASS(GroupLoad, rdma, collective, training)

// The members of a group wait for each other before each step. A host has at most one test in each.
struct SeatTest {
  int step = 0;
  GroupLoad load = GroupLoad::rdma;
  std::vector<int> members;  // by their place in the group; the first leads

  bool operator==(const SeatTest&) const = default;
};
BOOST_DESCRIBE_STRUCT(SeatTest, (), (step, load, members))

struct GroupSeat {
  std::string id;  // of the group; letters, digits and '-'
  int number = 0;  // of the group, in its campaign
  std::string secret;
  Strings hosts;
  Strings keys;                // of each host's attempt
  std::vector<int> addresses;  // each host's number, which no other group has at the same time
  int index = 0;
  int steps = 0;
  std::vector<SeatTest> tests;  // its own, in order

  bool operator==(const GroupSeat&) const = default;
};
BOOST_DESCRIBE_STRUCT(GroupSeat, (),
                      (id, number, secret, hosts, keys, addresses, index, steps, tests))

}  // namespace requal
