#include "harness/kit/memory_tests.hpp"

#include <algorithm>
#include <array>
#include <stdexcept>

namespace requal {
namespace {

constexpr uint64_t kAllOnes = ~uint64_t{0};

class Chain {
 public:
  Chain(uint64_t seed, uint64_t block_words) : seed_(seed), block_words_(block_words) {}

  void begin(const std::string& test) { test_ = test; }

  // Leaves memory holding the pattern and then its complement, which turns every bit both ways.
  void both_ways(Shape shape) {
    write({shape, seed_, 0});
    write({shape, seed_, kAllOnes});
  }

  // March C-: both changes of each cell, in both orders of address.
  void moving_inversions() {
    write({Shape::solid, seed_, 0});
    for (const bool descending : {false, true}) {
      write({Shape::solid, seed_, kAllOnes}, descending);
      write({Shape::solid, seed_, 0}, descending);
    }
  }

  void block_move() {
    write({Shape::random, ~seed_, 0});
    steps_.push_back({test_, {.verifies = false, .swap = block_words_}});
    next_.sweep.swapped = block_words_;
  }

  void bit_fade() {
    for (const uint64_t flip : {uint64_t{0}, kAllOnes}) {
      write({Shape::solid, 0, flip});
      next_.rests_first = true;
    }
  }

  std::vector<MemoryStep> finish() && {
    write({});
    return std::move(steps_);
  }

 private:
  void write(const Pattern& pattern, bool descending = false) {
    next_.sweep.write = pattern;
    next_.sweep.descending = descending;
    steps_.push_back(next_);
    next_ = {test_, {.expect = pattern}};
  }

  uint64_t seed_;
  uint64_t block_words_;
  std::string test_;
  MemoryStep next_{.sweep = {.verifies = false}};
  std::vector<MemoryStep> steps_;
};

struct MemoryTest {
  const char* name;
  void (*add_to)(Chain&);
};

constexpr auto kTests = std::to_array<MemoryTest>({
    {"own-address", [](Chain& chain) { chain.both_ways(Shape::own_address); }},
    {"walking-bits", [](Chain& chain) { chain.both_ways(Shape::walking_bit); }},
    {"moving-inversions", [](Chain& chain) { chain.moving_inversions(); }},
    {"block-move", [](Chain& chain) { chain.block_move(); }},
    {"modulo-20", [](Chain& chain) { chain.both_ways(Shape::modulo); }},
    {"random", [](Chain& chain) { chain.both_ways(Shape::random); }},
    {"bit-fade", [](Chain& chain) { chain.bit_fade(); }},
});

}  // namespace

std::vector<std::string> memory_test_names() {
  std::vector<std::string> names(kTests.size());
  std::ranges::transform(kTests, names.begin(), &MemoryTest::name);
  return names;
}

std::vector<MemoryStep> memory_steps(const std::vector<std::string>& tests, uint64_t seed,
                                     uint64_t block_words) {
  Chain chain(seed, block_words);
  for (const std::string& name : tests) {
    const auto* test = std::ranges::find(kTests, name, &MemoryTest::name);
    if (test == kTests.end()) {
      throw std::invalid_argument("there is no memory test named " + name);
    }
    chain.begin(name);
    test->add_to(chain);
  }
  return std::move(chain).finish();
}

}  // namespace requal
