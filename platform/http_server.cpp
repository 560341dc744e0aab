#include <algorithm>
#include <array>
#include <list>
#include <mutex>

#include <boost/beast/http/error.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>
#include <fmt/format.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include "platform/http.hpp"
#include "platform/text.hpp"

namespace requal {
namespace {

namespace beast = boost::beast::http;
using RequestParser = beast::request_parser<beast::string_body>;
using Moment = std::chrono::steady_clock::time_point;

constexpr Moment kBusy = Moment::max();
constexpr size_t kMostHeaderBytes = 16 * kKiB;
constexpr Seconds kLongestLinger{1};
constexpr double kSlowestUploadBytesPerS = 256 * kKiB;

class BadMessage : public std::runtime_error {
 public:
  explicit BadMessage(const boost::system::error_code& error)
      : std::runtime_error("no HTTP message came: " + error.message()),
        is_too_large_(error == beast::error::body_limit || error == beast::error::header_limit) {}
  [[nodiscard]] bool is_too_large() const { return is_too_large_; }

 private:
  bool is_too_large_;
};

// Feeds `parser` until the head, or the whole message, has come. Returns false if the other end
// closed before the message began. `unread` holds what came after it.
bool parse_until(bool (RequestParser::*is_reached)() const, RequestParser& parser,
                 Connection& connection, std::string& unread) {
  std::array<char, 16 * kKiB> bytes;
  for (bool needs_more = unread.empty(); !(parser.*is_reached)();) {
    const size_t count = needs_more ? connection.receive(bytes) : 0;
    unread.append(bytes.data(), count);
    boost::system::error_code error;
    if (count > 0 || !needs_more) {
      unread.erase(0, parser.put(boost::asio::buffer(unread), error));
    } else if (parser.got_some()) {
      parser.put_eof(error);
    } else {
      return false;
    }
    // The parser sets no limit of its own on the line that begins a chunk.
    needs_more = error == beast::error::need_more || unread.empty();
    if (error == beast::error::need_more && unread.size() > 4 * kMostHeaderBytes) {
      throw BadMessage(beast::error::header_limit);
    }
    if (error && error != beast::error::need_more) {
      throw BadMessage(error);
    }
  }
  return true;
}

void respond(Connection& connection, HttpResponse response, bool keeps_alive, bool with_body) {
  response.headers["connection"] = keeps_alive ? "keep-alive" : "close";
  if (!response.stream) {
    response.headers["content-length"] = std::to_string(response.body.size());
  }
  const std::string_view reason = beast::obsolete_reason(beast::int_to_status(response.status));
  std::string head = fmt::format("HTTP/1.1 {} {}\r\n", response.status, reason);
  for (const auto& [name, value] : response.headers) {
    if ((name + value).find_first_of(std::string_view("\r\n\0", 3)) != std::string::npos) {
      throw std::runtime_error("an HTTP header cannot hold a line end");
    }
    head += fmt::format("{}: {}\r\n", name, value);
  }
  connection.send(head + "\r\n" + (with_body ? response.body : ""));
}

// A client's connection, and the thread that serves it.
class ClientThread {
 public:
  struct Server {
    HttpServer::Handler handler;
    HttpLimits limits;
    TlsSettings tls;
  };

  ClientThread(UniqueFd fd, const Server& server, bool may_be_kept, std::stop_token stop)
      : server_(server),
        may_be_kept_(may_be_kept),
        stop_(std::move(stop)),
        fd_(fd.get()),
        peer_(peer_address(fd)),
        connection_(std::in_place, std::move(fd), server.tls),
        thread_([this] { serve(); }) {}

  [[nodiscard]] bool is_over() {
    const std::scoped_lock lock(mutex_);
    return !connection_;
  }
  // When it began to wait for a whole request; kBusy while it answers one.
  [[nodiscard]] Moment idle_since() {
    const std::scoped_lock lock(mutex_);
    return idle_since_;
  }
  // Its thread then ends at once, and hands no request on.
  bool close_if_idle() {
    const std::scoped_lock lock(mutex_);
    is_closed_ = is_closed_ || idle_since_ != kBusy || !connection_;
    if (is_closed_ && connection_) {
      shutdown(fd_, SHUT_RDWR);
    }
    return is_closed_;
  }

 private:
  // Returns false once it is closed.
  bool set_idle(bool is_idle) {
    const std::scoped_lock lock(mutex_);
    idle_since_ = is_idle ? Moment::clock::now() : kBusy;
    return !is_closed_;
  }
  void serve();
  std::optional<HttpRequest> receive(Connection& connection, RequestParser& parser);
  // Returns whether the connection is kept.
  bool answer_next(Connection& connection);

