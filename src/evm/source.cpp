#include "ethidx/evm/source.hpp"

#include <fmt/core.h>

#include "ethidx/evm/rows.hpp"
#include "examine.hpp"
#include "fetch/headers.hpp"
#include "measure.hpp"
#include "parse/replies.hpp"
#include "rpc/calls.hpp"
#include "rpc/new_heads.hpp"
#include "state/state.hpp"

namespace ethidx::evm {
namespace {

Position read_position(const Node& node) {
  enum Question : size_t { chain_id, head, finalized };
  Position position;
  const auto on_result = [&](size_t question, Json result) {
    if (question == chain_id) position.chain_id = parse_number(result);
    if (question == head) position.head = parse_number(result);
    if (question == finalized && result.is_object()) position.finalized = parse_header(result).ref.number;
  };
  const auto on_refusal = [](size_t question, const Refusal& refusal) {
    // Nodes that lack the tag say so in every kind of words.
    if (question != finalized) throw Refused(refusal);
    return OnRefusal::go_on;
  };
  node.send({chain_id_call(), head_call(), header_call("finalized")}, 1, {on_result, on_refusal});
  if (position.head > max_block)
    throw Refused(RefusalKind::wrong, fmt::format("it gives {} as its head", position.head));
  return position;
}

class Source final : public ChainSource {
 public:
  Source(Chain chain, Fetch fetch_rows) : chain_(std::move(chain)), fetch_(std::move(fetch_rows)) {}

  ChainId chain_id(EndpointAccess& endpoint) override {
    return node(endpoint).ask(chain_id_call(), parse_number);
  }

  Position position(EndpointAccess& endpoint) override { return read_position(node(endpoint)); }

  Examination examine(EndpointAccess& endpoint, BlockRange blocks) override {
    return evm::examine(node(endpoint), blocks);
  }

  void measure_limits(EndpointAccess& endpoint, BlockRange blocks) override {
    evm::measure_limits(node(endpoint), blocks);
  }

  std::vector<BlockRef> blocks(EndpointAccess& endpoint, BlockRange heights) override {
    return refs_of(read_headers(node(endpoint), heights), heights);
  }

  std::optional<BlockRef> tagged_block(EndpointAccess& endpoint, BlockTag tag) override {
    constexpr std::array<std::string_view, 3> names{"latest", "safe", "finalized"};
    std::optional<BlockRef> block;
    const auto on_result = [&](size_t /*index*/, Json result) {
      if (result.is_object()) block = parse_header(result).ref;
    };
    const auto on_refusal = [tag](size_t /*index*/, const Refusal& refusal) {
      if (tag == BlockTag::latest) throw Refused(refusal);
      return OnRefusal::go_on;
    };
    node(endpoint).send({header_call(names.at(static_cast<size_t>(tag)))}, 1, {on_result, on_refusal});
    return block;
  }

  std::vector<BlockRef> blocks_among(EndpointAccess& endpoint, const RangeSet& heights) override {
    return refs_of(find_headers(node(endpoint), heights), all_blocks);
  }

  std::vector<StateReply> read_state(EndpointAccess& endpoint, std::span<const StateQuery> queries) override {
    return evm::read_state(node(endpoint), queries);
  }

  std::optional<Creation> creation(EndpointAccess& endpoint, const Hash32& transaction,
                                   const Address& contract) override {
    return read_creation(node(endpoint), transaction, contract);
  }

  void watch_heads(const EndpointConfig& endpoint, Duration most_silence,
                   const std::function<void(BlockNumber)>& on_head, const std::stop_token& stop) override {
    evm::watch_heads(chain_, endpoint, most_silence, on_head, stop);
  }

  Fetched fetch(EndpointAccess& endpoint, const FetchRequest& request) override {
    const Node asked{chain_, client_, endpoint, habits_of(endpoint), endpoint.abilities(), request.finalized};
    const size_t bytes_before = client_.reply_bytes();
    Fetched fetched = fetch_(asked, request);
    fetched.reply_bytes = client_.reply_bytes() - bytes_before;
    return fetched;
  }

 private:
  Habits& habits_of(const EndpointAccess& endpoint) { return habits_[endpoint.config().url]; }
  Node node(EndpointAccess& endpoint) { return {chain_, client_, endpoint, habits_of(endpoint)}; }

  Chain chain_;
  Fetch fetch_;
  RpcClient client_;
  std::map<std::string, Habits> habits_;
};

}  // namespace

std::unique_ptr<ChainSource> make_source(const Chain& chain) {
  return make_source_with(chain, fetch_logs);
}

std::unique_ptr<ChainSource> make_source_with(const Chain& chain, Fetch fetch) {
  return std::make_unique<Source>(chain, std::move(fetch));
}

}  // namespace ethidx::evm
