#include "dataset.hpp"

#include "ethidx/signatures/cache.hpp"
#include "ethidx/store/catalog/abis.hpp"
#include "ethidx/store/catalog/backlog.hpp"
#include "ethidx/store/catalog/factories.hpp"
#include "ethidx/store/catalog/streams.hpp"
#include "ethidx/store/write/stored_log.hpp"
#include "event_rows.hpp"
#include "event_write.hpp"

namespace ethidx::datasets {
namespace {

Log log_in(const pg::Row& row) {
  return {{row.integer(0), row.integer(1), row.integer(2)},
          row.hex<Hash32>(3),
          row.hex<Hash32>(4),
          row.integer(5),
          store::body_in(row, 6)};
}

class Events final : public EvmDataset {
 public:
  Events()
      : EvmDataset({.task = TaskCode::events,
                    .name = "events",
                    .row_noun = "event",
                    .order = "block_number, transaction_index, log_index",
                    .example_columns = "contract_address, event_name, param_1, param_2, param_3",
                    .analyzed_columns = "contract_address, event_signature",
                    .indexes = {{"_signature", "(event_signature, block_number)"},
                                {"_contract", "(contract_address, block_number)"},
                                index_by_transaction(),
                                index_by_time()},
                    .disk_overhead = 270,
                    .has_parameters = true,
                    .shares_fetches = true}) {}

  [[nodiscard]] Fetched fetch(const evm::Node& node, const FetchRequest& request) const override {
    return evm::fetch_logs(node, request);
  }

  [[nodiscard]] std::unique_ptr<store::EncodedRows> encode(ChainId chain_id, Fetched fetched,
                                                           const store::RowDecoder& decoder) const override {
    auto rows = std::make_unique<EventRows>();
    rows->abi_revision = decoder.abi_revision;
    std::set<Hash32> unknown;
    DecodedLog decoded;
    for (const Log& log : fetched.logs) {
      decoder.decode(log, decoded);
      rows->add(chain_id, log, decoded);
      ++rows->event_counts[decoded.event_name];
      if (decoded.event_name.empty() && log.body.topic_count > 0) unknown.insert(log.body.topic_slots[0]);
    }
    std::ranges::copy_if(unknown, std::back_inserter(rows->unknown_topics), signatures::may_be_signature);
    return rows;
  }

  void replace(pg::Connection& db, const Chain& /*chain*/, std::span<store::Replacement> parts,
               std::span<const store::Partition> partitions) const override {
    std::vector<EventWrite> writes;
    for (const store::Replacement& part : parts)
      writes.emplace_back(db, *part.chunk, part.fresh, part.suspect);
    for (const store::Partition& partition : partitions) {
      if (partition.task != table.task) continue;
      std::vector<std::string_view> pieces;
      for (size_t i = 0; i < parts.size(); ++i) {
        const auto belongs = [&](BlockNumber block, const LogBody& log) {
          return partition.blocks.contains(block) && writes[i].takes(block, log);
        };
        parts[i].rows += store::rows_of<EventRows>(*parts[i].chunk).select(belongs, pieces);
      }
      if (!pieces.empty()) db.copy(fmt::format("{} ({})", partition.name, EventRows::columns()), pieces);
    }
    for (size_t i = 0; i < parts.size(); ++i) parts[i].rewrite = writes[i].compare(db);
  }

  void note_covered(pg::Connection& db, const store::Chunk& chunk, BlockRange blocks) const override {
    const auto& rows = store::rows_of<EventRows>(chunk);
    const ChainId chain_id = chunk.stream->chain_id;
    store::recheck_factories(db, *chunk.stream, blocks);
    store::await_signatures(db, chain_id, rows.unknown_topics, blocks);
    if (rows.byte_count() > 0 && rows.abi_revision != store::abi_revision(db))
      store::request_redecode(db, chain_id, {store::any_topic}, blocks);
  }

  bool clear_obstacles(pg::Connection& db, ChainId chain_id, BlockRange blocks) const override {
    return delete_doubted_rows(db, chain_id, blocks);
  }

  [[nodiscard]] Fetched stored_answer(pg::Connection& db, const Stream& stream,
                                      const RangeSet& blocks) const override {
    const std::string columns = fmt::format("block_number, transaction_index, log_index, {}, {}",
                                            origin_columns, store::body_columns);
    Fetched answer;
    for (const pg::Row& row : stream_rows(db, stream, blocks.ranges(), columns))
      answer.logs.push_back(log_in(row));
    return answer;
  }

  [[nodiscard]] std::string selected_rows(pg::Connection& /*db*/, const store::Selection& selection,
                                          BlockRange blocks) const override {
    return store::selected_events(selection, blocks);
  }

 protected:
  [[nodiscard]] std::string belongs_to_stream() const override { return store::matches_stream("e", "s"); }
};

}  // namespace

std::unique_ptr<EvmDataset> make_events() {
  return std::make_unique<Events>();
}

}  // namespace ethidx::datasets
