#include "calls.hpp"

#include <fmt/core.h>

#include "ethidx/base/hex.hpp"

namespace ethidx::evm {
namespace {

template <class Value>
std::string alternatives(const SharedSet<Value>& values) {
  if (values.empty()) return "null";
  std::string list;
  for (const Value& value : values) list += fmt::format(R"({}"{}")", list.empty() ? "" : ",", to_hex(value));
  return values.size() == 1 ? list : "[" + list + "]";
}

Call logs_where(const std::string& place, int64_t blocks, const Filter& filter) {
  std::string members = place;
  if (!filter.addresses.empty()) members += R"(,"address":)" + alternatives(filter.addresses);
  // A trailing wildcard would leave out the logs that have no topic there.
  size_t used = max_topics;
  while (used > 0 && filter.topics.at(used - 1).empty()) --used;
  for (size_t position = 0; position < used; ++position) {
    members += (position == 0 ? R"(,"topics":[)" : ",") + alternatives(filter.topics.at(position));
  }
  return {{.method = "eth_getLogs",
           .blocks = blocks,
           .has_address = !filter.addresses.empty(),
           .filter_size = filter.longest_list()},
          fmt::format("[{{{}{}}}]", members, used > 0 ? "]" : "")};
}

}  // namespace

Call chain_id_call() {
  return {{"eth_chainId"}, "[]"};
}

Call head_call() {
  return {{"eth_blockNumber"}, "[]"};
}

Call header_call(std::string_view block) {
  return {{"eth_getBlockByNumber"}, fmt::format(R"(["{}",false])", block)};
}

Call header_call(const Hash32& block) {
  return {{"eth_getBlockByHash"}, fmt::format(R"(["{}",false])", to_hex(block))};
}

Call full_block_call(BlockNumber block) {
  return {{.method = "eth_getBlockByNumber", .blocks = 1}, fmt::format(R"(["{}",true])", to_quantity(block))};
}

Call receipts_call(const Hash32& block) {
  return {{.method = "eth_getBlockReceipts", .blocks = 1}, fmt::format(R"(["{}"])", to_hex(block))};
}

Call receipts_call(BlockNumber block) {
  return {{.method = "eth_getBlockReceipts", .blocks = 1}, fmt::format(R"(["{}"])", to_quantity(block))};
}

Call transaction_receipt_call(const Hash32& transaction) {
  return {{.method = "eth_getTransactionReceipt", .blocks = 1},
          fmt::format(R"(["{}"])", to_hex(transaction))};
}

Call logs_call(BlockRange blocks, const Filter& filter) {
  return logs_where(
      fmt::format(R"("fromBlock":"{}","toBlock":"{}")", to_quantity(blocks.from), to_quantity(blocks.to)),
      blocks.size(), filter);
}

Call logs_call(const Hash32& block, const Filter& filter) {
  return logs_where(fmt::format(R"("blockHash":"{}")", to_hex(block)), 1, filter);
}

Filter matching_nothing() {
  return {.addresses = {Address{1}}};
}

Call knows_block_call(const Hash32& block) {
  return logs_call(block, matching_nothing());
}

}  // namespace ethidx::evm
