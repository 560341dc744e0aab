#pragma once
#include <string>
#include <vector>

#include "harness/kit/patterns.hpp"

namespace requal {

struct MemoryStep {
  std::string test;  // whose pattern this step verifies, or moves
  Sweep sweep;
  bool rests_first = false;  // memory is left alone for a while, to let weak cells fade
};

// own-address, walking-bits, moving-inversions, block-move, modulo-20, random, bit-fade
std::vector<std::string> memory_test_names();

// The named tests as one chain. Each step verifies what the one before it wrote while it writes the
// next pattern, so memory is read and written on every pass. The first step only writes.
// `block_words` is a power of two, and no less than a line.
std::vector<MemoryStep> memory_steps(const std::vector<std::string>& tests, uint64_t seed,
                                     uint64_t block_words);

}  // namespace requal
