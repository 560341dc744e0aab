#pragma once
// A batch of sums for a CPU, each with an exact answer that other circuits can confirm.
#include <array>
#include <cstdint>
#include <optional>
#include <string>

namespace requal::host {

inline constexpr size_t kBatchSize = 512;
template <class T>
using Column = std::array<T, kBatchSize>;

struct Questions {
  explicit Questions(uint64_t seed);

  Column<double> a;  // whole numbers that fill the mantissa
  Column<double> b;
  Column<double> small;  // whole numbers whose squares are exact
  Column<uint64_t> dividend;
  Column<uint64_t> divisor;
};

struct Answers {
  Column<double> product;  // a * b, rounded
  Column<double> rest;     // what the rounding lost, by a fused multiply-add
  Column<double> root;     // of small squared
  Column<double> ratio;    // of small squared to small
  Column<uint64_t> quotient;
  Column<uint64_t> remainder;
};

inline constexpr size_t kAnswersPerBatch = sizeof(Answers) / sizeof(uint64_t);

// With the widest vectors that this CPU has.
void work_out(const Questions& questions, Answers& answers);

// Describes the first wrong answer. Floating point is checked with integers, and division with
// multiplication, so an error that repeats does not confirm itself.
std::optional<std::string> find_error(const Questions& questions, const Answers& answers);

}  // namespace requal::host
