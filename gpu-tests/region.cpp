#include "gpu-tests/region.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "gpu-tests/memory_kernels.hpp"
#include "nvidia/error.hpp"

namespace requal::gpu {
namespace {

// The driver needs a little for page tables, and for a kernel's first launch.
constexpr double kRegionShareOfFree = 0.99;
constexpr uint64_t kFinestDivision = 256;

uint64_t in_grains(uint64_t bytes) { return bytes / Region::kGrainBytes * Region::kGrainBytes; }

}  // namespace

Region::Region(Gpu& gpu, uint64_t bytes) : gpu_(gpu), bytes_(bytes) {
  pieces_.emplace_back(gpu.device(), bytes);
}

Region::Region(Gpu& gpu) : gpu_(gpu) {
  const uint64_t wanted = in_grains(static_cast<uint64_t>(
      kRegionShareOfFree * static_cast<double>(gpu.device().memory().free_bytes)));
  const uint64_t least = std::max(wanted / kFinestDivision, kGrainBytes);
  for (uint64_t piece = wanted; piece >= least; piece = std::min(piece, wanted - bytes_)) {
    try {
      pieces_.emplace_back(gpu.device(), piece);
      bytes_ += piece;
    } catch (const nvidia::OutOfMemory&) {
      piece = in_grains(piece / 2);
    }
  }
}

void Region::sweep(const Sweep& sweep) {
  uint64_t first = 0;
  for (const nvidia::Buffer& piece : pieces_) {
    const uint64_t words = piece.bytes() / kWordBytes;
    gpu_.launch(SweepMemory{
        .base = piece.address(), .range = {first, words}, .sweep = sweep, .tally = gpu_.tally()});
    first += words;
  }
}

Tally Region::take_tally(const Sweep& sweep) {
  return gpu_.take_tally(sweep.verifies ? bytes_ / kWordBytes : 0);
}

void Region::prove_detector(uint64_t seed) {
  const Pattern pattern{Shape::random, seed};
  const uint64_t word = scramble(seed, 0) % (bytes_ / kWordBytes);
  const Sweep verify{.expect = pattern};
  sweep({.verifies = false, .write = pattern});
  gpu_.flip_bit(address_of(word), scramble(seed, 1) % 64);
  sweep(verify);
  gpu_.expect_planted(take_tally(verify), word);
}

Address Region::address_of(uint64_t word) const {
  uint64_t offset = word * kWordBytes;
  for (const nvidia::Buffer& piece : pieces_) {
    if (offset < piece.bytes()) {
      return piece.address() + offset;
    }
    offset -= piece.bytes();
  }
  return 0;
}

std::string Region::describe(const Tally& tally, uint64_t seed) const {
  return describe_wrong(tally,
                        fmt::format("address {:#x} (offset {:#x})", address_of(tally.first.index),
                                    tally.first.index * kWordBytes),
                        seed);
}

}  // namespace requal::gpu
