#include "ethidx/net/http_server.hpp"

#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/thread_pool.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>
#include <deque>
#include <list>
#include <thread>

#include "ethidx/base/text.hpp"
#include "ethidx/base/time.hpp"

namespace ethidx::net {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using boost::system::error_code;
using Tcp = asio::ip::tcp;

constexpr size_t most_body_bytes = 64 << 10;
constexpr uint32_t most_header_bytes = 16 << 10;
constexpr size_t most_connections = 128;
// Past this many more, a connection is closed with no reply, so that files are left for indexing.
constexpr size_t most_being_refused = 64;
constexpr auto idle_time = 30s;
constexpr auto read_time = 5s;
constexpr auto queue_time = 2s;
constexpr auto write_time = 30s;
constexpr auto linger_time = 1s;
constexpr size_t read_bytes = 4096;

std::optional<asio::ip::address> address_of(std::string_view host) {
  if (to_lower(host) == "localhost") return asio::ip::address_v4::loopback();
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  error_code problem;
  const asio::ip::address address = asio::ip::make_address(std::string(host), problem);
  return problem ? std::nullopt : std::optional(address);
}

std::string to_string(const Tcp::endpoint& endpoint) {
  const std::string host = endpoint.address().to_string();
  return fmt::format("{}:{}", endpoint.address().is_v6() ? "[" + host + "]" : host, endpoint.port());
}

ServerRequest plain_request(http::request<http::string_body> message) {
  ServerRequest request{message.method_string(), message.target(), {}, std::move(message.body())};
  for (const auto& field : message) {
    const auto [header, is_new] = request.headers.try_emplace(to_lower(field.name_string()), field.value());
    if (!is_new) header->second.append(", ").append(field.value());
  }
  return request;
}

/// One for each of a service's queues.
using Answerers = std::deque<asio::thread_pool>;

/// One client. It lives while an operation on it is pending, and all but `answer` runs on one thread.
class Connection : public std::enable_shared_from_this<Connection> {
 public:
  Connection(Tcp::socket socket, HttpService& service, Answerers& answerers)
      : socket_(std::move(socket)),
        timer_(socket_.get_executor()),
        service_(service),
        answerers_(answerers) {}

  ~Connection() {
    if (feed_) feed_->watch(nullptr);
  }
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;

  [[nodiscard]] bool has_feed() const { return feed_ != nullptr; }

  void await_request() {
    is_head_ = false;
    if (buffer_.size() > 0) return read();
    allow(idle_time);
    idle_since_ = Clock::now();
    socket_.async_wait(Tcp::socket::wait_read, [self = shared_from_this()](error_code problem) {
      self->idle_since_.reset();
      if (!problem) self->read();
    });
  }

  void refuse(int status, const std::string& cause, const ServerRequest& request = {}) {
    keep_alive_ = false;
    write(service_.refusal(status, cause, request));
  }

  /// Returns false if it has a request in hand, or one is likely to be on its way.
  bool close_if_idle() {
    if (!idle_since_ || Clock::now() - *idle_since_ < 1s) return false;
    error_code ignored;
    std::ignore = socket_.close(ignored);
    return true;
  }

 private:
  /// Cancels what is pending after that time, unless this is called again first.
  void allow(Duration patience) {
    timer_.expires_after(patience);
    timer_.async_wait([weak = weak_from_this()](error_code problem) {
      const auto self = weak.lock();
      if (problem || !self || self->timer_.expiry() > Clock::now()) return;
      std::ignore = self->socket_.cancel(problem);
      // An operation that was between two of its steps has missed this.
      self->allow(10ms);
    });
  }

  void read() {
    parser_.emplace();
    parser_->body_limit(most_body_bytes);
    parser_->header_limit(most_header_bytes);
    allow(read_time);
    http::async_read(socket_, buffer_, *parser_, [self = shared_from_this()](error_code problem, size_t) {
      problem ? self->refuse_unread(problem) : self->dispatch();
    });
  }

