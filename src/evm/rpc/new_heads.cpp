#include "new_heads.hpp"

#include <fmt/core.h>

#include "calls.hpp"
#include "envelope.hpp"
#include "ethidx/net/websocket.hpp"
#include "parse/fields.hpp"
#include "parse/replies.hpp"

namespace ethidx::evm {
namespace {

constexpr auto setup_time = 10s;
constexpr std::string_view subscribe_method = "eth_subscribe";

/// The result in a reply to one call. A refusal is classified, and cleared of secrets, as one over HTTP is.
Json result_in(const net::HttpReply& reply, const SentCall& call, const EndpointConfig& endpoint,
               simdjson::dom::parser& parser) {
  const Answer answer = read_answers(reply, {call}, endpoint, parser).front();
  if (const auto* refusal = std::get_if<Refusal>(&answer)) throw Refused(*refusal);
  return std::get<Json>(answer);
}

class Subscription {
 public:
  Subscription(const Chain& chain, const EndpointConfig& endpoint, const std::stop_token& stop)
      : endpoint_(endpoint), socket_({endpoint.url, endpoint.headers}, Clock::now() + setup_time, stop) {
    if (const ChainId id = parse_number(ask(chain_id_call())); id != chain.id)
      throw Refused(RefusalKind::wrong, fmt::format("it is on chain {}, not {}", id, chain.id));
    id_ = simdjson::minify(ask({{subscribe_method}, R"(["newHeads"])"}));
  }

  BlockNumber next_head(Duration most_silence) {
    constexpr std::string_view what = "a notification of a new head";
    const auto params = parser_.parse(receive(most_silence))["params"];
    if (simdjson::minify(expect<Json>(params["subscription"], what)) != id_) malformed(what);
    const BlockNumber height = expect_quantity(params["result"]["number"], what);
    if (height > max_block) malformed(what);
    return height;
  }

 private:
  Json ask(const Call& call) {
    const SentCall sent{++calls_, call.asked};
    const Instant deadline = Clock::now() + setup_time;
    socket_.send(request_text(sent, call.params), deadline);
    return result_in({.status = 200, .body = socket_.receive(deadline)}, sent, endpoint_, parser_);
  }

  std::string receive(Duration most_silence) {
    try {
      return socket_.receive(Clock::now() + most_silence);
    } catch (const net::WebSocketError& error) {
      if (error.reply().failure != net::HttpFailure::timeout) throw;
      throw Refused(RefusalKind::timeout, "it announced no block in " + format_duration(most_silence));
    }
  }

  const EndpointConfig& endpoint_;
  net::WebSocket socket_;
  simdjson::dom::parser parser_;
  int64_t calls_ = 0;
  std::string id_;
};

}  // namespace

void watch_heads(const Chain& chain, const EndpointConfig& endpoint, Duration most_silence,
                 const std::function<void(BlockNumber)>& on_head, const std::stop_token& stop) {
  try {
    Subscription subscription(chain, endpoint, stop);
    while (true) on_head(subscription.next_head(most_silence));
  } catch (const net::WebSocketError& error) {
    simdjson::dom::parser parser;
    // With that status, the page of a server that speaks no WebSocket would pass for a reply.
    if (error.reply().status != 200) result_in(error.reply(), {0, {subscribe_method}}, endpoint, parser);
    throw Refused(RefusalKind::method, error.what());
  }
}

}  // namespace ethidx::evm
