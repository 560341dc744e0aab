#pragma once
#include <cstdint>
#include <memory>
#include <span>

#include "ib-tests/rail.hpp"

namespace requal::ib {

BOOST_DEFINE_ENUM_CLASS(Verb, write, read, send)

// Moves bytes from one buffer to another.
class Transport {
 public:
  virtual ~Transport() = default;
  virtual std::span<uint64_t> source() = 0;
  virtual std::span<uint64_t> destination() = 0;
  virtual void move(Verb verb, size_t bytes) = 0;
};

// Two reliable queue pairs on one port, joined to each other through libibverbs.
std::unique_ptr<Transport> open_loopback(const Rail& rail, size_t buffer_bytes);

// Moves `bytes` made from `seed`, and throws PartFault unless those, and no others, arrived.
void verify_transfer(Transport& transport, Verb verb, size_t bytes, uint64_t seed);

}  // namespace requal::ib
