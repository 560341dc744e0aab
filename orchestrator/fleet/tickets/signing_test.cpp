#include "orchestrator/fleet/tickets/signing.hpp"

#include "platform/testing.hpp"

namespace requal::tickets {
namespace {

TEST(SigningKey, ABadSecretIsRefusedByItsFilesName) {
  for (const char* secret : {"short", "whsec_this is not base64 at all!"}) {
    EXPECT_THAT(refusal<InputError>([&] { std::ignore = signing_key(secret, "hook.secret"); }),
                HasSubstr("hook.secret must hold"));
  }
}

}  // namespace
}  // namespace requal::tickets
