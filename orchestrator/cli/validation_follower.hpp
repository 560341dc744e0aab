#pragma once
// Asks for a validation, and sees it to its end.
#include "orchestrator/cli/session.hpp"
#include "orchestrator/server/api/validation_bodies.hpp"

namespace requal::cli {

// For a route that reaches a host over libvirt or SSH.
inline constexpr Seconds kHostCallLimit{900};

struct FinishedValidation {
  std::string host;
  ValidationResult result;
  // As GET /v1/runs/{id} gives it. With no findings or parts if another server has its folder.
  json::object report;
};

// Shows its progress, and aborts it at Ctrl-C. `among` is how many hosts the command follows at
// once. If there was no run, it throws why: InputError where the request or the host was at fault.
FinishedValidation follow_validation(const Session& session, const std::string& host,
                                     const api::QualifyBody& body, size_t among = 0);

}  // namespace requal::cli
