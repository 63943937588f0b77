#include "dataset.hpp"

#include <cryptopp/integer.h>

#include "record_dataset.hpp"

namespace ethidx::datasets {
namespace {

using Type = RecordDataset::Type;

/// A column of `block_headers` that holds a field of the header as it is.
struct HeaderColumn {
  const char* name;
  Type type;
  std::string_view field;
};

constexpr std::array<HeaderColumn, 11> header_columns{{
    {"miner", Type::text, "miner"},
    {"gas_used", Type::numeric, "gasUsed"},
    {"gas_limit", Type::numeric, "gasLimit"},
    {"base_fee_per_gas", Type::numeric, "baseFeePerGas"},
    {"blob_gas_used", Type::numeric, "blobGasUsed"},
    {"excess_blob_gas", Type::numeric, "excessBlobGas"},
    {"difficulty", Type::numeric, "difficulty"},
    {"state_root", Type::text, "stateRoot"},
    {"transactions_root", Type::text, "transactionsRoot"},
    {"receipts_root", Type::text, "receiptsRoot"},
    {"extra_data", Type::bytes, "extraData"},
}};

std::vector<RecordDataset::Column> block_columns() {
  std::vector<RecordDataset::Column> columns{
      {"parent_hash"}, {"block_timestamp", Type::timestamp}, {"transaction_count", Type::integer}};
  for (const HeaderColumn& column : header_columns) columns.push_back({column.name, column.type});
  return columns;
}

Record block_record(const evm::HeaderFields& header) {
  const BlockRef& block = header.ref;
  Record record{block.number,
                block.hash,
                {to_hex(block.parent_hash), std::to_string(block.timestamp_s),
                 std::to_string(header.transaction_count)}};
  for (const HeaderColumn& column : header_columns) {
    std::optional<std::string>& value = record.values.emplace_back();
    const auto field = header.fields.find(column.field);
    if (field == header.fields.end()) continue;
    const Bytes& bytes = field->second;
    value = column.type == Type::numeric
                ? CryptoPP::IntToString(CryptoPP::Integer(bytes.data(), bytes.size()))
                : to_hex(bytes);
  }
  return record;
}

class Blocks final : public RecordDataset {
 public:
  // Receipts would prove only the count of transactions, at many times the cost. A cross-check covers that
  // instead.
  Blocks()
      : RecordDataset({.task = TaskCode("blocks"),
                       .name = "block_headers",
                       .row_noun = "block header",
                       .order = "block_number",
                       .example_columns = "block_timestamp, miner, gas_used, transaction_count",
                       .analyzed_columns = "miner",
                       .indexes = {{"_hash", "(block_hash)"}, index_by_time()},
                       .takes_filter = false,
                       .reads_logs = false,
                       .strongest_by_default = Verification::bloom},
                      block_columns()) {}

  [[nodiscard]] Fetched fetch(const evm::Node& node, const FetchRequest& request) const override {
    return evm::fetch_headers(node, request, block_record);
  }
};

}  // namespace

std::unique_ptr<EvmDataset> make_blocks() {
  return std::make_unique<Blocks>();
}

}  // namespace ethidx::datasets