  void refuse_unread(error_code problem) {
    if (problem == http::error::end_of_stream) return;
    if (problem == asio::error::operation_aborted)
      return refuse(408, fmt::format("the request did not arrive within {} seconds", read_time.count()));
    if (problem == http::error::body_limit)
      return refuse(413, fmt::format("the body is over {} KiB", most_body_bytes >> 10));
    if (problem == http::error::header_limit || problem == http::error::buffer_overflow)
      return refuse(431, fmt::format("the URL and headers are over {} KiB", most_header_bytes >> 10));
    refuse(400, "the request is not valid HTTP: " + problem.message());
  }

  void dispatch() {
    keep_alive_ = parser_->keep_alive() && parser_->get().version() > 10;
    is_head_ = parser_->get().method() == http::verb::head;
    ServerRequest request = plain_request(parser_->release());
    if (auto reply = service_.answer_at_once(request)) return write(std::move(*reply));

    // Whichever comes first takes the request: a free thread, or the end of its time in the queue.
    const auto is_taken = std::make_shared<std::atomic<bool>>(false);
    timer_.expires_after(queue_time);
    const size_t queue = service_.queue_of(request);
    timer_.async_wait([self = shared_from_this(), is_taken, request, queue](error_code /*problem*/) {
      if (is_taken->exchange(true)) return;
      self->refuse(503,
                   fmt::format("{} slow requests kept this one waiting for {} seconds",
                               self->service_.queue_threads().at(queue), queue_time.count()),
                   request);
    });
    asio::post(answerers_.at(queue),
               [self = shared_from_this(), is_taken, request = std::move(request)]() mutable {
                 std::optional<ServerReply> reply;
                 if (!is_taken->exchange(true)) reply = self->service_.answer(request);
                 const auto executor = self->timer_.get_executor();
                 asio::post(executor, [self = std::move(self), reply = std::move(reply)]() mutable {
                   if (reply) self->write(std::move(*reply));
                 });
               });
  }

  void write(ServerReply reply) {
    response_ = {};
    response_.result(static_cast<unsigned>(reply.status));
    for (const auto& [name, value] : reply.headers) response_.set(name, value);
    // A feed has no length, so only the end of the connection ends it.
    keep_alive_ &= !reply.feed;
    if (!is_head_) feed_ = reply.feed;
    response_.keep_alive(keep_alive_);
    if (response_.result() != http::status::no_content && !reply.feed)
      response_.content_length(reply.body.size());
    if (!is_head_) response_.body() = std::move(reply.body);
    allow(write_time);
    http::async_write(socket_, response_, [self = shared_from_this()](error_code problem, size_t) {
      self->response_ = {};
      if (problem) return;
      if (self->feed_) return self->begin_feed();
      if (self->keep_alive_) return self->await_request();
      std::ignore = self->socket_.shutdown(Tcp::socket::shutdown_send, problem);
      self->allow(linger_time);
      self->linger();
    });
  }

  /// The read keeps the connection alive, and ends when the client leaves.
  void begin_feed() {
    feed_->watch([weak = weak_from_this(), executor = timer_.get_executor()] {
      asio::post(executor, [weak] {
        if (const auto self = weak.lock()) self->write_feed();
      });
    });
    linger();
    write_feed();
  }

  void write_feed() {
    if (!being_written_.empty()) return;
    std::optional<std::string> text = feed_->take();
    error_code ignored;
    if (!text) std::ignore = socket_.close(ignored);
    timer_.expires_at(Instant::max());
    if (!text || text->empty()) return;
    being_written_ = std::move(*text);
    allow(write_time);
    asio::async_write(socket_, asio::buffer(being_written_),
                      [self = shared_from_this()](error_code problem, size_t) {
                        self->being_written_.clear();
                        problem ? self->feed_->end() : self->write_feed();
                      });
  }

  /// Closing with input unread would reset the connection, and the client might lose the reply.
  void linger() {
    buffer_.clear();
    socket_.async_read_some(buffer_.prepare(read_bytes),
                            [self = shared_from_this()](error_code problem, size_t) {
                              if (!problem) self->linger();
                            });
  }

