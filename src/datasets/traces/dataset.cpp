#include "dataset.hpp"

#include "call_dataset.hpp"
#include "ethidx/base/text.hpp"
#include "withdrawals.hpp"

namespace ethidx::datasets {
namespace {

struct TraceRows final : CallRows {
  [[nodiscard]] size_t byte_count() const override { return calls.byte_count() + withdrawals.byte_count(); }

  ChosenRows withdrawals;
};

// What is compared is what two endpoints' answers are compared by.
const ChosenTable& traces_table() {
  static const ChosenTable table{
      "transaction_traces",
      {"transaction_index", "trace_index"},
      {"chain_id", "block_number", "transaction_index", "block_timestamp", "trace_index", "trace_address",
       "block_hash", "transaction_hash", "type", "from_address", "to_address", "value", "input", "output",
       "gas_used", "error", "reverted", "method", "arguments"},
      {"block_timestamp", "trace_address", "block_hash", "transaction_hash", "rtrim({0}.type, '2')",
       "from_address", "to_address", "value", "input", "reverted",
       "CASE WHEN {0}.error IS NULL THEN {0}.output END"}};
  return table;
}

void add_trace(TraceRows& rows, ChainId chain_id, const Trace& trace, const store::RowDecoder& decoder) {
  pg::CopyBuffer& row = rows.calls.begin_row(traces_table());
  for (const int64_t number : {chain_id, trace.block_number, trace.transaction_index}) row.bigint(number);
  row.timestamp(trace.timestamp_s);
  row.integer(trace.index);
  row.integers(trace.path);
  row.hex(trace.block_hash);
  row.hex(trace.transaction_hash);
  row.text(trace.type);
  row.hex(trace.from);
  trace.to ? row.hex(*trace.to) : row.nulls();
  row.numeric(trace.value);
  row.text(as_text(trace.input));
  row.text(as_text(trace.output));
  trace.gas_used ? row.bigint(*trace.gas_used) : row.nulls();
  trace.error ? row.text(*trace.error) : row.nulls();
  row.boolean(trace.reverted);
  rows.add_decoded(row, decoder, trace.is_creation() ? std::nullopt : trace.to, trace.block_number,
                   trace.input);
  rows.calls.end_row(trace.block_number);
}

Trace trace_in(const pg::Row& row) {
  Trace trace{.block_number = row.integer(0),
              .transaction_index = row.integer(1),
              .index = static_cast<int32_t>(row.integer(2)),
              .block_hash = row.hex<Hash32>(3),
              .transaction_hash = row.hex<Hash32>(4),
              .timestamp_s = row.integer(5),
              .type = row.text(7),
              .from = row.hex<Address>(8),
              .value = stored_number(row, 10),
              .input = parse_hex(row.view(11)).value(),
              .output = parse_hex(row.view(12)).value(),
              .gas_used = row.optional_integer(13),
              .error = row.optional_text(14),
              .reverted = row.boolean(15)};
  for (const std::string& step : row.lines(6))
    trace.path.push_back(static_cast<int32_t>(parse_integer(step).value()));
  if (!row.is_null(9)) trace.to = row.hex<Address>(9);
  return trace;
}

class Traces final : public CallDataset {
 public:
  Traces()
      : CallDataset(
            {.task = TaskCode("traces"),
             .name = "transaction_traces",
             .row_noun = "trace",
             .order = "block_number, transaction_index, trace_index",
             .example_columns = "trace_address, type, from_address, to_address, value, method",
             .analyzed_columns = "from_address, to_address",
             .indexes = {index_by_receiver(), index_by_sender(), index_by_transaction(), index_by_time()},
             .has_calls = true,
             .reads_traces = true,
             .strongest_by_default = Verification::checked,
             .companions = {{.task = TaskCode("traces"),
                             .name = "withdrawals",
                             .row_noun = "withdrawal",
                             .order = "block_number, withdrawal_index"}}},
            {"to_address"}) {}

  [[nodiscard]] Fetched fetch(const evm::Node& node, const FetchRequest& request) const override {
    return evm::fetch_traces(node, request);
  }

  [[nodiscard]] std::unique_ptr<store::EncodedRows> encode(ChainId chain_id, Fetched fetched,
                                                           const store::RowDecoder& decoder) const override {
    auto rows = std::make_unique<TraceRows>();
    for (const Trace& trace : fetched.traces) add_trace(*rows, chain_id, trace, decoder);
    for (const Withdrawal& withdrawal : fetched.withdrawals)
      add_withdrawal(rows->withdrawals, chain_id, withdrawal);
    return rows;
  }

  void replace(pg::Connection& db, const Chain& /*chain*/, std::span<store::Replacement> parts,
               std::span<const store::Partition> /*partitions*/) const override {
    for (store::Replacement& part : parts) {
      const auto& rows = store::rows_of<TraceRows>(*part.chunk);
      part.rows = replace_chosen(db, traces_table(), rows.calls, part);
      replace_chosen(db, withdrawals_table(), rows.withdrawals, part);
    }
  }

  void remove(pg::Connection& db, const Chain& chain, BlockRange blocks, bool may_truncate) const override {
    Dataset::remove(db, chain, blocks, may_truncate);
    remove_withdrawals(db, chain.id, blocks);
  }

  void remove_stream(pg::Connection& db, const store::StreamSelection& stream, BlockRange blocks,
                     const std::vector<Sharer>& sharers) const override {
    CallDataset::remove_stream(db, stream, blocks, sharers);
    for (const Sharer& heir : sharers) {
      const store::Selection& own = heir.stream.own;
      if (!store::is_selected_by_events(own))
        choose_inherited(db, "withdrawals", heir,
                         own.selects_all() ? "true" : store::is_one_of({"to_address"}, own.filter.accounts));
    }
    release_chosen(db, "withdrawals", stream, blocks);
  }

  [[nodiscard]] Fetched stored_answer(pg::Connection& db, const Stream& stream,
                                      const RangeSet& blocks) const override {
    const std::string columns = fmt::format(
        R"(block_number, transaction_index, trace_index, {}, array_to_string(trace_address, E'\n'), type, from_address,
           to_address, value, '0x' || encode(input, 'hex'), '0x' || encode(output, 'hex'), gas_used, error, reverted)",
        origin_columns);
    Fetched answer{.withdrawals = stored_withdrawals(db, stream, blocks)};
    for (const pg::Row& row : stream_rows(db, stream, blocks.ranges(), columns))
      answer.traces.push_back(trace_in(row));
    return answer;
  }
};

}  // namespace

std::unique_ptr<EvmDataset> make_traces() {
  return std::make_unique<Traces>();
}

}  // namespace ethidx::datasets
