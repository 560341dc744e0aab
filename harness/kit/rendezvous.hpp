#pragma once
#include <vector>

#include "harness/kit/definition.hpp"
#include "platform/json.hpp"
#include "platform/line_stream.hpp"

namespace requal {

// All that hosts need of MPI here: each says one line, and hears every host's. Host 0 relays them.
// Only a host that proves the group's secret is let in. Throws std::runtime_error, which names the
// hosts that were not heard from.
class Rendezvous {
 public:
  Rendezvous(HostGroup group, Seconds patience, std::stop_token stop = {});

  [[nodiscard]] bool has_met_any() const { return !others_.empty(); }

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
  void call_leader(Seconds patience);
  std::optional<std::string> hear(LineStream& stream, const Deadline& deadline) const;
  Strings relay(const std::string& line, const Deadline& deadline);

  HostGroup group_;
  std::stop_token stop_;
  std::map<int, LineStream> others_;
};

}  // namespace requal
