#include "platform/webhook.hpp"

#include "platform/config.hpp"
#include "platform/digest.hpp"
#include "platform/http_testing.hpp"
#include "platform/secret.hpp"
#include "platform/testing.hpp"

namespace requal {
namespace {

using namespace std::string_literals;

WebhookTarget target_of(const Scratch& folder, const std::string& url) {
  return read_webhook_target(
      ConfigNode::parse("secret_file: key\nurl: '" + url + "'\n", "server.yaml", 1), folder.path());
}

TEST(Secret, IsItsBytesAndIsNeverDecoded) {
  const Scratch scratch;
  const auto read = [&](const std::string& bytes) {
    return read_secret(scratch.write("f", bytes));
  };
  EXPECT_EQ(read("root:p\xE4ss\n"), "root:p\xE4ss");
  EXPECT_EQ(read("\xEF\xBB\xBFx\xC2\xA0y\r\n"), "x\xC2\xA0y");
  EXPECT_THAT(refusal([&] { read("\xFF\xFEx\0y\0"s); }), HasSubstr("save it as UTF-8"));
  EXPECT_THAT(refusal([&] { read("hush\nhush"); }),
              AllOf(HasSubstr("/f must hold the secret alone"), Not(HasSubstr("hush"))));
  EXPECT_THAT(refusal([&] { read(" \n"); }), HasSubstr("must hold the secret"));
  EXPECT_THAT(refusal([] { read_secret("/dev/zero"); }), HasSubstr("at most 64 KiB"));
  EXPECT_THAT(refusal([&] { read_secret(scratch / "none"); }), HasSubstr("No such file"));
}

TEST(Webhook, IsSignedWithWhatItsFileHoldsNow) {
  const Scratch scratch;
  const LocalServer server([](HttpRequest request) {
    return HttpResponse{
        .headers = {{"signed", request.headers["webhook-id"] + "." +
                                   request.headers["webhook-timestamp"] + "." + request.body},
                    {"target", request.target}},
        .body = request.headers["webhook-signature"]};
  });
  scratch.write("key", "the first secret of all\n");
  WebhookSender sender(target_of(scratch, server.url() + "/in/"));
  for (const std::string key :
       {"a key of two lines,\nas openssl writes", "a l\xE4ter key of bytes"}) {
    scratch.write("key", key + "\n");
    HttpResponse response = sender.post("id-1", "{}", Deadline(Seconds(20)), {});
    EXPECT_EQ(response.body, "v1," + to_base64(hmac_sha256(key, response.headers["signed"])));
    EXPECT_EQ(response.headers["target"], "/in/");
  }
}

TEST(Webhook, ABadSecretIsRefusedByItsFilesName) {
  const Scratch scratch;
  for (const char* secret : {"short", "whsec_this is not base64 at all!"}) {
    scratch.write("key", secret);
    EXPECT_THAT(refusal([&] { target_of(scratch, "https://localhost"); }),
                AllOf(HasSubstr("server.yaml:1"), HasSubstr("/key must hold")));
  }
}

TEST(Webhook, RemotePlainHttpIsRefusedAndNoErrorShowsThePath) {
  const Scratch scratch;
  scratch.write("key", "sixteen bytes or more");
  EXPECT_THAT(refusal([&] { target_of(scratch, "http://hooks.invalid/T0/hush"); }),
              AllOf(HasSubstr("only over https"), Not(HasSubstr("hush"))));
  for (const char* url :
       {"hooks.invalid/hush", "https://hooks.invalid/hush?key=hush",
        "https://hooks.invalid/hush hush", "https://me:hush hush@hooks.invalid"}) {
    EXPECT_THAT(refusal([&] { target_of(scratch, url); }),
                AllOf(HasSubstr("is no URL"), Not(HasSubstr("hush"))));
  }
  const std::string gone = LocalServer({}).url();
  WebhookSender sender(target_of(scratch, gone + "/hush"));
  EXPECT_THAT(
      refusal<std::runtime_error>([&] { sender.post("1", "{}", Deadline(Seconds(20)), {}); }),
      AllOf(HasSubstr("Connection refused"), Not(HasSubstr("hush"))));
}

}  // namespace
}  // namespace requal
