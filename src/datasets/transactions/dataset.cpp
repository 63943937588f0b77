#include "dataset.hpp"

#include "call_dataset.hpp"

namespace ethidx::datasets {
namespace {

const ChosenTable& transactions_table() {
  static const ChosenTable table = [] {
    const std::vector<std::string> from_chain{"chain_id",
                                              "block_number",
                                              "transaction_index",
                                              "block_timestamp",
                                              "gas_used",
                                              "type",
                                              "status",
                                              "block_hash",
                                              "transaction_hash",
                                              "from_address",
                                              "to_address",
                                              "contract_address",
                                              "value",
                                              "input",
                                              "nonce",
                                              "gas_limit",
                                              "gas_price",
                                              "max_fee_per_gas",
                                              "max_priority_fee_per_gas",
                                              "effective_gas_price",
                                              "max_fee_per_blob_gas",
                                              "blob_gas_used",
                                              "blob_gas_price",
                                              "l1_fee"};
    ChosenTable made{"transactions", {"transaction_index"}, from_chain, from_chain};
    made.columns.insert(made.columns.end(), {"method", "arguments"});
    return made;
  }();
  return table;
}

void add_transaction(CallRows& rows, ChainId chain_id, const Transaction& transaction,
                     const store::RowDecoder& decoder) {
  const TransactionOutcome& outcome = transaction.outcome;
  pg::CopyBuffer& row = rows.calls.begin_row(transactions_table());
  row.bigint(chain_id);
  row.bigint(transaction.block_number);
  row.bigint(transaction.index);
  row.timestamp(transaction.timestamp_s);
  row.bigint(outcome.gas_used);
  row.integer(transaction.type);
  outcome.succeeded ? row.integer(*outcome.succeeded ? 1 : 0) : row.nulls();
  row.hex(transaction.block_hash);
  row.hex(transaction.hash);
  row.hex(transaction.from);
  for (const auto& address : {transaction.to, outcome.created}) address ? row.hex(*address) : row.nulls();
  row.numeric(transaction.value);
  row.text(as_text(transaction.input));
  for (const auto& number :
       {transaction.nonce, transaction.gas_limit, transaction.gas_price, transaction.max_fee_per_gas,
        transaction.max_priority_fee_per_gas, outcome.effective_gas_price, transaction.max_fee_per_blob_gas,
        outcome.blob_gas_used, outcome.blob_gas_price, outcome.l1_fee}) {
    number ? row.numeric(*number) : row.nulls();
  }
  rows.add_decoded(row, decoder, transaction.to, transaction.block_number, transaction.input);
  rows.calls.end_row(transaction.block_number);
}

Transaction transaction_in(const pg::Row& row) {
  Transaction transaction{.block_number = row.integer(0),
                          .index = row.integer(1),
                          .hash = row.hex<Hash32>(4),
                          .block_hash = row.hex<Hash32>(3),
                          .timestamp_s = row.integer(5),
                          .from = row.hex<Address>(6),
                          .value = stored_number(row, 8),
                          .input = parse_hex(row.view(9)).value(),
                          .outcome = {.gas_used = row.integer(2)}};
  if (!row.is_null(7)) transaction.to = row.hex<Address>(7);
  if (!row.is_null(10)) transaction.outcome.succeeded = row.integer(10) == 1;
  return transaction;
}

class Transactions final : public CallDataset {
 public:
  Transactions()
      : CallDataset(
            {.task = TaskCode::transactions,
             .name = "transactions",
             .row_noun = "transaction",
             .order = "block_number, transaction_index",
             .example_columns = "transaction_hash, from_address, to_address, value, method",
             .analyzed_columns = "from_address, to_address",
             .indexes = {index_by_receiver(), index_by_sender(), index_by_transaction(), index_by_time()},
             .has_calls = true},
            {"to_address", "contract_address"}) {}

  [[nodiscard]] Fetched fetch(const evm::Node& node, const FetchRequest& request) const override {
    return evm::fetch_transactions(node, request);
  }

  [[nodiscard]] std::unique_ptr<store::EncodedRows> encode(ChainId chain_id, Fetched fetched,
                                                           const store::RowDecoder& decoder) const override {
    auto rows = std::make_unique<CallRows>();
    for (const Transaction& transaction : fetched.transactions)
      add_transaction(*rows, chain_id, transaction, decoder);
    return rows;
  }

  void replace(pg::Connection& db, const Chain& /*chain*/, std::span<store::Replacement> parts,
               std::span<const store::Partition> /*partitions*/) const override {
    for (store::Replacement& part : parts)
      part.rows = replace_chosen(db, transactions_table(), store::rows_of<CallRows>(*part.chunk).calls, part);
  }

  /// The rows have only the fields that answers are compared by.
  [[nodiscard]] Fetched stored_answer(pg::Connection& db, const Stream& stream,
                                      const RangeSet& blocks) const override {
    const std::string columns = fmt::format(
        "block_number, transaction_index, gas_used, {}, from_address, to_address, value, '0x' || "
        "encode(input, 'hex'), status",
        origin_columns);
    Fetched answer;
    for (const pg::Row& row : stream_rows(db, stream, blocks.ranges(), columns))
      answer.transactions.push_back(transaction_in(row));
    return answer;
  }
};

}  // namespace

std::unique_ptr<EvmDataset> make_transactions() {
  return std::make_unique<Transactions>();
}

}  // namespace ethidx::datasets
