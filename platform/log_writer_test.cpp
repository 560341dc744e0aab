#include "platform/log_writer.hpp"

#include <unistd.h>

#include "platform/line_stream.hpp"
#include "platform/testing.hpp"

namespace requal {
namespace {

TEST(LogWriter, AReaderThatStallsCostsLinesAndIsToldHowMany) {
  constexpr int kLines = 5000;  // far more than the pipe and the queue hold
  std::array<int, 2> ends{};
  ASSERT_EQ(pipe(ends.data()), 0);
  LineStream reader{UniqueFd(ends[0])};
  const UniqueFd writer(ends[1]);
  LogWriter log(writer.get(), 8 * kKiB);
  for (int number = 0; number < kLines; ++number) {
    log.write("line " + std::to_string(number) + " " + std::string(100, 'x'));
  }
  const Deadline deadline(Seconds(60));
  int next = 0;
  int told = 0;
  while (next < kLines) {
    const std::string line = must(reader.receive(deadline));
    if (line.starts_with("line ")) {
      ASSERT_EQ(std::stoi(line.substr(5)), next++);
    } else {
      ASSERT_THAT(line, HasSubstr("lines were dropped"));
      const int count = std::stoi(line.substr(line.find(' ')));
      told += count;
      next += count;
    }
  }
  EXPECT_GT(told, 0);
  EXPECT_EQ(log.dropped_lines(), told);
  log.write("again");
  EXPECT_EQ(reader.receive(deadline), "again");
}

}  // namespace
}  // namespace requal
