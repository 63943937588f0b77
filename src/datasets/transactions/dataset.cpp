#include "transaction_rows.hpp"

#include <cryptopp/integer.h>
#include "dataset.hpp"
#include "ethidx/base/text.hpp"
#include "ethidx/store/write/chunk.hpp"

namespace ethidx::datasets {
namespace {

// The statements below take $1 a chain, $2 and $3 a range of blocks, $4 the writing stream and $5 its level.
// `t` is a stored row, and `i` an incoming one.

constexpr std::string_view in_range = "t.chain_id = $1 AND t.block_number BETWEEN $2 AND $3";
constexpr std::string_view same_place =
    "i.block_number = t.block_number AND i.transaction_index = t.transaction_index";

std::string covered_more_strongly(std::string_view streams) {
  return fmt::format(R"(EXISTS (SELECT FROM coverage c
                                WHERE c.stream_id = {} AND c.task = 'transactions' AND c.verification > $5
                                  AND t.block_number BETWEEN c.from_block AND c.to_block))",
                     streams);
}

/// A row that did not come again is no longer the choice of the streams that the writer speaks for: those
/// that it contains, unless they know better. It goes when it is nobody's.
std::string release_sql() {
  return fmt::format(
      R"(WITH i AS MATERIALIZED (
           SELECT block_number, transaction_index,
                  ARRAY(SELECT chooser FROM unnest(stream_ids) chooser
                        WHERE chooser NOT IN (SELECT inner_id FROM stream_containment WHERE outer_id = $4)
                           OR {2}) AS choosers
           FROM transactions t WHERE {0} AND NOT EXISTS (SELECT FROM incoming_transactions i WHERE {1})
         ), kept AS (
           UPDATE transactions t SET stream_ids = choosers FROM i
           WHERE {0} AND {1} AND cardinality(choosers) > 0 AND choosers <> stream_ids
         )
         DELETE FROM transactions t USING i WHERE {0} AND {1} AND cardinality(choosers) = 0
         RETURNING t.block_number)",
      in_range, same_place, covered_more_strongly("chooser"));
}

std::string correct_sql() {
  return fmt::format(R"(UPDATE transactions t SET ({0}) = ({1}) FROM incoming_transactions i
                        WHERE {3} AND {4} AND $4 = ANY (i.stream_ids) AND ({2}) IS DISTINCT FROM ({1}) AND NOT {5}
                        RETURNING t.block_number)",
                     transaction_columns(), transaction_columns("i."), transaction_columns("t."), in_range,
                     same_place, covered_more_strongly("ANY (t.stream_ids)"));
}

void copy_into(pg::Connection& db, std::string_view table, std::string_view rows) {
  if (!rows.empty()) db.copy(fmt::format("{} ({}, stream_ids)", table, transaction_columns()), {&rows, 1});
}

/// Returns the blocks in which rows were removed or changed.
RangeSet merge(pg::Connection& db, ChainId chain_id, const store::Chunk& chunk, BlockRange blocks,
               std::string_view rows) {
  db.script("CREATE TEMP TABLE IF NOT EXISTS incoming_transactions (LIKE transactions)");
  copy_into(db, "incoming_transactions", rows);
  // Without statistics the planner takes each side for a few rows, and would compare all pairs.
  db.script("SET LOCAL enable_nestloop = off");
  RangeSet replaced;
  for (const std::string& sql : {release_sql(), correct_sql()}) {
    for (const pg::Row& row : db.query(sql, chain_id, blocks.from, blocks.to, chunk.stream->id,
                                       to_string(chunk.provenance.level))) {
      replaced.add(BlockRange{row.integer(0), row.integer(0)});
    }
  }
  db.script(R"(INSERT INTO transactions AS t SELECT * FROM incoming_transactions
               ON CONFLICT (chain_id, block_number, transaction_index)
               DO UPDATE SET stream_ids = t.stream_ids || excluded.stream_ids
               WHERE NOT t.stream_ids @> excluded.stream_ids;
               TRUNCATE incoming_transactions;
               SET LOCAL enable_nestloop TO DEFAULT)");
  return replaced;
}