  Tcp::socket socket_;
  asio::steady_timer timer_;
  HttpService& service_;
  Answerers& answerers_;
  boost::beast::flat_buffer buffer_{most_header_bytes + most_body_bytes};
  std::optional<http::request_parser<http::string_body>> parser_;
  http::response<http::string_body> response_;
  std::shared_ptr<Feed> feed_;
  std::string being_written_;
  bool keep_alive_ = false;
  bool is_head_ = false;
  std::optional<Instant> idle_since_;
};

}  // namespace

std::optional<ListenAddress> parse_listen_address(std::string_view text) {
  const size_t colon = text.rfind(':');
  if (colon == std::string_view::npos) return std::nullopt;
  const auto address = address_of(text.substr(0, colon));
  const auto port = parse_integer(text.substr(colon + 1));
  if (!address || !port || *port < 0 || *port > UINT16_MAX) return std::nullopt;
  if (address->is_v6() && !text.starts_with('[')) return std::nullopt;
  return ListenAddress{address->to_string(), static_cast<uint16_t>(*port)};
}

bool is_loopback(std::string_view host) {
  const auto address = address_of(host);
  return address && address->is_loopback();
}

class HttpServer::Listener {
 public:
  Listener(const Tcp::endpoint& endpoint, HttpService& service)
      : service_(service), acceptor_(io_, endpoint), url_("http://" + to_string(acceptor_.local_endpoint())) {
    for (const size_t threads : service.queue_threads()) answerers_.emplace_back(threads);
    accept();
    thread_ = std::jthread([this] { io_.run(); });
  }

  ~Listener() {
    io_.stop();
    thread_.join();
  }

  [[nodiscard]] const std::string& url() const { return url_; }

 private:
  using Connections = std::list<std::weak_ptr<Connection>>;

  void accept() {
    acceptor_.async_accept([this](error_code problem, Tcp::socket socket) {
      if (!problem) admit(std::move(socket));
      // A lack of files lasts a while.
      pause_.expires_after(problem ? 100ms : 0ms);
      pause_.async_wait([this](error_code /*problem*/) { accept(); });
    });
  }

  void admit(Tcp::socket socket) {
    error_code ignored;
    std::ignore = socket.set_option(Tcp::no_delay(true), ignored);
    const auto connection = std::make_shared<Connection>(std::move(socket), service_, answerers_);
    if (count(served_) < most_connections || close_an_idle_one()) {
      served_.push_back(connection);
      connection->await_request();
    } else if (count(refused_) < most_being_refused) {
      refused_.push_back(connection);
      connection->refuse(503, fmt::format("{} connections are in use", most_connections));
    }
  }

  static size_t count(Connections& connections) {
    connections.remove_if([](const auto& one) {
      const auto connection = one.lock();
      return !connection || connection->has_feed();
    });
    return connections.size();
  }

  bool close_an_idle_one() {
    const auto closed =
        std::ranges::find_if(served_, [](const auto& one) { return one.lock()->close_if_idle(); });
    if (closed == served_.end()) return false;
    served_.erase(closed);
    return true;
  }

  HttpService& service_;
  asio::io_context io_{1};
  Tcp::acceptor acceptor_;
  asio::steady_timer pause_{io_};
  std::string url_;
  Connections served_;
  Connections refused_;
  Answerers answerers_;  // Ends before `io_`, whose sockets its work holds.
  std::jthread thread_;
};

HttpServer::HttpServer(const ListenAddress& address, HttpService& service) {
  const Tcp::endpoint endpoint(address_of(address.host).value(), address.port);
  try {
    listener_ = std::make_unique<Listener>(endpoint, service);
  } catch (const boost::system::system_error& error) {
    const std::string message =
        fmt::format("cannot listen on {}: {}", to_string(endpoint), to_lower(error.code().message()));
    if (error.code() == asio::error::address_in_use) throw AddressInUse("{}", message);
    throw Error("{}", message);
  }
}

HttpServer::~HttpServer() = default;

std::string HttpServer::url() const {
  return listener_->url();
}

}  // namespace ethidx::net
