#pragma once
// Memory patterns and the sweeps that write and verify them, free of any one processor. `Word` is
// uint64_t or a vector of them. `Memory` has load<Word>(index) and store(index, word), so a test
// can put a simulated fault under the very code that runs on hardware.
#include <cstdint>

#ifdef __CUDACC__
#define REQUAL_PORTABLE __host__ __device__ __forceinline__
#else
#define REQUAL_PORTABLE inline __attribute__((always_inline))
#endif

namespace requal {

enum class Shape : uint32_t { solid, own_address, walking_bit, modulo, random };

inline constexpr uint64_t kModulus = 20;
// No vector is longer than a cache line, or crosses one.
inline constexpr uint64_t kWordsPerLine = 8;

struct Pattern {
  Shape shape = Shape::solid;
  uint64_t seed = 0;
  uint64_t flip = 0;  // all ones for the complement
};

struct Sweep {
  bool verifies = true;
  bool descending = false;
  Pattern expect;
  Pattern write;
  // In words, a power of two. `swap` trades each block with its neighbour instead of writing a
  // pattern, and `swapped` says that the sweep before this one did.
  uint64_t swap = 0;
  uint64_t swapped = 0;
};

// The words to test, in whole lines. Their numbers in patterns start at `first`, so no two ranges
// hold the same.
struct Range {
  uint64_t first = 0;
  uint64_t words = 0;
};

// The pattern of the words at `places` in the line that starts with word number `line`. All that is
// costly depends on the line alone, and so is worked out once for it.
template <class Word>
REQUAL_PORTABLE void value_at(const Pattern& pattern, uint64_t line, const Word& places,
                              Word& value) {
  const Word zero = places & 0U;
  switch (pattern.shape) {
    case Shape::solid:
      value = zero + pattern.seed;
      break;
    case Shape::own_address:
      value = (places + line) * sizeof(uint64_t);
      break;
    case Shape::walking_bit:
      value = (zero + 1U) << ((places + (line + pattern.seed)) & 63U);
      break;
    case Shape::modulo: {
      // A line is shorter than the modulus, so at most one of its words is marked.
      const uint64_t marks = (1U | (1U << kModulus)) >> ((line + (pattern.seed >> 8U)) % kModulus);
      value = ((((zero + marks) >> places) & 1U) - 1U) ^ pattern.seed;
      break;
    }
    default: {
      // One hash, turned by a different amount for each word: vectors multiply too slowly.
      uint64_t hash = (line ^ pattern.seed) * 0x9E3779B97F4A7C15U;
      hash = (hash ^ (hash >> 32U)) * 0xBF58476D1CE4E5B9U;
      const Word turn = (places << 3U) + 3U;
      value = zero + (hash ^ (hash >> 29U));
      value = ((value << turn) | (value >> (64U - turn))) ^ turn;
    }
  }
  value ^= pattern.flip;
}

// Where a line goes in a swap. One whose partner is past the end stays.
REQUAL_PORTABLE uint64_t partner_of(uint64_t line, uint64_t distance, uint64_t words) {
  const uint64_t partner = line ^ distance;
  return partner < words ? partner : line;
}

template <class Word>
REQUAL_PORTABLE void expected_at(const Sweep& sweep, const Range& range, uint64_t line,
                                 const Word& places, Word& value) {
  value_at(sweep.expect, range.first + partner_of(line, sweep.swapped, range.words), places, value);
}

// Does one sweep's work on the vector at `offset` in the line that starts at index `line`. `lanes`
// counts up from 0 through a vector. If the sweep verifies, `difference` gets the wrong bits.
template <class Word, class Memory>
REQUAL_PORTABLE void sweep_at(const Sweep& sweep, const Range& range, uint64_t line,
                              uint64_t offset, const Word& lanes, Memory& memory,
                              Word& difference) {
  Word actual{};
  Word wanted{};
  if (sweep.swap != 0) {
    // The lower of each pair moves both, so no two threads touch one word.
    if (const uint64_t partner = partner_of(line, sweep.swap, range.words); partner > line) {
      memory.load(line + offset, actual);
      memory.load(partner + offset, wanted);
      memory.store(line + offset, wanted);
      memory.store(partner + offset, actual);
    }
    return;
  }
  const Word places = lanes + offset;
  if (sweep.verifies) {
    memory.load(line + offset, actual);
    expected_at(sweep, range, line, places, wanted);
    difference = wanted ^ actual;
  }
  value_at(sweep.write, range.first + line, places, wanted);
  memory.store(line + offset, wanted);
}

}  // namespace requal
