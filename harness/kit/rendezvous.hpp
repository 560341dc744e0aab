#pragma once
#include <vector>

#include "harness/kit/definition.hpp"
#include "platform/json.hpp"
#include "platform/line_stream.hpp"

namespace requal {

// All that hosts need of MPI here: each says one line, and hears every host's. Host 0 relays them.
// It trusts whoever connects, as NCCL's own set-up does. Throws std::runtime_error, which names the
// hosts that were not heard from.
class Rendezvous {
 public:
  Rendezvous(const HostGroup& group, Seconds patience);

  // By the hosts' index.
  Strings share(const std::string& line, Seconds patience);
  template <class T>
  std::vector<T> share_value(const T& own, Seconds patience) {
    std::vector<T> all;
    for (const std::string& line : share(encode(own), patience)) {
      all.push_back(decode<T>(line));
    }
    return all;
  }

 private:
  void gather(Seconds patience);
  Strings relay(const std::string& line, const Deadline& deadline);

  HostGroup group_;
  std::map<int, LineStream> others_;
};

}  // namespace requal
