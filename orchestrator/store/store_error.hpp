#pragma once
#include <stdexcept>

namespace requal {

// The database is locked, full, damaged or out of reach. The text names it, and says what to do.
class StoreError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

class DamagedStore : public StoreError {
 public:
  using StoreError::StoreError;
};

}  // namespace requal
