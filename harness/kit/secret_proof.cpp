#include "harness/kit/secret_proof.hpp"

#include <array>

#include <fmt/format.h>
#include <openssl/hmac.h>

#include "platform/error.hpp"
#include "platform/identity.hpp"
#include "platform/shared_library.hpp"

namespace requal {
namespace {

// It is loaded here, so that a rank has no libcrypto beside the one that an NCCL plugin may need.
struct Crypto {
  SharedLibrary library{"libcrypto.so.3"};
  REQUAL_NEEDED(HMAC);
  REQUAL_NEEDED(EVP_sha256);
};

std::string proof_of(const std::string& secret, const std::string& text) {
  const Crypto crypto;
  std::array<unsigned char, 32> digest{};
  if (crypto.HMAC(crypto.EVP_sha256(), secret.data(), static_cast<int>(secret.size()),
                  reinterpret_cast<const unsigned char*>(text.data()), text.size(), digest.data(),
                  nullptr) == nullptr) {
    throw std::runtime_error("libcrypto could not make a proof of the run's secret");
  }
  return fmt::format("{:02x}", fmt::join(digest, ""));
}

}  // namespace

bool prove_secret(LineStream& stream, const std::string& secret, ProofSide side,
                  const Deadline& deadline) try {
  const std::string own = fmt::format("{:016x}{:016x}", fresh_seed(), fresh_seed());
  stream.send(own, deadline);
  const std::string other = stream.receive(deadline).value_or("");
  const std::string challenge = side == ProofSide::listener ? own + " " + other : other + " " + own;
  const std::string of_caller = proof_of(secret, "caller " + challenge);
  const std::string of_listener = proof_of(secret, "listener " + challenge);
  if (side == ProofSide::caller) {
    stream.send(of_caller, deadline);
    return stream.receive(deadline) == of_listener;
  }
  if (stream.receive(deadline) != of_caller) {
    return false;
  }
  stream.send(of_listener, deadline);
  return true;
} catch (const StreamClosed&) {
  return false;
} catch (const TimeoutError&) {
  return false;
}

}  // namespace requal