  const Server& server_;
  const bool may_be_kept_;
  const std::stop_token stop_;
  const int fd_;
  const std::string peer_;
  std::string unread_;
  std::mutex mutex_;  // guards the next two, and the connection's end
  Moment idle_since_ = Moment::clock::now();
  bool is_closed_ = false;
  std::optional<Connection> connection_;
  std::jthread thread_;
};

void ClientThread::serve() {
  try {
    while (connection_ && answer_next(*connection_) && set_idle(true) && !stop_.stop_requested()) {
    }
  } catch (const std::exception&) {
    // Ignored: the client has gone, or is too slow.
  }
  const std::scoped_lock lock(mutex_);
  connection_.reset();
}

std::optional<HttpRequest> ClientThread::receive(Connection& connection, RequestParser& parser) {
  const HttpLimits& limits = server_.limits;
  connection.wait_until(Deadline(limits.request), stop_);
  parser.header_limit(kMostHeaderBytes);
  parser.body_limit(UINT64_MAX);
  if (!parse_until(&RequestParser::is_header_done, parser, connection, unread_)) {
    return std::nullopt;
  }
  auto& message = parser.get();
  HttpRequest request{.method = message.method() == beast::verb::head
                                    ? "GET"
                                    : std::string(message.method_string()),
                      .target = std::string(message.target()),
                      .peer = peer_};
  for (const auto& field : message) {
    request.headers[lower(field.name_string())] = field.value();
  }
  size_t most_bytes = limits.body_bytes;
  const uint64_t length = parser.content_length().value_or(0);
  if (limits.larger_body_bytes && (parser.chunked() || length > most_bytes)) {
    most_bytes = std::max(most_bytes, limits.larger_body_bytes(request));
  }
  if (length > most_bytes) {
    throw BadMessage(beast::error::body_limit);
  }
  if (most_bytes > limits.body_bytes) {
    const Seconds upload(static_cast<double>(most_bytes) / kSlowestUploadBytesPerS);
    connection.wait_until(Deadline(limits.request + upload), stop_);
  }
  if (lower(message[beast::field::expect]) == "100-continue") {
    connection.send("HTTP/1.1 100 Continue\r\n\r\n");
  }
  parser.body_limit(most_bytes);
  parse_until(&RequestParser::is_done, parser, connection, unread_);
  request.body = std::move(message.body());
  return request;
}

bool ClientThread::answer_next(Connection& connection) {
  const HttpLimits& limits = server_.limits;
  RequestParser parser;
  std::optional<HttpRequest> request;
  try {
    request = receive(connection, parser);
  } catch (const BadMessage& error) {
    const int status = error.is_too_large() ? 413 : 400;
    connection.wait_until(Deadline(limits.request), stop_);
    respond(connection, limits.refusal ? limits.refusal(status) : HttpResponse{status}, false,
            true);
    connection.linger();
  }
  if (!request || !set_idle(false)) {
    return false;
  }
  const bool is_head = parser.get().method() == beast::verb::head;
  request->has_client_left = [this] {
    pollfd watched{.fd = fd_, .events = POLLRDHUP};
    return poll(&watched, 1, 0) > 0;
  };
  HttpResponse response = server_.handler(*request);
  const auto stream = response.stream;
  const bool keeps_alive = may_be_kept_ && parser.get().keep_alive() && !stream;
  connection.wait_until(Deadline(limits.request), stop_);
  respond(connection, std::move(response), keeps_alive, !is_head);
  if (stream && !is_head) {
    const ByteSink send = [&](std::string_view bytes) {
      connection.wait_until(Deadline(limits.request), stop_);
      connection.send(bytes);
    };
    stream(send, stop_);
    connection.wait_until(Deadline(kLongestLinger), stop_);
    connection.linger();
  }
  return keeps_alive;
}

// Closes the one that has been idle the longest. Returns false if all are being answered.
bool make_room(std::list<ClientThread>& clients) {
  while (!clients.empty()) {
    const auto idlest = std::ranges::min_element(clients, {}, &ClientThread::idle_since);
    if (idlest->close_if_idle()) {
      clients.erase(idlest);
      return true;
    }
    if (std::ranges::all_of(clients, [](auto& each) { return each.idle_since() == kBusy; })) {
      break;
    }
  }
  return false;
}

void accept_all(const std::stop_token& stop, const UniqueFd& listener,
                const ClientThread::Server& server) {
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  // The other half is for the work that requests cause.
  const size_t most = std::min<size_t>(server.limits.connections, files.rlim_cur / 2);
  const std::stop_callback wake(stop, [&] { shutdown(listener.get(), SHUT_RDWR); });
  std::list<ClientThread> clients;
  while (!stop.stop_requested()) {
    UniqueFd fd = accept_connection(listener, Deadline(Seconds(60)));
    clients.remove_if([](ClientThread& client) { return client.is_over(); });
    if (!fd || (clients.size() >= most && !make_room(clients))) {
      continue;
    }
    try {
      // A kept connection costs a thread, so a fleet of agents may keep only half of them.
      clients.emplace_back(std::move(fd), server, 2 * clients.size() < most, stop);
    } catch (const std::runtime_error&) {  // the system has no thread to give
      make_room(clients);
    }
  }
}

}  // namespace

HttpServer::HttpServer(UniqueFd listener, Handler handler, HttpLimits limits, TlsSettings tls)
    : acceptor_(accept_all, std::move(listener),
                ClientThread::Server{std::move(handler), std::move(limits), std::move(tls)}) {}

}  // namespace requal
