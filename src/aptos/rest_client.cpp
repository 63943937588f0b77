#include "rest_client.hpp"

#include <deque>
#include <numeric>

#include "ethidx/base/errors.hpp"

namespace ethidx::aptos {
namespace {

constexpr size_t most_in_flight = 8;
constexpr Duration poll_interval = 25ms;
constexpr size_t most_reply_bytes = 64 << 20;
constexpr size_t usual_reply_bytes = 16 << 20;
// Past this, another endpoint had better do the work.
constexpr auto longest_rate_wait = 2s;

/// A URL with no path means the node's `/v1`. A key may be in the URL's query.
std::string url_of(std::string_view base, std::string_view path) {
  const size_t query_at = std::min(base.find('?'), base.size());
  std::string url(base.substr(0, query_at));
  while (url.ends_with('/')) url.pop_back();
  if (url.find('/', url.find("//") + 2) == std::string::npos) url += "/v1";
  url += path;
  if (query_at == base.size()) return url;
  return url.append(path.find('?') == std::string_view::npos ? "?" : "&").append(base.substr(query_at + 1));
}

}  // namespace

void RestClient::get_all(EndpointAccess& endpoint, const std::vector<std::string>& paths,
                         const OnReply& on_reply) {
  // The parser keeps the room of its largest reply.
  if (parser_.capacity() > usual_reply_bytes) parser_ = simdjson::dom::parser();
  try {
    exchange(endpoint, paths, on_reply);
  } catch (...) {
    http_.abandon_all();
    throw;
  }
}

void RestClient::exchange(EndpointAccess& endpoint, const std::vector<std::string>& paths,
                          const OnReply& on_reply) {
  const EndpointConfig& config = endpoint.config();
  std::deque<size_t> waiting(paths.size());
  std::iota(waiting.begin(), waiting.end(), 0);
  constexpr std::array<std::string_view, 1> method{"GET"};
  Refusal limited{RefusalKind::rate, "it has asked for a pause"};
  while (!waiting.empty() || http_.in_flight() > 0) {
    if (endpoint.cancelled()) throw Cancelled();
    Duration wait = 0s;
    for (;
         !waiting.empty() && http_.in_flight() < most_in_flight && (wait = endpoint.take_turn(method)) == 0s;
         waiting.pop_front()) {
      http_.start(waiting.front(), {.url = url_of(config.url, paths[waiting.front()]),
                                    .headers = config.headers,
                                    .max_reply_bytes = most_reply_bytes,
                                    .follows_redirects = false,
                                    .kept_headers = "x-aptos-"});
    }
    // What is in flight has been paid for, and a window may allow little more than that.
    if (http_.in_flight() == 0 && endpoint.is_long_pause(wait, 1, longest_rate_wait)) {
      limited.wait = wait;
      throw Refused(limited);
    }
    const std::optional<net::HttpReply> http =
        http_.next(wait > 0s ? std::min(wait, poll_interval) : poll_interval);
    if (!http) continue;
    reply_bytes_ += http->body.size();
    const Reply reply(*http, config, parser_);
    if (reply.refusal() && reply.refusal()->kind == RefusalKind::rate) {
      endpoint.met_limit(limited = *reply.refusal(), 1);
      waiting.insert(std::ranges::upper_bound(waiting, http->ticket), http->ticket);
      continue;
    }
    if (!reply.refusal() || !reply.error_code().empty())
      endpoint.answered({1, http->elapsed, http->body.size()});
    on_reply(http->ticket, reply);
  }
}

Reply RestClient::get(EndpointAccess& endpoint, const std::string& path) {
  std::optional<Reply> only;
  get_all(endpoint, {path}, [&](size_t /*index*/, const Reply& reply) { only = reply; });
  return only.value();
}

Ledger RestClient::ledger(EndpointAccess& endpoint) {
  const Json info = get(endpoint, "").json();
  uint64_t id = 0;
  if (info["chain_id"].get(id) != simdjson::SUCCESS || id == 0 || id > UINT32_MAX)
    refuse_malformed("chain_id");
  return {-static_cast<ChainId>(id), position_at(info, "oldest_ledger_version"),
          position_at(info, "ledger_version")};
}

void require_reach(const Ledger& ledger, ChainId chain_id, BlockNumber version) {
  if (ledger.chain_id != chain_id)
    throw Refused(RefusalKind::unreachable, fmt::format("it is now on chain {}", ledger.chain_id));
  if (ledger.version < version) {
    throw Refused(RefusalKind::not_yet_known,
                  fmt::format("its ledger is at version {}, before {}", ledger.version, version), version);
  }
}

}  // namespace ethidx::aptos
