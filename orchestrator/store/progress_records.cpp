#include "orchestrator/store/progress_records.hpp"

#include "orchestrator/store/rows.hpp"

namespace requal {

ProgressState ProgressRecords::of(int64_t request) {
  return first_of(database().query("SELECT record FROM validation_progress WHERE request = $1",
                                   {request}),
                  sql::record_from<ProgressState>)
      .value_or(ProgressState());
}

void ProgressRecords::save(int64_t request, const ProgressState& state) {
  database().query(
      "INSERT INTO validation_progress (request, record) VALUES ($1, $2) ON CONFLICT (request) DO "
      "UPDATE SET record = $2",
      {request, encode(state)});
}

}  // namespace requal
