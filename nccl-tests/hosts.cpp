#include "nccl-tests/hosts.hpp"

#include <fmt/format.h>

#include "harness/kit/rendezvous.hpp"
#include "nccl-tests/element_kernels.hpp"
#include "platform/identity.hpp"
#include "platform/json.hpp"

namespace requal::nccl {
namespace {

struct Introduction {
  std::string host;
  int gpus = 0;
  std::string group_id;  // all take host 0's, and its load
  Load load;
};
BOOST_DESCRIBE_STRUCT(Introduction, (), (host, gpus, group_id, load))

Team team_among(const std::vector<Introduction>& hosts, int own_index, const Parts& gpus) {
  Team team{.name = "all", .gpus = gpus, .group_id = hosts.front().group_id};
  for (int index = 0; index < std::ssize(hosts); ++index) {
    const Introduction& host = hosts[index];
    if (host.gpus < 1 || host.gpus > static_cast<int>(kMostRanks) - team.ranks) {
      throw std::runtime_error(
          fmt::format("host {} ({}) has {} GPUs that can take part; each needs one, and a group "
                      "has at most {}",
                      index, host.host, host.gpus, kMostRanks));
    }
    // A limit holds for one size, and each host has its own profile.
    if (host.load.largest_bytes != hosts.front().load.largest_bytes ||
        host.load.width != hosts.front().load.width) {
      throw std::runtime_error(
          fmt::format("host {} ({}) has another size or width than host 0", index, host.host));
    }
    team.first_rank += index < own_index ? host.gpus : 0;
    team.ranks += host.gpus;
  }
  return team;
}

}  // namespace

Trial run_across_hosts(const CheckContext& context, const CollectiveCheck& check,
                       const Load& load) {
  const HostGroup& group = context.group();
  const Seconds patience(context.setting(kRendezvousLimit));
  Rendezvous rendezvous(group, patience);
  const std::vector<Introduction> hosts =
      rendezvous.share_value(Introduction{this_host_name(), static_cast<int>(check.gpus().size()),
                                          group.index == 0 ? nvidia::new_group_id() : "", load},
                             patience);
  const Trial here = check.run(team_among(hosts, group.index, check.gpus()), hosts.front().load);
  Trial whole{.load = here.load};
  int index = 0;
  for (const std::vector<Member>& members : rendezvous.share_value(here.members, patience)) {
    for (Member member : members) {
      if (index != group.index) {
        member.host = fmt::format("host {}, {}", index, printable(hosts[index].host, 100));
      }
      whole.members.push_back(std::move(member));
    }
    ++index;
  }
  return whole;
}

}  // namespace requal::nccl
