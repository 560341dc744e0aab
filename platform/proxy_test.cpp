// libcurl takes any name under .localhost for loopback without asking a name server, and we do
// not. So such a name stands for another machine here.
#include <future>

#include <poll.h>

#include "platform/http_testing.hpp"
#include "platform/line_stream.hpp"
#include "platform/process.hpp"
#include "platform/testing.hpp"

namespace requal {
namespace {

Deadline in_time() { return Deadline(Seconds(20)); }

// Takes one CONNECT, joins it to a server on loopback, and returns all that the client sent.
std::string tunnel(const UniqueFd& listener, const Endpoint& server) {
  LineStream client(accept_connection(listener, in_time()));
  std::string seen;
  while (!seen.ends_with("\r\n\r\n")) {
    seen += client.receive_bytes(in_time());
  }
  LineStream far(connect_tcp(server, in_time()));
  client.send_bytes("HTTP/1.1 200 OK\r\nVia: proxy\r\n\r\n", in_time());
  try {
    std::array ends{pollfd{client.fd(), POLLIN}, pollfd{far.fd(), POLLIN}};
    while (poll(ends.data(), ends.size(), 20'000) > 0) {
      const bool is_up = ends[0].revents != 0;
      const std::string bytes = (is_up ? client : far).receive_bytes(in_time());
      (is_up ? far : client).send_bytes(bytes, in_time());
      seen += is_up ? bytes : "";
    }
  } catch (const StreamClosed&) {
    // Ignored: that is the tunnel's end.
  }
  return seen;
}

HttpResponse say_hello(const HttpRequest& /*request*/) { return {.body = "hello"}; }

class Proxy : public testing::Test, public Scratch {
 protected:
  Proxy() { forget_proxies(); }
  ~Proxy() override { forget_proxies(); }

  static void forget_proxies() {
    for (const char* name : {"https_proxy", "http_proxy", "all_proxy", "no_proxy"}) {
      unsetenv(name);
      unsetenv(upper(name).c_str());
    }
  }
  static std::string far(const LocalServer& server) {
    return replace_all(server.url(), "127.0.0.1", "jira.localhost");
  }
  static std::string answer_of(const std::string& url) try {
    return HttpClient(parse_url(url)).send({.target = "/"}, in_time()).body;
  } catch (const std::runtime_error& error) {
    return error.what();
  }
};

TEST_F(Proxy, HttpsGoesThroughOneTunnelThatSeesNoSecret) {
  run_tool(
      {.argv = {"openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-keyout", "key", "-out",
                "cert", "-subj", "/CN=test", "-addext", "subjectAltName=DNS:jira.localhost"},
       .folder = path()},
      Seconds(60));
  const LocalServer server(say_hello, server_tls(*this / "cert", *this / "key"));
  const UniqueFd listener = listen_tcp({"127.0.0.1", 0});
  auto seen = std::async(std::launch::async,
                         [&] { return tunnel(listener, parse_url(server.url()).endpoint); });
  setenv("https_proxy", ("http://me:pw@127.0.0.1:" + std::to_string(port_of(listener))).c_str(), 1);
  {
    HttpClient client(parse_url(far(server)), {*this / "cert"});
    for (int call = 0; call < 3; ++call) {
      const HttpResponse response =
          client.send({"POST", "/hush-hush", {{"authorization", "hush-hush"}}, "{}"}, in_time());
      EXPECT_EQ(response.body, "hello");
      EXPECT_FALSE(response.headers.contains("via"));
    }
  }
  EXPECT_THAT(seen.get(),
              AllOf(testing::StartsWith("CONNECT jira.localhost:"),
                    HasSubstr("Proxy-Authorization: Basic bWU6cHc="), Not(HasSubstr("hush-hush"))));
}

TEST_F(Proxy, IsSkippedForLoopbackAndForWhatNoProxyNames) {
  const LocalServer server(say_hello);
  const LocalServer proxy(
      [](const HttpRequest& request) { return HttpResponse{.body = "via " + request.target}; });
  setenv("http_proxy", proxy.url().c_str(), 1);
  EXPECT_EQ(answer_of(far(server)), "via " + far(server) + "/");
  EXPECT_EQ(answer_of(server.url()), "hello");
  EXPECT_EQ(answer_of(replace_all(server.url(), "127.0.0.1", "localhost")), "hello");
  setenv("no_proxy", "other.invalid,jira.localhost", 1);
  EXPECT_EQ(answer_of(far(server)), "hello");
}

TEST_F(Proxy, ItsTroubleIsToldWithoutItsPassword) {
  const LocalServer refusing([](const HttpRequest&) { return HttpResponse{407}; });
  setenv("https_proxy", refusing.url().c_str(), 1);
  EXPECT_THAT(answer_of("https://jira.localhost"), AllOf(HasSubstr("CONNECT"), HasSubstr("407")));
  for (const char* wrong : {"gopher://me:hush@127.0.0.1:1", "http://me:hush@127.0.0.1:port"}) {
    setenv("https_proxy", wrong, 1);
    EXPECT_THAT(answer_of("https://jira.localhost"),
                AllOf(HasSubstr("https_proxy"), Not(HasSubstr("hush"))));
  }
}

}  // namespace
}  // namespace requal
