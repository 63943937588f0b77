#include "ethidx/evm/rlp.hpp"
#include "ethidx/evm/trie.hpp"
#include "fields.hpp"
#include "replies.hpp"

namespace ethidx::evm {

Withdrawals parse_withdrawals(simdjson::dom::element json, const BlockRef& block) {
  constexpr std::string_view what = "a block's withdrawals";
  const auto fields = expect<simdjson::dom::object>(json, "a block");
  Withdrawals withdrawals;
  Bytes encoded;
  std::vector<size_t> ends;
  RlpWriter rlp(encoded);
  if (const auto list = member(fields, "withdrawals")) {
    for (const simdjson::dom::element item : expect<simdjson::dom::array>(*list, what)) {
      const Withdrawal& one = withdrawals.list.emplace_back(
          Withdrawal{block.number, block.hash, block.timestamp_s, expect_quantity(item["index"], what),
                     expect_quantity(item["validatorIndex"], what),
                     required(address_in(expect<simdjson::dom::element>(item["address"], what)), what),
                     expect_quantity(item["amount"], what)});
      const size_t mark = rlp.begin_list();
      rlp.integer(one.index);
      rlp.integer(one.validator_index);
      rlp.bytes(one.to);
      rlp.integer(one.gwei);
      rlp.end_list(mark);
      ends.push_back(encoded.size());
    }
  }
  const auto root = member(fields, "withdrawalsRoot");
  withdrawals.match_root =
      root ? word_in(*root) == ordered_trie_root(cut_at(encoded, ends)) : withdrawals.list.empty();
  return withdrawals;
}

}  // namespace ethidx::evm
