#include "table_columns.hpp"

#include "ethidx/base/text.hpp"

namespace ethidx::outputs {
namespace {

struct Mapping {
  ParquetColumn::Type type = ParquetColumn::Type::text;
  std::string_view selected = "{}";
};

// What is not listed is text. So is `numeric`, since readers take decimals of over 38 digits for doubles.
Mapping mapping_of(std::string_view sql_type) {
  using enum ParquetColumn::Type;
  static const std::map<std::string_view, Mapping> mappings{
      {"bool", {boolean, "{}::integer"}},
      {"int4", {int32}},
      {"int8", {int64}},
      {"timestamptz", {microseconds, "(date_part('epoch', {}) * 1e6)::bigint"}},
      {"bytea", {bytes, "'0x' || encode({}, 'hex')"}},
      {"_int4", {text, "to_json({})"}}};
  const auto found = mappings.find(sql_type);
  return found == mappings.end() ? Mapping() : found->second;
}

}  // namespace

TableColumns::TableColumns(pg::Connection& db, const store::Table& table) : table_(table) {
  for (const auto& [name, type] : store::exported_columns(db, table)) {
    // The folder's name gives it, and some readers refuse a column that comes both ways.
    if (name == "chain_id") continue;
    const Mapping mapping = mapping_of(type);
    columns_.push_back({name, mapping.type});
    selected_.push_back(fmt::format(fmt::runtime(mapping.selected), pg::quote_identifier(name)));
  }
}

std::string TableColumns::query(const std::string& rows) const {
  return fmt::format("SELECT {} {} ORDER BY {}", join(selected_, ", "), rows, table_.order);
}

void TableColumns::write(const pg::Row& row, ParquetWriter& out) const {
  for (int column = 0; column < std::ssize(columns_); ++column) {
    const ParquetColumn::Type type = columns_[column].type;
    if (row.is_null(column)) {
      out[column].add_null();
    } else if (type == ParquetColumn::Type::text) {
      out[column].add(row.view(column));
    } else if (type == ParquetColumn::Type::bytes) {
      out[column].add(as_text(parse_hex(row.view(column)).value()));
    } else {
      out[column].add(row.integer(column));
    }
  }
  out.end_row();
}

}  // namespace ethidx::outputs
