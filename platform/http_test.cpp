#include <future>

#include <fmt/format.h>

#include "platform/http_testing.hpp"
#include "platform/line_stream.hpp"
#include "platform/process.hpp"
#include "platform/testing.hpp"

namespace requal {
namespace {

Deadline soon() { return Deadline(Seconds(20)); }

HttpResponse echo(const HttpRequest& request) {
  return {.body = request.method + " " + request.target + " " + request.body};
}

std::string raw_answer(const LocalServer& server, const std::string& bytes) {
  LineStream stream(connect_tcp(parse_url(server.url()).endpoint, soon()));
  stream.send_bytes(bytes, soon());
  return stream.receive_bytes(soon());
}

TEST(Http, CarriesLargeBodiesAndOutlivesARestartOfTheServer) {
  std::optional<LocalServer> server(std::in_place, echo);
  HttpClient client(parse_url(server->url()));
  const std::string body(3 * kMiB, 'x');
  EXPECT_TRUE(client.send({"POST", "/a", {}, body}, soon()).body == "POST /a " + body);
  server.emplace(echo, nullptr, client.url().endpoint.port);
  EXPECT_EQ(client.send({.target = "/b"}, soon()).body, "GET /b ");
  server.reset();
  EXPECT_THAT(refusal<std::runtime_error>([&] { client.send({.target = "/"}, soon()); }),
              HasSubstr("Connection refused"));
}

TEST(Http, ReadsChunksAndRefusesWhatIsTooLargeOrNoHttp) {
  const LocalServer server(echo);
  EXPECT_THAT(raw_answer(server,
                         "PUT /c HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n"
                         "2\r\nab\r\n1\r\nc\r\n0\r\n\r\n"),
              HasSubstr("PUT /c abc"));
  EXPECT_THAT(raw_answer(server, "POST / HTTP/1.1\r\nContent-Length: 99999999\r\n\r\n"),
              HasSubstr(" 413 "));
  EXPECT_THAT(raw_answer(server, "hello\r\n\r\n"), HasSubstr(" 400 "));
  EXPECT_THROW(raw_answer(server, "GET / HT"), StreamClosed);
}

TEST(Http, AClientThatSendsTooMuchGetsTheRefusal) {
  UniqueFd listener = listen_tcp({"127.0.0.1", 0});
  HttpClient client({.endpoint = {"127.0.0.1", port_of(listener)}}, {}, 16);
  const HttpServer server(
      std::move(listener),
      [](const HttpRequest& request) { return HttpResponse{.body = request.peer + request.body}; },
      {.refusal = [](int status) { return HttpResponse{.status = status, .body = "too large"}; }});
  const HttpResponse refused = client.send({"POST", "/", {}, std::string(30 * kMiB, 'x')}, soon());
  EXPECT_EQ(refused.status, 413);
  EXPECT_EQ(refused.body, "too large");
  EXPECT_EQ(client.send({.target = "/"}, soon()).body, "127.0.0.1");
  EXPECT_THAT(refusal<std::runtime_error>(
                  [&] { client.send({"POST", "/", {}, "a longer answer"}, soon()); }),
              HasSubstr("body limit"));
}

TEST(Http, StreamsASuccessPastTheLimitAndReturnsAnyOtherBody) {
  const LocalServer server([](const HttpRequest& request) {
    return HttpResponse{.status = request.target == "/" ? 200 : 410,
                        .stream = [count = request.target == "/" ? 8 : 1](const ByteSink& send,
                                                                          const std::stop_token&) {
                          for (int index = 0; index < count; ++index) {
                            send("piece");
                            sleep_for(Seconds(0.01));
                          }
                        }};
  });
  const HttpClient client(parse_url(server.url()), {}, 16);
  std::string got;
  const ByteSink keep = [&](std::string_view bytes) { got += bytes; };
  EXPECT_EQ(client.stream({.target = "/"}, keep, Seconds(20), {}).body, "");
  EXPECT_EQ(client.stream({.target = "/old"}, keep, Seconds(20), {}).body, "piece");
  EXPECT_EQ(got.size(), 40);
}

TEST(Http, AStreamEndsAtASilenceOrAStopAndItsServerLearnsOfIt) {
  std::promise<void> client_is_gone;
  const LocalServer server([&](const HttpRequest& request) {
    const Seconds pause(request.target == "/slow" ? 60 : 0.01);
    return HttpResponse{.stream = [&, pause](const ByteSink& send, const std::stop_token& stop) {
      try {
        while (sleep_for(pause, stop)) {
          send("x");
        }
      } catch (const std::runtime_error&) {
        client_is_gone.set_value();
      }
    }};
  });
  const HttpClient client(parse_url(server.url()));
  std::stop_source source;
  const ByteSink stop = [&](std::string_view) { source.request_stop(); };
  EXPECT_THROW(client.stream({.target = "/slow"}, stop, Seconds(0.2), {}), TimeoutError);
  client.stream({.target = "/"}, stop, Seconds(20), source.get_token());
  EXPECT_EQ(client_is_gone.get_future().wait_for(Seconds(20)), std::future_status::ready);
}

TEST(Http, AServerThatSaysNothingMeetsTheDeadline) {
  const UniqueFd listener = listen_tcp({"127.0.0.1", 0});
  HttpClient client({.endpoint = {"127.0.0.1", port_of(listener)}});
  EXPECT_THAT(
      refusal<std::runtime_error>([&] { client.send({.target = "/"}, Deadline(Seconds(0.2))); }),
      HasSubstr("no answer came in time"));
  EXPECT_THAT(refusal<std::runtime_error>(
                  [&] { client.send({.target = "/", .headers = {{"a", "b\r\nc: d"}}}, soon()); }),
              HasSubstr("line end"));
}

TEST(Http, AStopEndsTheWaitForAServerThatSaysNothing) {
  const UniqueFd listener = listen_tcp({"127.0.0.1", 0});
  HttpClient client({.endpoint = {"127.0.0.1", port_of(listener)}});
  std::stop_source source;
  UniqueFd taken;
  const std::jthread stopper([&] {
    taken = accept_connection(listener, soon());
    source.request_stop();
  });
  EXPECT_THAT(refusal<std::runtime_error>([&] {
                client.send({.target = "/"}, Deadline(std::chrono::hours(1)), source.get_token());
              }),
              HasSubstr("interrupted"));
}

TEST(Http, ARequestGoesAsItIsGivenAndToNoOtherServer) {
  const LocalServer other([](const HttpRequest&) {
    ADD_FAILURE() << "the token came here";
    return HttpResponse();
  });
  const LocalServer server([&](const HttpRequest& request) {
    return HttpResponse{307, {{"location", other.url()}}, echo(request).body};
  });
  HttpClient client(parse_url(server.url()));
  const HttpResponse moved = client.send({"DELETE", "/a/../b", {{"authorization", "x"}}}, soon());
  EXPECT_EQ(moved.status, 307);
  EXPECT_EQ(moved.body, "DELETE /a/../b ");
  const std::string steering = "@" + describe(parse_url(other.url()).endpoint);
  EXPECT_THAT(refusal<std::runtime_error>([&] { client.send({.target = steering}, soon()); }),
              HasSubstr("must be a path"));
}

TEST(Http, IdleConnectionsMakeWayAndOneThatIsBeingAnsweredStays) {
  std::signal(SIGPIPE, SIG_IGN);
  UniqueFd listener = listen_tcp({"127.0.0.1", 0});
  const Endpoint at{"127.0.0.1", port_of(listener)};
  std::promise<void> has_begun;
  std::promise<void> may_end;
  const HttpServer server(std::move(listener),
                          [&](const HttpRequest& request) {
                            if (request.target == "/slow") {
                              has_begun.set_value();
                              may_end.get_future().wait_for(Seconds(60));
                            }
                            return echo(request);
                          },
                          {.connections = 4, .request = std::chrono::hours(1)});
  LineStream slow(connect_tcp(at, soon()));
  slow.send_bytes("GET /slow HTTP/1.1\r\n\r\n", soon());
  has_begun.get_future().wait();
  std::vector<LineStream> idle;
  for (int count = 0; count < 10; ++count) {
    for (const char* start : {"", "GET / HT", "PUT / HTTP/1.1\r\nContent-Length: 9\r\n\r\n1"}) {
      idle.emplace_back(connect_tcp(at, soon())).send_bytes(start, soon());
    }
  }
  EXPECT_EQ(HttpClient({.endpoint = at}).send({.target = "/"}, soon()).body, "GET / ");
  EXPECT_THROW(idle.front().receive_bytes(soon()), StreamClosed);
  may_end.set_value();
  EXPECT_THAT(slow.receive_bytes(soon()), HasSubstr("GET /slow"));
}

TEST(Http, ALargerBodyIsTakenOnlyWhereItsHeadAllows) {
  UniqueFd listener = listen_tcp({"127.0.0.1", 0});
  const Endpoint at{"127.0.0.1", port_of(listener)};
  const HttpServer server(std::move(listener), echo,
                          {.body_bytes = 2, .larger_body_bytes = [](const HttpRequest& head) {
                             return head.target == "/large" ? 4U : 0U;
                           }});
  const auto status_of = [&](const std::string& target, const std::string& body) {
    LineStream chunked(connect_tcp(at, soon()));
    chunked.send_bytes(
        fmt::format("PUT {} HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n{}\r\n{}\r\n0\r\n\r\n",
                    target, body.size(), body),
        soon());
    const int status = HttpClient({.endpoint = at}).send({"PUT", target, {}, body}, soon()).status;
    EXPECT_THAT(chunked.receive_bytes(soon()), HasSubstr(fmt::format(" {} ", status)));
    return status;
  };
  EXPECT_EQ(status_of("/", "12"), 200);
  EXPECT_EQ(status_of("/", "123"), 413);
  EXPECT_EQ(status_of("/large", "1234"), 200);
  EXPECT_EQ(status_of("/large", "12345"), 413);
}

TEST(Http, TlsTakesOnlyATrustedCertificateForTheRightHost) {
  const Scratch scratch;
  run_tool({.argv = {"openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-keyout", "key",
                     "-out", "cert", "-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1"},
            .folder = scratch.path()},
           Seconds(60));
  const LocalServer server(echo, server_tls(scratch / "cert", scratch / "key"));
  const auto ask = [](const std::string& url, const Trust& trust) {
    return refusal<std::runtime_error>([&] {
      throw std::runtime_error(
          HttpClient(parse_url(url), trust).send({.target = "/"}, soon()).body);
    });
  };
  EXPECT_EQ(ask(server.url(), {scratch / "cert"}), "GET / ");
  EXPECT_EQ(ask(server.url(), {.takes_any_certificate = true}), "GET / ");
  EXPECT_THAT(ask(server.url(), {}), AllOf(HasSubstr("not trusted"), HasSubstr("self-signed")));
  EXPECT_THAT(ask(replace_all(server.url(), "127.0.0.1", "localhost"), {scratch / "cert"}),
              AllOf(HasSubstr("not trusted"), HasSubstr("host name")));
  EXPECT_THAT(ask(server.url(), {scratch / "none"}), HasSubstr("No such file"));
  const std::string pem = slurp(scratch / "cert");
  EXPECT_EQ(
      ask(replace_all(server.url(), "127.0.0.1", "localhost"), {.ca_pem = pem,
                                                                .certificate_pem = pem,
                                                                .key_pem = slurp(scratch / "key"),
                                                                .server_name = "127.0.0.1"}),
      "GET / ");
  EXPECT_THAT(ask(server.url(), {.ca_pem = "words"}), HasSubstr("authority's certificate"));
  EXPECT_THAT(ask(server.url(), {.certificate_pem = pem}), HasSubstr("client's key"));
}

TEST(Http, ReadsUrls) {
  EXPECT_EQ(describe(parse_url("HTTPS://[::1]/base/").endpoint), "[::1]:443");
  EXPECT_EQ(parse_url("http://h:81/base/").path, "/base");
  EXPECT_FALSE(parse_url("http://localhost.example").is_private());
  EXPECT_THROW(parse_url("http://127.0.0.1.example"), InputError);
  EXPECT_THAT(refusal([] { parse_url("h:81"); }), HasSubstr("is no URL"));
  EXPECT_THAT(refusal([] { parse_url("https://u:secret@h"); }), Not(HasSubstr("secret")));
}

}  // namespace
}  // namespace requal
