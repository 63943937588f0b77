#include "withdrawals.hpp"

#include <cryptopp/integer.h>

namespace ethidx::datasets {
namespace {

constexpr long wei_per_gwei = 1'000'000'000;

}  // namespace

const ChosenTable& withdrawals_table() {
  static const std::vector<std::string> columns{
      "chain_id",        "block_number", "withdrawal_index", "validator_index",
      "block_timestamp", "block_hash",   "to_address",       "value"};
  static const ChosenTable table{"withdrawals", {"withdrawal_index"}, columns, columns};
  return table;
}

void add_withdrawal(ChosenRows& rows, ChainId chain_id, const Withdrawal& withdrawal) {
  pg::CopyBuffer& row = rows.begin_row(withdrawals_table());
  for (const int64_t number :
       {chain_id, withdrawal.block_number, withdrawal.index, withdrawal.validator_index})
    row.bigint(number);
  row.timestamp(withdrawal.timestamp_s);
  row.hex(withdrawal.block_hash);
  row.hex(withdrawal.to);
  Uint256 wei{};
  (CryptoPP::Integer(withdrawal.gwei) * wei_per_gwei).Encode(wei.data(), wei.size());
  row.numeric(wei);
  rows.end_row(withdrawal.block_number);
}

std::vector<Withdrawal> stored_withdrawals(pg::Connection& db, const Stream& stream, const RangeSet& blocks) {
  std::vector<Withdrawal> stored;
  for (const BlockRange range : blocks.ranges()) {
    for (const pg::Row& row :
         db.query(R"(
        SELECT block_number, block_hash, floor(extract(epoch FROM block_timestamp))::bigint, withdrawal_index,
               validator_index, to_address, div(value, $5)
        FROM withdrawals WHERE chain_id = $1 AND block_number BETWEEN $2 AND $3 AND $4 = ANY (stream_ids)
        ORDER BY block_number, withdrawal_index)",
                  stream.chain_id, range.from, range.to, stream.id, int64_t{wei_per_gwei})) {
      stored.push_back({row.integer(0), row.hex<Hash32>(1), row.integer(2), row.integer(3), row.integer(4),
                        row.hex<Address>(5), row.integer(6)});
    }
  }
  return stored;
}

void remove_withdrawals(pg::Connection& db, ChainId chain_id, BlockRange blocks) {
  db.query("DELETE FROM withdrawals WHERE chain_id = $1 AND block_number BETWEEN $2 AND $3", chain_id,
           blocks.from, blocks.to);
}

}  // namespace ethidx::datasets
