#pragma once
// Management queries through one local port, several at a time. All of them are Gets.
#include <functional>
#include <string>
#include <vector>

#include <infiniband/mad.h>

namespace requal::fabric {

class MadPort {
 public:
  // The attribute's bytes, or null if no good answer came.
  using Answered = std::function<void(uint8_t* data)>;

  // Throws std::runtime_error.
  MadPort(const std::string& device, int port);
  MadPort(const MadPort&) = delete;
  MadPort& operator=(const MadPort&) = delete;
  ~MadPort();

  // These two only queue a query. An answer may queue more.
  void ask_counters(int lid, unsigned attribute, int port, Answered answered);
  void ask_switch(const ib_portid_t& path, unsigned attribute, unsigned modifier,
                  Answered answered);
  // Until all are answered, or have timed out. Throws std::runtime_error.
  void finish();

 private:
  struct Query {
    ib_portid_t to{};
    int management_class = 0;
    unsigned attribute = 0;
    unsigned argument = 0;
    Answered answered;
  };

  void send(Query& query, uint32_t number) const;

  int fd_;
  int counter_agent_;
  int switch_agent_;
  std::vector<Query> queued_;
};

}  // namespace requal::fabric
