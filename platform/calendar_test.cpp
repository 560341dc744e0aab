#include "platform/calendar.hpp"

#include "platform/testing.hpp"

namespace requal {
namespace {

constexpr const char* kBerlin = "Europe/Berlin";

std::string next(const std::string& cron, const std::string& after) {
  return format_local_time(Schedule(cron, kBerlin).next_after(parse_local_time(after, kBerlin)),
                           kBerlin);
}

TEST(Schedule, ReadsCronInItsZone) {
  EXPECT_EQ(next("0 2 * * *", "2026-01-31 02:00"), "2026-02-01 02:00 CET");
  EXPECT_EQ(next("*/20 22-23 * * MON-fri", "2026-01-30 23:40"), "2026-02-02 22:00 CET");
  EXPECT_EQ(next("0 0 * * sat-sun", "2026-01-31"), "2026-02-01 00:00 CET");
  EXPECT_EQ(next("@weekly", "2026-07-01T10:00:00Z"), "2026-07-05 00:00 CEST");
  EXPECT_EQ(next("0 0 13 * 5", "2026-01-10"), "2026-01-13 00:00 CET");
  EXPECT_EQ(next("0 0 29 feb *", "2026-01-10"), "2028-02-29 00:00 CET");
}

TEST(Schedule, HappensOnceOnTheNightsThatTheClocksChange) {
  EXPECT_EQ(next("30 2 * * *", "2026-03-29"), "2026-03-29 03:00 CEST");
  EXPECT_EQ(next("30 2 * * *", "2026-10-25"), "2026-10-25 02:30 CEST");
  EXPECT_EQ(next("30 2 * * *", "2026-10-25 02:30+02:00"), "2026-10-26 02:30 CET");
}

TEST(Schedule, NamesWhatIsWrong) {
  for (const auto& [cron, cause] : {std::pair{"0 24 * * *", "hour"},
                                    {"0 2 * *", "five"},
                                    {"0 0 30 2 *", "ever comes"},
                                    {"*/0 * * * *", "step"},
                                    {"0 5-3 * * *", "backwards"},
                                    {", * * * *", "empty"}}) {
    EXPECT_THAT(refusal([text = cron] { static_cast<void>(Schedule(text, "")); }),
                HasSubstr(cause));
  }
  EXPECT_THAT(refusal([] { static_cast<void>(Schedule("@daily", "/etc/localtime")); }),
              HasSubstr("time zone"));
  EXPECT_THAT(refusal([] { parse_local_time("2026-02-30", ""); }), HasSubstr("no time"));
}

}  // namespace
}  // namespace requal
