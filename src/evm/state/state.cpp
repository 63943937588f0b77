#include "state.hpp"

#include "ethidx/base/hex.hpp"
#include "fetch/headers.hpp"
#include "parse/fields.hpp"
#include "parse/replies.hpp"
#include "rpc/calls.hpp"

namespace ethidx::evm {
namespace {

using Kind = StateQuery::Kind;

constexpr int64_t queries_per_request = 100;
constexpr int64_t blocks_tried_for_a_sender = 4;

Call state_call(const StateQuery& query, bool may_use_hash) {
  const bool by_hash = may_use_hash && query.at.hash && !query.at.or_later;
  const std::string block = by_hash ? fmt::format(R"({{"blockHash":"{}"}})", to_hex(*query.at.hash))
                            : query.at.or_later ? R"("latest")"
                                                : fmt::format(R"("{}")", to_quantity(query.at.block));
  const auto call = [&](std::string_view method, const std::string& first_params) -> Call {
    return {{.method = method, .names_block_by_hash = by_hash}, fmt::format("[{},{}]", first_params, block)};
  };
  const std::string address = fmt::format(R"("{}")", to_hex(query.address));
  switch (query.kind) {
    case Kind::code: return call("eth_getCode", address);
    case Kind::nonce: return call("eth_getTransactionCount", address);
    case Kind::balance: return call("eth_getBalance", address);
    case Kind::storage:
      return call("eth_getStorageAt", fmt::format(R"({},"{}")", address, to_hex(query.input)));
    case Kind::call: break;
  }
  return call("eth_call", fmt::format(R"({{"to":{},"data":"{}","gas":"{}"}})", address, to_hex(query.input),
                                      to_quantity(query.gas)));
}

StateReply reply_in(Json result, Kind kind) {
  // A null is what some nodes give for a block that they lack, so it is not read as no bytes.
  if (!result.is_string() && !result.is_number()) return Refusal{RefusalKind::pruned, "it gave no value"};
  if (kind == Kind::call || kind == Kind::code) {
    if (std::optional<Bytes> bytes = bytes_in(result)) return std::move(*bytes);
  } else if (const auto word = kind == Kind::storage ? word_in(result) : big_quantity_in(result)) {
    return Bytes(word->begin(), word->end());
  }
  return Refusal{RefusalKind::passing, "it gave a value that is not hex"};
}

bool is_answer(const StateReply& reply) {
  const auto* const refusal = std::get_if<Refusal>(&reply);
  return refusal == nullptr || is_halt(refusal->kind);
}

/// Whether a node that takes missing state for an empty one would have said the same.
bool is_blank(const StateReply& reply) {
  const auto* const bytes = std::get_if<Bytes>(&reply);
  return bytes == nullptr ? is_answer(reply)
                          : std::ranges::all_of(*bytes, [](uint8_t one) { return one == 0; });
}

std::vector<StateReply> send_queries(const Node& node, std::span<const StateQuery> queries) {
  std::vector<Call> calls;
  calls.reserve(queries.size());
  for (const StateQuery& query : queries) calls.push_back(state_call(query, node.habits.takes_block_hashes));
  std::vector<std::optional<StateReply>> given(queries.size());
  Refusal last;
  const auto on_result = [&](size_t index, Json result) {
    given[index] = reply_in(result, queries[index].kind);
  };
  const auto on_refusal = [&](size_t index, const Refusal& refusal) {
    given[index] = refusal;
    if (is_halt(refusal.kind)) return OnRefusal::go_on;
    last = refusal;
    return refusal.kind == RefusalKind::passing || refusal.kind == RefusalKind::timeout
               ? OnRefusal::go_on
               : OnRefusal::send_no_more;
  };
  node.send(calls, queries_per_request, {on_result, on_refusal});
  // That it lacks one block says nothing of those that were not sent.
  if (last.kind == RefusalKind::pruned) last.kind = RefusalKind::passing;
  std::vector<StateReply> replies;
  replies.reserve(given.size());
  for (auto& reply : given) replies.push_back(reply ? std::move(*reply) : last);
  return replies;
}

bool gives_something(const Node& node, const StateQuery& query) {
  const StateReply reply = send_queries(node, {&query, 1}).front();
  if (const auto* const refusal = std::get_if<Refusal>(&reply)) throw Refused(*refusal);
  return !is_blank(reply);
}

/// The contract's code shows it, and so does the nonce of an account that had sent a transaction by then.
bool shows_state(const Node& node, const StateQuery& query) {
  const StateAt at{query.at.block};
  const bool is_of_contract = query.kind == Kind::call || query.kind == Kind::storage;
  if (is_of_contract && gives_something(node, {Kind::code, query.address, {}, at})) return true;
  for (BlockNumber block = at.block; block > std::max<BlockNumber>(0, at.block - blocks_tried_for_a_sender);
       --block) {
    for (const auto& [number, header] : find_headers(node, {{block, block}}, Detail::transactions)) {
      // A chain's own transactions come first, and may leave their sender's nonce as it was.
      const std::vector<Transaction>& sent = header.body.transactions;
      if (!sent.empty() && sent.back().nonce.value_or(Uint256{}) != Uint256{})
        return gives_something(node, {Kind::nonce, sent.back().from, {}, at});
    }
  }
  return true;
}

/// Erigon 2 answers for a pruned block as if no account existed: with no code, no data or a revert.
void refuse_blanks_without_state(const Node& node, std::span<const StateQuery> queries,
                                 std::vector<StateReply>& replies) {
  const auto is_in_doubt = [&](size_t i) {
    return !queries[i].at.or_later && queries[i].at.block < node.habits.has_state_from &&
           is_blank(replies[i]);
  };
  const StateQuery* oldest = nullptr;
  for (size_t i = 0; i < queries.size(); ++i) {
    if (is_in_doubt(i) && (oldest == nullptr || queries[i].at.block < oldest->at.block)) oldest = &queries[i];
  }
  if (oldest == nullptr) return;
  // Nodes prune from the oldest block on, so what holds for that one holds for the others.
  if (shows_state(node, *oldest)) {
    node.habits.has_state_from = oldest->at.block;
    return;
  }
  for (size_t i = 0; i < queries.size(); ++i) {
    if (!is_in_doubt(i)) continue;
    replies[i] = Refusal{queries[i].at.block == oldest->at.block ? RefusalKind::pruned : RefusalKind::passing,
                         fmt::format("it answers for block {} as if no account existed", oldest->at.block)};
  }
}

/// For an endpoint that was asked by number. If it has the highest of the blocks, it has their ancestors.
void require_same_branch(const Node& node, std::span<const StateQuery> queries) {
  const StateAt* newest = nullptr;
  for (const StateQuery& query : queries) {
    if (query.at.hash && (newest == nullptr || query.at.block > newest->block)) newest = &query.at;
  }
  if (newest == nullptr) return;
  const Headers found = find_headers(node, {{newest->block, newest->block}});
  if (found.empty() || found.begin()->second.ref.hash != newest->hash)
    throw Refused(RefusalKind::not_yet_known, fmt::format("it has another block at {}", newest->block));
}

}  // namespace

std::vector<StateReply> read_state(const Node& node, std::span<const StateQuery> queries) {
  std::vector<StateReply> replies = send_queries(node, queries);
  const auto refuses_hash = [](const StateReply& reply) {
    const auto* const refusal = std::get_if<Refusal>(&reply);
    return refusal != nullptr && refusal->kind == RefusalKind::block_by_hash;
  };
  if (std::ranges::any_of(replies, refuses_hash)) {
    node.habits.takes_block_hashes = false;
    replies = send_queries(node, queries);
  }
  if (!node.habits.takes_block_hashes && std::ranges::any_of(replies, is_answer))
    require_same_branch(node, queries);
  refuse_blanks_without_state(node, queries, replies);
  return replies;
}

std::optional<Creation> read_creation(const Node& node, const Hash32& transaction, const Address& contract) {
  return node.ask(transaction_receipt_call(transaction), [&](Json json) -> std::optional<Creation> {
    if (json.is_null()) return std::nullopt;
    const ReceiptFacts facts = parse_receipt_facts(json);
    if (!facts.block_number || !facts.outcome.succeeded.value_or(true)) return std::nullopt;
    const auto is_in = [&](ByteView bytes) { return !std::ranges::search(bytes, contract).empty(); };
    const auto names_it = [&](const Log& log) {
      return log.body.address == contract || is_in(log.body.data) ||
             std::ranges::any_of(log.body.topics(), is_in);
    };
    return Creation{*facts.block_number, facts.outcome.created == contract,
                    std::ranges::any_of(parse_receipt_logs(json).value_or(std::vector<Log>()), names_it)};
  });
}

}  // namespace ethidx::evm
