#pragma once
#include "platform/line_stream.hpp"

namespace requal {

enum class ProofSide { listener, caller };

// Both ends of a new connection call this, and each learns whether the other knows the secret.
// Neither sends it, and a proof is of no use on another connection. The listener answers only a
// caller that has proved itself.
bool prove_secret(LineStream& stream, const std::string& secret, ProofSide side,
                  const Deadline& deadline);

}  // namespace requal
