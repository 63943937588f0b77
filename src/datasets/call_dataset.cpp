#include "call_dataset.hpp"

#include <cryptopp/integer.h>

#include "ethidx/base/text.hpp"
#include "ethidx/store/catalog/abis.hpp"
#include "ethidx/store/catalog/backlog.hpp"

namespace ethidx::datasets {

void CallRows::add_decoded(pg::CopyBuffer& row, const store::RowDecoder& decoder,
                           const std::optional<Address>& contract, BlockNumber block, ByteView input) {
  abi_revision = decoder.abi_revision;
  const DecodedCall decoded = contract ? decoder.decode_call({*contract, block, input}) : DecodedCall();
  if (decoded.awaited) awaited.insert(*decoded.awaited);
  if (decoded.method.empty()) return row.nulls(2);
  row.text(decoded.method);
  row.jsonb(decoded.arguments);
}

void CallDataset::note_covered(pg::Connection& db, const store::Chunk& chunk, BlockRange blocks) const {
  const auto& rows = store::rows_of<CallRows>(chunk);
  const ChainId chain_id = chunk.stream->chain_id;
  store::await_functions(db, chain_id, {rows.awaited.begin(), rows.awaited.end()}, blocks);
  if (rows.calls.byte_count() > 0 && rows.abi_revision != store::abi_revision(db))
    store::request_redecode(db, chain_id, {store::any_topic}, blocks);
}

void CallDataset::remove_stream(pg::Connection& db, const store::StreamSelection& stream, BlockRange blocks,
                                const std::vector<Sharer>& sharers) const {
  for (const Sharer& heir : sharers)
    choose_inherited(db, table.name, heir, selected_rows(db, heir.stream.own, blocks));
  release_chosen(db, table.name, stream, blocks);
}

std::string CallDataset::selected_rows(pg::Connection& db, const store::Selection& selection,
                                       BlockRange blocks) const {
  std::string all = Dataset::selected_rows(db, selection, blocks);
  if (selection.selects_all()) return all;
  if (const Filter& filter = selection.filter; !filter.accounts.empty()) {
    std::vector<std::string_view> columns{"from_address"};
    if (!filter.only_sent || table.reads_traces)
      columns.insert(columns.end(), receivers_.begin(), receivers_.end());
    return all + " AND " + store::is_one_of(columns, filter.accounts);
  }
  std::vector<std::string> choosers;
  for (const store::StreamSelection& stream :
       store::stream_selections(db, selection.chain_id, selection.task)) {
    if (store::contains(selection, stream.own)) choosers.push_back(std::to_string(stream.id));
  }
  return fmt::format(R"({0} AND (stream_ids && '{{{1}}}' OR EXISTS (
                          SELECT FROM events WHERE {2} AND block_number = {3}.block_number
                                               AND transaction_index = {3}.transaction_index)))",
                     all, join(choosers, ","), store::selected_events(selection, blocks), table.name);
}

Uint256 stored_number(const pg::Row& row, int column) {
  Uint256 number{};
  CryptoPP::Integer(row.text(column).c_str()).Encode(number.data(), number.size());
  return number;
}

}  // namespace ethidx::datasets
