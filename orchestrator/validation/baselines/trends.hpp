#pragma once
// How a part's speeds have gone, beside its limits and the fleet's.
#include "orchestrator/store/store.hpp"

namespace requal {

struct TrendPoint {
  int64_t at_ms = 0;
  double value = 0;
};
BOOST_DESCRIBE_STRUCT(TrendPoint, (), (at_ms, value))

struct FigureTrend {
  std::string check;
  std::string figure;
  std::string unit;
  std::string load;  // tells apart the plans, profiles and kinds of machine that measured it
  std::vector<TrendPoint> points;  // oldest first
  std::optional<double> limit;
  std::optional<double> fleet;
  std::optional<double> usual;
  std::optional<double> drift_per_day;
  std::optional<double> days_to_limit;
};
BOOST_DESCRIBE_STRUCT(FigureTrend, (),
                      (check, figure, unit, load, points, limit, fleet, usual, drift_per_day,
                       days_to_limit))

struct PartTrend {
  std::string name;  // its serial, or else its host and place
  std::string host;  // where it was last measured
  std::string part;
  std::string model;
  bool emulated = false;
  std::vector<Finding> flags;
  std::vector<FigureTrend> figures;
};
BOOST_DESCRIBE_STRUCT(PartTrend, (), (name, host, part, model, emulated, flags, figures))

// `name` is a host's, or a part's serial. Nothing if it is neither.
std::optional<std::vector<PartTrend>> trends_of(Transaction& transaction, const std::string& name);
// By name, and without their figures.
std::vector<PartTrend> flagged_parts(Transaction& transaction, const std::string& after, int limit);
// Drops their flags and levels, so that what is usual is learnt afresh. Returns as trends_of()
// does.
std::optional<std::vector<PartTrend>> reset_trends(Transaction& transaction,
                                                   const std::string& name);
// What to say where one of these gave nothing.
std::string no_trends_of(const std::string& name);

}  // namespace requal
