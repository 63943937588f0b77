#include "ethidx/aptos/source.hpp"

#include <fmt/core.h>

#include "handle_fetch.hpp"
#include "scan.hpp"
#include "transaction.hpp"

namespace ethidx::aptos {
namespace {

/// With no forks, a version's number is all its identity.
Hash32 stand_in_hash(BlockNumber version) {
  Hash32 hash{};
  const int64_t ordinal = version + 1;
  std::memcpy(hash.data(), &ordinal, sizeof ordinal);
  return hash;
}

BlockRef ref_to(BlockNumber version, int64_t timestamp_s = 0) {
  return {version, stand_in_hash(version), stand_in_hash(version - 1), timestamp_s};
}

class Source final : public ChainSource {
 public:
  explicit Source(ChainId chain_id) : chain_id_(chain_id) {}

  ChainId chain_id(EndpointAccess& endpoint) override { return client_.ledger(endpoint).chain_id; }

  Position position(EndpointAccess& endpoint) override {
    const Ledger ledger = client_.ledger(endpoint);
    return {ledger.chain_id, ledger.version, ledger.version};
  }

  Examination examine(EndpointAccess& endpoint, BlockRange /*blocks*/) override {
    return {{.logs_by_hash = false, .receipts = false}, client_.ledger(endpoint).oldest};
  }

  void measure_limits(EndpointAccess& endpoint, BlockRange blocks) override {
    const BlockRange asked = blocks.within({blocks.to - page_size, blocks.to});
    if (asked.empty()) return;
    const Reply reply =
        client_.get(endpoint, fmt::format("/transactions?start={}&limit={}", asked.from, asked.size()));
    const auto served = static_cast<int64_t>(list_in(reply.json()).size());
    if (served > 0 && served < asked.size())
      endpoint.met_limit({.kind = RefusalKind::range, .limit = served}, asked.size());
  }

  std::vector<BlockRef> blocks(EndpointAccess& endpoint, BlockRange heights) override {
    std::vector<BlockRef> found;
    for (BlockNumber version = heights.from; version <= heights.to; ++version) {
      const Reply reply = client_.get(endpoint, fmt::format("/transactions/by_version/{}", version));
      found.push_back(ref_to(version, timestamp_s_of(reply.json(), version)));
    }
    return found;
  }

  std::optional<BlockRef> tagged_block(EndpointAccess& endpoint, BlockTag tag) override {
    if (tag != BlockTag::latest) return std::nullopt;
    const Ledger ledger = client_.ledger(endpoint);
    require_reach(ledger, chain_id_, 0);
    return ref_to(ledger.version);
  }

  Fetched fetch(EndpointAccess& endpoint, const FetchRequest& request) override {
    if (request.task != TaskCode::events)
      throw Refused(RefusalKind::passing, "an Aptos chain has no task but events");
    const std::optional<Handle>& handle = request.filter.move.handle;
    return handle ? fetch_handle(client_, endpoint, chain_id_, *handle, request)
                  : scan(client_, endpoint, chain_id_, request);
  }

  void watch_heads(const EndpointConfig& /*endpoint*/, Duration /*most_silence*/,
                   const std::function<void(BlockNumber)>& /*on_head*/,
                   const std::stop_token& /*stop*/) override {
    throw Refused({.kind = RefusalKind::method, .message = "an Aptos node has no WebSocket", .wait = 24h});
  }

 private:
  ChainId chain_id_;
  RestClient client_;
};

}  // namespace

std::unique_ptr<ChainSource> make_source(const Chain& chain) {
  return std::make_unique<Source>(chain.id);
}

}  // namespace ethidx::aptos
