#include "ethidx/net/websocket.hpp"

#include <boost/asio/io_context.hpp>
#include <boost/beast/websocket/stream.hpp>

#include "byte_stream.hpp"
#include "ethidx/base/text.hpp"
#include "websocket_url.hpp"

namespace ethidx::net {
namespace {

namespace asio = boost::asio;
namespace beast = boost::beast;
namespace websocket = beast::websocket;

/// A ByteStream as the blocking stream that Beast frames messages on. Its exceptions pass through Beast.
class Layer {
 public:
  using executor_type = asio::io_context::executor_type;

  Layer(ByteStream& bytes, asio::io_context& context) : bytes_(bytes), context_(context) {}

  executor_type get_executor() { return context_.get_executor(); }

  template <class Buffers>
  size_t read_some(const Buffers& buffers) {
    for (const asio::mutable_buffer room : beast::buffers_range_ref(buffers)) {
      if (room.size() > 0) return bytes_.read({static_cast<char*>(room.data()), room.size()});
    }
    return 0;
  }

  // Joined, so that a frame's head and body leave in one packet.
  template <class Buffers>
  size_t write_some(const Buffers& buffers) {
    std::string joined(asio::buffer_size(buffers), '\0');
    asio::buffer_copy(asio::buffer(joined), buffers);
    return joined.empty() ? 0 : bytes_.write(joined);
  }

  template <class Buffers>
  size_t read_some(const Buffers& buffers, beast::error_code& error) {
    const size_t count = read_some(buffers);
    error = count == 0 && asio::buffer_size(buffers) > 0 ? asio::error::eof : beast::error_code();
    return count;
  }

  template <class Buffers>
  size_t write_some(const Buffers& buffers, beast::error_code& error) {
    error.clear();
    return write_some(buffers);
  }

  // Beast calls these two. The connection ends with its owner.
  friend void teardown(beast::role_type /*role*/, Layer& /*layer*/, beast::error_code& error) {
    error.clear();
  }
  [[maybe_unused]] friend void beast_close_socket(Layer& /*layer*/) {}

 private:
  ByteStream& bytes_;
  asio::io_context& context_;
};

void add_headers(websocket::request_type& request, const WebSocketUrl& url,
                 const std::vector<std::string>& headers) {
  request.set("User-Agent", "ethidx");
  if (!url.authorization.empty()) request.set("Authorization", url.authorization);
  for (const std::string_view header : headers) {
    const size_t colon = header.find(':');
    request.set(std::string(header.substr(0, colon)), std::string(trim(header.substr(colon + 1))));
  }
}

}  // namespace

struct WebSocket::State {
  explicit State(const std::stop_token& stop) : bytes(stop) {}

  void require_success(const beast::error_code& error) const {
    if (!error) return;
    if (error == websocket::error::message_too_big) {
      throw WebSocketError(HttpFailure::too_large,
                           fmt::format("a message is over {} bytes", stream.read_message_max()));
    }
    if (error == websocket::error::closed) {
      throw WebSocketError(HttpFailure::broken, fmt::format("the server closed the connection with code {}",
                                                            stream.reason().code));
    }
    const bool ended = error == asio::error::eof || error == beast::http::error::end_of_stream;
    throw WebSocketError(HttpFailure::broken, ended ? "the server closed the connection" : error.message());
  }

  ByteStream bytes;
  asio::io_context context;  // never run: Beast wants one even for blocking calls
  websocket::stream<Layer, false> stream{bytes, context};
};

WebSocket::WebSocket(const WebSocketOptions& options, Instant deadline, const std::stop_token& stop)
    : state_(std::make_unique<State>(stop)) {
  const WebSocketUrl url = parse_websocket_url(options.url);
  state_->bytes.set_deadline(deadline);
  state_->bytes.connect(url.origin, options.trusted_certificates);

  state_->stream.read_message_max(options.max_message_bytes);
  state_->stream.set_option(
      websocket::stream_base::decorator([url, headers = options.headers](websocket::request_type& request) {
        add_headers(request, url, headers);
      }));
  websocket::response_type response;
  beast::error_code error;
  state_->stream.handshake(response, url.host, url.target, error);
  if (error == websocket::error::upgrade_declined) {
    throw WebSocketError(
        {.error = fmt::format("the upgrade was declined with HTTP {}", response.result_int()),
         .status = response.result_int(),
         .body = std::move(response.body())});
  }
  state_->require_success(error);
}

WebSocket::~WebSocket() = default;

void WebSocket::send(std::string_view text, Instant deadline) {
  state_->bytes.set_deadline(deadline);
  beast::error_code error;
  state_->stream.write(asio::buffer(text), error);
  state_->require_success(error);
}

std::string WebSocket::receive(Instant deadline) {
  state_->bytes.set_deadline(deadline);
  std::string message;
  auto buffer = asio::dynamic_buffer(message);
  beast::error_code error;
  state_->stream.read(buffer, error);
  state_->require_success(error);
  return message;
}

}  // namespace ethidx::net
