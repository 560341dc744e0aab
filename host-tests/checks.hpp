#pragma once
#include "harness/kit/check.hpp"

namespace requal::host {

Check inventory_check();

}  // namespace requal::host