Transaction transaction_in(const pg::Row& row) {
  Transaction transaction{.block_number = row.integer(0),
                          .index = row.integer(1),
                          .hash = row.hex<Hash32>(4),
                          .block_hash = row.hex<Hash32>(3),
                          .timestamp_s = row.integer(5),
                          .from = row.hex<Address>(6),
                          .input = parse_hex(row.view(9)).value(),
                          .outcome = {.gas_used = row.integer(2)}};
  if (!row.is_null(7)) transaction.to = row.hex<Address>(7);
  CryptoPP::Integer(row.text(8).c_str()).Encode(transaction.value.data(), transaction.value.size());
  if (!row.is_null(10)) transaction.outcome.succeeded = row.integer(10) == 1;
  return transaction;
}

class Transactions final : public EvmDataset {
 public:
  Transactions()
      : EvmDataset({.task = TaskCode::transactions,
                    .name = "transactions",
                    .row_noun = "transaction",
                    .order = "block_number, transaction_index",
                    .example_columns = "transaction_hash, from_address, to_address, value",
                    .analyzed_columns = "from_address, to_address",
                    .indexes = {{"_to", "(to_address, block_number)"},
                                {"_from", "(from_address, block_number)"},
                                index_by_transaction(),
                                index_by_time()},
                    .is_selected_by_events = true}) {}

  [[nodiscard]] Fetched fetch(const evm::Node& node, const FetchRequest& request) const override {
    return evm::fetch_transactions(node, request);
  }

  [[nodiscard]] std::unique_ptr<store::EncodedRows> encode(
      ChainId chain_id, Fetched fetched, const store::LogDecoder& /*decoder*/) const override {
    auto rows = std::make_unique<TransactionRows>();
    for (const Transaction& transaction : fetched.transactions) rows->add(chain_id, transaction);
    return rows;
  }

  void replace(pg::Connection& db, const Chain& /*chain*/, std::span<store::Replacement> parts,
               std::span<const store::Partition> /*partitions*/) const override {
    for (store::Replacement& part : parts) replace_one(db, part);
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

  [[nodiscard]] std::string selected_rows(pg::Connection& db, const store::Selection& selection,
                                          BlockRange blocks) const override {
    if (selection.selects_all()) return Dataset::selected_rows(db, selection, blocks);
    std::vector<std::string> choosers;
    for (const store::StreamSelection& stream :
         store::stream_selections(db, selection.chain_id, selection.task)) {
      if (store::contains(selection, stream.own)) choosers.push_back(std::to_string(stream.id));
    }
    return fmt::format(R"({} AND (stream_ids && '{{{}}}' OR EXISTS (
                          SELECT FROM events WHERE {} AND block_number = transactions.block_number
                                               AND transaction_index = transactions.transaction_index)))",
                       store::selected_events({selection.chain_id}, blocks), join(choosers, ","),
                       store::selected_events(selection, blocks));
  }

 protected:
  [[nodiscard]] std::string belongs_to_stream() const override { return "s.id = ANY (e.stream_ids)"; }

 private:
  void replace_one(pg::Connection& db, store::Replacement& part) const {
    static const std::string any_stored =
        fmt::format("SELECT FROM transactions t WHERE {} LIMIT 1", in_range);
    const store::Chunk& chunk = *part.chunk;
    const Stream& stream = *chunk.stream;
    const RangeSet once_stored = part.once_stored(db);
    const auto count_own = [&] {
      return once_stored.empty() ? 0 : stored_answer(db, stream, once_stored).transactions.size();
    };
    const size_t own_before = count_own();

    RangeSet replaced;
    for (const BlockRange blocks : part.fresh.ranges()) {
      std::string rows;
      part.rows += store::rows_of<TransactionRows>(chunk).select(blocks, stream.id, rows);
      if (db.query(any_stored, stream.chain_id, blocks.from, blocks.to).empty()) {
        copy_into(db, "transactions", rows);
      } else {
        replaced.add(merge(db, stream.chain_id, chunk, blocks, rows).span());
      }
    }

    for (const store::CoveredRange& other :
         store::coverage_within(db, stream.chain_id, chunk.task, chunk.blocks)) {
      if (other.level == chunk.provenance.level)
        part.rewrite.contradicted.add(replaced.within({other.blocks}));
    }
    if (replaced.empty() && count_own() != own_before) replaced = once_stored;
    if (!replaced.empty()) part.rewrite.repaired[stream.id] = replaced.span();
  }
};

}  // namespace

std::unique_ptr<EvmDataset> make_transactions() {
  return std::make_unique<Transactions>();
}

}  // namespace ethidx::datasets
