#pragma once
// How far a person's validation has got, for the command that follows it from any server.
#include "orchestrator/store/store.hpp"

namespace requal {

struct ProgressLine {
  std::string text;
  double left_s = 0;  // as an attempt ended; 0 on any other line
};
BOOST_DESCRIBE_STRUCT(ProgressLine, (), (text, left_s))

struct ProgressState {
  int64_t skipped = 0;  // how many lines came before these
  std::vector<ProgressLine> lines;
  Strings running;
  double left_s = 0;
  int64_t at_ms = 0;  // when that was estimated

  [[nodiscard]] int64_t line_count() const { return skipped + std::ssize(lines); }
};
BOOST_DESCRIBE_STRUCT(ProgressState, (), (skipped, lines, running, left_s, at_ms))

class ProgressRecords : public Book {
 public:
  using Book::Book;

  // Empty if there is none yet.
  ProgressState of(int64_t request);
  void save(int64_t request, const ProgressState& state);
};

}  // namespace requal
