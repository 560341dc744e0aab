#include "health/fabric/mad_port.hpp"

#include <array>
#include <cstring>
#include <map>

#include <fmt/format.h>
#include <infiniband/umad.h>

namespace requal::fabric {
namespace {

// A switch's processor answers them one by one, and drops subnet management's if they pile up.
constexpr size_t kQueriesAtOnce = 8;
constexpr int kTimeoutMs = 250;
constexpr int kRetries = 2;
// The kernel reports each timeout itself, well within this.
constexpr int kLongestSilenceMs = 10'000;
constexpr int kDataOffset = 64;

using Packet = std::array<uint8_t, sizeof(ib_user_mad) + IB_MAD_SIZE>;

}  // namespace

MadPort::MadPort(const std::string& device, int port)
    : fd_(umad_open_port(device.c_str(), port)),
      counter_agent_(umad_register(fd_, IB_PERFORMANCE_CLASS, 1, 0, nullptr)),
      switch_agent_(umad_register(fd_, IB_SMI_DIRECT_CLASS, 1, 0, nullptr)) {
  if (fd_ < 0) {
    throw std::runtime_error(
        "it cannot be opened for management: that needs root, and the kernel module ib_umad");
  }
  if (counter_agent_ < 0 || switch_agent_ < 0) {
    umad_close_port(fd_);
    throw std::runtime_error("it may send no management packets, as a virtual function may not");
  }
}

MadPort::~MadPort() { umad_close_port(fd_); }

void MadPort::ask_counters(int lid, unsigned attribute, int port, Answered answered) {
  ib_portid_t to{};
  ib_portid_set(&to, lid, 1, IB_DEFAULT_QP1_QKEY);
  queued_.push_back(
      {to, IB_PERFORMANCE_CLASS, attribute, static_cast<unsigned>(port), std::move(answered)});
}

void MadPort::ask_switch(const ib_portid_t& path, unsigned attribute, unsigned modifier,
                         Answered answered) {
  queued_.push_back({path, IB_SMI_DIRECT_CLASS, attribute, modifier, std::move(answered)});
}

void MadPort::send(Query& query, uint32_t number) const {
  const bool is_of_counters = query.management_class == IB_PERFORMANCE_CLASS;
  std::array<uint8_t, IB_PC_DATA_SZ> data{};
  ib_rpc_t call{};
  call.mgtclass = query.management_class;
  call.method = IB_MAD_METHOD_GET;
  call.attr = {query.attribute, is_of_counters ? 0 : query.argument};
  call.trid = number;
  call.dataoffs = kDataOffset;
  call.datasz = is_of_counters ? IB_PC_DATA_SZ : IB_SMP_DATA_SIZE;
  if (is_of_counters) {
    mad_set_field(data.data(), 0, IB_PC_PORT_SELECT_F, query.argument);
  }
  alignas(ib_user_mad) Packet packet{};
  if (mad_build_pkt(packet.data(), &call, &query.to, nullptr, data.data()) < 0 ||
      umad_send(fd_, is_of_counters ? counter_agent_ : switch_agent_, packet.data(), IB_MAD_SIZE,
                kTimeoutMs, kRetries) < 0) {
    throw std::runtime_error("a management packet could not be sent");
  }
}

void MadPort::finish() {
  std::map<uint32_t, Answered> awaited;
  while (!queued_.empty() || !awaited.empty()) {
    while (!queued_.empty() && awaited.size() < kQueriesAtOnce) {
      const auto number = static_cast<uint32_t>(mad_trid());
      send(queued_.back(), number);
      awaited.emplace(number, std::move(queued_.back().answered));
      queued_.pop_back();
    }
    alignas(ib_user_mad) Packet packet{};
    int length = IB_MAD_SIZE;
    if (const int agent = umad_recv(fd_, packet.data(), &length, kLongestSilenceMs); agent < 0) {
      throw std::runtime_error(fmt::format("its answers stopped: {}", std::strerror(-agent)));
    }
    auto* mad = static_cast<uint8_t*>(umad_get_mad(packet.data()));
    // The kernel has its own use for the upper half.
    const auto entry =
        awaited.extract(static_cast<uint32_t>(mad_get_field64(mad, 0, IB_MAD_TRID_F)));
    if (entry) {
      const bool is_good =
          umad_status(packet.data()) == 0 && mad_get_field(mad, 0, IB_DRSMP_STATUS_F) == 0;
      entry.mapped()(is_good ? mad + kDataOffset : nullptr);
    }
  }
}

}  // namespace requal::fabric
