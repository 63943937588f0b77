#include "new_block.hpp"

#include "crowded_block.hpp"
#include "ethidx/base/hex.hpp"
#include "log_indexes.hpp"
#include "parse/replies.hpp"
#include "proof/log_checks.hpp"
#include "proof/proofs.hpp"
#include "rpc/calls.hpp"

namespace ethidx::evm {
namespace {

/// The block's header if the endpoint has it. `on_result` gets the answer to `call`, if there is one.
Headers ask_with_header(const Node& node, BlockNumber block, const Call& call,
                        const std::function<void(Json)>& on_result) {
  Headers headers;
  const auto on_either = [&](size_t index, Json result) {
    if (result.is_null()) return;
    if (index == 1) return on_result(result);
    if (Header header = parse_header(result); header.ref.number == block)
      headers.emplace(block, std::move(header));
  };
  const auto on_refusal = [](size_t /*index*/, const Refusal& refusal) {
    if (refusal.kind == RefusalKind::timeout || refusal.kind == RefusalKind::unreachable)
      throw Refused(refusal);
    return OnRefusal::go_on;
  };
  node.send({header_call(to_quantity(block)), call}, 2, {on_either, on_refusal});
  return headers;
}

NewBlockReply header_and_receipts(const Node& node, BlockNumber block) {
  Receipts receipts;
  NewBlockReply reply{ask_with_header(node, block, receipts_call(block),
                                      [&](Json result) { receipts = parse_receipts(result, std::nullopt); })};
  if (reply.headers.empty()) return reply;
  const Header& header = reply.headers.at(block);
  if (receipts.block_hash != header.ref.hash || receipts.transactions != header.transactions ||
      !counts_through_block(receipts.logs))
    return reply;
  prove_header(node.chain, header);
  prove_by_receipts(node.chain, header, receipts);
  tidy_reply(node, receipts.logs, {block, block}, {});
  reply.logs = std::move(receipts.logs);
  return reply;
}

NewBlockReply header_and_logs(const Node& node, BlockNumber block, const Filter& filter) {
  const BlockRange height{block, block};
  std::vector<Log> logs;
  NewBlockReply reply{ask_with_header(node, block, logs_call(height, filter),
                                      [&](Json result) { logs = parse_logs(result); })};
  if (reply.headers.empty()) return reply;
  const Header& header = reply.headers.at(block);
  if (logs.empty()) {
    if (surely_rules_out(node.chain, header, BloomQuery(filter))) reply.logs.emplace();
    return reply;
  }
  if (std::ranges::any_of(logs, [&](const Log& log) { return log.block_hash != header.ref.hash; }))
    return reply;

  const auto count = static_cast<int64_t>(logs.size());
  tidy_reply(node, logs, height, filter);
  node.endpoint.served_logs(1, count);
  const LogSearch search{{height}, filter, 1, &reply.headers};
  reply.logs =
      count < 2 ? std::move(logs) : read_crowded_block(node, search, {block, std::nullopt, std::move(logs)});
  return reply;
}

}  // namespace

NewBlockReply ask_for_new_block(const Node& node, const FetchRequest& request) {
  const BlockNumber block = request.blocks.from;
  if (request.blocks.size() != 1 || block <= node.finalized) return {};
  if (request.level == Verification::checked && request.filter.accounts.empty() &&
      request.filter.longest_list() <= node.endpoint.limits().filter_size.value_or(usual_filter_size)) {
    return header_and_logs(node, block, request.filter);
  }
  // With a filter, the header's bloom often spares the receipts.
  if (request.level == Verification::receipts && request.task == TaskCode::events &&
      request.filter.selects_all() && !state_sync_transaction(node.chain, {block})) {
    return header_and_receipts(node, block);
  }
  return {};
}

}  // namespace ethidx::evm
