#include "record_dataset.hpp"

#include <boost/json.hpp>

#include "ethidx/base/text.hpp"

namespace ethidx::datasets {
namespace {

struct RecordRows final : store::EncodedRows {
  [[nodiscard]] size_t byte_count() const override {
    size_t bytes = 0;
    for (const Record& record : records) {
      for (const auto& value : record.values) bytes += sizeof value + (value ? value->size() : 0);
    }
    return bytes;
  }

  [[nodiscard]] std::vector<BlockNumber> blocks() const override {
    std::vector<BlockNumber> numbers;
    std::ranges::transform(records, std::back_inserter(numbers), &Record::block_number);
    return numbers;
  }

  std::vector<Record> records;
};

/// SQL that turns a record's text into a column's value, and back. By RecordDataset::Type.
struct Conversion {
  std::string_view from_text;
  std::string_view to_text;
};

constexpr std::array<Conversion, 6> conversions{{
    {"{}", "{}"},
    {"{}::integer", "{}"},
    {"{}::bigint", "{}"},
    {"{}::numeric", "{}"},
    {"to_timestamp({}::bigint)", "floor(extract(epoch FROM {}))::bigint"},
    {"decode(substr({}, 3), 'hex')", "'0x' || encode({}, 'hex')"},
}};

const Conversion& conversion_of(const RecordDataset::Column& column) {
  return conversions.at(static_cast<size_t>(column.type));
}

}  // namespace

std::unique_ptr<store::EncodedRows> RecordDataset::encode(ChainId /*chain_id*/, Fetched fetched,
                                                          const store::RowDecoder& /*decoder*/) const {
  auto rows = std::make_unique<RecordRows>();
  rows->records = std::move(fetched.records);
  return rows;
}

void RecordDataset::replace(pg::Connection& db, const Chain& chain, std::span<store::Replacement> parts,
                            std::span<const store::Partition> /*partitions*/) const {
  for (store::Replacement& part : parts) {
    const Stream& stream = *part.chunk->stream;
    std::vector<Record> records = store::rows_of<RecordRows>(*part.chunk).records;
    std::erase_if(records, [&](const Record& record) { return !part.fresh.contains(record.block_number); });

    const std::vector<Record> before = stored_answer(db, stream, part.fresh).records;
    RangeSet changed;
    for (const Record& old : before) {
      const auto in_block = [&](const std::vector<Record>& all) {
        return std::ranges::equal_range(all, old.block_number, {}, &Record::block_number);
      };
      if (!std::ranges::equal(in_block(before), in_block(records)))
        changed.add(BlockRange{old.block_number, old.block_number});
    }
    if (!changed.empty()) part.rewrite.repaired[stream.id] = changed.span();

    if (!before.empty()) {
      for (const BlockRange blocks : part.fresh.ranges()) remove(db, chain, blocks, false);
    }
    if (!records.empty()) insert(db, chain.id, records);
    part.rows = std::ssize(records);
  }
}

void RecordDataset::insert(pg::Connection& db, ChainId chain_id, const std::vector<Record>& records) const {
  boost::json::array rows;
  for (const Record& record : records) {
    boost::json::array row{record.block_number, to_hex(record.block_hash)};
    for (const auto& value : record.values)
      row.push_back(value ? boost::json::value(*value) : boost::json::value());
    rows.emplace_back(std::move(row));
  }
  std::vector<std::string> names;
  std::vector<std::string> values;
  for (const Column& column : columns_) {
    values.push_back(fmt::format(fmt::runtime(conversion_of(column).from_text),
                                 fmt::format("(r ->> {})", 2 + names.size())));
    names.push_back(column.name);
  }
  db.query(fmt::format(R"(INSERT INTO {} (chain_id, block_number, block_hash, {})
                          SELECT $1, (r ->> 0)::bigint, r ->> 1, {} FROM jsonb_array_elements($2) AS r)",
                       table.name, join(names, ", "), join(values, ", ")),
           chain_id, boost::json::serialize(rows));
}

Fetched RecordDataset::stored_answer(pg::Connection& db, const Stream& stream, const RangeSet& blocks) const {
  std::string selected = "block_number, block_hash";
  for (const Column& column : columns_)
    selected += ", " + fmt::format(fmt::runtime(conversion_of(column).to_text), "e." + column.name);
  Fetched answer;
  for (const pg::Row& row : stream_rows(db, stream, blocks.ranges(), selected)) {
    Record& record = answer.records.emplace_back(Record{row.integer(0), row.hex<Hash32>(1)});
    for (int column = 0; column < std::ssize(columns_); ++column)
      record.values.push_back(row.optional_text(2 + column));
  }
  return answer;
}

}  // namespace ethidx::datasets
